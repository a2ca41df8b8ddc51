"""Moved to gateway.ops.backup.restoring."""

from functools import partial

from gateway.ops.backup.restoring import merge
from gateway.store.store import Store


class Merger:
    def __init__(self, store: Store, *_: object) -> None:
        self.store, self.merge = store, partial(merge, store)
