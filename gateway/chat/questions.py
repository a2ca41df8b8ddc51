"""Answers questions: what is true, what was true before, when it was said, and what is known at all."""

from collections.abc import Sequence

from gateway.base.inputs import LIMITS
from gateway.chat.archive_answers import ArchiveAnswers
from gateway.chat.fact_answers import FactAnswers, distinct
from gateway.chat.turn import Turn
from gateway.coding.explainer import DecisionExplainer
from gateway.core import Core
from gateway.nlp import commands
from gateway.nlp.answering.wordings import rewordings
from gateway.nlp.combining.follow_ups import completed, follow_up
from gateway.nlp.combining.inquiry import Answer, unexplained
from gateway.nlp.combining.parts import whole_questions
from gateway.nlp.lexicon import QUESTION_WORDS
from gateway.nlp.messages.understanding import MOST_QUESTIONS
from gateway.nlp.parsing.first_person import names
from gateway.nlp.parsing.statement import parse
from layers.fact import OWNER, Fact

MOST_IN_A_SUMMARY, MOST_QUOTED, MAX_EXPLANATION_LINES = 12, 12, 6


class QuestionHandler:
    """Answers from the facts, the decision graph or, failing those, the archive."""

    def __init__(self, core: Core, explainer: DecisionExplainer) -> None:
        self.store = core.store
        self.context_builder, self.explainer, self.zone = core.context_builder, explainer, core.settings.zone
        self.archive = ArchiveAnswers(core.archive_search, core.models, self.zone)
        self.facts = FactAnswers(core)

    def handle(self, turn: Turn) -> None:
        turn.receipts, plain = len(turn.sentences), []
        for question in self._followed_up(turn) or turn.understood.questions:
            if commands.asks_what_is_known(question):
                self._summarize(turn, question)
            elif (topic := commands.asks_all_about(question)) and (naming := self._facts_naming(turn, topic)):
                turn.use("summary", naming[:MOST_IN_A_SUMMARY])
                if naming[MOST_IN_A_SUMMARY:]:
                    turn.say("and_more", count=len(naming) - MOST_IN_A_SUMMARY)
            elif commands.asks_for_tasks(question):
                tasks = self.context_builder.context(turn.message.space, wait_for_cloud=False).sections["tasks"]
                turn.use("open_tasks" if tasks else "no_tasks", tasks)
            elif (subject := commands.asks_when_told(question)) is not None:
                self._say_when(turn, subject)
            elif self.store.sharing.spaces() and self._say_who_said_what(turn, question):
                continue
            elif commands.asks_why(question) and (entry := self.explainer.subject_of(question, turn.message.space)):
                self._say_why(turn, entry)
            elif commands.asks_about_before(question) and (earlier := self.facts.earlier(turn, question)):
                turn.use("before", earlier)
            else:
                plain.append(question)
        if plain:
            self._answer_from_facts(turn, plain)
        if turn.understood.has_more_questions:
            turn.say("more_questions", most=MOST_QUESTIONS)

    def _followed_up(self, turn: Turn) -> list[str]:
        """Returns the whole question that "and Leo?" stands for, after a question in the same thread."""
        if not (turn.nlp.available and turn.recent and follow_up(turn.text)) or turn.sentences:
            return []
        earlier = self.archive.search.earlier(turn.message, 12)
        last = next((each for each in earlier[::-1] if not follow_up(each.text)), None)
        if not (last and last.details.only_asks):
            return []
        return [self._completed(turn, follow_up(turn.text), last.text[: LIMITS["query"]])]

    def _answer_from_facts(self, turn: Turn, questions: Sequence[str]) -> None:
        """Answers each question in turn, and says which ones it cannot answer."""
        parts = self._whole(turn, questions)
        answers = [(part, answer) for part in parts for answer in self.facts.answers(turn, part)]
        unknown = []
        for number, (question, answer) in enumerate(answers, 1):
            if answer.facts or answer.lead:
                self._say_answer(turn, question, answer)
            elif len(answers) > len(parts) or not self.archive.answer(turn, question):
                unknown.append(number)
        if len(unknown) < len(answers):
            for number in unknown:
                turn.say("unknown_part", number=number)
        else:
            turn.say("unknown" if turn.is_reachable else "unreachable")
            turn.note(is_stumped=True)

    def _whole(self, turn: Turn, questions: Sequence[str]) -> list[str]:
        """Returns the questions, each complete in itself. One that adds no word to the one before is left out."""
        parts: list[str] = []
        for part in whole_questions(questions, turn.text, turn.nlp)[:MOST_QUESTIONS]:
            if parts and turn.nlp.available and (rest := follow_up(part) or follow_up(f"and {part}")):
                parts += [self._completed(turn, rest, parts[-1])] if unexplained(rest, parts[-1]) else []
            elif (
                not parts or unexplained(part, parts[-1]) or (parse(part).has_any(QUESTION_WORDS) and part.split()[2:])
            ):
                parts.append(part)
        return parts

    def _completed(self, turn: Turn, rest: str, previous: str) -> str:
        return completed(rest, previous, self.facts.readings.current(turn.message.space).values(), turn.nlp)

    def _say_answer(self, turn: Turn, question: str, answer: Answer) -> None:
        """Says the lead, and quotes the facts that the reply has not quoted yet."""
        # A fact from this very message is often only the background to the question, unless it has all of its words.
        facts = [
            fact
            for fact in distinct(answer.facts)
            if answer.lead
            or fact.id not in turn.details.saved
            or all(map(parse(fact.text).has, parse(question).content))
        ]
        facts = [fact for fact in facts if fact not in turn.used]
        if answer.lead and (facts or answer.lead not in turn.sentences):
            turn.sentences.append(answer.lead)
        if facts:
            phrase = "also_answer" if turn.used else "answer"
            turn.say(phrase if all(fact.accepted for fact in facts) else "hearsay", facts[:MOST_QUOTED])
            turn.used += facts
            turn.add_ids(mentioned=(fact.id for fact in facts[MOST_QUOTED:]))
        if facts[MOST_QUOTED:]:
            turn.say("not_quoted", count=len(facts) - MOST_QUOTED)

    def _say_why(self, turn: Turn, entry: Fact) -> None:
        lines = self.explainer.explain(entry, turn.translator).lines[:MAX_EXPLANATION_LINES]
        turn.sentences += [sentence for _, sentence, _ in lines]
        turn.used += [fact for _, _, fact in lines]
        turn.add_ids(mentioned=(fact.id for _, _, fact in lines))

    def _facts_naming(self, turn: Turn, topic: str) -> list[Fact]:
        """Returns the owner's facts that name the topic or an alias of it. Private facts are left out."""
        found = self.facts.candidates(turn, topic)
        wanted = [parse(name).content for name in (topic, *rewordings(topic, found)) if parse(name).content]
        naming = [fact for fact in found if any(all(map(parse(fact.text).has, words)) for words in wanted)]
        left_out = self.facts.readings.about_others(topic, naming)
        return distinct(fact for fact in naming if fact.accepted and not fact.private and fact.id not in left_out)

    def _say_who_said_what(self, turn: Turn, question: str) -> bool:
        """Answers "who said that?" and "what did Ana say about the boiler?". Returns False if it has no answer."""
        name, topic = commands.asks_what_they_said(question)
        if (subject := commands.asks_who_said(question)) == "":
            last = turn.previous.details if turn.previous else turn.last
            facts = [fact for fact in self.store.get(last.used or last.mentioned).values() if not fact.private]
        elif subject:
            facts = self._facts_naming(turn, subject) or self.facts.best(turn, subject)
        elif name and topic:
            facts = [*self._facts_naming(turn, topic), *self.facts.best(turn, topic)]
        else:
            facts = [fact for fact in self.store.current(turn.message.space) if name and fact.is_loadable]
            facts.sort(key=lambda fact: fact.said_at, reverse=True)
        if name:
            facts = [fact for fact in facts if fact.person != OWNER and names(name, fact.person)]
        if facts:
            turn.use("answer", distinct(facts)[:MOST_QUOTED])
        return bool(facts)

    def _say_when(self, turn: Turn, subject: str) -> None:
        if subject:
            facts = self.facts.best(turn, subject)[:1]
        else:
            facts = [*self.store.get(turn.previous.details.mentioned[:1] if turn.previous else ()).values()]
        for fact in facts:
            sources = fact.sources if fact.person == OWNER else ()
            first = min(sources, key=lambda source: source.said_at, default=None)
            moment = (first.said_at if first else fact.said_at).astimezone(self.zone)
            turn.use("told", [fact], when=f"{moment:%Y-%m-%d %H:%M %Z}", channel=f" ({first.channel})" if first else "")
        if not (facts or (subject and self.archive.answer(turn, subject))):
            turn.say("unknown")

    def _summarize(self, turn: Turn, question: str) -> None:
        listed = self.context_builder.context(turn.message.space, wait_for_cloud=False).sections
        current = self.store.current(turn.message.space)
        left_out = self.facts.readings.about_others(question, current)
        sections = [[f for f in facts if f.id not in left_out] for name, facts in listed.items() if name != "finished"]
        # A few from each section, the most important first, rather than one section in full.
        facts = [section[place] for place in range(MOST_IN_A_SUMMARY) for section in sections if place < len(section)]
        total = len(current) - len(left_out)
        if facts:
            turn.use("summary", facts[:MOST_IN_A_SUMMARY])
        if rest := total - len(facts[:MOST_IN_A_SUMMARY]):
            turn.say("and_more", count=rest)
        if not total:
            turn.say("nothing_yet")
