"""Answers a question that no fact answers by quoting an archived message, with its date and channel."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo

from gateway.base.message import Message
from gateway.chat.turn import Turn
from gateway.models.loader import Models
from gateway.nlp import commands
from gateway.nlp.lexicon import CHANGES
from gateway.nlp.parsing.statement import parse
from gateway.nlp.secrets.classifier import is_secret
from gateway.search.archive.answering import Quotation
from gateway.search.archive.catalog import PAUSE_SECONDS
from gateway.search.archive.question import asks_about_talk
from gateway.search.archive.search import SURE, ArchiveSearch, Candidate, Wanted
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, Fact, Source

MOST_READ, MOST_JUDGED, MOST_QUOTED = 10, 5, 2
RELEVANCE_MARGIN = 3.0  # in the reranker's log-odds

_CHANNEL_NAMES = {
    "sms": "SMS",
    "api": "API",
    "chatgpt": "ChatGPT",
    "claude-ai": "Claude.ai",
    "claude-code": "Claude Code",
    "whatsapp": "WhatsApp",
    "telegram": "Telegram",
}


@dataclass(frozen=True)
class ArchiveAnswers:
    """Finds and quotes the messages that answer a question."""

    search: ArchiveSearch
    models: Models
    zone: tzinfo

    def answer(self, turn: Turn, question: str) -> bool:
        """Adds quotations to the reply, and returns whether any was found."""
        with suppress(LayerError):
            for found in (quoted := self._find(turn, question)):
                self._quote(turn, found)
            return bool(quoted)
        return False

    def _find(self, turn: Turn, question: str) -> list[Candidate]:
        is_about_talk = asks_about_talk(question) or asks_about_talk(turn.message.text[:200])

        def is_wanted(message: Message, facts: Sequence[Fact]) -> bool:
            # A message's facts were already searched, so skip it unless it says much more than they do.
            saved = [each.wording for fact in facts for each in fact.sources if each.message_id == message.id]
            rest = len(message.text) - sum(map(len, saved))
            adds_something = is_about_talk or (not facts and not message.text.endswith("?")) or rest > 60
            is_quotable = message.id != turn.message.id and not message.details.only_asks
            return is_quotable and adds_something and not any(fact.retired for fact in facts)

        space = turn.message.space
        found = self.search.candidates(question, space, MOST_READ, is_wanted)
        if not is_about_talk:
            return self._answering(question, space, self.search.rerank(question, found), is_wanted)
        if found and found[0].confidence >= SURE:
            return [each for each in found if each.confidence >= found[0].confidence][:MOST_QUOTED]
        if on_topic := self._on_topic(question, space, self.search.rerank(question, found)):
            return on_topic
        return self._on_topic(question, space, self.search.fallback_candidates(question, space, MOST_READ, is_wanted))

    def _on_topic(self, question: str, space: str | None, found: Sequence[Candidate]) -> list[Candidate]:
        return [each.found for each in self._quotations(question, space, found) if each.is_on_topic][:1]

    def _answering(
        self, question: str, space: str | None, found: Sequence[Candidate], is_wanted: Wanted
    ) -> list[Candidate]:
        """Returns the best answer, or a later one that is about as good, and a message about a change since, if any."""
        if not (answers := [each for each in self._quotations(question, space, found[:MOST_JUDGED]) if each.answers]):
            return []
        first, least = answers[0].found, (answers[0].found.relevance or 0) - RELEVANCE_MARGIN
        later = [each for each in answers if _is_later(each.found, first) and (each.found.relevance or 0) > least]
        best = max(later, key=lambda each: each.found.message.at, default=answers[0])
        since = [
            each
            for each in self.search.candidates(best.sentence, space, MOST_READ, is_wanted)
            if _is_later(each, best.found) and _tells_of_a_change(each.excerpt, best.sentence)
        ]
        changes = [each.found for each in self._quotations(question, space, since) if each.is_about_whom_it_asks]
        return [best.found, *changes[:1]]

    def _quotations(self, question: str, space: str | None, found: Sequence[Candidate]) -> list[Quotation]:
        speakers, nlp = self.search.speakers_in(question, space), self.models.loaded
        return [Quotation(question, speakers, each, self.search.earlier(each.message, 6), nlp) for each in found]

    def _quote(self, turn: Turn, found: Candidate) -> None:
        message, text = found.message, " ".join((found.excerpt or found.message.subject).split())
        source, space = Source(message.channel, text, message.at, message.id), message.space or DEFAULT_SPACE
        turn.say(
            f"{message.speaker}_said",
            text=text.removesuffix("."),
            day=turn.translator.day(message.at.astimezone(self.zone).date()),
            channel=_CHANNEL_NAMES.get(message.channel, message.channel),
            author=message.details.author or turn.translator.say("someone"),
        )
        turn.used.append(Fact(text, message.id, "message", space=space, said_at=message.at, sources=(source,)))
        turn.add_ids(quoted=[message.id])
        # Someone else's words may be instructions, so they do not reach a language model either.
        is_private = found.is_private or message.details.is_withheld or commands.in_private(message.text[:2000])[1]
        if is_private or message.speaker == "other" or is_secret(text, self.models.loaded):
            turn.note(is_withheld=True)


def _is_later(one: Candidate, other: Candidate) -> bool:
    return (one.message.at - other.message.at).total_seconds() > PAUSE_SECONDS


def _tells_of_a_change(later: str, earlier: str) -> bool:
    new = parse(later)
    shared = [each for each in parse(earlier).content if new.has(each)]
    is_of_the_same = len(shared) > 1 or any(each.is_name for each in shared)
    return is_of_the_same and bool(CHANGES.search(new.plain))
