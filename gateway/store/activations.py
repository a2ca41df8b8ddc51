"""Moved to gateway.store.graph."""

from gateway.store.graph import Activation, Tally

__all__ = ["Activation", "Tally"]
