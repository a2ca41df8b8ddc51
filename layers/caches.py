"""Caches of what is worked out from a text. They are sized for one person's facts, and all members share them."""

import math
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

Function = TypeVar("Function", bound=Callable[..., Any])

MOST_KEPT = 1500

_caches = WeakKeyDictionary[Any, float]()  # each with the size at which it counts as large


def cached_by_text(most: int, *, may_fill: bool = False) -> Callable[[Function], Function]:
    """Like `lru_cache`. With `may_fill`, the cache is emptied only when another has grown large."""

    def decorate(function: Function) -> Function:
        cached = lru_cache(most)(function)
        _caches[cached] = math.inf if may_fill else min(MOST_KEPT, most // 4)
        return cast(Function, cached)

    return decorate


def empty_large_caches() -> None:
    """Call it when a member's facts leave memory, or each cache would fill up with the texts of idle members."""
    caches = [*_caches.items()]
    if all(cache.cache_info().currsize <= large for cache, large in caches):
        return
    for cache, _ in caches:
        cache.cache_clear()
    if sys.platform == "linux":
        import ctypes  # slow to import, and only a server with members needs it

        with suppress(OSError, AttributeError):  # not every C library has it
            ctypes.CDLL(None).malloc_trim(0)  # or else what was freed between other blocks stays resident
