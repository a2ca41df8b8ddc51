"""Handles a correction: finds the fact that it is about, and saves the new wording in that fact's place."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from gateway.base.inputs import LIMITS
from gateway.base.message import Details, Message
from gateway.chat.facts import FactHandler
from gateway.chat.missing_details import is_never_mind
from gateway.chat.turn import Turn
from gateway.facts.forget_matching import Matcher
from gateway.facts.forget_targets import without_secret
from gateway.nlp import commands, lexicon
from gateway.nlp.comparing.descriptions import Description
from gateway.nlp.comparing.subjects import same_subject
from gateway.nlp.messages.corrections import (
    Correction,
    adds_a_detail,
    as_a_statement,
    corrections_in,
    is_a_statement,
    names_only_the_subject,
    stated_in,
    with_its_subject,
    with_new_value,
    without_instruction,
)
from gateway.nlp.messages.quotations import own_words
from gateway.nlp.messages.replies import chosen_in
from gateway.nlp.messages.requests import Request, split_requests
from gateway.nlp.messages.understanding import Draft
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import read
from gateway.nlp.when.fact_dates import without_dates
from gateway.search.readings import Readings
from gateway.store.store import Store
from layers.fact import OWNER, Fact, now

MOST_OPTIONS, LONGEST = 6, LIMITS["fact"] // 2
ACTION = "memory.change"

_STATEMENTS = ("fact", "correct", "agenda.add")  # what a new wording is taken for on its own
_BREAK = re.compile(r"\n|[.!?;] | (?:and|y) ", re.IGNORECASE)


@dataclass(frozen=True)
class CorrectionHandler:
    """The old wording goes to history, so "undo" brings it back. When the fact or the value is unclear, it asks."""

    store: Store
    readings: Readings
    matcher: Matcher
    facts: FactHandler

    def handle_first(self, turn: Turn) -> None:
        """Handles the clear corrections of a plain fact, before their words are taken for a list or an event.

        Those are "change <a whole fact> to <a statement>", and a new value for the fact that was just saved.
        """
        if turn.is_off_record or len(turn.text) > LONGEST:
            return
        turn.text = without_instruction(turn.text)
        text, is_private = commands.in_private(turn.text)
        ways = [] if _answers_the_model(turn) or turn.last.awaits == "correction" else corrections_in(text, turn.nlp)
        ways = [each for each in ways if _is_a_rewording(each, turn) or (turn.last.saved and not each.about)]
        if ways and _parts(text, split_requests(text, turn.nlp) if is_private else turn.requests) == [text]:
            correction, facts = self._described(turn, ways)
            if [each.kind for each in facts] == ["fact"] and (fixed := self._rewritten(turn, facts[0], correction)):
                self._replace(turn, facts[0], fixed, text)
                turn.take(Request(turn.text, "correct", {}), ACTION)

    def handle(self, turn: Turn) -> None:
        if turn.is_off_record or _answers_the_model(turn):
            return
        if turn.last.awaits == "correction" and len(turn.text) <= LONGEST and self._handle_answer(turn):
            turn.take(Request(turn.text, "correct", {}), ACTION)
            return
        said, is_private = commands.in_private(turn.text)
        for text in _parts(said, split_requests(said, turn.nlp) if is_private else turn.requests):
            if (ways := corrections_in(text, turn.nlp)) and self._correct(turn, text, ways):
                turn.take(Request(turn.text if text == said else text, "correct", {}), ACTION)

    def _correct(self, turn: Turn, wording: str, ways: Sequence[Correction]) -> bool:
        """Returns False if the request is no correction after all."""
        correction, candidates = self._described(turn, ways)
        is_whole = is_a_statement(correction, turn.nlp)
        fixed = {fact: text for fact in candidates if (text := self._rewritten(turn, fact, correction))}
        if is_whole and correction.is_explicit and not (fixed or correction.about):
            fixed = dict.fromkeys(candidates, correction.new)
        options = [*fixed] if fixed or is_whole else candidates
        is_about_memory = correction.is_sure or (correction.is_explicit and not correction.about)
        is_about_memory = is_about_memory or _is_a_rewording(correction, turn)
        if len(fixed) == 1:
            self._replace(turn, *fixed.popitem(), wording)
        elif not (fixed or is_about_memory):
            return False
        elif options:
            self._ask(turn, options[:MOST_OPTIONS], turn.message.id)
        elif is_whole or (correction.new and Description(correction.about).is_own):
            text = correction.new if is_whole else as_a_statement(correction)
            text = with_its_subject(text, candidates[0].text) if candidates and not candidates[0].private else text
            self.facts.save(turn, [Draft(text, wording, _asks_for_privacy(turn.message))])
        elif statement := stated_in(wording, turn.nlp):  # "no, Luna's teacher is Miss Lee"
            self.facts.save(turn, [Draft(statement, wording, _asks_for_privacy(turn.message))])
        else:
            turn.say("nothing_to_correct")
        return True

    def _handle_answer(self, turn: Turn) -> bool:
        """Handles the answer to "which one?" or "what should it say?". Returns whether the message was one."""
        if is_never_mind(turn.text):
            turn.say("request_dropped")
            return True
        options = [fact for fact in self.store.get(turn.last.to_correct).values() if fact.current]
        if not (asking := self.store.message(turn.last.about)) or len(options) != len(turn.last.to_correct):
            return False
        said = commands.in_private(own_words(asking.text))[0]
        found = (corrections_in(each, turn.nlp) for each in _parts(said, split_requests(said, turn.nlp)))
        if not (ways := next(filter(None, found), None)):
            return False
        correction = self._described(turn, ways)[0]
        if len(options) > 1:
            return self._handle_choice(turn, options, correction, asking)
        answer = Correction(turn.text.rstrip(".! "), correction.about, is_answer=True)
        is_a_request = any(each.chance(*_STATEMENTS) < 0.2 for each in turn.requests) and len(turn.text.split()) > 2
        if is_a_request or "?" in turn.text or not (text := self._rewritten(turn, options[0], answer)):
            return False
        self._replace(turn, options[0], text, turn.text)
        return True

    def _handle_choice(self, turn: Turn, options: Sequence[Fact], correction: Correction, asking: Message) -> bool:
        try:
            chosen = chosen_in(turn.text, [fact.text for fact in options], yes_means_all=False)
        except ValueError:
            chosen = [*range(len(options))]
        if chosen == []:
            turn.say("request_dropped")
        elif chosen:
            fact, is_whole = options[chosen[0]], is_a_statement(correction, turn.nlp)
            if len(chosen) == 1 and (text := correction.new if is_whole else self._rewritten(turn, fact, correction)):
                self._replace(turn, fact, text, correction.new, asking)
            else:
                self._ask(turn, [options[index] for index in chosen], asking.id)
        return chosen is not None

    def _described(self, turn: Turn, ways: Sequence[Correction]) -> tuple[Correction, list[Fact]]:
        """Returns the way to read the request whose description says most of a stored fact, and the facts that fit."""

        def correctable(facts: Sequence[Fact]) -> list[Fact]:
            found = (each for each in facts if each.current and each.space in spaces and not each.is_about_software)
            return [each for each in found if each.person == OWNER or self._may_concern(turn.text, each)]

        spaces = [turn.space, *(() if turn.message.space else self.store.sharing.spaces())]

        if not ways[0].about:
            last = self._last_about_a_fact(turn) if ways[0].is_explicit else turn.last
            # After an answer, "I meant with tax" is about the question.
            ids = last.saved if adds_a_detail(ways[0]) else last.saved or last.used or last.mentioned
            return ways[0], correctable([*self.store.get(ids).values()])
        found = [(way, correctable(self._named(way.about, spaces))) for way in ways if way.about]
        way, facts = max(found, key=lambda each: len({t.key for t in parse(each[0].about).content}) if each[1] else 0)
        if not facts and (reworded := next((each for each in ways if _is_a_rewording(each, turn)), None)):
            matched = (each.fact for space in spaces for each in self.matcher.match(reworded.about, space).targets)
            return reworded, correctable([*matched])
        return way, facts

    def _named(self, description: str, spaces: Sequence[str]) -> list[Fact]:
        return [fact for space in spaces for fact in self.matcher.named(description, space)]

    def _may_concern(self, text: str, fact: Fact) -> bool:
        """False if the member speaks of themself, and the other member's fact is about someone else."""
        return bool(self.readings.viewpoint().for_question(text, self.readings.of([fact])))

    def _last_about_a_fact(self, turn: Turn) -> Details:
        """Returns the details of the last reply, or of the one before if the last only answered a "thanks"."""
        last, said = turn.previous.details if turn.previous else turn.last, turn.message
        replies = [
            each.details
            for each in self.store.latest_messages(5)
            if (each.channel, each.thread, each.speaker) == (said.channel, said.thread, "assistant")
        ]
        return last if last.saved or last.mentioned or last.is_stumped or len(replies) < 2 else replies[-2]

    def _rewritten(self, turn: Turn, fact: Fact, correction: Correction) -> str | None:
        """Returns the fact's new text, or None if the correction does not fit it."""
        reading = self.readings.of([fact])[fact]
        if not is_a_statement(correction, turn.nlp):
            is_fresh = now() - fact.said_at < timedelta(days=1)  # later, its "next Friday" would be another day
            return with_new_value(without_dates(fact.text) if is_fresh else fact.text, reading, correction)
        meant = read(correction.new, turn.nlp)
        is_alike = reading.shares_attribute(meant) > 0.5 and same_subject(reading.subjects, meant.subjects)
        old = parse(fact.text)
        shares_a_word = any(parse(correction.new).has(each) for each in old.content if not each.is_someone)
        if correction.is_answer:  # it may be a new fact instead
            return correction.new if is_alike and shares_a_word else None
        is_named = correction.about and not names_only_the_subject(correction, old)
        return correction.new if is_named or is_alike or shares_a_word else None

    def _replace(self, turn: Turn, fact: Fact, text: str, wording: str, said_in: Message | None = None) -> None:
        text = with_its_subject(text, fact.text)
        if text in (fact.text, without_dates(fact.text)):
            turn.say("duplicate", [fact])
        elif not self.store.sharing.may_write(fact.space):
            turn.say("correct_read_only", [without_secret(fact)], space=fact.space)
        elif len(text) > LIMITS["fact"]:
            turn.say("overlong", most=LIMITS["fact"])
        else:
            is_private = fact.private or _asks_for_privacy(said_in or turn.message)
            self.facts.correct(turn, fact, Draft(text, wording, is_private), said_in or turn.message)
            turn.note(list_id=turn.last.list_id if fact.list_name else turn.details.list_id)  # "and eggs" may follow

    def _ask(self, turn: Turn, options: Sequence[Fact], request_id: str) -> None:
        """Asks which of several facts is meant, or what the only one should say."""
        shown = [turn.translator.quoted([without_secret(fact)]) for fact in options]
        if len(shown) > 1:
            turn.say("correct_which", options=" ".join(f"{number}) {each}" for number, each in enumerate(shown, 1)))
        else:
            turn.say("correct_how", fact=shown[0])
        ids = tuple(fact.id for fact in options)
        turn.add_ids(mentioned=ids)
        turn.note(awaits="correction", about=request_id, to_correct=ids, is_withheld=True)


def _asks_for_privacy(message: Message) -> bool:
    return commands.in_private(message.text)[1]


def _answers_the_model(turn: Turn) -> bool:
    """Whether "no, it's 25" would answer a question that the language model asked."""
    return bool(turn.previous and turn.previous.details.by_model and "?" in turn.previous.text)


def _is_a_rewording(correction: Correction, turn: Turn) -> bool:
    """Whether both the description and the new wording are whole statements."""
    about = Correction(correction.about)
    is_stated = Description(about.new).is_statement or is_a_statement(about, turn.nlp)
    return correction.is_explicit and is_stated and is_a_statement(correction, turn.nlp)


def _parts(text: str, requests: Sequence[Request]) -> list[str]:
    """Returns the parts that may be corrections. The tagger may cut "change A to B" in two, so those are rejoined."""
    spans, end = list[tuple[int, int]](), 0
    for each in requests:
        start = text.find(each.text, end)
        continues = each.chance(*_STATEMENTS) >= 0.2 or parse(each.text).opens_with(lexicon.PREPOSITIONS)
        is_apart = not (spans and continues) or _BREAK.search(text, end - 1, start + 4)
        end = start + len(each.text)
        spans.append((start if is_apart else spans.pop()[0], end))
    return [part for start, end in spans or [(0, len(text))] if 0 < len(part := text[start:end]) <= LONGEST]
