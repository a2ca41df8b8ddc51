"""The values that the gateway's operations take and return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from gateway.base.message import Message
from layers.fact import Fact, RuleState, now

Status = Literal["ok", "queued", "timeout", "failed", "off"]
Report = dict[str, Status]  # the outcome for each layer
Scope = Literal["all", "facts", "archive"]  # what a recall searches
Keep = Literal["both", "newer", "older"]  # how a conflict is settled


@dataclass(frozen=True)
class Seen:
    """A fact's text and tags as they were when an edit began, for detecting concurrent changes."""

    text: str
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class IndexState:
    """The progress of indexing the archive."""

    under_way: bool  # whether a reindex is running
    pending: int  # messages that have no vector yet
    problem: str | None


@dataclass(frozen=True)
class Saved:
    """The outcome of a save or an edit."""

    outcome: Literal["saved", "duplicate", "replaced"]
    fact: Fact
    replaced: Sequence[Fact] = ()
    layers: Report = field(default_factory=dict)
    remaining: Sequence[Fact] = ()  # what is still true of facts that were replaced only in part
    disputing: Sequence[Fact] = ()  # other members' facts that disagreed with a replaced fact, and now do with this

    @property
    def changed(self) -> list[Fact]:
        return [self.fact, *self.replaced, *self.remaining, *self.disputing]


@dataclass(frozen=True)
class Conflict:
    """Two current facts that may not both be true."""

    newer: Fact
    older: Fact


@dataclass(frozen=True)
class Found:
    """A fact, or a message from the archive."""

    id: str
    text: str
    score: float
    layers: Sequence[str]
    fact: Fact | None = None
    message: Message | None = None
    excerpt: str = ""  # for a message, the part that matched

    @classmethod
    def of_message(cls, message: Message, excerpt: str, score: float) -> Self:
        return cls(message.id, message.text, round(score, 4), ["sqlite"], None, message, excerpt)

    @property
    def message_id(self) -> str | None:
        return (self.message.source_id or self.message.id) if self.message else None


@dataclass(frozen=True)
class Recalled:
    """The hits of a search, best first."""

    hits: Sequence[Found]
    layers: Report


@dataclass(frozen=True)
class Browsed:
    """The facts that match the Memory page's filters."""

    facts: Sequence[Fact]
    # The values available as filters.
    tags: Sequence[str]
    spaces: Sequence[str]
    channels: Sequence[str]


Relation = Literal["supports", "informed_by", "blocks", "supersedes", "led_to"]


@dataclass(frozen=True)
class Link:
    """A relation between two facts, read from source to target: an attempt `led_to` a decision."""

    source: str
    relation: Relation
    target: str
    by: str = field(default="", compare=False)  # the agent that made it; empty for the owner
    at: datetime = field(default_factory=now, compare=False)

    @property
    def key(self) -> str:
        return f"{self.source} {self.relation} {self.target}"


@dataclass(frozen=True)
class Cause:
    """An entry that led, directly or through others, to the entry being explained."""

    fact: Fact
    relation: Relation
    of: str  # the id of the entry that this is a cause of
    depth: int


@dataclass(frozen=True)
class Explanation:
    """The explanation of an entry: its causes, and the sentences that describe them."""

    fact: Fact
    causes: Sequence[Cause]
    lines: Sequence[tuple[int, str, Fact]]  # sentences, each with its depth and the entry that it quotes

    @property
    def text(self) -> str:
        return "\n".join("  " * depth + sentence for depth, sentence, _ in self.lines)


@dataclass(frozen=True)
class Subgraph:
    """Entries of the decision graph, and the links between them."""

    entries: Sequence[Fact]
    links: Sequence[Link]


@dataclass(frozen=True)
class Rule:
    """A rule for coding agents, with its state and the record of its matches."""

    fact: Fact  # the rule as it is stored
    state: RuleState
    is_disputed: bool  # the owner has since said otherwise
    keywords: Sequence[str]  # the words that trigger it
    activations: int  # the times that it has matched
    first_activated: datetime | None
    last_activated: datetime | None
    matches: int  # the activations that count towards confirming it
    sessions: int  # the number of sessions with such a match


@dataclass(frozen=True)
class ConsolidationResult:
    """The result of consolidating the rules."""

    changes: Mapping[str, Sequence[Fact]]  # what was learned, merged, confirmed, demoted and archived
    conflicts: Sequence[Conflict]
    digest: str


@dataclass(frozen=True)
class FactReading:
    """What a fact says, in its own words, and when it holds."""

    attribute: str
    mode: str
    subjects: Sequence[str]  # none if it is about the owner
    labels: Sequence[str]  # the words that name the attribute
    values: Sequence[str]
    old_values: Sequence[str]
    qualifiers: Sequence[str]
    periods: Sequence[str]
    holds_from: datetime
    holds_until: datetime | None


@dataclass(frozen=True)
class FactDetails:
    """A fact with its history, where it is stored, and its explanation."""

    fact: Fact
    history: Sequence[Fact]  # what replaced it, then what it replaced
    layers: Report  # `ok` where a layer holds it
    file: Path | None
    told: Explanation
    reading: FactReading | None = None


@dataclass(frozen=True)
class Forgotten:
    """What a request to forget erased, and what it left."""

    facts: Sequence[Fact]
    layers: Report
    message_ids: Sequence[str] = ()
    earlier: Sequence[Fact] = ()  # earlier versions of the facts, which were erased with them
    reminders: Sequence[Fact] = ()  # reminders that repeated the facts, and were erased too
    kept: Sequence[Fact] = ()  # the remainder of a partly erased fact, or the current version of an old one
    mentions: Sequence[Fact] = ()  # facts, reminders and sentences that still reveal the facts
    masked: Mapping[str, str] = field(default_factory=dict)  # by id, the text of each private one without its secret

    @property
    def lists(self) -> dict[str, Sequence[Fact]]:
        return {name: getattr(self, name) for name in ("facts", "earlier", "reminders", "kept", "mentions")}


@dataclass(frozen=True)
class Context:
    """The facts that open a conversation, by section and as one text."""

    sections: Mapping[str, Sequence[Fact]]
    text: str
    layers: Report


@dataclass(frozen=True)
class Reply:
    """The answer to one message."""

    text: str
    saved: Sequence[Fact] = ()
    used: Sequence[Fact] = ()
    context: Context | None = None  # when the message opened a conversation
    is_repeat: bool = False  # the channel delivered this message before
    is_muted: bool = False  # over the hourly cap: not to be sent
    is_off_record: bool = False  # the exchange is not stored in the history
    id: str = ""  # its id in the history, where the stored text may be shorter than `text`
    actions: Sequence[str] = ()  # what the message was understood to ask for, such as "list.add"


@dataclass(frozen=True)
class Part:
    """The health of one layer, channel or model."""

    name: str
    state: Status
    latency_ms: float | None = None
    backlog: int = 0
    problems: Sequence[str] = ()
    group: Literal["layers", "channels", "models"] = "channels"  # its section of the Status page
    setup: str = ""  # the command that turns it on, such as "recuerda setup sms"


@dataclass(frozen=True)
class Check:
    """The result of one of the doctor's live checks."""

    name: str
    state: Literal["ok", "warning", "failed", "off"]
    detail: str  # what was seen, or the cause and the remedy
    latency_ms: float | None = None


@dataclass(frozen=True)
class Health:
    """The last known state of the whole gateway."""

    ready: bool
    pending: int
    layers: Report
    models: str
    facts: int
    queued: int
    problems: Sequence[str]
    parts: Sequence[Part]
    warnings: Sequence[str]  # problems that are not the failure of any one part
    backed_up_at: str | None
    models_in_use: Mapping[str, str] = field(default_factory=dict)  # the model's name for each task
    stand_in: str | None = None  # why the reader in use is not the preferred one
