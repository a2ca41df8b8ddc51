"""Reads an event's title and timing from a fact's text, and writes the text of a new, moved or skipped event."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal

from dateutil.rrule import weekdays

from gateway.base.translator import Translator
from gateway.nlp.events.phrases import EventPhrases, find_event_phrases
from gateway.nlp.events.timing import DAY, Timing, exact_text, read_exact
from gateway.nlp.lexicon import any_of
from gateway.nlp.parsing.language import language_of
from gateway.nlp.when.fact_dates import SKIPPED_DAYS
from gateway.nlp.when.parts import MONTH, WEEKDAY, Calendar, Clock, DayPart, Repeat
from gateway.nlp.when.phrases import Phrase, calendar_at, fold_aligned, without

Sort = Literal["event", "birthday", "anniversary", "routine", "deadline", "note"]

HOURS: dict[DayPart, tuple[int, int]] = {
    "am": (0, 6),
    "morning": (6, 12),
    "noon": (12, 15),
    "afternoon": (12, 18),
    "evening": (18, 24),
    "night": (18, 24),
}
_FREQUENCIES = {"day": "DAILY", "week": "WEEKLY", "month": "MONTHLY", "year": "YEARLY"}
_IN_THE_EVENING = re.compile(
    r"\b(?:dinner|supper|drinks|party|concert|gig|movies?|cinema|theat(?:re|er)|pub|night|evening|date with"
    r"|cena|cenar|cenamos|copas|fiesta|concierto|cine|teatro|noche)\b"
)
_YEARLY = re.compile(r"\b(?:(birthday|b-?day|cumple(?:anos)?)|anniversary|aniversario)\b")
_OWN_WEDDING = re.compile(r"\b(?:(?:my|our) wedding|(?:mi|nuestra) boda|married|me caso|nos casamos)\b")
_LINK = any_of("""is, are, will be, es, son, sera, cae, on, at, for, from, de, del, desde, el, para, and, y, all day,
    todo el dia""")
_I_HAVE = re.compile(r"(?i)^(?:(?:i have|i.?ve got|i got|got) an?|tengo(?! que)(?: una?)?) ")
_LOOSE_ENDS = re.compile(rf"(?:[ ,.:;!(-]|\(\s*\)|\b{_LINK}\b)+$")


def read_event(text: str, said_at: datetime, zone: tzinfo, sort: Sort = "event") -> tuple[str, Timing] | None:
    """Returns the title and the timing that the text gives, or None if it names no day."""
    if exact := read_exact(text):
        return exact
    skipped = SKIPPED_DAYS.search(text)
    text = text[: skipped.start()] if skipped else text
    found = find_event_phrases(text, calendar_at(said_at, zone, text))
    title = title_of(text, found.phrases)
    try:
        days = tuple(map(date.fromisoformat, re.findall(r"[\d-]{10}", skipped[1] if skipped else "")))
        timing = timing_of(found, said_at.astimezone(zone).replace(tzinfo=None), title, sort)
    except (ValueError, OverflowError):
        return None
    return (title, replace(timing, skipped=days)) if timing and not timing.problem() else None


def title_of(text: str, phrases: Iterable[Phrase]) -> str:
    """Returns the text without its time phrases, and without the words that only led up to them."""
    rest = " ".join(without(text, phrases).split()).replace(" ,", ",")
    loose = _LOOSE_ENDS.search(fold_aligned(rest), max(0, len(rest) - 60))
    rest = rest[: loose.start() if loose else None].lstrip(" ,:;-")
    return _I_HAVE.sub("", rest)


def timing_of(found: EventPhrases, now: datetime, title: str = "", sort: Sort = "event") -> Timing | None:
    """Returns the timing that the phrases give. `now` is when they were said, on the owner's wall clock."""
    parts, repeat, clocks = found.parts, found.parts.repeat, found.parts.clocks
    if parts.is_impossible or (repeat and repeat.is_under_a_day):
        return None
    if sort in ("birthday", "anniversary"):
        day = parts.day
        if day and (day.month, day.day) == (2, 29) and day > now.date():  # so that it falls in the years before too
            day = day.replace(year=day.year - 4)
        return yearly(day) if day and not parts.last_day else None
    if parts.after and sort == "event":
        return Timing((now + parts.after).replace(second=0))
    # "The bins go out on Tuesday" is weekly. "No school Monday" and "el martes" are one day.
    is_weekly = parts.day_words.startswith("on ") or parts.last_day or found.days[1:]
    if sort == "routine" and not repeat and parts.anchor == "weekday" and is_weekly and "el " not in parts.day_words:
        named = found.days if not parts.last_day else _days_from(found.days[0], parts.last_day)
        repeat, parts = (
            Repeat("week", 1, tuple(sorted({day.weekday() for day in named}))),
            replace(parts, last_day=None),
        )
    is_a_month = parts.day and parts.last_day and parts.day.day == (parts.last_day + DAY).day == 1  # "in August"
    if is_a_month or not (parts.gives_the_days or parts.until):
        return None
    day, last_day = parts.day or now.date(), None if repeat else parts.until or parts.last_day
    timing = _on(day, last_day, found, now, title)
    if parts.anchor == "weekday" and clocks and not repeat and timing.start < now:
        timing = _on(day + 7 * DAY, last_day and last_day + 7 * DAY, found, now, title)
    if repeat:
        until = f";UNTIL={parts.until:%Y%m%d}" if parts.until else ""
        return _from_first_occurrence(replace(timing, rule=_rule(repeat) + until))
    if len(days := sorted({*found.days})) > 1 and days[-1] - days[0] < 7 * DAY and days[0] >= now.date():
        rule = _rule(Repeat("week", 1, tuple(each.weekday() for each in days)))
        return replace(_on(days[0], None, found, now, title), rule=f"{rule};COUNT={len(days)}")
    return timing


def names_a_yearly_day(text: str) -> bool:
    return bool(_YEARLY.search(fold_aligned(text)))


def yearly_sort(title: str) -> Sort | None:
    """Returns "birthday" or "anniversary" if the title is one, and not a party for one."""
    folded = fold_aligned(title)
    if not (found := _YEARLY.search(folded)) or _IN_THE_EVENING.search(folded):
        return None
    if found[0].startswith(("cumple", "aniv")):
        is_the_head = len(folded[: found.start()].split()) <= 2 and not folded[: found.start()].endswith("de ")
    else:
        is_the_head = found.end() == len(folded)
    return None if not is_the_head else "birthday" if found[1] else "anniversary"


def expiry_of_event(text: str, said_at: datetime, zone: tzinfo) -> datetime | None:
    """Returns when an event goes to history. One that gives a birthday or a wedding day in plain words never does."""
    folded, event = fold_aligned(text), read_event(text, said_at, zone)
    is_lasting = not read_exact(text) and (_YEARLY.search(folded) or _OWN_WEDDING.search(folded))
    return event[1].over_at(zone) if event and not is_lasting else None


def dated(text: str, said_at: datetime, zone: tzinfo, language: str = "en") -> str:
    """Keeps the owner's words, and adds the date in brackets after each phrase that names no month."""
    if read_exact(text):
        return text
    found = find_event_phrases(text, calendar_at(said_at, zone, text))
    timing, translator = timing_of(found, said_at.astimezone(zone).replace(tzinfo=None)), _translator(text, language)
    for start, end, parts in reversed(found.phrases if timing else ()):
        words, day = fold_aligned(text[start:end]), parts.day or parts.until
        if parts.anchor == "date" and len(found.days) > 1:  # in "out on 15 May, back on the 20th" the month is shared
            continue
        if day and not (parts.repeat or words.endswith(")") or re.search(rf"\b{MONTH}\b|\d{{4}}", words)):
            if timing and parts.anchor == "weekday" and parts.day and len(found.days) == 1 and not timing.rule:
                day = timing.start.date() if timing.start.weekday() == day.weekday() else day  # today's may be over
            opening = re.search(rf"\b{WEEKDAY}\b", words) if parts.last_day else None  # "Friday to Sunday"
            end, last = (start + opening.end(), None) if opening else (end, parts.last_day)
            text = f"{text[:end]} ({translator.period(day, last if parts.anchor == 'today' else None)}){text[end:]}"
    return text


def written(title: str, timing: Timing, said_at: datetime, zone: tzinfo, preferred: str = "") -> str:
    """Returns a text that reads back as this timing: `preferred`, or plain words, or else the exact notation."""
    translator, start = _translator(preferred or title, "en"), timing.start
    when = translator.moment(start)
    if timing.is_all_day and timing.end:
        when = translator.say("agenda_from", first=translator.day(start), last=translator.day(timing.end - DAY))
    elif timing.end and timing.length < DAY:
        when = f"{when}-{timing.end:%H:%M}"
    plain = f"{title} {when.removesuffix(translator.clock(start)).strip() if timing.is_all_day else when}"
    if (found := read_event(preferred, said_at, zone)) and found[1] == timing:
        return preferred
    return plain if read_event(plain, said_at, zone) == (title, timing) else exact_text(title, timing)


def reworded(text: str, new: str, said_at: datetime, zone: tzinfo) -> str:
    """Returns the text with the day or the hour that `new` gives in place of its own."""
    calendar = calendar_at(said_at, zone, text)
    rest = without(text, find_event_phrases(text, calendar).phrases).rstrip(" .!")
    return dated(f"{rest} {time_words(new, text, calendar)}", said_at, zone)


def time_words(first: str, second: str, calendar: Calendar) -> str:
    """Returns the phrases for the day and for the hour. Each comes from `first` if it has any, else from `second`."""
    found = [(each, find_event_phrases(each, calendar)) for each in (first, second)]
    days, hours = (_words(*found[0], of_days) or _words(*found[1], of_days) for of_days in (True, False))
    return " ".join([*days, *hours])


def with_skipped(text: str, days: Collection[date]) -> str:
    """Returns the text of a repeat with these as its exceptions."""
    if exact := read_exact(text):
        return exact_text(exact[0], replace(exact[1], skipped=tuple(sorted(days))))
    text, word = SKIPPED_DAYS.sub("", text), "excepto" if language_of(text) == "es" else "except"
    return f"{text} ({word} {', '.join(map(str, sorted(days)))})"


def _words(text: str, found: EventPhrases, of_days: bool) -> list[str]:
    """Returns the phrases that give the days, or the others."""
    return [text[at:end] for at, end, parts in found.phrases if bool(parts.gives_the_days or parts.until) == of_days]


def _on(day: date, last_day: date | None, found: EventPhrases, now: datetime, title: str) -> Timing:
    """Returns the timing of one occurrence."""
    parts, midnight = found.parts, datetime.combine(day, time())
    after_last = datetime.combine(last_day + DAY, time()) if last_day and last_day > day else None
    if not parts.clocks and parts.day_part and not after_last:
        start, end = (midnight + timedelta(hours=hour) for hour in HOURS[parts.day_part])
        return Timing(start, end, day_part=parts.day_part)
    if not parts.clocks:
        return Timing(midnight, midnight + found.length if found.length and found.length > DAY else after_last, True)
    clock, part = parts.clocks[0], parts.day_part
    is_over = day == now.date() and parts.anchor == "today" and clock.resolve() < now.time() < clock.resolve("pm")
    if not part and clock.hour < 12 and (is_over or (clock.hour < 11 and _IN_THE_EVENING.search(fold_aligned(title)))):
        part = "pm"
    start = datetime.combine(day + DAY * clock.is_after_midnight(part), clock.resolve(part))
    if parts.ends:
        return Timing(start, _next_at(parts.ends, start + ((last_day or day) - day)), zone=parts.zone)
    return Timing(start, start + found.length if found.length else after_last, zone=parts.zone)


def _next_at(clock: Clock, after: datetime) -> datetime:
    options = (datetime.combine(after.date() + DAY * n, clock.resolve(half)) for n in (0, 1) for half in ("am", "pm"))
    return min(each for each in options if each > after)


def yearly(day: date) -> Timing:
    """Returns the timing of a birthday. One on 29 February falls on the 28th in other years."""
    leap = ";BYMONTH=2;BYMONTHDAY=-1" if (day.month, day.day) == (2, 29) else ""
    return Timing(datetime.combine(day, time()), is_all_day=True, rule=f"FREQ=YEARLY{leap}")


def _rule(repeat: Repeat) -> str:
    rule = f"FREQ={_FREQUENCIES[repeat.unit]}" + (f";INTERVAL={repeat.every}" if repeat.every > 1 else "")
    if repeat.weekdays:
        return f"{rule};BYDAY={','.join(str(repeat.nth or '') + str(weekdays[day]) for day in repeat.weekdays)}"
    return f"{rule};BYMONTHDAY={repeat.nth}" if repeat.nth else rule


def _from_first_occurrence(timing: Timing) -> Timing | None:
    """Moves the start to the first day that the rule allows. "Every other Friday" counts from the next one."""
    each_time = replace(timing, rule=re.sub(r";INTERVAL=\d+", "", timing.rule), zone="")
    if not (first := next(each_time.occurrences((timing.start + timing.length / 2).replace(tzinfo=UTC), UTC), None)):
        return None
    start = first[0].replace(tzinfo=None)
    return replace(timing, start=start, end=timing.end and start + timing.length)


def _days_from(first: date, last: date) -> list[date]:
    return [first + DAY * step for step in range((last - first).days + 1)]


def _translator(text: str, usual: str) -> Translator:
    return Translator(language_of(text, usual))
