"""The archive as channels see it: posting and reading conversations, and the state of its index."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from gateway.base import inputs
from gateway.base.errors import NotFoundError, RecuerdaError
from gateway.base.importing import archived
from gateway.base.message import Message
from gateway.base.results import IndexState
from gateway.core import Core
from gateway.ops.reindexing import Reindexer
from gateway.search.archive.embedding import Embedder
from layers.fact import Fact, now

Name = Annotated[str, Field(min_length=1, max_length=1000, coerce_numbers_to_str=True)]


class PostedMessage(BaseModel):
    """One message of a conversation that is posted to the archive."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Name
    speaker: Annotated[str, Field(max_length=200)] = ""
    text: str
    at: datetime | None = None


class Archive:
    """Every message that was said or imported."""

    def __init__(self, core: Core, embedder: Embedder, reindexer: Reindexer) -> None:
        self._store, self._ingester, self._models = core.store, core.ingester, core.models
        self._embedder, self._reindexer, self._zone = embedder, reindexer, core.settings.zone

    def add(self, conversation: str, turns: Sequence[PostedMessage], *, space: str | None, owner: str | None) -> int:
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
        return self._store.around(message, before, after)

    def facts_of(self, messages: Sequence[Message]) -> dict[str, Fact]:
        """Returns, by id, the facts that the messages saved or used. Forgotten facts are left out."""
        return self._store.get({key for each in messages for key in (*each.details.saved, *each.details.used)})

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
