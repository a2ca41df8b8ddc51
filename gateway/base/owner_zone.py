"""The owner's time zone: the configured one, or else the best evidence so far, which is stored in the home folder."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import Literal, get_args

import tzlocal
from pydantic import TypeAdapter

from gateway.base import zones
from layers.files import Signature, signature, write_atomically

FILE_NAME = "timezone.json"

# Weakest first. A machine set to UTC says nothing about its owner, so it counts as "unknown".
Source = Literal["unknown", "phone", "machine", "household", "mail", "browser", "owner", "setting"]


@dataclass(frozen=True)
class LearnedZone:
    """A zone, and the evidence that it came from."""

    name: str
    source: Source
    said_in: str = ""  # the id of the message, if the owner said it
    before: "LearnedZone | None" = None  # for "undo"

    def __post_init__(self) -> None:
        try:
            zones.zone_of(self.name)
        except (KeyError, OSError) as error:
            raise ValueError("it names no time zone") from error


_LEARNED = TypeAdapter(LearnedZone)
_writing = threading.Lock()


class OwnerZone(tzinfo):
    """A tzinfo that looks up the owner's zone on each use, so that code holding it follows a change at once."""

    def __init__(self, home: Path, setting: str = "") -> None:
        self._path, self._setting = home / FILE_NAME, setting
        self._cached: tuple[Signature, LearnedZone | None] = None, None

    @property
    def learned(self) -> LearnedZone | None:
        """The stored evidence, or None if the file is missing or damaged. The zone is then learned again."""
        with suppress(OSError, ValueError):
            if (found := signature(self._path)) != self._cached[0]:
                self._cached = found, _LEARNED.validate_json(self._path.read_bytes()) if found else None
            return self._cached[1]
        return None

    @property
    def source(self) -> Source:
        return self._best()[1]

    @property
    def current(self) -> tzinfo:
        return self._best()[0]

    @property
    def is_a_guess(self) -> bool:
        return _strength(self.source) < _strength("browser")

    def said_in(self, message_id: str) -> LearnedZone | None:
        """Returns the stored evidence if the owner gave it in this message."""
        return learned if (learned := self.learned) and learned.said_in == message_id else None

    def learn(self, evidence: LearnedZone) -> None:
        """Stores the evidence unless a stronger source is known. Raises OSError if it cannot be written."""
        if evidence != self.learned and _strength(evidence.source) >= _strength(self.source):
            self.keep(evidence)

    def learn_from_browser(self, name: str) -> None:
        if zones.of_device(name):
            self.learn(LearnedZone(name, "browser"))

    def adopt(self, evidence: LearnedZone) -> None:
        """Stores evidence from a backup or an export. Being older, it wins only if its source is stronger."""
        if not self.learned or _strength(evidence.source) > _strength(self.learned.source):
            self.keep(evidence)

    def keep(self, evidence: LearnedZone | None) -> None:
        with _writing:
            if evidence:
                write_atomically(self._path, _LEARNED.dump_json(evidence) + b"\n")
            else:
                self._path.unlink(missing_ok=True)

    def _best(self) -> tuple[tzinfo, Source]:
        if self._setting:
            return zones.zone_of(self._setting), "setting"
        learned = self.learned
        if learned and _strength(learned.source) > _strength("machine"):
            return zones.zone_of(learned.name), learned.source
        if not zones.is_utc(machine := tzlocal.get_localzone()):
            return machine, "machine"
        return (zones.zone_of(learned.name), learned.source) if learned else (zones.zone_of("UTC"), "unknown")

    def fromutc(self, moment: datetime) -> datetime:
        """The result has the concrete zone that is current now, so it does not change later."""
        zone = self.current
        return zone.fromutc(moment.replace(tzinfo=zone))

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        return self.current.utcoffset(moment)

    def dst(self, moment: datetime | None) -> timedelta | None:
        return self.current.dst(moment)

    def tzname(self, moment: datetime | None) -> str | None:
        return self.current.tzname(moment)

    def __getinitargs__(self) -> tuple[Path, str]:
        return self._path.parent, self._setting

    def __str__(self) -> str:
        return str(self.current)


def _strength(source: Source) -> int:
    return get_args(Source).index(source)
