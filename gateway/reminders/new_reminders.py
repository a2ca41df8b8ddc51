"""Parses requests to set reminders. The patterns match folded text (lower case, no accents)."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from gateway.base.inputs import LIMITS
from gateway.nlp import lexicon
from gateway.nlp.commands import PLEASE
from gateway.nlp.lexicon import any_of
from gateway.nlp.messages.requests import Request
from gateway.nlp.parsing.clauses import sentences, without_lead_in
from gateway.nlp.parsing.statement import parse
from gateway.nlp.when.parts import IMPOSSIBLE, Calendar, Clock, Parts
from gateway.nlp.when.phrases import Phrase, find, find_joined, fold_aligned, without
from gateway.reminders import clauses
from gateway.store.reminders import EventLink, Kind, OtherMember
from layers.words import content_words, words, wordset

COURTESY = any_of(f"{PLEASE}, porfis, thanks, thank you, gracias")
_WOULD_YOU = any_of("""(?:can|could|would|will) (?:you|u), i(?: need| want| would like|.?d like) you to,
    (?:don.?t forget|remember|be sure) to, puedes, podrias, podes, (?:necesito|quiero) q(?:ue)?""")
POLITE = rf"(?:(?:{COURTESY}|{_WOULD_YOU})[ ,]+)*"
NOUN = "(?:reminders?|recordatorios?)"
_SOME = "(?: (?:an?|another|two|three|\\d|some|these|un|otro|dos|tres|estos))"
_REMIND = any_of(rf"""remind (?:me|us),
    (?:set|add|create|make|schedule|put)(?: up| me)?{_SOME}? {NOUN}(?: for me)?(?: to remind me)?,
    (?:i (?:need|want){_SOME}|^new|^nuevo) {NOUN}, ^(?:reminders|recordatorios)(?=:| for .{{1,20}}:| para .{{1,20}}:),
    (?:recuerda|recorda|recordar|recuerde|acuerda)me(?:lo)?, ha(?:z|ce)me acordar,
    me (?:lo )?(?:recuerd[ae]s|recordas|(?:puedes|podrias|podes) recordar)(?! a (?!las? \w|medi)),
    (?:pon(?:e|er)?(?:me)?|crear?|programar?|agregar?|anade){_SOME} {NOUN}""")
# These ask for a reminder only when they come with a time.
_ALERT = any_of("""(?:ping|text|alert|nudge|notify|wake|bug) me(?: up)?, don.?t let me forget, avisa(?:r)?me,
    me avis[ae]s, despiertame, no dejes que (?:se me olvide|me olvide), ^(?:reminder|recordatorio)""")
_TRIGGER = re.compile(rf"¿?{POLITE}\b(?:(?P<remind>{_REMIND})|{_ALERT})\b")
_CLAUSE_ENDS = re.compile(r"(?:^|[,;:-]|\b(?:and|y|so|but|pero|then|also|asi que|just))[ ¿¡]*$")
_NOT_ASKED = re.compile(
    r"(?:\b(?:you|u|they|to|not|\w+n.?t|never|no|que|would|will|always|if|si|did|hit|the)|[\"“«]) ?$"
)
_LINK = re.compile(
    r"[: ]*(?:again |another(?: one)? |otra vez |otro |de nuevo |for )?"
    r"(?:(?:to|that|about|of|de que|que|q|de|para|sobre)\b)?[: ]*(?:(?:is|es) )?"
)
_REPORTS = re.compile(rf"[ ,]*{clauses.REPORTS}")
_NAMES_A_THING = re.compile(
    r"(?:(?:of|about|de) )?(?:my|our|mis?|nuestr[oa]s?)\b|(?:the|el|la|qu?e?(?! (?:tengo|hay) q)) "
)
_ASKS = re.compile(
    r"[ ,]*(?:(?:of|de) )?(?:what|where|which|who|how|if|the name|when(?: is| i| my| the|.?s| .* (?:is|are|was)$)"
    r"|qué|cu[aá]l|d[oó]nde|cuándo|si)\b"
)
_PLACEHOLDER = re.compile(
    r"(?:(?:do |hacer )?(?:again|it|that|this|then|another(?: one)?|something|me|otro|eso|esto|ello|otra vez|de nuevo"
    r"|algo|una cosa|(?:go )?off))?"
)
_SOME_TIME = re.compile(
    r"(?i)^(?:for |at a )?(?:later(?: on| time)?|luego|m[aá]s tarde)\b ?| (?:later|luego|m[aá]s tarde)$"
)
_TRAILING = re.compile(rf"(?:[\s,.;:!?]|\b(?:{COURTESY}|ok|vale|instead|and|y|so|but|pero|asi que|also|then))+$")
_UNSUPPORTED = re.compile(r"(?:between|except|unless|entre|menos|excepto|salvo)\b|and\b|y\b")
_BEFORE_A_TIME = re.compile(r"(?:again|another(?: one)?|otr[oa](?: vez)?|de nuevo)? ?(?:for|para)?")
_ONLY_ASKS = wordset("can could i need want would like to help me set up an alarm have dont forget necesito quiero")
_LIST_MARK = re.compile(r"^(?:[-*•–]|\d\d?[.)]) +")


class NewReminder(NamedTuple):
    """One reminder that was asked for."""

    what: str  # empty for "remind me tomorrow", which is about something said before
    when: Parts
    kind: Kind = "reminder"
    event: EventLink | None = None
    to: tuple[OtherMember | None, ...] = ()  # who gets it, if not only the speaker, who is None here


class Reading(NamedTuple):
    """The reminder requests found in one sentence and its continuations."""

    sentences: list[str]  # a sentence, and any following ones that add reminders to it
    requests: list[NewReminder]
    rest: list[str]  # their other clauses; empty if there are no requests


def mentions_reminding(text: str) -> bool:
    return any(trigger["remind"] for trigger in _TRIGGER.finditer(fold_aligned(text)))


def subject_of(request: Request) -> str:
    """Returns the request's words from its first thing to its last, without the time."""
    start, end = request.text.find((request.things or " ")[0]), request.text.rfind((request.things or " ")[-1])
    if len(request.things) < 2 or not 0 <= start < end:
        subject = " ".join(request.things)
    else:
        subject = " ".join(request.text[start : end + len(request.things[-1])].replace(request.when, "").split())
    return "" if _PLACEHOLDER.fullmatch(fold_aligned(subject)) or not content_words(subject) else subject


def without_lists(text: str, calendar: Calendar) -> str:
    """Rewrites each list under "remind me:" as one request, or as one per line if the lines give times."""
    lines, written = text.split("\n")[::-1], []
    while lines:
        heading = lines.pop()
        items = _items_under(heading.strip(), lines, calendar) if len(heading) < 200 else []
        if any(find(item, calendar) for item in items):
            written += [f"{heading.rstrip(': ')}: {item}" for item in items]
        else:
            written.append(f"{heading} {', '.join(items)}" if items else heading)
    return "\n".join(written)


def find_requests(text: str, calendar: Calendar) -> list[Reading]:
    """Parses the text sentence by sentence. A sentence over the length limit yields no requests."""
    readings, earlier = list[Reading](), ""
    for sentence in sentences(text):
        said = _LIST_MARK.sub("", sentence) if len(sentence) <= LIMITS["fact"] else ""
        previous = readings[-1].requests[-1] if readings and readings[-1].requests else None
        continues, added = clauses.after_conjunction(said)
        if previous and not _TRIGGER.search(fold_aligned(said)) and clauses.is_another(said, calendar):
            requests, rest = _read_sentence(f"remind me {added}", calendar, earlier)
            first = requests[0] if requests else None
            if first and first.what == earlier and not continues and clauses.completes(previous.when, first.when):
                previous = NewReminder(earlier, previous.when | requests.pop(0).when)  # "Remind me to call. At 10."
                readings[-1].requests[-1] = previous
            timed = [each._replace(when=each.when or previous.when) for each in requests]
            readings[-1].requests.extend(_with_shared_times([previous, *timed])[1:])
            readings[-1].rest.extend(rest)
            readings[-1].sentences.append(sentence)
        else:
            requests, rest = _read_sentence(said, calendar, earlier)
            shared = _with_shared_times([previous, *requests])[1:] if previous and continues else requests
            readings.append(Reading([sentence], shared, rest))
        earlier = readings[-1].requests[-1].what if readings[-1].requests else said.rstrip(".!")
    return readings


def own_triggers(sentence: str, calendar: Calendar) -> list[int]:
    """Returns where each "remind me" or the like starts."""
    return [each.start() for each in _triggers(sentence, calendar)]


def read_for_another(text: str, given: Parts, calendar: Calendar) -> tuple[list[NewReminder], list[str]]:
    """Reads what follows "remind Luis". Returns the reminders, and the remarks, which are no part of them."""
    items, asides = clauses.split(tidied(text), calendar, is_strict=True)
    found = _with_shared_times(_requests([*map(tidied, items)], given, "", calendar))
    return [each._replace(what=with_its_conjunction(each.what.lstrip("-– "), text)) for each in found], asides


def with_its_conjunction(what: str, said: str) -> str:
    """Puts back the "que" that was said before "llame al médico", which is no sentence without it."""
    opening = re.escape(what.partition(" ")[0])
    return f"que {what}" if what and re.search(rf"(?i)(?<!hay )(?<!tiene )\bq(?:ue)? {opening}\b", said) else what


def _triggers(sentence: str, calendar: Calendar) -> list[re.Match[str]]:
    return [each for each in _TRIGGER.finditer(fold_aligned(sentence)) if _is_a_command(each, sentence, calendar)]


def _items_under(heading: str, lines: list[str], calendar: Calendar) -> list[str]:
    """Pops and returns the list items that belong to the heading. `lines` is in reverse order."""
    opening = without_lead_in(heading)
    if _LIST_MARK.match(heading) or not ((trigger := _TRIGGER.search(fold_aligned(opening))) and trigger["remind"]):
        return []
    asked = opening[trigger.end() :]
    is_bare = not trigger.start() and _LINK.fullmatch(fold_aligned(without(asked, find(asked, calendar))))
    items: list[str] = []
    while lines and len(line := lines[-1].strip()) < LIMITS["fact"] and not mentions_reminding(line):
        item, is_marked = _LIST_MARK.sub("", line), bool(_LIST_MARK.match(line))
        if heading.endswith(":") and (is_marked or not (line or items)):
            belongs = True
        elif heading.endswith(":") or is_bare:
            belongs = bool(tidied(item)) and not line.startswith("--") and clauses.is_a_thing_to_do(item)
        else:  # things to pack or to buy
            belongs = is_marked and heading[-1].isalnum() and clauses.is_a_thing_to_do(item)
            belongs = belongs and not find(item, calendar)
        if not belongs:
            break
        lines.pop()
        items += [item] * bool(item)
    return items


def _read_sentence(sentence: str, calendar: Calendar, earlier: str) -> tuple[list[NewReminder], list[str]]:
    """Returns the requests and the other clauses. `earlier` is the subject for "remind me an hour before"."""
    if not (triggers := _triggers(sentence, calendar)):
        return [], []
    before, given = tidied(_after_greeting(sentence[: triggers[0].start()])), Parts()
    if (phrases := find_joined(before, calendar)) and not without(before, phrases):
        given, before = phrases[0].parts, ""  # "tomorrow at 9, remind me ..."
    before = "" if _ONLY_ASKS.issuperset(words(before)) else before  # "help me set a reminder ..."
    requests, rest = list[NewReminder](), [before]
    for trigger, end in zip(triggers, [*(each.start() for each in triggers[1:]), len(sentence)], strict=True):
        after = tidied(sentence[trigger.end() : end])
        items, asides = clauses.split(after, calendar)
        found = _requests([*map(tidied, items)], given, requests[-1].what if requests else before or earlier, calendar)
        if re.search("wake|despierta", trigger[0]):
            found = [each._replace(when=_in_the_morning(each.when)) for each in found]
        # With no time, "remind me my locker number" and "recuérdame que talla uso" are questions.
        is_asked = found[0].when or (trigger["remind"] and not _NAMES_A_THING.match(fold_aligned(after).strip(" ,")))
        if is_asked and not _ASKS.match(after.lower()):
            requests, rest, given = requests + found, rest + asides, Parts()
        else:
            rest.append(tidied(sentence[trigger.start() : end]))
    return _with_shared_times(requests), [each for each in rest if each]


def _requests(items: Sequence[str], given: Parts, topic: str, calendar: Calendar) -> list[NewReminder]:
    """Parses each item. An item that is only a time is another reminder for the neighbouring item's subject."""
    requests = [_request(item, Parts() if place else given, calendar) for place, item in enumerate(items)]
    last_named = max((place for place, each in enumerate(requests) if each.what), default=-1)
    groups, has_subject, ends_with_time = [list[NewReminder]()], False, False
    for place, (item, request) in enumerate(zip(items, requests, strict=True)):
        is_one_more = ends_with_time or place > last_named or re.match("again|otra vez|de nuevo", fold_aligned(item))
        if has_subject and (request.what or not is_one_more):
            groups.append([])
            has_subject = False
        groups[-1].append(request)
        if request.what:
            has_subject, ends_with_time = True, not item.endswith(request.what)
    return [each for group in groups for each in _for_one_subject(group, topic, calendar)]


def _for_one_subject(group: Sequence[NewReminder], topic: str, calendar: Calendar) -> list[NewReminder]:
    named = next((each.what for each in group if each.what), "")
    event = next((each.parts for each in find_joined(named or topic, calendar)), Parts())
    times = [each.when for each in group]
    places = range(len(times))
    for place, neighbour in (*zip(places[1:], places, strict=False), *zip(places[-2::-1], places[::-1], strict=False)):
        times[place] = _completed_by(times[neighbour], times[place])
    for place, when in enumerate(times):
        if when.ahead or (not named and when.clocks and not when.gives_the_days):
            times[place] = when | (replace(event, clocks=()) if when.clocks else event)
    return [NewReminder(named or topic, when) for when in times]


def _completed_by(other: Parts, when: Parts) -> Parts:
    """Fills in what `when` lacks from `other`: in "on Monday and Thursday at 6", Monday gets the hour."""
    if when.ahead and when.ahead > timedelta():
        return when
    when = with_days_of(other, when) | Parts(until=other.until, zone=other.zone)
    if other.repeat and not other.repeat.weekdays and other.repeat.unit in ("week", "month", "year"):
        when |= Parts(repeat=replace(other.repeat, nth=None))  # "the 1st and the 15th of every month"
    if when.clocks or when.day_parts or when.after:
        return when
    return when | Parts(clocks=other.clocks, day_parts=other.day_parts, after=other.after if when.ahead else None)


def _with_shared_times(requests: Sequence[NewReminder]) -> list[NewReminder]:
    """Carries days forward: in "call the bank tomorrow at 10 and email Raul at 2", both are tomorrow."""
    shared = [*requests[:1]]
    for what, when, *_ in requests[1:]:
        last = shared[-1]
        if when.ahead and when.ahead < timedelta() and not (when.clocks or when.gives_the_days):  # "an hour later"
            when = replace(last.when, ahead=when.ahead + (last.when.ahead or timedelta()))
        elif when:
            when = with_days_of(last.when, when)
        if last.when.clocks and when.clocks and when.day == last.when.day and not (when.day_parts or when.ahead):
            when = replace(when, clocks=(_not_before(last.when, when.clocks[0], what == last.what), *when.clocks[1:]))
            if what == last.what and last.when.clocks[0].resolve("pm") == when.clocks[0].resolve():
                shared[-1] = NewReminder(what, _in_the_morning(last.when))  # the first of "at 8 and at 8pm"
        shared.append(NewReminder(what, when))
    return shared


def with_days_of(other: Parts, when: Parts) -> Parts:
    """Gives `when` the day or the repeat of `other`, unless it has its own."""
    if when.gives_the_days or when.repeat or (other.repeat and other.repeat.is_under_a_day):
        return when
    return when | replace(other, clocks=(), day_parts=(), after=None, ahead=None, zone="", is_impossible=False)


def _not_before(earlier: Parts, clock: Clock, is_same_subject: bool) -> Clock:
    """Reads an ambiguous hour as pm where order implies it: "at 8" after "at 3pm", or the second of "at 8 and 8"."""
    first = earlier.clocks[-1].resolve(earlier.day_part)
    is_too_early = clock.resolve() <= first < clock.resolve("pm")
    return clock._replace(part="pm") if is_too_early and (is_same_subject or first.hour >= 12) else clock


def _in_the_morning(when: Parts) -> Parts:
    return replace(when, day_parts=("morning",)) if when.clocks and not when.day_parts else when


def _is_a_command(trigger: re.Match[str], sentence: str, calendar: Calendar) -> bool:
    """Whether the trigger words ask for a reminder. In "my kids wake me up at 5" they do not."""
    lead = sentence[: trigger.start()]
    if _NOT_ASKED.search(fold_aligned(lead)):
        return False
    rest = _after_greeting(without(lead, find(lead, calendar)) + " ")
    if _CLAUSE_ENDS.search(fold_aligned(rest)):
        return True
    statement = parse(rest)
    is_a_subject = statement.verb_at is None and rest.strip() == _after_greeting(lead).strip()
    return bool(trigger["remind"]) and not is_a_subject and lexicon.PREPOSITIONS.isdisjoint(statement.words[-1:])


def _request(text: str, when: Parts, calendar: Calendar) -> NewReminder:
    chosen = _times_of_the_reminder(text, find_joined(text, calendar), when)
    for each in chosen:
        when |= each.parts
    what = re.sub(r"(?i)^(?:for|para)$", "", tidied(without(text, chosen)).lstrip(" ,:"))
    if chosen and _UNSUPPORTED.match(fold_aligned(what)):  # better to ask than to set half of it
        when, what = IMPOSSIBLE, what.partition(" to ")[2] or what
    what = _SOME_TIME.sub("", what) if not when else what
    what = what[len(link[0]) :] if (link := _LINK.match(fold_aligned(what))) else what
    is_unnamed = _PLACEHOLDER.fullmatch(fold_aligned(what))
    return NewReminder("" if is_unnamed else what.replace(" ,", ",").replace(" :", ":"), when)


def _times_of_the_reminder(text: str, phrases: Sequence[Phrase], given: Parts) -> list[Phrase]:
    """Picks the time phrases that schedule the reminder: "tomorrow" in "tomorrow, to book a table for Friday"."""
    folded = fold_aligned(text)
    leading = [each for each in phrases[:1] if _BEFORE_A_TIME.fullmatch(folded[: each.start].strip(" ,:"))]
    free = clauses.own_times(text, phrases)
    if leading or given:  # then only the very last words, or the first after a colon, may add to it
        is_reported = _REPORTS.match(folded, leading[0].end if leading else 0)
        free = [each for each in free if not is_reported and (each.end == len(text) or _is_after_colon(folded, each))]
    chosen, when = [], given
    for each in [*leading, *reversed(free)]:
        if each not in chosen and clauses.completes(when, each.parts):
            chosen.append(each)
            when |= each.parts
    return chosen


def _is_after_colon(folded: str, phrase: Phrase) -> bool:
    return folded[: phrase.start].endswith(": ")


def _after_greeting(text: str) -> str:
    """Returns the text without a leading "hey" or the like."""
    return without_lead_in(text + "#")[:-1]


def tidied(text: str) -> str:
    text = text.strip(" ¿¡")
    trailing = _TRAILING.search(fold_aligned(text), max(0, len(text) - 60))
    return text[: trailing.start()] if trailing else text
