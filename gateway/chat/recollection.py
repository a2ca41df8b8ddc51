"""Answers from the archive what no fact does, by quoting a message with its date and its channel."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo

from gateway.archive.question import asks_about_talk
from gateway.archive.search import ArchiveSearch, Candidate
from gateway.chat.turn import Turn
from gateway.language import commands
from gateway.language.secrets import is_sensitive
from gateway.message import Message
from gateway.when import wording
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, Fact, Source

MOST_READ, MOST_QUOTED = 10, 2
SURE, ANSWERS, IS_ABOUT_IT = 0.8, 0.0, -4.0  # the search's confidence, then the reranker's log-odds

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
        if is_about_talk and found and found[0].confidence >= SURE:
            return [each for each in found if each.confidence >= found[0].confidence][:MOST_QUOTED]
        bar = IS_ABOUT_IT if is_about_talk else ANSWERS
        read = self.search.reread(question, found)
        return [
            each for each in read[:3] if (each.confidence >= SURE if each.relevance is None else each.relevance > bar)
        ][:1]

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
