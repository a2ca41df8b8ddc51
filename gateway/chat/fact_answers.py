"""Finds the answer to one question in the facts: a single fact, several combined, or a chain of them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from gateway.chat.turn import Turn
from gateway.core import Core
from gateway.facts.reconciling import id_of_rest
from gateway.models.loaded import NO_MODELS
from gateway.nlp.answering.choosing import choose
from gateway.nlp.combining.chains import said_next, through_links
from gateway.nlp.combining.combined import additions_to, changes_to, word_for_word, worked_out
from gateway.nlp.combining.debts import account_of
from gateway.nlp.combining.groups import other_allergies
from gateway.nlp.combining.inquiry import Answer, Inquiry, Known, unexplained
from gateway.nlp.combining.leads import lead_for
from gateway.nlp.combining.parts import alternatives
from gateway.nlp.comparing.labels import are_different
from gateway.nlp.comparing.subjects import same_subject
from gateway.nlp.parsing.first_person import in_first_person, names
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import Reading, read
from gateway.search.candidates import CandidateSearch
from layers.contract import LayerError, Query
from layers.fact import DEFAULT_SPACE, OWNER, TASK, Fact

_COMBINED_KINDS = ("fact", "event", "birthday", TASK)


class FactAnswers:
    """With no models nothing is combined, and an answer has no lead."""

    def __init__(self, core: Core) -> None:
        self.store, self.readings, self.zone = core.store, core.readings, core.settings.zone
        self.search, self.saver = core.search, core.saver
        self._candidates = CandidateSearch(core.search, core.readings, core.models)

    def answers(self, turn: Turn, question: str) -> list[Answer]:
        """Returns one answer, or one for each thing in "what's my plate and the garage code?"."""
        answers, viewpoint = self._answers(turn, question), self.readings.viewpoint()
        is_unanswered = viewpoint.others and not any(each.facts or each.lead for each in answers)
        if is_unanswered and names(question, viewpoint.name):
            answers = self._answers(turn, in_first_person(question, viewpoint.name))
        return [self._with_disputes(self._across_spaces(each)) for each in answers]

    def best(self, turn: Turn, question: str) -> list[Fact]:
        """Returns the current facts that answer the question, best first."""
        return self._as_stored(self._best(turn, question))

    def candidates(self, turn: Turn, question: str) -> Known:
        found = self._candidates.find(question, turn.message.space, locally=turn.is_off_record)
        turn.is_reachable = found.is_reachable
        return found.known

    def earlier(self, turn: Turn, question: str) -> list[Fact]:
        """Returns the past facts that answer it. The reader would reject "I live in" for "where did I live"."""
        history, asked = self._history(turn, question), read(question, turn.nlp)
        alike = (fact for fact, each in history.items() if _is_alike(each, asked))
        return self._as_stored(choose(question, history, NO_MODELS) or [*alike][:1])

    def _as_stored(self, facts: Sequence[Fact]) -> list[Fact]:
        """Undoes the viewpoint's rewording, since a reply quotes another member's fact as it is stored."""
        ids = [fact.id for fact in facts if fact.person != OWNER]
        stored = self.store.get(ids) if ids else {}
        return [stored.get(fact.id, fact) for fact in facts]

    def _across_spaces(self, answer: Answer) -> Answer:
        """Gives both a personal and a shared fact if they disagree, or only the later if it is surely an update."""
        if not self.store.sharing.spaces() or len(answer.facts) > 2:
            return answer
        facts, outdated = self._as_stored(answer.facts), set[str]()
        rivals = [(fact, *found) for fact in facts for found in self.saver.disagreeing_elsewhere(fact).items()]
        for fact, rival, is_an_update in rivals:
            facts.append(rival)
            if is_an_update and fact.last_said != rival.last_said:
                outdated.add(min(fact, rival, key=lambda each: each.last_said).id)
        facts.sort(key=lambda each: (each.last_said, each.space == DEFAULT_SPACE), reverse=True)
        return Answer([each for each in distinct(facts) if each.id not in outdated]) if rivals else answer

    def _with_disputes(self, answer: Answer) -> Answer:
        """Adds what other members have said against the facts. A disputed answer has no lead."""
        facts = {fact.id: fact for fact in self._as_stored(answer.facts)}
        shared = self.store.sharing.spaces().keys() & {fact.space for fact in facts.values()}
        current = {fact.id: fact for space in shared for fact in self.store.current(space) if fact.accepted}
        pairs = [(new, old) for new in current.values() if (old := current.get(new.doubts or ""))]
        pairs, lead = [(new, old) for new, old in pairs if new.person != old.person], answer.lead
        while touching := [pair for pair in pairs if pair[0].id in facts or pair[1].id in facts]:
            facts |= {fact.id: fact for pair in touching for fact in pair}
            pairs, lead = [pair for pair in pairs if pair not in touching], ""
        return Answer([*facts.values()], lead)

    def _answers(self, turn: Turn, question: str) -> list[Answer]:
        if not turn.nlp.available:
            return [Answer(self._best(turn, question))]
        inquiry = self._inquiry(turn, question)
        if (answer := worked_out(inquiry)) and (answer.facts or answer.lead):
            return [answer]
        if answer:  # the owner's own facts have no answer, but an import or a remote layer may
            others = [fact for fact in self._best(turn, question) if fact not in inquiry.known]
            return [through_links(inquiry) or Answer(others)]
        whole = self._single(turn, inquiry)
        parts = [replace(inquiry, text=each) for each in alternatives(question)]
        if not parts or (whole.facts and not unexplained(question, whole.facts[0].text)):
            return [whole]
        answers = [worked_out(each) or self._single(turn, each) for each in parts]
        return answers if len({tuple(each.facts) for each in answers}) > 1 else [whole]

    def _best(self, turn: Turn, question: str) -> list[Fact]:
        found = self.readings.viewpoint().for_question(question, self.candidates(turn, question))
        today, coming = (
            choose(question, {fact: each for fact, each in found.items() if bool(fact.starts_at) == later}, turn.nlp)
            for later in (False, True)
        )
        if coming and not today:  # what the coming change will replace still holds
            later = found[coming[0]]
            alike = (fact for fact, each in found.items() if _is_alike(each, later) and not fact.starts_at)
            today = [*alike][:1]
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

    def _history(self, turn: Turn, question: str) -> Known:
        """Finds past facts, newest first. They have no vectors, so it searches by words and by successor."""
        successors = self.search.neighbours(question, turn.message.space, 5, turn.nlp)
        history = [fact for successor in successors for fact in self.store.predecessors(successor.id)]
        with suppress(LayerError):
            history += self.store.facts.search_history(Query(question, turn.message.space))
        known = self.store.get({fact.id for fact in history}).values()
        past = [fact for fact in known if fact.retired in ("replaced", "expired")]
        newest_first = sorted(past, key=lambda fact: fact.said_at)[::-1]
        return self.readings.viewpoint().for_question(question, self.readings.of(newest_first))

    def _what_followed(self, turn: Turn, inquiry: Inquiry) -> Answer:
        """Answers "is Maeve still pregnant?" with the fact that replaced "Maeve is pregnant"."""
        history = self._history(turn, inquiry.text) if inquiry.topic else {}
        asked = [fact for fact in history if not unexplained(inquiry.text, fact.text)]
        asked = asked or (inquiry.choose(inquiry.text, history) if history else [])
        return Answer([later for fact in asked[:1] for later in self.store.successors(fact)[:1] if later.current])

    def _single(self, turn: Turn, inquiry: Inquiry) -> Answer:
        """A chain of facts is preferred, unless one fact has every word of the question."""
        facts = self._best(turn, inquiry.text) or word_for_word(inquiry)
        is_direct = facts and not (unexplained(inquiry.text, facts[0].text) or inquiry.says("where"))
        if not is_direct and (linked := through_links(inquiry)):
            return linked
        if not facts:
            return answer if (answer := self._what_followed(turn, inquiry)).facts else said_next(inquiry)
        facts = distinct(
            [
                *changes_to(facts[0], inquiry),
                *account_of(facts[0], inquiry),
                *facts[1:],
                *additions_to(facts[0], inquiry),
            ]
        )
        lead = lead_for(facts[0], inquiry) if len(facts) == 1 else ""
        others = other_allergies(facts[0], inquiry) if not lead else []
        return Answer([*facts, *others], lead)

    def _inquiry(self, turn: Turn, question: str) -> Inquiry:
        facts = [fact for fact in self.store.current(turn.message.space) if fact.kind in _COMBINED_KINDS]
        own = sorted((fact for fact in facts if fact.accepted and not fact.held), key=lambda fact: fact.said_at)
        heard = self.readings.viewpoint().for_question(question, self.readings.of(own))
        today = {fact: each for fact, each in heard.items() if not fact.starts_at}
        # An open task is not yet true. A report such as "Acme paid the invoice" is, even if it was filed as a task.
        known = {fact: each for fact, each in today.items() if fact.kind != TASK or each.mode == "ended"}
        coming, zone = {fact: each for fact, each in heard.items() if fact.starts_at}, self.zone.current
        day = turn.message.at.astimezone(zone).date()
        return Inquiry(question, known, coming, self._replaced_by, turn.nlp, turn.translator, day, zone)

    def _replaced_by(self, fact: Fact) -> Known:
        return self.readings.viewpoint().of(self.readings.of(self.store.ancestors(fact.id, ["replaced"])[::-1]))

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


def _is_alike(one: Reading, other: Reading) -> bool:
    return one.shares_attribute(other) > 0.5 and same_subject(one.subjects, other.subjects)


def distinct(facts: Iterable[Fact]) -> list[Fact]:
    return [*{fact.id: fact for fact in facts}.values()]
