"""An optional layer on the owner's own Qdrant server. It needs the `qdrant` extra."""

from layers.qdrant.archive import ArchiveVectors
from layers.qdrant.layer import QdrantLayer, as_stored
from layers.qdrant.server import Server

__all__ = ["ArchiveVectors", "QdrantLayer", "Server", "as_stored"]
