"""Chooses which search results, if any, answer a question.

`rewordings` links a name to a relationship, so that a fact about "Corinne" answers a question about "my daughter".
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon
from gateway.nlp.comparing.attributes import as_state
from gateway.nlp.comparing.labels import Fit, fit
from gateway.nlp.parsing.statement import Statement, Token, parse
from layers.fact import Fact
from layers.words import wordset

MOST_READ, FIRST_READ, MOST_USED = 14, 5, 4
_SEARCH_WEIGHT, _WORD_MATCH_BONUS, _SURE, _CERTAIN, _MAX_GAP_TO_BEST = 2.0, 2.0, 0.5, 4.0, 0.8
_SURE_BY_WORDS = 0.2

Found = Sequence[tuple[Fact, float]]  # facts with their search scores, best first
MOST_REWORDINGS = 2
_NAMING = wordset("called named name llama")
_BETWEEN = _NAMING | wordset("is es se , :")


class _Alias(NamedTuple):
    person: Token
    name: Token


def choose(searches: Mapping[str, Found], nlp: LoadedModels) -> list[Fact]:
    """Returns the facts that answer the question, best first.

    `searches` maps the question, and each rewording of it, to its search results.
    """
    fitting = {
        question: [each for each in found if all(same_people(wording, each[0].text) for wording in searches)]
        for question, found in searches.items()
    }
    fits = {
        (question, fact.id): fit(question, fact.text, nlp, is_private=fact.private)
        for question, found in fitting.items()
        for fact, _ in found[:MOST_READ]
    }
    if (closest := max(fits.values(), default=Fit.UNKNOWN)) > Fit.UNKNOWN:
        labelled = (fact for key, found in fitting.items() for fact, _ in found if fits.get((key, fact.id)) == closest)
        return [*dict.fromkeys(labelled)][:MOST_USED]
    fitting = {
        question: [each for each in found if fits.get((question, each[0].id)) == Fit.UNKNOWN]
        for question, found in fitting.items()
    }
    if not nlp.available:
        found = next(iter(fitting.values()))
        return [fact for fact, score in found if score >= max(_SURE_BY_WORDS, found[0][1])][:MOST_USED]
    weights: dict[Fact, float] = {}
    # The model is slow, so lower-ranked results are scored only if there is no clear answer yet.
    for stage in (slice(FIRST_READ), slice(FIRST_READ, MOST_READ // len(fitting))):
        for question, found in fitting.items():
            for fact, score in found[stage]:
                weight = weigh(question, as_state(fact.text), score, nlp)
                weights[fact] = max(weight, weights.get(fact, weight))
        if (best := max(weights.values(), default=_SURE)) > _CERTAIN:
            break
    ranked = sorted(weights, key=lambda fact: -weights[fact])
    return [fact for fact in ranked if weights[fact] >= max(_SURE, best - _MAX_GAP_TO_BEST)][:MOST_USED]


def weigh(question: str, fact: str, score: float, nlp: LoadedModels) -> float:
    """Scores the fact as an answer. Above zero, it more likely answers the question than not."""
    chances = nlp.reader.read(fact, question).answer
    by_model = math.log(chances["yes"] + 1e-6) - math.log(chances["no"] + 1e-6)
    by_search = _SEARCH_WEIGHT * (score + nlp.similarity(question, fact))
    return by_model + by_search + _WORD_MATCH_BONUS * _has_question_words(question, fact)


def _has_question_words(question: str, fact: str) -> bool:
    """Whether the fact has every word of the question, about the same people. The model can miss this easy case."""
    asked, told = parse(question), parse(fact)
    is_covered = bool(asked.content) and all(map(told.has, asked.content))
    return is_covered and asked.kin == told.kin and all(map(asked.has, told.subject[:1]))


def same_people(question: str, fact: str) -> bool:
    """False if they mention different people: a fact about a sister does not answer a question about a brother."""
    asked, told = parse(question).kin, parse(fact).kin
    return not (asked and told) or any(lexicon.may_be_same(one, other) for one in asked for other in told)


def rewordings(question: str, facts: Iterable[str]) -> list[str]:
    """Returns versions of the question with a name swapped for a relative, or the reverse, as the facts link them."""
    asked, found = parse(question), []
    mine = "mi" if asked.language == "es" else "my"
    for person, name in filter(None, (_alias_in(parse(fact)) for fact in facts)):
        named = next((token for token in asked.tokens if token.word in (name.word, f"{name.word}s")), None)
        related = next((token for token in asked.tokens if _may_be(token, person)), None)
        if named and not related:
            ending = "'s" if named.word != name.word or named.has_apostrophe_s else ""
            found.append(question.replace(named.typed, f"{mine} {person.bare}{ending}", 1))
        elif related and not named:
            found.append(re.sub(rf"(?i)\b(?:my|our|mi) {re.escape(related.bare)}", name.bare, question, count=1))
    return [each for each in dict.fromkeys(found) if each != question][:MOST_REWORDINGS]


def _alias_in(fact: Statement) -> _Alias | None:
    tokens, words = fact.tokens, fact.words
    people = [at for at, token in enumerate(tokens) if token.kind == "person"]
    if len(people) != 1 or not (lexicon.POSSESSIVES | lexicon.INDEFINITES) & {*words[: people[0]]}:
        return None
    [at] = people
    if at == 3 and words[1] in ("is", "es") and words[2] in lexicon.POSSESSIVES and len(words) == 4:
        return _Alias(tokens[at], tokens[0])
    after = next((index for index in range(at + 1, len(words)) if words[index] not in _BETWEEN), None)
    if after is None or tokens[after].kind != "word" or (tokens[at].has_apostrophe_s and words[at + 1] not in _NAMING):
        return None
    is_a_name = tokens[after].is_capitalised or not _NAMING.isdisjoint(words[at:after])
    return _Alias(tokens[at], tokens[after]) if is_a_name else None


def _may_be(asked: Token, person: Token) -> bool:
    return asked.kind == "person" and (asked.key == person.key or person.key in lexicon.BROADER.get(asked.key, ()))
