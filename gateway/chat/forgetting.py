"""Handles "forget ..." in a conversation: asks when the target is unclear, then reports what was erased."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from gateway.base.message import Message
from gateway.base.policy import policy_of
from gateway.base.results import Forgotten
from gateway.chat.codes import CODE_DIGITS, CODE_LIFETIME, SPENT, is_right_code, new_code
from gateway.chat.forget_finding import ForgetFinder
from gateway.chat.missing_details import is_never_mind
from gateway.chat.sharing_replies import names_of, say_read_only
from gateway.chat.turn import Turn
from gateway.chat.undo import UndoHandler
from gateway.facts.forget_matching import Match
from gateway.facts.forget_targets import MESSAGE, REMINDER, Target, target_of, without_secret
from gateway.facts.forgetting import Forgetter
from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon
from gateway.nlp.commands import to_remember
from gateway.nlp.comparing.descriptions import Description
from gateway.nlp.messages.forget_requests import opens_with_a_request, requests_in, topic_in, topics_anywhere_in
from gateway.nlp.messages.quotations import without_quotations
from gateway.nlp.messages.replies import chosen_in, is_only_a_choice, is_only_an_ok
from gateway.nlp.messages.requests import Request, split_requests
from gateway.nlp.parsing.statement import parse
from gateway.store.store import Store
from layers.fact import OWNER, Fact, now

QUESTION_LIFETIME = timedelta(days=1)
MOST_THINGS, MOST_OPTIONS, LONGEST_QUOTATION = 20, 12, 200

ACTION = "memory.remove"
LIKELY, SURE = 0.5, 0.9  # the tagger's probabilities

# No list, event or reminder matched a request that gets this far, so it may be about a fact.
_REMOVING = ("forget", "list.remove", "list.clear", "task.remove", "task.clear", "agenda.remove", "reminder.remove")


@dataclass(frozen=True)
class ForgetHandler:
    """Forgets what a message names. Where a sender can be forged, it first asks for a code."""

    store: Store
    forgetter: Forgetter
    undo: UndoHandler

    @property
    def _finder(self) -> ForgetFinder:
        return ForgetFinder(self.store, self.forgetter.matcher)

    def handle(self, turn: Turn) -> None:
        """Forgets clear matches, asks about unclear ones, and reports what matched nothing."""
        if not (requests := turn.understood.forget):
            return
        turn.actions.append(ACTION)
        things = [each for request in requests[:MOST_THINGS] for each in self._finder.split(turn, request)]
        things += requests[MOST_THINGS:]
        found = self._finder.matches(turn, things[:MOST_THINGS])
        matches = [(thing, own) for thing, match in found if (own := _to_erase(turn, thing, match)) is not None]
        for thing, match in matches:
            if match.is_sure and not thing:  # "forget that" does not ask to forget what the last fact replaced
                self.undo.restore_what_was_replaced(turn, match.targets[0].fact)
        sure = [match.targets[0] for _, match in matches if match.is_sure]
        doubts = [(thing, match.targets) for thing, match in matches if match.targets and not match.is_sure]
        options = [target for _, targets in doubts for target in targets]
        yes_means_all = all(len(targets) == 1 or topic_in(thing) is not None for thing, targets in doubts)
        if _needs_code(turn) and options:  # one code then covers both
            sure, options = [], [*sure, *options]
        if sure:
            options += self._forget_or_ask_for_code(turn, sure, keep_asking=bool(options))
        for thing in (thing for thing, match in matches if not match.targets):
            is_everything = topic_in(thing) is not None and not Description(topic_in(thing) or "").wanted
            if is_everything or len(matches) == 1:
                turn.say("not_everything" if is_everything else "no_match")
            else:
                named = turn.translator.say("no_match_for", thing=thing)
                turn.say_without_storing(named, turn.translator.say("partly"))
        if things[MOST_THINGS:]:
            turn.say("more_to_forget", count=len(things) - MOST_THINGS)
        if doubts:
            self._ask(turn, options, yes_means_all=yes_means_all)

    def handle_answer(self, turn: Turn) -> None:
        """Handles an answer to a question about forgetting. A code gets one guess."""
        answer, asked = turn.message.text.strip(" .)#"), turn.previous
        is_a_code = len(answer) == CODE_DIGITS and answer.isdecimal()
        if is_a_code and not (asked and asked.details.to_forget):
            asked = next((each for each in self._latest_replies(turn) if each.details.code), None)
            asked = asked if asked and now() - asked.at <= 4 * CODE_LIFETIME else None
        if asked and asked.details.code and (is_a_code or asked.details.code != SPENT):
            self._check_code(turn, asked, answer)
        elif asked and asked.details.to_forget and len(answer) < 100:
            self._take_answer(turn, asked, answer)
        turn.is_done = turn.only_asks = bool(turn.sentences)
        turn.actions += [ACTION] if turn.is_done else []

    def handle_other_wordings(self, turn: Turn) -> None:
        """Handles a request to forget or undo that only the tagger recognises. It always asks before erasing."""
        options = list[Target]()
        without_things = ("forget", "undo") if turn.last.saved and not turn.last.replaced else ("forget",)
        for request in filter(_has_no_usual_wording, turn.requests):
            takes_back = request.intent == "undo" and request.chance("undo", "forget") > LIKELY and not request.things
            if (request.intents["undo"] > SURE and turn.recent) or (takes_back and turn.last.saved):
                turn.text = turn.text.replace(request.text, "\nundo\n", 1)
            elif request.chance(*_REMOVING if request.things else without_things) > LIKELY:
                found = self._finder.about(turn, request.things[:MOST_THINGS])
                found = found if request.things else self._finder.unmarked(turn, request.text)
                if found or request.intents["forget"] > (LIKELY if topics_anywhere_in(request.text) else SURE):
                    options += (_to_erase(turn, "all", Match(found)) or Match([])).targets
                    turn.take(request, ACTION)
        if ACTION in turn.actions:
            self._ask(turn, options, yes_means_all=True)

    def _check_code(self, turn: Turn, asked: Message, answer: str) -> None:
        if not (answer.isdecimal() and len(answer) < 10):
            return
        turn.note(code=SPENT)
        if is_right_code(answer, asked):
            self._forget(turn, self._current_targets(asked))
        else:
            turn.say("wrong_code")

    def _take_answer(self, turn: Turn, asked: Message, answer: str) -> None:
        keys, yes_means_all = asked.details.to_forget, asked.details.awaits == "consent"
        if is_only_an_ok(answer) and asked.details.forgot:
            return  # "ok" acknowledges the report; it is not consent to forget more
        options = [target_of(self.store, key) for key in keys]
        wordings = [each.gone.text if each else "" for each in options]
        try:
            positions = chosen_in(answer, wordings, yes_means_all=yes_means_all)
        except ValueError:
            self._ask(turn, [*filter(None, options)], yes_means_all=yes_means_all)
            return
        if positions == []:
            turn.say("forgot_nothing_more" if asked.details.forgot else "forgot_nothing")
        elif positions and now() - asked.at > QUESTION_LIFETIME:
            self._ask(turn, [*filter(None, options)], yes_means_all=yes_means_all)
        elif positions:
            self._forget_or_ask_for_code(turn, self._current_targets(asked, positions))

    def _current_targets(self, asked: Message, positions: Sequence[int] | None = None) -> list[Target]:
        """Returns the question's targets that still exist. A fact edited since is taken in its new wording."""
        keys = [key for place, key in enumerate(asked.details.to_forget) if positions is None or place in positions]
        targets = [*filter(None, (target_of(self.store, key) for key in keys))]
        for place, target in enumerate(targets):
            for later in reversed(self.store.successors(target.fact)):
                if targets[place].fact.retired == "edited" and later.said_at > asked.at and not target.places:
                    targets[place] = Target(later)
        return targets

    def _ask(self, turn: Turn, options: Sequence[Target], *, yes_means_all: bool) -> None:
        targets = [each for key, each in {each.key: each for each in options}.items() if target_of(self.store, key)]
        if len(targets) == 1 and _needs_code(turn):
            self._forget_or_ask_for_code(turn, targets)
        elif targets:
            phrase = "forget_it" if len(targets) == 1 else "forget_these" if yes_means_all else "which"
            turn.say(phrase, options=self._offer(turn, targets, yes_means_all=yes_means_all))
            _say_for_whom(turn, "would_go_for_everyone", [each.fact for each in targets[:MOST_OPTIONS]])
            _note_as_repeated(turn, targets[:MOST_OPTIONS])
        elif not turn.sentences:
            turn.say("no_match")

    def _offer(self, turn: Turn, targets: Sequence[Target], *, yes_means_all: bool) -> str:
        """Records the options for the next message to choose from, and returns them as text."""
        shown = targets[:MOST_OPTIONS]
        awaits = "consent" if yes_means_all or len(shown) == 1 else "choice"
        turn.note(to_forget=tuple(each.key for each in shown), awaits=awaits, is_withheld=True)
        options = [_quoted(turn, [each.shown], marks_history=True) for each in shown]
        if len(options) > 1:
            options = [f"{number}) {option}" for number, option in enumerate(options, 1)]
        if more := len(targets) - len(shown):
            options.append(turn.translator.say("more_to_forget", count=more))
        return " ".join(options)

    def _forget_or_ask_for_code(
        self, turn: Turn, targets: Sequence[Target], *, keep_asking: bool = False
    ) -> list[Target]:
        if not (targets and _needs_code(turn)):
            return self._forget(turn, targets, keep_asking=keep_asking)
        code = new_code()
        turn.say("code", what=_quoted(turn, [each.shown for each in targets]), code=code)
        _say_for_whom(turn, "would_go_for_everyone", [each.fact for each in targets])
        turn.note(to_forget=tuple(each.key for each in targets), code=code)
        _note_as_repeated(turn, targets)
        return []

    def _forget(self, turn: Turn, targets: Sequence[Target], *, keep_asking: bool = False) -> list[Target]:
        """Forgets the targets, then returns what still mentions them and offers to remove that too.

        With `keep_asking` it makes no offer, because the caller adds them to its own question.
        """
        keys = [each.key for each in targets]
        asking = [each for each in self._latest_replies(turn) if {*keys} & {*each.details.to_forget}]
        requests = [turn.message, *filter(None, (self.store.message(each.question_id) for each in asking))]
        # "Forget that I take lithium" reveals the fact too. Read the requests now, before forgetting scrubs parts.
        said = {each.id: _words_to_scrub(each, turn.nlp) for each in requests}
        forgotten = self.forgetter.forget(keys, said)
        if not forgotten.facts:
            turn.say("no_match")
            return []
        _report(turn, forgotten)
        has_a_secret = any(fact.private for fact in forgotten.facts)
        left = [
            replace(target, shown_as=each.text if has_a_secret else "")
            for each in forgotten.mentions
            if (target := target_of(self.store, each.id)) and (each.person == OWNER or turn.message.space)
        ]
        if left and not keep_asking:
            offer = turn.translator.say("still_mentioned", options=self._offer(turn, left, yes_means_all=True))
            question = turn.translator.say("remove_too", count=len(left))
            turn.say_without_storing(f"{offer} {question}", turn.translator.say("still_mentioned_unnamed"))
        return left

    def _latest_replies(self, turn: Turn) -> list[Message]:
        """Returns the recent replies in this thread, newest first."""
        said, latest = (turn.message.channel, turn.message.thread, "assistant"), self.store.latest_messages(20)
        return [each for each in reversed(latest) if (each.channel, each.thread, each.speaker) == said]


def _has_no_usual_wording(request: Request) -> bool:
    """Whether the rules find no request in it. "Forget it", "don't forget to" and a quoted request are none."""
    text, found = request.text, requests_in(request.text)
    is_something_else = is_never_mind(text) or to_remember(text) is not None or without_quotations(text) != text
    is_a_chore = opens_with_a_request(text) and not parse(text).has_any(lexicon.POSSESSIVES)  # "remove milk"
    is_something_else |= is_a_chore and bool(request.things or request.chance("forget", "undo") <= LIKELY)
    return not (found.forget or found.undo or found.rest != text or is_something_else)


def _to_erase(turn: Turn, thing: str, match: Match) -> Match | None:
    """Leaves out what the member only reads, and from a broad request what others said. None if that leaves nothing."""
    targets = [
        each for each in match.targets if each.fact.kind in (MESSAGE, REMINDER) or turn.may_write(each.fact.space)
    ]
    if refused := [each.fact.space for each in match.targets if each not in targets]:
        say_read_only(turn, refused)
        if not targets:
            return None
    others = [each for each in targets if each.fact.person != OWNER and not turn.message.space]
    if not (others and thing and (thing == "all" or topic_in(thing) is not None or len(thing.split()) == 1)):
        return match._replace(targets=targets)
    if all(each in others or each.fact.kind == MESSAGE for each in targets):
        return Match(targets)
    turn.say("others_left", [without_secret(each.fact) for each in others[:MOST_OPTIONS]])
    return Match([each for each in targets if each not in others])


def _say_for_whom(turn: Turn, phrase: str, facts: Sequence[Fact]) -> None:
    spaces = (each.space for each in facts if each.kind not in (MESSAGE, REMINDER) and each.space in turn.shared)
    if names := [*dict.fromkeys(name for space in spaces for name in turn.shared[space].others)]:
        turn.say_once(phrase, names=names_of(turn, names))


def _needs_code(turn: Turn) -> bool:
    return policy_of(turn.message.channel).is_forgeable


def _note_as_repeated(turn: Turn, targets: Sequence[Target]) -> None:
    """Records that the reply quotes the targets, so that it is scrubbed when any of them is forgotten."""
    messages = [each.fact.sources[0].message_id for each in targets if each.fact.kind == MESSAGE]
    turn.add_ids(mentioned=(each.fact.id for each in targets))
    turn.note(quoted=(*dict.fromkeys([*turn.details.quoted, *messages]),))


def _report(turn: Turn, forgotten: Forgotten) -> None:
    """Quotes what was forgotten in the reply. The stored copy of the reply gives only a count."""
    translator, count = turn.translator, len(forgotten.facts)
    named = [translator.say("forgotten", what=_quoted(turn, forgotten.facts))]
    if forgotten.earlier:
        named.append(translator.say("forgotten_earlier", what=_quoted(turn, forgotten.earlier[:MOST_OPTIONS])))
    if forgotten.reminders:
        named.append(translator.say("forgotten_reminders", what=_quoted(turn, forgotten.reminders)))
    counted = translator.say("forgotten", what=translator.say("items", count=count))
    turn.say_without_storing(" ".join(named), counted)
    turn.note(forgot=True)
    _say_for_whom(turn, "gone_for_everyone", forgotten.facts)
    if forgotten.kept:
        turn.say("still_kept", [*map(without_secret, forgotten.kept)])


def _quoted(turn: Turn, facts: Sequence[Fact], *, marks_history: bool = False) -> str:
    def one(fact: Fact) -> str:
        text = without_secret(fact).text
        text = text if len(text) <= LONGEST_QUOTATION else f"{text[:LONGEST_QUOTATION]}..."
        state = "retired" if fact.retired and marks_history else "fact"
        kind = fact.kind if fact.kind in (REMINDER, MESSAGE) else state
        text = text if text.endswith("...") else text.removesuffix(".")
        return turn.translator.attributed(turn.translator.say(f"quoted_{kind}", text=text), fact)

    return "; ".join(map(one, facts))


def _words_to_scrub(request: Message, nlp: LoadedModels) -> list[str]:
    """Returns what a forget request named, or the whole of a short answer such as "the Lyon one"."""
    requests = requests_in(f"{request.text}\n{request.subject}").forget
    described = [each.description for each in requests if each.description]
    if not requests:
        described = [each.text for each in split_requests(request.text, nlp) if each.chance(*_REMOVING) > LIKELY]
    is_an_answer = not requests and len(request.text.split()) <= 8
    return [request.text] if is_an_answer and not is_only_a_choice(request.text) else described
