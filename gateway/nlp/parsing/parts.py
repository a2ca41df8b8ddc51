"""Splits a fact into clauses and list items, and rebuilds its text when some of them are removed."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from gateway.nlp import lexicon, locales
from gateway.nlp.parsing import clauses
from gateway.nlp.parsing.language import language_of
from gateway.nlp.parsing.statement import Statement, Token, parse
from layers.words import fold, wordset

MOST_ITEMS = 60
_SIMILAR_SPELLING = 80

_CONJUNCTION = r"and|&|\+|plus|as well as|or|nor|y|e(?= h?i)|o|ni"
_SEPARATOR = re.compile(rf"(,? (?:{_CONJUNCTION}) |, |(?<=[^\W\d]{{4}})/(?=[^\W\d]{{4}}))", re.IGNORECASE)
# In "I live in Leeds, two kids, vegetarian", the words after "Leeds" are not more places.
_AFTER_A_NAME = re.compile(r"^(.* (?:in|at|en) [A-Z]\w+), (?=[a-z]+ ?[a-z]*(?:,|$))")
_FRACTION = re.compile(r"(?:a half|a quarter|medi[oa]|cuarto)\b", re.IGNORECASE)
_REASON = re.compile(r"\b(?:because|cause|since|so|porque|ya que|as[ií] que)\b", re.IGNORECASE)
# At the end of a list, these words belong to every item: "iron and zinc every morning", "nut and egg allergies".
_SHARED_ENDING = re.compile(
    r" (?:(?:every|each|daily|nightly|twice|once|cada|tod[oa]s l[oa]s|a diario|(?:in the|at|por las?) "
    r"(?:morning|afternoon|evening|night|mañana|tarde|noche)s?)\b.*|allerg\w+|intoleran\w+)$",
    re.IGNORECASE,
)
_TO = wordset("to a al")
_PART_OF_A_VERB = lexicon.VERBS | lexicon.NEGATIONS | locales.words("clauses.within_verb_phrase")
# A plural verb, and its forms for "I" and for one other person.
_IRREGULAR = {
    plural: forms
    for plural, *forms in map(
        str.split,
        """are am is, were was was, have have has, do do does, go go goes, dont don't doesn't, arent am_not isn't,
        havent haven't hasn't, son soy es, somos soy es, estan estoy está, estamos estoy está, tenemos tengo tiene,
        vamos voy va, podemos puedo puede, nos me se, les le le""".split(","),
    )
}
_SPANISH_COPULAS = wordset("son somos estan estamos")


@dataclass(frozen=True)
class Listing:
    """A clause: the words before its list, the items, and the words after. One with no list has one item."""

    before: str
    items: tuple[str, ...]
    after: str = ""
    last_separator: str = ", "

    @property
    def text(self) -> str:
        return self.with_only(self.items)

    def with_only(self, wanted: Collection[str]) -> str:
        """Returns the clause's text with only the wanted items."""
        *others, last = (item for item in self.items if item in wanted)
        text = f"{self.before}{', '.join(others)}{self.last_separator if others else ''}{last}{self.after}"
        return re.sub(r"\bal (?=l[oa]s? )", "a ", text)  # "alérgica al polen y los gatos", without the pollen

    def named_in(self, statement: Statement) -> list[str]:
        """Returns the items whose distinguishing words are all in the statement or, failing that, partly in it."""
        own = {item: self._own_words(item) for item in self.items}
        in_full = [item for item in self.items if own[item] and all(map(statement.has, own[item]))]
        return in_full or [item for item in self.items if any(mentions(statement, token) for token in own[item])]

    def _own_words(self, item: str) -> list[Token]:
        rest = parse(self.with_only({*self.items} - {item}) if len({*self.items}) > 1 else "")
        own = [token for token in parse(item).content if not rest.has(token)]
        return [token for token in own if token.kind in ("word", "person")] or own


Part = tuple[Listing, Sequence[str]]  # some items of a clause


def listings(text: str) -> list[Listing]:
    """Splits a fact into clauses. A reason stays with its clause, and "Ana and Luis are deaf" becomes two."""
    text = text.strip()
    found = [*clauses.sentences(text)] if _REASON.search(text) else [each.text for each in clauses.split(text)]
    single = (each for clause in found for each in _for_each_subject(clause.rstrip(". ")))
    return [_listing(part) for clause in single for part in filter(None, _AFTER_A_NAME.split(clause, 1))]


def without(whole: Sequence[Listing], gone: Sequence[Part]) -> str:
    """Returns the fact's text without the parts in `gone`. Empty if nothing is left."""
    left = [
        (clause, {*clause.items} - {item for owner, items in gone if owner == clause for item in items})
        for clause in whole
    ]
    return ". ".join(clause.with_only(items) for clause, items in left if items)


def without_named(text: str, description: str) -> str:
    """Returns the fact without the items, or else clauses, that the description names.

    Empty if it names all or none.
    """
    whole, named = listings(text), parse(description)
    mentioned = [sum(mentions(named, token) for token in parse(each.text).content) for each in whole]
    meant = [each for each, count in zip(whole, mentioned, strict=True) if count == max(mentioned)]
    return without(whole, [(each, each.named_in(named) or each.items) for each in meant])


def mentions(statement: Statement, token: Token) -> bool:
    """Whether the statement has the word, allowing for a typo, a short form ("amox") or the other language."""
    if statement.has(token):
        return True
    words = [each.word for each in statement.content if each.kind == token.kind == "word"]
    is_long = len(token.word) >= 7
    return is_long and any(
        fuzz.ratio(word, token.word) >= _SIMILAR_SPELLING or (len(word) >= 4 and token.word.startswith(word))
        for word in words
    )


def _for_each_subject(clause: str) -> Iterator[str]:
    words = clause.split(" ")
    at = _verb_at(words)
    while at and _word(words[at - 1]) in lexicon.NEGATIONS | {"both", "all", "ya", "se", "nos", "les"}:
        at -= 1
    subject = " ".join(words[: at or 0])
    subjects = _SEPARATOR.split(re.sub(r"^(?i:both) ", "", subject))[::2]
    is_shared = re.search(r"['’]s |:", f"{subjects[-1]} ")  # "Ana and Luis's school", "allergies: ..."
    has_conjunction = re.search(r" (?:and|&|y|e) ", subject, re.IGNORECASE)
    if has_conjunction and not is_shared and all(map(_names_someone, subjects)):
        yield from (_with_singular_subject(each, " ".join(words[at:])) for each in subjects[:MOST_ITEMS])
    else:
        yield clause


def _with_singular_subject(subject: str, predicate: str) -> str:
    """Returns "Ana is allergic" for the subject "Ana" and the predicate "are both allergic"."""
    is_owner, is_spanish = fold(subject) in ("i", "me", "yo"), language_of(predicate) == "es"
    words = [word for at, word in enumerate(predicate.split(" ")) if at > 1 or fold(word) not in ("both", "all")]
    for at, typed in enumerate(words[:3]):
        word = re.sub("['’]", "", fold(typed))
        if word in _IRREGULAR:
            words[at] = _IRREGULAR[word][not is_owner].replace("_", " ")
        elif word in lexicon.BARE_VERBS and not (is_owner or is_spanish):
            words[at] = re.sub(r"(?<=[^aeo])y$", "ie", re.sub(r"(?<=[cs]h)$", "e", typed)) + "s"
        elif word in lexicon.VERBS and is_spanish:
            words[at] = re.sub(r"[aei]mos$", "o" if is_owner else "a" if "amos" in word else "e", typed.rstrip("n"))
        if word in _SPANISH_COPULAS and words[at + 1 :]:
            quality = re.sub(r"(?<=[aoe])s$", "", words[at + 1])
            words[at + 1] = re.sub("o$", "a", quality) if re.search("(?:a|mujer|madre)$", fold(subject)) else quality
        if word in lexicon.VERBS:
            break
    return " ".join(["I" if fold(subject) == "me" else subject, *words])


def _names_someone(subject: str) -> bool:
    named = parse(subject)
    return 0 < len(named.tokens) <= 3 and not named.has_any(lexicon.PREPOSITIONS)


def _listing(clause: str) -> Listing:
    words = clause.split(" ")
    start = _after_the_verb(words)
    first, *rest = _SEPARATOR.split(" ".join(words[start:]), MOST_ITEMS)
    items, last_separator = [first], ", "
    for separator, item in zip(rest[::2], rest[1::2], strict=True):
        if _continues_item(separator, item, items[-1]):
            items[-1] += separator + item
        else:
            items, last_separator = [*items, item], separator
    if len(items) == 1:
        return Listing("", (clause,))
    opening = items[0].split(" ")
    shared = _shared_opening(opening, items[1], after=_word(words[start - 1]) if start else "")
    items[0], ending = " ".join(opening[shared:]), _SHARED_ENDING.search(items[-1])
    after = ending[0] if ending and not any(map(_SHARED_ENDING.search, items[:-1])) else ""
    items[-1] = items[-1].removesuffix(after)
    return Listing("".join(f"{word} " for word in words[: start + shared]), tuple(items), after, last_separator)


def _continues_item(separator: str, item: str, previous: str) -> bool:
    """Whether `item` continues the previous one: "prednisone, 30 mg a day", in brackets, or "ochenta y cinco"."""
    added = parse(item)
    if not (added.content and parse(previous).tokens) or previous.count("(") > previous.count(")"):
        return True
    if _FRACTION.match(item) or any(separator in token.typed for token in parse(previous + separator + item).tokens):
        return True
    is_a_measure = added.tokens[0].kind == "number" and all(each.kind != "word" for each in added.tokens[:2])
    qualifies = added.is_negated or added.words[0] in lexicon.PREPOSITIONS - _TO or added.verb_at is not None
    return separator == ", " and (qualifies or (is_a_measure and not parse(previous).tokens[0].is_value))


def _shared_opening(first: Sequence[str], second: str, after: str) -> int:
    """How many words of the first item belong to every item, as "allergic to" does. `after` is the verb."""
    words, following = [*map(_word, first)], parse(second)
    prepositions = [at for at, word in enumerate(words[:-1]) if word in lexicon.PREPOSITIONS | _TO]
    if parse(" ".join(first) + f" {second}").language == "en" or after in lexicon.ENGLISH:
        prepositions = [at for at in prepositions if words[at] != "a"]  # an article in English
    if repeated := [at for at in prepositions if _as_preposition(words[at]) == _as_preposition(following.words[0])]:
        return repeated[-1]
    days = [at for at, word in enumerate(words) if word in lexicon.WEEKDAYS]
    if days and following.content[0].kind == "weekday":  # "football Tuesdays and Thursdays"
        return days[0] - (days[0] > 0 and words[days[0] - 1] == following.words[0])
    if not prepositions:
        return 0 if after else max(0, len(first) - len(second.split(" ")))
    if _is_like(parse(" ".join(first[prepositions[-1] + 1 :])), following):
        return prepositions[-1] + 1
    is_governed = not prepositions[0] or not after or after in lexicon.COPULAS or words[prepositions[0]] in _TO
    return prepositions[0] + 1 if is_governed else 0


def _as_preposition(word: str) -> str:
    return {"al": "a", "del": "de"}.get(word, word)


def _is_like(first: Statement, second: Statement) -> bool:
    """Whether both are names, or both are days or numbers."""
    tokens = [*first.tokens, *second.tokens[:1]]
    return all(token.is_capitalised for token in tokens) or all(token.is_value for token in tokens)


def _after_the_verb(words: Sequence[str]) -> int:
    """Returns the index after the verb phrase ("doesn't eat", "is taking"), or 0 if there is no known verb."""
    if (at := _verb_at(words)) is None:
        return 0
    while at + 2 < len(words) and not words[at].endswith((",", ":")):
        following = _word(words[at + 1])
        is_continuous = _word(words[at]) in lexicon.COPULAS and following.endswith(("ing", "ndo"))
        is_an_item = words[at + 1].endswith(",") or re.fullmatch(_CONJUNCTION, words[at + 2], re.IGNORECASE)
        if is_an_item or not (following in _PART_OF_A_VERB or is_continuous):
            break
        at += 1
    return at + 1


def _verb_at(words: Sequence[str]) -> int | None:
    statement = parse(" ".join(words))
    if statement.verb_at is None:
        return None
    seen = 0
    for at, word in enumerate(words):
        if (seen := seen + len(parse(word).tokens)) > statement.verb_at:
            return at
    return None


def _word(typed: str) -> str:
    return next(iter(parse(typed).words), "")
