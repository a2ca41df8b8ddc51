"""Moved to gateway.store.jobs."""

from gateway.store.jobs import JobCheckpoints

__all__ = ["JobCheckpoints"]
