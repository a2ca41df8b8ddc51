"""Moved to gateway.store.erasure."""

from gateway.store.erasure import without_forgotten

__all__ = ["without_forgotten"]
