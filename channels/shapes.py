"""Moved to channels.to_json."""

from channels.to_json import Json, causes, entry, hit_for_an_agent

__all__ = ["Json", "causes", "entry", "hit_for_an_agent"]
