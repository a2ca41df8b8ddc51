"""Facts that come in by an import. They carry that origin, so they wait for the owner before they are auto-loaded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway import inputs
from gateway.language.secrets import FORGOTTEN, redact
from gateway.language.understanding import understand
from gateway.message import Message
from gateway.models.loader import Models
from gateway.saving import Saver
from gateway.state.record import Record
from gateway.sync.erasure import without_forgotten
from gateway.sync.keeper import Keeper
from gateway.when.dating import with_dates
from layers.fact import DEFAULT_SPACE, Fact, Source, digest, now
from layers.markdown import parse
from layers.words import words


def facts_listed_in(markdown: str) -> list[tuple[str, str, bool]]:
    """Read as our own MEMORY.md is: each line's heading and words, and whether it is an item of a list."""
    return [
        (line.heading, line.text, line.role == "item") for line in parse(markdown) if line.role in ("item", "prose")
    ]


@dataclass(frozen=True)
class Miner:
    record: Record
    keeper: Keeper
    saver: Saver
    models: Models

    def mine(self, ids: Sequence[str]) -> int:
        """Reads the owner's own messages among these, once each. Returns how many facts were new."""
        added = 0
        for message in self.record.archive.get(ids):
            if message.speaker == "owner" and message.source_id and not message.details.is_mined:
                for draft in understand(message.text, self.models.get()).facts:
                    source = Source(message.channel, draft.wording, message.at, message.id)
                    text = with_dates(draft.text, message.at, self.saver.zone)
                    space = message.space or DEFAULT_SPACE
                    added += self.adopt(
                        Fact(text, space=space, said_at=message.at, private=draft.private, sources=(source,))
                    )
                self._note_mined(message.id)
        return added

    def adopt(self, fact: Fact) -> bool:
        """Whether it was new. The same words are taken once, whatever has become of them since."""
        text = inputs.text(redact(inputs.text(fact.text, "fact")), "fact")
        fact_id = digest(f"{fact.space} {' '.join(words(text)) or text}")
        as_said = Message("import", text, space=fact.space, at=fact.said_at, source_id=fact_id)
        with self.keeper.in_turn():
            is_known = self.record.ledger.is_gone(fact_id) or self.record.get([fact_id])
            if (
                is_known
                or self.record.ledger.forgotten_at(text, fact.space)
                or FORGOTTEN in without_forgotten(self.record, as_said).text
            ):
                return False
            sources = tuple(replace(each, wording=redact(inputs.clean(each.wording))) for each in fact.sources)
            saved = self.saver.save(
                replace(fact, id=fact_id, text=text, origin="import", said_at=min(fact.said_at, now()), sources=sources)
            )
        return saved.outcome != "duplicate"

    def _note_mined(self, message_id: str) -> None:
        with self.keeper.exclusive():
            if message := self.record.message(message_id):  # as it stands now
                self.record.store_messages([replace(message, details=replace(message.details, is_mined=True))])
