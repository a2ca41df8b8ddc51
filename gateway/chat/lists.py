"""Adds to lists and tasks in a conversation, ticks them off, changes and removes them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.base.errors import TooLongError
from gateway.base.inputs import LIMITS
from gateway.base.message import EntryState, Message
from gateway.chat.agenda_questions import AgendaQuestions
from gateway.chat.list_replies import ListReader, action, say_entries, title
from gateway.chat.list_requests import (
    OPERATIONS,
    POSSIBLE,
    ListRequest,
    last_list,
    list_id,
)
from gateway.chat.list_targets import Targets, finished, named, the_rest, unfinished
from gateway.chat.missing_details import ask_for
from gateway.chat.sharing_replies import say_read_only
from gateway.chat.turn import Turn
from gateway.core import Core
from gateway.facts.lists import MOST_AT_ONCE, Change, Entry
from gateway.models.loaded import NO_MODELS
from gateway.nlp import commands, lexicon, locales
from gateway.nlp.events.requests import names_the_agenda
from gateway.nlp.lists import names
from gateway.nlp.lists.due_dates import as_a_date, days_in, due_days
from gateway.nlp.lists.headings import opens_with_a_verb
from gateway.nlp.lists.names import SHOPPING, TASKS, list_key
from gateway.nlp.lists.requests import headed_requests, is_about_health, mended, requests_by_words
from gateway.nlp.lists.terms import QUANTITY, without_quantity
from gateway.nlp.lists.things import things_to_add
from gateway.nlp.messages.forget_requests import names_the_memory
from gateway.nlp.messages.requests import Request
from gateway.nlp.when.spans import read_length
from layers.fact import DEFAULT_SPACE, TASK, Source

Place = tuple[str, str]  # a list's space and name

_SURE_TO_ADD = 0.5  # with no list named. Below it, the words may be a fact or small talk.
_SURE_TO_REMOVE = 0.9
_RENAMING = re.compile(rf"\b{locales.phrases('lists.renaming')}\b")
_MY_LIST = re.compile(r"\b(?:my (?:\w+ ){0,3}(?:list|tasks|to ?dos?)|mis? (?:lista|tareas|pendientes))\b")
_MAY_BE_OWN = lexicon.FIRST_PERSON | {"necesito", "quiero", "debo", "for", "para"}
_TICKED = re.compile(r"^\[[xX]\] +")


@dataclass(frozen=True)
class ListHandler:
    """A request that names no list and matches no entry is left to the later handlers."""

    core: Core
    agenda: AgendaQuestions

    def handle(self, turn: Turn) -> None:
        is_private, said = commands.in_private(turn.text)[1], turn.text
        if turn.prepared is None:
            self._add_headed_lists(turn)
        parts = turn.requests if turn.nlp.available or turn.prepared else [*requests_by_words(turn.text)]
        for request in mended(parts, turn.text, turn.nlp):
            self._handle(turn, self._asked(turn, request))
        if is_private and turn.text != said:  # "keep this private" holds for whatever is left
            rest = commands.in_private(turn.text)[0].strip()
            turn.text = rest and f"keep this private: {rest}"

    def undo(self, turn: Turn, reply: Message) -> None:
        entries = self.core.lists.revert(reply.details.states_before) if reply.details.states_before else []
        say_entries(turn, "list_restored", [each for each in entries if each.state == "open"])
        if all(each.state != "open" for each in entries):
            say_entries(turn, "list_taken_back", entries)

    def _asked(self, turn: Turn, request: Request) -> ListRequest:
        request = replace(request, intents=request.intents or {request.intent: 1.0})
        lists = self.core.lists.by_list(turn.message.space)
        known = [name for _, name in lists]
        request = names.without_purpose(request, known)
        last = next((name for name in known if list_id(name) == turn.details.list_id), "")
        last, is_follow_up = last or last_list(turn, self.core.store, known), bool(last or turn.last.list_id)
        shared = () if turn.is_personal else turn.shared
        return ListRequest(request, lists, names.named_in(request, known), last, is_follow_up, turn.nlp, shared)

    def _handle(self, turn: Turn, asked: ListRequest) -> None:
        operation, request = asked.operation, asked.request
        is_ours = asked.names_a_list or asked.is_likeliest
        if names_the_agenda(request) and not asked.says_list:
            return
        if (request.chance("forget") >= POSSIBLE and not asked.names_a_list) or names_the_memory(request.text):
            return  # forgetting erases for good, which removing does not
        if request.intent == "task.add" and is_about_health(request.text) and not (asked.names_a_list or turn.prepared):
            return  # "I have to pack the EpiPen for trips" may be a standing fact, and is compared with the others
        if operation == "add" and asked.says_where_it_is:
            return
        if rest := the_rest(turn, asked):
            self._set_state(turn, asked, *rest)
        elif entries := unfinished(turn, asked):
            self._set_state(turn, asked, Targets(entries), "open")
        elif asked.adds_one_more and "gone" in turn.last.states_before.values() and operation != "remove":
            self._add(turn, asked, asked.meant(turn.space) if is_ours and operation == "add" else asked.last)
        elif (operation == "read" and asked.chance(*OPERATIONS) >= POSSIBLE) or asked.asks_about_its_subject:
            ListReader(self.core, self.agenda).read(turn, asked)
        elif operation == "add" and (asked.names_a_list or asked.chance("add") >= _SURE_TO_ADD):
            self._add(turn, asked, asked.meant(turn.space))
        elif targets := finished(turn, asked):
            self._set_state(turn, asked, targets, "done")
        elif operation == "done" and asked.names_a_list:
            self._set_state(turn, asked, named(turn, asked), "done")
        elif (operation == "change" and is_ours) or self._may_be(turn, asked, "change"):
            self._change(turn, asked)
        elif (operation in ("remove", "clear") and is_ours) or self._may_be(turn, asked, "remove"):
            self._remove(turn, asked)
        elif (
            request.intent.endswith(("correct", ".change"))
            and request.new
            and turn.last.list_id
            and not turn.last.saved
        ):
            self._change(turn, asked)  # "sorry, I meant oat milk"

    def _may_be(self, turn: Turn, asked: ListRequest, operation: str) -> bool:
        """Whether a request with another intent may be about an entry. An event that matches comes first."""
        request, events = asked.request, self.agenda.agenda
        is_a_neighbour = request.intent.endswith(f".{operation}") and (
            operation == "change" or asked.chance(operation) > 0.05
        )
        if not (request.things and (is_a_neighbour or asked.chance(operation) >= POSSIBLE)):
            return False
        return not events.matching(" ".join(request.things), events.coming(turn.message.space))

    def _add_headed_lists(self, turn: Turn) -> None:
        if ":" in turn.text or "\n" in turn.text or turn.text.lower().startswith("todo "):
            text = commands.in_private(turn.text)[0]
            known = [name for _, name in self.core.lists.by_list(turn.space)]
            for request, name in [*headed_requests(text, known, turn.nlp)]:
                space = _space_to_add_to(turn, self._asked(turn, request), name)
                self._save(turn, request, (space, name), [_TICKED.sub("", each) for each in request.things])
                ticked = {_TICKED.sub("", each) for each in request.things if _TICKED.match(each)}
                if ticked and not turn.is_off_record:
                    entries = [each for each in self.core.lists.entries(space, name) if each.text in ticked]
                    self._record(turn, change := self.core.lists.set_state(entries, "done"), name)
                    say_entries(turn, "list_now_done", change.entries, name)

    def _add(self, turn: Turn, asked: ListRequest, name: str) -> None:
        is_unnamed = turn.wording and not asked.name and list_key(name) != TASKS  # "the household list"
        name, request = SHOPPING if is_unnamed else name or SHOPPING, asked.request
        space = _space_to_add_to(turn, asked, name)
        own = replace(request, text=commands.in_private(request.text)[0])
        if list_key(name) == TASKS and list_key(request.list_name) != TASKS:
            own = replace(own, list_name="")  # a part of the task that looked like a name
        things = things_to_add(own, are_tasks=list_key(name) == TASKS)
        if any(due_days(each, turn.message.at, self.core.settings.zone) for each in things[:-1]):
            request = replace(request, when="")  # "call mom tomorrow and pay the rent": each task has its own
        if things and is_about_health(name):
            heading = turn.translator.say("list_heading", name=name.replace("-", " "))
            turn.text = turn.text.replace(request.text, f"\n{heading}: {', '.join(things)}\n", 1)
            turn.actions.append("list.add")
        elif things or (request.list_name and list_key(name) != TASKS and not self.core.lists.entries(space, name)):
            self._save(turn, request, (space, name), things)
        else:
            request = replace(request, intent="task.add" if list_key(name) == TASKS else "list.add")
            ask_for(turn, request, "things", "list_ask_what", list=title(turn, name))
            turn.take(request, request.intent)
            turn.note(list_id=list_id(name))

    def _save(
        self, turn: Turn, request: Request, place: Place, things: Sequence[str], *, private: bool = False
    ) -> None:
        space, name = place
        turn.take(request, action(name, "add"))
        if turn.is_off_record:
            return
        said, earlier = turn.message, map(self.core.store.message, turn.last.said_in if turn.answered else ())
        is_private = private or any(commands.in_private(each.text)[1] for each in (said, *earlier) if each)
        name = turn.translator.say("list_shopping") if name == SHOPPING and not request.list_name else name
        is_hidden = not turn.may_write(space) or (is_private and space != turn.space)
        try:
            source = Source(said.channel, "", said.at, said.id)
            kept_in = DEFAULT_SPACE if is_hidden else space
            change = self.core.lists.add(kept_in, name, things, when=request.when, source=source, private=is_private)
        except TooLongError:
            turn.say("list_too_long", most=MOST_AT_ONCE, longest=LIMITS["fact"])
            return
        self._record(turn, change, name)
        say_entries(turn, "list_added", change.entries, name)
        say_entries(turn, "list_already", change.unchanged, name, kept_in)
        if not turn.may_write(space):
            turn.say_once("kept_as_reader", space=space)
        if not things:
            ask_for(turn, replace(request, intent="list.add"), "things", "list_started", list=title(turn, name))

    def _remove(self, turn: Turn, asked: ListRequest) -> None:
        targets, request = named(turn, asked), asked.request
        if (
            any(each.is_task for each in targets.entries)
            and asked.plain.startswith(("forget", "olvid"))
            and not asked.says_list
        ):
            return  # a task is a fact, and forgetting one erases it
        if targets and not (asked.means_the_whole_list and targets.is_implied):
            self._set_state(turn, asked, targets, "gone")
        elif asked.means_the_whole_list and (asked.operation == "clear" or not targets.missing):
            self._clear(turn, asked)
        elif asked.names_a_list or (targets.missing and (turn.details.list_id or self._is_only_an_entry(turn, asked))):
            self._set_state(turn, asked, targets, "gone")
        elif asked.is_likeliest and request.intent.startswith(("list.", "task.")):
            turn.actions.append("task.remove" if asked.leans_to_tasks else "list.remove")

    def _is_only_an_entry(self, turn: Turn, asked: ListRequest) -> bool:
        """Whether "take off the coffee" can mean nothing but an entry, since no fact has those words."""
        things = " ".join(asked.request.things)
        is_sure = asked.request.chance("list.remove", "task.remove") > _SURE_TO_REMOVE and asked.in_use(turn.space)
        return bool(is_sure) and not self.core.search.neighbours(things, turn.space, 1, NO_MODELS)

    def _clear(self, turn: Turn, asked: ListRequest) -> None:
        name, request = "" if asked.means_every_list else asked.meant(turn.space), asked.request
        if not (asked.names_a_list or (name and name in asked.in_use(turn.space))):
            return
        turn.take(request, action(name, "remove"))
        if not name and len(asked.in_use(turn.space)) > 1:
            ask_for(turn, replace(request, intent="list.clear"), "list_name", "list_ask_which_list")
        elif not turn.is_off_record:
            name, lists = name or next(iter(asked.in_use(turn.space)), SHOPPING), self.core.lists
            is_own = turn.message.space or list_key(name) == TASKS or _says_my(asked)
            space = next(iter(() if is_own else asked.spaces_with(name)), turn.space)
            if not turn.may_write(space):
                say_read_only(turn, [space])
                return
            days = days_in(request.when, turn.message.at, self.core.settings.zone) if name == TASKS else None
            if days:
                change = lists.set_state(lists.tasks_due(space, *days), "gone")
            else:
                change = lists.clear(space, name, only_done=asked.is_about_finished)
            self._record(turn, change, name)
            # It names what went, since the sender of an SMS may not be the owner, who gets the reply.
            say_entries(turn, "list_cleared", change.entries, name)
            if not change.entries:
                turn.say("list_nothing_to_clear", list=title(turn, name))

    def _set_state(self, turn: Turn, asked: ListRequest, targets: Targets, state: EntryState) -> None:
        request, operation = asked.request, "remove" if state == "gone" else "change"
        first = next(iter([*targets.entries, *targets.unclear]), None)
        name = first.list_name if first else asked.meant(turn.space) or SHOPPING
        if targets.says_more:  # the rest may be a fact: "changed the oil, 66,400"
            turn.actions.append(action(name, operation))
        else:
            turn.take(request, action(name, operation))
        if turn.is_off_record:
            return
        entries = _changeable(turn, targets.entries)
        change = self.core.lists.set_state(entries, state, turn.message.channel)
        self._record(turn, change, name)
        for own in dict.fromkeys(each.list_name for each in entries):
            say_entries(turn, f"list_now_{state}", [each for each in entries if each.list_name == own], own)
            turn.actions.append(action(own, operation))
        self._say_what_is_unclear(
            turn, replace(request, intent="done" if state == "done" else "list.remove"), targets, name
        )

    def _say_what_is_unclear(self, turn: Turn, request: Request, targets: Targets, name: str) -> None:
        if targets.missing:
            turn.say("list_lacks", things=", ".join(targets.missing), list=title(turn, name))
        if targets.unclear:
            ask_for(turn, request, "things", "list_ask_which", things="; ".join(each.text for each in targets.unclear))
            turn.add_ids(mentioned=(each.fact.id for each in targets.unclear))
        elif not (targets.entries or targets.missing):
            ask_for(turn, request, "things", "list_ask_which_one", list=title(turn, name))

    def _change(self, turn: Turn, asked: ListRequest) -> None:
        targets, request = named(turn, asked, is_a_change=True), asked.request
        if not (targets or asked.names_a_list):
            return
        first = next(iter([*targets.entries, *targets.unclear]), None)
        name = first.list_name if first else asked.meant(turn.space) or SHOPPING
        request = replace(request, intent="task.change" if list_key(name) == TASKS else "list.change")
        turn.take(request, request.intent)
        other = names.existing(names.cleaned(request.new), [own for _, own in asked.lists]) if request.new else None
        other = other if names.says_list(request.text) else None
        other = other or (asked.name if not request.new and list_key(asked.name) != list_key(name) else "")
        if request.new and asked.name and not request.things and _RENAMING.search(asked.plain):
            targets = Targets([each for each in asked.entries(turn.space, asked.name) if each.state == "open"])
            other = names.cleaned(request.new)
        if turn.is_off_record:
            return
        if targets.entries and _changeable(turn, targets.entries) != targets.entries:
            return
        if not targets.entries:
            self._say_what_is_unclear(turn, request, targets, name)
        elif other:
            self._record(turn, self.core.lists.set_state(targets.entries, "gone"), name)
            is_private = any(each.fact.private for each in targets.entries)
            space = targets.entries[0].fact.space
            self._save(turn, request, (space, other), [each.text for each in targets.entries], private=is_private)
        elif request.new or request.when:
            changes = [self._changed(turn, each, request.new or request.when) for each in targets.entries]
            for change in changes:
                self._record(turn, change, name)
            say_entries(turn, "list_changed", [e for each in changes for e in each.entries + each.unchanged], name)
        else:
            ask_for(turn, request, "new", "list_ask_new")

    def _changed(self, turn: Turn, entry: Entry, new: str) -> Change:
        """`new` may be a task's new day or a delay, an item's quantity, or new words."""
        lists, channel, zone = self.core.lists, turn.message.channel, self.core.settings.zone
        if entry.is_task and len(new.split()) <= 6 and not opens_with_a_verb(new):
            delay = None if re.match(r"(?i)(?:in|en|dentro|to|a|al|para|next)\b", new) else read_length(new)
            if delay and delay.days:
                return lists.move(
                    entry, turn.translator.day((entry.due or turn.message.at.astimezone(zone).date()) + delay)
                )
            if days_in(as_a_date(new), turn.message.at, zone):
                return lists.move(entry, new, channel)
        if QUANTITY.fullmatch(new) and not entry.is_task:
            new = f"{new} {without_quantity(entry.text)}"
        return lists.reword(entry, new, channel)

    def _record(self, turn: Turn, change: Change, name: str) -> None:
        """Notes what "undo" and "the list" will need. A new task is a saved fact."""
        new = [each.fact for each in change.entries if each.fact.kind == TASK and change.before[each.id] == "gone"]
        turn.saved += new
        turn.add_ids(saved=(fact.id for fact in new))
        turn.note(list_id=list_id(name), states_before=change.before | turn.details.states_before)


def _space_to_add_to(turn: Turn, asked: ListRequest, name: str) -> str:
    """With no audience named, it is a shared space only if that alone has the list.

    A task, what "I" need and what is "for" someone may be private, so they go there only if the list is named.
    """
    is_by_model = turn.prepared is not None and not turn.answered
    if turn.message.space or turn.is_personal or is_by_model or _says_my(asked):
        return turn.space
    is_own = list_key(name) == TASKS or not _MAY_BE_OWN.isdisjoint(asked.plain.split())
    just_added = [each for each in asked.entries(turn.space, name) if turn.last.states_before.get(each.id) == "gone"]
    if asked.adds_one_more and just_added:  # "and eggs"
        return just_added[0].fact.space
    spaces = asked.spaces_with(name) if asked.says_list or not is_own else []
    return spaces[0] if len(spaces) == 1 else turn.space


def _says_my(asked: ListRequest) -> bool:
    return bool(_MY_LIST.search(asked.plain))


def _changeable(turn: Turn, entries: Sequence[Entry]) -> list[Entry]:
    """Leaves out, with a sentence, the entries in spaces that the member only reads."""
    if refused := [each.fact.space for each in entries if not turn.may_write(each.fact.space)]:
        say_read_only(turn, refused)
    return [each for each in entries if turn.may_write(each.fact.space)]
