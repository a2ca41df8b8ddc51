"""Redacts API keys, tokens and card numbers, and defines the markers that Recuerda puts in text."""

import re

REDACTED, FORGOTTEN = "[redacted]", "[forgotten]"
CONTEXT_TAG = "recuerda-context"  # around what we tell an agent, so that it is never learned again
# A block with no closing tag was truncated, unless the tag is only mentioned in a sentence.
CONTEXT = rf"(?ms:<{CONTEXT_TAG}>(?:(?!<{CONTEXT_TAG}>).)*?</{CONTEXT_TAG}>|<{CONTEXT_TAG}>(?=[ \t]*$).*)"

_BY_SHAPE = re.compile(
    r"""-----BEGIN[A-Z ]{1,30}PRIVATE[ ]KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END[A-Z ]{0,50}-----|\Z)
    | (?<![\w-]) (?: (?:sk|pk|rk)[-_][\w-]{20,} | sm_[\w-]{17,} | (?:gh[pousr]|github_pat|hf|npm|whsec)_\w{20,}
        | (?:glpat|pypi|xox[abeprs]|xapp)-[\w-]{16,} | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{35} | ya29\.[\w.-]{20,}
        | SG\.[\w-]{16,}\.[\w-]{16,} | SK[0-9a-f]{32}\b | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,} )""",
    re.VERBOSE,
)
_NAMES = r"token|secret[oa]?|bearer|(?:api|access|secret|private|auth)[ _-]?key|(?:clave|llave) (?:de (?:la )?)?api"
# Each has two groups: what introduces the secret, and the secret.
_BY_INTRODUCTION = [
    re.compile(r"""((?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)\w{0,30}=["']?)([^\s"';]{6,})"""),
    re.compile(r"(://[^\s:/@]{1,100}:)([^\s/@]{1,200})(?=@)"),
    re.compile(
        rf"""((?:{_NAMES})["']?(?: +[^\W\d]{{1,20}}){{0,5}}? {{0,3}}[ :=] {{0,3}}["'`]?)"""
        r"((?=[\w+/=.~-]{0,200}\d|\w{24})[\w+/=~-][\w+/=.~-]{14,}[\w+/=])",
        re.IGNORECASE,
    ),
]
_CARD = re.compile(
    r"(?<![\w+])(?<!\d-)(?:[2-6]\d{3}([ .-]?)\d{4}\1\d{4}\1\d{4}(?:\d{3})?|3[47]\d{2}([ .-]?)\d{6}\2\d{5})(?!\w)"
)


def redact(text: str) -> str:
    """Replaces API keys, tokens and card numbers with "[redacted]"."""
    text = _BY_SHAPE.sub(REDACTED, text)
    for pattern in _BY_INTRODUCTION:
        text = pattern.sub(rf"\1{REDACTED}", text)
    return _CARD.sub(lambda found: REDACTED if _passes_luhn(found[0]) else found[0], text)


def _passes_luhn(number: str) -> bool:
    digits = [int(character) for character in reversed(number) if character.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
