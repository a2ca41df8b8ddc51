"""The REST v5 operations: check the arguments, use the store, shape the reply."""

import re

from .store import MAX_HITS, NAMESPACE, paginate

_CUSTOM_ID = re.compile(r"[A-Za-z0-9_-]{1,100}")


class Refused(Exception):
    def __init__(self, status, body):
        self.status, self.body = status, body


def perform(store, operation, namespace, body):
    _require(NAMESPACE.fullmatch(namespace), "namespace")
    handlers = {"save": _add, "get": _get, "delete": _delete, "search": _search, "list": _list}
    return handlers[operation](store, namespace, body)


def _require(valid, name):
    if not valid:
        raise Refused(400, {"success": False, "error": [{"message": f"Invalid {name}", "path": [name]}]})


def _is_text(value):
    return isinstance(value, str) and bool(value.strip())


def _is_metadata_value(value):
    if isinstance(value, list):
        return all(isinstance(item, str) for item in value)
    return isinstance(value, str | int | float)


def _whole_number(body, name, default, most):
    value = str(body.get(name, default))
    _require(value.isdecimal() and 1 <= int(value) <= most, name)
    return int(value)


def _choice(body, name, *allowed):
    value = body.get(name, allowed[0])
    _require(value in allowed, name)
    return value


def _includes(body, name):
    include = body.get("include") or {}
    _require(isinstance(include, dict), "include")
    return include.get(name)


def _matches(metadata, condition):
    if not condition:
        return True
    operator = condition.get("operator")
    if operator in ("and", "or"):
        return (all if operator == "and" else any)(_matches(metadata, each) for each in condition["operands"])
    if operator != "eq":
        raise Refused(501, {"error": f"The stand-in has no filter operator {operator!r}"})
    return metadata.get(condition["field"]) == condition["value"]


def _add(store, namespace, body):
    custom_id, metadata = body.get("id"), body.get("metadata", {})
    _require(_is_text(body.get("content")), "content")
    _require("id" not in body or (isinstance(custom_id, str) and _CUSTOM_ID.fullmatch(custom_id)), "id")
    _require(isinstance(metadata, dict) and all(map(_is_metadata_value, metadata.values())), "metadata")
    document, status = store.add(namespace, body["content"], custom_id, metadata)
    return {"id": document.id, "status": status}


def _get(store, namespace, body):
    document = store.find(namespace, body["id"])
    if document is None:
        raise Refused(404, {"error": "Document not found"})
    reply = _describe(document) | {"content": document.content}
    include = body.get("include", "").split(",")
    if "memories" in include:
        reply["memories"] = [_memory(document, part) for part in document.parts if part.remembered]
    if "chunks" in include:
        reply["chunks"] = [_chunk(document, index, part) for index, part in enumerate(document.parts) if part.ready]
    return reply


def _delete(store, namespace, body):
    ids = body.get("ids")
    _require(isinstance(ids, list) and 1 <= len(ids) <= 100 and all(map(_is_text, ids)), "ids")
    errors = [{"id": each, "error": error} for each in ids if (error := store.delete(namespace, each))]
    return {"count": len(ids) - len(errors), "errors": errors}


def _search(store, namespace, body):
    threshold = body.get("threshold", 0.3)
    _require(_is_text(body.get("query")), "query")
    _require(isinstance(threshold, int | float) and 0 <= threshold <= 1, "threshold")
    limit = _whole_number(body, "limit", MAX_HITS, 100)
    hits = store.search(
        namespace, body["query"], threshold, _choice(body, "searchMode", "hybrid", "memories", "chunks")
    )
    hits = [hit for hit in hits if _matches(hit.document.metadata, body.get("filter"))]
    return {"results": [_hit(hit, _includes(body, "documents")) for hit in hits[:limit]], "searchTime": 42}


def _list(store, namespace, body):
    sort_by = 0 if _choice(body, "sort", "createdAt", "updatedAt") == "createdAt" else -1
    documents = [doc for doc in store.documents(namespace) if _matches(doc.metadata, body.get("filter"))]
    documents.sort(key=lambda doc: doc.parts[sort_by].saved, reverse=_choice(body, "order", "desc", "asc") == "desc")
    page, pagination = paginate(documents, _whole_number(body, "page", 1, 10**6), _whole_number(body, "limit", 10, 100))
    items = [_describe(document) | {"url": None} for document in page]
    if _includes(body, "content"):
        for item, document in zip(items, page, strict=True):
            # A listing shows only processed text, so a fresh document has null content.
            item["content"] = "\n".join(part.chunk for part in document.parts if part.ready) or None
    return {"documents": items, "chunks": [], "memories": [], "pagination": pagination}


def _times(first, last):
    return {"createdAt": first.timestamp, "updatedAt": last.timestamp}


def _source(document):
    return {
        "id": document.id,
        "title": document.title,
        "type": "text",
        "summary": None,
        "metadata": document.metadata,
        "system": _times(document.parts[0], document.parts[-1]),
    }


def _describe(document):
    reply, status = _source(document), document.status
    reply["system"] |= {"status": status, "dreamingStatus": "done" if status == "done" else "dreaming"}
    return reply


def _chunk(document, position, part):
    return {
        "id": part.chunk_id,
        "position": position,
        "content": part.chunk,
        "type": "text",
        "metadata": document.metadata,
        "system": {"createdAt": part.timestamp},
    }


def _memory(document, part):
    return {
        "id": part.memory_id,
        "memory": part.memory,
        "metadata": document.metadata,
        "isStatic": False,
        "isInference": False,
        "isLatest": True,
        "isForgotten": False,
        "version": 1,
        "system": _times(part, part),
    }


def _hit(hit, with_document):
    return {
        "id": hit.id,
        hit.kind: hit.text,
        "similarity": hit.similarity,
        "metadata": hit.document.metadata,
        "isLatest": True,
        "isInference": False,
        "system": _times(hit.part, hit.part),
    } | ({"included": {"document": _source(hit.document)}} if with_document else {})
