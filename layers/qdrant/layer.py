"""Facts and the archive's vectors in Qdrant."""

import threading
import uuid
import warnings
from binascii import crc32
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError
from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import UnexpectedResponse

from layers.contract import Layer, LayerError, Query, Vector
from layers.fact import Fact, digest
from layers.words import query_words, stem_keys, text_keys

TIMEOUT_SECONDS, PAGE = 10, 500
# The limit for one request. Qdrant refuses a body over 32 MB, and a JSON number takes up to 25 bytes.
MOST_NUMBERS = 500_000

_FACT = TypeAdapter(Fact)
_WORDS = "words"


class Server:
    """The connection to Qdrant, which turns the client's failures into LayerError."""

    def __init__(self, address: str, api_key: str = "", *, stays_open: bool = False) -> None:
        """`address` is a URL, or a folder for the client's local mode, which takes one caller at a time.

        With `stays_open`, `close` does nothing, so that several layers can share it.
        """
        self._stays_open = stays_open
        self._address, self._api_key, self.is_local = address, api_key, "://" not in address
        self._client: QdrantClient | None = None
        self._lock = threading.RLock()

    @contextmanager
    def client(self) -> Iterator[QdrantClient]:
        try:
            with self._lock if self.is_local else nullcontext():
                yield self._open()
        except Exception as error:  # the client has no one base class for its failures
            raise LayerError(self._describe(error)) from error

    def close(self) -> None:
        with self._lock:
            if self._client and not self._stays_open:
                self._client.close()

    def index_spaces(self, client: QdrantClient, collection: str) -> None:
        if not self.is_local:
            client.create_payload_index(collection, "space", models.PayloadSchemaType.KEYWORD)

    def _open(self) -> QdrantClient:
        with self._lock:
            if self._client is None and self.is_local:
                self._client = QdrantClient(path=self._address, force_disable_check_same_thread=True)
            elif self._client is None:
                # The manual warns of this.
                warnings.filterwarnings("ignore", "Api key is used with an insecure connection")
                port = None if self._address.startswith("https") else 6333  # used if the URL has no port
                self._client = QdrantClient(
                    self._address,
                    port=port,
                    api_key=self._api_key or None,
                    timeout=TIMEOUT_SECONDS,
                    check_compatibility=False,
                )
            return self._client

    def _describe(self, error: Exception) -> str:
        """Describes a failure without the server's own message, which may quote what was sent."""
        if isinstance(error, UnexpectedResponse):
            remedy = "Check RECUERDA_QDRANT_API_KEY." if error.status_code in (401, 403) else "Look at its log."
            return f"Qdrant answered {error.status_code}. {remedy}"
        if self.is_local:
            return "Qdrant's folder cannot be used. Another process has it open, or it is damaged."
        return "Qdrant cannot be reached. Check that it is running, and RECUERDA_QDRANT_URL."


class QdrantLayer(Layer):
    """Keeps a point for each fact, with a sparse vector of its words and a dense one of its meaning."""

    batch_size = 100

    def __init__(self, server: Server, prefix: str) -> None:
        self._server, self._collection = server, f"{prefix}-facts"
        self._encoders: dict[str, Callable[[str], Vector]] = {}
        self.archive = ArchiveVectors(server, prefix)

    def prepare(self, model: str, encode: Callable[[str], Vector] | None) -> bool:
        """Creates the collection if it is missing or was made for another model. Returns whether it did."""
        self._encoders = {digest(model): encode} if encode else {}
        with self._server.client() as client:
            if client.collection_exists(self._collection):
                present = client.get_collection(self._collection).config.params.vectors
                if self._encoders.keys() <= (present.keys() if isinstance(present, dict) else set()):
                    return False
                client.delete_collection(self._collection)
            dense = {
                name: models.VectorParams(size=len(encoder("width")), distance=models.Distance.COSINE)
                for name, encoder in self._encoders.items()
            }
            sparse = {_WORDS: models.SparseVectorParams(modifier=models.Modifier.IDF)}
            client.create_collection(self._collection, dense, sparse)
            self._server.index_spaces(client, self._collection)
        return True

    def put(self, facts: Sequence[Fact]) -> None:
        if points := [self._point(fact) for fact in facts]:
            with self._server.client() as client:
                client.upsert(self._collection, points)

    def remove(self, ids: Sequence[str]) -> None:
        with self._server.client() as client:
            if ids and client.collection_exists(self._collection):
                client.delete(self._collection, models.PointIdsList(points=[*map(_point_id, ids)]))

    def search(self, query: Query) -> Sequence[Fact]:
        wanted: dict[str, Any] = {_WORDS: _sparse(key for word in query_words(query.text) for key in stem_keys(word))}
        if query.vector is not None:
            wanted[digest(query.model)] = query.vector.tolist()
        requests = [
            models.QueryRequest(
                query=each, using=name, filter=_in_space(query.space), limit=query.limit, with_payload=True
            )
            for name, each in wanted.items()
        ]
        with self._server.client() as client:
            if not client.collection_exists(self._collection):
                return []
            answers = client.query_batch_points(self._collection, requests)
        found = _facts_in(point for answer in answers for point in answer.points)
        return [*{fact.id: fact for fact in found}.values()]

    def list(self, space: str | None = None) -> Sequence[Fact]:
        with self._server.client() as client:
            points, offset, has_more = [], None, client.collection_exists(self._collection)
            while has_more:
                page, offset = client.scroll(self._collection, _in_space(space), PAGE, offset=offset)
                points += page
                has_more = offset is not None
        return sorted(_facts_in(points), key=lambda fact: fact.said_at)

    def close(self) -> None:
        self._server.close()

    def _point(self, fact: Fact) -> models.PointStruct:
        vectors: dict[str, Any] = {name: encode(fact.text).tolist() for name, encode in self._encoders.items()}
        vectors[_WORDS] = _sparse(text_keys(" ".join([fact.text, *fact.tags])))
        payload = _FACT.dump_python(fact, mode="json")
        return models.PointStruct(id=_point_id(fact.id), vector=vectors, payload=payload)


class ArchiveVectors:
    """Keeps a point for each message, with a vector for each passage and none of its text."""

    def __init__(self, server: Server, prefix: str) -> None:
        self._server, self._collection = server, f"{prefix}-archive"

    def reset(self, width: int) -> None:
        by_nearest_passage = models.MultiVectorConfig(comparator=models.MultiVectorComparator.MAX_SIM)
        vectors = models.VectorParams(
            size=width, distance=models.Distance.COSINE, multivector_config=by_nearest_passage, on_disk=True
        )
        with self._server.client() as client:
            if client.collection_exists(self._collection):
                client.delete_collection(self._collection)
            client.create_collection(self._collection, vectors)
            self._server.index_spaces(client, self._collection)

    def put(self, messages: Mapping[int, tuple[str, Vector]]) -> None:
        """A message that Qdrant has unchanged is not sent again."""
        with self._server.client() as client:
            present = {each.id: each.payload for each in client.retrieve(self._collection, [*messages])}
            points, size = list[models.PointStruct](), 0
            for number, (space, vectors) in messages.items():
                if (payload := {"space": space, "version": crc32(vectors.tobytes())}) == present.get(number):
                    continue
                vectors = _within_one_point(vectors)
                if size + vectors.size > MOST_NUMBERS:
                    client.upsert(self._collection, points)
                    points, size = [], 0
                points.append(models.PointStruct(id=number, vector=vectors.tolist(), payload=payload))
                size += vectors.size
            if points:
                client.upsert(self._collection, points)

    def remove(self, numbers: Sequence[int]) -> None:
        with self._server.client() as client:
            client.delete(self._collection, models.PointIdsList(points=[*numbers]))

    def nearest(self, vector: Vector, space: str | None, limit: int) -> list[int]:
        with self._server.client() as client:
            found = client.query_points(
                self._collection, [vector.tolist()], query_filter=_in_space(space), limit=limit, with_payload=False
            )
        return [point.id for point in found.points if isinstance(point.id, int)]

    def count(self) -> int | None:
        with self._server.client() as client:
            return client.count(self._collection).count if client.collection_exists(self._collection) else None


def _within_one_point(vectors: Vector) -> Vector:
    """Averages neighbouring passages' vectors if a message has too many for one request."""
    if vectors.size <= MOST_NUMBERS:
        return vectors
    groups = np.array_split(vectors, MOST_NUMBERS // vectors.shape[1])
    return np.array([group.mean(axis=0) for group in groups], np.float32)


def _in_space(space: str | None) -> models.Filter | None:
    is_there = models.FieldCondition(key="space", match=models.MatchValue(value=space or ""))
    return models.Filter(must=[is_there]) if space else None


def _point_id(fact_id: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, fact_id))


def _sparse(keys: Iterable[str]) -> models.SparseVector:
    indices = sorted({crc32(key.encode()) for key in keys})
    return models.SparseVector(indices=indices, values=[1.0] * len(indices))


def _facts_in(points: Iterable[models.Record | models.ScoredPoint]) -> Iterator[Fact]:
    for point in points:
        with suppress(ValidationError):  # a point written by another program
            fact = _FACT.validate_python(point.payload)
            if _point_id(fact.id) == point.id and fact.said_at.tzinfo:
                yield fact
