"""A lagging copy of the facts in Supermemory's cloud. Importing this loads both vendor clients, which is slow."""

from layers.supermemory.layer import SupermemoryLayer
from layers.supermemory.transport import Transport

__all__ = ["SupermemoryLayer", "Transport"]
