"""Answers questions: what is true, what was true before, when it was said, and what is known at all."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from gateway.chat.archive_answers import ArchiveAnswers
from gateway.chat.turn import Turn
from gateway.coding.explainer import DecisionExplainer
from gateway.core import Core
from gateway.facts.reconciling import id_of_rest
from gateway.models.loaded import NO_MODELS
from gateway.nlp import commands
from gateway.nlp.comparing.answers import MOST_READ, Found, choose, rewordings
from gateway.nlp.comparing.labels import are_different
from gateway.nlp.messages.understanding import MOST_QUESTIONS
from gateway.nlp.parsing.statement import parse
from gateway.search.ranking import score_texts
from gateway.search.recall import CANDIDATES
from layers.contract import LayerError, Query
from layers.fact import Fact

MOST_IN_A_SUMMARY, MAX_EXPLANATION_LINES = 12, 6


class QuestionHandler:
    """Answers from the facts, the decision graph or, failing those, the archive."""

    def __init__(self, core: Core, explainer: DecisionExplainer) -> None:
        self.store, self.models, self.search = core.store, core.models, core.search
        self.context_builder, self.explainer, self.zone = core.context_builder, explainer, core.settings.zone
        self.archive = ArchiveAnswers(core.archive_search, core.models, self.zone)

    def handle(self, turn: Turn) -> None:
        turn.receipts, plain = len(turn.sentences), []
        for question in turn.understood.questions:
            if commands.asks_what_is_known(question):
                self._summarize(turn)
            elif (topic := commands.asks_all_about(question)) and (naming := self._facts_naming(turn, topic)):
                turn.use("summary", naming[:MOST_IN_A_SUMMARY])
            elif commands.asks_for_tasks(question):
                tasks = self.context_builder.context(turn.message.space, wait_for_cloud=False).sections["tasks"]
                turn.use("open_tasks" if tasks else "no_tasks", tasks)
            elif (subject := commands.asks_when_told(question)) is not None:
                self._say_when(turn, subject)
            elif commands.asks_why(question) and (entry := self.explainer.subject_of(question, turn.message.space)):
                self._say_why(turn, entry)
            elif commands.asks_about_before(question) and (earlier := self._earlier(turn, question)):
                turn.use("before", earlier)
            else:
                plain.append(question)
        if plain:
            self._answer_from_facts(turn, plain)
        if turn.understood.has_more_questions:
            turn.say("more_questions", most=MOST_QUESTIONS)

    def _answer_from_facts(self, turn: Turn, questions: Sequence[str]) -> None:
        answers = [self._current(turn, question) for question in questions]
        # A fact from this very message is often only the background to the question, unless it has all of its words.
        relevant = (
            fact
            for question, found in zip(questions, answers, strict=True)
            for fact in found
            if fact.id not in turn.details.saved or all(map(parse(fact.text).has, parse(question).content))
        )
        facts = _distinct(relevant)
        if facts:
            turn.use("answer" if all(fact.accepted for fact in facts) else "hearsay", facts)
        unanswered = [number for number, found in enumerate(answers) if not found]
        unknown = [number for number in unanswered if not self.archive.answer(turn, questions[number])]
        if facts or unknown != unanswered:
            for number in unknown:
                turn.say("unknown_part", number=number + 1)
        else:
            turn.say("unknown" if turn.is_reachable else "unreachable")
            turn.note(is_stumped=True)

    def _say_why(self, turn: Turn, entry: Fact) -> None:
        lines = self.explainer.explain(entry, turn.translator).lines[:MAX_EXPLANATION_LINES]
        turn.sentences += [sentence for _, sentence, _ in lines]
        turn.used += [fact for _, _, fact in lines]
        turn.add_ids(mentioned=(fact.id for _, _, fact in lines))

    def _current(self, turn: Turn, question: str) -> list[Fact]:
        """Returns the current facts that answer the question, best first."""
        found = self._candidates(turn, question)
        searches = {question: found}
        for reworded in rewordings(question, [fact.text for fact, _ in found[:MOST_READ]]):
            searches[reworded] = self._candidates(turn, reworded, locally=True)
        today, coming = (choose(_filter_by_start(searches, later=each), self.models.loaded) for each in (False, True))
        # What is true today comes before a change that starts later, unless the question names that time.
        dates = [token for token in parse(question).content if token.is_value]
        chosen = [*coming, *today] if any(parse(f.text).has(t) for f in coming for t in dates) else [*today, *coming]
        chosen += self._other_parts(question, chosen, [fact for fact, _ in found[:MOST_READ]])
        # Of two that may conflict, the newer comes first.
        newer = {fact.doubts: fact for fact, _ in found if fact.doubts and fact.accepted}
        answers = []
        for fact in chosen:
            if (conflicting := newer.get(fact.id)) and not are_different(fact.text, conflicting.text, NO_MODELS):
                answers.append(conflicting)
            answers.append(fact)
        return _distinct(answers)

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

    def _facts_naming(self, turn: Turn, topic: str) -> list[Fact]:
        """Returns the owner's facts that name the topic or an alias of it. Private facts are left out."""
        found = [fact for fact, _ in self._candidates(turn, topic)]
        names = [topic, *rewordings(topic, [fact.text for fact in found])]
        found += [fact for name in names[1:] for fact, _ in self._candidates(turn, name, locally=True)]
        wanted = [parse(name).content for name in names if parse(name).content]
        naming = [fact for fact in found if any(all(map(parse(fact.text).has, words)) for words in wanted)]
        return _distinct(fact for fact in naming if fact.accepted and not fact.private)

    def _candidates(self, turn: Turn, question: str, *, locally: bool = False) -> list[tuple[Fact, float]]:
        """Keeps weak hits too: "where did I grow up?" is unlike its answer, but the reader can match them."""
        space, is_local_only = turn.message.space, locally or turn.is_off_record
        recalled = self.search.recall(question, space, CANDIDATES, "facts", locally=is_local_only, least=-1)
        if not locally:
            turn.is_reachable = "ok" in recalled.layers.values()
        return [(hit.fact, hit.score) for hit in recalled.hits if hit.fact]

    def _earlier(self, turn: Turn, question: str) -> list[Fact]:
        """Finds past facts that answer the question. They have no vectors, so it searches by words and by successor."""
        nlp, space = self.models.loaded, turn.message.space
        successors = self.search.neighbours(question, space, 5, nlp)
        history = [fact for successor in successors for fact in self.store.predecessors(successor.id)]
        with suppress(LayerError):
            history += self.store.facts.search_history(Query(question, space))
        known = self.store.get({fact.id for fact in history}).values()
        replaced = [fact for fact in known if fact.retired in ("replaced", "expired")]
        replaced = sorted(replaced, key=lambda fact: fact.said_at)[::-1]
        scores = score_texts(question, [(fact.text, fact.tags, None) for fact in replaced], nlp)
        found = sorted(zip(replaced, scores, strict=True), key=lambda each: -each[1])
        return choose({question: found}, NO_MODELS)  # no model: it would reject "I live in" for "where did I live"

    def _say_when(self, turn: Turn, subject: str) -> None:
        if subject:
            facts = self._current(turn, subject)[:1]
        else:
            facts = [*self.store.get(turn.previous.details.mentioned[:1] if turn.previous else ()).values()]
        for fact in facts:
            first = min(fact.sources, key=lambda source: source.said_at, default=None)
            moment = (first.said_at if first else fact.said_at).astimezone(self.zone)
            turn.use("told", [fact], when=f"{moment:%Y-%m-%d %H:%M %Z}", channel=f" ({first.channel})" if first else "")
        if not (facts or (subject and self.archive.answer(turn, subject))):
            turn.say("unknown")

    def _summarize(self, turn: Turn) -> None:
        listed = self.context_builder.context(turn.message.space, wait_for_cloud=False).sections
        sections = [facts for name, facts in listed.items() if name != "finished"]
        # A few from each section, the most important first, rather than one section in full.
        facts = [section[place] for place in range(MOST_IN_A_SUMMARY) for section in sections if place < len(section)]
        total = len(self.store.current(turn.message.space))
        if facts:
            turn.use("summary", facts[:MOST_IN_A_SUMMARY])
        if rest := total - len(facts[:MOST_IN_A_SUMMARY]):
            turn.say("and_more", count=rest)
        if not total:
            turn.say("nothing_yet")


def _distinct(facts: Iterable[Fact]) -> list[Fact]:
    return [*{fact.id: fact for fact in facts}.values()]


def _filter_by_start(searches: Mapping[str, Found], *, later: bool) -> dict[str, Found]:
    return {asked: [hit for hit in hits if bool(hit[0].starts_at) == later] for asked, hits in searches.items()}
