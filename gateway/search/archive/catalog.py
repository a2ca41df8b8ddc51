"""Caches the archive's message metadata and vectors in memory, in sync with the database."""

import threading
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gateway.nlp.messages.tags import Trait
from gateway.store.embedding_versions import EmbeddingVersion
from gateway.store.store import Store
from layers.contract import Vector

Positions: TypeAlias = NDArray[np.int64]  # positions in a SpaceIndex

PAUSE_SECONDS = 6 * 3600  # a longer pause ends a session
_OUTLINE = np.dtype([(name, np.int64) for name in ("number", "at", "words", "traits", "thread", "space", "author")])
_BLOCK = 256  # rows converted to floats at a time, few enough to fit in the CPU cache


@dataclass(frozen=True, eq=False)
class SpaceIndex:
    """The messages of one space, ordered by conversation and time. Every array has one element per message."""

    outlines: NDArray[np.void]
    author_names: dict[int, str]

    def __len__(self) -> int:
        return len(self.outlines)

    def __getitem__(self, field: str) -> Positions:
        return self._columns[field]

    def has(self, trait: Trait) -> Vector:
        return np.asarray(self["traits"] & trait.value > 0, np.float32)

    def positions_of(self, numbers: Positions) -> Positions:
        """Maps message numbers to positions, with -1 for a message that is not in this space."""
        return self._positions[np.minimum(numbers, len(self._positions) - 1)]

    @cached_property
    def starts(self) -> Positions:
        """The position of each session's first message."""
        return np.flatnonzero(np.r_[True, (np.diff(self["thread"]) != 0) | (np.diff(self["at"]) > PAUSE_SECONDS)])

    @cached_property
    def session(self) -> Positions:
        return np.repeat(np.arange(len(self.starts)), np.diff(np.r_[self.starts, len(self)]))

    @cached_property
    def authors(self) -> dict[int, str]:
        return {key: name for key in np.unique(self["author"]).tolist() if (name := self.author_names[key])}

    @cached_property
    def _columns(self) -> dict[str, Positions]:
        return {name: np.ascontiguousarray(self.outlines[name]) for name in _OUTLINE.names or ()}

    @cached_property
    def _positions(self) -> Positions:
        positions = np.full(self["number"].max(initial=0) + 2, -1)
        positions[self["number"]] = np.arange(len(self))
        return positions


class Catalog:
    """Holds every message's metadata and 8-bit vectors, and reads only what changed since the last search."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._reset()

    def space_index(self, space: str | None) -> SpaceIndex:
        with self._lock:
            self._read_outlines()
            if space not in self._indexes:
                here = self._outlines[self._outlines["space"] == self._keys.get(space, -1)] if space else self._outlines
                order = np.lexsort([here[name] for name in ("number", "at", "thread", "space")])
                self._indexes[space] = SpaceIndex(here[order], {key: name for name, key in self._keys.items()})
            return self._indexes[space]

    def cosines(self, space_index: SpaceIndex, version: EmbeddingVersion, vector: Vector) -> Vector:
        """Returns each message's highest cosine over its passages, or NaN if it has no vectors yet."""
        with self._lock:
            self._read_vectors(version, len(vector))
            positions = space_index.positions_of(self._owners[: self._rows])
            rows, nearest = np.flatnonzero(positions >= 0), np.full(len(space_index), -np.inf, np.float32)
            np.maximum.at(nearest, positions[rows], self._scores(rows, vector))
        return np.where(np.isinf(nearest), np.float32("nan"), nearest)

    def _scores(self, rows: Positions, vector: Vector) -> Vector:
        """When most rows are wanted, scoring all of them is faster than selecting the rows first."""
        is_most = 2 * len(rows) > self._rows
        matrix = self._matrix[: self._rows] if is_most else self._matrix[rows]
        scores, widened = np.empty(len(matrix), np.float32), np.empty((_BLOCK, len(vector)), np.float32)
        for start in range(0, len(matrix), _BLOCK):
            block = matrix[start : start + _BLOCK]
            widened[: len(block)] = block
            np.matmul(widened[: len(block)], vector, out=scores[start : start + _BLOCK])
        return np.asarray((scores[rows] if is_most else scores) / self._lengths[rows], np.float32)

    def _reset(self) -> None:
        self._generation = self._store.generation
        self._keys: dict[str, int] = defaultdict(count().__next__)  # threads, spaces and authors, as numbers
        self._outlines = np.zeros(0, _OUTLINE)
        self._indexes: dict[str | None, SpaceIndex] = {}
        self._reset_vectors(0, 0)

    def _reset_vectors(self, version: int, width: int) -> None:
        self._version, self._rows, self._last_change = version, 0, 0
        self._matrix = np.zeros((0, width), np.int8)
        self._owners, self._lengths = np.zeros(0, np.int64), np.zeros(0, np.float32)

    def _read_outlines(self) -> None:
        while True:
            rows = self._store.archive.outlines(int(self._outlines["number"][-1]) if len(self._outlines) else 0)
            if self._generation != self._store.generation:
                self._reset()
            elif rows:
                added = [(*row[:4], *(self._keys[name] for name in row[4:])) for row in rows]
                self._outlines, self._indexes = np.concatenate([self._outlines, np.array(added, _OUTLINE)]), {}
            else:
                return

    def _read_vectors(self, version: EmbeddingVersion, width: int) -> None:
        if self._version != version.number:
            self._reset_vectors(version.number, width)
        for changes in self._store.embedding_versions.changes(version, self._last_change):
            owners = self._owners[: self._rows]
            owners[np.isin(owners, [message for _, message, _ in changes], kind="table")] = 0  # 0 marks a stale row
            blobs = [blob or b"" for _, _, blob in changes]
            added = np.frombuffer(b"".join(blobs), np.int8).reshape(-1, width)
            rows = slice(self._rows, self._rows + len(added))
            if rows.stop > len(self._matrix):
                room = rows.stop * 5 // 4 + 256
                self._matrix = np.resize(self._matrix, (room, width))
                self._owners, self._lengths = np.resize(self._owners, room), np.resize(self._lengths, room)
            self._matrix[rows], self._lengths[rows] = added, np.linalg.norm(added, axis=1)
            self._owners[rows] = np.repeat([message for _, message, _ in changes], [len(b) // width for b in blobs])
            self._rows, self._last_change = rows.stop, changes[-1][0]
