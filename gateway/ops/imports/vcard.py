"""Reads vCard 2.1, 3 and 4. Birthdays and anniversaries go on the agenda, and phones and addresses in the archive."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date
from types import SimpleNamespace
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from gateway.base import inputs
from gateway.base.errors import InvalidInputError, TooLongError
from gateway.base.importing import Entry, ImportContext, ImportFile, Skipped, said_by
from gateway.base.translator import Translator
from gateway.nlp.events.texts import read_event, yearly
from gateway.nlp.events.timing import exact_text
from gateway.ops.imports.events import ImportedEvent
from gateway.ops.imports.ics import LONGEST_TITLE, MOST_EVENTS, AddEvents
from gateway.reminders.events import BIRTHDAY
from layers.fact import now

_WANTED = re.compile(
    r"(?:[\w-]+\.)?(?:FN|N|ORG|UID|TEL|EMAIL|BDAY|X-ABDATE|X-ABLABEL|X-ANDROID-CUSTOM|[\w-]*ANNIVERSARY)[;:]", re.I
)
_DATE = re.compile(r"(?:(\d{4})|-)-?(\d\d)-?(\d\d)(?:[T ].*)?")
_ANDROID_ANNIVERSARY = re.compile(r"vnd\.android\.cursor\.item/contact_event;([^;]+);1(?:;.*)?")
_LEAP_YEAR = 1604  # Apple writes it for a date with no year


class _Line(NamedTuple):
    group: str | None  # Apple and Google join a date and its label by one
    name: str
    value: str


@dataclass(frozen=True)
class VcardFile:
    """The format of .vcf files."""

    add: AddEvents
    translator: Translator
    suffixes: Sequence[str] = (".vcf", ".vcard")

    def recognises(self, file: ImportFile) -> bool:
        return file.head.upper().startswith("BEGIN:VCARD") or file.suffix in self.suffixes

    def read(self, file: ImportFile, context: ImportContext) -> Iterator[Entry]:
        from vobject.base import VObjectError

        events, unread, seen = [], set(), Counter[str]()
        for number, raw in enumerate(_cards_in(file), 1):
            try:
                card = [*map(_parsed, raw)]
            except (VObjectError, ValueError, LookupError):
                yield Skipped(f"card {number}", "one of its lines cannot be decoded")
                continue
            if not (name := _name_on(card)):
                continue
            if reach := self._ways_to_reach(card):
                text = f"{name}: {reach}"
                yield said_by(name, False, "contacts", name, _without_labels(name, card), text, file.changed_at)
            person = next(iter(_values(card, "UID")), name)
            for sort, value in _dates_on(card):
                seen[uid := f"{person} {sort}"] += 1  # two people can have one name
                try:
                    events.append(self._event(f"{uid} {seen[uid]}", name, sort, value))
                except ValueError:
                    unread.add(f"{uid} {seen[uid]}")
                    yield Skipped(f"the {sort} of {name}", f"{value[:40]!r} is no date such as 1988-05-04 or --05-04")
            if len(events) > MOST_EVENTS:
                raise TooLongError(f"A file may have at most {MOST_EVENTS:,} dates. Export fewer contacts at a time.")
        self.add(file.name.name, events, unread)

    def _ways_to_reach(self, card: Sequence[_Line]) -> str:
        phones, addresses = (", ".join(_values(card, name)).replace("tel:", "") for name in ("TEL", "EMAIL"))
        ways = [self.translator.say("contact_phone", text=phones)] if phones else []
        return "; ".join([*ways, self.translator.say("contact_email", text=addresses)] if addresses else ways)

    def _event(self, uid: str, name: str, sort: str, value: str) -> ImportedEvent:
        """Words the date plainly, unless the name would then be read as a date, as "April" or "Domingo" can be."""
        if not (found := _DATE.fullmatch(value)):
            raise ValueError(value)
        has_year = int(found[1] or 0) > 1900
        day = date(int(found[1]) if has_year else _LEAP_YEAR, int(found[2]), int(found[3]))
        title, timing = self.translator.say(f"{sort}_of", name=name), yearly(day)
        when = self.translator.day(day).removesuffix(f" {_LEAP_YEAR}").removesuffix(" de")
        text = self.translator.say("falls_on", title=title, day=when)
        read = read_event(text, now(), UTC, "birthday")
        is_read_back = read and (read[0], f"{read[1].start:%m%d}") == (title, f"{day:%m%d}")
        if not is_read_back or day == date(_LEAP_YEAR, 2, 29):  # in words, that would start in the next leap year
            start = timing.start + relativedelta(year=day.year if has_year else now().year)
            text = exact_text(title, replace(timing, start=start))
        return ImportedEvent(uid, text, f"{name} {day}", BIRTHDAY)


def _cards_in(file: ImportFile) -> Iterator[list[str]]:
    """Yields the unfolded lines of each card that may be of use. Photos and the like are never decoded."""
    from vobject.base import getLogicalLines

    # Quoted-printable allows spaces after the "=" that continues a line, and vobject does not.
    lines = (f"{each.rstrip()}\n" if each.rstrip().endswith("=") else each for each in file.text())
    card: list[str] = []
    is_whole = False
    for line, _ in getLogicalLines(SimpleNamespace(readline=lambda: next(lines, "")), allowQP=True):
        if not line.strip():
            continue
        if is_whole := line.strip().upper() == "END:VCARD":
            yield card
            card = []
        elif _WANTED.match(line):
            card.append(line)
    if not is_whole:
        raise InvalidInputError("It does not end with a whole card, so it may be cut short. Export it again.")


def _parsed(raw: str) -> _Line:
    from vobject.base import textLineToContentLine
    from vobject.icalendar import stringToTextValues

    line = textLineToContentLine(raw)
    value = stringToTextValues(line.value, listSeparator=None)[0] if line.value else ""
    return _Line(line.group, line.name, " ".join(inputs.tidy(value).split()))


def _values(card: Sequence[_Line], name: str) -> list[str]:
    return [*dict.fromkeys(line.value for line in card if line.name == name and line.value)]


def _name_on(card: Sequence[_Line]) -> str:
    parts = (f"{each};".split(";") for each in _values(card, "N"))
    names = [*_values(card, "FN"), *(f"{given} {family}" for family, given, *_ in parts), *_values(card, "ORG")]
    return next(filter(None, (each.strip(" ;")[:LONGEST_TITLE] for each in names)), "")


def _without_labels(name: str, card: Sequence[_Line]) -> str:
    """Identifies a contact's details, whatever language they are worded in."""
    return ascii([name, *_values(card, "TEL"), *_values(card, "EMAIL")])


def _dates_on(card: Sequence[_Line]) -> Iterator[tuple[str, str]]:
    """Yields "birthday" or "anniversary" with each date."""
    labels = {line.group: line.value.lower() for line in card if line.name == "X-ABLABEL"}
    for group, name, value in dict.fromkeys(line for line in card if line.value):
        if name == "BDAY":
            yield "birthday", value
        elif name.endswith("ANNIVERSARY") or (name == "X-ABDATE" and re.search("ann?iversar", labels.get(group, ""))):
            yield "anniversary", value
        elif found := _ANDROID_ANNIVERSARY.fullmatch(value):
            yield "anniversary", found[1]
