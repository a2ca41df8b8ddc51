"""The protocol that every layer implements, with its query type and errors."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

from layers.fact import Fact

if TYPE_CHECKING:  # an offline hook imports this module, and has no time to load NumPy
    import numpy as np
    from numpy.typing import NDArray

    Vector: TypeAlias = NDArray[np.float32]
else:
    Vector = object


class LayerError(Exception):
    """A layer's operation failed. The message names the cause and never quotes the owner's text."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RefusedError(LayerError):
    """The request was rejected, and retrying it unchanged will not help."""


class LayerTimeoutError(LayerError):
    """The layer did not answer in time."""


@dataclass(frozen=True)
class Query:
    """What to search for."""

    text: str
    space: str | None = None  # None covers every space
    limit: int = 10
    vector: Vector | None = None  # the text's embedding, if the models are loaded
    model: str = ""  # the model that made the vector
    timeout: float = 0.5  # seconds after which nobody waits for the answer
    deleted_ids: Collection[str] = ()  # for a layer whose hits may lack an id; the gateway drops hits that have one


@runtime_checkable
class Layer(Protocol):
    """A place that keeps facts. Its methods are called from several threads, and raise LayerError if it is down."""

    @abstractmethod
    def put(self, facts: Sequence[Fact]) -> None:
        """Stores the facts, replacing any with the same id."""

    @abstractmethod
    def remove(self, ids: Sequence[str]) -> None:
        """Deletes the facts for good. An unknown id is not an error."""

    @abstractmethod
    def search(self, query: Query) -> Sequence[Fact]:
        """Returns facts that may match, best first. The gateway scores them again."""

    @abstractmethod
    def list(self, space: str | None = None) -> Sequence[Fact]:
        """Returns every current fact, as it was put."""

    def health(self) -> str | None:
        """Returns a problem that is known without a call, with its remedy. The gateway records failed calls itself."""
        return None
