"""Extracts facts from imports. Their origin is "import", so they are not auto-loaded until the owner accepts them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

from gateway.base.message import Message
from gateway.facts.saving import NEIGHBOURS, Saver
from gateway.models.loaded import LoadedModels
from gateway.models.loader import Models
from gateway.nlp.coding.prose import without_command
from gateway.nlp.comparing.duplicates import is_same
from gateway.nlp.imports import pasted_text
from gateway.nlp.messages.understanding import NO_HINTS, Draft, Hints, understand
from gateway.nlp.parsing.statement import parse
from gateway.nlp.when.fact_dates import with_dates
from gateway.store.store import Store
from gateway.store.tombstones import wordings_of
from gateway.sync.ingest import Ingester
from layers import markdown
from layers.contract import Query
from layers.fact import DEFAULT_SPACE, Fact, Source

MAX_EARLIER_MESSAGES = 200  # how many earlier messages are checked for the start of a role-play

_CORRESPONDENCE = ("mbox", "whatsapp", "telegram")


def facts_listed_in(text: str) -> list[tuple[str, str, bool]]:
    """Parses text in the format of MEMORY.md. Returns each line's heading, its text, and whether it is a list item."""
    return [
        (line.heading, line.text, line.role == "item")
        for line in markdown.parse(text)
        if line.role in ("item", "prose")
    ]


def _facts_in_prompt(prompt: str, nlp: LoadedModels) -> list[Draft]:
    """Returns the first-person facts in a prompt, leaving out instructions, which is what most prompts are."""
    told = [(draft, parse(draft.text)) for draft in understand(without_command(prompt), nlp).facts]
    return [draft for draft, said in told if said.is_in_first_person and not pasted_text.is_an_instruction(said)]


@dataclass(frozen=True)
class ImportFactExtractor:
    """Saves the facts in imported messages and lists."""

    store: Store
    ingester: Ingester
    saver: Saver
    models: Models

    def mine(self, offered: Sequence[Message]) -> int:
        """Extracts facts from the stored copies of the owner's messages, once each. Returns the number of new facts."""
        added = 0
        for message in self.store.archive.get([each.id for each in offered if each.speaker == "owner"]):
            if message.source_id and not message.details.is_mined:
                for draft in _facts_in_prompt(self._own_statements(message), self.models.get()):
                    source = Source(message.channel, draft.wording, message.at, message.id)
                    text = with_dates(draft.text, message.at, self.saver.zone)
                    space = message.space or DEFAULT_SPACE
                    fact = Fact(text, space=space, said_at=message.at, private=draft.private, sources=(source,))
                    added += self._is_new(fact, NO_HINTS)
                self.ingester.mark_mined([message.id])
        return added

    def adopt(self, fact: Fact) -> bool:
        """Saves an entry from another program's list, and returns whether it is new.

        It replaces nothing, because all the entries of such a list were true at the same time.
        """
        return self._is_new(fact, Hints(never_replaces=True))

    def _own_statements(self, message: Message) -> str:
        own = partial(pasted_text.own_statements, message.text, self.models.get())
        if message.channel in _CORRESPONDENCE:
            return own("letter")
        earlier, later = self.store.archive.around(message, MAX_EARLIER_MESSAGES, 1)
        if message.channel == "notes":
            section = [each.text for each in takewhile(lambda each: each.subject == message.subject, earlier[::-1])]
            return "" if pasted_text.is_pasted_section(message.subject, section[::-1]) else own("note")
        kept = own("prompt", [each.text for each in earlier if each.speaker == "owner"])
        was_reworded = any(each.speaker == "assistant" and pasted_text.is_a_rewording(each.text) for each in later)
        return "" if was_reworded and kept == message.text else kept

    def _is_new(self, fact: Fact, hints: Hints) -> bool:
        saved = not self._was_declined(fact) and self.saver.save_once(replace(fact, origin="import"), hints)
        return bool(saved and saved.outcome != "duplicate")

    def _was_declined(self, fact: Fact) -> bool:
        """Whether the owner has declined this fact, in these words or in others."""
        alike = self.store.facts.search_history(Query(fact.text, fact.space, NEIGHBOURS))
        declined = [each for each in alike if each.retired == "declined"]
        return any(is_same(wording, fact.text, self.models.get()) for wording in wordings_of(declined))
