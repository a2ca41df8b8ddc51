"""Learns the owner's time zone from messages, and names it in replies when uncertain. Patterns match folded text."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

import tzlocal

from gateway.base import zones
from gateway.base.message import Message
from gateway.base.owner_zone import LearnedZone, OwnerZone
from gateway.chat.reminder_list import ReminderList
from gateway.chat.turn import FOLLOW_UP_WITHIN, Turn
from gateway.nlp.lexicon import any_of
from gateway.nlp.when.parts import Parts
from gateway.nlp.when.phrases import calendar_at, fold_aligned, redated
from gateway.reminders.agenda import zone_in_use
from gateway.reminders.asking import COURTESY, POLITE, mentions_reminding
from gateway.reminders.managing import may_be_asked
from gateway.reminders.rezoning import follow_zone
from layers.fact import Fact, now

_ZONE = any_of("time ?zone, tz, zona horaria, h?uso horario")
_I_AM = any_of("i.?m, i am, we.?re, we are, i live, we live, estoy, estamos, vivo, vivimos")
_NOW = any_of("now, actually, currently, ahora, ya")
_OPENS = rf"(?:^|(?<=[.,;!?\n(])|\b(?:and|y|btw|fyi|but|pero|no|also|ok) ) ?(?:{_NOW} )?"
_NAME = r"(?P<name>[\w/+−: -]{2,50}?)"
_CLOSES = (
    rf"(?: (?:{_NOW}|btw|{COURTESY}))?(?: \([\w/+: -]{{2,20}}\))?"
    r"(?:,? (?:not|y no|no)(?: [\w/+]+){1,4}(?=[.,;!\n]|$))?"
    r"(?: ?(?:[.,;!)]+|$|(?=\n))| (?:and|y|so)\b| (?=remind|recuerda))"
)
_STATES_ZONE = [
    re.compile(rf"{_OPENS}(?P<said>{pattern}){_CLOSES}")
    for pattern in (
        rf"(?:(?:my|our|mi|nuestr[oa]) (?:new |nueva )?{_ZONE}(?: {_NOW})? (?:is|es)|^{_ZONE} ?:)(?: {_NOW})? {_NAME}",
        rf"{POLITE}(?P<order>set|change|switch|update|cambia|pon) (?:my |the |mi |la )?{_ZONE} (?:to|a|en) {_NAME}",
        rf"(?:{_I_AM}(?: {_NOW})? (?:on|in|en|con)|^{POLITE}(?P<order>use|usa)) (?P<loose>){_NAME}",
    )
]
# "I'm in London" may be a visit. It sets the zone only with one of these words, as in "I'm on London time".
_OF_TIME = re.compile(r"\b(?:time(?: ?zone)?|hora(?:rio|ria)?|utc|gmt|(?:[a-z]{1,2}[sd]|ce)t)\b(?<!east)(?<!west)")
_MAY_NAME_ZONE = re.compile(r"time|hora|tz|utc|gmt|[sde]t\b", re.IGNORECASE)
_OF_THE_OWNER = re.compile(rf"(?:my|mi|{_I_AM}) ")
_CORRECTS = re.compile(
    r"(?:(?:no|nope|sorry|oops|actually|i meant?|make (?:it|that)|that.?s|it.?s|perdon|quise decir|mejor|es)\b[ ,]*)*"
    rf"(?:(?P<home>{_I_AM}) )?(?:(?:in|on|en) )?{_NAME}(?:,? {COURTESY})?[ .!]*"
)
_ASKS = re.compile(
    rf"{_OPENS}¿?(?:(?:what|which) {_ZONE} (?:am i (?:in|on)|(?:are|do) (?:you|u) us(?:e|ing)|is (?:set|that))"
    rf"|what(?:.?s| is) my {_ZONE}|(?:en )?(?:que|cual es mi) {_ZONE}(?: (?:estoy|usas|tengo))?) ?(?:\?+|$)"
)


@dataclass
class ZoneDialogue:
    """Handles what one message says or asks about the time zone."""

    zone: OwnerZone
    reminders: ReminderList
    reminder_zone: str = ""  # a zone given only for this message's reminders, or the last ones
    is_owner_there: bool = False  # the owner is in that zone, so "tomorrow" follows its calendar
    has_named_zone: bool = False
    has_changed_zone: bool = False

    def learn_from_metadata(self, message: Message) -> None:
        """Learns the zone from the browser, the mail's Date header or the sender's phone number."""
        known = self.zone.learned
        with suppress(OSError):  # the next message carries the same evidence
            if message.channel == "sms" and self.zone.source == "unknown":
                if name := zones.zone_of_number(message.thread):
                    self.zone.learn(LearnedZone(name, "phone"))
            elif message.channel != "email":
                self.zone.learn_from_browser(message.details.zone)
            elif (offset := zones.of_device(message.details.zone)) and not zones.agree(offset, self.zone, message.at):
                name = zones.likeliest_at(offset, message.at, [str(tzlocal.get_localzone())])
                self.zone.learn(LearnedZone(name, "mail"))
        if self.zone.learned != known:
            follow_zone(self.reminders.reminders, self.zone)

    def take_back(self, turn: Turn, learned: LearnedZone) -> None:
        """Undoes a zone change, and removes the reminders that the same message set."""
        waiting = self.reminders.reminders.waiting()
        if set_with_it := [each for each in waiting if each.message_id == learned.said_in]:
            self.reminders.drop(turn, set_with_it)
        self._change(turn, learned.before)

    def correction(self, turn: Turn, text: str, asked: Message | None) -> None:
        """Handles "no, Pacific time" after a reply about a reminder's time, or after `asked` was about the zone."""
        found = _CORRECTS.fullmatch(fold_aligned(text))
        if not (found and (name := zones.zone_called(found["name"], self.zone))):
            return
        before = fold_aligned(asked.text[:200]) if asked else ""
        is_the_topic = any(each.search(before) for each in (*_STATES_ZONE[:2], _ASKS))
        if not (is_the_topic or turn.last.reminders or turn.last.awaits == "time"):
            return
        if is_the_topic or self.zone.is_a_guess or found["home"]:
            self._learn(turn, name)
        else:
            self.reminder_zone = name

    def act(self, turn: Turn, text: str, facts: Callable[[], Sequence[Fact]]) -> tuple[str, str]:
        """Handles a statement or question about the zone. Returns the remaining text, and a statement to save or ""."""
        asked = _ASKS.search(fold_aligned(text)) if _MAY_NAME_ZONE.search(text) else None
        fact = self._learn_from(facts()) if asked or (self.zone.is_a_guess and may_be_asked(text)) else None
        if asked:
            if fact and not fact.private:
                turn.use("answer", [fact])
            self._say_zone(turn)
            return text[: asked.start()] + text[asked.end() :], ""
        for found, name in _statements(text, self.zone):
            if name:
                self._learn(turn, name)
            else:
                turn.say("zone_not_found")
            said = "" if found.groupdict().get("order") else text[slice(*found.span("said"))]
            return f"{text[: found.start()].rstrip(' ,(')}\n{text[found.end() :].lstrip()}".strip(), said
        return text, ""

    def in_reminder_zone(self, when: Parts, said_at: datetime) -> Parts:
        if self.is_owner_there:
            when = redated(when, calendar_at(said_at, zones.zone_of(self.reminder_zone), when.day_words))
        return replace(when, zone=self.reminder_zone) if self.reminder_zone else when

    def say_if_in_doubt(self, turn: Turn) -> None:
        """Names the zone in a reply that gives times, if the zone is a guess or other evidence disagrees."""
        source, device, at = self.zone.source, zones.of_device(turn.message.details.zone), turn.message.at
        if self.has_named_zone:
            return
        if device and not zones.agree(device, self.zone, at):
            self._say_zone(turn, device)
        elif source == "machine":
            number = zones.zone_of_number(turn.message.thread) if turn.message.channel == "sms" else None
            is_confirmed = device or (number and zones.agree(zones.zone_of(number), self.zone, at))
            if not (is_confirmed or turn.message.channel == "cli"):
                self._say_zone(turn)
        elif self.zone.is_a_guess:
            self._say_zone(turn)
        elif source == "browser" and not zones.agree(tzlocal.get_localzone(), self.zone, at):
            is_first = all(each.id in turn.details.reminders for each in self.reminders.reminders.everything())
            self._say_zone(turn, with_remedy=is_first)

    def _learn_from(self, facts: Sequence[Fact]) -> Fact | None:
        """Returns the latest fact that states the zone, and adopts that zone if the present one is a guess.

        The fact may have been saved through the API, by hand, or by an earlier version.
        """
        own = (fact for fact in facts if fact.origin == "owner" and _OF_THE_OWNER.match(fold_aligned(fact.text[:20])))
        named = [(fact, name) for fact in own for _, name in _statements(fact.text, self.zone) if name]
        if not named:
            return None
        fact, name = max(named, key=lambda each: each[0].last_said)
        if self.zone.is_a_guess:
            with suppress(OSError):
                self.zone.learn(LearnedZone(name, "owner"))
            follow_zone(self.reminders.reminders, self.zone)
        return fact

    def _say_zone(self, turn: Turn, device: tzinfo | None = None, *, with_remedy: bool = True) -> None:
        self.has_named_zone = True
        turn.sentences.append(zone_in_use(self.zone, turn.translator, device, with_remedy=with_remedy))

    def _learn(self, turn: Turn, name: str) -> None:
        if turn.is_off_record:
            return
        if self.zone.source == "setting":
            differs = not zones.agree(zones.zone_of(name), self.zone, now())
            self._say_zone(turn, with_remedy=differs)
            self.reminder_zone, self.is_owner_there = name if differs else "", differs
            return
        before = self.zone.learned and replace(self.zone.learned, before=None)
        self._change(turn, LearnedZone(name, "owner", turn.message.id, before))

    def _change(self, turn: Turn, learned: LearnedZone | None) -> None:
        """Stores the zone, and reads the reminders that were just set again in it."""
        try:
            self.zone.keep(learned)
        except OSError:
            turn.say("zone_not_kept")
            return
        local = now().astimezone(self.zone)
        self.has_named_zone = self.has_changed_zone = True
        turn.say("zone_learned", zone=turn.translator.zone(local), clock=f"{local:%H:%M}")
        moved = follow_zone(self.reminders.reminders, self.zone, now() - FOLLOW_UP_WITHIN)
        self.reminders.confirm(turn, moved)


def _statements(text: str, usual: tzinfo) -> Iterator[tuple[re.Match[str], str | None]]:
    """Yields each statement of the owner's zone, with the zone's name, or None if it is not recognised."""
    folded = fold_aligned(text) if _MAY_NAME_ZONE.search(text) else ""
    for found in (each for pattern in _STATES_ZONE for each in pattern.finditer(folded)):
        name, groups = zones.zone_called(found["name"], usual), found.groupdict()
        is_for_later = groups.get("order") and mentions_reminding(text[max(0, found.start() - 200) : found.start()])
        if not is_for_later and ("loose" not in groups or (name and _OF_TIME.search(found["name"]))):
            yield found, name
