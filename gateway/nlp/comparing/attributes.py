"""Rules for attributes that have one value at a time: home, employer, job, car, school, bank, marital status, diet."""

import re
from typing import NamedTuple

from gateway.nlp import lexicon, locales
from gateway.nlp.lexicon import CUE_WORDS, FORMER
from gateway.nlp.parsing.statement import Statement, Token, parse
from layers.words import wordset

_MOVES = locales.phrases("attributes.moves")
_NAMES = ("home", "employer", "job", "car", "school", "bank")
_PATTERNS = {name: locales.phrases(f"attributes.{name}") for name in _NAMES}
_PATTERNS["home"] += f"|{_MOVES}"
_VERBS = {name: re.compile(rf"(?<!\S)(?:{pattern}) ") for name, pattern in _PATTERNS.items()}
_STATES = [
    locales.synonyms("attributes.marital_status"),
    locales.synonyms("attributes.diet"),
]
_PERFECT = wordset("have has ive started")
_WHEN = re.compile(rf" (?:,|{locales.phrases('attributes.time_words')}\b).*")
_WHEN_MOVED = re.compile(rf" (?:in|on|en) (?:\d{{4}}|{'|'.join([*lexicon.MONTHS, *lexicon.WEEKDAYS])})\b.*")
_STREET = re.compile(rf"\d|\b{locales.phrases('attributes.streets')}\b")
_REGIONS = locales.words("attributes.regions")
# These state more than the value, as in "in Leeds with my sister" or "at the Owl on weekends".
_QUALIFIERS = locales.words("attributes.qualifiers")
_NOT_A_NAME = lexicon.INDEFINITES | lexicon.POSSESSIVES | locales.words("attributes.not_a_name")


# Wordings of an event, or about the household, each with the owner's resulting state.
_OUTCOMES = [
    (re.compile(event, re.IGNORECASE), state)
    for event, state in [
        (r"(?:['’]ve| have| has)?(?: just)? ?\b(?:moved|relocated)(?: back| house| over)? to\b", " live in"),
        (r"\b(?:started(?: working)?|(?:got a )?new job) at\b", "work at"),
        (r"\bme (?:he )?mud(?:[eé]|ado) a\b", "vivo en"),
        (r"\bnos (?:hemos )?mud(?:amos|ado) a\b", "vivimos en"),
        (r"\bse (?:ha )?mud(?:[oó]|aron|ado) a\b", "vive en"),
        (r"\bempec[eé] (?:a trabajar )?en\b", "trabajo en"),
        (r"\bwe live\b", "I live"),
        (r"\bvivimos\b", "vivo"),
    ]
]


class _Claim(NamedTuple):
    attribute: str
    holder: tuple[Token, ...]
    value: Statement
    is_move: bool


def as_state(text: str) -> str:
    """Rewrites an event as the state that a question would ask about: "I moved to Porto" becomes "I live in Porto"."""
    for event, state in _OUTCOMES:
        text = event.sub(state, text)
    return text.strip()


def has_new_value(old: Statement, new: Statement) -> bool | None:
    """Whether `new` gives the attribute in `old` another value. None unless both state such an attribute."""
    if _state_changed(old, new):
        return True
    before, after = _claim(old), _claim(new)
    if not (before and after) or {before.attribute, after.attribute} == {"job", "employer"}:
        return None
    if before.attribute != after.attribute or not _same_holder(before.holder, after.holder):
        return False
    if not after.is_move and all(map(new.has, before.value.content)):
        return False  # "Chicago" and "Pilsen, Chicago"
    if any(map(before.value.has, after.value.content)) and not (_place_size(before) == _place_size(after) == 0):
        return False  # "Porto" and "Porto, Portugal"
    if {token.key for token in after.value.content} <= {token.key for token in before.value.content}:
        return False
    if before.attribute == "home":
        # A street may be in the town, so places must be of one size, or the move be to a larger one.
        return _place_size(before) == _place_size(after) or (after.is_move and _place_size(after) > _place_size(before))
    return True


def _claim(statement: Statement) -> _Claim | None:
    for attribute, pattern in _VERBS.items():
        if found := pattern.search(statement.plain):
            lead = re.split(r" ?(?:,|\bso\b|\bbut\b|\bpero\b) ?", statement.plain[: found.start()])[-1]
            is_move = bool(re.match(_MOVES, found[0]))
            value = _WHEN.sub("", statement.plain[found.end() :])
            holder, stated = parse(lead), parse(_WHEN_MOVED.sub("", value) if is_move else value)
            qualified = any(
                token.kind in ("contrast", "weekday", "month") for token in (*stated.tokens, *holder.tokens)
            )
            vague = not stated.content or stated.words[0] in _NOT_A_NAME or len(stated.content) > 6
            has_other_verb = any(word in lexicon.VERBS - lexicon.COPULAS - _PERFECT for word in holder.words)
            is_denied = holder.is_negated or FORMER.search(lead)
            if qualified or stated.has_any(_QUALIFIERS) or vague or has_other_verb or is_denied:
                return None
            return _Claim(attribute, tuple(filter(_names_someone, holder.content)), stated, is_move)
    return None


def _names_someone(token: Token) -> bool:
    is_adverb = token.word.endswith(("ly", "mente")) and not token.is_capitalised and token.kind == "word"
    return not is_adverb and token.word not in CUE_WORDS | {"home", "started", "hemos", "han"}


def _same_holder(before: tuple[Token, ...], after: tuple[Token, ...]) -> bool:
    if not (before and after):
        return before == after
    named_in_full = all(any(token.matches(other) for other in before) for token in after)
    has_name = any(token.kind == "word" for token in after)
    return named_in_full and (
        len(after) == len(before) or (has_name and before[0].kind == "person" and not before[0].has_apostrophe_s)
    )


def _place_size(claim: _Claim) -> int:
    """Returns 0 for a street, 1 for a town and 2 for a region or country."""
    return 0 if _STREET.search(claim.value.plain) else 2 if claim.value.words[-1] in _REGIONS else 1


def _state_changed(old: Statement, new: Statement) -> bool:
    if old.is_negated or new.is_negated or FORMER.search(new.plain):
        return False
    for states in _STATES:
        before, after = ({states[word] for word in each.words if word in states} for each in (old, new))
        rests = [
            {token.key for token in each.content if token.word not in states and token.word not in CUE_WORDS}
            for each in (old, new)
        ]
        if before and after and not before & after and rests[0] == rests[1]:
            return True
    return False
