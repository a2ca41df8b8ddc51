"""Facts that come in by an import. They carry that origin, so they wait for the owner before they are auto-loaded."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway import inputs
from gateway.language import lexicon
from gateway.language.hints import NO_HINTS, Hints
from gateway.language.secrets import FORGOTTEN, redact
from gateway.language.statement import parse
from gateway.language.understanding import Draft, understand
from gateway.message import Message
from gateway.models.loader import Models
from gateway.models.meaning import Meaning
from gateway.results import Saved
from gateway.saving import Saver
from gateway.state.record import Record
from gateway.sync.erasure import without_forgotten
from gateway.sync.keeper import Keeper
from gateway.when.dating import with_dates
from layers import markdown
from layers.fact import DEFAULT_SPACE, Fact, Source, digest, now
from layers.words import words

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
    keeper: Keeper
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
                self.note_mined([message.id])
        return added

    def adopt(self, fact: Fact) -> bool:
        """From another program's list. All of its entries held at once, so none ends another."""
        return self._is_new(fact, Hints(is_its_own=True))

    def once(self, fact: Fact, hints: Hints = NO_HINTS) -> Saved | None:
        """The same words are taken once, whatever has become of them since. None if they are gone."""
        text = inputs.text(redact(inputs.text(fact.text, "fact")), "fact")
        fact_id = digest(f"{fact.space} {' '.join(words(text)) or text}")
        with self.keeper.in_turn():
            if (known := self.record.get([fact_id]).get(fact_id)) and known.current:
                return Saved("duplicate", known)
            if known or self.record.ledger.is_gone(fact_id) or self.repeats_forgotten(replace(fact, text=text)):
                return None
            sources = tuple(replace(each, wording=redact(inputs.clean(each.wording))) for each in fact.sources)
            draft = replace(fact, id=fact_id, text=text, said_at=min(fact.said_at, now()), sources=sources)
            return self.saver.save(draft, hints=hints)

    def repeats_forgotten(self, fact: Fact) -> bool:
        as_said = Message("import", fact.text, space=fact.space, at=fact.said_at, source_id=fact.id)
        is_changed = without_forgotten(self.record, as_said).text != fact.text
        return is_changed or FORGOTTEN in fact.text or bool(self.record.ledger.forgotten_at(fact.text, fact.space))

    def note_mined(self, ids: Sequence[str]) -> None:
        with self.keeper.exclusive():
            if stored := self.record.archive.get(ids):  # as they stand now
                self.record.store_messages([replace(m, details=replace(m.details, is_mined=True)) for m in stored])

    def _is_new(self, fact: Fact, hints: Hints) -> bool:
        saved = self.once(replace(fact, origin="import"), hints)
        return bool(saved and saved.outcome != "duplicate")
