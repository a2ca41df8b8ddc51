"""Reads Markdown and plain text, one message per paragraph. OpenClaw's memory is a folder of such files."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, tzinfo
from pathlib import Path

from channels.imports.sources import ExportFile
from gateway.base.inputs import MOST_BYTES
from gateway.base.message import Message
from gateway.base.redaction import CONTEXT_TAG, redact
from gateway.facts.import_extraction import facts_listed_in
from gateway.nlp.secrets.rules import is_secrets_heading
from gateway.sync.ingest import archived, without_context
from layers.fact import Fact, Source, digest
from layers.words import words, wordset

CHANNEL = "notes"
USUAL_LENGTH = 1500
MIN_UNIQUE_WORDS = 6  # words; a shorter paragraph is identified by its heading too

# Start and end markers of blocks that must stay whole, since a second half would not be recognised and removed.
_SPANS = {"PRIVATE KEY-----": "-----END", rf"^\s*<{CONTEXT_TAG}>": f"</{CONTEXT_TAG}>"}
_USUAL_HEADING = wordset("""
    memory memories long term notes note general misc other facts key important user owner me my about profile personal
    info context preferences health family work projects tasks open pinned people decisions lessons learned active
    memoria notas otros datos usuario sobre mi perfil preferencias salud familia trabajo proyectos tareas md and y
""")
_NO_FACT = re.compile(r"~~.*~~\W*|\W*(?:tbd|todo|n/?a|none|nothing)(?: yet)?\W*", re.IGNORECASE)
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(.*)")


def written_at(source: ExportFile, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(12), zone) if (day := _day_in(source.name.name)) else source.changed_at


def is_an_agents(source: ExportFile) -> bool:
    return _is_curated(source) or bool(_day_in(source.name.name) and source.name.parent.name == "memory")


def entries(lines: Iterable[str], source: ExportFile, zone: tzinfo) -> Iterator[Message | Fact]:
    day, at = _day_in(source.name.name), written_at(source, zone)
    channel, speaker = ("openclaw", "assistant") if is_an_agents(source) else (CHANNEL, "owner")

    def message(heading: str, paragraph: str) -> Message:
        # The id comes from the words, so that editing another paragraph or renaming the file adds no duplicate.
        said = words(paragraph) or [paragraph]
        key = digest(ascii([heading if len(said) < MIN_UNIQUE_WORDS else "", said]))
        made = archived(channel, str(day or ""), key, speaker, paragraph, at)
        return replace(made, subject=heading, thread=f"{source.name.parent.name}/{source.name.name}")

    if not _is_curated(source):
        yield from (message(heading, each) for heading, each in _paragraphs(lines) if without_context(each).strip())
        return
    for heading, line, is_item in facts_listed_in(without_context(redact("".join(lines)[:MOST_BYTES]))):
        yield (said := message(heading, line))
        if is_item and not _NO_FACT.fullmatch(line):
            # Under "Ana", "allergic to kiwi" is not about the owner.
            names_its_subject = not {*words(heading)} <= _USUAL_HEADING | {*words(line)}
            yield Fact(
                f"{heading}: {line}" if names_its_subject else line,
                said_at=said.at,
                private=is_secrets_heading(heading),
                sources=(Source(channel, line, said.at, said.id),),
            )


def _paragraphs(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    heading, paragraph, closer, is_fenced = "", "", "", False
    for line in lines:
        is_fenced ^= line.lstrip().startswith("```")
        titled = None if is_fenced or closer else _HEADING.match(line)
        is_break = titled or not (line.strip() or is_fenced) or len(paragraph) > USUAL_LENGTH
        if (is_break and not closer) or len(paragraph) > MOST_BYTES:
            if any(map(str.isalnum, paragraph)):
                yield heading, paragraph
            paragraph = ""
        if titled:
            heading = titled[1].strip("# ")
        else:
            paragraph += line
        closer = next((end for start, end in _SPANS.items() if re.search(start, line)), closer)
        closer = "" if closer in line else closer
    if any(map(str.isalnum, paragraph)):
        yield heading, paragraph


def _day_in(name: str) -> date | None:
    with suppress(ValueError):
        return day if (day := date.fromisoformat(name[:10])).year >= 1900 and name[4] == "-" else None
    return None


def _is_curated(source: ExportFile) -> bool:
    """Whether the file is a MEMORY.md of facts. Claude Code's, beside its transcripts, is only an index of notes."""
    path = Path(source.name)
    return (path.stem, path.suffix.lower()) == ("MEMORY", ".md") and not (
        path.parent.name == "memory" and any(path.parent.parent.glob("*.jsonl"))
    )
