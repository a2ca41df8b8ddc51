"""Moved to gateway.base.results."""

from typing import Any


class Rule:
    fact: Any
    state: Any
    tally: Any
    is_disputed: bool
