"""Does a statement add nothing to a known one? Similarity cannot tell, so the details are checked first."""

import re
import unicodedata
from itertools import pairwise

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from gateway.language import lexicon
from gateway.language.statement import Statement, Token, language_of, parse
from gateway.models.runtime import Meaning

_LIST_JOINT = frozenset({"and", "y", ","})
_NEAR, _FOLLOWS, _MAY_FOLLOW, _SAME_WORD = 0.35, 0.8, 0.35, 0.9


def is_same(known: str, said: str, meaning: Meaning | None) -> bool:
    if _exact(known) == _exact(said):
        return True
    old, new = parse(known), parse(said)
    if not new.content or _details_differ(old, new):
        return False
    if _skeleton(old) == _skeleton(new) or _is_mistyped(old, new):
        return True
    return meaning is not None and _is_paraphrase(old, new, meaning)


def _exact(text: str) -> str:
    return " ".join(token if _is_secret_like(token) else token.casefold() for token in text.rstrip(".! ").split())


def _is_secret_like(word: str) -> bool:
    """In "Tulip88" the case matters."""
    return bool(re.search(r"[a-zA-Z]{4}", word) and re.search(r"\d", word))


def _details_differ(old: Statement, new: Statement) -> bool:
    if any(token.kind not in ("word", "empty") and not old.has(token) for token in new.tokens):
        return True
    if any(_is_secret_like(word) and word.strip(".,;:\"'") not in old.text for word in new.text.split()):
        return True
    if old.kin - new.kin and not any(token.is_capitalised and new.has(token) for token in old.content[1:]):
        return True
    if _symbols(old) and _symbols(new) and _symbols(old) != _symbols(new):
        return True
    return (
        old.is_negated != new.is_negated
        or roles_swapped(old, new)
        or _owners_swapped(old, new)
        or _owners_swapped(new, old)
    )


def _owners_swapped(first: Statement, second: Statement) -> bool:
    """ "I am Petra's contact" and "Petra is my contact"."""
    theirs = [after for owner, after in pairwise(first.tokens) if owner.has_clitic and second.has(owner)]
    mine = [after for owner, after in pairwise(second.tokens) if owner.word in lexicon.POSSESSIVES]
    return any(one.kind == "word" and one.matches(other) for one in theirs for other in mine)


def _symbols(statement: Statement) -> set[str]:
    return {character for character in statement.text if unicodedata.category(character) == "Sc"}


def roles_swapped(old: Statement, new: Statement) -> bool:
    """ "Ana owes Luis" and "Luis owes Ana": the words around a shared middle have changed sides."""
    first, second = _order(old), _order(new)
    if sorted(first) != sorted(second):
        shared = set(first) & set(second)
        first, second = [key for key in first if key in shared], [key for key in second if key in shared]
    numbers = [[key for key in keys if key[0].isdigit()] for keys in (first, second)]
    return first != second and (numbers[0] != numbers[1] or _mirrored(first, second))


def _mirrored(first: list[str], second: list[str]) -> bool:
    if len(first) != len(second):
        return False
    moved = [index for index, key in enumerate(first) if key != second[index]]
    if len(moved) != 2:
        return False
    between = first[moved[0] + 1 : moved[1]]
    return bool(between) and not _LIST_JOINT.issuperset(between) and between != ["is"]


def _order(statement: Statement) -> list[str]:
    def key(token: Token) -> str:
        return "i" if token.word in lexicon.SELF else token.key.removesuffix("s") if token.kind == "word" else token.key

    return [key(token) for token in statement.tokens if token.key and token.word not in lexicon.ARTICLES]


def _skeleton(statement: Statement) -> list[str]:
    """Without the small words that people drop when they type."""
    droppable = lexicon.ARTICLES | lexicon.INDEFINITES | lexicon.wordset("is are am es , :")
    keys = [token.key.removesuffix("s") for token in statement.tokens if token.word not in droppable]
    keys = ["i" if key == "im" else key for key in keys]
    return keys[1:] if keys and keys[0] in ("i", "my", "mi", "our", "yo") else keys


def _is_mistyped(old: Statement, new: Statement) -> bool:
    """One slip inside a long word. A changed letter does not count: that is how drugs and names differ."""
    if len(old.tokens) != len(new.tokens):
        return False
    differing = [(a, b) for a, b in zip(old.tokens, new.tokens, strict=True) if a.key != b.key]
    if len(differing) != 1 or any(token.kind != "word" or token.is_capitalised for token in differing[0]):
        return False
    first, second = (token.word for token in differing[0])
    is_slip = OSA.distance(first, second) == 1 and (len(first) != len(second) or sorted(first) == sorted(second))
    return is_slip and min(len(first), len(second)) >= 6 and (first[0], first[-1]) == (second[0], second[-1])


def _is_paraphrase(old: Statement, new: Statement, meaning: Meaning) -> bool:
    added = [token for token in new.content if not old.has(token)]
    dropped = [token for token in old.content if not new.has(token)]
    if meaning.similarity(old.text, new.text) < _NEAR or _swaps_a_word(old, new, dropped, added, meaning):
        return False
    follows = meaning.entailer.judge(old.text, new.text).entailment
    if follows > _FOLLOWS or follows < _MAY_FOLLOW:
        return follows > _FOLLOWS
    return not added or meaning.entailer.judge(new.text, old.text).entailment > _FOLLOWS


def _swaps_a_word(old: Statement, new: Statement, dropped: list[Token], added: list[Token], meaning: Meaning) -> bool:
    """The models take any two rare words for synonyms, and those are the drugs, foods and names that matter."""
    if language_of(old.text, "") == language_of(new.text, language_of(old.text, "")):
        if any(token.is_capitalised and token is not new.tokens[0] and token.word != "i" for token in added):
            return True
        names = [token for token in dropped if token.is_capitalised]
        if any(
            fuzz.ratio(name.word, token.word) > 70 and not _related(name, token) for name in names for token in added
        ):
            return True
    before, after = ([token for token in side if token.word not in lexicon.VERBS] for side in (dropped, added))
    if not (before and after) or len(before) + len(after) > 3 or any(_related(a, b) for a in before for b in after):
        return False
    same_place = (before[-1] is old.content[-1] and after[-1] is new.content[-1]) or (
        before[0] is old.content[0] and after[0] is new.content[0] and len(before) == len(dropped)
    )
    same_frame = len(before) == len(dropped) and len(after) == len(added)
    return same_place and same_frame and meaning.similarity(before[-1].word, after[-1].word) < _SAME_WORD


def _related(first: Token, second: Token) -> bool:
    """ "Snores" and "snorer", "retro" and "retrospective"; not "Luis" and "Luisa", or "nieto" and "nieta"."""
    short, long = sorted((first.word, second.word), key=len)
    return len(short) >= 4 and len(long) > len(short) + 1 and long.startswith(short[:-1] if len(short) > 5 else short)
