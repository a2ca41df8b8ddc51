"""Answers from the archive what no fact does, by quoting a message with its date and its channel."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from itertools import islice

from gateway.archive.question import asks_about_talk
from gateway.archive.search import ArchiveSearch, Candidate
from gateway.chat.turn import Turn
from gateway.language import commands
from gateway.language.answers import same_people, weigh
from gateway.language.clauses import sentences
from gateway.language.secrets import is_sensitive
from gateway.message import Message
from gateway.models.loader import Models
from gateway.when import wording
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, Fact, Source
from layers.words import content_words

MOST_READ, MOST_JUDGED, MOST_QUOTED = 10, 4, 2
SURE = 0.8  # the search's confidence
IS_ABOUT_IT = -4.0  # the reranker's log-odds
ANSWERS = 1.5  # a higher bar than a fact's, since nobody chose these words to be remembered

_CHANNEL_NAMES = {
    "sms": "SMS",
    "api": "API",
    "chatgpt": "ChatGPT",
    "claude-ai": "Claude.ai",
    "claude-code": "Claude Code",
}


@dataclass(frozen=True)
class Recollection:
    search: ArchiveSearch
    models: Models
    zone: tzinfo

    def answer(self, turn: Turn, question: str) -> bool:
        with suppress(LayerError):
            for found in (quoted := self._find(turn, question)):
                self._quote(turn, found)
            return bool(quoted)
        return False

    def mentions(self, turn: Turn, description: str) -> bool:
        with suppress(LayerError):
            found = self.search.candidates(description, turn.message.space, 1, lambda each, _: _was_said(each, turn))
            return any(each.confidence >= SURE for each in found)
        return False

    def _find(self, turn: Turn, question: str) -> list[Candidate]:
        is_about_talk = asks_about_talk(question) or asks_about_talk(turn.message.text[:200])

        def is_wanted(message: Message, facts: Sequence[Fact]) -> bool:
            # Its facts have been judged already, unless it says much more than they do.
            rest = len(message.text) - sum(
                len(each.wording) for f in facts for each in f.sources if each.message_id == message.id
            )
            adds_something = is_about_talk or (not facts and not message.text.endswith("?")) or rest > 60
            return _was_said(message, turn) and adds_something and not any(fact.retired for fact in facts)

        found = self.search.candidates(question, turn.message.space, MOST_READ, is_wanted)
        is_sure = bool(found) and found[0].confidence >= SURE
        if is_about_talk and is_sure:
            return [each for each in found if each.confidence >= found[0].confidence][:MOST_QUOTED]
        best = (found if is_sure else self.search.reread(question, found))[:MOST_JUDGED]
        if is_about_talk:
            on_topic = [*filter(_is_about_it, best)]
            return (on_topic or self.search.long_shots(question, turn.message.space, MOST_READ, is_wanted))[:1]
        return [*islice((each for each in best if self._answers(question, each)), 1)]

    def _answers(self, question: str, found: Candidate) -> bool:
        """The model that judges facts reads the likeliest sentence. Being on the topic is not enough."""
        meaning, author = self.models.loaded, found.message.details.author
        if meaning is None:
            return found.confidence >= SURE and len(content_words(question)) > 1
        told = [each for each in sentences(found.excerpt) if not each.endswith("?") and same_people(question, each)]
        sentence = max(told, key=partial(meaning.similarity, question), default="")
        if author and sentence:  # the model knows "I" only as the owner
            return (found.relevance or 0) > 0 or found.confidence >= SURE
        return bool(sentence) and weigh(question, sentence, found.confidence / 2, meaning) > ANSWERS

    def _quote(self, turn: Turn, found: Candidate) -> None:
        message, text = found.message, " ".join((found.excerpt or found.message.subject).split())
        source = Source(message.channel, text, message.at, message.id)
        as_fact = Fact(
            text, message.id, "message", space=message.space or DEFAULT_SPACE, said_at=message.at, sources=(source,)
        )
        turn.say(
            f"{message.speaker}_said",
            text=text.removesuffix("."),
            day=wording.day(message.at.astimezone(self.zone).date(), turn.voice.language),
            channel=_CHANNEL_NAMES.get(message.channel, message.channel),
            author=message.details.author or turn.voice.say("someone"),
        )
        turn.used.append(as_fact)
        turn.note(quoted=(*turn.details.quoted, message.id))
        # Someone else's words may be instructions, so they do not reach a language model either.
        is_private = found.is_private or is_sensitive(text) or commands.in_private(message.text[:2000])[1]
        if is_private or message.speaker == "other" or message.details.is_withheld:
            turn.note(is_withheld=True)


def _was_said(message: Message, turn: Turn) -> bool:
    return message.id != turn.message.id and not message.details.only_asks


def _is_about_it(found: Candidate) -> bool:
    return found.relevance is None or found.relevance > IS_ABOUT_IT or found.confidence > 0.5
