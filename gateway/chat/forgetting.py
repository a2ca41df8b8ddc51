"""Handles "forget ..." in a conversation: asks when the target is unclear, then reports what was erased."""

import hmac
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from gateway.base.message import Message
from gateway.base.policy import policy_of
from gateway.base.results import Forgotten
from gateway.chat.missing_details import is_never_mind
from gateway.chat.turn import Turn
from gateway.chat.undo import UndoHandler
from gateway.facts.forget_matching import Match, is_a_name
from gateway.facts.forget_targets import MESSAGE, REMINDER, Target, sentences_quoted_in, target_of, without_secret
from gateway.facts.forgetting import Forgetter
from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon
from gateway.nlp.commands import to_remember
from gateway.nlp.comparing.descriptions import Description
from gateway.nlp.messages.forget_requests import ForgetRequest, opens_with_a_request, requests_in, things_in, topic_in
from gateway.nlp.messages.replies import chosen_in, is_only_a_choice, is_only_an_ok
from gateway.nlp.messages.requests import Request, split_requests
from gateway.nlp.messages.understanding import without_quotations
from gateway.nlp.parsing.statement import parse
from gateway.store.store import Store
from layers.fact import Fact, now
from layers.words import fold, wordset

CODE_LIFETIME, QUESTION_LIFETIME = timedelta(minutes=15), timedelta(days=1)
MOST_THINGS, MOST_OPTIONS, CODE_DIGITS, LONGEST_QUOTATION = 20, 12, 6, 200

ACTION = "memory.remove"
LIKELY, SURE = 0.5, 0.9  # the tagger's probabilities
SPENT = "spent"  # replaces a confirmation code after its one allowed guess

# No list, event or reminder matched a request that gets this far, so it may be about a fact.
_REMOVING = ("forget", "list.remove", "list.clear", "task.remove", "task.clear", "agenda.remove", "reminder.remove")
_PERSONS = wordset("him her them el ella ellos ellas")
_REMINDER = re.compile(r"\b(?:reminder|recordatorio)s?\b", re.IGNORECASE)


@dataclass(frozen=True)
class ForgetHandler:
    """Forgets what a message names. Where a sender can be forged, it first asks for a code."""

    store: Store
    forgetter: Forgetter
    undo: UndoHandler

    def handle(self, turn: Turn) -> None:
        """Forgets clear matches, asks about unclear ones, and reports what matched nothing."""
        requests = turn.understood.forget
        turn.actions += [ACTION] if requests else []
        things = [each for request in requests[:MOST_THINGS] for each in self._split_request(turn, request)]
        things, matches = [*things, *requests[MOST_THINGS:]], []
        for thing, is_plain in things[:MOST_THINGS]:
            if fold(topic_in(thing) or thing) in _PERSONS:
                last = (each.fact.text for each in self._last_topic(turn)[:1])
                thing = f"all {self._name_in(turn, turn.message.text, *last)}"
            match = self._match(turn, thing)
            if len(match.targets) > 1 and topic_in(thing) is None and is_a_name(thing, match.targets):  # "forget Acme"
                match = self._match(turn, thing := f"all {thing}")
            elif len(things) == 1 and thing and not (match.is_sure or match.is_only_one):
                thing, match = self._as_tagged(turn, thing, match)
            matches.append((thing, match._replace(is_sure=match.is_sure and is_plain)))
        unmatched = [thing for thing, match in matches if not match.targets]
        says_more = (
            bool(unmatched or parse(requests_in(turn.message.text).rest[:LONGEST_QUOTATION]).content)
            if requests
            else False
        )
        matches = [
            (thing, Match(match.targets) if _may_be_an_aside(thing, match, says_more=says_more) else match)
            for thing, match in matches
        ]
        sure = [match.targets[0] for _, match in matches if match.is_sure]
        doubts = [(thing, match.targets) for thing, match in matches if match.targets and not match.is_sure]
        options = [target for _, targets in doubts for target in targets]
        yes_means_all = all(len(targets) == 1 or topic_in(thing) is not None for thing, targets in doubts)
        if _needs_code(turn) and options:  # one code then covers both
            sure, options = [], [*sure, *options]
        if sure:
            options += self._forget_or_ask_for_code(turn, sure, keep_asking=bool(options))
        for thing in unmatched:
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
            if request.intents["undo"] > SURE and turn.recent:
                turn.text = turn.text.replace(request.text, "\nundo\n", 1)
            elif request.chance(*_REMOVING if request.things else without_things) > LIKELY:
                found = [each for thing in request.things[:MOST_THINGS] for each in self._about(turn, thing)]
                found = found if request.things else self._last_topic(turn)
                if found or request.intents["forget"] > SURE:
                    options += found
                    turn.take(request, ACTION)
        if ACTION in turn.actions:
            self._ask(turn, options, yes_means_all=True)

    def _about(self, turn: Turn, thing: str) -> Sequence[Target]:
        """Returns everything about a person or a name, and otherwise what the words describe."""
        said = Description(thing)
        is_a_subject = len(said.wanted) == 1 and (said.is_bare or bool(said.said.kin))
        return self._match(turn, f"all {thing}" if is_a_subject else thing).targets or self._match(turn, thing).targets

    def _check_code(self, turn: Turn, asked: Message, answer: str) -> None:
        if not (answer.isdecimal() and len(answer) < 10):
            return
        is_right = hmac.compare_digest(answer.encode(), asked.details.code.encode())
        turn.note(code=SPENT)
        if is_right and now() - asked.at <= CODE_LIFETIME:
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

    def _split_request(self, turn: Turn, request: ForgetRequest) -> list[ForgetRequest]:
        """Splits a request that names several things into one request for each."""
        description = request.description
        things, is_everything = things_in(description), topic_in(description) is not None
        if len(things) < 2 or (not is_everything and self.forgetter.matcher.named(description, turn.message.space)):
            return [request]
        # In "that Mateo is allergic to nuts and eggs", the "eggs" alone could be anyone's.
        is_a_statement = Description(things[0]).is_statement
        return [
            ForgetRequest(
                f"all {each}" if is_everything and topic_in(each) is None else each,
                request.is_plain and not (is_a_statement and Description(each).is_bare),
            )
            for each in things
            if Description(_REMINDER.sub("", each)).wanted  # "and the reminder": it is offered afterwards
        ] or [request]

    def _match(self, turn: Turn, thing: str) -> Match:
        if not thing:
            return self._match_last_topic(turn)
        matcher, space, besides = self.forgetter.matcher, turn.message.space, [turn.message.id]
        if (topic := topic_in(thing)) is not None:
            found = matcher.everything_about(topic, space, besides)
            is_found = any(Description(topic).is_in(each.fact.text) for each in found)
            name = "" if is_found else self._name_in(turn, *topic.split()[-1:])  # "todo lo que tengas de Vela"
            return Match(matcher.everything_about(name, space, besides) if name else found)
        if _REMINDER.search(thing):
            said = matcher.said_about(_REMINDER.sub("", thing), space, besides)
            return Match([each for each in said if each.fact.kind == REMINDER])
        match = matcher.match(thing, space)
        return match if match.targets else Match(matcher.said_about(thing, space, besides))  # said, but never saved

    def _as_tagged(self, turn: Turn, thing: str, match: Match) -> tuple[str, Match]:
        """Tries the words that the tagger marks, since a description may have filler that no rule knows."""
        marked = [each for request in turn.requests if request.intent == "forget" for each in request.things]
        if len(marked) != 1 or (match.targets and topic_in(thing) is not None) or _REMINDER.search(thing):
            return thing, match
        found = self._match(turn, marked[0]).targets
        if is_a_name(marked[0], found):
            return f"all {marked[0]}", self._match(turn, f"all {marked[0]}")
        return thing, match if match.targets else Match(found)

    def _name_in(self, turn: Turn, *texts: str) -> str:
        """Returns the first word of the texts that facts have as a name."""
        said = (each.bare for text in texts for each in parse(text[:LONGEST_QUOTATION]).content if each.kind == "word")
        named = partial(self.forgetter.matcher.named, space=turn.message.space)
        return next((word for word in said if is_a_name(word, [*map(Target, named(word))])), "")

    def _match_last_topic(self, turn: Turn) -> Match:
        """Matches "forget that". After an answer it may only mean "never mind", so that match needs confirming."""
        targets = self._last_topic(turn)
        is_sure = len(targets) == 1 and targets[0].fact.id in turn.last.saved
        if is_sure:  # the owner did not ask to forget the fact that this one replaced
            self.undo.restore_what_was_replaced(turn, targets[0].fact)
        return Match(targets, is_sure)

    def _last_topic(self, turn: Turn) -> list[Target]:
        last = turn.previous.details if turn.previous else turn.last
        facts = self.store.get(last.saved or last.used or last.mentioned).values()
        return [*map(Target, facts)] or (sentences_quoted_in(self.store, turn.previous) if turn.previous else [])

    def _ask(self, turn: Turn, options: Sequence[Target], *, yes_means_all: bool) -> None:
        targets = [each for key, each in {each.key: each for each in options}.items() if target_of(self.store, key)]
        if len(targets) == 1 and _needs_code(turn):
            self._forget_or_ask_for_code(turn, targets)
        elif targets:
            phrase = "forget_it" if len(targets) == 1 else "forget_these" if yes_means_all else "which"
            turn.say(phrase, options=self._offer(turn, targets, yes_means_all=yes_means_all))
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
        # The reply goes to the owner's real number, so someone who spoofed it never sees the code.
        code = "".join(secrets.choice("123456789") for _ in range(CODE_DIGITS))
        turn.say("code", what=_quoted(turn, [each.shown for each in targets]), code=code)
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
            if (target := target_of(self.store, each.id))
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
    is_something_else |= opens_with_a_request(text) and not parse(text).has_any(lexicon.POSSESSIVES)  # "remove milk"
    return not (found.forget or found.undo or found.rest != text or is_something_else)


def _may_be_an_aside(thing: str, match: Match, *, says_more: bool) -> bool:
    """Whether "forget" may mean "never mind about", as in "forget the peanuts, we'll get chips"."""
    said = Description(thing)
    is_vital = any("health" in each.fact.tags for each in match.targets)
    return said.is_bare and len(said.wanted) == 1 and (says_more or is_vital)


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
    if forgotten.kept:
        turn.say("still_kept", [*map(without_secret, forgotten.kept)])


def _quoted(turn: Turn, facts: Sequence[Fact], *, marks_history: bool = False) -> str:
    def one(fact: Fact) -> str:
        text = without_secret(fact).text
        text = text if len(text) <= LONGEST_QUOTATION else f"{text[:LONGEST_QUOTATION]}..."
        state = "retired" if fact.retired and marks_history else "fact"
        kind = fact.kind if fact.kind in (REMINDER, MESSAGE) else state
        return turn.translator.say(f"quoted_{kind}", text=text if text.endswith("...") else text.removesuffix("."))

    return "; ".join(map(one, facts))


def _words_to_scrub(request: Message, nlp: LoadedModels) -> list[str]:
    """Returns what a forget request named, or the whole of a short answer such as "the Lyon one"."""
    requests = requests_in(f"{request.text}\n{request.subject}").forget
    described = [each.description for each in requests if each.description]
    described += (
        [] if requests else [each.text for each in split_requests(request.text, nlp) if each.intent == "forget"]
    )
    is_an_answer = not requests and len(request.text.split()) <= 8
    return [request.text] if is_an_answer and not is_only_a_choice(request.text) else described
