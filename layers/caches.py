"""Caches of what is worked out from a text. They are sized for one person's facts, and all members share them."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar, cast
from weakref import WeakSet

Function = TypeVar("Function", bound=Callable[..., Any])

MOST_KEPT = 1500

_caches: WeakSet[Any] = WeakSet()


def cached_by_text(most: int) -> Callable[[Function], Function]:
    """Like `lru_cache`, for a function that may be called on each of a home's facts."""

    def decorate(function: Function) -> Function:
        _caches.add(cached := lru_cache(most)(function))
        return cast(Function, cached)

    return decorate


def empty_large_caches() -> None:
    """Call it when a member's facts leave memory, or each cache would fill up with the texts of idle members."""
    large = [each for each in [*_caches] if (info := each.cache_info()).currsize > min(MOST_KEPT, info.maxsize // 4)]
    for cache in large:
        cache.cache_clear()
    if large and sys.platform == "linux":
        import ctypes  # slow to import, and only a server with members needs it

        with suppress(OSError, AttributeError):  # not every C library has it
            ctypes.CDLL(None).malloc_trim(0)  # or else what was freed between other blocks stays resident
