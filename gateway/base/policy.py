"""What each channel can prove about a sender. The gateway's safeguards follow from that, and never from a name."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from gateway.base.plugins import entry_points

BUILT_IN = ("api", "cli", "file", "mcp", "web")  # the ways in that need the owner's token, login or files


@dataclass(frozen=True)
class Policy:
    """A channel's declaration. The defaults are the strictest.

    `proof` says how the channel knows that a message is the owner's:

    - "login": the sender had the owner's token or login.
    - "verified": a provider authenticated the sender, as with DKIM. Replies are capped by the hour.
    - "none": the sender's address can be forged, as a phone number can. Replies are capped, and forgetting needs a
      code, which only someone who receives the reply can know.
    """

    proof: Literal["login", "verified", "none"] = "none"
    has_threads: bool = False  # a thread is one topic, and not just an address, so "undo" looks there first

    @property
    def is_forgeable(self) -> bool:
        return self.proof not in ("login", "verified")


def policy_of(channel: str) -> Policy:
    """Returns the channel's declared policy, or the strictest if it is unknown or cannot be loaded."""
    if channel in BUILT_IN:
        return Policy("login", has_threads=True)
    with suppress(Exception):  # health reports a plugin that fails to load
        declared = next(each for each in entry_points("channels") if each.name == channel).load().policy
        if isinstance(declared, Policy):
            return declared
    return Policy()


def channel_names() -> set[str]:
    return {*BUILT_IN, *(each.name for each in entry_points("channels"))}
