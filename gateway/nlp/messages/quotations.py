"""Separates the owner's own words from what a message quotes."""

import re

from gateway.base.redaction import CONTEXT
from gateway.nlp import lexicon
from gateway.nlp.parsing.statement import parse

_QUOTED_OR_FORWARDED = re.compile(
    rf"{CONTEXT}|^```.*?(?:^```|\Z)|^[ \t]*>[^\n]*"
    r"|^[- ]*(?:begin )?(?:forwarded message|mensaje reenviado|original message|mensaje original)[-: ]*$.*",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_QUOTATION = re.compile(r"""["“«][^"“”«»]{1,2000}["”»]|(?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,500}['’](?!\w)""")


def own_words(message: str) -> str:
    """Returns the message without quoted lines, code blocks, forwarded text and recalled context."""
    return _QUOTED_OR_FORWARDED.sub("", message).strip()


def without_quotations(text: str) -> str:
    """Replaces quoted first-person sentences with "...", since someone else said them."""
    return _QUOTATION.sub(_mask_if_speech, text)


def _mask_if_speech(quotation: re.Match[str]) -> str:
    """Returns "..." for a quoted first-person sentence. Any other quotation, such as a title, is unchanged."""
    said = parse(quotation[0])
    is_title = sum(token.is_capitalised for token in said.tokens) > 0.7 * len(said.tokens)
    is_spoken = len(said.words) > 3 and said.has_any(lexicon.SELF | lexicon.POSSESSIVES)
    return "..." if is_spoken and not is_title else quotation[0]
