"""Parses an archive query into a topic and, optionally, speakers, a period and exact phrases."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from gateway.nlp.when.past import period_in
from gateway.nlp.when.phrases import fold_aligned
from layers.fact import now
from layers.words import STOP_WORDS, content_words, words

MOST_WORDS, MOST_PHRASES = 32, 8

# Phrases that frame the question, such as "do you remember when". The answer will not contain them.
_FRAMING = re.compile(
    r"\b(?:(?:do |can )?(?:you )?(?:remember|recall) (?:when|what|that time|the time|that|how|if)"
    r"|remember (?:our|that|the) (?:chat|conversation|talk|discussion)(?: about| on)?"
    r"|(?:te acuerdas|recuerdas)(?: de)?(?: cuando| que| lo que| \w+ (?:conversacion|charla) (?:sobre|de))?"
    r"|(?:(?:did|have|were|was) )?(?:we|i|you) (?:ever )?(?:were )?"
    r"(?:(?:talk|chat|speak|spoke|discuss|mention)\w*|say|said|tell you|told you)(?: about| of)?"
    r"|(?:(?:de|sobre) que |que )?(?:te |me )?"
    r"(?:hablamos|hablabamos|hable|dije|dijimos|dijiste|comente|comentamos|conte)"
    r"(?: del?\b| sobre| acerca de)?|(?:say|said|tell me|told me|dijo|conto) (?:about|de|sobre))\b"
)
_REPORTED = re.compile(  # "what did Ana say?"
    r"\bwhat (?:did|has|have) (?:\w+ ){1,3}?(say|said|tell \w+|told \w+|mention\w*|write|written)\b"
    r"|\bque (?:me |nos )?(dijo|ha dicho|conto|comento|escribio)\b"
)
_ASKS_WHEN = re.compile(
    r"\W*(?:when|how long|(?:in )?(?:what|which) (?:year|month|day|date)|cuando|(?:hace )?cuanto)\b"
)
_QUOTED = re.compile(r'["“«]([^"“”«»]+)["”»]')
_CODE = re.compile(r"[^\W_]+(?:[-_./:@#][^\W_]+)+")


@dataclass(frozen=True)
class Question:
    """A parsed query."""

    topic: str  # the query without its framing, its speakers and its time
    words: list[str]
    phrases: list[list[str]]  # quoted phrases, the parts of a code, or the whole of a short query
    is_exact: bool  # the query is only a quoted phrase
    authors: list[int]
    names: list[str]  # the words of the query that name those authors
    period: tuple[float, float] | None  # in Unix time
    asks_when: bool


def asks_about_talk(query: str) -> bool:
    """Whether the query is like "remember when we talked about...?", which any mention answers."""
    return bool(_framing(query))


def without_framing(query: str) -> str:
    """Reduces "remember when we talked about the boiler?" to "the boiler"."""
    end = max((end for _, end in _framing(query)), default=0)
    return query[end:].strip(" ?") if end and content_words(query[end:]) else query


def read_question(query: str, authors: Mapping[int, str], zone: tzinfo) -> Question:
    phrases = [*filter(None, map(words, (*_QUOTED.findall(query), *_CODE.findall(query))))]
    if not phrases and len(words(query)) in (2, 3) and content_words(query):  # likely a name or a term
        phrases = [words(query)]
    is_exact = bool(_QUOTED.fullmatch(query.strip(" ?¿.")))
    loose = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), query)  # quoted text is searched literally
    period = period_in(loose, now(), zone)
    naming = _naming(loose, authors)
    spans = [*_framing(loose), *naming, *([(period.start, period.end)] if period else [])]
    topic = " ".join(
        "".join(" " if any(a <= at < b for a, b in spans) else each for at, each in enumerate(query)).split()
    )
    if not (content_words(topic) or period or naming):
        topic = query
    wanted = content_words(topic) or ([] if period or naming else words(topic))
    return Question(
        topic if wanted else "",
        wanted[:MOST_WORDS],
        phrases[:MOST_PHRASES],
        is_exact and bool(phrases),
        [author for named in naming.values() for author in named],
        [word for start, end in naming for word in words(query[start:end])],
        period and (_midnight(period.first, zone), _midnight(period.last + timedelta(days=1), zone)),
        bool(_ASKS_WHEN.match(fold_aligned(query))),
    )


def _framing(query: str) -> list[tuple[int, int]]:
    folded = fold_aligned(query)
    verbs = [each.span(each.lastindex or 0) for each in _REPORTED.finditer(folded)]
    return [*verbs, *(each.span() for each in _FRAMING.finditer(folded))]


def _naming(query: str, authors: Mapping[int, str]) -> dict[tuple[int, int], list[int]]:
    """Maps each span that names a speaker to the matching authors. A surname counts only after its first name."""
    found: dict[tuple[int, int], list[int]] = {}
    asked, folded = set(words(query)), fold_aligned(query)
    for key, author in authors.items():
        first, *rest = words(author.partition("<")[0])[:4] or [""]
        if first in asked:
            surnames = "".join(f"(?: {re.escape(each)})?" for each in rest)
            for each in re.finditer(rf"\b{re.escape(first)}{surnames}\b(?:['’]s)?", folded):
                if first not in STOP_WORDS or (each.start() and query[each.start()].isupper()):
                    found.setdefault(each.span(), []).append(key)
    return {
        span: keys for span, keys in found.items() if not any(other[0] == span[0] and other > span for other in found)
    }


def _midnight(day: date, zone: tzinfo) -> float:
    return datetime.combine(day, time(), zone).timestamp()
