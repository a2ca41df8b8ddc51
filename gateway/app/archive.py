"""The archive as channels see it: posting and reading conversations, and the state of its index."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gateway.base import inputs
from gateway.base.errors import NotFoundError, RecuerdaError
from gateway.base.message import Message
from gateway.base.results import IndexState, Turn
from gateway.core import Core
from gateway.ops.reindexing import Reindexer
from gateway.search.archive.embedding import Embedder
from gateway.sync.ingest import archived
from layers.contract import LayerError
from layers.fact import now


class Archive:
    """Every message that was said or imported."""

    def __init__(self, core: Core, embedder: Embedder, reindexer: Reindexer) -> None:
        self._store, self._ingester, self._models, self._zone = (
            core.store,
            core.ingester,
            core.models,
            core.settings.zone,
        )
        self._embedder, self._reindexer = embedder, reindexer

    def add(self, conversation: str, turns: Sequence[Turn], *, space: str | None, owner: str | None) -> int:
        """Archives a conversation without acting on it, and returns how many messages were new.

        `owner` is the speaker who is the owner. A turn with no time takes that of the turn before it.
        """
        space, messages, at = inputs.space(space), [], now()
        for place, turn in enumerate(turns):
            try:
                inputs.within_limit(turn.text, "message")
                at = inputs.moment(turn.at, self._zone) if turn.at else at
            except RecuerdaError as error:
                raise type(error)(f"`messages.{place}`: {error} Nothing was archived.") from None
            speaker = "owner" if turn.speaker == owner else turn.speaker
            messages.append(archived("api", conversation, turn.id, speaker, turn.text, at, space=space))
        return self._ingester.add(messages)

    def around(self, message_id: str, before: int, after: int) -> list[Message]:
        """Returns a message with its neighbours in the same conversation, in order."""
        if not (message := self._store.message(message_id)):
            raise NotFoundError("No message has that id. A hit of GET /api/recall gives one as its `id`.")
        earlier, later = list[Message](), list[Message]()
        with suppress(LayerError):
            earlier, later = self._store.archive.around(message, before, after)
        journaled = self._store.journal.messages()
        return [journaled.get(each.id, each) for each in (*earlier, message, *later)]

    def count(self) -> int:
        return self._store.archive.count()

    def reindex(self) -> Path | None:
        """Takes a snapshot and starts to rebuild every index. Returns the snapshot, or None if one was under way."""
        return self._reindexer.begin()

    def index_state(self) -> IndexState:
        problem = self._embedder.problem or self._models.problem
        return IndexState(self._reindexer.is_under_way(), self._embedder.pending(), problem)

    def embed(self) -> Iterator[int]:
        """Embeds the pending messages now, in place of the background job. Yields how many are left as it goes."""
        self._models.wait()
        while self._embedder.work(seconds=1):
            yield self._embedder.pending()
