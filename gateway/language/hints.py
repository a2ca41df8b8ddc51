"""A language model's view of a fact. It lowers the bar for the local model, and lifts no guard."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Hints:
    relations: Mapping[str, Literal["same", "replaces"]] = field(default_factory=dict)  # by the id of a known fact
    # Only it, or another program, saw a fact here. Such a fact ends no other without the owner's word.
    is_its_own: bool = False


NO_HINTS = Hints()
