"""The `Fact` type, shared by every layer and the gateway."""

import hashlib
import secrets
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal

DEFAULT_SPACE = "personal"
PROSE_PREFIX = "prose-"  # starts the id of a Fact that represents a sentence of the owner's prose
OWNER = "owner"
LONGEST_FACT = 2_000
NOT_SECRET = "not-secret"  # the tag of a fact that the owner has marked as not private
ONLY_ME = "only-me"  # the tag of a fact in a shared space that the other members do not get
DREW_ON = "drew-on-"  # starts the tags on an agent's entry that record what its session had been told

# "cloud" marks a memory that Supermemory returned and that matches no local fact; it is never stored.
Origin = Literal["owner", "file", "agent", "import", "cloud"]
Retirement = Literal["replaced", "edited", "removed", "duplicate", "undone", "declined", "expired", "done", "cancelled"]

TASK = "task"
LIST_ITEM = "list-item"  # its first tag names its list
TICKED = "ticked-off"  # the tag of a list item that is done. It stays current, so that it can be unticked.

RULE = "rule"
RuleState = Literal["draft", "confirmed", "permanent", "archived"]
LOG_KINDS = ("attempt", "error", "module", "session")  # records of what happened, which other entries link to
ENTRY_KINDS = ("decision", "learning", TASK, *LOG_KINDS)  # the kinds in the decision graph


def new_id() -> str:
    return "".join(secrets.choice("23456789abcdefghjkmnpqrstuvwxyz") for _ in range(10))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def now() -> datetime:
    """Returns the current UTC time in whole seconds, which every layer can store exactly."""
    return datetime.now(UTC).replace(microsecond=0)


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") + "Z"


@dataclass(frozen=True)
class Source:
    """One occasion on which a fact was said, in the words used then."""

    channel: str
    wording: str
    said_at: datetime
    message_id: str = ""


@dataclass(frozen=True)
class Fact:
    """One remembered statement. List items, rules and the entries of the decision graph are facts of other kinds."""

    text: str
    id: str = field(default_factory=new_id)
    kind: str = "fact"
    tags: tuple[str, ...] = ()
    space: str = DEFAULT_SPACE
    person: str = OWNER  # who said it: the person whose home this is, or by name a member who shared it
    said_at: datetime = field(default_factory=now)
    origin: Origin = "owner"
    pinned: bool = False
    private: bool = False
    held: bool = False  # its line vanished in a bulk removal that the owner has yet to review
    unchecked: bool = False  # saved with no model loaded, so not yet compared by meaning
    retired: Retirement | None = None
    successor: str | None = None
    sources: tuple[Source, ...] = ()
    expires_at: datetime | None = None
    starts_at: datetime | None = None  # when a future change takes effect; it replaces nothing until then
    doubts: str | None = None  # the id of an older fact that this one may replace, until the owner decides

    @property
    def current(self) -> bool:
        return self.retired is None

    @property
    def accepted(self) -> bool:
        """Whether the owner said, wrote or approved the fact, so that it may be auto-loaded."""
        return self.origin in ("owner", "file")

    @property
    def awaits_review(self) -> bool:
        """Whether the owner has yet to approve the fact. Rules have their own page; logs and calendars need none.

        What another member's agent saved is for that member to review.
        """
        is_from_a_calendar = self.origin == "import" and self.kind in ("event", "birthday")
        needs_none = self.accepted or self.held or is_from_a_calendar or self.kind in (RULE, *LOG_KINDS)
        return not needs_none and self.person == OWNER

    @property
    def is_held_back(self) -> bool:
        """Whether an agent's entry is tagged as based on facts that not every agent may see."""
        return any(tag.startswith(DREW_ON) for tag in self.tags)

    @property
    def is_loadable(self) -> bool:
        """Whether the fact may go in an auto-loaded file or in a conversation's opening context."""
        is_withheld = self.private or self.held or self.kind in (LIST_ITEM, *LOG_KINDS)
        return self.accepted and not is_withheld and self.rule_state in (None, "permanent")

    @property
    def is_shareable(self) -> bool:
        """Whether the other members get the fact, if it is in a shared space."""
        if self.retired in ("undone", "declined") or ONLY_ME in self.tags or self.is_held_back:
            return False
        if self.private and (self.origin == "agent" or self.kind in (RULE, "decision", "learning", *LOG_KINDS)):
            return False
        if self.kind == RULE:
            return self.is_in_force
        return self.kind not in ("error", "session") and (self.origin == "agent" or not self.awaits_review)

    @property
    def is_on_a_list(self) -> bool:
        """Whether it is a list item that waits for no review. Such a fact is shown only with its list."""
        return self.kind == LIST_ITEM and self.accepted and not self.held

    @property
    def list_name(self) -> str:
        """The name of a list item's list, in the form of a tag. Empty for any other fact."""
        return next(iter(self.tags), "list") if self.kind == LIST_ITEM else ""

    @property
    def is_ticked(self) -> bool:
        return self.kind == LIST_ITEM and TICKED in self.tags[1:]

    def as_item(self, list_name: str, *, is_ticked: bool) -> "Fact":
        """Returns the fact as an item of that list."""
        others = (tag for tag in self.tags[1:] if tag not in (list_name, TICKED) and self.kind == LIST_ITEM)
        return replace(self, kind=LIST_ITEM, tags=(list_name, *others, *[TICKED] * is_ticked))

    @property
    def is_about_software(self) -> bool:
        """Whether to skip everyday word rules, which read "parent process" as family, "hashed password" as secret."""
        return self.kind in (RULE, *ENTRY_KINDS) and (self.kind != TASK or self.space != DEFAULT_SPACE)

    @property
    def is_superseded(self) -> bool:
        return self.retired in ("replaced", "done") and self.successor is not None

    @property
    def rule_state(self) -> RuleState | None:
        """The state that a rule's tags give. An accepted rule with no state tag is permanent."""
        if self.kind != RULE:
            return None
        if "archived" in self.tags:
            return "archived"
        if "draft" in self.tags or not self.accepted:
            return "draft"
        return "confirmed" if "confirmed" in self.tags else "permanent"

    @property
    def is_in_force(self) -> bool:
        return self.rule_state in ("confirmed", "permanent")

    @property
    def last_said(self) -> datetime:
        return max([self.said_at, *(source.said_at for source in self.sources)])
