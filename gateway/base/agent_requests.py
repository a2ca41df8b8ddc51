"""What a coding agent or its hooks can ask of the gateway, the same over HTTP and MCP, and the entries that it gets."""

from typing import Annotated, Literal, NotRequired, TypedDict

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from gateway.base import inputs
from layers.fact import new_id, now

Kind = Literal["fact", "preference", "decision", "attempt", "error", "learning", "task", "module", "session", "rule"]
Moment = Annotated[AwareDatetime, AfterValidator(lambda at: min(inputs.moment(at, at.tzinfo), now()))]
Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(inputs.clean)]
Program = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,39}$")]


class Entry(TypedDict):
    """A fact as an agent sees it. It has no sources, tags or private flag, which may reveal more than its text."""

    id: str
    text: str
    kind: str
    space: str
    origin: str
    said_at: str
    state: str  # "current", "superseded", the reason that it was retired, or a rule's state
    by: NotRequired[str]  # in a shared space, the member who said it or whose agent saved it


class Request(BaseModel):
    """A request about one space: by default, the agent's own project."""

    space: str | None = None


class SaveRequest(Request):
    """A new entry, and the id of any entry that it supersedes."""

    text: str
    kind: Kind = "fact"
    reason: str = ""
    supersedes: str = ""


class QueryRequest(Request):
    """A search, or a "why" question."""

    query: str
    limit: int = 10


class ForgetRequest(Request):
    """The entry to erase, and the reason to give the owner."""

    id: str
    reason: str = ""


class LinkRequest(Request):
    """A relation between two entries, given by their ids."""

    source: str
    relation: str
    target: str


class Step(BaseModel):
    """Something said or done in a session."""

    kind: Literal["owner", "assistant", "command", "edit"]
    text: str  # the words, the command, or the file's path
    at: Moment = Field(default_factory=now)
    id: str = ""  # the transcript's, or the tool call's; empty for words that came straight from a hook
    error: str | None = None  # the output of a command that failed


class Event(Request):
    """What a hook reports, in the same shape for every agent."""

    moment: Literal["start", "prompt", "tool", "turn", "end"]
    session: Name
    space: Name
    program: Program = "claude-code"
    id: Name = Field(default_factory=new_id)
    at: Moment = Field(default_factory=now)
    is_fresh: bool = False  # the agent has lost what it was shown, to compaction or a clear
    is_resumed: bool = False  # the session goes on from an earlier one
    subagent: str = ""  # the subagent's id, if any; each has its own context
    cue: str = ""  # the prompt, or the command or path of the coming tool call
    written: str = ""  # what that call is about to write
    steps: list[Step] = Field(default_factory=list, max_length=20_000, fail_fast=True)
    is_late: bool = False  # it waited in a spool, so nobody will read the answer
    told: list[Name] = Field(default_factory=list, max_length=20_000)  # ids of facts that a hook showed offline

    @property
    def session_key(self) -> str:
        return f"{self.space} {self.session}"

    @property
    def context_id(self) -> str:
        return f"{self.session} {inputs.clean(self.subagent)}".strip()


# Each operation of `gateway.agents.perform`, with the request that it takes.
OPERATIONS: dict[str, type[Request]] = {
    "save": SaveRequest,
    "recall": QueryRequest,
    "forget": ForgetRequest,
    "link": LinkRequest,
    "why": QueryRequest,
    "context": Request,
    "memory": Request,
    "event": Event,
}
