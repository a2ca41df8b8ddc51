"""Asks for the detail that a request lacks, and takes the next message as the answer.

A handler calls `ask_for`. On the next turn, `handle_answer` puts the request back in `turn.requests`, with the detail
filled in. The reply's `Details` holds only ids and offsets, so the request is read again from the stored messages.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal, cast

from gateway.base.owner_zone import OwnerZone
from gateway.base.redaction import FORGOTTEN
from gateway.base.translator import Translator
from gateway.chat.off_record import status_of_stored
from gateway.chat.turn import Turn
from gateway.models.labels import Intent
from gateway.nlp import commands, lexicon
from gateway.nlp.messages.forget_requests import requests_in
from gateway.nlp.messages.quotations import own_words
from gateway.nlp.messages.requests import Request, read_request
from gateway.nlp.parsing.statement import parse
from gateway.nlp.when.parts import Calendar
from gateway.nlp.when.phrases import calendar_at, find, fold_aligned, without
from gateway.nlp.when.spans import in_full, read_time
from gateway.reminders import changes, clauses
from gateway.reminders.new_reminders import mentions_reminding
from gateway.reminders.timers import kind_named
from gateway.store.store import Store
from layers.fact import now
from layers.words import words

Detail = Literal["things", "list_name", "when", "new", "consent"]  # a field of `Request`, or a yes

LONGEST_ANSWER = 300
TIME_ANSWERS_WITHIN = timedelta(days=1)  # a bare time can be nothing else, so it may come later than other answers

_SPANS = ("list_name", "when", "new", "event")
_OPEN_QUESTION = ("awaits", "intent", "said_in", "span", "marks", "wanted", "listed", "list_id")
_NEVER_MIND = re.compile(
    r"(?:(?:no|nah|oh|ok|actually|mejor)\b[ ,]*)*(?:no|nah|nope|never ?mind|nvm|nothing|cancel(?: it| that)?"
    r"|forget (?:about )?it|leave it|skip it|(?:it )?doesn.?t matter|nada|dejalo|olvidalo|cancela(?:lo|r)?|da igual"
    r"|no importa)(?:[ ,]+(?:then|thanks|gracias))?\W*"
)
_PLEASANTRY = re.compile(r"(?:(?:ok(?:ay)?|vale|thanks|thank you|thx|gracias|hm+|um+|lol|jaja\w*)\b\W*)*")
_OPENING = re.compile(
    r"(?i)^(?:(?:it['’]?s|es) )?(?:to|about|that|(?:i )?(?:have|need) to|(?:que )?(?:tengo|hay) qu?e?|(?:de )?que|de"
    r"|para|sobre)\s+"
)
_BETWEEN_ITEMS = re.compile(r"\s*(?:\n|, |\s(?:and|y|&)\s)\s*(?:(?:and|y)\s)?")
_OTHER_INTENTS = ("question", "forget", "correct", "undo", "help", "clock", "summary.", "agenda.free", "timer")
_OTHER_OPERATIONS = (".read", ".remove", ".clear", ".change", ".skip")


def ask_for(turn: Turn, request: Request, detail: Detail, phrase: str, **values: object) -> None:
    """Says the phrase, which asks for the detail. The handler still calls `turn.take`."""
    turn.say(phrase, (), **values)
    if turn.answered and turn.previous:  # it has been completed once, and lacks something else
        before = turn.previous.details
        said_in, span, wanted = (*before.said_in, turn.message.id), before.span, before.wanted
        marks = before.marks
    else:
        is_reworded = bool(turn.wording) and request.text not in turn.wording
        request = replace(request, text=turn.wording) if is_reworded else request
        start = turn.message.text.find(request.text)
        span = (start, start + len(request.text)) if start >= 0 else (0, len(turn.message.text))
        said_in, wanted = (turn.message.id,), ()
        marks = _marks(request) if (turn.prepared or is_reworded) and start >= 0 else None
    turn.note(awaits="detail", intent=request.intent, said_in=said_in, span=span, marks=marks, wanted=(*wanted, detail))


@dataclass(frozen=True)
class MissingDetails:
    """The first handler. A message that is plainly not an answer is left as it is."""

    store: Store
    zone: OwnerZone

    def handle_answer(self, turn: Turn) -> None:
        if not (turn.previous and turn.previous.details.awaits == "detail" and len(turn.text) <= LONGEST_ANSWER):
            return
        if turn.recent and is_never_mind(turn.text):
            turn.say("request_dropped")
            turn.is_done = turn.only_asks = True
            return
        if turn.recent and turn.previous.details.wanted[-1] != "consent" and _is_a_pleasantry(turn.text):
            asked = turn.previous.details  # "OK" in reply would let the owner think that it was done
            turn.say("still_asking")
            turn.note(**{name: getattr(asked, name) for name in _OPEN_QUESTION})
            turn.is_done = turn.only_asks = True
            return
        detail, calendar = turn.previous.details.wanted[-1], calendar_at(turn.message.at, self.zone, turn.text)
        if not (request := self._open_request(turn, calendar)):
            return
        first = turn.requests[0].text if turn.requests[1:] else ""
        is_for_a_reminder = turn.recent and detail == "when" and request.intent in ("reminder.add", "timer")
        if _is_an_answer(turn, request, detail, calendar):
            answer, rest = turn.text, ""
        elif is_for_a_reminder and changes.only_a_time(first.rstrip(","), calendar):
            answer, rest = first.rstrip(","), turn.text.replace(first, "\n", 1)  # "at 5, and add milk"
        else:
            return
        request = _completed(request, detail, answer, calendar)
        if detail == "when" and not rest:  # "6:10 am" is in no language
            turn.translator = Translator(turn.previous.details.language)
        turn.text, turn.prepared, turn.answered = request.text + rest, [request], detail

    def _open_request(self, turn: Turn, calendar: Calendar) -> Request | None:
        """Returns the request as far as it has been given, or None if any of it has been forgotten."""
        assert turn.previous
        asked = turn.previous.details
        texts = [status_of_stored(each).text if (each := self.store.message(key)) else "" for key in asked.said_in]
        if not all(texts) or any(FORGOTTEN in each for each in texts):
            return None
        text, intent = texts[0][slice(*asked.span)], cast(Intent, asked.intent)
        is_tagged = asked.marks is None and turn.nlp.available
        request = read_request(text, turn.nlp) if is_tagged else _marked(text, asked.marks or ())
        request = replace(request, intent=intent, intents={intent: 1.0})
        for detail, answer in zip(asked.wanted, texts[1:], strict=False):
            request = _completed(request, detail, own_words(answer), calendar)
        return request


def is_never_mind(text: str) -> bool:
    return bool(_NEVER_MIND.fullmatch(fold_aligned(text)))


def _is_a_pleasantry(text: str) -> bool:
    return bool(text and _PLEASANTRY.fullmatch(fold_aligned(text)))


def _marks(request: Request) -> tuple[tuple[str, int, int], ...]:
    """Returns where a language model's arguments are in the text, since the tagger may not find them again."""
    values = [*(("things", each) for each in request.things), *((name, getattr(request, name)) for name in _SPANS)]
    return tuple(
        (name, at, at + len(words)) for name, words in values if words and (at := request.text.find(words)) >= 0
    )


def _marked(text: str, marks: Sequence[tuple[str, int, int]]) -> Request:
    things = tuple(text[start:end] for name, start, end in marks if name == "things")
    spans = {name: text[start:end] for name, start, end in marks}
    return Request(text, "chatter", {}, things, *(spans.get(name, "") for name in _SPANS))


def _is_an_answer(turn: Turn, request: Request, detail: str, calendar: Calendar) -> bool:
    assert turn.previous
    text, area = turn.text, request.intent.partition(".")[0]
    if detail == "consent":
        return bool(turn.recent and commands.yes_or_no(text))
    if detail in ("when", "new") and (_is_a_time(turn, calendar) or (area == "timer" and text.isdecimal())):
        return now() - turn.previous.at <= TIME_ANSWERS_WITHIN
    if detail == "when" or (detail == "new" and area not in ("list", "task")) or not turn.recent:
        return False
    is_command = requests_in(text).undo or mentions_reminding(text) or commands.to_remember(text) is not None
    is_small_talk = commands.is_greeting(text) or commands.yes_or_no(text)
    if is_command or is_small_talk or "?" in text or not (_OPENING.match(text) or clauses.is_a_thing_to_do(text)):
        return False
    return not any(_is_another_request(each, request, detail) for each in turn.requests)


def _is_a_time(turn: Turn, calendar: Calendar) -> bool:
    """A time with a word or two more counts too, unless those make it a request: "anything tomorrow?"."""
    if changes.only_a_time(turn.text, calendar):
        return True
    when = read_time(turn.text, calendar)
    is_a_range = (
        (when.is_range or when.ends) and len(turn.text.split()) <= 8 and lexicon.VERBS.isdisjoint(words(turn.text))
    )
    is_a_request = any(
        each.chance("question", "agenda.read", "agenda.free", "list.", "timer") > 0.5
        or (each.things and each.chance("agenda.add", "task.add", "fact") > 0.4)
        for each in turn.requests
    )
    return bool(is_a_range or changes.only_a_time(turn.text, calendar, loosely=True)) and not is_a_request


def _is_another_request(said: Request, asked: Request, detail: str) -> bool:
    """A word or two is an answer whatever it looks like: "dentist" and "call mom" are no requests here."""
    if asked.intent in ("reminder.add", "task.add") and said.intent.endswith(
        (".remove", ".change")
    ):  # "cancel the gym" is a task
        return bool(said.list_name or kind_named(said.text) or said.new)
    has_no_question_word = (lexicon.QUESTION_WORDS | lexicon.AUXILIARIES).isdisjoint(words(said.text))
    if said.intent == "question" and has_no_question_word and parse(said.text).verb_at is None:
        return False  # "the library books" would be a question only if nothing had been asked
    if said.intent in ("undo", "help") or len(said.text.split()) > 2:
        is_other = said.intent.startswith(_OTHER_INTENTS) or said.intent.endswith(_OTHER_OPERATIONS)
        is_whole = detail == "things" and bool(said.list_name and (said.things or asked.intent == "list.add"))
        is_a_sentence = "," not in said.text if asked.intent == "list.add" else len(said.text.split()) > 3
        is_fact = said.intent == "fact" and is_a_sentence and not _OPENING.match(said.text)
        chance = max(said.intents[said.intent], said.chance("list.", "task.") if is_whole else 0)
        return (is_other or is_whole or is_fact) and chance > 0.8
    return False


def _completed(request: Request, detail: str, answer: str, calendar: Calendar) -> Request:
    """Returns the request with the answer in its place, and at the end of its text."""
    if detail == "consent":
        return request
    answer = answer.strip(" .!")
    if detail in ("when", "new") and not request.intent.startswith("list.") and re.fullmatch(r"\d\d?", answer):
        answer = f"{answer} minutes" if kind_named(request.text) == "timer" else f"at {answer}"
    request = replace(request, text=f"{request.text.rstrip(' .!?')} {answer}")
    if detail == "list_name":
        return replace(request, list_name=answer)
    if request.intent.startswith("list."):
        items = filter(None, _BETWEEN_ITEMS.split(re.sub(r"(?i)^(?:add|put|añade|agrega|pon|apunta)\s+", "", answer)))
        return replace(request, new=answer) if detail == "new" else replace(request, things=tuple(items))
    if detail == "new":
        return replace(request, new=answer)
    phrases = find(answer, calendar)
    said = answer if detail == "when" else " ".join(answer[each.start : each.end] for each in phrases)
    if detail == "things" and (subject := re.sub("(?i)^it['’]?s ", "", _OPENING.sub("", without(answer, phrases)))):
        request = replace(request, things=(subject,))
    if not (given := read_time(said, calendar)):
        return request
    # The answer replaces the times that it clashes with: "tomorrow" stays beside "at 5", but not beside "Friday".
    before = in_full(request.when, calendar)
    kept = (each for each in find(before, calendar) if clauses.completes(given, each.parts) or each.parts.ahead)
    return replace(request, when=" ".join([*(before[a:b] for a, b, parts in kept if not parts.is_impossible), said]))
