"""An optional layer on the owner's own Qdrant server. It needs the `qdrant` extra."""

from layers.qdrant.layer import ArchiveVectors, QdrantLayer, Server

__all__ = ["ArchiveVectors", "QdrantLayer", "Server"]
