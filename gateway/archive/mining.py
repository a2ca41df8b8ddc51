"""Facts that come in by an import. They carry that origin, so they wait for the owner before they are auto-loaded."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.archive.ingest import Ingester
from gateway.language import lexicon
from gateway.language.hints import NO_HINTS, Hints
from gateway.language.statement import parse
from gateway.language.understanding import Draft, understand
from gateway.message import Message
from gateway.models.loader import Models
from gateway.models.meaning import Meaning
from gateway.saving import Saver
from gateway.state.record import Record
from gateway.when.dating import with_dates
from layers import markdown
from layers.fact import DEFAULT_SPACE, Fact, Source

_WORK_ON_TEXT = lexicon.any_of(r"""write, rewrite, draft, translate, proofread, correct, edit, improve, summari[sz]e,
    rephrase, continue, reply to, imagine, pretend, suppose, act as, role ?play, you are, escrib\w+, reescrib\w+,
    redacta\w*, traduc\w+, corr[ie]g\w+, revisa\w*, mejora\w*, resum\w+, imagina\w*, supon\w*,
    actua como, eres""")
_SETS_A_TEXT = re.compile(rf"(?:(?:please|can you|could you|help me|lets|por favor|puedes|me|,) )*{_WORK_ON_TEXT}\b")
_ORDERS = re.compile(
    r"\b(?:(?:need|want|like) you to|(?:necesito|quiero|me gustaria) que|(?:help|give|tell|show) me)\b"
)


def facts_listed_in(text: str) -> list[tuple[str, str, bool]]:
    """Read as our own MEMORY.md is: each line's heading and words, and whether it is an item of a list."""
    return [
        (line.heading, line.text, line.role == "item")
        for line in markdown.parse(text)
        if line.role in ("item", "prose")
    ]


def _told_in(prompt: str, meaning: Meaning | None) -> list[Draft]:
    """Most of what is typed to an assistant is an order, or someone else's text to work on."""
    if _SETS_A_TEXT.match(parse(prompt[:200]).plain):
        return []
    told = [(draft, parse(draft.text)) for draft in understand(prompt, meaning).facts]
    return [draft for draft, said in told if said.is_in_first_person and not _ORDERS.search(said.plain)]


@dataclass(frozen=True)
class Miner:
    record: Record
    ingester: Ingester
    saver: Saver
    models: Models

    def mine(self, offered: Sequence[Message]) -> int:
        """Reads the owner's own messages among these, as they are stored and once each. Counts the new facts."""
        added = 0
        for message in self.record.archive.get([each.id for each in offered if each.speaker == "owner"]):
            if message.source_id and not message.details.is_mined:
                for draft in _told_in(message.text, self.models.get()):
                    source = Source(message.channel, draft.wording, message.at, message.id)
                    text = with_dates(draft.text, message.at, self.saver.zone)
                    space = message.space or DEFAULT_SPACE
                    fact = Fact(text, space=space, said_at=message.at, private=draft.private, sources=(source,))
                    added += self._is_new(fact, NO_HINTS)
                self.ingester.note_mined([message.id])
        return added

    def adopt(self, fact: Fact) -> bool:
        """From another program's list. All of its entries held at once, so none ends another."""
        return self._is_new(fact, Hints(never_replaces=True))

    def _is_new(self, fact: Fact, hints: Hints) -> bool:
        saved = self.saver.save_once(replace(fact, origin="import"), hints)
        return bool(saved and saved.outcome != "duplicate")
