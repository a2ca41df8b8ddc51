"""Works out what a message asks to forget, from its words and the conversation so far. It erases nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from gateway.chat.turn import Turn
from gateway.facts.forget_matching import Match, Matcher, is_a_name
from gateway.facts.forget_targets import REMINDER, Target, sentences_quoted_in
from gateway.nlp.comparing.descriptions import Description
from gateway.nlp.messages.forget_requests import ForgetRequest, requests_in, things_in, topic_in, topics_anywhere_in
from gateway.nlp.parsing.statement import parse
from gateway.store.store import Store
from layers.words import fold, wordset

LONGEST_READ = 200  # characters

_PERSONS = wordset("him her them el ella ellos ellas suyo")
_REMINDER = re.compile(r"\b(?:reminder|recordatorio)s?\b", re.IGNORECASE)


@dataclass(frozen=True)
class ForgetFinder:
    """Turns the requests in a message into matches."""

    store: Store
    matcher: Matcher

    def matches(self, turn: Turn, things: Sequence[ForgetRequest]) -> list[tuple[str, Match]]:
        """Returns each description, as it was finally read, with its match."""
        found = [self._find(turn, each, is_alone=len(things) == 1) for each in things]
        has_remarks = bool(parse(requests_in(turn.message.text).rest[:LONGEST_READ]).content)
        says_more = has_remarks or not all(match.targets for _, match in found)
        return [
            (thing, Match(match.targets) if _may_be_an_aside(thing, match, says_more=says_more) else match)
            for thing, match in found
        ]

    def about(self, turn: Turn, things: Sequence[str]) -> list[Target]:
        """Returns everything about each person or name, and what the other words describe.

        One "yes" erases them all, so a fact that has none of the words is returned only if there is no other.
        """
        named, guessed = list[Target](), list[Target]()
        for thing in things:
            said = Description(thing)
            is_a_subject = len(said.wanted) == 1 and (said.is_bare or bool(said.said.kin))
            everything = self._match(turn, f"all {thing}").targets if is_a_subject else []
            for each in everything or self._match(turn, thing).targets:
                (named if everything or said.indexes_in(each.fact.text) else guessed).append(each)
        return named or guessed

    def unmarked(self, turn: Turn, text: str) -> list[Target]:
        """Returns what a request is about if the tagger marked nothing in it: whom it names, or else the last topic."""
        things = topics_anywhere_in(text) or [*filter(None, [self._name_in(turn, text)])]
        return self.about(turn, things) if things else self.last_topic(turn)

    def split(self, turn: Turn, request: ForgetRequest) -> list[ForgetRequest]:
        """Splits a request that names several things into one request for each."""
        description = request.description
        things, is_everything = things_in(description), topic_in(description) is not None
        if len(things) < 2 or (not is_everything and self.matcher.named(description, turn.message.space)):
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

    def last_topic(self, turn: Turn) -> list[Target]:
        """Returns what the last reply saved, answered with or quoted."""
        last = turn.previous.details if turn.previous else turn.last
        facts = self.store.get(last.saved or last.used or last.mentioned).values()
        return [*map(Target, facts)] or (sentences_quoted_in(self.store, turn.previous) if turn.previous else [])

    def _find(self, turn: Turn, request: ForgetRequest, *, is_alone: bool) -> tuple[str, Match]:
        thing = request.description
        if fold(topic_in(thing) or thing) in _PERSONS:
            last = (each.fact.text for each in self.last_topic(turn)[:1])
            thing = f"all {self._name_in(turn, turn.message.text, *last)}"
        match = self._match(turn, thing)
        if len(match.targets) > 1 and topic_in(thing) is None and is_a_name(thing, match.targets):  # "forget Acme"
            match = self._match(turn, thing := f"all {thing}")
        elif is_alone and thing and not (match.is_sure or match.is_only_one):
            thing, match = self._as_tagged(turn, thing, match)
        return thing, match._replace(is_sure=match.is_sure and request.is_plain)

    def _match(self, turn: Turn, thing: str) -> Match:
        if not thing:  # after an answer, "forget that" may only mean "never mind"
            targets = self.last_topic(turn)
            return Match(targets, is_sure=len(targets) == 1 and targets[0].fact.id in turn.last.saved)
        matcher, space, besides = self.matcher, turn.message.space, [turn.message.id]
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
        said = (each.bare for text in texts for each in parse(text[:LONGEST_READ]).content if each.kind == "word")
        named = partial(self.matcher.named, space=turn.message.space)
        return next((word for word in said if is_a_name(word, [*map(Target, named(word))])), "")


def _may_be_an_aside(thing: str, match: Match, *, says_more: bool) -> bool:
    """Whether "forget" may mean "never mind about", as in "forget the peanuts, we'll get chips"."""
    said = Description(thing)
    is_vital = any("health" in each.fact.tags for each in match.targets)
    return said.is_bare and len(said.wanted) == 1 and (says_more or is_vital)
