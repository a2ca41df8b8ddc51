"""Moved to gateway.store.jobs."""

from gateway.store.jobs import Entry

__all__ = ["Entry"]
