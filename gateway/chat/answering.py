"""Which recalled facts, if any, answer a question."""

from collections.abc import Sequence

from gateway.language import lexicon
from gateway.language.statement import parse
from gateway.models.runtime import Meaning
from gateway.results import Found
from layers.fact import Fact

MOST_USED = 3
_SURE, _CLOSE_BEHIND = 0.3, 0.9


def choose(question: str, hits: Sequence[Found], meaning: Meaning | None) -> list[Fact]:
    fitting = [(hit.score, hit.fact) for hit in hits if hit.fact and _same_people(question, hit.text)]
    least = max(_SURE if meaning else 0, fitting[0][0] * _CLOSE_BEHIND) if fitting else 0
    return [fact for score, fact in fitting if score >= least][:MOST_USED]


def _same_people(question: str, fact: str) -> bool:
    """What is known of a sister does not answer a question about a brother."""
    asked, told = parse(question).kin, parse(fact).kin
    return not asked or any(
        one == other or one in lexicon.BROADER.get(other, ()) or other in lexicon.BROADER.get(one, ())
        for one in asked
        for other in told
    )
