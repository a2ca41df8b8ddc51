"""Messages' vectors in Qdrant, without their text: a point for each message, with a vector for each passage."""

from binascii import crc32
from collections.abc import Mapping, Sequence

from qdrant_client import models

from layers.contract import Vector
from layers.qdrant.server import Server, within


class ArchiveVectors:
    def __init__(self, server: Server, prefix: str) -> None:
        self._server, self._collection = server, f"{prefix}-archive"

    def start_afresh(self, width: int) -> None:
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
        """By their numbers, each with its space. One that is there already is not sent again."""
        with self._server.client() as client:
            present = (
                {each.id: each.payload for each in client.retrieve(self._collection, [*messages])} if messages else {}
            )
            points = [
                models.PointStruct(id=number, vector=vectors.tolist(), payload=payload)
                for number, (space, vectors) in messages.items()
                if (payload := {"space": space, "version": crc32(vectors.tobytes())}) != present.get(number)
            ]
            if points:
                client.upsert(self._collection, points)

    def remove(self, numbers: Sequence[int]) -> None:
        if numbers:
            with self._server.client() as client:
                client.delete(self._collection, models.PointIdsList(points=[*numbers]))

    def nearest(self, vector: Vector, space: str | None, limit: int) -> list[int]:
        self._server.breaker.check()
        with self._server.client() as client:
            found = client.query_points(
                self._collection, [vector.tolist()], query_filter=within(space), limit=limit, with_payload=False
            )
        return [point.id for point in found.points if isinstance(point.id, int)]

    def count(self) -> int | None:
        """None if the collection has gone."""
        with self._server.client() as client:
            return client.count(self._collection).count if client.collection_exists(self._collection) else None
