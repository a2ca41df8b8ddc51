"""Moved to gateway.store.graph."""

from gateway.store.graph import Proposal

__all__ = ["Proposal"]
