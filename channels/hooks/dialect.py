"""Moved to channels.hooks.transcript."""

from typing import Any

from channels.hooks.transcript import claude_code_message, text_blocks

__all__ = ["said_in", "text_blocks"]


def said_in(line: dict[str, Any]) -> tuple[str, str]:
    return (claude_code_message(line) or ("", ""))[:2]
