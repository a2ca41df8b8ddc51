"""Builds the language model's prompt: content is marked as data, fits a budget, and leaves out private facts."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo

from gateway.access.privacy import gives_away, may_leave, may_send, rests_on
from gateway.access.sharing import DREW_ON_PRIVATE
from gateway.base.message import Message
from gateway.base.redaction import FORGOTTEN, redact
from gateway.models.loaded import LoadedModels
from gateway.models.loader import Models
from gateway.nlp.commands import in_private
from gateway.nlp.secrets.rules import is_secrets_heading, names_a_secret
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, OWNER, Fact

MOST_MESSAGES = 20
_SHARES = {"message": 0.4, "recalled": 0.2, "thread": 0.25}  # at most; MEMORY.md has whatever they leave
_OTHER_MEMBERS = (
    "A fact by another member is about the owner only if it names the owner. When you use one, say who said it. "
    "If members disagree, give both sides: the newer does not win."
)
_COMMENT = re.compile(r" ?<!--.*?-->", re.DOTALL)


@dataclass(frozen=True)
class Briefing:
    """The text of a prompt, with the facts and messages that are in it."""

    text: str
    recalled: Sequence[Fact]  # numbered from 1
    thread: Sequence[Message]
    kept_back: tuple[str, ...]  # the ids of the private facts, which were left out


@dataclass(frozen=True)
class PromptBuilder:
    """Decides what the language model may see, and lays it out within the budget of characters."""

    store: Store
    zone: tzinfo
    budget: int
    models: Models

    @property
    def nlp(self) -> LoadedModels:
        return self.models.get()

    def may_send(self, message: Message) -> bool:
        """Whether the model may see the message. False while the local models that detect secrets are loading."""
        nlp = self.nlp
        is_waiting = not nlp.available and self.models.state in ("loading", "downloading")
        return not is_waiting and may_send(message, self.private(), nlp)

    def may_show(self, fact: Fact, private: Sequence[Fact]) -> bool:
        return may_leave(fact) and DREW_ON_PRIVATE not in fact.tags and not gives_away(fact.text, private, self.nlp)

    def brief(
        self, message: Message, text: str, recalled: Sequence[Fact], notes: Sequence[str] | None = None
    ) -> Briefing:
        """Builds the prompt.

        `notes` say what the gateway has done; without them (fact extraction), MEMORY.md is omitted.
        """
        private, room = self.private(), {name: int(self.budget * share) for name, share in _SHARES.items()}
        shareable = [fact for fact in recalled if self.may_show(fact, private)]
        rows = [
            as_data({"number": n, "text": f.text, "said": self._day(f), "by": _author(f)})
            for n, f in enumerate(shareable, 1)
        ]
        rows = _within(rows, room["recalled"])
        unshown = self._private_reminders(private)
        thread = self._thread(message, private, unshown)
        shown_notes = [note for note in notes or () if not any(each in note for each in unshown)]
        lines = _within([self._line(each, room["thread"] * 2 // 3) for each in reversed(thread)], room["thread"])[::-1]
        blocks = {
            "now": [f"{message.at.astimezone(self.zone):%A %Y-%m-%d %H:%M} ({self.zone}), by {message.channel}"],
            "members": self._members(),
            "memory_file": [],
            "recalled": rows,
            "recent_thread": lines,
            "gateway_notes": _within(
                (as_data(note) for note in shown_notes if not gives_away(note, private, self.nlp)),
                room["recalled"] // 2,
            ),
            "owner_message": [as_data(_clipped(text, room["message"]))],
        }
        if notes is not None:
            left = self.budget - len(render(blocks)) - 50
            blocks["memory_file"] = _within(self._memory_lines(message.space or DEFAULT_SPACE, private), left)
        kept_back = tuple(fact.id for fact in private)
        return Briefing(render(blocks), shareable[: len(rows)], thread[len(thread) - len(lines) :], kept_back)

    def _members(self) -> list[str]:
        """Tells the model whom it is talking to, if they share a space with anyone."""
        if not self.store.sharing.spaces():
            return []
        return [as_data({"owner": self.store.sharing.member.name}), _OTHER_MEMBERS]

    def _memory_lines(self, space: str, private: Sequence[Fact]) -> list[str]:
        with suppress(LayerError):
            theirs = {fact.id: fact for fact in self.store.current(space) if fact.person != OWNER}

            def attribution(stamp: re.Match[str]) -> str:
                fact = next(filter(None, map(theirs.get, re.findall(r"\w+", stamp[0]))), None)
                return f" (said by {_author(fact)})" if fact else ""

            lines = redact(_COMMENT.sub(attribution, self.store.markdown.auto_loaded(space))).splitlines()
            return [
                line.replace("<", "&lt;")
                for line in _without_secrets(lines)
                if not gives_away(line.removeprefix("- "), private, self.nlp)
            ]
        return []

    def _private_reminders(self, private: Sequence[Fact]) -> list[str]:
        """Returns the texts of the reminders that were asked for in private, or beside a private fact."""
        asked = ((each.text, self.store.message(each.message_id)) for each in self.store.reminders.last_known())
        return [text for text, said in asked if said and (in_private(said.text)[1] or rests_on(said, private))]

    def _thread(self, message: Message, private: Sequence[Fact], unshown: Sequence[str]) -> list[Message]:
        """Returns recent messages from all channels. An exchange that said or repeated a private fact is left out."""
        latest = [each for each in self.store.latest_messages(MOST_MESSAGES + 1) if each.id != message.id]
        hidden = {
            each.question_id
            for each in latest
            if each.details.code
            or each.details.is_withheld
            or any(text in each.text for text in unshown)
            or not may_send(each, private, self.nlp)
        }
        return [
            each
            for each in latest
            if (each.space or DEFAULT_SPACE) == (message.space or DEFAULT_SPACE)
            and each.speaker != "other"
            and each.question_id not in hidden
            and not _may_have_seen(each, private)
            and each.text not in ("", FORGOTTEN)
        ]

    def private(self) -> list[Fact]:
        return [fact for fact in self.store.private() if fact.retired != "undone"]

    def _line(self, message: Message, room: int) -> str:
        text = _clipped(message.text, room)
        at = f"{message.at.astimezone(self.zone):%Y-%m-%d %H:%M}"
        return as_data({"from": message.speaker, "by": message.channel, "at": at, "text": text})

    def _day(self, fact: Fact) -> str:
        return f"{fact.last_said.astimezone(self.zone):%Y-%m-%d}"


def _author(fact: Fact) -> str:
    return fact.origin if fact.person == OWNER else f"another member, {fact.person}"


def as_data(value: object) -> str:
    """Returns JSON with "<" escaped, so that no user text can close a block or open another."""
    return json.dumps(value, ensure_ascii=False).replace("<", "\\u003c")


def render(blocks: dict[str, list[str]]) -> str:
    return "\n".join(line for name, lines in blocks.items() if lines for line in (f"<{name}>", *lines, f"</{name}>"))


def _may_have_seen(reply: Message, private: Sequence[Fact]) -> bool:
    """Whether a model wrote the reply before one of these facts was made private, and so may have paraphrased it."""
    kept_back = {*reply.details.kept_back}
    return reply.details.by_model and any(each.said_at <= reply.at and each.id not in kept_back for each in private)


def _without_secrets(lines: Iterable[str]) -> Iterator[str]:
    """Drops blank lines, sections with a heading such as "Passwords", and lines under one such as "Alarm code:"."""
    hiding = ""
    for line in lines:
        if line.startswith("#"):
            hiding = "section" if is_secrets_heading(line) else ""
        elif hiding != "section" and line.rstrip().endswith(":") and names_a_secret(line):
            hiding = "paragraph"
        elif hiding == "paragraph" and not line.strip():
            hiding = ""
        if line.strip() and not hiding:
            yield line


def _clipped(text: str, room: int) -> str:
    """Cuts out the middle of a text that is too long, since a request is usually at the start or the end."""
    clipped, half = text, room // 2
    while len(as_data(clipped)) > room:
        half = half * 9 // 10
        clipped = f"{text[:half]} [cut for length] {text[-half:]}"
    return clipped


def _within(lines: Iterable[str], room: int) -> list[str]:
    kept = []
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            break
        kept.append(line)
    return kept
