"""Writes the MEMORY.md that agents load. It is a filtered copy, since the owner's own has health and family facts."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gateway.access.sharing import may_see
from gateway.base.errors import StorageError
from gateway.base.grant import Grant
from gateway.store.store import Store
from gateway.sync.write_coordinator import WriteCoordinator
from layers.fact import DEFAULT_SPACE, RULE, Fact
from layers.files import write_atomically
from layers.markdown.escaping import escape

MOST_LINES, MOST_CHARACTERS = 95, 5_800  # so that two of these fit what an agent loads

_NOTE = "<!-- Recuerda writes this from the memory. To change it, edit the files in memory/. -->"


def shared_page(title: str, facts: Iterable[Fact], grant: Grant) -> tuple[str, list[str]]:
    """Returns a Markdown page of the facts that the grant may see, and the ids of those on it."""
    shared = [each for each in facts if may_see(grant, each) and each.is_loadable]
    shared.sort(
        key=lambda fact: (fact.pinned or fact.kind == RULE, "health" in fact.tags, fact.last_said), reverse=True
    )
    lines, room = {}, MOST_CHARACTERS
    for fact in shared[:MOST_LINES]:
        if len(line := f"- {escape(fact.text)}") < room:
            lines[fact.id] = line
            room -= len(line) + 1
    return "\n".join([f"# {escape(title)}", "", _NOTE, "", *lines.values(), ""]), [*lines]


@dataclass
class SharedFile:
    store: Store
    writer: WriteCoordinator
    path: Path
    _written_at: int = field(default=0, init=False)  # the value of `writer.changes` at the last update

    def text_for(self, grant: Grant) -> tuple[str, list[str]]:
        """Returns the personal page and the project's page as one text, and the ids of the facts in it."""
        titles = {DEFAULT_SPACE: "The owner" if grant.personal else "The owner's work preferences"}
        titles |= {grant.space: f"The project {grant.space}"} if grant.space else {}
        pages = [shared_page(title, self.store.current(space), grant) for space, title in titles.items()]
        return "\n".join(text for text, _ in pages), [fact_id for _, ids in pages for fact_id in ids]

    def follow(self) -> None:
        """Updates the file if the memory has changed."""
        if self._written_at != self.writer.changes:
            self.update()

    def update(self, *, create: bool = False) -> None:
        """Rewrites the file if it exists. `create` is passed when an agent is connected."""
        self._written_at = self.writer.changes
        with suppress(OSError, StorageError):
            if create or self.path.exists():
                with self.writer.exclusive():  # so that a stale page is not written after a fact is forgotten
                    text = self.text_for(Grant(""))[0].encode()
                    if not self.path.exists() or self.path.read_bytes() != text:
                        write_atomically(self.path, text, durable=False)
