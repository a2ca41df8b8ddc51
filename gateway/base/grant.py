"""An agent's identity and the spaces that it may use. `gateway.access` stores grants and applies them to facts."""

import hashlib
import shlex
from dataclasses import dataclass, replace

from gateway.base.errors import NotAllowedError
from gateway.base.spaces import is_project
from layers.fact import DEFAULT_SPACE, OWNER, Fact

TOKEN_PREFIX = "rca_"


@dataclass(frozen=True)
class Grant:
    """What one agent's token allows."""

    agent: str
    space: str | None = None  # the project that the agent works in
    personal: bool = False  # the agent may see the rest of the memory too, except private facts
    key: str = ""  # its token's hash; empty where the owner's own credentials were used
    since: str = ""
    each_project: bool = False  # its hooks and `recuerda mcp` make a token for the repository that they run in
    also: tuple[str, ...] = ()  # other spaces that the owner lets the agent use
    sessions: tuple[str, ...] = ()  # the sessions of the current request; not stored
    unmerged: tuple[str, ...] = ()  # its project as other members share it, under other names in this home; not stored

    @property
    def projects(self) -> tuple[str, ...]:
        """The spaces that hold its project's entries."""
        return (self.space, *self.unmerged) if self.space else ()

    def working_in(self, space: str | None) -> "Grant":
        """Returns the grant for a space set by a hook or the MCP server's settings, not chosen by the agent."""
        is_its_own = (self.each_project and is_project(space)) or (self.personal and not self.space)
        return replace(self, space=space) if is_its_own and space != DEFAULT_SPACE else self

    def within(self, space: str | None) -> "Grant":
        """Returns the grant narrowed to the space that a request names. Raises if the agent may not use it."""
        is_allowed = self.personal or space in self.also
        if space in (None, DEFAULT_SPACE, self.space) or (space in self.unmerged and not is_allowed):
            return self
        if not is_allowed:
            own = f"It works in {self.space!r}" if self.space else "It is not working in a project"
            remedy = f"run `recuerda agents --allow {self.agent} --space {shlex.quote(space or '')}`"
            raise NotAllowedError(
                f"This agent may not use the space {space!r}. {own}. "
                f"The owner can {remedy if self.key else 'start it in that project'}."
            )
        return replace(self, space=space)

    def saved(self, fact: Fact) -> bool:
        """Whether the fact is this agent's own entry, and the owner has not accepted it."""
        is_by_an_agent_of_ours = fact.origin == "agent" and fact.person == OWNER  # a teammate's may have the same name
        return is_by_an_agent_of_ours and {source.channel for source in fact.sources} == {self.agent}


def key_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
