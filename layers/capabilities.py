"""Optional protocols. The gateway uses each one that a remote layer implements, and needs none of them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Protocol, runtime_checkable

from layers.contract import Vector
from layers.fact import Fact


@runtime_checkable
class Closes(Protocol):
    """A layer with connections to release."""

    def close(self) -> None: ...


@runtime_checkable
class Batches(Protocol):
    """A layer that takes several changes in one call. Any other gets one at a time."""

    batch_size: int


@runtime_checkable
class TracksCopies(Protocol):
    """A layer that keeps a local record of what it holds, because its listing may lag. `list` corrects the record."""

    def holds(self, fact: Fact) -> bool:
        """Whether the layer has exactly one copy of the fact as it now stands."""

    def held_ids(self) -> Collection[str]:
        """Returns the ids of the facts of which it may have a copy."""


@runtime_checkable
class ListsNewest(Protocol):
    """A layer that is quick enough to contribute to a conversation's opening context."""

    def newest(self, space: str | None, timeout: float) -> Sequence[Fact]: ...


@runtime_checkable
class EmbedsFacts(Protocol):
    """A layer that stores the local model's vectors. It is sent no fact until it has been prepared."""

    def prepare(self, model: str, encode: Callable[[str], Vector] | None) -> bool:
        """Called before each comparison. `encode` is None if the models are off. True if it had to start empty."""


class ArchiveIndex(Protocol):
    """The vectors of the archive's messages, by message number, with a row for each passage. It gets no text."""

    def reset(self, width: int) -> None:
        """Empties the index, for vectors of this width."""

    def put(self, messages: Mapping[int, tuple[str, Vector]]) -> None:
        """Stores each message's space and vectors."""

    def remove(self, numbers: Sequence[int]) -> None: ...

    def nearest(self, vector: Vector, space: str | None, limit: int) -> list[int]: ...

    def count(self) -> int | None:
        """Returns the number of messages, or None if the index does not exist."""


@runtime_checkable
class IndexesArchive(Protocol):
    """A layer that does the archive's vector search, so that the vectors need not be held in memory."""

    @property
    def archive(self) -> ArchiveIndex: ...
