"""What the MCP tools do."""

from jsonschema import Draft202012Validator
from mcp_types import CallToolResult, TextContent

from . import mcp_schemas, mcp_text
from .language import RELATED
from .store import ACTIVE_SPACE, MAX_HITS, NAMESPACE, paginate


def result(text, structured=None, is_error=False):
    return CallToolResult(content=[TextContent(text=text)], structured_content=structured, is_error=is_error)


def call(cloud, name, arguments, project=None, upstream_status=None):
    """`project` is the x-sm-project header; `upstream_status` is a failure of the API behind the MCP server."""
    generation = cloud.generation
    role = mcp_schemas.TOOLS[generation].get(name)
    if role is None:
        return result(f"Tool {name} not found", is_error=True)
    schema = mcp_schemas.input_schema(generation, role)
    known = {key: value for key, value in arguments.items() if key in schema["properties"]}
    if problem := next(Draft202012Validator(schema).iter_errors(known), None):
        where = problem.path[0] if problem.path else problem.message
        return result(f"Invalid arguments for tool {name}: {where} ({problem.validator})", is_error=True)
    if known.get("action") == "forget":
        role = "forget"

    fallback = project if project and generation in mcp_schemas.TEXT_ONLY else ACTIVE_SPACE
    space = known.get("namespace") or known.get("containerTag") or fallback
    if role == "save" and cloud.ignore_space:
        space = ACTIVE_SPACE
    blank = any(not known[key].strip() for key in ("content", "query") if key in known)
    tools = _Tools(cloud.store, generation, space, known)
    if status := upstream_status or (400 if blank or not NAMESPACE.fullmatch(space) else None):
        return tools.failure(role, status)
    return getattr(tools, role)()


class _Tools:
    """One call, with a method per role."""

    def __init__(self, store, generation, space, arguments):
        self.store, self.generation, self.space, self.arguments = store, generation, space, arguments
        self.text_only = generation in mcp_schemas.TEXT_ONLY
        self.echo = dict.fromkeys(mcp_schemas.space_keys(generation), space)

    def failure(self, role, status):
        return result(mcp_text.error(self.generation, role, status), is_error=True)

    def save(self):
        document, status = self.store.add(self.space, self.arguments["content"])
        if self.text_only:
            return result(f"Saved memory (id: {document.id}) in {self.space} project")
        message = f"Memory saved (ID: {document.id}, space: {self.space})"
        details = {"message": message, "id": document.id, "status": status}
        return result(message, {"action": "save", "success": True, **self.echo, **details})

    def forget(self):
        part, message = self._choose_victim(self.arguments["content"])
        if part:
            part.forgotten = True  # Only the memory goes: the document and its chunk stay searchable.
        if self.text_only:
            return result(f"{message} in container {self.space}")
        return result(message, {"action": "forget", "success": bool(part), **self.echo, "message": message})

    def _choose_victim(self, text):
        if self.generation == "C":
            for hit in self.store.search(self.space, text, RELATED, "memories")[:1]:
                return hit.part, f'Forgot memory (ID: {hit.id}): "{hit.text[:100]}"'
            return None, "No matching memory found to forget."
        for part in self.store.memories(self.space):
            if part.memory == text:
                return part, f"Successfully forgot memory (exact match) with ID: {part.memory_id}"
        hits = self.store.search(self.space, text, 0.85)
        for hit in hits:
            if hit.kind == "memory":
                return hit.part, f'Forgot similar memory (similarity: {hit.similarity:.2f}): "{hit.text[:100]}"'
        return None, "No matching memory found " + ("(only chunks matched)." if hits else "to forget.")

    def search(self):
        query = self.arguments["query"]
        hits = self.store.search(self.space, query, RELATED)[:MAX_HITS]
        with_profile = self.generation != "C" and self.arguments.get("includeProfile", True)
        profile = self.store.profile(self.space) if with_profile else None
        text = mcp_text.search(self.generation, hits, profile)
        if self.text_only:
            return result(text)
        structured = {"query": query, **self.echo, "results": list(map(self._hit, hits)), "total": len(hits)}
        return result(text, structured | {"timing": 42} | ({"profile": profile} if profile else {}))

    def _hit(self, hit):
        titled = hit.kind == "chunk" and self.generation != "C"
        entry = {"id": hit.id, "text": hit.text, "similarity": hit.similarity}
        return entry | ({"title": hit.document.title} if titled else {})

    def get_profile(self):
        profile = self.store.profile(self.space)
        text = "\n\n".join(mcp_text.profile_sections(profile)) or "No profile yet."
        return result(text, {"namespace": self.space, "profile": profile})

    def list_memories(self):
        entries = [
            {"id": part.memory_id, "memory": part.memory, "version": 1, "isLatest": True, "isForgotten": False}
            | {"createdAt": part.timestamp, "updatedAt": part.timestamp}
            for part in self.store.memories(self.space)
        ]
        return self._page(entries, "memories", "memoryEntries", "memory")

    def list_documents(self):
        entries = [
            {"id": doc.id, "title": doc.title, "status": doc.status, "createdAt": doc.parts[0].timestamp}
            for doc in self.store.documents(self.space)
        ]
        return self._page(entries, "documents", "documents", "title")

    def _page(self, entries, noun, key, label):
        page, limit = int(self.arguments.get("page", 1)), int(self.arguments.get("limit", 10))
        shown, pagination = paginate(entries[::-1], page, limit)
        lines = [f"- [{entry['id']}] {entry[label]}\n  Created: {entry['createdAt']}" for entry in shown]
        return result("\n".join([f"{len(entries)} {noun}", *lines]), {key: shown, "pagination": pagination})

    def get_document(self):
        for document in self.store.documents():
            if document.id == self.arguments["documentId"]:
                return result(document.content, {"document": {"id": document.id, "content": document.content}})
        return self.failure("get_document", 404)

    def list_spaces(self):
        spaces = sorted({ACTIVE_SPACE, *(document.namespace for document in self.store.documents())})
        return result("\n".join(f"- {space}" for space in spaces), {"spaces": spaces})

    def who_am_i(self):
        return result(f"Signed in as owner@example.com; active space: {ACTIVE_SPACE}")
