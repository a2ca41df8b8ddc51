"""Decides when a fact expires. Only a few clear patterns do, since losing a lasting fact is the worse error."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from gateway.nlp.lexicon import any_of
from gateway.nlp.parsing.statement import parse
from gateway.nlp.when.parts import Parts
from gateway.nlp.when.phrases import calendar_at, find, without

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
    phrases, when = find(text, calendar), Parts()
    for each in phrases:
        when |= each.parts
    rest = parse(without(text, phrases))
    if (
        when.repeat
        or _LASTS.search(rest.plain)
        or sum(bool(each.parts.day or each.parts.until) for each in phrases) != 1
    ):
        return None
    last = when.until or when.last_day or when.day
    if last is None or not calendar.today <= last or not _ends_then(rest.plain, when, calendar.today):
        return None
    return datetime.combine(last + timedelta(days=1), time(), zone).astimezone(UTC)


def names_its_end(text: str) -> bool:
    """Whether the text gives a temporary state and its last day, as in "we are away until Monday"."""
    phrases = find(text, calendar_at(datetime.now(UTC), UTC, text))
    return any(each.parts.until for each in phrases) and bool(_STATE.fullmatch(parse(without(text, phrases)).plain))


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
