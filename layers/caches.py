"""Caches of what is worked out from a text. They are sized for one person's facts, and all members share them."""

from collections.abc import Callable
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
    for cache in [*_caches]:
        if cache.cache_info().currsize > min(MOST_KEPT, cache.cache_info().maxsize // 4):
            cache.cache_clear()
