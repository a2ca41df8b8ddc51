"""Supermemory's REST API, version 5. Unlike MCP, it can list, trace and fully delete documents."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import NamedTuple

import supermemory

from layers.contract import LayerError, LayerTimeoutError
from layers.fact import Fact, digest, iso
from layers.supermemory.wire import Result, failure, unexpected_response, write_content

PAGE_SIZE = 100
THRESHOLD = 0.6  # the value that the MCP server uses; the default of 0.3 returns hits for any query


class Document(NamedTuple):
    """One entry of a listing."""

    id: str
    content: str | None  # None while the cloud is still processing the document


class RestClient:
    """Calls the vendor's SDK, and turns its failures into LayerError."""

    def __init__(self, api_key: str, base_url: str, timeout: float) -> None:
        self._sdk = supermemory.Supermemory(api_key=api_key, base_url=base_url, timeout=timeout, max_retries=0)

    def save(self, namespace: str, fact: Fact) -> str:
        content = write_content(fact)
        # The same id with the same content is ignored, but with other content it would be appended to.
        own_id = f"recuerda-{fact.id}-{digest(content)}"
        with _translated():
            saved = self._sdk.add(
                namespace, content=content, id=own_id, metadata={"fact_id": fact.id}, date=iso(fact.said_at)
            )
            if not saved.id:
                raise unexpected_response()
            return saved.id

    def search(self, namespace: str, query: str, limit: int) -> Sequence[Result]:
        with _translated():
            found = self._sdk.search(
                namespace, query=query, limit=min(limit, 100), threshold=THRESHOLD, include={"documents": True}
            )
            return [
                Result(
                    hit.memory or hit.chunk or "",
                    hit.id,
                    hit.included.document.id if hit.included and hit.included.document else "",
                    str((hit.metadata or {}).get("fact_id", "")),
                )
                for hit in found.results
            ]

    def documents(self, namespace: str, order: str = "asc") -> Iterator[Document]:
        for page in count(1):
            with _translated():
                try:
                    listed = self._sdk.list(
                        namespace,
                        "documents",
                        page=page,
                        limit=PAGE_SIZE,
                        sort="createdAt",
                        order=order,
                        include={"content": True},
                    )
                except supermemory.NotFoundError:
                    return  # a namespace exists once something is saved in it
                documents = [Document(document.id, document.content) for document in listed.documents]
                is_last = not documents or page >= listed.pagination.total_pages
            yield from documents
            if is_last:
                return

    def exists(self, namespace: str, document: str) -> bool:
        with _translated():
            try:
                self._sdk.documents.get(namespace, document)
            except supermemory.NotFoundError:
                return False
        return True

    def delete(self, namespace: str, document: str) -> None:
        """Deletes a document. A 200 may carry errors, including "not found", so then it checks by reading back."""
        with _translated(), suppress(supermemory.NotFoundError):
            outcome = self._sdk.documents.delete(namespace, ids=[document])
            if outcome.count and not outcome.errors:
                return
        if self.exists(namespace, document):
            raise LayerError("Supermemory could not delete a document yet. It will be retried.")

    def close(self) -> None:
        self._sdk.close()


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except supermemory.APITimeoutError as error:
        raise LayerTimeoutError("Supermemory did not answer in time.") from error
    except supermemory.APIConnectionError as error:
        raise LayerError("Supermemory cannot be reached. Check the network and SUPERMEMORY_BASE_URL.") from error
    except supermemory.APIStatusError as error:
        wait = error.response.headers.get("retry-after", "") if error.response is not None else ""
        raise failure(error.status_code, float(wait) if wait.isdigit() else 0) from error
    except (supermemory.SupermemoryError, AttributeError, TypeError, ValueError) as error:
        raise unexpected_response() from error  # the SDK does not check the shape of a reply
