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
from gateway.base.policy import policy_of
from gateway.chat.turn import FOLLOW_UP_WITHIN, Turn
from gateway.nlp.lexicon import any_of
from gateway.nlp.when.parts import Parts
from gateway.nlp.when.phrases import calendar_at, fold_aligned, redated
from gateway.reminders.changes import may_be_about_reminders
from gateway.reminders.new_reminders import COURTESY, POLITE, mentions_reminding
from gateway.reminders.service import ReminderService
from gateway.store.reminders import Reminder
from gateway.store.store import Store
from layers.fact import OWNER, Fact, now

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

    turn: Turn
    store: Store
    service: ReminderService
    confirm: Callable[[Turn, Sequence[Reminder]], None]  # reports the reminders that a change of zone has moved
    reminder_zone: str = ""  # a zone given only for this message's reminders, or the last ones
    is_owner_there: bool = False  # the owner is in that zone, so "tomorrow" follows its calendar
    has_named_zone: bool = False
    has_changed_zone: bool = False

    @property
    def zone(self) -> OwnerZone:
        return self.service.zone

    def learn_from_metadata(self) -> None:
        """Learns the zone from the browser, the offset in a mail's date, or the sender's phone number."""
        message, known = self.turn.message, self.zone.learned
        with suppress(OSError):  # the next message carries the same evidence
            if policy_of(message.channel).proof == "login":
                self.zone.learn_from_browser(message.details.zone)
            elif (offset := zones.of_device(message.details.zone)) and not zones.agree(offset, self.zone, message.at):
                name = zones.likeliest_at(offset, message.at, [str(tzlocal.get_localzone())])
                self.zone.learn(LearnedZone(name, "mail"))
            elif self.zone.source == "unknown" and (guess := zones.zone_of_number(message.thread)):
                self.zone.learn(LearnedZone(guess, "phone"))
        if self.zone.learned != known:
            self.service.reschedule()

    def handle(self, text: str) -> tuple[str, str]:
        """Handles a statement or question about the zone. Returns the remaining text, and a statement to save or ""."""
        asked = _ASKS.search(fold_aligned(text)) if _MAY_NAME_ZONE.search(text) else None
        fact = self._learn_from_facts() if asked or (self.zone.is_a_guess and may_be_about_reminders(text)) else None
        if asked:
            if fact and not fact.private:
                self.turn.use("answer", [fact])
            self._say_zone()
            return text[: asked.start()] + text[asked.end() :], ""
        for found, name in _statements(text, self.zone):
            if name:
                self._learn(name)
            else:
                self.turn.say("zone_not_found")
            said = "" if found.groupdict().get("order") else text[slice(*found.span("said"))]
            return f"{text[: found.start()].rstrip(' ,(')}\n{text[found.end() :].lstrip()}".strip(), said
        return text, ""

    def handle_correction(self, text: str, asked: Message | None) -> None:
        """Handles "no, Pacific time" after a reply about a reminder's time, or after `asked` was about the zone."""
        found = _CORRECTS.fullmatch(fold_aligned(text))
        if not (found and (name := zones.zone_called(found["name"], self.zone))):
            return
        before, last = fold_aligned(asked.text[:200]) if asked else "", self.turn.last
        is_the_topic = any(each.search(before) for each in (*_STATES_ZONE[:2], _ASKS))
        if not (is_the_topic or last.reminders or last.listed or last.intent == "reminder.add"):
            return
        if is_the_topic or self.zone.is_a_guess or found["home"]:
            self._learn(name)
        else:
            self.reminder_zone = name

    def in_reminder_zone(self, when: Parts, said_at: datetime) -> Parts:
        if self.is_owner_there:
            when = redated(when, calendar_at(said_at, zones.zone_of(self.reminder_zone), when.day_words))
        return replace(when, zone=self.reminder_zone) if self.reminder_zone else when

    def say_if_in_doubt(self) -> None:
        """Names the zone in a reply that gives times, if the zone is a guess or other evidence disagrees."""
        if self.has_named_zone:
            return
        message, source = self.turn.message, self.zone.source
        if (device := zones.of_device(message.details.zone)) and not zones.agree(device, self.zone, message.at):
            self._say_zone(message.details.zone)
        elif source == "machine":
            number = zones.zone_of_number(message.thread)
            is_confirmed = device or (number and zones.agree(zones.zone_of(number), self.zone, message.at))
            if not (is_confirmed or message.channel == "cli"):  # the terminal is on this machine
                self._say_zone()
        elif self.zone.is_a_guess and (source != "household" or self._shows_first_reminders()):
            self._say_zone()
        elif source == "browser" and not zones.agree(tzlocal.get_localzone(), self.zone, message.at):
            self._say_zone(with_remedy=self._shows_first_reminders())

    def change_to(self, learned: LearnedZone | None) -> None:
        """Stores the zone, and reads the reminders that were just set again in it."""
        try:
            self.zone.keep(learned)
        except OSError:
            self.turn.say("zone_not_kept")
            return
        local = now().astimezone(self.zone)
        self.has_named_zone = self.has_changed_zone = True
        self.turn.say("zone_learned", zone=self.turn.translator.zone(local), clock=f"{local:%H:%M}")
        self.confirm(self.turn, self.service.reschedule(mistaken_since=now() - FOLLOW_UP_WITHIN))

    def _shows_first_reminders(self) -> bool:
        shown = self.turn.details.reminders + self.turn.details.listed
        return all(each.id in shown or each.sender for each in self.store.reminders.everything())

    def _learn(self, name: str) -> None:
        if self.turn.is_off_record:
            return
        if self.zone.source == "setting":
            differs = not zones.agree(zones.zone_of(name), self.zone, now())
            self._say_zone(with_remedy=differs)
            self.reminder_zone, self.is_owner_there = name if differs else "", differs
            return
        before = self.zone.learned and replace(self.zone.learned, before=None)
        self.change_to(LearnedZone(name, "owner", self.turn.message.id, before))

    def _learn_from_facts(self) -> Fact | None:
        """Returns the latest fact that states the zone, and adopts that zone if the present one is a guess.

        The fact may have been saved through the API, by hand, or by an earlier version.
        """
        facts = self.store.current(self.turn.space)
        said = (fact for fact in facts if fact.origin == "owner" and fact.person == OWNER)
        own = (fact for fact in said if _OF_THE_OWNER.match(fold_aligned(fact.text[:20])))
        named = [(fact, name) for fact in own for _, name in _statements(fact.text, self.zone) if name]
        if not named:
            return None
        fact, name = max(named, key=lambda each: each[0].last_said)
        if self.zone.is_a_guess:
            with suppress(OSError):
                self.zone.learn(LearnedZone(name, "owner"))
            self.service.reschedule()
        return fact

    def _say_zone(self, device: str = "", *, with_remedy: bool = True) -> None:
        self.has_named_zone = True
        language = self.turn.translator.language
        self.turn.sentences.append(self.service.zone_note(language, device, with_remedy=with_remedy))


def _statements(text: str, usual: tzinfo) -> Iterator[tuple[re.Match[str], str | None]]:
    """Yields each statement of the owner's zone, with the zone's name, or None if it is not recognised."""
    folded = fold_aligned(text) if _MAY_NAME_ZONE.search(text) else ""
    for found in (each for pattern in _STATES_ZONE for each in pattern.finditer(folded)):
        name, groups = zones.zone_called(found["name"], usual), found.groupdict()
        is_for_later = groups.get("order") and mentions_reminding(text[max(0, found.start() - 200) : found.start()])
        if not is_for_later and ("loose" not in groups or (name and _OF_TIME.search(found["name"]))):
            yield found, name
