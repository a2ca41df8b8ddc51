"""Removes forgotten facts from an older copy: a database, a Markdown file or an export.

Anything that the home still has is kept.
"""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from gateway.base.errors import InvalidInputError
from gateway.base.message import Message
from gateway.base.redaction import FORGOTTEN
from gateway.store.erasure import forgotten_among, is_forgotten, scrubbed_messages, without_forgotten
from gateway.store.export import Item, Tombstone, as_json, item_from
from gateway.store.records import Records
from gateway.store.reminders import Reminder
from gateway.store.snapshots import FRAGMENTS
from layers.contract import LayerError
from layers.fact import Fact, iso
from layers.files import put_in_place, scratch_file, write_atomically
from layers.markdown import FileCopy, parse
from layers.markdown.lines import Line
from layers.markdown.page import decode

_END = re.compile(rb'\{"type": "end", "items": (\d+)\}')
_FIRST_VALUE = re.compile(r"\A.*?(?=\n(?:owner|assistant|\w+\[|\d{4}-))", re.DOTALL)
_ID = re.compile(r"id:([a-z0-9]{6,32})")


class Cleaner:
    """Each `clean_` method returns whether it changed anything.

    An instance reads the home once, so make a new one after each erasure.
    """

    def __init__(self, home: Records) -> None:
        self._home, self._tombstones = home, home.tombstones

    def clean_unpacked(self, old: Records, *, is_damaged: bool = False) -> bool:
        """Cleans the database and the Markdown of an unpacked backup."""
        is_changed = self.clean_store(old)
        kept = {fact.text for fact in old.facts.everything()}
        cleaned = [self.clean_markdown(path, kept, is_damaged=is_damaged) for path in old.home.markdown_files()]
        return is_changed or any(cleaned)

    def clean_store(self, old: Records) -> bool:
        """Cleans an old store. The deleted bytes stay in its file until it is copied with `copy_to`."""
        known_then, had_journal = {*old.tombstones.forgotten_ids}, bool(old.journal)
        _store(old)
        facts = old.facts.everything()
        dead = forgotten_among(self._home, facts, known_then)
        reworded = [now for each in facts if (now := self._fact(each)) is not each]
        old.tombstones.adopt(self._tombstones.entries)
        only_there = old.archive.ids() - self._home_message_ids
        messages = {each.id: each for each in scrubbed_messages(old, dead) if each.id in only_there}
        for each in old.archive.among([*only_there, *self._scrubbed]):
            if (clean := self._message(messages.get(each.id, each))) != each:
                messages[each.id] = clean
        has_topics = old.sessions.drop_topics()  # they are never restored, and they quote errors
        stored = old.reminders.count_stored()
        old.reminders.erase([each.id for each in old.reminders.everything() if self._is_dead(each)])
        if not (dead or reworded or messages or has_topics or had_journal or stored > len(old.reminders.everything())):
            return False
        rests = [rest for each in dead for rest in self._rest_of(each) if not old.facts.get([rest.id])]
        _store(old, [*reworded, *rests], [*messages.values()])
        old.facts.remove([each.id for each in dead])
        old.archive.purge()
        if old.generation != 1:
            raise LayerError("its database is damaged")
        return True

    def clean_markdown(self, path: Path, kept: Collection[str] = (), *, is_damaged: bool = False) -> bool:
        """`kept` are the texts of the facts that stay in the copy's own database."""
        text = decode(path.read_bytes())
        clean = "".join(self._markdown(part, kept, is_damaged) for part in re.split(r"(\0+)", text))
        if clean != text:
            write_atomically(path, clean.encode())
        return clean != text

    def clean_export(self, path: Path) -> bool:
        known_then, kept, gained, is_changed = set[str](), dict[str, str](), 0, False
        with scratch_file(path) as draft:
            with draft.open("wb") as target:
                for line, item in _lines_of(path):
                    if isinstance(item, Tombstone):
                        known_then.add(item.id)
                    if item and (clean := self._item(item, known_then, kept)) != [item]:
                        line = "".join(f"{json.dumps(as_json(each), ensure_ascii=False)}\n" for each in clean).encode()
                        gained, is_changed = gained + len(clean) - 1, True
                    elif end := _END.match(line):
                        line = b'{"type": "end", "items": %d}\n' % (int(end[1]) + gained)
                    target.write(line)
            if is_changed:
                put_in_place(draft, path)
        return is_changed

    def _item(self, item: Item, known_then: Collection[str], kept: dict[str, str]) -> Sequence[Item]:
        """Returns the items that replace this one, and adds the surviving facts to `kept` (text by id)."""
        match item:
            case Fact():
                facts = self._rest_of(item) if forgotten_among(self._home, [item], known_then) else [self._fact(item)]
                facts = [each for each in facts if each.id not in kept]
                kept |= {each.id: each.text for each in facts}
                return facts
            case Reminder():
                return [] if self._is_dead(item) else [item]
            case Message():
                return [self._message(item)]
            case FileCopy():
                return [replace(item, text=self._markdown(item.text, {*kept.values()}, is_damaged=False))]
        return [item]

    def _rest_of(self, dead: Fact) -> list[Fact]:
        """If only part of a fact was forgotten, returns the facts that hold the rest, found by time and source."""
        occasions = {(each.message_id, each.said_at) for each in dead.sources}
        twins = (each for each in self._facts.values() if (each.said_at, each.space) == (dead.said_at, dead.space))
        return [fact for fact in twins if occasions & {(each.message_id, each.said_at) for each in fact.sources}]

    def _fact(self, fact: Fact) -> Fact:
        """Returns the fact's current version if it was edited and the old wording forgotten, else the fact itself."""
        now = self._facts.get(fact.id, fact)
        return now if now.text != fact.text and self._tombstones.forgotten_at(fact.text, fact.space) else fact

    def _message(self, message: Message) -> Message:
        if scrubbed := self._scrubbed.get(message.id):
            return replace(message, text=scrubbed.text, subject=scrubbed.subject)
        if message.channel == FRAGMENTS and any(key in message.text for key in self._gone_ids):
            return replace(message, text=FORGOTTEN)
        if message.channel == FRAGMENTS and any(iso(each.at) in message.text for each in self._scrubbed.values()):
            # The row may have lost its id and first words, so that only its timestamp identifies it.
            message = replace(message, text=_FIRST_VALUE.sub(FORGOTTEN, message.text))
        return message if message.id in self._home_message_ids else without_forgotten(self._home, message)

    def _is_dead(self, reminder: Reminder) -> bool:
        return reminder.id not in self._reminder_ids and is_forgotten(self._home, reminder)

    def _markdown(self, text: str, kept: Collection[str], is_damaged: bool) -> str:
        lines = parse(text)
        if is_damaged and lines and self._is_half_of_a_forgotten_line(lines[-1]):
            lines.pop()
        return "".join(self._line(line, kept) for line in lines)

    def _line(self, line: Line, kept: Collection[str]) -> str:
        if any(each in self._tombstones.forgotten_ids for each in _ID.findall(line.raw)):
            return ""
        if line.raw.strip() in self._lines or line.text in self._texts or line.text in kept:
            return line.raw
        if line.role == "item":
            is_dead = any(self._tombstones.forgotten_at(line.text, space) for space in self._spaces)
            return "" if is_dead else line.raw
        return without_forgotten(self._home, Message("file", line.raw, source_id="file")).text

    def _is_half_of_a_forgotten_line(self, line: Line) -> bool:
        """A line cut off before its id cannot be looked up. It counts as forgotten unless it starts a known fact."""
        start = line.raw.partition(" <")[0]
        is_cut_off = line.raw.startswith("- ") and not line.raw.endswith(("\n", "\r", "-->"))
        return is_cut_off and not any(Line.of(fact, "").raw.startswith(start) for fact in self._facts.values())

    @cached_property
    def _facts(self) -> dict[str, Fact]:
        return self._home.everything()

    @cached_property
    def _texts(self) -> set[str]:
        return {fact.text for fact in self._facts.values()}

    @cached_property
    def _lines(self) -> set[str]:
        return {line.strip() for copy in self._home.markdown.copies() for line in copy.text.splitlines()}

    @cached_property
    def _spaces(self) -> set[str]:
        return {entry["space"] for entry in self._tombstones.entries.values()}

    @cached_property
    def _scrubbed(self) -> dict[str, Message]:
        return {each.id: each for each in self._home.archive.scrubbed()}

    @cached_property
    def _gone_ids(self) -> set[str]:
        return {*self._tombstones.forgotten_ids, *self._scrubbed}

    @cached_property
    def _home_message_ids(self) -> set[str]:
        return self._home.archive.ids()

    @cached_property
    def _reminder_ids(self) -> set[str]:
        return {each.id for each in self._home.reminders.everything()}


def _store(old: Records, facts: Sequence[Fact] = (), messages: Sequence[Message] = ()) -> None:
    if not old.write(facts, messages):
        raise LayerError(str(old.write_problem))


def _lines_of(export: Path) -> Iterator[tuple[bytes, Item | None]]:
    with export.open("rb") as file:
        for line in file:
            item = None
            with suppress(ValueError, TypeError, InvalidInputError):
                item = item_from(dict(json.loads(line)))
            yield line, item
