"""The text of MCP search results and errors, which differs in every generation."""

from .store import MAX_HITS

_STEPS = {
    "save": "Create memory request",
    "forget": "Forget memory request",
    "search": "Search request",
    "get_profile": "Profile request",
}
_REASONS = {
    400: "Invalid request. Check the arguments.",
    401: "Authentication failed. Sign in again.",
    402: "Memory limit reached. Upgrade the plan to continue.",
    404: "Not found.",
    429: "Rate limit exceeded. Try again shortly.",
    500: "Server error. Try again later.",
}


def error(generation, role, status):
    reason = "Out of credits. Top up to continue." if (generation, status) == ("C", 402) else _REASONS[status]
    return f"Error: {_STEPS[role]} failed: {reason}" if role in _STEPS else f"Error: {reason}"


def search(generation, hits, profile):
    """`profile` is None when the call did not ask for one."""
    if generation == "A":
        empty = "No memories or profile found." if profile else "No memories found."
        return _join(_user_profile(profile) + _numbered(hits)) or empty
    if generation == "A2":
        return _join(_user_profile(profile) + (_scored(hits) or ["No relevant memories found."]))
    matches = _bullets("## Matching memories", [f"[{hit.similarity:.0%}] {hit.text}" for hit in hits])
    return _join(profile_sections(profile) + (matches or ["No matching memories found."]))


def profile_sections(profile, static="## Profile", dynamic="## Recent context"):
    return _bullets(static, profile["static"]) + _bullets(dynamic, profile["dynamic"]) if profile else []


def _join(blocks):
    return "\n\n".join(blocks)


def _bullets(heading, lines):
    return ["\n".join([heading, *(f"- {line}" for line in lines)])] if lines else []


def _user_profile(profile):
    sections = profile_sections(profile, "**Stable facts:**", "**Recent context:**")
    return ["## User Profile", *sections] if sections else []


def _numbered(hits):
    blocks = []
    for number, hit in enumerate(hits, 1):
        title = f"**{hit.document.title}**\n" if hit.kind == "chunk" else ""
        blocks.append(f"### Memory {number} ({hit.similarity:.0%} match)\n{title}{hit.text}")
    return ["## Relevant Memories", *blocks] if blocks else []


def _scored(hits):
    if not hits:
        return []
    blocks = []
    for hit in hits:
        body = "chunk\n    " + hit.text.replace("\n", "\n    ") if hit.kind == "chunk" else hit.text
        blocks.append(f"{hit.similarity:.2f} {body}\n  Source: {hit.document.title}")
    memories = [hit for hit in hits if hit.kind == "memory"]
    if len(memories) > 1:
        # An aggregate blends facts, so it matches no single thing the caller saved.
        first, second = memories[:2]
        blend = f"{first.text.rstrip('.')}; {second.text}"
        blocks.insert(0, f"{hits[0].similarity:.2f} agg {blend}\n  Related: {second.text}")
    blocks = blocks[:MAX_HITS]
    count = "1 memory" if len(blocks) == 1 else f"{len(blocks)} memories"
    return [f"## Relevant Memories\n{count}, ranked by relevance. Each block starts with its score.", *blocks]
