"""Reads the rest of a Claude.ai export: Claude's memories, and the manifest that lists its zips."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath

from channels.imports.fields import Json, first_of, moment
from channels.imports.sources import ExportFile, as_text
from gateway.base.message import Message
from gateway.base.redaction import redact
from gateway.facts.import_extraction import facts_listed_in
from gateway.nlp.parsing.clauses import sentences
from gateway.nlp.secrets.rules import is_secrets_heading
from gateway.sync.ingest import archived, without_context
from layers.fact import Fact, Source, digest

CHANNEL = "claude-ai"
LONGEST_MANIFEST = 1 << 20

_HEADING = re.compile(r"^ {0,3}(\*{1,2})([^*\n]{1,80})\1:?[ \t]*$", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)


def recognises(record: Json) -> bool:
    return bool({"conversations_memory", "project_memories", "memory_files"} & record.keys())


def memories(record: Json, source: ExportFile) -> Iterator[Message | Fact]:
    """Archives every memory as the assistant's words. Each sentence of its summary of the owner is also a fact."""
    projects = record.get("project_memories") or {}
    notes = [("memory", record.get("conversations_memory"), None)]
    notes += [(f"project {key}", text, None) for key, text in (projects.items() if isinstance(projects, dict) else ())]
    notes += [
        (first_of(each, "path"), each["content"], each.get("updated_at")) for each in record.get("memory_files") or ()
    ]
    for name, note, updated_at in notes:
        text, at = "\n".join(note) if isinstance(note, list) else note or "", moment(updated_at, source.changed_at)
        markdown = _HEADING.sub(r"# \2", _FRONT_MATTER.sub("", without_context(redact(text))))
        is_about_owner = name == "memory" or PurePath(name).stem in ("profile", "preferences")
        for heading, line, _ in facts_listed_in(markdown):
            said = archived(CHANNEL, name, digest(ascii(line)), "assistant", line, at)
            yield replace(said, subject=heading or PurePath(name).stem)
            for sentence in sentences(line.removeprefix("[stated] ")) if is_about_owner else ():
                sources = (Source(CHANNEL, sentence, at, said.id),)
                yield Fact(sentence, said_at=at, private=is_secrets_heading(heading), sources=sources)


def zips_listed_in(path: Path) -> list[Path]:
    """If `path` is an export's manifest, returns the expected paths of its conversation and memory zips."""
    with suppress(OSError), path.open("rb") as file:
        text = as_text(file).read(LONGEST_MANIFEST) if path.suffix.lower() == ".json" else ""
        if re.match(r'\s*\{[^\[]*"data_files"\s*:\s*\[', text):
            listed = {path.parent / name for name in re.findall(r"\b(?:conversations|memories)-\d+\.zip", text)}
            beside = {each for kind in ("conversations", "memories") for each in path.parent.glob(f"{kind}-*.zip")}
            return sorted(listed | beside) or [path.parent / "conversations-000.zip"]
    return []
