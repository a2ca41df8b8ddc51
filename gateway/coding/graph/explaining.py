"""Answers "why" questions: finds the entry that is asked about, and describes its causes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from gateway.base.results import Cause, Explanation
from gateway.base.translator import Translator
from gateway.coding.graph.walking import GraphReader
from gateway.nlp.coding.vocabulary import keys_in
from gateway.nlp.parsing.statement import parse
from gateway.nlp.when import wording
from gateway.search.recall import CANDIDATES, Search
from layers.fact import ENTRY_KINDS, RULE, Fact
from layers.words import wordset

CLEARLY_ABOUT, FAIRLY_NEAR, NEARLY_AS_GOOD = 0.4, 0.25, 0.85

_QUESTION_FILLERS = wordset("""
    reason reasons decide decided decision decisions choose chose chosen choice pick picked go going went use using used
    switch switched move moved drop dropped end ended settle settled opt opted up not dont didnt no instead rather tell
    remind explain project repo porque razon motivo decidi decidimos decidio elegi elegimos eligio escogimos optamos
    usamos uso usa usar cambiamos dejamos descartamos pasamos vez lugar sobre proyecto
""")

Visible = Callable[[Fact], bool]


@dataclass(frozen=True)
class DecisionExplainer:
    walker: GraphReader
    search: Search
    zone: tzinfo

    def subject_of(
        self, question: str, space: str | None, is_visible: Visible = lambda _: True, least: float = CLEARLY_ABOUT
    ) -> Fact | None:
        """Returns the entry that has most of the question's keywords or a search score of at least `least`.

        Among close matches it prefers a decision, and then a current entry.
        """
        named = " ".join(each.typed for each in parse(question).content if each.word not in _QUESTION_FILLERS)
        entries = self._entries(named, space, is_visible, least) if named else []
        best = max((score for _, score in entries), default=0)
        close = [fact for fact, score in entries if score >= NEARLY_AS_GOOD * best]
        return max(close, key=lambda fact: (fact.kind == "decision", fact.current), default=None)

    def tell(self, fact: Fact, translator: Translator, is_visible: Visible = lambda _: True) -> Explanation:
        """Describes the entry, what superseded it, and its causes, in one sentence each."""
        causes = _visible(self.walker.causes(fact), is_visible)
        day = wording.day(fact.said_at.astimezone(self.zone).date(), translator.language)
        opening = translator.say(
            "story" if fact.accepted else "story_noted", [fact], kind=_kind(fact, translator), day=day
        )
        lines = [(0, opening, fact)]
        for cause in (each for each in causes if each.fact.kind != "session"):
            subject, kind = (
                translator.say("story_it" if cause.depth == 1 else "story_that"),
                _kind(cause.fact, translator),
            )
            lines += [
                (
                    cause.depth,
                    translator.say(f"story_{cause.relation}", [cause.fact], it=subject, kind=kind),
                    cause.fact,
                )
            ]
        successor = self.walker.entry(fact.successor) if fact.successor and fact.is_superseded else None
        if successor and is_visible(successor):
            lines.insert(1, (0, translator.say(f"story_{fact.retired}", [successor]), successor))
        return Explanation(fact, causes, lines)

    def _entries(self, named: str, space: str | None, is_visible: Visible, least: float) -> list[tuple[Fact, float]]:
        wanted = keys_in(named)
        hits = self.search.recall(named, space, CANDIDATES, "facts", locally=True, with_superseded=True).hits
        found = []
        for hit in hits:
            if hit.fact and is_visible(hit.fact) and self._can_be_explained(hit.fact):
                share = len(wanted & keys_in(hit.text)) / (len(wanted) or 1)
                if share > 0.5 or hit.score >= least:
                    found.append((hit.fact, share + hit.score / 2))
        return found

    def _can_be_explained(self, fact: Fact) -> bool:
        if fact.kind in (RULE, *ENTRY_KINDS) and fact.kind != "task":
            return fact.kind != "session"
        return any(link.relation != "supersedes" for link, _ in self.walker.beside(fact))


def _visible(causes: Sequence[Cause], is_visible: Visible) -> list[Cause]:
    """Drops the causes that may not be shown, and the causes of those."""
    hidden: set[str] = set()
    for cause in causes:
        hidden |= {cause.fact.id} if cause.of in hidden or not is_visible(cause.fact) else set()
    return [cause for cause in causes if cause.fact.id not in hidden]


def _kind(fact: Fact, translator: Translator) -> str:
    return translator.say(f"kind_{fact.kind if fact.kind in (RULE, *ENTRY_KINDS) else 'fact'}")
