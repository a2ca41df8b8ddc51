"""Finds the answer to one question in the facts: a single fact, several combined, or a chain of them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gateway.chat.turn import Turn
from gateway.core import Core
from gateway.facts.reconciling import id_of_rest
from gateway.models.loaded import NO_MODELS
from gateway.nlp.answering.choosing import choose
from gateway.nlp.combining.combined import changes_to, said_next, through_links, worked_out
from gateway.nlp.combining.groups import other_allergies
from gateway.nlp.combining.inquiry import Answer, Inquiry, Known, unexplained
from gateway.nlp.combining.leads import lead_for
from gateway.nlp.combining.parts import alternatives
from gateway.nlp.comparing.labels import are_different
from gateway.nlp.parsing.statement import parse
from gateway.search.candidates import CandidateSearch
from layers.fact import Fact

_COMBINED_KINDS = ("fact", "event", "birthday")


class FactAnswers:
    """With no models nothing is combined, and an answer has no lead."""

    def __init__(self, core: Core) -> None:
        self.store, self.readings, self.zone = core.store, core.readings, core.settings.zone
        self._candidates = CandidateSearch(core.search, core.readings, core.models)

    def answers(self, turn: Turn, question: str) -> list[Answer]:
        """Returns one answer, or one for each thing in "what's my plate and the garage code?"."""
        if not turn.nlp.available:
            return [Answer(self.best(turn, question))]
        inquiry = self._inquiry(turn, question)
        if (answer := worked_out(inquiry)) and (answer.facts or answer.lead):
            return [answer]
        if answer:  # the owner's own facts have no answer, but an import or a remote layer may
            others = [fact for fact in self.best(turn, question) if fact not in inquiry.known]
            return [through_links(inquiry) or Answer(others)]
        whole = self._single(turn, inquiry)
        parts = [replace(inquiry, text=each) for each in alternatives(question)]
        if not parts or (whole.facts and not unexplained(question, whole.facts[0].text)):
            return [whole]
        answers = [worked_out(each) or self._single(turn, each) for each in parts]
        return answers if len({tuple(each.facts) for each in answers}) > 1 else [whole]

    def best(self, turn: Turn, question: str) -> list[Fact]:
        """Returns the current facts that answer the question, best first."""
        found = self.candidates(turn, question)
        today, coming = (
            choose(question, {fact: each for fact, each in found.items() if bool(fact.starts_at) == later}, turn.nlp)
            for later in (False, True)
        )
        # What is true today comes before a change that starts later, unless the question names that time.
        dates = [token for token in parse(question).content if token.is_value]
        chosen = [*coming, *today] if any(parse(f.text).has(t) for f in coming for t in dates) else [*today, *coming]
        chosen += self._other_parts(question, chosen, [*found])
        # Of two that may conflict, the newer comes first.
        newer = {fact.doubts: fact for fact in found if fact.doubts and fact.accepted}
        answers = []
        for fact in chosen:
            if (conflicting := newer.get(fact.id)) and not are_different(fact.text, conflicting.text, NO_MODELS):
                answers.append(conflicting)
            answers.append(fact)
        return distinct(answers)

    def candidates(self, turn: Turn, question: str) -> Known:
        found = self._candidates.find(question, turn.message.space, locally=turn.is_off_record)
        turn.is_reachable = found.is_reachable
        return found.known

    def _single(self, turn: Turn, inquiry: Inquiry) -> Answer:
        """A chain of facts is preferred, unless one fact has every word of the question."""
        facts = self.best(turn, inquiry.text)
        if (not facts or unexplained(inquiry.text, facts[0].text)) and (linked := through_links(inquiry)):
            return linked
        if not facts:
            return said_next(inquiry)
        facts = distinct([*changes_to(facts[0], inquiry), *facts])
        lead = lead_for(facts[0], inquiry) if len(facts) == 1 else ""
        others = other_allergies(facts[0], inquiry) if inquiry.wants("yesno") and not lead else []
        return Answer([*facts, *others], lead)

    def _inquiry(self, turn: Turn, question: str) -> Inquiry:
        facts = [fact for fact in self.store.current(turn.message.space) if fact.kind in _COMBINED_KINDS]
        own = sorted((fact for fact in facts if fact.accepted and not fact.held), key=lambda fact: fact.said_at)
        known = self.readings.of(fact for fact in own if not fact.starts_at)
        coming, zone = self.readings.of(fact for fact in own if fact.starts_at), self.zone.current
        today = turn.message.at.astimezone(zone).date()
        return Inquiry(question, known, coming, self._replaced_by, turn.nlp, turn.translator, today, zone)

    def _replaced_by(self, fact: Fact) -> Known:
        return self.readings.of(self.store.ancestors(fact.id, ["replaced"])[::-1])

    def _other_parts(self, question: str, chosen: Sequence[Fact], found: Sequence[Fact]) -> list[Fact]:
        """After a partial replacement, finds the other part of a chosen fact if it fits the question equally well."""
        pairs = [{fact.id, id_of_rest(old)} for fact in found for old in self.store.predecessors(fact.id)]
        asked = parse(question).content
        return [
            other
            for fact in chosen
            for other in found
            if {fact.id, other.id} in pairs and all(map(parse(other.text).has, filter(parse(fact.text).has, asked)))
        ]


def distinct(facts: Iterable[Fact]) -> list[Fact]:
    return [*{fact.id: fact for fact in facts}.values()]
