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


def regrouped(requests: Sequence[Request], text: str, calendar: Calendar, nlp: LoadedModels) -> list[Request]:
    """Joins a part that is only a time to the next one, and splits a part that gives two events."""
    joined: list[Request] = []
    for each in requests:
        both = joined and re.search(f"{re.escape(joined[-1].text)} ?{re.escape(each.text)}", text)
        if both and joined[-1].chance("agenda.") > 0.2 and _is_only_a_time(joined[-1].text, calendar):
            joined[-1] = read_request(both[0], nlp)
        else:
            joined.append(each)
    return [part for each in joined for part in _split(each, calendar, nlp)]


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
