"""An example layer: keeps each fact as a JSON file on another drive, such as a USB disk or a network share.

Set RECUERDA_DRIVE_FOLDER to a folder that exists there. The layer only stores and searches. The gateway queues changes
while the drive is away, withholds private facts, and deletes what is forgotten.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel, TypeAdapter, ValidationError

from gateway.base.settings import Settings
from layers.contract import Layer, LayerError, Query
from layers.fact import Fact
from layers.files import write_atomically
from layers.words import content_words

FACT = TypeAdapter(Fact)


class DriveSettings(BaseModel):
    """The layer's settings."""

    folder: Path


def connect(settings: Settings) -> Layer | None:
    """The entry point. Returns None if the layer is not set up."""
    given = settings.of_plugin("drive", DriveSettings)
    return DriveLayer(given.folder.expanduser()) if given else None


class DriveLayer(Layer):
    """One file for each fact. A search reads them all, which suits a few thousand facts."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, facts: Sequence[Fact]) -> None:
        with self._mounted():
            for fact in facts:
                write_atomically(self._file(fact.id), FACT.dump_json(fact))

    def remove(self, ids: Sequence[str]) -> None:
        with self._mounted():
            for fact_id in ids:
                self._file(fact_id).unlink(missing_ok=True)

    def search(self, query: Query) -> Sequence[Fact]:
        wanted = set(content_words(query.text))
        shared = {fact: len(wanted.intersection(content_words(fact.text))) for fact in self.list(query.space)}
        return sorted(filter(shared.get, shared), key=lambda fact: -shared[fact])[: query.limit]

    def list(self, space: str | None = None) -> Sequence[Fact]:
        with self._mounted():
            return [fact for fact in self._read_all() if space in (None, fact.space)]

    def _read_all(self) -> Iterator[Fact]:
        for path in self._folder.glob("*.json"):
            try:
                yield FACT.validate_json(path.read_bytes())
            except (FileNotFoundError, ValidationError):
                continue  # it was just removed, or is damaged and will be put again

    def _file(self, fact_id: str) -> Path:
        return self._folder / f"{quote(fact_id, safe='')}.json"

    @contextmanager
    def _mounted(self) -> Iterator[None]:
        """A missing folder is an outage. Taken for an empty one, it would make a deletion look done."""
        try:
            self._folder.stat()
            yield
        except OSError as error:
            problem = f"The drive cannot be used: {error.strerror}. Connect it, or correct RECUERDA_DRIVE_FOLDER."
            raise LayerError(problem) from error
