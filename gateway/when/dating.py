"""Pins a fact's "next Friday" to a date, and tells until when a fact is true."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from gateway.language import lexicon
from gateway.language.cues import CHANGES, FORMER
from gateway.language.lexicon import any_of
from gateway.language.statement import parse
from gateway.when import wording
from gateway.when.phrases import Phrase, calendar_at, find, in_step
from layers.fact import LONGEST_FACT

_NOTE = re.compile(r" \((?:week of |semana del )?(?:\d\d? (?:de )?)?(?:[^\W\d]+ (?:de )?)?\d{4}\)")
_EVENTS = any_of("""appointment, appt, meeting, flight, fly(?:ing)?, trip, interview, exam, test, party, concert,
    dinner, lunch, visit(?:ing)?, check.?up, reservation, recital, conference, away, out of town, off work,
    on (?:holiday|vacation), cita, turno, reunion, vuelo, viaj[eo], entrevista, examen, fiesta, concierto, cena, comida,
    visita, revision, reserva, vacaciones""")
_EVENT = re.compile(rf"\b{_EVENTS}\b")
# Each of these marks something that goes on, or that still matters when its day has passed.
_LASTS = any_of(r"""start\w*, begin\w*, since, as of, from(?! home), birthday, bday, anniversary, born, turns?, due,
    deadline, expir\w+, renew\w*, always, usually, every, each, an+ual, yearly, day is, empie\w+, comien\w+,
    desde(?! casa), a partir, cumpl\w+, aniversario, nac\w+, venc\w+, caduc\w+, siempre, cada, suel[eo], al+erg\w+""")
_LASTING = re.compile(rf"\b{_LASTS}\b")
_ROUTINE = re.compile(r"\b(?:team|staff|weekly|family|lunch|dinner|equipo|semanal|familiar?|comida|cena)\b")
_PAST_ENDING = re.compile(r"\b(?!book|schedul|resched|plann|confirm|mov|push|clos|need|wed)[a-z]{3,}(?:ed|ó|é|aron)\b")
_AT_AN_HOUR = re.compile(r"\b(?:at|a las?) \d\d?(?:\.\d\d)?(?: [ap]m)?$")
_DEADLINE = re.compile(r"\b(?:by|before|due|antes del?|para) $")
_PAST = lexicon.ENGLISH_PAST | lexicon.SPANISH_PAST
_PRESENT_STATE = re.compile(r"\b(?:im|am|is|are|estoy|esta|estamos|estan|estare|estara|ill be|will be)\b")
_A_WEEK_IN_USE = lexicon.wordset("work works working open opens trabajo trabaja abre school classes clases")


def with_dates(text: str, said_at: datetime, zone: tzinfo) -> str:
    """The owner's words stay, and the date follows them in brackets."""
    dated, language = text, parse(text).language
    for each in reversed(_calendar_phrases(text, said_at, zone)):
        day, parts = each.parts.day or each.parts.until, each.parts
        is_relative = parts.anchor == "today" or (parts.anchor == "weekday" and _is_one_off(text, each))
        if day and is_relative and not text[each.end :].startswith((" (", "'", "’")):
            dated = f"{dated[: each.end]} ({wording.period(day, parts.last_day, language)}){dated[each.end :]}"
    return dated if len(dated) <= LONGEST_FACT else text


def without_dates(text: str) -> str:
    return _NOTE.sub("", text)


def adds_a_date(known: str, said: str) -> bool:
    """ "Tomorrow" said on two days is two dates."""
    return not all(
        parse(known).has(token) for note in _NOTE.findall(said) for token in parse(note).content if token.is_value
    )


def expiry(text: str, said_at: datetime, zone: tzinfo) -> datetime | None:
    """The midnight after its last day. None unless the words plainly set an end."""
    text = without_dates(text)
    statement, phrases = parse(text), _calendar_phrases(text, said_at, zone)
    says_more = statement.is_negated and not any(each.parts.until for each in phrases)
    if says_more or _outlives_its_date(text) or re.search(r",|;| (?:and|y|but|pero) ", text):
        return None
    ends = [_last_day(text, each) for each in phrases]
    last = max(filter(None, ends), default=None)
    if last is None or None in ends or last < said_at.astimezone(zone).date() or last.year == date.max.year:
        return None
    return datetime.combine(last + timedelta(days=1), time(), zone).astimezone(UTC)


def is_an_event(text: str) -> bool:
    return bool(_EVENT.search(parse(text).plain))


def _calendar_phrases(text: str, said_at: datetime, zone: tzinfo) -> list[Phrase]:
    found = find(text, calendar_at(said_at, zone, text))
    if any(each.parts.repeat for each in found):
        return [each for each in found if each.parts.until and each.parts.anchor != "weekday"]
    # Alone, "sat" is a word and 1/2 is a dose.
    return [
        each
        for each in found
        if (each.parts.day or each.parts.until) and each.end - each.start > 3 - (each.parts.anchor == "today")
    ]


def _outlives_its_date(text: str) -> bool:
    statement = parse(text)
    is_history = FORMER.search(statement.plain) or _PAST_ENDING.search(text) or not _PAST.isdisjoint(statement.words)
    return bool(is_history or _LASTING.search(statement.plain))


def _is_one_off(text: str, weekday: Phrase) -> bool:
    """ "The interview is on Tuesday" has a date. "The bins go out on Tuesday" has none."""
    statement = parse(text)
    if _outlives_its_date(text):
        return False
    if weekday.parts.until:
        return bool(_PRESENT_STATE.search(statement.plain)) or _A_WEEK_IN_USE.isdisjoint(statement.words)
    return (is_an_event(text) and not _ROUTINE.search(statement.plain)) or bool(
        _DEADLINE.search(in_step(text[: weekday.start]))
    )


def _last_day(text: str, phrase: Phrase) -> date | None:
    parts, plain = phrase.parts, parse(text).plain
    if parts.anchor == "weekday" and not _is_one_off(text, phrase):
        return None
    if parts.until:
        return parts.until
    if parts.last_day and parts.anchor == "date":
        return None  # "we go on holiday in August" may be every August
    is_just_now = parts.anchor == "today" and re.match(r"this|est[ae]", in_step(text[phrase.start :]))
    is_a_spell = is_just_now and _PRESENT_STATE.search(plain) and not CHANGES.search(plain) and _is_short(phrase)
    return parts.last_day or parts.day if is_an_event(text) or is_a_spell or _AT_AN_HOUR.search(plain) else None


def _is_short(phrase: Phrase) -> bool:
    first, last = phrase.parts.day, phrase.parts.last_day
    return not (first and last) or (last - first).days <= 7
