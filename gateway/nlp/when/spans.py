"""Reads words that are known to give a time, such as a span that the tagger marked. Patterns match folded text.

In running text, "5", "10 min" and "3-10" may be anything, so `phrases.find` leaves them. Here they are times.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta, weekday

from gateway.nlp.when.clock import HOUR, LENGTH, length
from gateway.nlp.when.parts import (
    AMOUNT,
    IMPOSSIBLE,
    MONTH,
    MONTHS,
    ORDINAL,
    UNIT,
    UNITS,
    WEEKDAY,
    Calendar,
    Clock,
    Parts,
    amount,
    phrase,
    weekday_of,
)
from gateway.nlp.when.phrases import combined, find, fold_aligned, without

_PERIOD = "(?:week|weekend|month|year)"
_PART_OF_DAY = "morn(?:ing)?|afternoon|evening|night|tarde|noche"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_TIME = rf"{HOUR}(?:[:.]\d\d| y media| y cuarto)?(?: ?[ap]\.?m\b\.?| ?hs?\b|ish)?"
_TO = "(?: ?[-–] ?| (?:to|till?|until|through|thru|al?|hasta) )"

# Shorthand, and the same in words that `phrases.find` reads. They apply in this order.
_SHORTHAND = [
    (phrase(pattern), replacement)
    for pattern, replacement in [
        (r"(\w+)['’]s", r"\1"),
        (rf"(today|tomorrow|tonight|yesterday)s|((?:this|next|last) (?:{_PERIOD}|\w+day))s", r"\1\2"),
        ("pal", "para el"),
        ("pa", "para"),
        ("sun", "sunday"),
        ("wknd|finde|fin de semana", "weekend"),
        ("(?<=this )wk|(?<=next )wk", "week"),
        ("(?:a )?fortnight", "2 weeks"),
        ("la otra semana|^semana que viene", "next week"),
        (rf"(?:el otro|the following) ({WEEKDAY})", r"\1 next week"),
        ("(?:by )?(?:the )?(?:eod|end of (?:the )?day)|al final del dia", "today at 5pm"),
        ("(?:the )?end of (?:the )?week", "friday"),
        ("month end", "end of month"),
        ("(?:el )?resto del dia|(?:the )?rest of (?:the day|today)|^(?:for )?the day$|^del dia$", "today"),
        (rf"(?:(?:the )?rest of |(?<!of ))(?:the|my) ({_PERIOD})(?! of| before| after)|^({_PERIOD})$", r"this \1\2"),
        ("d?el weekend(?! que| pro| pas| del)", "this weekend"),
        ("(?<!a )(?:la|mi) semana(?! que| pro| pas| del| ant| ent)", "this week"),
        ("^del mes$", "this month"),
        (rf"^({WEEKDAY}[ /]{WEEKDAY}(?:[ /]| and | y ){WEEKDAY})", r"every \1"),
        (r"tipo (\d\d?)", r"a las \1"),
        ("^diario", "cada dia"),
        ("^(?:to )?(morning|evening|night)s", r"every \1"),
        (r"todos los (\d\d?)$", r"el \1 de cada mes"),
        (r"cada (\d\d?)$", r"cada \1 horas"),
        (rf"({WEEKDAY}) week", r"\1 next week"),
        ("(?<=day )lunch$", "lunchtime"),
        ("^(?:at )?lunchtime", "at noon"),
        ("^tempran(?:it)?o", "por la manana"),
        ("(?:christmas|xmas) eve|nochebuena", "24 december"),
        ("(?:christmas|xmas)(?: day)?|navidad", "25 december"),
        ("boxing day", "26 december"),
        ("new year eve|new years eve|nochevieja", "31 december"),
        ("new years?(?: day)?|ano nuevo", "1 january"),
        ("(?:dia de )?reyes", "6 january"),
        ("valentines?(?: day)?|san valentin", "14 february"),
        ("halloween", "31 october"),
        (r"(?:(?:antes |a mas tardar )?del|al)(?: dia)? (\d\d?)(?! al? \d)|^dia (\d\d?)", r"el \1\2"),
        (r"(?<!the )(?<![a-z]{3} )(?<!-)(\d\d?(?:st|nd|rd|th))", r"the \1"),
        (rf"^(?:(?:for|by|to|before|during|de|a|para|durante|antes de) )?({MONTH})$", r"in \1"),
        (
            rf"^(?:(?:to|for|that|esa|de) )?(?:the |la )?({_PART_OF_DAY})(?! before| ante)",
            r"in the \1",
        ),
        (r"^(?:la|esa) manana|toda la manana", "in the morning"),
        (r"(?:(?:in|en) )(\d\d?)$", r"in \1 minutes"),
        (r"(\d+) ?(?:hrs?|hours?|h) (\d\d)$", r"\1 hours \2 minutes"),
        (r"(\d+)s", r"\1 seconds"),
        (r"(\w+)-(second|minute|min|hour)", r"\1 \2"),
        (r"more (?=min|sec|hour)(\w+)", r"\1"),
    ]
]
_BARE_LENGTH = phrase(LENGTH)
_ANY_LENGTH = phrase(rf"{LENGTH}|{AMOUNT} (?:days?|dias?|weeks?|semanas?)")
_BARE_HOUR = phrase(rf"(?:las? )?(?P<hour>{_TIME}|[01]\d[0-5]\d)(?! {UNIT}\b)")
_WEEKDAY_AND_DATE = phrase(rf"({WEEKDAY}) (\d\d?)(?! de\b| ?[ap]m| ?hs?\b| y )")

_DAYS_OF_A_MONTH = [
    phrase(rf"(?P<month>{MONTH})\.? (?P<first>{_DAY})(?:{_TO}| and )(?:the )?(?P<last>{_DAY})(?! ?[ap]m)"),
    phrase(rf"(?P<first>{_DAY})(?:{_TO}| (?:and|y) )(?:the |el )?(?P<last>{_DAY}) (?:of |de )?(?P<month>{MONTH})"),
    phrase(r"(?:del|desde el|entre el) (?P<first>\d\d?) (?:al|hasta el|y el) (?P<last>\d\d?)(?P<month>)"),
    phrase(rf"(?P<first>\d\d?)(?:st|nd|rd|th){_TO}(?:the )?(?P<last>\d\d?)(?:st|nd|rd|th)(?P<month>)"),
]
_DAY_TO_DAY = re.compile(rf"(?:(?:between|entre) (.+) (?:and|y) (.+)|(?!de |every |cada )(.+?){_TO}(.+))")
_NEXT_DAYS = phrase(
    rf"(?:(?:next|proxim[oa]s|est[oa]s) (?P<count>{AMOUNT}|few)|a few|unos) (?P<unit>days|dias|weeks|semanas)"
)
_WEEK_OF = phrase(r"(?:(?:the|this|la|el) )?(week|semana|weekend) (?:of|del) (.+)")
_NTH_OF_A_MONTH = phrase(rf"(last|ultim[oa]|{ORDINAL}) (week|semana|weekend|{WEEKDAY}) (?:of|in|de) ({MONTH})")
_HOURS = [
    phrase(rf"{opening}({_TIME}){between}(?:las? )?({_TIME}(?: (?:de la|in the) \w+)?)(?! {UNIT}\b)")
    for opening, between in [
        ("(?:between|entre) (?:las? )?", " (?:and|y) "),
        ("(?:de|desde) (?:las? )?", " (?:a|hasta) "),
        ("(?!(?:five|ten|twenty) to )", "(?: ?[-–] ?| (?:to|till?|until|a(?! la)) )"),
    ]
]


def read_time(text: str, calendar: Calendar) -> Parts:
    """Returns what the words say. A range of days has `is_range`, a range of hours `ends`, and a length `after`."""
    text, found = " ".join(fold_aligned(text[:200]).strip(" ,.?!¿").split()), Parts()
    text = re.sub(r"\b(\d{4})-(0[1-9]|1[0-2])-(\d\d)\b", _spelt_out, text)  # its dashes give no range
    for read in (_day_range, _hour_range):
        text, parts = read(text, calendar)
        found |= parts
    return found | combined(find(in_full(text, calendar), calendar))


def in_full(text: str, calendar: Calendar) -> str:
    """Rewrites shorthand so that `phrases.find` reads it: "thurs 5" as "thurs at 5", "10 min" as "in 10 min"."""
    text = _with_shorthand_in_full(text)
    if (found := _WEEKDAY_AND_DATE.search(text)) and _is_a_date(found, calendar):
        text = f"{text[: found.start(2)]}el {text[found.start(2) :]}"
    for pattern, opening in ((_BARE_LENGTH, "in"), (_BARE_HOUR, "at")):
        phrases = find(text, calendar)
        unread = (
            each
            for each in pattern.finditer(text)
            if not any(a < each.end() and each.start() < b for a, b, _ in phrases)
        )
        when = combined(phrases)
        if (found := next(unread, None)) and not (when.clocks or when.after or (opening == "in" and when)):
            text = f"{text[: found.start()]}{opening} {found.groupdict().get('hour') or found[0]}{text[found.end() :]}"
    return text


def read_length(text: str) -> timedelta | None:
    """Returns the length of time in the words, from seconds to weeks."""
    text = _with_shorthand_in_full(text)
    return length(found[0]) if (found := _ANY_LENGTH.search(text)) else None


def is_read_whole(text: str, calendar: Calendar) -> bool:
    """Whether `phrases.find` leaves nothing of the words but a preposition."""
    phrases = find(text, calendar)
    return bool(phrases) and bool(re.fullmatch(r"(?:for|on|by|to|para|de|a)?\W*", fold_aligned(without(text, phrases))))


def _with_shorthand_in_full(text: str) -> str:
    text = fold_aligned(text).strip()
    for pattern, replacement in _SHORTHAND:
        text = pattern.sub(replacement, text)
    return text


def _spelt_out(iso: re.Match[str]) -> str:
    return f"{int(iso[3])} {MONTHS[int(iso[2]) - 1]} {iso[1]}"


def _first_match(patterns: Sequence[re.Pattern[str]], text: str) -> re.Match[str] | None:
    return next(filter(None, (each.search(text) for each in patterns)), None)


def _is_a_date(found: re.Match[str], calendar: Calendar) -> bool:
    """Whether the number after a weekday is the day of the month, as in "el lunes 15", or the hour, as in "sat 9"."""
    day = combined(find(f"el {found[2]}", calendar)).day
    falls_on_it = bool(day and day.weekday() == weekday_of(found[1]))
    return bool(combined(find(found.string, calendar)).clocks) or (
        falls_on_it and (int(found[2]) > 12 or "el " in found.string)
    )


def _day_range(text: str, calendar: Calendar) -> tuple[str, Parts]:
    """Returns the rest of the text, and the range of days in it."""

    def day_of(words: str, today: date = calendar.today) -> Parts:
        return combined(find(in_full(words, calendar), calendar._replace(today=today)))

    def cut(found: re.Match[str], first: date | None, last: date | None) -> tuple[str, Parts]:
        parts = Parts(first, last, "date", is_range=True) if first and last and first <= last else IMPOSSIBLE
        return text[: found.start()] + text[found.end() :], replace(
            parts, last_day=None, is_range=False
        ) if first == last else parts

    if found := _first_match(_DAYS_OF_A_MONTH, text):
        number, end = (int(amount(found[name])) for name in ("first", "last"))
        year = "".join(re.findall(r" 20\d\d\b", text)[:1])
        # It is placed by its last day, since it may have begun.
        last = day_of(f"{end} {found['month']}{year}" if found["month"] else f"el {end}").day
        text = text.replace(year, " " * len(year))
        return cut(found, last and last + relativedelta(day=number, months=-(number > end)), last)
    if found := _NEXT_DAYS.search(text):
        days = (amount(found["count"] or "") or 3) * (7 if UNITS[found["unit"]] == "week" else 1)
        return cut(found, calendar.today, calendar.today + timedelta(days=days))
    if (found := _NTH_OF_A_MONTH.search(text)) and (month := day_of(f"in {found[3]}")).day and month.last_day:
        return cut(found, *_nth_of(month.day, month.last_day, found[1], found[2]))
    if (found := _WEEK_OF.search(text)) and (day := day_of(found[2]).day or day_of(f"el {found[2]}").day):
        monday = day - timedelta(days=day.weekday())
        return cut(found, monday + timedelta(days=5 * (found[1] == "weekend")), monday + timedelta(days=6))
    if found := _DAY_TO_DAY.fullmatch(text):
        first, second = (each for each in found.groups() if each)
        start = day_of(first)
        end_day = day_of(second)
        if start.day and end_day.day and not (start.clocks or end_day.clocks):
            return cut(found, start.day, end_day.day if end_day.day >= start.day else day_of(second, start.day).day)
    return text, Parts()


def _nth_of(first: date, last: date, place: str, unit: str) -> tuple[date, date]:
    """Returns the first and last day of "the first week", "the last weekend" or "the second Friday" of a month."""
    nth = -1 if place.startswith(("last", "ultim")) else min(5, int(amount(place)) or 1)
    if unit in ("week", "semana"):
        start = last - timedelta(days=6) if nth < 0 else first + timedelta(weeks=nth - 1)
        return start, start + timedelta(days=6)
    day = (last if nth < 0 else first) + relativedelta(
        weekday=weekday(5 if unit == "weekend" else weekday_of(unit), nth)
    )
    return day, day + timedelta(days=unit == "weekend")


def _hour_range(text: str, calendar: Calendar) -> tuple[str, Parts]:
    """Returns the rest of the text, and the range of hours in it. Both clocks are exact."""
    if not (found := _first_match(_HOURS, text)):
        return text, Parts()
    rest = f"{text[: found.start()]} {text[found.end() :]}"
    clocks = [clock for each in found.groups() for clock in combined(find(f"at {each}", calendar)).clocks]
    if len(clocks) != 2:
        return rest, IMPOSSIBLE
    first, last = clocks
    part = combined(find(rest, calendar)).day_part
    if last.part and not first.part:  # "9-11pm" starts at 21:00, and "11-1pm" at 11:00
        end = last.resolve()
        start = min(_both_halves(first), key=_hours_from(end.hour + end.minute / 60, -1))
    else:
        start = Clock(first.resolve(part).hour, first.minute, "exact")
    ends = [Clock(last.resolve().hour, last.minute, "exact")] if last.part else _both_halves(last)
    return rest, Parts(clocks=(start,), ends=min(ends, key=_hours_from(start.hour + start.minute / 60, 1)))


def _both_halves(clock: Clock) -> list[Clock]:
    return [Clock(clock.resolve(half).hour, clock.minute, "exact") for half in ("am", "pm")]


def _hours_from(hour: float, direction: int) -> Callable[[Clock], float]:
    return lambda clock: direction * (clock.hour + clock.minute / 60 - hour) % 24 or 24
