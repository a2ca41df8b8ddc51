"""What must not come back. Both lists live outside the database, hold no text, and outlive it."""

import hmac
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from gateway.home import Home
from gateway.when.dating import without_dates
from layers.fact import Fact, iso, now
from layers.files import KeyedLog
from layers.words import words


def wordings_of(facts: Sequence[Fact]) -> set[str]:
    """Every form in which these facts were said or kept."""
    texts = {text for fact in facts for text in (fact.text, without_dates(fact.text))}
    return texts | {source.wording for fact in facts for source in fact.sources}


class Ledger:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._forgotten = KeyedLog(home.forgotten)
        self._retired = KeyedLog(home.retired)

    @property
    def forgotten_ids(self) -> Collection[str]:
        return self._forgotten.read().keys()

    @property
    def gone_ids(self) -> Collection[str]:
        return {*self._forgotten.read(), *(key for key, entry in self._retired.read().items() if entry["reason"])}

    def is_gone(self, fact_id: str) -> bool:
        return fact_id in self._forgotten.read() or self.retirement(fact_id) is not None

    def retirement(self, fact_id: str) -> str | None:
        return self._retired.read().get(fact_id, {}).get("reason")

    def forget(self, facts: Sequence[Fact]) -> None:
        self._forgotten.add(
            {
                fact.id: {
                    "at": iso(now()),
                    "space": fact.space,
                    "hashes": sorted(set(map(self._hash, wordings_of([fact])))),
                }
                for fact in facts
            }
        )

    def has_forgotten_since(self, moment: datetime) -> bool:
        return any(entry["at"] > iso(moment) for entry in self._forgotten.read().values())

    def forgotten_at(self, text: str, space: str) -> datetime | None:
        """When these words were last forgotten, whatever their case, accents and punctuation."""
        if not (entries := self._forgotten.read().values()):
            return None
        hashed = self._hash(text)
        times = [entry["at"] for entry in entries if entry["space"] == space and hashed in entry["hashes"]]
        return datetime.fromisoformat(max(times)) if times else None

    def note_retirements(self, facts: Sequence[Fact]) -> None:
        """And revivals, whose reason is null."""
        with suppress(OSError):  # only a second line of defence, for the day the database is lost or put back
            changed = [fact for fact in facts if fact.retired != self.retirement(fact.id)]
            self._retired.add({fact.id: {"reason": fact.retired, "successor": fact.successor} for fact in changed})

    def corrections(self, known: Mapping[str, Fact]) -> list[Fact]:
        """Facts that were retired or revived after the database, an older copy, last heard of them."""
        return [
            replace(known[key], retired=entry["reason"], successor=entry["successor"])
            for key, entry in self._retired.read().items()
            if key in known and known[key].current != (entry["reason"] is None)
        ]

    def _hash(self, text: str) -> str:
        key = self._home.secret("forgotten.key")
        return hmac.new(key.encode(), (" ".join(words(text)) or text).encode(), "sha256").hexdigest()[:32]
