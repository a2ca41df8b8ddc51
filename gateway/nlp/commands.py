"""Recognises explicit requests, such as "remember that" and "off the record", and some fixed kinds of question."""

import re
from typing import Literal

from gateway.nlp import locales
from layers.words import words

PLEASE = locales.phrases("commands.please")
_POLITE = rf"¿?(?:(?:{PLEASE}|(?:can|could|would) (?:you|u)|puedes|podr[ií]as)[ ,]+)*"
_REMEMBER = locales.phrases("commands.remember")

_TO_REMEMBER = re.compile(rf"{_POLITE}{_REMEMBER}\b[ ,:]*(?:(?:that|this|que|q|esto)\b[ ,:]*)?", re.IGNORECASE)
_PRIVATELY = locales.phrases("commands.privately")
_IN_PRIVATE = re.compile(
    rf"^{_POLITE}{_PRIVATELY}(?: *[:,.]| but| pero)+ *|[,.] *{_POLITE}{_PRIVATELY}\W*$", re.IGNORECASE
)

_OFF = "|".join(
    [
        locales.phrases("commands.off_the_record"),
        r"(?:don['’]?t|do not) (?:save|store|record) (?:any of )?this(?= but| *[^\w ]| *$)",
        r"no lo guardes(?=[,:] ?\w| pero)",
    ]
)
_OFF_THE_RECORD = re.compile(
    rf"[(\[]?{_POLITE}(?:(?:this is|that['’]?s|keep (?:this|it|that)|let['’]?s go|go|esto es|esto va) )?"
    rf"\b(?:{_OFF})\b(?: (?:now|{PLEASE}))?[\s,:.!)\]-]*",
    re.IGNORECASE,
)
_ON = locales.phrases("commands.on_the_record")
_ON_THE_RECORD = re.compile(
    rf"(?:(?:ok|okay|vale),? )?(?:we['’]?re |go )?{_ON}(?: (?:again|now|{PLEASE}))*(?:[,.:!]+ *|$)", re.IGNORECASE
)
_WHAT_IS_KNOWN = re.compile(
    r"(?:what (?:all |else )?do (?:you|u) (?:know|remember)|qu?[eé]? (?:m[aá]s )?(?:sabes|recuerdas))"
    r"(?: (?:about me|de m[ií]|sobre m[ií]))?(?: so far)?\W*$",
    re.IGNORECASE,
)
_KNOWN_OF = re.compile(
    r"(?:what (?:all |else )?do (?:you|u) know about|qu?[eé]? (?:m[aá]s )?sabes (?:de|sobre)) (.+)", re.I
)
_WHEN_TOLD = re.compile(
    r"(?:when did i (?:tell (?:you|u)|say|mention)|cu[aá]ndo te (?:lo )?(?:dije|cont[eé]))\b"
    r"(?: (?:about|that|this|it|que|lo del?|eso|esto)\b)?(.*)",
    re.IGNORECASE,
)
_ABOUT = r"(?: (?:about|on|that|this|it|que|lo del?|eso|esto|sobre|acerca del?|del?)\b)*(?P<topic>.*)"
_WHO_SAID = re.compile(
    r"\b(?:who (?:said|says|wrote|added|shared|told (?:you|u))"
    rf"|(?:qui[eé]n|qn) (?:te )?(?:lo )?(?:dijo|dice|ha dicho|cont[oó]|puso|apunt[oó]|comparti[oó]))\b{_ABOUT}",
    re.IGNORECASE,
)
_WHAT_THEY_SAID = re.compile(
    r"\b(?:what(?: did| has| does|['’]?[sd]) (?P<name>.{1,40}?) "
    r"(?:say|said|share|shared|mention|(?:tell|told) (?:you|u))"
    r"|qu?[eé]? (?:te )?(?:dijo|dice|ha dicho|cont[oó]|puso|apunt[oó]|comparti[oó]) (?P<nombre>\w+))"
    rf"\b{_ABOUT}",
    re.IGNORECASE,
)
_WHY = re.compile(rf"\b{locales.phrases('commands.why')}\b", re.I)
_GREETING = re.compile(rf"\W{{0,3}}{locales.phrases('commands.greeting')}\b", re.I)
_TASKS = re.compile(rf"\b{locales.phrases('commands.my_tasks')}", re.IGNORECASE)
_STILL = locales.phrases("commands.still_true")
_OVER = locales.phrases("commands.no_longer_true")
_YES, _NO = (re.compile(rf"(?!please|thanks|gracias){each}(?: {each})*") for each in (_STILL, _OVER))
_BEFORE = re.compile(
    r"\b(?:(?:before|antes)(?=\W*$)|previously|previous|former|used? to(?<!do i use to)|anterior(?:mente)?"
    r"|did (?:i|we|my) .{0,40}before|\w+(?:[ií]a|aba) antes)\b",
    re.IGNORECASE,
)
# What is excluded: nothing; this prompt and its replies; the next exchange too; or only the replies.
Exclusion = Literal["", "exchange", "next", "private"]


def to_remember(text: str) -> str | None:
    """Returns the text after an opening "remember that", or None if there is no such request."""
    found = _TO_REMEMBER.match(text)
    return text[found.end() :].rstrip("? ") if found else None


def off_the_record(text: str) -> str | None:
    """Returns the text without "off the record" (empty if that was all), or None if there is no such request."""
    found = re.search(_OFF, text, re.IGNORECASE)
    if not found:
        return None
    start = max(0, found.start() - 50)
    return (text[:start] + _OFF_THE_RECORD.sub("", text[start:], count=1)).strip()


def back_on_the_record(text: str) -> str | None:
    """Returns the text after "back on the record", or None if there is no such request."""
    found = _ON_THE_RECORD.match(text)
    return text[found.end() :] if found else None


def in_private(text: str) -> tuple[str, bool]:
    """Returns the text without "keep this private", and whether that request was there."""
    rest, count = _IN_PRIVATE.subn("", text)
    return rest, bool(count)


def asks_what_is_known(question: str) -> bool:
    return bool(_WHAT_IS_KNOWN.search(question))


def asks_all_about(question: str) -> str:
    """Returns the X of "what do you know about X?", or "" for any other question."""
    found = _KNOWN_OF.search(question)
    return found[1].strip(" ?") if found else ""


def asks_for_tasks(question: str) -> bool:
    return bool(_TASKS.search(question))


def asks_when_told(question: str) -> str | None:
    """Returns the X of "when did I tell you X?": empty if X is "that", and None for any other question."""
    found = _WHEN_TOLD.search(question)
    return found[1].strip(" ?") if found else None


def asks_who_said(question: str) -> str | None:
    """Returns the X of "who said X?": empty if X is "that", and None for any other question."""
    found = _WHO_SAID.search(question)
    return found["topic"].strip(" ?") if found else None


def asks_what_they_said(question: str) -> tuple[str, str]:
    """Returns the name and the topic of "what did Ana say about the boiler?". Either may be empty."""
    found = _WHAT_THEY_SAID.search(question)
    return (found["name"] or found["nombre"], found["topic"].strip(" ?")) if found else ("", "")


def asks_why(question: str) -> bool:
    """Whether the question asks for a reason or about a decision."""
    return bool(_WHY.search(question))


def asks_about_before(question: str) -> bool:
    return bool(_BEFORE.search(question))


def is_greeting(text: str) -> bool:
    return bool(_GREETING.match(text))


def yes_or_no(text: str) -> bool | None:
    """Parses the answer to "is it still true?". Returns None if it is neither yes nor no."""
    answer = " ".join(words(text))
    return True if _YES.fullmatch(answer) else False if _NO.fullmatch(answer) else None


def exclusion_after(prompt: str, *, was_announced: bool) -> Exclusion:
    """Returns what to exclude from a coding session's archive, from this prompt on.

    `was_announced` means that the previous prompt was only "off the record".
    """
    if (rest := off_the_record(prompt)) is not None:
        return "exchange" if rest else "next"
    if was_announced:
        return "exchange"
    return "private" if in_private(prompt)[1] else ""


def is_kept(exclusion: Exclusion, speaker: str) -> bool:
    """Whether a message of this speaker is archived while the exclusion holds."""
    return not exclusion or (exclusion, speaker) == ("private", "owner")
