"""Moved to gateway.coding.graph."""

from gateway.coding.graph import _relation as relation_named

__all__ = ["relation_named"]
