"""Answers "why" questions: finds the entry that is asked about, and describes its causes."""

from collections.abc import Callable, Sequence
from datetime import tzinfo

from gateway.base.results import Cause, Explanation
from gateway.base.translator import Translator
from gateway.coding.graph import Graph, kind_of
from gateway.nlp.coding.vocabulary import keys_in
from gateway.nlp.parsing.statement import parse
from gateway.search.recall import CANDIDATES, Search
from layers.fact import Fact
from layers.words import wordset

CLEARLY_ABOUT, FAIRLY_NEAR, NEARLY_AS_GOOD = 0.4, 0.25, 0.85

_QUESTION_FILLERS = wordset("""
    reason reasons decide decided decision decisions choose chose chosen choice pick picked go going went use using used
    switch switched move moved drop dropped end ended settle settled opt opted up not dont didnt no instead rather tell
    remind explain project repo porque razon motivo decidi decidimos decidio elegi elegimos eligio escogimos optamos
    usamos uso usa usar cambiamos dejamos descartamos pasamos vez lugar sobre proyecto
""")

Visible = Callable[[Fact], bool]


class DecisionExplainer:
    """Explains an entry from its links. `is_visible` limits an answer to what the asker may see."""

    def __init__(self, graph: Graph, search: Search, zone: tzinfo) -> None:
        self._graph, self._search, self._zone = graph, search, zone

    def subject_of(
        self, question: str, space: str | None, is_visible: Visible = lambda _: True, least: float = CLEARLY_ABOUT
    ) -> Fact | None:
        """Returns the entry that has most of the question's keywords or a search score of at least `least`.

        Among close matches it prefers a decision, and then a current entry.
        """
        if not (query := " ".join(t.typed for t in parse(question).content if t.word not in _QUESTION_FILLERS)):
            return None
        wanted, scored = keys_in(query), []
        for hit in self._search.recall(query, space, CANDIDATES, "facts", locally=True, with_superseded=True).hits:
            if hit.fact and is_visible(hit.fact) and self._can_be_explained(hit.fact):
                share = len(wanted & keys_in(hit.text)) / (len(wanted) or 1)
                if share > 0.5 or hit.score >= least:
                    scored.append((hit.fact, share + hit.score / 2))
        best = max((score for _, score in scored), default=0)
        close = [fact for fact, score in scored if score >= NEARLY_AS_GOOD * best]
        return max(close, key=lambda fact: (fact.kind == "decision", fact.current), default=None)

    def explain(self, fact: Fact, translator: Translator, is_visible: Visible = lambda _: True) -> Explanation:
        """Describes the entry, what superseded it, and its causes, in one sentence each."""
        say, day = translator.say, translator.day(fact.said_at.astimezone(self._zone).date())
        opening = say("story" if fact.accepted else "story_noted", [fact], kind=say(f"kind_{kind_of(fact)}"), day=day)
        lines = [(0, opening, fact)]
        successor = self._graph.entry(fact.successor) if fact.successor and fact.is_superseded else None
        if successor and is_visible(successor):
            lines.append((0, say(f"story_{fact.retired}", [successor]), successor))
        causes = _visible(self._graph.causes(fact), is_visible)
        for cause in (each for each in causes if each.fact.kind != "session"):
            subject, kind = say("story_it" if cause.depth == 1 else "story_that"), say(f"kind_{kind_of(cause.fact)}")
            lines.append((cause.depth, say(f"story_{cause.relation}", [cause.fact], it=subject, kind=kind), cause.fact))
        return Explanation(fact, causes, lines)

    def _can_be_explained(self, fact: Fact) -> bool:
        if kind_of(fact) in ("fact", "task"):
            return any(link.relation != "supersedes" for link in self._graph.neighbours(fact))
        return fact.kind != "session"


def _visible(causes: Sequence[Cause], is_visible: Visible) -> list[Cause]:
    """Drops the causes that may not be shown, and the causes of those."""
    hidden: set[str] = set()
    for cause in causes:
        if cause.of in hidden or not is_visible(cause.fact):
            hidden.add(cause.fact.id)
    return [cause for cause in causes if cause.fact.id not in hidden]
