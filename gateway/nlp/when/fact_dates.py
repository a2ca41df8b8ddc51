"""Reads the dates in a fact: which day "next Friday" was, when the fact expires, and when it starts to hold.

Patterns match lower-case text without accents.
"""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from dateutil.relativedelta import relativedelta

from gateway.base.translator import Translator
from gateway.nlp import lexicon
from gateway.nlp.lexicon import any_of
from gateway.nlp.parsing.language import language_of
from gateway.nlp.parsing.statement import parse
from gateway.nlp.when.parts import MONTH, Calendar, Parts
from gateway.nlp.when.phrases import calendar_at, combined, find, find_joined, fold_aligned, without
from layers.fact import LONGEST_FACT
from layers.words import words

_NOTE = re.compile(r" \((?:week of |semana del )?(?:\d\d? (?:de )?)?(?:[^\W\d]+ (?:de )?)?\d{4}\)")
SKIPPED_DAYS = re.compile(r" \(excepto? ([\d, -]+)\)$")
_ANY_DAY = Calendar(date(2000, 1, 1))
_DEADLINE = re.compile(r"\b(?:by|before|antes del?|para) $")
_MORNING = re.compile(r"\b(?:de|por|media) $")  # "turno de mañana"


def with_dates(text: str, said_at: datetime, zone: tzinfo) -> str:
    """Keeps the owner's words, and adds the date in brackets after each relative one."""
    phrases, ends = find(text, calendar_at(said_at, zone, text)), expiry(text, said_at, zone) is not None
    dated, folded = text, fold_aligned(text)
    for each in reversed([] if combined(phrases).repeat else phrases):
        parts, before = each.parts, folded[: each.start]
        if parts.anchor == "weekday":  # "the interview is on Tuesday" has a date; "the bins go out on Tuesday" has none
            is_relative = ends or bool(_DEADLINE.search(before))
        else:
            is_relative = parts.anchor == "today" and (ends or not (parts.until or _MORNING.search(before)))
        if is_relative and (day := parts.day or parts.until) and not text[each.end :].startswith((" (", "'", "’")):
            note = Translator(parse(text).language).period(day, parts.last_day)
            dated = f"{dated[: each.end]} ({note}){dated[each.end :]}"
    return dated if len(dated) <= LONGEST_FACT else text


def without_dates(text: str) -> str:
    """Removes the bracketed dates that `with_dates` added, and the days that a repeat skips."""
    return _NOTE.sub("", SKIPPED_DAYS.sub("", text))


def adds_a_date(known: str, said: str) -> bool:
    """Whether `said` has a bracketed date that `known` lacks. "Tomorrow" said on two days is two dates."""
    values = [token for note in _NOTE.findall(said) for token in parse(note).content if token.is_value]
    return not all(map(parse(known).has, values))


def in_same_notation(known: str, said: str) -> str:
    """Returns `said` with each date or time that `known` also gives written the same way: 17:45 as 5:45 pm."""
    theirs = {_unambiguous_value(each.parts): known[each.start : each.end] for each in find(known, _ANY_DAY)}
    for each in reversed(find(said, _ANY_DAY)):
        if (point := _unambiguous_value(each.parts)) and point in theirs:
            said = said[: each.start] + theirs[point] + said[each.end :]
    return said


def _unambiguous_value(parts: Parts) -> object:
    """Returns the time or date if it is unambiguous, and otherwise None."""
    if len(parts.clocks) == 1 and ((clock := parts.clocks[0]).part or clock.hour > 12):
        return clock.resolve()
    is_plain = parts.anchor == "date" and parts.day and not (parts.last_day or parts.repeat) and parts.day.day > 12
    return parts.day if is_plain else None


# Facts that expire. Only a few clear patterns do, since losing a lasting fact is the worse error.
_BOOKINGS = any_of("""appointment, appt, flight, interview, exam, check.?up, reservation, cita, turno(?= con), vuelo,
    entrevista, examen, revision, reserva""")
# These can recur: "the party is on 15 August" may be yearly. They expire only with a date like "next Friday".
_OCCASIONS = any_of("""meeting, trip, test, party, concert, dinner, lunch, visit, recital, conference, reunion, viaje,
    fiesta, concierto, cena, comida, visita""")
_WORD = r"(?!(?:is|es|are|son|and|y|but|pero|that|que|shows?|means)\b)[^\W\d]+"
_HAS = any_of("have, has, ive, got, tengo, tiene, tenemos")
_WITH = rf"(?: (?:with|to|at|for|in|de|del|con|a|al|en)(?: {_WORD}){{1,4}})?"
_FALLS = any_of(
    "is, es, sera, sale, leaves, (?:is |got |has been |was )?(?:booked|scheduled|moved|pushed)(?: for| to)?"
)


def _event(nouns: str) -> re.Pattern[str]:
    return re.compile(rf"(?:(?:{_WORD} ){{0,2}}{_HAS} )?(?:{_WORD} ){{0,3}}{nouns}{_WITH}(?: {_FALLS})?{_WITH}")


_BOOKING, _OCCASION = _event(_BOOKINGS), _event(_OCCASIONS)
_IS = any_of("im, am, is, are, be, estoy, esta, estamos, estan, estare, estara")
_FOR_A_WHILE = any_of(r"""in, at, on, off, away, out, abroad, sick, closed, en, de, fuera, enferm[oa], cerrad[oa],
    working (?:from|remote\w*|nights|late), staying, living, visiting, travell?ing, flying, taking, covering, borrowing,
    fasting, \w+[ae]ndo""")
_STATE = re.compile(rf"(?:(?:{_WORD} ){{0,3}}{_IS} |(?=on |off |away |staying )){_FOR_A_WHILE}(?: {_WORD}){{0,5}}")
_RULE = re.compile(rf"(?:i |we )?(?:cant|cannot|take|no|tomo)(?: {_WORD}){{1,4}}")
_LASTS = re.compile(
    r"\b(?:always|usually|since|as of|annual|yearly|weekly|team|staff|birthday|anniversary|wedding|love"
    r"|remission|siempre|desde(?! casa)|a partir|anual|semanal"
    r"|cumple\w*|boda|al+erg\w+|empezando|comenzando|been|llevo)\b"
)


def expiry(text: str, said_at: datetime, zone: tzinfo) -> datetime | None:
    """Returns the midnight after the fact's last day, or None if the fact does not expire."""
    calendar = calendar_at(said_at, zone, text)
    phrases = find(text, calendar)
    when, rest = combined(phrases), parse(without(text, phrases)).plain
    if when.repeat or _LASTS.search(rest) or sum(bool(each.parts.day or each.parts.until) for each in phrases) != 1:
        return None
    last = when.until or when.last_day or when.day
    if last is None or last < calendar.today or not _ends_then(rest, when, calendar.today):
        return None
    return _midnight(last + timedelta(days=1), zone)


def is_an_event(text: str) -> bool:
    return bool(re.search(rf"\b(?:{_BOOKINGS}|{_OCCASIONS})\b", parse(text).plain))


def _ends_then(rest: str, when: Parts, today: date) -> bool:
    """Whether the fact stops being true at `when`. `rest` is the fact without its time phrases."""
    if when.until:
        return bool(_STATE.fullmatch(rest) or _RULE.fullmatch(rest))
    assert when.day
    if (when.last_day and when.anchor == "date") or (when.last_day or when.day) - when.day > timedelta(days=31):
        return False  # "we are away in August" may be every August
    if when.anchor != "today":
        # With no year, a date just gone reads as nearly a year ahead.
        return bool(_BOOKING.fullmatch(rest)) and (when.day - today).days < 300
    statement = parse(rest)
    is_a_diary_entry = (
        when.clocks and statement.verb_at is None and len(statement.tokens) == len(statement.content) <= 2
    )
    return bool(_BOOKING.fullmatch(rest) or _OCCASION.fullmatch(rest) or _STATE.fullmatch(rest) or is_a_diary_entry)


# Changes that start later.
_FROM = any_of("""starting, beginning, commencing, as of, as from, effective, come, from, after, a partir del?,
    empezando, comenzando, despues del?""")
_SINCE = any_of("since, desde")
_EDGE = any_of("""(?:the )?(?:start|beginning|middle|end) of, early, mid, late,
    (?:a )?(?:principios?|primeros|comienzos?|mediados|finales) de, el mes de""")
# The phrase parsers recognise a bare month only after "in" or "en".
_BARE_MONTH = re.compile(rf"\b({_FROM}|{_SINCE}|{_EDGE})[ -](?={MONTH}\b(?!\.? (?:the )?\d\d?(?!\d)))")
_OPENS = re.compile(rf"\b(?:(?P<since>{_SINCE})|(?P<from>{_FROM}))(?: {_EDGE})?(?: on| in| the| el)? $")
_NEW_DAY = re.compile(r"\b(?:to|for|by|before|a|al|para|antes del?) $")  # "yoga moves to Tuesday" holds at once
_CHANGES = any_of(r"""(?:mov|relocat|chang|rais|ris|increas|decreas|reduc|doubl|leav|retir|becom)(?:e|es|ing),
    (?:start|begin|switch|join|drop|lower|stop|transfer)(?:s|es|\w?ing)?, quit(?:s|ting),
    (?:go|goes|going) (?:up|down|back|to),
    (?:kicks?|takes?) (?:in|effect|over), new, nuev[oa]s?, mud(?:o|a|an|amos|ar\w*), traslad\w+, jubil\w+,
    (?:sub|baj|aument|cambi|empiez|empez|comienz|comenz|dej|entr|arranc)(?:o|a|e|an|en|amos|imos), pas[oa]n? a""")
_WILL = any_of(r"""will, \w+['’]ll, gonna, going to, (?:voy|vas?|vamos|van) a, sera,
    (?:vivi|trabaja|paga|cobra|tend|costa|esta)r[ea]""")
_WILL_IN_SPANISH = re.compile(r"\wr(?:é|án?|emos)\b")
_HAS_BEEN = re.compile(r"\b(?:been|used to|llev[oa]|(?:have|has|\w+['’]ve|i|we|he|she) \w{2,}[^e]ed)\b")
_PAST = lexicon.ENGLISH_PAST | lexicon.SPANISH_PAST | {verb for verb in lexicon.VERBS if re.search("[^e]ed$", verb)}
_ANNIVERSARY = re.compile(r"\b(?:birthday|bday|anniversary|cumple\w*|aniversario|always|usually|siempre)\b")
_EITHER_TENSE = re.compile(r"\b(?:\w{3,}[ai]mos|se \w+o)\b")  # "nos mudamos", and "se mudo" with no accent


def starts(text: str, now: datetime) -> datetime | None:
    """Returns the midnight at which the statement starts to hold, or None if that is not in the future.

    `now` is when it was said, in the owner's zone.
    """
    assert now.tzinfo
    text = without_dates(text)
    folded = _BARE_MONTH.sub(r"\1 in ", fold_aligned(text))
    phrases = find_joined(folded, calendar_at(now, now.tzinfo, text))
    if _ANNIVERSARY.search(folded) or is_an_event(text):
        return None
    is_future = bool(re.search(rf"\b{_WILL}\b", folded) or _WILL_IN_SPANISH.search(text.lower()))
    is_change = is_future or bool(re.search(rf"\b{_CHANGES}\b", folded))
    is_past = not is_future and _is_in_the_past_tense(text)
    months_back = 6 if _EITHER_TENSE.search(folded) else 3
    for start, end, parts in phrases:
        before = folded[:start]
        if not parts.day or (parts.repeat and not re.search(_FROM, folded[start:end])):
            continue
        # "Next March" and "March 2031" are certain. Plain "March" or "Monday" may be the one just gone.
        is_certain = parts.anchor == "today" or bool(re.search(r"\d{4}", folded[start:end]))
        is_over = not (is_certain or is_future) and (is_past or _has_just_gone(parts, now.date(), months_back))
        opening = _OPENS.search(before[-40:])
        if opening and opening["since"]:
            is_coming = is_certain or is_future
        elif opening or parts.repeat:
            is_coming = not is_over
        else:
            is_coming = is_change and not (is_over or _NEW_DAY.search(before[-12:]))
        if is_coming and (first := _first_day(parts, before[-40:])) > now.date():
            return _midnight(first, now.tzinfo)
    return None


def once_started(text: str, now: datetime) -> str | None:
    """Rewrites "from June I work at Verrow" as "now I work at Verrow".

    Returns None for a plan with no "from", whose date may change.
    """
    assert now.tzinfo
    text = without_dates(text)
    for month in reversed([*_BARE_MONTH.finditer(fold_aligned(text))]):
        text = f"{text[: month.end(1)]} in {text[month.end() :]}"
    for start, end, parts in find_joined(text, calendar_at(now, now.tzinfo, text)):
        if parts.day and (opening := _OPENS.search(fold_aligned(text[:start]))):
            return f"{text[: opening.start()]}{'ahora' if language_of(text) == 'es' else 'now'}{text[end:]}"
    return None


def _midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def _is_in_the_past_tense(text: str) -> bool:
    """Whether the text has a past-tense verb. Accents are kept, since only they tell "cambió" from "cambio"."""
    return bool(_HAS_BEEN.search(fold_aligned(text)) or re.search(r"\wó\b", text) or _PAST.intersection(words(text)))


def _has_just_gone(parts: Parts, today: date, months: int) -> bool:
    """Whether the date last occurred within `months`. Said in April, "as of March" means last month."""
    assert parts.day
    return parts.anchor == "date" and parts.day - relativedelta(years=1) > today - relativedelta(months=months)


def _first_day(parts: Parts, before: str) -> date:
    assert parts.day
    last = parts.last_day or parts.day
    if re.search(r"\b(?:after|despues del?) $", before):
        return last + timedelta(days=1)
    if re.search(r"\b(?:end of|finales de) $", before):
        return last
    if re.search(r"\b(?:middle of|mid|late|mediados de) $", before):
        return parts.day + (last - parts.day) / 2
    return parts.day
