"""The log that carries a reminder from the member who set it to the member it is for.

Both homes keep a row for it, and each agrees with the log whenever it holds its own lock. Only the recipient's row is
delivered. The log has the reminder's text and schedule, and nothing else from either home.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from pydantic import BaseModel

from gateway.base.message import Message
from gateway.base.redaction import FORGOTTEN
from gateway.nlp.parsing.second_person import for_its_recipient
from gateway.nlp.when.schedule import Schedule
from gateway.store.directory import Entries
from gateway.store.records import Records
from gateway.store.reminders import OtherMember, Reminder
from gateway.store.sharing import Sharing
from layers.fact import DEFAULT_SPACE, digest, now
from layers.files import signature
from layers.words import query_words

MOST_FOR_ONE_MEMBER = 50  # pending, from one sender


class _Wanted(BaseModel):
    """What the sender asked for."""

    text: str
    schedule: Schedule
    due: datetime
    keeps_pronouns: bool


class _Entry(BaseModel):
    sender: str
    recipient: str
    row: str  # its id in the sender's home
    wanted: _Wanted | None  # None once either of them has forgotten it
    removed_by: list[str] = []


@dataclass
class _Changes:
    entries: dict[str, _Entry | None] = field(default_factory=dict)  # None takes the entry out of the log
    put: list[Reminder] = field(default_factory=list)
    erased: list[Reminder] = field(default_factory=list)


class SentReminders:
    """One member's side of the log. Call `exchange` only while holding the home's lock."""

    def __init__(self, sharing: Sharing, records: Records) -> None:
        self._sharing, self._records, self._me = sharing, records, sharing.member_id
        self._directory, self._log, self._zones = sharing.directory, sharing.directory.reminders, sharing.zones
        self._own: tuple[Entries, Entries] = {}, {}  # the log, and this member's entries in it
        self._exchanged: object = None

    @property
    def is_behind(self) -> bool:
        return self._directory.exists and self._state() != self._exchanged

    def version(self) -> object:
        """Changes with the entries that are from this member or for them, and when the other member of one goes."""
        entries, members = self._entries(), self._directory.read().members
        known = (members.get(each[side]) for each in entries.values() for side in ("sender", "recipient"))
        return entries, all(each and each.state == "joined" for each in known)

    def has_room(self, member_id: str) -> bool:
        pending = [each for each in self._records.reminders.waiting() if each.to and each.to.id == member_id]
        return len(pending) < MOST_FOR_ONE_MEMBER

    def exchange(self) -> list[Reminder]:
        """Brings the home and the log into agreement. Returns the rows that were erased."""
        state, changes = self._state(), _Changes()
        rows = [each for each in self._records.reminders.everything() if each.to or each.sender]
        if rows or self._entries():
            with self._directory.lock():
                self._compare(rows, changes)
                self._records.reminders.put(changes.put)
                self._records.reminders.erase([each.id for each in changes.erased])
                self._write(changes.entries)
        self._exchanged = state
        return changes.erased

    def _entries(self) -> Entries:
        if (log := self._log.read()) is not self._own[0]:
            self._own = log, {key: each for key, each in log.items() if self._me in (each["sender"], each["recipient"])}
        return self._own[1]

    def _state(self) -> object:
        return self._entries(), signature(self._directory.path), signature(self._records.home.reminders)

    def _compare(self, rows: Sequence[Reminder], changes: _Changes) -> None:
        joined = {each.id for each in self._directory.joined()}
        if self._directory.problem:  # it then lists no members
            return
        by_key: dict[str, list[Reminder]] = {}
        for row in rows:
            by_key.setdefault(row.original or digest(f"{self._me} {row.id}"), []).append(row)
            if not {self._me, *(each.id for each in (row.to, row.sender) if each)} <= joined:
                changes.erased.append(row)
        for key, values in self._log.read().items():
            own, members = by_key.pop(key, []), {values["sender"], values["recipient"]}
            if not members <= joined:
                changes.entries[key] = None
            elif self._me in members and (new := self._follow(key, old := _Entry(**values), own, changes)) != old:
                changes.entries[key] = new
        for key, (row, *_) in by_key.items():
            if row.to and row.due and row not in changes.erased:
                wanted = self._wanted(row)
                changes.entries[key] = _Entry(sender=self._me, recipient=row.to.id, row=row.id, wanted=wanted)

    def _follow(self, key: str, entry: _Entry, rows: Sequence[Reminder], changes: _Changes) -> _Entry | None:
        """Applies what the other member has done, and returns the entry with what this one has done."""
        is_sender, tombstones = entry.sender == self._me, self._records.tombstones
        own_id, other = (entry.row, entry.recipient) if is_sender else (key, entry.sender)
        if not entry.wanted:
            changes.erased += rows
            return None if other in entry.removed_by else entry
        if own_id in tombstones.forgotten_ids:
            changes.erased += [*rows, self._row(key, entry, entry.wanted)]  # replies that show it are scrubbed too
            self._sharing.has_erased = True
            return entry.model_copy(update={"wanted": None, "removed_by": [self._me]})
        if not rows and (is_sender or tombstones.is_gone(own_id) or other in entry.removed_by):
            return None if is_sender and tombstones.is_gone(own_id) else entry  # a row goes a day after it is over
        was, wanted = rows, entry.wanted
        if not is_sender:
            rows = [self._rescheduled(each, wanted) if each.id == key else each for each in rows]
            rows = rows or [self._row(key, entry, wanted)]
        elif rows[0].due and (latest := self._wanted(rows[0])).schedule != wanted.schedule:
            wanted = latest
        rows = [_called_off(each) if other in entry.removed_by else self._called_on(each) for each in rows]
        changes.put += [each for each in rows if each not in was]
        is_removed = all(each.removed_at and not each.is_called_off for each in rows)
        removed_by = sorted({*entry.removed_by, self._me} if is_removed else {*entry.removed_by} - {self._me})
        return entry.model_copy(update={"wanted": wanted, "removed_by": removed_by})

    def _wanted(self, row: Reminder) -> _Wanted:
        """A repeat stays on the sender's wall clock."""
        assert row.to and row.due
        zone = row.schedule.zone or ("" if row.schedule.start.tzinfo else str(self._zones.own))
        schedule = replace(row.schedule, asked=None, zone=zone)
        return _Wanted(text=row.text, schedule=schedule, due=row.due, keeps_pronouns=row.to.keeps_pronouns)

    def _row(self, key: str, entry: _Entry, wanted: _Wanted) -> Reminder:
        """Returns the entry as a reminder of this home. The recipient's has no address, and no language yet."""
        members = self._directory.read().members
        sender, recipient = (OtherMember(each, members[each].name) for each in (entry.sender, entry.recipient))
        row = Reminder(entry.row, wanted.text, wanted.schedule, wanted.due, "", "web", "", DEFAULT_SPACE)
        if sender.id == self._me:
            return replace(row, to=recipient)
        text = for_its_recipient(wanted.text, sender.name, keeps_pronouns=wanted.keeps_pronouns)
        return replace(row, id=key, text=text, sender=sender, original=key)

    def _rescheduled(self, row: Reminder, wanted: _Wanted) -> Reminder:
        if row.schedule == wanted.schedule:
            return row
        was_sent = row.fired_at and row.fired_at >= wanted.due
        due = wanted.schedule.next_after(now(), self._zones.own) if was_sent else wanted.due
        return replace(row, schedule=wanted.schedule, due=None if row.removed_at else due)

    def _called_on(self, row: Reminder) -> Reminder:
        """Puts back a reminder whose removal the other member has undone."""
        if not (row.is_called_off and row.removed_at):
            return row
        due = row.schedule.next_after(max(row.removed_at, row.fired_at or row.removed_at), self._zones.own)
        return replace(row, due=due, removed_at=None if due else row.removed_at, is_called_off=not due)

    def _write(self, entries: dict[str, _Entry | None]) -> None:
        values = {key: entry.model_dump(mode="json") for key, entry in entries.items() if entry}
        if all(entry and entry.wanted for entry in entries.values()):
            self._log.add(values)
        else:  # earlier lines hold the text
            self._log.rewrite({key: each for key, each in self._log.read().items() if key not in entries} | values)


def without_their_text(records: Records, erased: Sequence[Reminder]) -> list[Message]:
    """Returns, scrubbed, the gateway's own messages that show these reminders. Each also names the other member."""
    scrubbed: dict[str, Message] = {}
    for row in erased:
        other = row.to or row.sender
        for found in records.archive.containing(query_words(row.text)):
            message = scrubbed.get(found.id, found)
            is_ours = message.speaker == "assistant" and not message.source_id
            if is_ours and other and other.name in message.text and row.text in message.text:
                scrubbed[found.id] = replace(message, text=message.text.replace(row.text, FORGOTTEN))
    return [*scrubbed.values()]


def _called_off(row: Reminder) -> Reminder:
    return replace(row, due=None, removed_at=now(), is_called_off=True) if row.due else row
