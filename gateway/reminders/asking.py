"""Reads a request to set, list or remove reminders. The patterns match folded text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import NamedTuple

from gateway.language import lexicon
from gateway.language.joints import without_lead_in
from gateway.language.lexicon import any_of
from gateway.when.parts import Calendar, Parts
from gateway.when.phrases import Phrase, find, in_step, joined, without

_PLEASE = any_of("please, pls, plz, porfa, por favor, porfis, thanks, thank you, gracias")
_WOULD_YOU = any_of("(?:can|could|would|will) (?:you|u), i (?:need|want|would like) you to, puedes, podrias, podes")
_POLITE = rf"(?:(?:{_PLEASE}|{_WOULD_YOU})[ ,]+)*"
_NOUN = "(?:reminders?|recordatorios?)"
_REMIND = any_of(rf"""remind (?:me|us), (?:set|add|create|make|schedule|put)(?: up| me)? an? {_NOUN}(?: for me)?,
    i (?:need|want) an? {_NOUN}, recuerdame(?:lo)?, recordame(?:lo)?, recordarme(?:lo)?, recuerdeme,
    me (?:lo )?(?:recuerdas|recordas|(?:puedes|podrias|podes) recordar), ha(?:z|ce)me acordar,
    (?:pon(?:e|er)?(?:me)?|crear?|programar?|agregar?|anade) un {_NOUN}""")
# These ask for a reminder only when they come with a time.
_ALERT = any_of("""(?:ping|text|alert|nudge|notify|wake|bug) me(?: up)?, don.?t let me forget, snooze(?: it| for)?,
    avisa(?:r)?me, me avisas, despiertame, no dejes que (?:se me olvide|me olvide)""")
_TRIGGER = re.compile(rf"¿?{_POLITE}\b(?:(?P<remind>{_REMIND})|{_ALERT})\b")
_NOT_ASKED = re.compile(
    r"(?:\b(?:you|u|they|to|not|don.?t|never|no|que|would|will|always|often|really|still|if|si|did|didn.?t|songs|things)"
    r" |[\"“«])$"
)
_LINK = re.compile(r"(?:again |otra vez |de nuevo |for )?(?:(?:to|that|about|of|de que|que|q|de|para|sobre)\b|:)? *")
_TO_DO = re.compile(r"(?:to|that|about(?! my)|de que|que|q|de(?! m)|lo de|para|\w+[aei]r(?:l[aeo]s?|me|se)?)\b")
_ASKS = re.compile(r"[ ,]*(?:(?:of|de) )?(?:what|where|which|who|how|when (?:is|i|my|the)|qué|cu[aá]l|d[oó]nde|cuándo)")
_STANDS_FOR_IT = re.compile(r"(?:again|it|that|this|then|eso|esto|ello|otra vez|de nuevo)?")
_TRAILING = re.compile(rf"(?:[\s,.;:!?]|\b(?:{_PLEASE}|ok|vale|and|y|so|but|pero|asi que|also|then))+$")
_OF_THE_THING = re.compile(r"\b(?:for|para|del?|of|is|es|was|from) $")

_REMOVE = any_of("""cancel, delete, remove, stop, drop, clear, forget, kill, turn off, get rid of, cancelar?, borrar?,
    borrame, eliminar?, quitar?, quitame, anular?, olvida(?:te de)?""")
_NO_NEED = any_of("i (?:don.?t|no longer) need, ya no (?:necesito|quiero)")
_NO_MORE = any_of("""(?:stop|quit) reminding me, (?:don.?t|do not|no need to) remind me, deja de recordarme,
    (?:ya )?no me (?:lo )?recuerdes""")
_TO_REMOVE = re.compile(rf"¿?{_POLITE}(?:(?:{_REMOVE}|{_NO_NEED})\b(.{{0,80}}?)\b{_NOUN}\b|{_NO_MORE})(.*)")
_SHOW = any_of("""what, which, any, do i have, have i got, list, show, tell me, que, cuales, tengo, hay, lista, muestra,
    ver, dime, ensena, mostra""")
_THAT_ARE_SET = any_of("""do, did, have, i, got, set, are, there, pending, active, coming, up, for, this, week, today,
    tomorrow, tengo, hay, para, hoy, manana, pendientes, activos, puestos""")
_TO_LIST = re.compile(
    rf"¿?{_POLITE}(?:{_SHOW}[\w' ]{{0,25}}?\b|(?:my|mis) )?{_NOUN}(?: (?:{_THAT_ARE_SET}|{_PLEASE}))*\W*"
)
_TAKES_BACK = re.compile(
    rf"(?:(?:no|actually|never ?mind|mejor)\b[ ,]*)*"
    rf"(?:{_POLITE}(?:undo|deshacer|deshaz|{_REMOVE})(?:lo| (?:that|it|eso))?|never ?mind)\W*"
)
_FILLERS = lexicon.wordset("""
    no nope sorry oops actually make change move it that to i meant mean instead please pls rather better ok yes um
    mejor perdon que sea cambialo ponlo quise decir a para porfa vale si pues
""")


class Request(NamedTuple):
    what: str  # empty for "remind me tomorrow", which is about something said before
    when: Parts
    rest: str = ""  # words before it that are not part of it


def requests_in(sentence: str, calendar: Calendar) -> Iterator[Request]:
    folded = in_step(sentence)
    triggers = [each for each in _TRIGGER.finditer(folded) if not _NOT_ASKED.search(folded, 0, each.start())]
    for place, trigger in enumerate(triggers):
        end = triggers[place + 1].start() if place + 1 < len(triggers) else len(sentence)
        before = "" if place else _tidy(without_lead_in(sentence[: trigger.start()] + ".")[:-1])
        after = _tidy(sentence[trigger.end() : end])
        request = _request(before, after, calendar)
        if re.search("wake|despierta", trigger[0]) and request.when.clocks and not request.when.day_parts:
            request = request._replace(when=replace(request.when, day_parts=("morning",)))
        is_asked = request.when or (trigger["remind"] and _gives_something_to_do(in_step(after).strip(" ,")))
        if is_asked and not _ASKS.match(after.lower()):
            yield request


def only_a_time(text: str, calendar: Calendar) -> Parts:
    """For "tomorrow at 9" or "no, make it 10". Empty if the text says anything else."""
    words = [word for word in re.findall(r"[\w:]+", in_step(text)) if word not in _FILLERS]
    text = f"at {words[0]}" if len(words) == 1 and words[0].isdecimal() else text
    phrases = joined(text, find(text, calendar))
    is_alone = len(phrases) == 1 and _FILLERS.issuperset(re.findall(r"\w+", in_step(without(text, phrases))))
    return phrases[0].parts if is_alone else Parts()


def amended(said: Parts, correction: Parts) -> Parts:
    if correction.after or said.after or said.is_impossible:
        return correction
    kept = replace(said, clocks=(), day_parts=()) if correction.day_parts else said
    return replace(kept, **{each.name: value for each in fields(Parts) if (value := getattr(correction, each.name))})


def to_remove(sentence: str) -> str | None:
    """The words that say which reminder."""
    found = _TO_REMOVE.match(in_step(without_lead_in(sentence)))
    return _tidy(f"{found[1] or ''} {found[2]}") if found else None


def asks_for_list(sentence: str) -> bool:
    return bool(_TO_LIST.fullmatch(in_step(without_lead_in(sentence))))


def takes_it_back(text: str) -> bool:
    return bool(_TAKES_BACK.fullmatch(in_step(text)))


def _request(before: str, after: str, calendar: Calendar) -> Request:
    earlier, later = (joined(text, find(text, calendar)) for text in (before, after))
    when = Parts()
    if earlier and not without(before, earlier):  # "tomorrow at 9, remind me ..."
        when, before = earlier[0].parts, ""
    chosen = _times_of_the_reminder(after, later, when)
    for each in chosen:
        when |= each.parts
    what = _tidy(without(after, chosen)).lstrip(" ,")
    what = what[len(link[0]) :] if (link := _LINK.match(in_step(what))) else what
    if when.ahead and not (when.day or when.clocks):  # "the dentist is at 3, remind me an hour before"
        when |= next((each.parts for each in (*later, *earlier) if each not in chosen), Parts())
    if _STANDS_FOR_IT.fullmatch(in_step(what)):
        return Request(before, when, before)
    return Request(what, when, before)


def _times_of_the_reminder(text: str, phrases: Sequence[Phrase], given: Parts) -> list[Phrase]:
    """In "tomorrow, to book a table for Friday", one time is the reminder's and the other belongs to its text."""
    folded = in_step(text)
    leading = [each for each in phrases[:1] if folded[: each.start].strip(" ,") in ("", "for", "para", "again")]
    free = [each for each in phrases if not _OF_THE_THING.search(folded, 0, each.start)]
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


def _gives_something_to_do(folded: str) -> bool:
    """With no time, "remind me my locker number" and "recuérdame que talla uso" are questions."""
    is_question = folded.startswith(("que ", "q ")) and not re.match(r"qu?e? (?:(?:tengo|hay) q|debo )", folded)
    return not folded or (bool(_TO_DO.match(folded)) and not is_question)


def _tidy(text: str) -> str:
    text = text.strip(" ¿¡")
    trailing = _TRAILING.search(in_step(text), max(0, len(text) - 60))
    return text[: trailing.start()] if trailing else text
