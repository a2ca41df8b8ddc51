"""Extracts a speaker's own sentences from a coding session's message, without code, logs or pasted text."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from gateway.base.redaction import FORGOTTEN, REDACTED
from gateway.nlp import locales
from gateway.nlp.messages.quotations import own_words
from gateway.nlp.parsing.clauses import sentences
from layers.fact import RULE
from layers.words import fold

MOST_SENTENCES, LONGEST_SENTENCE = 80, 500
LONGEST_TYPED = 2_000  # past its first paragraph, a longer prompt is taken to be pasted

_WRITING = locales.phrases("sessions.documents")
_ANY_TEXT = locales.phrases("sessions.texts")
_WORKS_ON = locales.phrases("sessions.work_on")
_RULES = locales.phrases("sessions.rules")
# All that follows "here is the README:" is someone else's, but not what follows "follow these rules:".
_PASTED = re.compile(
    rf"\b{_WRITING}(?:(?: [^\s:]+){{0,6}} ?:\s*\n| ?: |\s*\n(?=\s*\d\.)).*"
    rf"|^(?![^\n]*\b{_RULES}\b)(?P<before>[^\n]*?)\b{_ANY_TEXT}(?: [^\s:]+){{0,6}} ?:\s*\n.*"
    rf"|\A\W*(?:\w+ ){{0,2}}{_WORKS_ON} (?:th\w+|est\w+|lo siguiente)(?: \w+){{0,3}}\W?\s*\n.*",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_QUOTED = re.compile(
    r"""(?:\b(?:says|said|wrote|dice|dijo),? ["“«]|["“«](?:[^"“”«»\s]+\s+){6})[^"“”«»]*["”»]"""
    r"|<(\w[\w-]*+)[^<>]*+>.*?</\1>",
    re.DOTALL,
)
_LOGGED = re.compile(
    r"""^(?:[ ]{4}(?![ ]*[-*•\d])|\t|[ ]*(?:[|$=]|//|\d{4}-\d\d-\d\d|\[\w+\]|Traceback\b|at[ ]\S+[ ]?\(|File[ ]"
    |(?:\w*(?i:error|warning|exception)|(?i:warn|info|debug|fatal|help|hint))(?:\[\w+\])?:))""",
    re.MULTILINE | re.VERBOSE,
)
_HEADING = re.compile(r"^#{1,6} +(.*?):?$", re.MULTILINE)
_MARKUP = re.compile(r"^(?:[-*•]|\d{1,2}[.)]) +(?:\[ \] )?|\*\*")
_TO_DO = locales.phrases("sessions.to_do")
_CORRECTION, _FILLER = locales.phrases("sessions.corrections"), locales.phrases("sessions.fillers")
_LEAD_IN = re.compile(rf"(?:(?:(?P<correction>{_CORRECTION})|{_FILLER})\b[\s,.!:;—–-]*)+", re.IGNORECASE)
_TAIL = re.compile(r"(?:,? (?:please|thanks|por favor|gracias|ok))*[\s.!]*$", re.IGNORECASE)


def plainly(text: str) -> str:
    """Returns the text for pattern matching: lower case, no accents, and no punctuation but commas."""
    return " ".join(re.sub(r"[^\w,]+", " ", re.sub("['’]", "", fold(text))).split())


@dataclass(frozen=True)
class Sentence:
    """One sentence of a coding session, in the speaker's own words."""

    wording: str  # as it stands in the message
    text: str  # without "no," or "also"
    listed_as: str = ""  # "task" or "rule", where its list's heading says so
    is_a_correction: bool = False  # it opened with "no," or the like

    @cached_property
    def plain(self) -> str:
        return plainly(self.text)

    @property
    def is_question(self) -> bool:
        return self.text.endswith("?") or self.text.startswith("¿")

    @property
    def capitalised(self) -> str:
        """The text with a capital first letter, unless it starts with a path or the like, where case matters."""
        is_a_word = re.match(r"[^\W\d_]+(?:['’]\w+)?[,:]?(?: |$)", self.text) and self.text.split()[0].islower()
        return self.text[0].upper() + self.text[1:] if is_a_word else self.text


def without_command(prompt: str) -> str:
    """Returns the arguments of a slash command, or else the whole prompt."""
    return re.sub(r"\A/[\w:-]+\s", "", prompt)


def sentences_of(message: str, speaker: str) -> list[Sentence]:
    # A quotation ends what its heading introduced, so the words after it are the speaker's again.
    text = own_words(re.sub(r":\s*\n(?=>)", ".\n", without_command(message)))[:20_000]
    text = _QUOTED.sub(f" {REDACTED} ", _PASTED.sub(r"\g<before>", text))
    # Agents use headings in their own reports. In the owner's message, a heading starts pasted text.
    text = _HEADING.split(text)[0] if speaker == "owner" else _HEADING.sub(r"\1:", text)
    paragraphs = re.split(r"\n\s*\n", text)
    paragraphs = paragraphs[:1] if speaker == "owner" and len(text) > LONGEST_TYPED else paragraphs
    text = "\n".join(each[: logged.start()] if (logged := _LOGGED.search(each)) else each for each in paragraphs)
    found, heading = [], ""
    for wording in islice(sentences(text), MOST_SENTENCES):
        bare = _MARKUP.sub("", wording)
        heading = heading if wording.startswith(("- ", "* ", "• ")) or wording[0].isdigit() else ""
        rest = bare[lead.end() if (lead := _LEAD_IN.match(bare[:200])) else 0 :]
        if rest.endswith(":"):
            heading = fold(rest)
        elif len(rest) <= LONGEST_SENTENCE and REDACTED not in rest and FORGOTTEN not in rest:
            rest = rest[: tail.start()] if (tail := _TAIL.search(rest)) else rest
            rest = re.sub(r"^not to\b", "don't", rest)  # after "I told you"
            sentence = Sentence(wording, rest, _listed_as(heading, rest), bool(lead and lead["correction"]))
            if any(map(str.isalnum, rest)):
                found.append(sentence)
    return found


def _listed_as(heading: str, item: str) -> str:
    if re.match(rf"{_TO_DO}:", heading or fold(item)):
        return "task"
    lists_rules = re.search(rf"\b{_RULES}\b", heading) and not re.search(r"\b(?:valida|business|negocio)", heading)
    return RULE if lists_rules else ""
