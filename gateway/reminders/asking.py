"""Reads a request to set a reminder. The patterns match folded text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from gateway.language import lexicon
from gateway.language.commands import PLEASE
from gateway.language.joints import without_lead_in
from gateway.language.lexicon import any_of
from gateway.language.statement import parse
from gateway.when.parts import Calendar, Parts
from gateway.when.phrases import Phrase, find, in_step, joined, without

COURTESY = any_of(f"{PLEASE}, porfis, thanks, thank you, gracias")
_WOULD_YOU = any_of("""(?:can|could|would|will) (?:you|u), i(?: need| want| would like|.?d like) you to,
    (?:don.?t forget|remember|be sure) to, puedes, podrias, podes, (?:necesito|quiero) que""")
POLITE = rf"(?:(?:{COURTESY}|{_WOULD_YOU})[ ,]+)*"
NOUN = "(?:reminders?|recordatorios?)"
_REMIND = any_of(rf"""remind (?:me|us), (?:set|add|create|make|schedule|put)(?: up| me)?(?: an?)? {NOUN}(?: for me)?,
    i (?:need|want) an? {NOUN}, (?:recuerda|recorda|recordar|recuerde|acuerda)me(?:lo)?, ha(?:z|ce)me acordar,
    me (?:lo )?(?:recuerd[ae]s|recordas|(?:puedes|podrias|podes) recordar)(?! a (?!las? \w)),
    (?:pon(?:e|er)?(?:me)?|crear?|programar?|agregar?|anade) un {NOUN}, snooze(?: it| for)?, pospon(?:lo)?$""")
# These ask for a reminder only when they come with a time.
_ALERT = any_of("""(?:ping|text|alert|nudge|notify|wake|bug) me(?: up)?, don.?t let me forget, avisa(?:r)?me,
    me avis[ae]s, despiertame, no dejes que (?:se me olvide|me olvide), ^(?:reminder|recordatorio)""")
_TRIGGER = re.compile(rf"¿?{POLITE}\b(?:(?P<remind>{_REMIND})|{_ALERT})\b")
_CLAUSE_ENDS = re.compile(r"(?:^|[,;:-]|\b(?:and|y|so|but|pero|then|also|asi que|just))[ ¿¡]*$")
_NOT_ASKED = re.compile(r"(?:\b(?:you|u|they|to|not|\w+n.?t|never|no|que|would|will|always|if|si|did|hit)|[\"“«]) ?$")
_LINK = re.compile(
    r"[: ]*(?:again |otra vez |de nuevo |for )?(?:(?:to|that|about|of|de que|que|q|de|para|sobre)\b)?[: ]*"
)
_REPORTS = re.compile(r"[ ,]*(?:that|(?:de )?que|q)\b(?! (?:tengo|hay) que)")
_NAMES_A_THING = re.compile(
    r"(?:(?:of|about|de) )?(?:my|our|mis?|nuestr[oa]s?)\b|(?:the|el|la|qu?e?(?! (?:tengo|hay) q)) "
)
_ASKS = re.compile(
    r"[ ,]*(?:(?:of|de) )?(?:what|where|which|who|how|if|the name|when (?:is|i|my|the)"
    r"|qué|cu[aá]l|d[oó]nde|cuándo|si)\b"
)
_STANDS_FOR_IT = re.compile(r"(?:again|it|that|this|then|eso|esto|ello|otra vez|de nuevo)?")
_TRAILING = re.compile(rf"(?:[\s,.;:!?]|\b(?:{COURTESY}|ok|vale|and|y|so|but|pero|asi que|also|then))+$")
_OF_THE_THING = re.compile(r"\b(?:for|para|del?|of|is|es|was|from|to|a|my|mi) $")
_UNREAD = re.compile(r"(?:between|except|unless|entre|menos|excepto|salvo)\b|and\b|y\b")
_SNOOZE = "in 10 minutes"


class Request(NamedTuple):
    what: str  # empty for "remind me tomorrow", which is about something said before
    when: Parts
    rest: str = ""  # words before it that are not part of it


def mentions_reminding(text: str) -> bool:
    return any(trigger["remind"] for trigger in _TRIGGER.finditer(in_step(text)))


def requests_in(sentence: str, calendar: Calendar, earlier: str = "") -> Iterator[Request]:
    """`earlier` is the sentence before, which "remind me an hour before" is about."""
    folded = in_step(sentence)
    triggers = [each for each in _TRIGGER.finditer(folded) if _is_addressed_to_us(each, sentence, calendar)]
    for place, trigger in enumerate(triggers):
        end = triggers[place + 1].start() if place + 1 < len(triggers) else len(sentence)
        before = "" if place else _tidy(without_lead_in(sentence[: trigger.start()] + ".")[:-1])
        after = _tidy(sentence[trigger.end() : end])
        if re.search("snooze|pospon", trigger[0]):
            after = f"in {after}" if re.match(r"\d|an? ", after) else after or _SNOOZE
        for each in _one_by_one(after, calendar):
            request, before = _request(before, each, earlier, calendar), ""
            if re.search("wake|despierta", trigger[0]) and request.when.clocks and not request.when.day_parts:
                request = request._replace(when=replace(request.when, day_parts=("morning",)))
            # With no time, "remind me my locker number" and "recuérdame que talla uso" are questions.
            is_asked = request.when or (trigger["remind"] and not _NAMES_A_THING.match(in_step(each).strip(" ,")))
            if is_asked and not _ASKS.match(each.lower()):
                yield request


def _one_by_one(text: str, calendar: Calendar) -> list[str]:
    """Cuts "on Monday to write and on Wednesday to pay" where its second time begins."""
    phrases, folded = joined(text, find(text, calendar)), in_step(text)
    starts = [
        later.start
        for first, later in pairwise(phrases)
        if not folded[: phrases[0].start].strip() and later.end < len(text)
        if re.fullmatch(r".*\w.* (?:and|y) ", folded[first.end : later.start])
    ]
    return [_tidy(text[start:end]) for start, end in pairwise([0, *starts, len(text)])]


def _is_addressed_to_us(trigger: re.Match[str], sentence: str, calendar: Calendar) -> bool:
    """As "my kids wake me up at 5" is not."""
    lead = sentence[: trigger.start()]
    if _NOT_ASKED.search(in_step(lead)):
        return False
    rest = without_lead_in(without(lead, find(lead, calendar)) + " .")[:-1]
    if _CLAUSE_ENDS.search(in_step(rest)):
        return True
    statement = parse(rest)
    is_a_subject = statement.verb_at is None and rest.strip() == without_lead_in(lead + ".")[:-1].strip()
    return bool(trigger["remind"]) and not is_a_subject and lexicon.PREPOSITIONS.isdisjoint(statement.words[-1:])


def _request(before: str, after: str, earlier: str, calendar: Calendar) -> Request:
    when, phrases = Parts(), joined(before, find(before, calendar))
    if phrases and not without(before, phrases):  # "tomorrow at 9, remind me ..."
        when, before = phrases[0].parts, ""
    later = joined(after, find(after, calendar))
    chosen = _times_of_the_reminder(after, later, when)
    for each in chosen:
        when |= each.parts
    what = _tidy(without(after, chosen)).lstrip(" ,")
    if chosen and _UNREAD.match(in_step(what)):  # better to ask than to set half of it
        when, what = Parts(is_impossible=True), what.partition(" to ")[2] or what
    what = what[len(link[0]) :] if (link := _LINK.match(in_step(what))) else what
    is_about_it = bool(_STANDS_FOR_IT.fullmatch(in_step(what)))
    what = before or earlier if is_about_it else what
    if when.ahead or (is_about_it and when.clocks and not _gives_the_days(when)):
        event = next((each.parts for each in joined(what, find(what, calendar))), Parts())
        when |= replace(event, clocks=()) if when.clocks else event
    return Request(what, when, before)


def _times_of_the_reminder(text: str, phrases: Sequence[Phrase], given: Parts) -> list[Phrase]:
    """In "tomorrow, to book a table for Friday", one time is the reminder's and the other belongs to its text."""
    folded = in_step(text)
    leading = [each for each in phrases[:1] if folded[: each.start].strip(" ,:") in ("", "for", "para", "again")]
    free = [each for each in phrases if not _OF_THE_THING.search(folded, 0, each.start)]
    if leading or given:  # then only the very last words may add to it
        is_reported = _REPORTS.match(folded, leading[0].end if leading else 0)
        free = [each for each in free if each.end == len(text) and not is_reported]
    chosen, when = [], given
    for each in [*leading, *reversed(free)]:
        if each not in chosen and _completes(when, each.parts):
            chosen.append(each)
            when |= each.parts
    return chosen


def _completes(when: Parts, more: Parts) -> bool:
    clashes = (_gives_the_days(when) and _gives_the_days(more)) or (when.repeat and more.repeat) or when.ahead
    return not (clashes or ((when.clocks or when.after) and (more.clocks or more.day_parts)))


def _gives_the_days(parts: Parts) -> bool:
    repeat = parts.repeat
    return bool(parts.day or parts.after or (repeat and (repeat.unit == "day" or repeat.weekdays or repeat.nth)))


def _tidy(text: str) -> str:
    text = text.strip(" ¿¡")
    trailing = _TRAILING.search(in_step(text), max(0, len(text) - 60))
    return text[: trailing.start()] if trailing else text
