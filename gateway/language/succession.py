"""Does a later statement end an earlier one? When unsure the answer is no: both are kept.

It takes the same subject, and then either a new value for something that has only one, or words that say it is over.
"""

import re
from collections.abc import Sequence

from gateway.language import lexicon
from gateway.language.attributes import has_new_value
from gateway.language.cues import ADDS, CHANGES, CUE_WORDS, ENDS, ENDS_ITS_SUBJECT, FORMER, INSTEAD
from gateway.language.sameness import roles_swapped
from gateway.language.statement import Statement, Token, parse
from gateway.models.runtime import Meaning

_CONTRADICTS = 0.5
_SYNONYM = 0.8

# A thing has one of each of these, so a second value is a correction.
_ONE_VALUED = lexicon.wordset("""
    favourite main default current primary principal preferred assigned password passcode code pin clave codigo combination
    number phone address direccion domicilio size talla plate matricula title titulo surname apellido timezone zone date
    fecha deadline venue colour supplier provider carrier proveedor compania rate tarifa salary sueldo budget presupuesto
    email correo spot plaza status type version editor
""")
_SEVERAL = frozenset(
    {*lexicon.KIN.values(), *lexicon.ACQUAINTANCES.values()} - {"boss", "landlord", "girlfriend", "boyfriend"}
) | lexicon.wordset("allergy alergia hobby pet mascota nickname apodo medication one student alumno tenant goal other")
_LIGHT = lexicon.VERBS | lexicon.wordset("""
    up due left about around years hours minutes euros euro dollars dolares pesos bucks km people personas dia days dias
    set oclock pm
""")


def replaces(earlier: str, later: str, meaning: Meaning | None) -> bool:
    old, new = parse(earlier), parse(later)
    if ADDS.search(new.plain) or FORMER.search(old.plain) or _says_several_things(old):
        return False
    if has_new_value(old, new, meaning):
        return True
    if meaning is None or not _same_people(old, new):
        return False
    pair = _Pair(old, new, meaning)
    is_changed = bool(CHANGES.search(new.plain))
    if FORMER.search(new.plain) and not is_changed:
        return False
    suspected = pair.is_denied() or pair.is_ended() or pair.has_new_number(is_changed) or pair.has_new_complement()
    return (suspected or (is_changed and pair.is_revised()) or pair.is_reversed()) and pair.contradicts()


def _says_several_things(old: Statement) -> bool:
    """Retiring "I take iron and zinc" because of the iron would lose the zinc."""
    joints = [index for index, word in enumerate(old.words) if word in ("and", "y", ",") and index > (old.verb_at or 0)]
    return any(
        not (old.tokens[index - 1].is_value and old.tokens[-1].is_value and old.words[index] == ",") for index in joints
    )


def _same_people(old: Statement, new: Statement) -> bool:
    by_name = any(token.is_capitalised and token.kind == "word" and new.has(token) for token in old.content)
    return old.kin == new.kin or (by_name and not new.kin) or (by_name and not old.kin and bool(old.subject))


class _Pair:
    def __init__(self, old: Statement, new: Statement, meaning: Meaning) -> None:
        self.old, self.new, self.meaning = old, new, meaning
        self.dropped = [token for token in old.content if not self._is_in(token, new)]
        self.added = [token for token in new.content if not self._is_in(token, old) and token.word not in CUE_WORDS]
        self.shared = [token for token in old.content if token not in self.dropped]

    def contradicts(self) -> bool:
        judge = self.meaning.entailer.judge
        return (
            judge(self.old.text, self.new.text).contradiction > _CONTRADICTS
            or judge(self.new.text, self.old.text).contradiction > _CONTRADICTS
        )

    def is_denied(self) -> bool:
        """ "My son is allergic to eggs", then "he isn't allergic to eggs after all"."""
        flipped = self.old.is_negated != self.new.is_negated
        return flipped and bool(self.shared) and not _heavy(self.added) and not _heavy(self.dropped)

    def is_ended(self) -> bool:
        """What the later one says has stopped is what the earlier one was about."""
        for pattern in (ENDS, INSTEAD, ENDS_ITS_SUBJECT):
            for found in pattern.finditer(self.new.plain):
                ended = [token for token in parse(found["what"]).content if token.word not in CUE_WORDS]
                held = [token for token in ended if self._is_in(token, self.old)]
                missing = [token for token in _heavy(ended) if token not in held]
                is_own = pattern is not ENDS or all(map(self.old.has, parse(self.new.plain[: found.start()]).subject))
                if held and not missing and is_own and (_heavy(held) or len(held) == len(ended)):
                    return True
        return False

    def has_new_number(self, is_changed: bool) -> bool:
        """The same frame around another amount, date or code."""
        before, after = ([token for token in side if token.is_value] for side in (self.dropped, self.added))
        if not (before and after) or _heavy(self.added, values=False):
            return False
        if is_changed:
            return bool(_heavy(self.shared))
        kinds = {token.kind for token in (*before, *after)}
        if _heavy(self.dropped, values=False) or "weekday" in kinds or self._is_one_of_several():
            return False
        is_stated = any(word in lexicon.COPULAS or word == ":" for word in self.old.words)
        is_due = bool(re.search(r"\b(?:due|expires?|ends|renews|vence|caduca|termina)\b", self.old.plain))
        return is_stated or is_due or (kinds == {"number"} and self.old.verb_at is not None)

    def has_new_complement(self) -> bool:
        """ "My dentist is Dr Ruiz", then "my dentist is Dr Okafor"."""
        sides = _sides(self.old), _sides(self.new)
        if not (sides[0] and sides[1]):
            return False
        (thing, value), (other_thing, other_value) = sides[0], sides[1]
        if any(token in self.dropped for token in thing) or any(token in self.added for token in other_thing):
            return False
        if not (any(token in self.dropped for token in value) and any(token in self.added for token in other_value)):
            return False
        if any(token.key in _ONE_VALUED or token.word in _ONE_VALUED for token in thing):
            return True
        return not any(token.key in _SEVERAL for token in thing[-1:]) and _is_name(value) and _is_name(other_value)

    def is_revised(self) -> bool:
        """With a word such as "now" or "switched": the same thing is named, and something else is said of it."""
        topic = _heavy(self.old.subject) or _heavy(self.shared)
        return bool(topic and self.dropped and self.added) and not any(token in self.dropped for token in topic)

    def is_reversed(self) -> bool:
        prefers = re.search(r"\b(?:prefer|prefiero|rather)\b", self.old.plain)
        return bool(prefers) and not (self.added or self.dropped) and roles_swapped(self.old, self.new)

    def _is_one_of_several(self) -> bool:
        """ "My son is 7" and "my son is 4" may be two sons."""
        return len(self.shared) == 1 and self.shared[0].key in _SEVERAL

    def _is_in(self, token: Token, other: Statement) -> bool:
        if other.has(token):
            return True
        words = [each for each in other.content if each.kind == "word" and token.kind == "word"]
        own = self.old if other is self.new else self.new
        return any(
            not own.has(each)
            and not (token.is_capitalised and token is not own.tokens[0])
            and not (each.is_capitalised and each is not other.tokens[0])
            and self.meaning.similarity(token.word, each.word) > _SYNONYM
            for each in words
        )


def _heavy(tokens: Sequence[Token], *, values: bool = True) -> list[Token]:
    return [
        token
        for token in tokens
        if token.key not in _LIGHT and token.word not in _LIGHT and (values or not token.is_value)
    ]


def _sides(statement: Statement) -> tuple[list[Token], list[Token]] | None:
    """The thing and its value, around "is", whichever comes first."""
    at = statement.verb_at
    if at is None or statement.words[at] not in lexicon.COPULAS | {":", "llama"}:
        return None
    before, after = statement.tokens[:at], statement.tokens[at + 1 :]
    if after and (after[0].word in lexicon.POSSESSIVES or after[0].has_clitic) and _is_name([*before]):
        before, after = after, before
    thing, value = ([token for token in side if token.kind != "empty"] for side in (before, after))
    if after and after[0].word in lexicon.PREPOSITIONS | lexicon.INDEFINITES - {"with", "con"}:
        return (thing, value) if thing and value and any(token.key in _ONE_VALUED for token in thing) else None
    return (thing, value) if thing and value else None


def _is_name(tokens: Sequence[Token]) -> bool:
    return bool(tokens) and (tokens[0].word in lexicon.TITLES or all(token.is_capitalised for token in tokens))
