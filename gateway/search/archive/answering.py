"""Decides whether a message answers a question. Matching the topic, or being about someone else, is not enough."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from gateway.base.message import Message
from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon
from gateway.nlp.answering.features import reader_odds
from gateway.nlp.answering.question import same_people
from gateway.nlp.comparing.labels import Fit, fit
from gateway.nlp.parsing.clauses import sentences
from gateway.nlp.parsing.statement import parse
from gateway.search.archive.search import SURE, Candidate
from layers.words import content_words, words

ANSWERS = 1.5  # a higher threshold than for facts, since nobody asked for these words to be remembered
THE_SAME_QUESTION = 0.6  # a similarity threshold
BEYOND_DOUBT = 0.6  # above this similarity, a missing name may just be written in the other language


@dataclass(frozen=True)
class Quotation:
    """An archived message, judged as a possible answer to a question."""

    question: str
    speakers: Sequence[str]  # the speakers that the question names, as folded words
    found: Candidate
    earlier: Sequence[Message]  # the messages before it in its conversation
    nlp: LoadedModels

    @cached_property
    def sentence(self) -> str:
        """The sentence of the excerpt that is most likely to be the answer."""
        told = [each for each in sentences(self.found.excerpt) if not each.endswith("?")]
        told = [each for each in told if same_people(self.question, each)]
        told = [each for each in told if fit(self.question, each, self.nlp) != Fit.OTHER]
        if not self.nlp.available:
            return " ".join(told)
        return max(told, key=partial(self.nlp.similarity, self.question), default="")

    @property
    def is_on_topic(self) -> bool:
        return self.found.is_on_topic and (self._has_its_names() or self.found.similarity > BEYOND_DOUBT)

    @cached_property
    def answers(self) -> bool:
        found, nlp = self.found, self.nlp
        if not (self.sentence and self._has_its_names() and self.is_about_whom_it_asks):
            return False
        if not nlp.available:
            return found.confidence >= SURE and len(content_words(self.question)) > 1
        if self._asked and nlp.similarity(self.question, self._asked) > THE_SAME_QUESTION:
            return True
        if found.message.speaker == "owner" and not self._asked and self._states_nothing():
            return False
        is_related = found.coverage > 0 or (found.similarity > 0.2 and (self._asked or not found.is_too_short))
        if is_related and found.relevance is not None and found.relevance + 5 * found.coverage**2 > 0:
            return True
        by_search = found.confidence + 2 * nlp.similarity(self.question, self.sentence)
        return reader_odds(self.question, self.sentence, nlp) + by_search + 2 * self._has_every_word() > ANSWERS

    @property
    def is_about_whom_it_asks(self) -> bool:
        """Whether the message is about the person in the question. In a message, "I" means its speaker."""
        asked, told, message = parse(self.question), parse(self.sentence), self.found.message
        if {*self.speakers} & {*words(message.details.author)}:
            return True
        if self.speakers:
            mentioned = f"{self._asked} {self.sentence if told.is_in_first_person else self.found.excerpt}"
            return bool({*self.speakers} & {*words(mentioned)})
        if message.speaker == "owner" or not told.is_in_first_person or lexicon.YOU & {*told.words}:
            return True
        return not (lexicon.FIRST_PERSON & {*asked.words} or asked.kin - told.kin)

    @cached_property
    def _asked(self) -> str:
        """The question that the message replies to, or an empty string."""
        last = self.earlier[-1] if self.earlier else None
        if last is None or (last.speaker, last.details.author) == _speaker_of(self.found.message):
            return ""
        return next((each for each in [*sentences(last.text[-300:])][-1:] if each.endswith("?")), "")

    def _states_nothing(self) -> bool:
        """Whether the sentence is a request, a question or a few words of small talk."""
        intents = self.nlp.tagger.tag(self.sentence).labels["intent"]
        may_state = ("fact", "correct", "agenda.add", "agenda.change", "task.add")
        told = parse(self.sentence)
        may_tell_a_story = len(told.content) > 2 and not told.has_any(lexicon.YOU)
        return sum(intents[each] for each in may_state) + may_tell_a_story * intents["chatter"] < 0.1

    def _has_every_word(self) -> bool:
        """Whether the sentence has every word of the question, about the same people. The reader can miss this case."""
        asked, told = parse(self.question), parse(self.sentence)
        is_covered = bool(asked.content) and all(map(told.has, asked.content))
        return is_covered and asked.kin == told.kin and all(map(asked.has, told.subject[:1]))

    def _has_its_names(self) -> bool:
        names = [each for each in parse(self.question).tokens[1:] if each.is_name]
        wanted = {word for each in names for word in words(each.bare)} - {*self.speakers}
        said = (f"{each.details.author} {each.subject} {each.text}" for each in (*self.earlier, self.found.message))
        return wanted <= {*words(" ".join(said))}


def _speaker_of(message: Message) -> tuple[str, str]:
    return message.speaker, message.details.author
