"""Reads WhatsApp's "Export chat" from Android or iPhone. Dates and notices follow the phone's locale."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import pairwise
from typing import NamedTuple

from gateway.base.importing import (
    WHATSAPP_TITLE,
    DateOrder,
    ImportFile,
    Skipped,
    said_by,
)
from gateway.base.message import Message
from gateway.nlp.parsing.statement import parse
from gateway.ops.imports.owner import OwnerFinder
from layers.fact import digest, now

CHANNEL = "whatsapp"

_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_OPENING = re.compile(
    r"\s?(?P<bracket>\[)?(?P<date>\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4})\.?,?\s(?:[^\W\d]{1,3}\s){0,2}"
    r"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?(?:\s?(?P<half>[ap])\.?\s?m\.?)?"
    r"(?(bracket)\]:?|(?:\s[-–]|:))\s(?:(?P<name>[^:\"“«]{1,80}):(?:\s|$))?",
    re.IGNORECASE,
)
_HALLMARK = re.compile(r"end-to-end|extremo a extremo|\u200e|<(?:media omitted|multimedia omitido)>", re.IGNORECASE)
_EVENT = re.compile(r" (?:changed|created|added|removed|pinned|cambi[oó]|cre[oó]|a[ñn]adi[oó]|elimin[oó]|fij[oó]) ")
_OWN_DELETION = re.compile(r"(?:you deleted this message|eliminaste este mensaje)\.?", re.IGNORECASE)
_NOTICES = (
    _OWN_DELETION.pattern,
    r"this message was deleted|se elimin[oó] este mensaje|este mensaje fue eliminado|null|<[^<>]{1,40}>",
    r"missed (?:group )?(?:voice|video) call|(?:video)?llamada (?:de \w+ )?perdida",
    r"(?:location|ubicaci[oó]n): https://\S+|live location shared|ubicaci[oó]n en tiempo real compartida",
    r"(?:waiting for this message|esperando (?:este|el) mensaje).{0,60}",
    r"(?:messages (?:and calls|to this)|los mensajes y las llamadas).{0,60}(?:end-to-end|extremo a extremo).*",
    r".{1,200}\.\w{2,5} \((?:file attached|archivo adjunto)\)",
)
_NOTICE = re.compile(rf"(?:{'|'.join(_NOTICES)})\.?", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"<(?:attached|adjunto): [^<>]{1,300}>|<(?:this message was edited|se edit[oó] este mensaje)\.?>"
    r"|\b(?:image|video|audio|sticker|GIF|document|Contact card) omitted$"
    r"|\b(?:imagen|v[ií]deo|audio|sticker|GIF|documento|tarjeta de contacto) omitid[oa]$",
    re.IGNORECASE | re.MULTILINE,
)


class _RawMessage(NamedTuple):
    number: int  # its line number
    opening: re.Match[str]
    name: str  # empty for a notice
    lines: list[str]


def has_its_layout(head: str) -> bool:
    return any(map(_OPENING.match, [*filter(str.strip, _MARKS.sub("", head).splitlines())][:10]))


def first_speakers(file: ImportFile) -> set[str]:
    head = replace(file, stream=io.BytesIO(file.head.encode()))
    return {said.name for said in _read(head.lines()) if said.name}


def has_its_hallmarks(file: ImportFile) -> bool:
    return bool(_HALLMARK.search(file.head) or file.name.name == "_chat.txt" or _title(file))


def messages(
    file: ImportFile, owner: OwnerFinder, zone: tzinfo, order: DateOrder | None
) -> Iterator[Message | Skipped]:
    speakers, exporters, days, is_american = Counter[str](), set[str](), dict[str, None](), False
    for said in _read(file.lines()):
        days[said.opening["date"]] = None
        is_american |= _looks_american(said.opening)
        if _OWN_DELETION.fullmatch(_MARKS.sub("", said.lines[0]).strip()):
            exporters.add(said.name)
        if _words_of(said) or said.name in exporters:
            speakers[said.name] += 1
    title = _title(file)
    # A one-to-one chat is named after the other person.
    evident = speakers.keys() - {title} if title in speakers and len(speakers) <= 2 else None
    owners = owner.among(speakers, file, CHANNEL, exporters if len(exporters) == 1 else evident)
    if order is None:
        order, is_certain = _date_order([*days], is_american=is_american)
        if not is_certain:
            owner.notes.append(f"{file.name}: its dates fit either order, and were read {order}. If not, give --dates.")
    thread = title or (file.name.parent.name if file.name.stem == "_chat" else file.name.stem)
    at, repeats = file.changed_at, Counter[str]()
    for said in _read(file.lines()):
        if not (words := _words_of(said)):
            continue
        if (written := _moment(said.opening, order, zone)) is None:
            yield Skipped(f"the date on line {said.number}", f"it is no {order} date, so the last one was used")
        if written and written.date() != at.date():
            repeats.clear()
        # The id comes from the words and the time as written, so a later export of the chat adds only what is new.
        at, key = written or at, digest(ascii([said.opening.group("date", "hour", "minute", "half"), said.name, words]))
        repeats[key] += 1
        message = said_by(said.name, said.name in owners, CHANNEL, thread, f"{key}-{repeats[key]}", words, at)
        yield replace(message, subject=title)
        title = ""


def _read(lines: Iterable[str]) -> Iterator[_RawMessage]:
    said = None
    for number, line in enumerate(lines, 1):
        opening = _OPENING.match(plain := _MARKS.sub("", line))
        # A line in the other platform's layout was pasted into a message, and does not start a new one.
        if opening and (said is None or opening["bracket"] == said.opening["bracket"]):
            if said:
                yield said
            name, rest = " ".join((opening["name"] or "").split()).lstrip("~ "), plain[opening.end() :]
            # An iPhone puts a notice under a name, after a left-to-right mark.
            is_marked = line.partition(": ")[2].startswith("\u200e") and not _PLACEHOLDER.match(rest)
            is_notice = is_marked and not _OWN_DELETION.match(rest) and not _is_personal(rest)
            said = _RawMessage(number, opening, "" if is_notice or _EVENT.search(f"{name} ") else name, [rest])
        elif said:
            said.lines.append(plain)
    if said:
        yield said


def _is_personal(text: str) -> bool:
    return not {"i", "im", "my", "mi", "soy", "tengo"}.isdisjoint(parse(text[:200]).words)


def _words_of(said: _RawMessage) -> str:
    first, *rest = said.lines
    kept = rest if _NOTICE.fullmatch(first.strip()) else said.lines  # a caption follows its file's name
    return _PLACEHOLDER.sub("", "".join(kept)).strip() if said.name else ""


def _title(file: ImportFile) -> str:
    names = [file.name.name, *[file.name.parent.name] * (file.name.name == "_chat.txt")]
    found = next(
        filter(None, (WHATSAPP_TITLE.fullmatch(" ".join(_MARKS.sub("", name).split())) for name in names)), None
    )
    return found[1] if found else ""


def _looks_american(opening: re.Match[str]) -> bool:
    """As in "3/4/25, 9:05 PM". Other regions pad the day, write "pm" or "p. m.", or count 24 hours."""
    return bool(re.match(r"\[?[1-9]\d?/[1-9]\d?/\d+,? [\d:]+\s?[AP]M", opening[0]))


def _date_order(days: Sequence[str], *, is_american: bool) -> tuple[DateOrder, bool]:
    """Returns the order that makes the dates valid, past and in sequence, and whether that choice is certain."""
    orders: list[DateOrder] = ["month-first", "day-first"] if is_american else ["day-first", "month-first"]
    read = {order: [day for each in days if (day := _day(each, order))] for order in orders}
    tomorrow = now().date() + timedelta(days=1)
    faults = {
        order: (len(days) - len(dates), sum(a > b for a, b in pairwise([*dates, tomorrow])))
        for order, dates in read.items()
    }
    span = {order: max(dates) - min(dates) if dates else timedelta() for order, dates in read.items()}
    best = min(orders, key=lambda order: (faults[order], span[order]))
    return best, faults[orders[0]] != faults[orders[1]] or read[orders[0]] == read[orders[1]]


def _day(written: str, order: DateOrder) -> date | None:
    first, second, third = map(int, re.findall(r"\d+", written))
    day, month = (first, second) if order == "day-first" else (second, first)
    year, month, day = (first, second, third) if first > 999 else (third + 2000 * (third < 100), month, day)
    with suppress(ValueError):
        return date(year, month, day) if 1900 <= year < 9000 else None
    return None


def _moment(opening: re.Match[str], order: DateOrder, zone: tzinfo) -> datetime | None:
    hour, half, day = int(opening["hour"]), (opening["half"] or "").lower(), _day(opening["date"], order)
    hour = hour % 12 + 12 * (half == "p") if half else hour
    with suppress(ValueError):
        clock = time(hour, int(opening["minute"]), int(opening["second"] or 0))
        return datetime.combine(day, clock, zone) if day else None
    return None
