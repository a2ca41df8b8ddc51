"""Takes the title, the time and the period out of a request about the agenda. Patterns match folded text.

The tagger gives the intent and marks the spans. The patterns only tell how explicit the request is.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta

from gateway.models.loaded import LoadedModels
from gateway.nlp import commands, lexicon
from gateway.nlp.events.matching import best_matches, particular
from gateway.nlp.events.moves import EARLIER
from gateway.nlp.events.phrases import LASTS, find_event_phrases
from gateway.nlp.events.texts import HOURS, time_words, title_of
from gateway.nlp.events.timing import DAY, USUAL_LENGTH
from gateway.nlp.lexicon import any_of
from gateway.nlp.messages.requests import Request, read_request
from gateway.nlp.reading import read
from gateway.nlp.when.parts import Calendar, Parts
from gateway.nlp.when.phrases import find, fold_aligned
from gateway.nlp.when.spans import in_full, read_length, read_time
from layers.words import content_words

_AGENDA = any_of(r"cal[ae]nd[ae]r(?:io)?, cal, (?<=my )s[ch]+edule, (?<=the )schedule, diary, agenda, planner")
_ORDER = any_of(r"""add, put, schedule, sched, book, pencil, create, enter, log, mark, note, block, set, save, make,
    new event, sign me up, (?:anad|agreg|apunt|anot|agend|program|bloque|reserv|guard)(?:a|e|ar|ir|ame|eme|alo),
    pon(?:me|er|lo)?, crea, mete""")
_NAMES_THE_AGENDA = re.compile(rf"\b(?:{_AGENDA}|events?|eventos?)\b")
_LEAD_IN = r"(?:(?:and|also|oh|btw|fyi|ok|so|plus|y|ah|ademas|tambien)\b[ ,]*)*"
_POLITE = r"(?:[\w'’]+ ){0,4}?(?<!\bthe )(?<!\bmy )(?<!\ba )"
_GIVES_AN_ORDER = re.compile(rf"{_LEAD_IN}¿?{_POLITE}{_ORDER}\b(?! club)")
_CANCELS = re.compile(rf"{_LEAD_IN}¿?{_POLITE}(?:cancel|delete|remove|cancela|borra|elimina|quita|anula)\b")
_THERE_IS_NO = re.compile(r"(?:^(?:there.?s |there is )?no (?!longer|more)|(?<!ya )\bno (?:hay|tienen?) )")
_RENAMES = re.compile(r"\b(?:rename|name|title|call it|renombra\w*|nombre|titulo)\b")
_BEFORE_THE_AGENDA = re.compile(
    rf"^(?:\w+ ){{0,3}}?{_ORDER} (?:.* (?:called|named|llamad[oa]) )?(.+?)"
    rf" (?:on|to|in|en|al?) (?:my |the |mi |la |el )?{_AGENDA}\b"
)
_EVERYTHING = re.compile(
    r"\b(?:clear\w*|wipe|empty|free|open|all|any|every\w*|anything|events|appointments|meetings|plans|recurring"
    r"|vacia\w*|libera\w*|despeja\w*|limpia\w*|tod[oa]s?|citas|eventos|reuniones|planes|for good|any ?more|ya no)\b"
)
_OLD_TIME = re.compile(r",? (?:not|instead of|rather than|from|y no|no|en vez del?|en lugar del?) .*")
_NUMBERED = re.compile(
    r"\b(?!to |at |las? |al? |el |the |by |for |till? |until |back |it |now )[a-z]+ \d+$"
)  # "room 4"
_FROM_TO = re.compile(r"(?i)(?<!to )\b(?:from|del?) (?!.* del? )(.{1,30}?) (?:to|al?|para) (.{1,60})")
_ASKS_IF_BUSY = re.compile(r"\b(?:busy|booked|anything|something|ocupad[oa]s?|algo)\b")
_ASKS_IF_FREE = re.compile(r"\?|\b(?:free|avail\w*|open\w*|time|room|can|libres?|dispon\w*|huecos?|tiempo|pued\w+)\b")
_BOOKS = re.compile(rf"{_LEAD_IN}¿?{_POLITE}(?:book|reserv(?:e|a|ar|ame|anos))\b")
_ACTIONS = lexicon.VERBS - lexicon.COPULAS - lexicon.AUXILIARIES
_AT = frozenset(["at", "in", "with", "away", "en", "con", "fuera"])
_DEFINITE = re.compile(r"\b(?:the|my|el|(?<!me )(?<!se )la|mi) (?!whole|last|ultim)(\w+)")
_FORGET = re.compile(r"\b(?:forget|olvid[ae]\w*)\b")
_ASKS_WHEN = re.compile(r"\b(?:when.?s?|what time|cuando|q(?:ue)? horas?)\b")
_ASKS_WHICH = re.compile(r"\b(?:when|which|what|how|find|cuando|que|cual\w*|cuanto|busca\w*)\b")


@dataclass(frozen=True)
class Period:
    """A stretch of time that a request names, in the owner's zone."""

    start: datetime
    end: datetime
    parts: Parts

    @property
    def days(self) -> int:
        return ((self.end - timedelta(seconds=1)).date() - self.start.date()).days + 1

    def shifted(self, by: timedelta) -> "Period":
        return replace(self, start=self.start + by, end=self.end + by)


def names_the_agenda(request: Request) -> bool:
    return bool(_NAMES_THE_AGENDA.search(fold_aligned(request.text)))


def is_an_order(request: Request) -> bool:
    """Whether it tells us to add something, and does not just state it."""
    rest = fold_aligned(request.text.replace(request.things[0], "it", 1) if request.things else request.text)
    return bool(re.search(rf"\b{_AGENDA}\b", rest) or _GIVES_AN_ORDER.match(rest))


def means_everything(request: Request) -> bool:
    """Whether it is about every event of a period, or every occurrence of a repeat."""
    return bool(_EVERYTHING.search(fold_aligned(request.text)))


def is_an_open_question(request: Request) -> bool:
    """Whether it asks "when" or "which", and so takes no yes or no."""
    return bool(_ASKS_WHICH.search(fold_aligned(request.text)))


def asks_when(request: Request) -> bool:
    return bool(_ASKS_WHEN.search(fold_aligned(request.text)))


def asks_if_busy(request: Request) -> bool:
    """Whether "yes" would mean that the time is taken."""
    return bool(_ASKS_IF_BUSY.search(fold_aligned(request.text)))


def asks_if_free(request: Request) -> bool:
    """Whether it has the words of a question about free time, which "salgo a las 2:30" lacks."""
    return bool(_ASKS_IF_FREE.search(fold_aligned(request.text))) or asks_if_busy(request)


def asks_for_a_booking(request: Request, nlp: LoadedModels) -> bool:
    """Whether it wants a room or a table booked, and not time on the agenda. Its date makes it look like an event."""
    if not _BOOKS.match(fold_aligned(request.text)) or names_the_agenda(request) or not request.things:
        return False
    undated = "".join(request.text.partition(request.things[0])[:2])
    return request.when not in undated and read_request(undated, nlp).chance("unsupported") > 0.5


def is_for_certain_days(request: Request, calendar: Calendar, nlp: LoadedModels) -> bool:
    """Whether a statement holds only on the days that it names: "kids at grandma's fri-sun", "el lunes no abrimos"."""
    found = find_event_phrases(request.text, calendar)
    parts = found.parts
    if not parts.day or parts.repeat:
        return False
    if found.length and re.search(LASTS, fold_aligned(request.text)):
        return True
    if parts.anchor != "weekday":
        return False
    reading = read(request.text, nlp)
    if not parts.last_day:
        return parts.day_words.startswith("el ") and reading.attribute == "hours" and reading.mode in ("ended", "once")
    is_weekly = sum(reading.attributes.get(each, 0) for each in ("hours", "routine")) > 0.3
    is_short = parts.last_day - parts.day < 4 * DAY  # "Monday to Friday" is every week
    said = {*fold_aligned(request.text).split()}
    return is_short and not is_weekly and bool(said & _AT) and said.isdisjoint(_ACTIONS)


def says_forget(request: Request) -> bool:
    """Whether it asks for an event to be erased, which cancelling does not do."""
    return bool(_FORGET.search(fold_aligned(request.text)))


def says_cancel(request: Request) -> bool:
    """Whether its first order is to cancel, unlike that of "add cancel the gym to my calendar"."""
    cancels, adds = (each.match(fold_aligned(request.text)) for each in (_CANCELS, _GIVES_AN_ORDER))
    return bool(cancels and not (adds and adds.end() < cancels.end()))


def says_there_is_none(request: Request) -> bool:
    """Whether it states something, as "no school on Monday" does, that is worth keeping if it cancels nothing."""
    return bool(_THERE_IS_NO.search(fold_aligned(request.text)))


def new_title_of(request: Request, title: str) -> str:
    """Returns the title after a change that gives no time. "Move the review to room 4" only adds to it."""
    new = re.sub(r"(?i)^(?:to|a|al|por) ", "", request.new)
    is_whole = _RENAMES.search(fold_aligned(request.text)) or {*content_words(new)} & {*content_words(title)}
    return new if is_whole else f"{title}, {new}"


def subject_of(request: Request) -> str:
    """Returns the words that name the event, or "" if there are none."""
    things = [each for each in request.things if not re.fullmatch(_AGENDA, fold_aligned(each))]
    subject = " ".join(things)
    if whole := _across(things, request.text):  # "[lunch] and [a walk] with [Ana]" is one title
        subject = whole if len(subject) < len(whole) <= len(subject) + 6 * len(things[1:]) else subject
    return re.sub(r"(?i)^(?:an?|the|una?|el|la) ", "", subject).strip("'\"‘’")


def names_another(request: Request, title: str) -> bool:
    """Whether it speaks of "the" something that the title lacks. The tagger may have marked no subject."""
    text = fold_aligned(request.text.replace(request.when, " ") if request.when else request.text)
    return any(particular(noun) and not best_matches(noun, [title]) for noun in _DEFINITE.findall(text))


def statement_of(request: Request) -> str:
    """Returns a statement without the words that lead in to it, such as "oh and" or "remember that"."""
    text = request.text[len(found[0]) :] if (found := re.match(_LEAD_IN, fold_aligned(request.text))) else ""
    return (commands.to_remember(text) or text).strip(" ,")


def title_and_time(request: Request, calendar: Calendar, *, is_completed: bool) -> tuple[str, str]:
    """Returns the title and the time of an event to add. In a completed request, `when` outranks the text."""
    subject = subject_of(request)
    if (whole := _across(request.things, request.text)) and not _NAMES_THE_AGENDA.search(fold_aligned(whole)):
        subject = subject_of(replace(request, things=(whole,)))
    between = _BEFORE_THE_AGENDA.search(fold_aligned(request.text))
    if between and subject and fold_aligned(subject) in between[1]:  # the span may have missed some of it
        subject = subject_of(replace(request, things=(request.text[slice(*between.span(1))],)))
    spoken, marked = request.text, in_full(request.when, calendar)
    if is_completed:  # the text adds only an hour that the span missed
        hours = " ".join(spoken[start:end] for start, end, parts in find(spoken, calendar) if parts.clocks)
        spoken, marked = request.when if find_event_phrases(request.when, calendar).phrases else marked, hours
    return title_of(subject, find_event_phrases(subject, calendar).phrases), time_words(spoken, marked, calendar)


def new_time_of(request: Request, calendar: Calendar, *, is_completed: bool) -> str:
    """Returns the words for the new time in a change, or "" if there are none."""
    words = request.new if is_completed else _whole(request.new, request.text, calendar)
    if not is_completed and (both := _FROM_TO.search(request.text)) and read_time(both[1], calendar).is_usable:
        words = both[2]
    if words and not is_completed and (at := request.text.rfind(words)) >= 0:  # the span may stop short
        tail = request.text[at:].rstrip(" .!?")
        old = _OLD_TIME.search(fold_aligned(tail), len(words))
        words = time_words(words, tail[: old.start() if old else None], calendar) or words
        words = request.new if read_time(words, calendar).ahead else words
    parts = read_time(words, calendar)
    is_a_label = not find(words, calendar) and _NUMBERED.search(fold_aligned(words))
    if is_a_label or not (parts or read_length(words)):
        return ""
    is_a_shift = words and not (parts.day or parts.clocks) and EARLIER.search(fold_aligned(request.text))
    return f"{words} earlier" if is_a_shift else words


def period_of(request: Request, now: datetime, calendar: Calendar) -> Period | None:
    """Returns the period that the request asks about, or None if it names none. `now` is in the owner's zone."""
    marked = read_time(_whole(request.when, request.text, calendar), calendar)
    text = request.text.replace(request.new, "", 1) if request.new else request.text
    spoken = find_event_phrases(text, calendar).parts
    parts = replace(marked | spoken, clocks=marked.clocks or spoken.clocks) if marked.is_usable else spoken
    if parts.after:
        return Period(now + parts.after, now + parts.after + USUAL_LENGTH, parts)
    if parts.repeat and parts.repeat.weekdays and not parts.day:  # "Fridays lunch" lacks its apostrophe
        parts = replace(parts, day=now.date() + DAY * ((parts.repeat.weekdays[0] - now.weekday()) % 7))
    if parts.is_impossible or not (parts.day or parts.until or parts.clocks or parts.day_part):
        return None
    first = parts.day or now.date()
    last = parts.until or parts.last_day or first
    first = now.date() if first < now.date() <= last else first
    midnight = datetime.combine(first, time(), now.tzinfo)
    if first == last and parts.clocks:
        start = datetime.combine(first, parts.clocks[0].resolve(parts.day_part), now.tzinfo)
        end = datetime.combine(first, parts.ends.resolve(), now.tzinfo) if parts.ends else start + USUAL_LENGTH
        return Period(start, end if end > start else end + DAY, parts)
    if first == last and parts.day_part in HOURS:
        start, end = (midnight + timedelta(hours=hour) for hour in HOURS[parts.day_part])
        end += timedelta(hours=3 * ("tarde" in fold_aligned(text)))  # it lasts longer than an afternoon
        return Period(start, end, parts)
    return Period(midnight, midnight + (last - first) + DAY, replace(parts, clocks=(), day_parts=()))


def _across(things: Sequence[str], text: str) -> str:
    """Returns the text from the first of several spans to the last, or "" if there are not several."""
    start = text.find(things[0]) if things[1:] else -1
    return text[start : text.rfind(things[-1]) + len(things[-1])] if start >= 0 else ""


def _whole(span: str, text: str, calendar: Calendar) -> str:
    """Widens a span that cuts a time phrase in two, as "mañana" does "pasado mañana"."""
    if not span or (start := text.find(span)) < 0:
        return span
    end = start + len(span)
    cut = [each for each in find(text, calendar) if each.start < end and start < each.end]
    return text[min([start, *(each.start for each in cut)]) : max([end, *(each.end for each in cut)])]
