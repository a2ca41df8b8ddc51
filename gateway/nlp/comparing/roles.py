"""Finds out whether two statements have the same words in other roles. Models often take those for the same."""

from collections.abc import Sequence
from itertools import pairwise

from gateway.nlp import lexicon
from gateway.nlp.parsing.statement import Statement, Token
from layers.words import wordset

_SYMMETRIC = wordset("and y , is")
_SPEAKER_ACTS, _TO_THE_SPEAKER, _TO_ANOTHER = wordset("yo soy somos tengo"), wordset("me nos"), wordset("le les")


def roles_swapped(old: Statement, new: Statement) -> bool:
    """Whether shared words or numbers have changed places, as in "Ana owes Luis" and "Luis owes Ana"."""
    shared = set(_keys_in_order(old)) & set(_keys_in_order(new))
    first, second = ([key for key in _keys_in_order(each) if key in shared] for each in (old, new))
    numbers = [[key for key in keys if key[0].isdigit()] for keys in (first, second)]
    is_reordered = numbers[0] != numbers[1] or _is_mirrored(first, second)
    return is_reordered or any(
        _possessors_swapped(*pair) or _speaker_swapped(*pair) for pair in ((old, new), (new, old))
    )


def _is_mirrored(first: Sequence[str], second: Sequence[str]) -> bool:
    moved = [index for index, (one, other) in enumerate(zip(first, second, strict=False)) if one != other]
    between = first[moved[0] + 1 : moved[1]] if len(first) == len(second) and len(moved) == 2 else []
    return not _SYMMETRIC.issuperset(between)


def _possessors_swapped(first: Statement, second: Statement) -> bool:
    """Whether possession is reversed, as in "I am Petra's contact" and "Petra is my contact"."""
    theirs = [after for owner, after in pairwise(first.tokens) if owner.has_apostrophe_s and second.has(owner)]
    triples = zip(first.tokens, first.tokens[1:], first.tokens[2:], strict=False)
    if first.has_any(_SPEAKER_ACTS):  # "soy el contacto de Petra"
        names = {token.word for token in (*first.tokens[1:], *second.tokens) if token.is_name and second.has(token)}
        theirs += [owned for owned, link, owner in triples if link.word == "de" and owner.word in names]
    mine = [after for owner, after in pairwise(second.tokens) if owner.word in lexicon.POSSESSIVES]
    return any(one.kind != "empty" and one.matches(other) for one in theirs for other in mine)


def _speaker_swapped(first: Statement, second: Statement) -> bool:
    """Whether something is done to the speaker in one and by the speaker in the other: "me debe" and "le debo".

    Spanish can say both with the words in one order.
    """
    if not (first.language == second.language == "es") or second.has_any(_TO_THE_SPEAKER):
        return False
    done_to = [verb.word for pronoun, verb in pairwise(first.tokens) if pronoun.word in _TO_THE_SPEAKER]
    done_by = [word for word in second.words if word.endswith(("o", "oy", "e", "mos")) and not first.has_any({word})]
    has_another = second.has_any(_TO_ANOTHER) or any(each.is_someone for each in second.tokens[1:])
    return has_another and any(one[:2] == other[:2] for one in done_to for other in done_by if len(other) > 2)


def _keys_in_order(statement: Statement) -> list[str]:
    tokens = (token for token in statement.tokens if token.key and token.word not in lexicon.ARTICLES)
    return ["i" if token.word in lexicon.SELF else _singular(token) for token in tokens]


def _singular(token: Token) -> str:
    return token.key.removesuffix("s") if token.kind == "word" and len(token.key) > 3 else token.key
