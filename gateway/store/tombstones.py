"""Logs of forgotten and retired facts, which stop them from returning. Both hold no text and outlive the database."""

import hmac
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice, product
from typing import Any

from gateway.base.home import Home
from gateway.nlp.parsing.clauses import sentences
from gateway.nlp.when.fact_dates import without_dates
from gateway.store.gone import gone_ids
from layers.fact import Fact, iso, new_id, now
from layers.keyed_log import KeyedLog
from layers.words import content_words, words

Entry = dict[str, Any]

LARGEST_BAG = 12


def wordings_of(facts: Sequence[Fact]) -> set[str]:
    """Returns every form in which these facts were said or stored."""
    texts = {text for fact in facts for text in (fact.text, without_dates(fact.text))}
    return texts | {source.wording for fact in facts for source in fact.sources}


class Tombstones:
    """Forgotten wordings are kept as keyed hashes, so that they can be recognised but not read."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._forgotten = KeyedLog(home.forgotten)
        self._retired = KeyedLog(home.retired)
        self._runs_built_from: Mapping[str, Entry] = {}
        self._hashed: tuple[Mapping[str, Entry], Mapping[str, dict[str, list[str]]]] = {}, {}  # ids by key and hash
        self._runs: dict[int, list[tuple[str, int, int, Entry]]] = {}  # keyed by the checksum of their first word

    @property
    def forgotten_ids(self) -> Collection[str]:
        return self._forgotten.read().keys()

    @property
    def gone_ids(self) -> Collection[str]:
        return gone_ids(self._forgotten, self._retired)

    def is_gone(self, fact_id: str) -> bool:
        """Whether the id was forgotten or is retired."""
        return fact_id in self._forgotten.read() or self.retirement(fact_id) is not None

    def retirement(self, fact_id: str) -> str | None:
        return self._retired.read().get(fact_id, {}).get("reason")

    @property
    def entries(self) -> Mapping[str, Entry]:
        """The forgotten entries, each with its HMAC key so that another home can use it."""
        return {name: {"key": self._key(entry)} | entry for name, entry in self._forgotten.read().items()}

    def adopt(self, entries: Mapping[str, Entry]) -> None:
        """Adds the entries from an export or a backup that are not known here."""
        self._forgotten.add({name: entry for name, entry in entries.items() if name not in self.forgotten_ids})

    def forget(self, facts: Sequence[Fact], revealing: Collection[str] = ()) -> None:
        """Records the facts as forgotten. `revealing` are the wordings that reveal them in any context."""
        entries: dict[str, Entry] = {
            fact.id: {
                "at": iso(now()),
                "space": fact.space,
                "hashes": sorted({self._hash(wording) for wording in wordings_of([fact])}),
            }
            for fact in facts
        }
        if runs := {self._hash(wording): _fingerprint(words(wording)) for wording in revealing if words(wording)}:
            entries[facts[0].id]["runs"] = runs
        bags = [bag for bag in map(_bag, revealing) if 1 < len(bag) <= LARGEST_BAG]
        if bags:
            entries[facts[0].id]["bags"] = {self._hash(" ".join(bag)): [*map(_checksum, bag)] for bag in bags}
        self._forgotten.add(entries)

    def record_erasure(self) -> None:
        """Changes `version` by deleting a token file, which works even on a full disk."""
        with suppress(OSError):
            self._home.erasure_token.unlink()

    def version(self) -> str:
        """A value that changes with each erasure. A backup that was cleaned at another version is cleaned again."""
        return f"{len(self.forgotten_ids)} {self._home.secret(self._home.erasure_token)}"

    def was_retracted(self, fact_id: str) -> bool:
        """Whether an agent withdrew the entry. Only its id is blocked, since the owner may have said the same words."""
        return self._forgotten.read().get(fact_id, {}).get("hashes") == []

    def forget_ids(self, ids: Sequence[str]) -> None:
        self._forgotten.add({each: {"at": iso(now()), "space": "", "hashes": []} for each in ids})

    def forgotten_in(self, text: str) -> Iterator[tuple[list[str], Entry]]:
        """Yields each sequence of words in the text that was forgotten, with its entry."""
        if (entries := self._forgotten.read()) is not self._runs_built_from:
            runs = defaultdict(list)
            for entry in entries.values():
                for digest, (length, first, last) in entry.get("runs", {}).items():
                    runs[first].append((digest, length, last, entry))
            self._runs_built_from, self._runs = entries, runs
        said = words(text) if self._runs else []
        marks = [*map(_checksum, said)]
        for start, mark in enumerate(marks):
            for digest, length, last, entry in self._runs.get(mark, ()):
                if start + length <= len(said) and marks[start + length - 1] == last:
                    run = said[start : start + length]
                    if _hmac(self._key(entry), " ".join(run)) == digest:
                        yield run, entry

    def reworded_in(self, text: str, said_at: datetime) -> Iterator[tuple[list[str], Entry]]:
        """Yields the content words of each wording forgotten since `said_at` that a sentence has, in any order."""
        later = [entry for entry in self._forgotten.read().values() if "bags" in entry and entry["at"] >= iso(said_at)]
        for sentence in sentences(text) if later else ():
            said = {_stem(word): word for word in content_words(sentence)}
            by_checksum: dict[int, list[str]] = {}
            for stem in said:
                by_checksum.setdefault(_checksum(stem), []).append(stem)
            for entry in later:
                for digest, marks in entry["bags"].items():
                    for bag in islice(product(*(by_checksum.get(mark, ()) for mark in marks)), 100):
                        if self._hash(" ".join(bag), entry) == digest:
                            yield [word for stem, word in said.items() if stem in bag], entry

    def covers(self, entry: Entry, text: str) -> bool:
        """Whether the text is one of the wordings that the entry recorded as forgotten."""
        return self._hash(text, entry) in entry["hashes"]

    def id_from(self, text: str) -> str:
        """Returns an id that is the same for the same text, unless that one is gone. It does not reveal the text."""
        key = _hmac(self._key({}), text)[:12]
        return new_id() if self.is_gone(key) else key

    def has_forgotten_since(self, moment: datetime) -> bool:
        return any(entry["at"] > iso(moment) for entry in self._forgotten.read().values())

    def forgotten_at(self, text: str, space: str, *, besides: Collection[str] = ()) -> datetime | None:
        """Returns when these words were last forgotten, ignoring case, accents and punctuation, or None."""
        if (entries := self._forgotten.read()) is not self._hashed[0]:
            by_key = defaultdict[str, dict[str, list[str]]](dict)
            for name, entry in entries.items():
                for digest in entry["hashes"]:
                    by_key[entry.get("key", "")].setdefault(digest, []).append(name)
            self._hashed = entries, by_key
        entries, keys = self._hashed
        names = (name for key, hashes in keys.items() for name in hashes.get(self._hash(text, {"key": key}), ()))
        times = [entries[name]["at"] for name in names if entries[name]["space"] == space and name not in besides]
        return datetime.fromisoformat(max(times)) if times else None

    def record_retirements(self, facts: Sequence[Fact]) -> None:
        """Logs whether each fact is retired. A restored fact is logged with a null reason."""
        self._record({fact.id: {"reason": fact.retired, "successor": fact.successor} for fact in facts})

    def record_removals(self, ids: Mapping[str, bool]) -> None:
        """Logs whether each id is removed. For reminders, and for facts of which only the id is known."""
        self._record({key: {"reason": "removed" if gone else None, "successor": None} for key, gone in ids.items()})

    def corrected(self, fact: Fact) -> Fact:
        """Returns the fact with its logged retirement state, which may be newer than this copy of it."""
        entry = self._retired.read().get(fact.id)
        is_outdated = entry and fact.current != (entry["reason"] is None)
        return replace(fact, retired=entry["reason"], successor=entry["successor"]) if entry and is_outdated else fact

    def corrections(self, known: Mapping[str, Fact]) -> list[Fact]:
        """Returns, corrected, the facts that were retired or restored after this copy of the database was made."""
        listed = (known[key] for key in self._retired.read() if key in known)
        return [right for fact in listed if (right := self.corrected(fact)) is not fact]

    def _record(self, retirements: dict[str, Entry]) -> None:
        with suppress(OSError):  # the log is only a fallback, in case the database is lost or restored
            self._retired.add({key: new for key, new in retirements.items() if new["reason"] != self.retirement(key)})

    def _hash(self, text: str, entry: Entry | None = None) -> str:
        return _hmac(self._key(entry or {}), " ".join(words(text)) or text)

    def _key(self, entry: Entry) -> str:
        return str(entry.get("key") or self._home.secret("forgotten.key"))


def _hmac(key: str, text: str) -> str:
    return hmac.new(key.encode(), text.encode(), "sha256").hexdigest()[:32]


def _fingerprint(run: Sequence[str]) -> tuple[int, int, int]:
    """A fingerprint too short to reveal the words, which avoids hashing every word sequence in an archive."""
    return len(run), _checksum(run[0]), _checksum(run[-1])


def _bag(text: str) -> list[str]:
    """Returns the text's bag of words: the sorted, distinct stems of its content words."""
    return sorted({*map(_stem, content_words(text))})


def _stem(word: str) -> str:
    """A deliberately crude stem, since upgrading a real stemmer would change the hashes."""
    return word[:5].removesuffix("s") if word.isalpha() else word


def _checksum(word: str) -> int:
    return zlib.crc32(word.encode()) & 0xFF
