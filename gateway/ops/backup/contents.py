"""Moved to gateway.store.export."""

from gateway.store.export import FORMAT, VERSION, Item, item_from, items_of

__all__ = ["FORMAT", "VERSION", "Item", "item_from", "items_of"]
