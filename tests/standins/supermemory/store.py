"""What the service holds: documents, the chunks and memories made from them, and when each can be found."""

import re
import secrets
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from .language import reword, similarity

ACTIVE_SPACE = "sm_project_default"
NAMESPACE = re.compile(r"[A-Za-z0-9_:-]{1,100}")
MAX_HITS = 10
_STABLE = re.compile(r"allerg|al[eé]rgi|\blives\b|\bvive\b|\bname\b|\bllama\b|\bborn\b", re.IGNORECASE)


def _new_id():
    # No prefix: a caller cannot tell a document id from a chunk or memory id by looking at it.
    return secrets.token_hex(11)


def _timestamp():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass
class Part:
    """One save: a verbatim chunk and the memory derived from it (none, if nothing survived rewording)."""

    chunk: str
    memory: str
    lag: float
    forgotten: bool = False
    chunk_id: str = field(default_factory=_new_id)
    memory_id: str = field(default_factory=_new_id)
    saved: float = field(default_factory=time.monotonic)
    timestamp: str = field(default_factory=_timestamp)

    @property
    def ready(self):
        return time.monotonic() >= self.saved + self.lag

    @property
    def remembered(self):
        return self.ready and bool(self.memory) and not self.forgotten


@dataclass
class Document:
    namespace: str
    custom_id: str | None
    id: str = field(default_factory=_new_id)
    metadata: dict = field(default_factory=dict)
    parts: list = field(default_factory=list)
    deleted: float | None = None
    ghost_seconds: float = 0

    @property
    def content(self):
        return "\n".join(part.chunk for part in self.parts)

    @property
    def title(self):
        return self.parts[0].memory[:40].strip() or "Untitled"

    @property
    def status(self):
        return "done" if all(part.ready for part in self.parts) else "queued"

    @property
    def indexed(self):
        return self.deleted is None or time.monotonic() < self.deleted + self.ghost_seconds


@dataclass
class Hit:
    kind: str
    id: str
    text: str
    similarity: float
    document: Document
    part: Part


class Store:
    def __init__(self, lag):
        self.lag = lag
        self.ghost_seconds = 0
        self.chunks = True
        self._documents = []
        self._lock = threading.RLock()  # Tests read and seed from their own thread.

    def set_lag(self, seconds):
        """Lowering the lag hurries what is queued; raising it never hides what was already done."""
        with self._lock:
            self.lag = seconds
            for part in (part for document in self._documents for part in document.parts):
                part.lag = min(part.lag, seconds)

    def set_ghost_seconds(self, seconds):
        """Lowering it lays existing ghosts to rest; raising it brings none back."""
        with self._lock:
            self.ghost_seconds = seconds
            for document in self._documents:
                document.ghost_seconds = min(document.ghost_seconds, seconds)

    def clear(self):
        with self._lock:
            self._documents = []

    def documents(self, namespace=None):
        with self._lock:
            return [doc for doc in self._documents if doc.deleted is None and namespace in (None, doc.namespace)]

    def find(self, namespace, any_id):
        return next((doc for doc in self.documents(namespace) if any_id in (doc.id, doc.custom_id)), None)

    def add(self, namespace, content, custom_id=None, metadata=None, lag=None):
        """Returns the document and the status to report. A known id with new content appends."""
        with self._lock:
            document = self.find(namespace, custom_id) if custom_id else None
            if document is None:
                document = Document(namespace, custom_id)
                self._documents.append(document)
            document.metadata.update(metadata or {})
            if document.parts and content in (document.content, document.parts[-1].chunk):
                return document, document.status
            document.parts.append(Part(content, reword(content), self.lag if lag is None else lag))
            return document, "queued"

    def delete(self, namespace, any_id):
        """Returns why the document could not be deleted, or None once it is gone."""
        with self._lock:
            document = self.find(namespace, any_id)
            if document is None:
                return "Document not found"
            if document.status != "done":
                return "Document is still being processed"
            document.deleted, document.ghost_seconds = time.monotonic(), self.ghost_seconds
            return None

    def search(self, namespace, query, threshold, mode="hybrid"):
        """Every match, best first; callers apply their own limit."""
        hits = []
        for document, part in self._indexed(namespace):
            if mode != "chunks" and part.remembered:
                hits.append(Hit("memory", part.memory_id, part.memory, similarity(query, part.memory), document, part))
            if mode != "memories" and self.chunks:
                hits.append(Hit("chunk", part.chunk_id, part.chunk, similarity(query, part.chunk), document, part))
        return sorted((hit for hit in hits if hit.similarity >= threshold), key=lambda hit: -hit.similarity)

    def memories(self, namespace):
        return [part for document in self.documents(namespace) for part in document.parts if part.remembered]

    def profile(self, namespace):
        facts = [part.memory for _, part in self._indexed(namespace) if part.remembered]
        return {
            "static": [fact for fact in facts if _STABLE.search(fact)],
            "dynamic": [fact for fact in facts if not _STABLE.search(fact)][-5:],
        }

    def _indexed(self, namespace):
        with self._lock:
            documents = [doc for doc in self._documents if doc.namespace == namespace and doc.indexed]
            return [(doc, part) for doc in documents for part in doc.parts if part.ready]


def paginate(items, page, limit):
    pagination = {"currentPage": page, "limit": limit, "totalItems": len(items), "totalPages": -(-len(items) // limit)}
    return items[(page - 1) * limit : page * limit], pagination
