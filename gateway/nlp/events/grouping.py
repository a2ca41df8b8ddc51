"""Regroups the parts of a message so that each event is one part, with its day."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gateway.models.loaded import LoadedModels
from gateway.nlp.events.phrases import find_event_phrases
from gateway.nlp.events.texts import title_of
from gateway.nlp.messages.requests import Request, read_request
from gateway.nlp.when.parts import Calendar

_AND = re.compile(r"(?i),? (?:and|y|then|luego) |[,;] ")
_REASON = re.compile(r"(?i), | (?:because|cuz|bc|porque|pq|xq) ")


def regrouped(requests: Sequence[Request], text: str, calendar: Calendar, nlp: LoadedModels) -> list[Request]:
    """Joins the parts that give one event between them, and splits a part that gives two events."""
    joined: list[Request] = []
    for each in requests:
        both = joined and re.search(f"{re.escape(joined[-1].text)} ?{re.escape(each.text)}", text)
        if both and joined[-1].chance("agenda.") > 0.2 and _is_only_a_time(joined[-1].text, calendar):
            joined[-1] = read_request(both[0], nlp)
        elif both and _completes(joined[-1], each, calendar):
            joined[-1] = replace(read_request(both[0], nlp), intent="agenda.add", intents={"agenda.add": 1})
        else:
            joined.append(each)
    return [part for each in joined for part in _split(_without_its_reason(each, calendar, nlp), calendar, nlp)]


def shared_day(request: Request, requests: Sequence[Request], calendar: Calendar) -> str:
    """Returns the day that a neighbouring part gives: "tomorrow" for the lunch in "physio tomorrow, lunch at 1"."""
    at = requests.index(request)
    before = [each for each in reversed(requests[:at]) if each.intent in ("agenda.add", "chatter")]
    after = [each for each in requests[at + 1 :] if each.intent == "agenda.add"]
    for each in (*before, *after):
        for start, end, parts in find_event_phrases(each.text, calendar).phrases:
            if parts.day and not parts.last_day and parts.day >= calendar.today:
                return each.text[start:end]
    return ""


def _completes(first: Request, second: Request, calendar: Calendar) -> bool:
    """Whether the second part gives the hour or the length of the first: "cake for Ana on 9 May | pickup at 11"."""
    if first.chance("fact", "agenda.add", "agenda.change") < 0.3 or first.text.endswith((".", "!", "?", ";")):
        return False
    day, rest = (find_event_phrases(each.text, calendar) for each in (first, second))
    if not day.parts.day or rest.parts.gives_the_days:
        return False
    is_an_hour = first.intent == "fact" and second.intent == "agenda.add" and rest.parts.clocks and not day.parts.clocks
    is_a_length = rest.length and _is_only_a_time(second.text.rstrip("."), calendar)
    return bool(is_a_length or (is_an_hour and not (first.text.endswith(",") or _AND.match(f" {second.text}"))))


def _without_its_reason(request: Request, calendar: Calendar, nlp: LoadedModels) -> Request:
    """Reads "soccer's off, the field is flooded" by its first half, since the reason names no event."""
    first, *reason = _REASON.split(request.text, 1)
    if not reason or request.chance("agenda.remove") < 0.1 or find_event_phrases(reason[0], calendar).phrases:
        return request
    alone = read_request(first, nlp)
    is_a_reason = len(reason[0].split()) > 2 and read_request(reason[0], nlp).chance("fact", "chatter") > 0.5
    is_clear = is_a_reason and alone.things and alone.chance("agenda.remove") > 0.3
    return replace(alone, text=request.text) if is_clear else request


def _is_only_a_time(text: str, calendar: Calendar) -> bool:
    phrases = find_event_phrases(text, calendar).phrases
    return bool(phrases) and not title_of(text, phrases) and not text.endswith(("?", "."))


def _split(request: Request, calendar: Calendar, nlp: LoadedModels) -> Iterator[Request]:
    """Splits at an "and" or a comma that has a title and an hour on each side."""
    for joint in _AND.finditer(request.text) if request.intent == "agenda.add" and request.things[1:] else ():
        halves = request.text[: joint.start()], request.text[joint.start() :].lstrip(",; ")
        found = [find_event_phrases(each, calendar) for each in halves]
        if all(each.parts.clocks for each in found) and not any(_is_only_a_time(each, calendar) for each in halves):
            for half in halves:
                part = replace(read_request(half, nlp), intent=request.intent, intents=request.intents)
                yield from _split(part, calendar, nlp)
            return
    yield request
