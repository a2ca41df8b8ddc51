"""The tools each generation of the MCP server lists, and the arguments they take."""

_A = {"memory": "save", "recall": "search", "listMemories": "list_memories", "whoAmI": "who_am_i"}
_CORE = {"add_memory": "save", "search_memory": "search"}
_B = _CORE | {
    "listMemories": "list_memories",
    "listDocuments": "list_documents",
    "getDocument": "get_document",
    "listSpaces": "list_spaces",
    "whoAmI": "who_am_i",
}
_MIXED = _CORE | {role: role for name, role in _B.items() if name not in _CORE}
_C = _MIXED | {"get_profile": "get_profile"}

# Tool name -> role. "mixed" behaves like B under C's names.
TOOLS = {"A": _A, "A2": _A, "B": _B, "C": _C, "mixed": _MIXED}
TEXT_ONLY = ("A", "A2")

_DESCRIPTIONS = {
    "save": "Save a fact about the user, or forget one.",
    "search": "Search what is known about the user.",
    "get_profile": "Summarise what is known about the user.",
    "list_memories": "List the memories in a space.",
    "list_documents": "List the documents in a space.",
    "get_document": "Read one document.",
    "list_spaces": "List the account's spaces.",
    "who_am_i": "Describe the signed-in account.",
}
_PAGING = {
    "page": {"type": "integer", "minimum": 1, "default": 1},
    "limit": {"type": "integer", "minimum": 1, "maximum": 50, "default": 10},
}
_ARGUMENTS = {
    "save": {
        "content": {"type": "string", "maxLength": 200_000},
        "action": {"type": "string", "enum": ["save", "forget"], "default": "save"},
    },
    "search": {"query": {"type": "string", "maxLength": 1000}},
    "list_memories": _PAGING,
    "list_documents": _PAGING,
    "get_document": {"documentId": {"type": "string"}},
}


def space_keys(generation):
    return ("namespace", "containerTag") if generation == "C" else ("containerTag",)


def input_schema(generation, role):
    properties = dict(_ARGUMENTS.get(role, {}))
    required = [name for name, schema in properties.items() if "default" not in schema]
    if role == "search" and generation != "C":
        properties["includeProfile"] = {"type": "boolean", "default": True}
    if role not in ("get_document", "list_spaces", "who_am_i"):
        properties |= {key: {"type": "string", "minLength": 1, "maxLength": 128} for key in space_keys(generation)}
    return {"type": "object", "properties": properties, "required": required}


def listing(generation):
    return [
        {"name": name, "description": _DESCRIPTIONS[role], "input_schema": input_schema(generation, role)}
        for name, role in TOOLS[generation].items()
    ]


def operation(name, arguments):
    """What a call is trying to do, even when it uses a tool name from another generation."""
    role = (_A | _B | _C).get(name, "")
    if role == "save" and arguments.get("action") == "forget":
        return "forget_by_text"
    if role in ("save", "search"):
        return role
    return "list" if role.startswith("list") else "get"
