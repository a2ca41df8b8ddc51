"""Finds the items or tasks that a request refers to. It would rather find none than a wrong one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from gateway.models.loaded import NO_MODELS, LoadedModels
from gateway.nlp import lexicon, locales
from gateway.nlp.lists import terms
from gateway.nlp.lists.terms import FILLER, MINOR, QUANTITY
from gateway.nlp.parsing.language import language_of
from gateway.nlp.when.fact_dates import without_dates
from gateway.nlp.when.parts import Calendar
from gateway.nlp.when.phrases import find, without
from layers.words import words

_ANY_DAY = Calendar(date(2000, 1, 1))
_AND = re.compile(r"[,;\n]|\s(?:and|y|n|&)\s", re.IGNORECASE)
_DONE = locales.words("lists.done")
_SAME_TASK, _MOST_COMPARED = 0.7, 100


class Candidate(NamedTuple):
    """An item or a task."""

    text: str
    is_task: bool


@dataclass
class Matches:
    """What a text refers to, as indexes into the candidates."""

    found: list[list[int]] = field(default_factory=list)  # for each thing, the candidates that fit it equally well
    missing: list[str] = field(default_factory=list)  # things that fit none
    is_partial: bool = False  # a candidate has more words than were said
    says_more: bool = False  # it has all of a task's words, and others too


class _Word(NamedTuple):
    word: str
    is_marked: bool  # it is part of a thing
    in_item: bool  # an item must have it
    in_task: bool  # a task must have it


def match(
    text: str,
    things: Sequence[str],
    candidates: Sequence[Candidate],
    nlp: LoadedModels = NO_MODELS,
    *,
    whole: bool = False,
) -> Matches:
    """Matches each thing in the text. `things` are the tagger's spans; words outside them need not match.

    `whole` is for a report of what was done. There, a part of "wash and wax the car" does not match it.
    With `nlp`, a task also matches its translation.
    """
    matches, marked = Matches(), {word for thing in things for word in words(thing)}
    everything = _said(text, marked, "")
    joined = [at for at, each in enumerate(candidates) if _AND.search(each.text)]
    taken: set[str] = set()
    for at in joined:
        if hits := _all_hits(everything, candidates[at]):
            matches.found.append([at])
            taken |= {everything[each].word for each in hits}
    verb = ""
    for piece in _AND.split(text):
        verb = next(iter(_past_verbs(piece)), verb) if whole else ""  # "called the vet and the plumber"
        said = _said(piece, marked, verb)
        if len(said) > 1 and not re.search("[ai]d[oa]s?$", verb):  # "packed the boots" ticks off the boots
            said = [each._replace(in_item=False) if each.word == verb else each for each in said]
        if all(each.word in taken or not (each.in_item or each.is_marked) for each in said):
            continue
        found = _named_in_full(said, candidates, matches)
        if not found and (partly := _named_in_part(said, candidates, joined if whole else ())):
            found, matches.is_partial = [partly], True
        if not found and any(each.in_item and (each.is_marked or not things) for each in said):
            found = _translated_task(piece, candidates, nlp)
            matches.missing += [] if found else [_as_typed(piece, said)]
        matches.found += found
    return matches


def names_nothing(text: str) -> bool:
    """Whether the text has only the words of a request, as "take that off" has."""
    return FILLER.issuperset(words(text))


def _as_typed(piece: str, said: Sequence[_Word]) -> str:
    """Returns the thing in a piece of a request, without the words around it."""
    wanted, typed = {each.word for each in said if each.in_item or each.is_marked}, piece.split()
    places = [at for at, each in enumerate(typed) if wanted.intersection(words(each))] or [0, len(typed)]
    return " ".join(typed[places[0] : places[-1] + 1]).strip(".!?¿")


def _said(text: str, marked: set[str], verb: str) -> list[_Word]:
    """Returns the text's words. If the tagger marked none of them, it may have missed a thing, so all count."""
    found = _without_amounts(text)
    dates = {word for each in find(text, _ANY_DAY) for word in words(text[each.start : each.end])}
    is_unmarked, is_done = marked.isdisjoint({*found} - MINOR), not _DONE.isdisjoint(found)
    verbs, said = {*_past_verbs(text), verb} if verb else set(), []
    for word in dict.fromkeys([verb, *found] if verb else found):
        is_marked = word in marked and word not in MINOR
        is_telling = word not in FILLER or (len(word) == 1 and word == found[-1] != found[0])
        is_needed = (word in marked or is_unmarked) and is_telling and word not in dates and word in found
        # "Got the car" does not finish "wash the car", but "got the car done" may.
        is_a_verb = word in verbs and not (is_done and word in FILLER)
        said.append(_Word(word, is_marked, is_needed, is_needed or is_a_verb))
    return said


def _past_verbs(text: str) -> list[str]:
    """Returns the past verbs that say what was done, which "did" and "finished" do not."""
    found = [word for each in text.split() if terms.is_past(each) for word in words(each)[:1]]
    return [word for word in found if word not in _DONE | MINOR | lexicon.AUXILIARIES]


def _named_in_full(said: Sequence[_Word], candidates: Sequence[Candidate], matches: Matches) -> list[list[int]]:
    """Returns the candidates whose words are all said, if together they account for the thing."""
    for allows_typos in (False, True):
        by_words: dict[frozenset[int], list[int]] = {}
        for at, candidate in enumerate(candidates):
            hits = _all_hits(said, candidate, allows_typos=allows_typos)
            if any(said[each].in_item or said[each].is_marked for each in hits):
                by_words.setdefault(hits, []).append(at)
        found, used = list[list[int]](), set[int]()
        for hits in sorted(by_words, key=len, reverse=True):
            if used.isdisjoint(hits):
                found.append(by_words[hits])
                used |= hits
        tasks = [candidates[each[0]] for each in found if candidates[each[0]].is_task]
        if found and used >= _needed(said, is_task=bool(tasks)):
            return found
        if len(tasks) == len(found) == 1 and len(used) > 1:  # "renewed my passport at the post office"
            matches.says_more = True
            return found
    return []


def _named_in_part(said: Sequence[_Word], candidates: Sequence[Candidate], besides: Sequence[int]) -> list[int]:
    """Returns the candidates that have all the words of the thing, and more."""
    for allows_typos in (False, True):
        found = [
            at
            for at, each in enumerate(candidates)
            if at not in besides
            and _needed(said, is_task=False)
            and _needed(said, is_task=each.is_task) <= {*_hits(said, each, allows_typos)}
        ]
        if found:
            return found
    return []


def _translated_task(report: str, candidates: Sequence[Candidate], nlp: LoadedModels) -> list[list[int]]:
    """Returns the one task that says the same in the other language: "pay rent" for "ya pagué la renta"."""
    verbs, found = {*map(terms.verb_of, words(report))} - {None}, []
    for at, each in [*enumerate(candidates)][-_MOST_COMPARED:] if nlp.available else ():
        has_another_verb = verbs and terms.verb_of("".join(_terms_of(each)[:1])) not in (None, *verbs)
        is_comparable = each.is_task and not has_another_verb and language_of(report) != language_of(each.text)
        found += [at] if is_comparable and nlp.similarity(report, without_dates(each.text)) >= _SAME_TASK else []
    return [found] if len(found) == 1 else []


def _needed(said: Sequence[_Word], *, is_task: bool) -> set[int]:
    return {at for at, each in enumerate(said) if (each.in_task if is_task else each.in_item)}


def _all_hits(said: Sequence[_Word], candidate: Candidate, *, allows_typos: bool = False) -> frozenset[int]:
    """Returns the indexes of the candidate's words among those said, or nothing if one is not there."""
    hits = []
    for hit in _hits(said, candidate, allows_typos):
        if hit is None:
            return frozenset()
        hits.append(hit)
    return frozenset(hits)


def _hits(said: Sequence[_Word], candidate: Candidate, allows_typos: bool) -> Iterator[int | None]:
    """Yields, for each of the candidate's words, its index among those said."""
    for place, known in enumerate(_terms_of(candidate)):
        tests = [terms.is_same_word]
        tests += [terms.is_same_verb] if place == 0 and (candidate.is_task or _terms_of(candidate)[1:]) else []
        tests += [terms.is_typo, terms.is_same_grocery] if allows_typos else []
        tests += [terms.is_short_for] if allows_typos and place and candidate.is_task else []
        yield next((at for test in tests for at, each in enumerate(said) if test(each.word, known)), None)


@lru_cache(maxsize=10_000)
def _terms_of(candidate: Candidate) -> Sequence[str]:
    text = without_dates(candidate.text)
    text = without(text, find(text, _ANY_DAY)) or text if candidate.is_task else text
    return _without_amounts(text)


def _without_amounts(text: str) -> list[str]:
    """Returns the text's terms. A number at the end is no amount: "invoice 42"."""
    rest = QUANTITY.sub(lambda found: found[0] if found[0][-1].isdigit() and "x" not in found[0] else "", text.strip())
    return terms.terms(rest or text)
