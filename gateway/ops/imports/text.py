"""Reads Markdown and plain text: notes, one message to a paragraph, and other assistants' memories."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, tzinfo
from pathlib import Path, PurePath

from gateway.base.importing import (
    Entry,
    ImportContext,
    ImportFile,
    ImportOptions,
    archived,
    without_context,
)
from gateway.base.inputs import MOST_BYTES
from gateway.base.message import Message
from gateway.base.redaction import CONTEXT_TAG, redact
from gateway.facts.import_extraction import facts_listed_in
from gateway.models.loader import Models
from gateway.nlp.imports.speakers import names_a_person
from gateway.nlp.parsing.clauses import sentences
from gateway.nlp.secrets.rules import is_secrets_heading
from gateway.ops.imports import chat_logs, whatsapp
from gateway.ops.imports.owner import OwnerFinder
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
_BOLD_HEADING = re.compile(r"^ {0,3}(\*{1,2})([^*\n]{1,80})\1:?[ \t]*$", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)


@dataclass(frozen=True)
class PlainText:
    """The format of any text: a WhatsApp chat, a transcript, or notes. OpenClaw's memory is a folder of notes."""

    options: ImportOptions
    models: Models
    owner: OwnerFinder
    disown: Callable[[Iterable[Entry]], None]  # corrects an earlier import of a chat as the owner's notes

    @property
    def suffixes(self) -> Sequence[str]:
        return ".md", ".markdown", ".txt"

    def recognises(self, file: ImportFile) -> bool:
        return True

    def read(self, file: ImportFile, context: ImportContext) -> Iterator[Entry]:
        zone, as_notes, has_layout = context.settings.zone, self.options.as_notes, whatsapp.has_its_layout(file.head)
        is_whatsapp = has_layout and (
            whatsapp.has_its_hallmarks(file)
            or (not as_notes and all(map(self._is_person, whatsapp.first_speakers(file) or [""])))
        )
        may_be_a_chat = not (is_whatsapp or as_notes or _is_an_agents(file))
        dialogue = chat_logs.dialogue_in(file, self._is_person) if may_be_a_chat else None
        is_all_chat = is_whatsapp or (dialogue and dialogue.is_whole_file)
        if is_all_chat and has_layout:
            yield from whatsapp.messages(file, self.owner, zone, self.options.dates)
        elif dialogue:
            yield from chat_logs.messages(file, dialogue, self.owner, _written_at(file, zone), zone)
            yield from _notes(chat_logs.lines_outside(file, dialogue), file, zone)
        else:
            yield from _notes(file.lines(), file, zone)
        if is_all_chat:
            self.disown(_notes(file.lines(), file, zone))

    def _is_person(self, label: str) -> bool:
        return names_a_person(label, self.models.get())


def assistants_memory(channel: str, name: str, text: str, at: datetime, *, as_facts: bool) -> Iterator[Entry]:
    """See `ImportContext.read_memory`."""
    markdown = _BOLD_HEADING.sub(r"# \2", _FRONT_MATTER.sub("", without_context(redact(text))))
    for heading, line, _ in facts_listed_in(markdown):
        said = archived(channel, name, digest(ascii(line)), "assistant", line, at)
        yield replace(said, subject=heading or PurePath(name).stem)
        for sentence in sentences(line.removeprefix("[stated] ")) if as_facts else ():
            sources = (Source(channel, sentence, at, said.id),)
            yield Fact(sentence, said_at=at, private=is_secrets_heading(heading), sources=sources)


def _written_at(file: ImportFile, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(12), zone) if (day := _day_in(file.name.name)) else file.changed_at


def _is_an_agents(file: ImportFile) -> bool:
    return _is_curated(file) or bool(_day_in(file.name.name) and file.name.parent.name == "memory")


def _notes(lines: Iterable[str], file: ImportFile, zone: tzinfo) -> Iterator[Message | Fact]:
    day, at = _day_in(file.name.name), _written_at(file, zone)
    channel, speaker = ("openclaw", "assistant") if _is_an_agents(file) else (CHANNEL, "owner")

    def message(heading: str, paragraph: str) -> Message:
        # The id comes from the words, so that editing another paragraph or renaming the file adds no duplicate.
        said = words(paragraph) or [paragraph]
        key = digest(ascii([heading if len(said) < MIN_UNIQUE_WORDS else "", said]))
        made = archived(channel, str(day or ""), key, speaker, paragraph, at)
        return replace(made, subject=heading, thread=f"{file.name.parent.name}/{file.name.name}")

    if not _is_curated(file):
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


def _is_curated(file: ImportFile) -> bool:
    """Whether the file is a MEMORY.md of facts. Claude Code's, beside its transcripts, is only an index of notes."""
    path = Path(file.name)
    return (path.stem, path.suffix.lower()) == ("MEMORY", ".md") and not (
        path.parent.name == "memory" and any(path.parent.parent.glob("*.jsonl"))
    )
