"""Parses phrases that name a day or a longer period, or say how often. Patterns match folded text."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from gateway.nlp.when.clock import DAY_PART, DAY_PARTS
from gateway.nlp.when.parts import (
    AMOUNT,
    IMPOSSIBLE,
    MONTH,
    NUMBER,
    ORDINAL,
    UNIT,
    UNITS,
    WEEKDAY,
    Calendar,
    Parts,
    PhraseParser,
    Repeat,
    Unit,
    amount,
    fixed,
    month_of,
    one_of,
    phrase,
    weekday_of,
)

_FROM_TODAY = {"day after tomorrow": 2, "pasado manana": 2, "day before yesterday": -2, "anteayer": -2, "antier": -2}
_FROM_TODAY |= {"today": 0, "hoy": 0, "yesterday": -1, "ayer": -1, "anoche": -1, "last night": -1}
_FROM_TODAY |= dict.fromkeys(["tomorrow", "tomorow", "tommorow", "tommorrow", "tmrw", "tmr", "manana", "mnn"], 1)
_FROM_TODAY |= dict.fromkeys(["tomoz", "tomoro", "tmw", "tmrrw", "2moro", "2morrow"], 1) | {"2day": 0}
_LONG_UNIT = one_of(word for word, unit in UNITS.items() if unit in ("day", "week", "month", "year"))
_PERIOD = "(?P<period>weekend|fin de semana|finde|week|semana|month|mes|year|ano)"
_THE = "(?:(?:on |for )?the |on |el dia |el |la )?"
_BEFORE = "(?P<before>this coming|this|coming|next|last|est[ae]|proxim[oa]|pasad[oa])"
_AFTER = "(?P<after>q(?:ue)? (?:viene|entra)|proxim[oa]|entrante|pasad[oa])"
_DAY_NUMBER = f"(?P<day>{ORDINAL}|{NUMBER})"
_YEAR = r"(?:,? (?:del? )?(?P<year>(?:19|20)\d\d))?"


def _later(today: date, count: float, word: str) -> date:
    unit = UNITS[word]
    days = {"day": 1, "week": 7, "month": 30, "year": 365}[unit]
    if abs(count * days) > 60_000:
        raise OverflowError
    if unit in ("month", "year") and count == int(count):
        return today + relativedelta(months=int(count) * (12 if unit == "year" else 1))
    return today + timedelta(days=round(count * days))


def _period_around(day: date, unit: str) -> tuple[date, date]:
    if unit == "year":
        return day.replace(month=1, day=1), day.replace(month=12, day=31)
    if unit == "month":
        return day.replace(day=1), day + relativedelta(day=31)
    monday = day - timedelta(days=day.weekday())
    return monday + timedelta(days=0 if unit == "week" else 5), monday + timedelta(days=6)


def _direction(found: re.Match[str]) -> int:
    said = found.groupdict().get("before") or found.groupdict().get("after") or "this"
    return -1 if said.startswith(("last", "pasad")) else 0 if said in ("this", "este", "esta") else 1


def _next_occurrence(today: date, candidate: Callable[[int], date]) -> Parts:
    for step in range(13):  # far enough for a 31st, or for 29 February
        with suppress(ValueError):
            if candidate(step) >= today:
                return Parts(candidate(step), anchor="date")
    return IMPOSSIBLE


def _on(day: int, month: int, year: str | None, today: date) -> Parts:
    if year and len(year) == 4 and not 1900 < int(year) < 2200:
        return IMPOSSIBLE
    if year:
        return _next_occurrence(date.min, lambda _: date(int(year) + 2000 * (len(year) == 2), month, day))
    return _next_occurrence(today, lambda step: date(today.year + step, month, day))


def _full_date(found: re.Match[str], calendar: Calendar) -> Parts:
    return _on(int(amount(found["day"])), month_of(found["month"]), found["year"], calendar.today)


def _numeric_date(found: re.Match[str], calendar: Calendar) -> Parts:
    first, second = int(found[1]), int(found[2])
    is_month_first = second > 12 or (calendar.month_first and first <= 12)
    return _on(*((second, first) if is_month_first else (first, second)), found[3], calendar.today)


def _day_of_month(found: re.Match[str], calendar: Calendar) -> Parts:
    day, start = int(amount(found[1] or found[2])), calendar.today + relativedelta(day=1, months=bool(found[3]))
    return _next_occurrence(calendar.today, lambda step: (start + relativedelta(months=step)).replace(day=day))


def _whole_month(found: re.Match[str], calendar: Calendar) -> Parts:
    start = calendar.today.replace(day=1) + relativedelta(months=_direction(found) > 0, years=-(_direction(found) < 0))
    first = _on(1, month_of(found["month"]), found["year"], start).day or start
    return Parts(*_period_around(first, "month"), anchor="today" if found["before"] else "date")


def _weekday(found: re.Match[str], calendar: Calendar) -> Parts:
    """Resolves a weekday. "Next Friday" is the first Friday after today."""
    today, wanted = calendar.today, weekday_of(found["weekday"])
    if found["next_week"]:
        return Parts(today + timedelta(days=7 - today.weekday() + wanted), anchor="today")
    ahead, direction = (wanted - today.weekday()) % 7, _direction(found)
    days = ahead - 7 if direction < 0 else ahead or 7 * direction
    return Parts(today + timedelta(days=days), anchor="today" if found["before"] or found["after"] else "weekday")


def _period(found: re.Match[str], calendar: Calendar) -> Parts:
    word = found["period"] if found["period"] in UNITS else "week"
    unit = UNITS.get(found["period"], "weekend")
    return Parts(*_period_around(_later(calendar.today, _direction(found), word), unit), anchor="today")


def _end_of_period(found: re.Match[str], calendar: Calendar) -> Parts:
    return Parts(_period_around(calendar.today, UNITS[found[1]])[1], anchor="today")


def _from_now(found: re.Match[str], calendar: Calendar) -> Parts:
    return Parts(_later(calendar.today, amount(found[1]), found[2]), anchor="today")


def _lasting(found: re.Match[str], calendar: Calendar) -> Parts:
    return Parts(until=_later(calendar.today, amount(found[1]), found[2]), anchor="today")


def _ago(found: re.Match[str], calendar: Calendar) -> Parts:
    """Resolves "two years ago" to that whole year, and likewise for weeks and months."""
    day, unit = _later(calendar.today, -amount(found[1]), found[2]), UNITS[found[2]]
    return Parts(*_period_around(day, unit), anchor="today") if unit != "day" else Parts(day, anchor="today")


def _near_today(found: re.Match[str], calendar: Calendar) -> Parts:
    return Parts(calendar.today + timedelta(days=_FROM_TODAY[found[1]]), anchor="today")


_NEXT_WEEK = "(?P<next_week> (?:next week|(?:de )?la (?:proxima semana|semana (?:que viene|proxima))))"
_NEXT_MONTH = "( of next month| del (?:proximo mes|mes que viene))"
_NOT_OF = r"(?! of\b| del? (?:cada|mes|la semana))"  # "the last week of May"
_NOT_A_DAY = "(?! (?:floor|street|st|ave|grade|por ?ciento))"
# "The SAT" is an exam, and "el SAT" a tax office.
_A_WEEKDAY = rf"(?!(?:(?<=\bthe )|(?<=\b[ae]l )|(?<=\bdel ))sat\b)(?P<weekday>{WEEKDAY})"
_WITHIN = "(?:in|within|en|dentro de)"
_LASTING = "(?:for(?: the next| another)?|(?:durante|por)(?: l[oa]s proxim[oa]s)?)"
_AFTER_UNTIL = "(?<=until )|(?<=till )|(?<=through )|(?<=hasta )"

# It is read before the hours are, or "aug 2 10am" would be at 2:10.
DATE_BEFORE_AN_HOUR: PhraseParser = (
    phrase(rf"(?:on )?(?P<month>{MONTH})\.? (?P<day>\d\d?)(?P<year>)(?= 1[0-2] ?[ap]m)"),
    _full_date,
)
DATES: list[PhraseParser] = [
    (phrase(r"(?:on |el )?(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)"), _full_date),
    (phrase(rf"{_THE}{_DAY_NUMBER} (?:of |de )?(?P<month>{MONTH}){_YEAR}"), _full_date),
    (phrase(rf"(?:on )?(?P<month>{MONTH})\.? (?:the )?(?P<day>{ORDINAL}|\d\d?)(?! ?[ap]m){_YEAR}"), _full_date),
    (phrase(rf"{_THE}(\d\d?)/(\d\d?)(?:/(\d{{4}}|\d\d))?(?! (?:of|de|cup|tab|pill|dos))"), _numeric_date),
    (phrase(rf"(?:(?:on )?the (\d\d?(?:st|nd|rd|th))|el (?:dia )?(\d\d?)){_NEXT_MONTH}?{_NOT_A_DAY}"), _day_of_month),
    (
        phrase(r"(?:(?:at )?(?:the )?end of (?:the |this )?|a fin(?:al|ales)? del? )(month|mes|year|ano)"),
        _end_of_period,
    ),
    (phrase(rf"(?:on |el )?(?:(?<!the ){_BEFORE} )?{_A_WEEKDAY}(?:{_NEXT_WEEK}| {_AFTER})?{_NOT_OF}"), _weekday),
    (phrase(rf"(?:el |la )?(?<!the )(?<!my ){_BEFORE} {_PERIOD}{_NOT_OF}"), _period),
    (phrase(rf"(?:el|la) {_PERIOD} {_AFTER}"), _period),
    (phrase(rf"{_LASTING} ({AMOUNT})(?: more)? ({_LONG_UNIT})(?! (?:from|ago))"), _lasting),
    (phrase(rf"{_WITHIN} ({AMOUNT}) ({_LONG_UNIT})"), _from_now),
    (phrase(rf"({AMOUNT}) ({_LONG_UNIT}) from (?:now|today)"), _from_now),
    (phrase(rf"({AMOUNT}) ({_LONG_UNIT}) ago"), _ago),
    (phrase(rf"hace ({AMOUNT}) ({_LONG_UNIT})"), _ago),
    (phrase(rf"(?:the )?(?<!\bla )({one_of(_FROM_TODAY)})"), _near_today),
    (phrase(rf"(?:in |en |{_BEFORE} |{_AFTER_UNTIL})(?P<month>{MONTH}){_YEAR}"), _whole_month),
]


# Repeats.
_EVERY = "(?:every|each|cada|tod[oa]s l[oa]s)"
_MONTHLY = f"(?:of (?:every|each) month|de cada mes|of the month|del mes|{_EVERY} (?:month|mes|meses))"
_ADVERBS: dict[str, Unit] = {"hourly": "hour", "daily": "day", "everyday": "day", "weekly": "week", "monthly": "month"}
_ADVERBS |= {"yearly": "year", "annually": "year", "a diario": "day", "diariamente": "day", "semanalmente": "week"}
_ADVERBS |= {"mensualmente": "month", "anualmente": "year"}
_WEEKEND = {5, 6}
_PLACE = rf"(last|ultimo|{ORDINAL}|\d\d?)"
_SEVERAL_DAYS = rf"{WEEKDAY}(?:(?:,? and|,| y| &|/| ) ?(?:los )?{WEEKDAY})*"


def _weekly(weekdays: Iterable[int], every: int = 1) -> Parts:
    return Parts(repeat=Repeat("week", every, tuple(sorted(weekdays))))


def _weekdays_in(text: str) -> set[int]:
    return {weekday_of(word) for word in re.findall(rf"\b{WEEKDAY}\b", text)}


def _in_the_month(found: re.Match[str], _: Calendar) -> Parts:
    weekdays = (weekday_of(found[2]),) if found[2] else ()
    nth = -1 if found[1] in ("last", "ultimo") else int(amount(found[1]))
    if not (nth == -1 or 1 <= nth <= (5 if weekdays else 31)):
        return IMPOSSIBLE
    return Parts(repeat=Repeat("month", 1, weekdays, nth))


def _on_weekdays(found: re.Match[str], _: Calendar) -> Parts:
    return _weekly(_weekdays_in(found[0]), every=2 if re.search(" (?:other|dos) ", found[0]) else 1)


def _from_day_to_day(found: re.Match[str], _: Calendar) -> Parts:
    first, last = weekday_of(found[1]), weekday_of(found[2])
    return _weekly((first + step) % 7 for step in range((last - first) % 7 + 1))


def _by_unit(found: re.Match[str], _: Calendar) -> Parts:
    count, unit = amount(found[1] or "1"), UNITS[found[2]]
    if unit == "hour" and count != int(count):
        count, unit = count * 60, "minute"
    return Parts(repeat=Repeat(unit, int(count))) if count == int(count) > 0 and unit != "second" else IMPOSSIBLE


def _each_day_part(found: re.Match[str], _: Calendar) -> Parts:
    return Parts(repeat=Repeat("day"), day_parts=tuple(DAY_PARTS[each] for each in found.groups() if each))


def _all_but(found: re.Match[str], _: Calendar) -> Parts:
    return _weekly({*range(7)} - (_weekdays_in(found[1]) or _WEEKEND))


_WORKDAYS = "(?:weekday|workday|dias? (?:laborable|habile?|de semana))s?"
_EXCEPT = "(?:except|but not|but|menos|excepto|salvo)(?: on| los| el)?"

REPEATS: list[PhraseParser] = [
    (phrase(rf"(?:{_EVERY} (?:day|dias?)|daily),? {_EXCEPT} ({_SEVERAL_DAYS}|weekends?|fines de semana)"), _all_but),
    (
        phrase(rf"(?:on )?(?:the |el |every |cada )?(?:dia )?{_PLACE}(?: ({WEEKDAY})| day| dia)? {_MONTHLY}"),
        _in_the_month,
    ),
    (phrase(rf"(?:{_EVERY} |from |de )?({WEEKDAY})(?: (?:to|through|thru|a) |-)({WEEKDAY})"), _from_day_to_day),
    (phrase(rf"(?:{_EVERY}|on|los) {_WORKDAYS}|weekdays|entre semana"), fixed(_weekly(range(5)))),
    (
        phrase(rf"{_EVERY} (?:weekend|fin(?:es)? de semana)|(?:on )?weekends|los fin(?:des|es de semana)"),
        fixed(_weekly(_WEEKEND)),
    ),
    (phrase(rf"(?:{_EVERY} (?:other |dos )?|los |(?:on )?(?=\w+days\b)){_SEVERAL_DAYS}"), _on_weekdays),
    (phrase(rf"{_EVERY} ({DAY_PART})(?: y (?:{_EVERY} )?({DAY_PART}))?"), _each_day_part),
    (phrase(rf"(?:{_EVERY}|once an?|una vez (?:al|a la|por)) (?:({AMOUNT}) ?)?({UNIT})"), _by_unit),
    (phrase(rf"{_EVERY}(?= midnight| noon| midday| medianoche| mediodia)"), fixed(Parts(repeat=Repeat("day")))),
    (phrase("(?<!the )(?<!my )nightly"), fixed(Parts(repeat=Repeat("day"), day_parts=("night",)))),
    (phrase("dia por medio|un dia si y (?:otro|uno) no"), fixed(Parts(repeat=Repeat("day", 2)))),
    (phrase(r"quarterly|every quarter|cada trimestre"), fixed(Parts(repeat=Repeat("month", 3)))),
    (phrase(r"fortnightly|biweekly|every fortnight|cada quincena"), fixed(Parts(repeat=Repeat("week", 2)))),
    (
        phrase(rf"(?<!the )(?<!my )(?<!our )({one_of(_ADVERBS)})"),
        lambda found, _: Parts(repeat=Repeat(_ADVERBS[found[1]])),
    ),
]
