"""TRANSITION: accepts the former wiring until Core builds Remotes."""

from typing import Any


def QdrantSync(settings: Any, home: Any, store: Any, *_: Any) -> Any:
    return store.former["qdrant"]
