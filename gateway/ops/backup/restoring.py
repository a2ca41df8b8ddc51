"""Adds to the home what a backup or an export has and the home lacks: on request, or when the database was lost.

Existing data stays, and forgotten data stays gone.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import NamedTuple

from gateway.base.errors import NotFoundError, RecuerdaError, StorageError
from gateway.base.inputs import tidy
from gateway.base.message import Message
from gateway.base.owner_zone import LearnedZone, OwnerZone
from gateway.base.results import Link
from gateway.ops.backup import bundle
from gateway.ops.backup.copies import listed, made_at
from gateway.ops.backup.encryption import Keys, MissingKeyError
from gateway.store import snapshots
from gateway.store.erasure import forgotten_among, is_forgotten, scrubbed_messages
from gateway.store.export import Item, Tombstone, items_of
from gateway.store.graph import Activation
from gateway.store.records import Records
from gateway.store.reminders import Reminder
from gateway.store.store import Store
from gateway.sync.ingest import BATCH_MESSAGES, Ingester
from layers.contract import LayerError
from layers.fact import OWNER, Fact, now
from layers.files import write_atomically
from layers.markdown import FileCopy, parse

log = logging.getLogger(__name__)

_RECOVERED = "recovered"  # a database without this checkpoint is new, and may have replaced a lost one
_UNUSABLE = (bundle.BadBackupError, MissingKeyError)


class _OthersBackupError(bundle.BadBackupError):
    """The backup is of another member's home."""


class Restored(NamedTuple):
    """The backup that was restored, and how many items of each kind it added."""

    path: Path
    added: Counter[str]
    passed_over: list[str]  # why newer backups were not used


def restore(store: Store, folders: Sequence[Path], path: Path | None, keys: Keys) -> Restored:
    """Restores the backup at `path`, or else the newest sound one in that folder or in `folders`."""
    with Ingester(store).alone():
        try:
            if path and not path.is_dir():
                later = [each for each in listed(path.parent, *folders[1:]) if made_at(each) > made_at(path)]
                _adopt_tombstones(store, later, keys)
                return _from_first_sound(store, [path], keys)
            if backups := listed(path) if path else listed(*folders):
                return _from_first_sound(store, backups, keys)
        except (LayerError, OSError) as error:
            raise StorageError(f"The restore stopped: {error}. Mend that and run it again.") from error
    raise NotFoundError(f"There is no backup in {path or folders[0]}. Name one, or make one with `recuerda backup`.")


def recover(store: Store, folders: Sequence[Path]) -> bool:
    """Refills a new database from the recovery copy, a damaged database and the backups in `folders`.

    Returns whether recovery is complete. The current facts come from the Markdown.
    """
    with suppress(LayerError, StorageError, OSError):
        if not store.checkpoints.get(_RECOVERED):
            with Ingester(store).alone(timeout=0):
                _refill(store, folders)
                store.checkpoints.put(_RECOVERED, "yes")
        return True
    return False


def _refill(store: Store, folders: Sequence[Path]) -> None:
    home = store.home
    merge(store, store.recovery_copy.everything())
    if damaged := snapshots.last_damaged(home):  # next, since it is newer than any backup
        salvaged = merge(store, snapshots.rows_in(damaged), trusts_markdown=True)
        log.warning("%d messages could still be read from %s.", salvaged["messages"], damaged.name)
    try:
        if listed(home.backups):
            restored = _from_first_sound(store, listed(*folders), Keys(home), trusts_markdown=True)
            log.warning("%d messages came back from %s.", restored.added["messages"], restored.path.name)
    except _UNUSABLE as error:
        log.warning("%s", error)


@contextmanager
def _opened(store: Store, path: Path, keys: Keys) -> Iterator[Records]:
    """Opens a backup of this home's member. A backup command may have put every member's in one folder."""
    with bundle.opened(path, store.home.backups, keys) as old:
        named = old.home.member_file
        if (named.read_text().strip('"\n') if named.exists() else OWNER) != store.home.member:
            raise _OthersBackupError(f"{path} is another member's backup. Restore it with their home as RECUERDA_HOME.")
        yield old


def _adopt_tombstones(store: Store, backups: Sequence[Path], keys: Keys) -> None:
    """Merges the tombstones of the first sound backup, since a new machine has no record of what was forgotten."""
    for path in backups:
        with suppress(*_UNUSABLE), _opened(store, path, keys) as old:
            merge(store, takewhile(lambda item: isinstance(item, Tombstone), items_of(old)))
            return


def _from_first_sound(store: Store, paths: Sequence[Path], keys: Keys, *, trusts_markdown: bool = False) -> Restored:
    errors: list[RecuerdaError] = []
    for path in paths:
        try:
            with _opened(store, path, keys) as old:
                added = merge(store, items_of(old), trusts_markdown=trusts_markdown)
                if old.home.directory_file.exists() and not store.sharing.directory.exists:
                    write_atomically(store.home.directory_file, old.home.directory_file.read_bytes())
                return Restored(path, added, [str(each) for each in errors if not isinstance(each, _OthersBackupError)])
        except _UNUSABLE as error:
            errors.append(error)
    if len(paths) == 1 or isinstance(errors[0], MissingKeyError):
        raise errors[0]
    raise bundle.BadBackupError(f"None of the backups is sound. {errors[0]}")


def merge(store: Store, items: Iterable[Item], *, trusts_markdown: bool = False) -> Counter[str]:
    """Adds the items of a backup or an export, and returns how many facts, messages and reminders were new.

    With `trusts_markdown`, the home's Markdown decides which facts are current.
    """
    rest, head = iter(items), list[Item]()
    for item in rest:
        if isinstance(item, Message):
            rest = chain([item], rest)
            break
        head.append(item)
    added = _merge_head(store, head, trusts_markdown=trusts_markdown)
    while batch := [*islice(rest, BATCH_MESSAGES)]:
        added["messages"] += Ingester(store).add([each for each in batch if isinstance(each, Message)])
        if strays := [each for each in batch if not isinstance(each, Message)]:
            added.update(_merge_head(store, strays, trusts_markdown=trusts_markdown))
    # The copy has the forgotten fact's text, so messages that repeat it in other words can be found too.
    if dead := _forgotten(store, head):
        with store.lock():
            store.scrub_messages(scrubbed_messages(store, dead))
    return added


def _merge_head(store: Store, items: Sequence[Item], *, trusts_markdown: bool) -> Counter[str]:
    offered = [each for each in items if isinstance(each, Fact)]
    with store.lock():
        store.tombstones.adopt({each.id: each.as_entry() for each in items if isinstance(each, Tombstone)})
        present, is_unused = store.everything(), store.markdown.is_unused()
        files: Sequence[FileCopy] = [each for each in items if isinstance(each, FileCopy)]
        dead = {each.id for each in _forgotten(store, items)}
        # `corrected` applies any retirement since the copy was made.
        alive = [replace(store.tombstones.corrected(f), text=tidy(f.text)) for f in offered if f.id not in dead]
        # If the home already has facts, the new ones are compared with them by meaning later.
        new = [replace(each, unchecked=each.unchecked or not is_unused) for each in alive if each.id not in present]
        if trusts_markdown:
            files = store.markdown.lost_among(files)
            lost = {line.id or line.text for file in files for line in parse(file.text)}
            new = [each for each in new if each.retired or is_unused or lost & {each.id, each.text}]
        known = [(present[each.id], each) for each in alive if each.id in present]
        sourced = [replace(ours, sources=its.sources) for ours, its in known if {*its.sources} - {*ours.sources}]
        if not store.write([*new, *sourced]):
            raise StorageError(f"Nothing more can be put back. {store.write_problem}")
        store.tombstones.record_retirements(new)
        changed = [fact for ours, its in known if (fact := _updated_from(ours, its)) != ours]
        changed = [fact for fact in changed if not store.sharing.has_ever_shared(fact)]  # the log is newer
        if changed and not trusts_markdown:
            store.commit(changed)
        prose = _restore_files(store, files, offered)
        reminders = _missing(store, [each for each in items if isinstance(each, Reminder)])
        store.reminders.put(reminders)
        for zone in (each for each in items if isinstance(each, LearnedZone)):
            OwnerZone(store.home.root).adopt(zone)
    store.catch_up(thoroughly=True, timeout=60)
    store.links.restore([each for each in items if isinstance(each, Link)])  # now that their facts are there
    store.activations.put([each for each in items if isinstance(each, Activation)])
    return Counter(facts=len(new), reminders=len(reminders), prose=prose)


def _forgotten(store: Store, items: Sequence[Item]) -> list[Fact]:
    known_then = {each.id for each in items if isinstance(each, Tombstone)}
    return forgotten_among(store, (each for each in items if isinstance(each, Fact)), known_then)


def _restore_files(store: Store, files: Sequence[FileCopy], offered: Sequence[Fact]) -> int:
    if not files:
        return 0
    tombstones, facts = store.tombstones, {fact.id: fact for fact in store.everything().values() if fact.current}
    current = {(fact.text, fact.space) for fact in facts.values()}
    ended = {(fact.text, fact.space) for fact in offered} - current
    elsewhere = {fact.id for fact in store.markdown.list()}

    def is_dead(line_id: str, text: str, space: str) -> bool:
        is_outdated = line_id in facts and facts[line_id].text != text
        if tombstones.is_gone(line_id) or line_id in elsewhere or is_outdated:
            return True
        is_forgotten = any(entry["space"] == space for _, entry in tombstones.forgotten_in(text))
        return (text, space) not in current and ((text, space) in ended or is_forgotten)

    return store.markdown.restore(files, is_dead)


def _missing(store: Store, reminders: Sequence[Reminder]) -> list[Reminder]:
    """Returns the reminders to restore. A one-off reminder that is past due was probably sent, and is skipped."""
    present, missing = {each.id for each in store.reminders.everything()}, []
    for each in reminders:
        is_coming = each.due and (each.due > now() or each.schedule.repeat)
        is_new = each.id not in present and not store.tombstones.is_gone(each.id)
        if is_coming and is_new and not is_forgotten(store, each):
            missing.append(each)
    return missing


def _updated_from(ours: Fact, theirs: Fact) -> Fact:
    """Updates our fact from the copy, which may be newer. Never revives a fact or makes one public."""
    fact = replace(theirs, sources=ours.sources) if theirs.said_at > ours.said_at and ours.current else ours
    if theirs.retired and ours.current and ours.last_said <= theirs.last_said:
        fact = replace(fact, retired=theirs.retired, successor=theirs.successor)
    return replace(fact, private=ours.private or theirs.private)
