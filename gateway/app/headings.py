"""Reads a heading, such as a mail's subject, together with the text under it."""

from gateway.base.inputs import LIMITS
from gateway.nlp import commands
from gateway.nlp.parsing.statement import parse
from gateway.reminders.new_reminders import mentions_reminding
from layers.words import content_words, words

# A body made only of these words, such as "see subject", just refers to its heading.
_POINTER_WORDS = frozenset(
    """
    remember note save keep mind see subject above fyi thanks thank cheers hi hello dont forget
    recuerda recuerdalo acuerdate apunta apuntalo anota anotalo guarda guardalo ver asunto gracias favor porfa hola
    """.split()
)


def under_heading(heading: str, text: str) -> str:
    """Joins a heading and its text. A mere label, such as "Note", is left out unless the text needs it."""
    if not text or not heading:
        return text or heading
    if {*words(heading)} <= {*words(text[: LIMITS["message"]])}:
        return text
    is_pointer = len(text) < 100 and set(content_words(text)) <= _POINTER_WORDS
    if is_pointer and len(words(heading)) > 1:
        return f"{heading}\n\n{text}"
    if _is_a_value(text) and (len(text.split()) <= 2 or not says_something(heading)):
        return f"{heading}: {text}"  # "Wifi password" above "Purple55Rain"
    return f"{heading}\n\n{text}" if says_something(heading) else text


def _is_a_value(text: str) -> bool:
    if len(text) > 60 or "\n" in text or "?" in text or len(text.split()) > 6:
        return False
    is_a_name = len(text.split()) > 1 and text.istitle()
    return is_a_name or (any(map(str.isdigit, text)) and (len(text.split()) <= 2 or not says_something(text)))


def says_something(heading: str) -> bool:
    """Whether the heading is a statement or a request ("I moved to Porto"), not a label ("New address")."""
    is_a_clause = parse(heading).verb_at is not None and len(heading.split()) > 2
    return is_a_clause or len((commands.to_remember(heading) or "").split()) > 1 or mentions_reminding(heading)
