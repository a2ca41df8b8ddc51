"""Facts in Supermemory: one document a fact, one namespace a space."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path

from filelock import FileLock

from layers.contract import Layer, LayerError, LayerTimeoutError, Query
from layers.fact import DEFAULT_SPACE, Fact, Origin, digest
from layers.keyed_log import KeyedLog
from layers.supermemory.over_rest import PAGE_SIZE
from layers.supermemory.transport import Transport
from layers.supermemory.wire import NotServedError, Result, read_content, without_trailer, write_content
from layers.threads import in_background

CACHE_SECONDS = 5.0
LAG_SECONDS = 600.0  # how long the cloud may take to show a save, or to stop showing a deleted document
MOST_SPACES_SEARCHED = 8


@dataclass(frozen=True)
class Copy:
    """The documents that hold one fact."""

    space: str
    version: str = ""  # a digest of the content that `documents` hold
    documents: dict[str, str] = field(default_factory=dict)  # document id -> namespace
    origin: Origin = "import"  # kept here, since anyone with the key can write a document
    unsure: bool = False  # a save was started and no response came
    deleted: bool = False
    at: float = field(default_factory=time.time)


class SupermemoryLayer(Layer):
    """Records each fact's `Copy` in the file `copies`, outside the database, so that a deletion can always find it."""

    def __init__(self, transport: Transport, prefix: str, copies: Path) -> None:
        self._transport, self._prefix = transport, prefix
        self._copies = KeyedLog(copies)
        self._writing = FileLock(copies.with_suffix(".lock"), mode=0o600)
        self._cache: dict[tuple[str, Hashable], tuple[float, Future[Sequence[Result]]]] = {}

    def put(self, facts: Sequence[Fact]) -> None:
        with self._changing():
            for fact in facts:
                self._put(fact)

    def remove(self, ids: Sequence[str]) -> None:
        with self._changing():
            for fact_id in ids:
                if (copy := self._confirmed_copy(fact_id)) and not copy.deleted:
                    self._delete(copy.documents)
                    # The document ids stay, to recognise late hits. The digest goes, as it could confirm a guess.
                    deleted = Copy(copy.space, documents=copy.documents, deleted=True)
                    self._copies.rewrite({**self._copies.read(), fact_id: asdict(deleted)})

    def search(self, query: Query) -> Sequence[Fact]:
        # A reworded hit could be a deleted fact. While the cloud may still hold one, each hit must name its document.
        traceable = self._may_return(query.deleted_ids)
        search = self._transport.rest.search if traceable else self._transport.search
        key = query.text, query.limit, traceable
        results = self._gather(query.space, query.timeout, key, lambda where: search(where, query.text, query.limit))
        owners = self._fact_ids_by_document() if any(result.document for _, result in results) else {}
        facts = (self._trace(result, space, owners, traceable=traceable) for space, result in results)
        return [fact for fact in facts if fact]

    def list(self, space: str | None = None) -> Sequence[Fact]:
        """Returns the facts that Recuerda saved in the cloud, with their exact text, and corrects the copies."""
        return [fact for each in ([space] if space else self._spaces()) for fact in self._reconcile(each)]

    def newest(self, space: str | None, timeout: float) -> Sequence[Fact]:
        """Returns the newest facts: one page for each space."""

        def first_page(namespace: str) -> Sequence[Result]:
            listed = islice(self._transport.rest.documents(namespace, order="desc"), PAGE_SIZE)
            return [Result(document.content or "") for document in listed]

        results = self._gather(space, timeout, "newest", first_page)
        return [self._with_origin(fact) for each, result in results if (fact := read_content(result.text, each))]

    def holds(self, fact: Fact) -> bool:
        copy = self._copy(fact.id)
        if copy is None or (copy.version, copy.origin) != (_version(fact), fact.origin):
            return False
        return [*copy.documents.values()] == [self._namespace(fact.space)]

    def held_ids(self) -> Collection[str]:
        return [fact_id for fact_id, entry in self._copies.read().items() if not entry["deleted"]]

    def close(self) -> None:
        self._transport.close()

    def _reconcile(self, space: str) -> Sequence[Fact]:
        with self._changing():
            started, namespace = time.time(), self._namespace(space)
            documents = self._transport.rest.documents(namespace)
            listed = {each.id: read_content(each.content or "", space) for each in documents}
            found: dict[str, dict[str, Fact]] = defaultdict(dict)
            for document, fact in listed.items():
                if fact:
                    found[fact.id][document] = fact
            known, corrected = {key: Copy(**entry) for key, entry in self._copies.read().items()}, {}
            for fact_id, facts in found.items():
                versions, before = {_version(fact) for fact in facts.values()}, known.get(fact_id, Copy(space))
                elsewhere = {key: where for key, where in before.documents.items() if where != namespace}
                version = versions.pop() if len(versions) == 1 else ""
                origin = before.origin if version == before.version else "import"
                corrected[fact_id] = Copy(
                    space, version, elsewhere | dict.fromkeys(facts, namespace), origin, at=before.at
                )
            for fact_id, copy in known.items():
                here = copy.space == space and fact_id not in found and not (copy.deleted or copy.unsure)
                if here and not copy.documents.keys() & listed.keys() and self._has_vanished(copy, started):
                    corrected[fact_id] = replace(copy, version="", documents={})
            self._record({key: copy for key, copy in corrected.items() if copy != known.get(key)})
            return [self._with_origin([*facts.values()][-1]) for facts in found.values()]

    @contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            with self._writing:
                yield
        except OSError as error:
            raise LayerError(f"The list of cloud documents cannot be written: {error.strerror}.") from error
        finally:
            self._cache = {}

    def _put(self, fact: Fact) -> None:
        namespace, version = self._namespace(fact.space), _version(fact)
        copy = self._confirmed_copy(fact.id)
        if copy and not copy.deleted:
            keep = [key for key, where in copy.documents.items() if where == namespace and copy.version == version][:1]
            self._delete({key: where for key, where in copy.documents.items() if key not in keep})
            if keep:
                self._record({fact.id: replace(copy, documents={keep[0]: namespace}, origin=fact.origin)})
                return
        self._record({fact.id: Copy(fact.space, version, {}, fact.origin, unsure=True)})
        try:
            document, landed = self._transport.save(namespace, fact)
        except NotServedError:  # the retry need not list every document to look for this one
            self._record({fact.id: Copy(fact.space, origin=fact.origin)})
            raise
        self._record({fact.id: Copy(fact.space, version, {document: landed}, fact.origin)})
        if landed != namespace:
            raise LayerError("Supermemory saved a fact in another space. It will be moved.")

    def _confirmed_copy(self, fact_id: str) -> Copy | None:
        """Returns the fact's copy, first checking whether an unanswered save reached the cloud after all."""
        copy = self._copy(fact_id)
        if copy and copy.unsure:
            namespace, known = self._namespace(copy.space), self._fact_ids_by_document()
            listed = [each for each in self._transport.rest.documents(namespace) if each.id not in known]
            found = {each.id: namespace for each in listed if f"[recuerda id:{fact_id} " in (each.content or "")}
            if not found and any(each.content is None for each in listed) and time.time() - copy.at < LAG_SECONDS:
                raise LayerError("Supermemory is still reading a document that may be an earlier try of a save.")
            copy = replace(copy, documents=found, unsure=False)
            if found:
                self._record({fact_id: copy})
        return copy

    def _has_vanished(self, copy: Copy, listed_at: float) -> bool:
        """Whether a copy missing from a listing is gone. A listing may lag, so a recent save is looked up by id."""
        rest = self._transport.rest
        is_fresh = listed_at - copy.at < LAG_SECONDS
        return not (is_fresh and any(rest.exists(where, document) for document, where in copy.documents.items()))

    def _delete(self, documents: dict[str, str]) -> None:
        for document, namespace in documents.items():
            self._transport.rest.delete(namespace, document)

    def _gather(
        self, space: str | None, timeout: float, request: Hashable, ask: Callable[[str], Sequence[Result]]
    ) -> Sequence[tuple[str, Result]]:
        """Asks the namespaces in parallel, and pairs each result with its space. `request` is the key in the cache."""
        moment = time.monotonic()
        cache = self._cache = {key: entry for key, entry in [*self._cache.items()] if entry[0] > moment}
        asked = {}
        for each in [space] if space else self._spaces()[:MOST_SPACES_SEARCHED]:
            if (each, request) not in cache:
                cache[each, request] = moment + CACHE_SECONDS, in_background(partial(ask, self._namespace(each)))
            asked[each] = cache[each, request][1]
        try:
            if wait(asked.values(), timeout).not_done:
                raise LayerTimeoutError("Supermemory did not answer in time.")
            return [(each, result) for each, answer in asked.items() for result in answer.result()]
        except LayerError:
            self._cache = {}
            raise

    def _trace(self, result: Result, space: str, owners: dict[str, str], *, traceable: bool) -> Fact | None:
        """Returns the fact that a search result came from, as far as the result shows, or None."""
        if fact := read_content(result.text, space):
            return self._with_origin(fact)
        text, named = without_trailer(result.text)
        fact_id = result.fact_id or named or owners.get(result.document)
        if not text or (traceable and not (fact_id or result.document)):
            return None
        return Fact(text, fact_id or f"cloud-{digest(result.id or result.text)}", space=space, origin="cloud")

    def _with_origin(self, fact: Fact) -> Fact:
        copy = self._copy(fact.id)
        return replace(fact, origin=copy.origin if copy and copy.version == _version(fact) else "import")

    def _may_return(self, ids: Collection[str]) -> bool:
        """Whether a search could still turn up any of these facts."""
        copies = filter(None, map(self._copy, ids))
        return any(not copy.deleted or time.time() - copy.at < LAG_SECONDS for copy in copies)

    def _copy(self, fact_id: str) -> Copy | None:
        entry = self._copies.read().get(fact_id)
        return Copy(**entry) if entry else None

    def _record(self, copies: Mapping[str, Copy]) -> None:
        self._copies.add({fact_id: asdict(copy) for fact_id, copy in copies.items()})

    def _fact_ids_by_document(self) -> dict[str, str]:
        return {document: key for key, entry in self._copies.read().items() for document in entry["documents"]}

    def _spaces(self) -> Sequence[str]:
        """Returns the default space, then the others from the most recently added."""
        return [*dict.fromkeys([DEFAULT_SPACE, *(entry["space"] for entry in [*self._copies.read().values()][::-1])])]

    def _namespace(self, space: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9_-]+", space):
            space = f"{re.sub(r'[^A-Za-z0-9]+', '-', space)[:40]}-{digest(space)}"
        return f"{self._prefix}_{space}"


def _version(fact: Fact) -> str:
    return digest(f"{fact.space} {write_content(fact)}")
