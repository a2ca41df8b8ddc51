"""Which of the facts that a search found, if any, answer a question."""

from collections.abc import Sequence

from gateway.language import lexicon
from gateway.language.attributes import as_state
from gateway.language.statement import parse
from gateway.models.meaning import Meaning
from layers.contract import Vector
from layers.fact import Fact

MOST_READ, MOST_USED = 8, 4
_SEARCH_WEIGHT, _IN_ITS_WORDS, _SURE, _CLOSE_BEHIND = 3.0, 2.0, 0.5, 1.2
_SURE_BY_WORDS = 0.2


def choose(question: str, found: Sequence[tuple[Fact, float]], meaning: Meaning | None) -> list[Fact]:
    """`found` holds facts with their search scores, best first."""
    fitting = [(fact, score) for fact, score in found if _same_people(question, fact.text)][:MOST_READ]
    if meaning is None:
        return [fact for fact, score in fitting if score >= max(_SURE_BY_WORDS, fitting[0][1])][:MOST_USED]
    weighed = [(fact, _weigh(question, as_state(fact.text), score, meaning)) for fact, score in fitting]
    weighed.sort(key=lambda each: -each[1])
    return [fact for fact, weight in weighed if weight >= max(_SURE, weighed[0][1] - _CLOSE_BEHIND)][:MOST_USED]


def answer_features(question: str, fact: str, meaning: Meaning) -> Vector:
    return meaning.reader.read(fact, question).states


def _weigh(question: str, fact: str, score: float, meaning: Meaning) -> float:
    [by_head] = meaning.scores("answer", answer_features(question, fact, meaning))
    by_search = _SEARCH_WEIGHT * (score + meaning.similarity(question, fact))
    return float(by_head) + by_search + _IN_ITS_WORDS * _is_in_its_words(question, fact)


def _is_in_its_words(question: str, fact: str) -> bool:
    """The head can stumble on the plainest case: the fact has every word of the question, about the same people."""
    asked, told = parse(question), parse(fact)
    is_covered = bool(asked.content) and all(map(told.has, asked.content))
    return is_covered and asked.kin == told.kin and all(map(asked.has, told.subject[:1]))


def _same_people(question: str, fact: str) -> bool:
    """What is known of a sister does not answer a question about a brother."""
    asked, told = parse(question).kin, parse(fact).kin
    return not (asked and told) or any(
        one == other or one in lexicon.BROADER.get(other, ()) or other in lexicon.BROADER.get(one, ())
        for one in asked
        for other in told
    )
