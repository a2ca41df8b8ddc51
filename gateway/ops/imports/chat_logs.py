"""Reads text or Markdown in which people take turns: a chat log, a transcript, or a note that quotes one."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, tzinfo
from itertools import groupby

from gateway.base.importing import (
    ImportFile,
    said_by,
)
from gateway.base.message import Details, Message
from gateway.models.loaded import NO_MODELS
from gateway.nlp.imports import speakers
from gateway.nlp.imports.speakers import ASSISTANT_LABELS, SELF_LABELS, Labelled, labelled
from gateway.ops.imports.owner import OwnerFinder
from layers.fact import digest
from layers.words import fold

CHANNEL = "transcript"
MOST_JUDGED = 40  # how many of a layout's most common labels are examined
LEAST_SHARE, LEAST_TIMED_SHARE = 0.3, 0.1  # of a file's lines; with fewer, it is a note that quotes a conversation
LONGEST_PREAMBLE = 3  # lines

_SUBTITLE_TIMES = re.compile(r"\d+|WEBVTT|[\d:.,]+ --> .*")


@dataclass
class _Usage:
    """Counts how often each label starts a line in one layout, and what follows it."""

    turns: Counter[str] = field(default_factory=Counter)
    speech: Counter[str] = field(default_factory=Counter)
    addressing: Counter[str] = field(default_factory=Counter)
    lines: Counter[str] = field(default_factory=Counter)  # up to the next empty line or label
    timed: set[str] = field(default_factory=set)  # labels with a time on the next line
    dated: set[str] = field(default_factory=set)  # labels with a time on the line before
    first_line: dict[str, int] = field(default_factory=dict)

    def note_words(self, name: str, text: str) -> bool:
        """Counts the text that follows a label. Returns whether it has words, and is not just a time."""
        if speakers.is_a_time(text):
            self.timed.add(name)
            return False
        self.speech[name] += speakers.is_speech(text)
        self.addressing[name] += speakers.addresses_someone(text)
        return bool(re.search(r"[^\W\d]{3}", text)) or speakers.is_speech(text)


@dataclass(frozen=True)
class Dialogue:
    """The speakers of a text, and the labels that start their turns."""

    labels: set[tuple[str, str]]  # pairs of a layout and a name
    speakers: Counter[str]
    is_whole_file: bool

    def turn_in(self, line: str) -> Labelled | None:
        found = labelled(line)
        return found if found and (_layout(found), found.name) in self.labels else None


def dialogue_in(file: ImportFile, is_person: Callable[[str], bool]) -> Dialogue | None:
    """Finds the speakers in a text. Returns None if it holds no conversation."""
    usages, total = _usages(file)
    labels, counts, lines, start = set[tuple[str, str]](), Counter[str](), 0, total
    for layout, usage in usages.items():
        for name in _speakers(layout, usage, is_person):
            labels.add((layout, name))
            counts[name] += usage.turns[name]
            lines, start = lines + usage.lines[name], min(start, usage.first_line[name])
    share = LEAST_TIMED_SHARE if any(layout == "timed" for layout, _ in labels) else LEAST_SHARE
    is_whole_file = lines >= share * total or start <= LONGEST_PREAMBLE or _has_assistant(counts)
    return Dialogue(labels, counts, is_whole_file) if labels else None


def messages(file: ImportFile, dialogue: Dialogue, owner: OwnerFinder, at: datetime, zone: tzinfo) -> Iterator[Message]:
    own = [name for name in dialogue.speakers if fold(name) in SELF_LABELS]
    # If there is a "Me", then "You" is someone else. "User" is the owner only in a chat with an assistant.
    own = [name for name in own if len(own) == 1 or fold(name) in ("me", "yo")]
    has_assistant = _has_assistant(dialogue.speakers)
    own = [name for name in own if has_assistant or fold(name) in ("me", "yo", "you", "tu")]
    evident = own or (None if dialogue.is_whole_file else [])
    owners, repeats = owner.among(dialogue.speakers, file, evident=evident), Counter[str]()
    for turn, words in _turns(file, dialogue):
        with suppress(ValueError):
            day = date.fromisoformat(turn.time.strip("[(")[:10])
            at = datetime.combine(day, time(12), zone) if 1900 <= day.year < 9000 else at
        repeats[key := digest(ascii([turn.name, turn.time, words, len(words) < 30 and file.name.name]))] += 1
        thread = f"{file.name.parent.name}/{file.name.name}"
        message = said_by(turn.name, turn.name in owners, CHANNEL, thread, f"{key}-{repeats[key]}", words, at)
        is_assistant = has_assistant and fold(turn.name) in ASSISTANT_LABELS
        yield replace(message, speaker="assistant", details=Details()) if is_assistant else message


def lines_outside(file: ImportFile, dialogue: Dialogue) -> Iterator[str]:
    return ("\n" if turn else line for _, turn, line in _attributed(file, dialogue))


def _usages(file: ImportFile) -> tuple[dict[str, _Usage], int]:
    """Returns the label counts for each layout, and the number of non-empty lines."""
    usages, total, is_fenced, awaits_words = defaultdict[str, _Usage](_Usage), 0, False, False
    current: tuple[_Usage, str] | None = None
    previous = ""
    for line in file.lines():
        if not line.strip() or _SUBTITLE_TIMES.fullmatch(line.strip()):
            current = current if awaits_words else None
            continue
        total, is_fenced = total + 1, is_fenced ^ line.lstrip().startswith("```")
        found = None if is_fenced or speakers.is_a_time(line) else labelled(line)
        if current and awaits_words and not (found and (found.text or found.time)):
            awaits_words = not current[0].note_words(current[1], line)
        if found:
            usage = usages[_layout(found)]
            usage.turns[found.name] += 1
            usage.first_line.setdefault(found.name, total)
            if not found.text and speakers.is_a_time(previous.partition(" (")[0]):
                usage.dated.add(found.name)
            current, awaits_words = (usage, found.name), not usage.note_words(found.name, found.text)
        if current:
            current[0].lines[current[1]] += 1
        previous = line
    return usages, total


def _layout(found: Labelled) -> str:
    return "timed" if found.time else found.layout


def _speakers(layout: str, usage: _Usage, is_person: Callable[[str], bool]) -> list[str]:
    """Returns the labels of one layout that are speakers, or an empty list if it is not a conversation."""
    if _has_assistant(usage.turns):  # the headings inside an assistant's answer are not speakers
        return [name for name in usage.turns if fold(name) in SELF_LABELS | ASSISTANT_LABELS]
    commonest = [name for name, _ in usage.turns.most_common(MOST_JUDGED) if not speakers.is_a_known_field(name)]
    recurring = [name for name in commonest if usage.turns[name] > 1 or name in usage.dated]
    if layout == "alone" and len(usage.timed) > 1 and sum(bool(usage.speech[name]) for name in usage.timed) > 1:
        return [*usage.timed]
    # Messages copied from a chat may all be one person's, and then only their timestamps distinguish them from a note.
    fewest = 1 if layout == "timed" else 2
    if len(commonest) < fewest or not (recurring or (usage.speech.total() and layout != "alone")):
        return []
    people = [name for name in commonest if is_person(name)]
    turns, speech = (sum(counts[name] for name in people) for counts in (usage.turns, usage.speech))
    people_talk = len(people) >= min(2, len(commonest) / 2) and 4 * speech >= turns > 0
    people_recur = len({*people} & {*recurring})
    # Nicknames may not look like names, so labels also count if their lines address someone, as fields never do.
    labels_talk = sum(bool((usage.speech if layout == "timed" else usage.addressing)[name]) for name in recurring) >= 2
    if layout in ("alone", "dash"):  # these layouts are common in notes, so they need more evidence
        is_dialogue = people_talk and len(people) > 1 and (people_recur or (layout == "dash" and 2 * speech > turns))
        others = [name for name in recurring if name.istitle() or name.isupper()]
        return [name for name in {*people, *others} if not speakers.addresses_someone(name)] if is_dialogue else []
    if not (people_talk or labels_talk or (people_recur > 1 and speech)):
        return []
    start = min(usage.first_line[name] for name in (*people, *recurring))  # earlier labels are header fields
    later = [
        name for name in usage.turns if usage.first_line[name] >= start or (name in commonest and usage.speech[name])
    ]
    return [name for name in later if _may_be_a_name(name, usage)]


def _may_be_a_name(label: str, usage: _Usage) -> bool:
    return usage.turns[label] > 1 or " " not in label or speakers.names_a_person(label, NO_MODELS)


def _has_assistant(names: Counter[str]) -> bool:
    folded = {*map(fold, names)}
    return bool(folded & ASSISTANT_LABELS and folded & SELF_LABELS)


def _turns(file: ImportFile, dialogue: Dialogue) -> Iterator[tuple[Labelled, str]]:
    for (_, turn), lines in groupby(_attributed(file, dialogue), key=lambda each: each[:2]):
        if turn and (words := "".join(line for _, _, line in lines).strip()):
            yield turn, words


def _attributed(file: ImportFile, dialogue: Dialogue) -> Iterator[tuple[int, Labelled | None, str]]:
    """Yields each line with its turn's number and label.

    In a note, a turn ends at a heading, and the last turn also ends at a blank line.
    """
    turn = Labelled("", "", "", "") if dialogue.is_whole_file else None
    count, total, has_words, has_subtitles = 0, dialogue.speakers.total(), False, False
    for line in file.lines():
        has_subtitles |= " --> " in line[:20]
        if found := dialogue.turn_in(line):
            count, turn, has_words, line = count + 1, found, False, f"{found.text.removesuffix('</v>')}\n"
        elif has_subtitles and _SUBTITLE_TIMES.fullmatch(line.strip()):
            continue
        elif not dialogue.is_whole_file and (line.startswith("#") or (count >= total and has_words and line.isspace())):
            turn = None
        has_words |= not line.isspace()
        yield count, turn, line
