"""Reads lists and tasks out, and words what was done to them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from gateway.chat.agenda_questions import AgendaQuestions
from gateway.chat.list_requests import POSSIBLE, ListRequest, list_id
from gateway.chat.turn import Turn
from gateway.core import Core
from gateway.facts.lists import Entry, by_date
from gateway.models.loaded import NO_MODELS
from gateway.nlp import locales
from gateway.nlp.lists.due_dates import Days, days_in
from gateway.nlp.lists.matching import Candidate, match, names_nothing
from gateway.nlp.lists.names import SHOPPING, TASKS, list_key, says_list
from gateway.nlp.when.past import period_in
from layers.fact import DEFAULT_SPACE
from layers.words import words

MOST_SAID = 100

_BUYING = re.compile(r"(?i)\b(?:buy|comprar\w*)\b")
_OVERDUE, _DUE, _COUNT, _OBLIGATION = (
    re.compile(rf"\b{locales.phrases(f'lists.{name}')}\b")
    for name in ("asks_overdue", "asks_due", "asks_count", "obligations")
)
_NOT_ON_A_LIST = ("owed", "owes", "client", "allergy", "relative", "diet", "medicine")  # what a question is about


def say_entries(turn: Turn, phrase: str, entries: Sequence[Entry], name: str = "", space: str = "") -> None:
    """Says a phrase about the entries, if there are any. `name` is the list's, if the phrase has a place for it."""
    if shown := entries[:MOST_SAID]:
        separator = "; " if any(each.is_task or "," in each.text for each in shown) else ", "
        things = separator.join(each.text.removesuffix(".") for each in shown)
        turn.say(
            phrase, [each.fact for each in shown], things=things, list=title(turn, name, space), count=len(entries)
        )
    if entries[MOST_SAID:]:
        turn.say("list_more", count=len(entries) - MOST_SAID)


def title(turn: Turn, name: str, space: str = "") -> str:
    """Returns a phrase such as "your packing list". It names a shared space, and any that the message did not."""
    key, spaced = list_key(name), name.replace("-", " ")
    phrase = f"list_title_{key}" if key in (TASKS, SHOPPING) else "list_title"
    named = turn.translator.say("list_title_whole" if spaced.endswith("list") else phrase, name=spaced)
    return named if space in ("", turn.space) and space not in turn.shared else f"{named} ({space})"


def action(name: str, operation: str) -> str:
    return f"{'task' if list_key(name) == TASKS else 'list'}.{operation}"


@dataclass(frozen=True)
class ListReader:
    """Answers what is on a list, whether something is, what is due, and which lists there are."""

    core: Core
    agenda: AgendaQuestions

    def read(self, turn: Turn, asked: ListRequest) -> None:
        space, request = turn.message.space, asked.request
        name, in_use = asked.meant(space), asked.in_use(space)
        is_sure = asked.names_a_list or asked.is_likeliest or asked.asks_about_its_subject
        if not (is_sure or (asked.chance("read") >= POSSIBLE and name in in_use and request.intent == "question")):
            return
        if not (asked.says_list or asked.name or asked.entries(space, name)):
            if asked.last in in_use and not (request.when or (asked.last == TASKS and asked.is_about_shopping)):
                turn.actions.append(action(name, "read"))
                name = asked.last  # "what's left?"
            elif asked.chance("read") < 0.7 and request.chance("question") > 0.15:
                return
        if asked.leans_to_tasks and not (asked.says_list or asked.name) and _is_about_facts(turn, request.text):
            return
        if not asked.name and name not in (*in_use, TASKS) and _names_an_item(asked, name):
            name = SHOPPING  # "do we need coffee?" is not about a list that has just been finished
        is_unknown = list_key(name) not in ("", TASKS, SHOPPING) and not asked.entries(space, name)
        if is_unknown and name not in in_use:
            is_a_purpose = any(name in words(each.text) for each in asked.entries(space, SHOPPING))  # "for the party"
            if is_a_purpose or (not asked.says_list and asked.is_about_shopping):
                name = SHOPPING
            elif self.core.search.neighbours(name, space, 1, NO_MODELS):  # a fact may answer "my client list"
                turn.actions.append("list.read")
                return
        if name == TASKS and self._read_the_whole_day(turn, asked):
            turn.actions.append("task.read")
            return
        turn.take(request, "list.read" if asked.means_every_list else action(name, "read"))
        if asked.means_every_list:
            self._say_names(turn, asked, in_use, "list_names")
        elif _names_an_item(asked, name) and self._say_if_there(turn, asked, name):
            return
        elif name or len(in_use) < 2:
            self._say_list(turn, asked, name or SHOPPING)
        else:
            shown = [each for each in in_use if list_key(each) in (SHOPPING, TASKS)] or in_use
            for each in shown:
                self._say_list(turn, asked, each)
            if others := [each for each in in_use if each not in shown]:
                self._say_names(turn, asked, others, "list_other_names")

    def _read_the_whole_day(self, turn: Turn, asked: ListRequest) -> bool:
        """ "What do I have to do tomorrow?" also asks for that day's events, if it has any."""
        is_general = asked.request.when and not (asked.says_list or asked.is_about_finished)
        period = self.agenda.period(turn, asked.request) if is_general else None
        said = len(turn.sentences)
        if period and self.agenda.agenda.between(period.start, period.end, turn.message.space):
            self.agenda.read(turn, asked.request)
        return len(turn.sentences) > said

    def _say_names(self, turn: Turn, asked: ListRequest, lists: Sequence[str], phrase: str) -> None:
        entries = {name: _open(asked.entries(turn.message.space, name)) for name in lists}
        shown = (turn.translator.say("list_tasks") if name == TASKS else name.replace("-", " ") for name in lists)
        counted = ", ".join(f"{name} ({len(each)})" for name, each in zip(shown, entries.values(), strict=True))
        turn.say(phrase if lists else "list_none", things=counted)

    def _say_if_there(self, turn: Turn, asked: ListRequest, name: str) -> bool:
        """Answers "is X on it?". Returns whether it is. If the request names no list, any list counts."""
        entries = _open(asked.entries(turn.message.space, asked.name))
        things, candidates = asked.request.things, [Candidate(each.text, each.is_task) for each in entries]
        matches = match(", ".join(things), things, candidates)
        if found := [entries[at] for group in matches.found for at in group]:
            for (space, own), group in groupby(found, lambda each: (each.fact.space, each.list_name)):
                say_entries(turn, "list_has", [*group], own, space)
            turn.used += [each.fact for each in found if not each.fact.list_name]
            turn.note(list_id=list_id(found[0].list_name))
            if matches.missing:
                turn.say("list_lacks", things=", ".join(matches.missing), list=title(turn, found[0].list_name))
        elif _open(asked.entries(turn.message.space, name or SHOPPING)):
            turn.say("list_has_not")
        return bool(found)

    def _say_list(self, turn: Turn, asked: ListRequest, name: str) -> None:
        entries, said = asked.entries(turn.message.space, name), len(turn.sentences)
        turn.note(list_id=list_id(name))
        if asked.is_about_finished:
            self._say_finished(turn, asked, entries)
            return
        if list_key(name) == TASKS:
            self._say_tasks(turn, asked, by_date(_open(entries)))
        else:
            _say_by_space(turn, "list_read", _open(entries), name)
        if not asked.request.when:
            self._say_errands(turn, asked, name)
        if not turn.sentences[said:]:
            turn.say("list_empty", list=title(turn, name))
        elif _COUNT.search(asked.plain) and not asked.request.when:
            turn.say("list_count", count=len(_open(entries)))

    def _say_errands(self, turn: Turn, asked: ListRequest, name: str) -> None:
        """ "I need to buy stamps" is both shopping and something to do, whichever list it went on."""
        if list_key(name) == SHOPPING:
            tasks = _open(asked.entries(turn.message.space, TASKS))
            _say_by_space(turn, "list_read", [each for each in tasks if _BUYING.search(each.text)], TASKS)
        elif list_key(name) == TASKS and not _OVERDUE.search(asked.plain):
            items = _open(asked.entries(turn.message.space, SHOPPING))[-MOST_SAID:]
            _say_by_space(turn, "list_read", [*filter(self._was_said_as_a_task, items)], SHOPPING)

    def _was_said_as_a_task(self, item: Entry) -> bool:
        said = (self.core.store.message(each.message_id) for each in item.fact.sources[:1] if each.message_id)
        return any(
            each and _OBLIGATION.search(" ".join(words(each.text))) and not says_list(each.text) for each in said
        )

    def _say_tasks(self, turn: Turn, asked: ListRequest, tasks: Sequence[Entry]) -> None:
        zone, at = self.core.settings.zone, turn.message.at
        days, today = days_in(asked.request.when, at, zone), at.astimezone(zone).date()
        overdue, others = [each for each in tasks if each.is_overdue], [each for each in tasks if not each.is_overdue]
        if _OVERDUE.search(asked.plain):
            others = []
            if not overdue:
                turn.say("tasks_none_overdue")
        elif days and tasks:
            is_a_deadline = not {"by", "before", "antes"}.isdisjoint(words(asked.request.when))
            days = Days(today, days.last) if is_a_deadline else days
            due, overdue = [each for each in others if each.is_due_in(days)], overdue if days.first <= today else []
            _say_by_space(turn, "tasks_due", due, TASKS)
            if not due:
                turn.say("tasks_none_due")
            may_be_done_then = (not due or days.first <= today) and not _DUE.search(asked.plain)
            _say_by_space(turn, "tasks_overdue", overdue, TASKS)
            _say_by_space(turn, "tasks_undated", [each for each in others if may_be_done_then and not each.due], TASKS)
            return
        _say_by_space(turn, "tasks_overdue", overdue, TASKS)
        _say_by_space(turn, "list_read", others, TASKS)

    def _say_finished(self, turn: Turn, asked: ListRequest, entries: Sequence[Entry]) -> None:
        zone = self.core.settings.zone
        period = period_in(asked.request.when, turn.message.at, zone)
        done = sorted((each for each in entries if each.state == "done"), key=lambda each: each.fact.last_said)
        if period:
            done = [each for each in done if period.first <= each.fact.last_said.astimezone(zone).date() <= period.last]
        say_entries(turn, "list_finished", done if period else done[-10:])
        if not done:
            turn.say("list_none_finished")


def _names_an_item(asked: ListRequest, name: str) -> bool:
    things = " ".join(asked.request.things)
    return not (names_nothing(things) or list_key(things) in list_key(name).split())


def _is_about_facts(turn: Turn, question: str) -> bool:
    """ "Total outstanding?" and "what do I have to avoid?" only sound like questions about the tasks."""
    chances = turn.nlp.tagger.tag(question).labels["attribute"] if turn.nlp.available else {}
    return sum(chances.get(each, 0) for each in _NOT_ON_A_LIST) > 0.7


def _say_by_space(turn: Turn, phrase: str, entries: Sequence[Entry], name: str) -> None:
    for space in sorted({each.fact.space for each in entries}, key=lambda each: (each != DEFAULT_SPACE, each)):
        say_entries(turn, phrase, [each for each in entries if each.fact.space == space], name, space)
    turn.used += dict.fromkeys(each.fact for each in entries[:MOST_SAID] if not each.fact.list_name)


def _open(entries: Sequence[Entry]) -> list[Entry]:
    return [each for each in entries if each.state == "open"]
