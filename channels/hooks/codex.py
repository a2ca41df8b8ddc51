"""Moved to channels.hooks.transcript."""

from typing import Any

from channels.hooks.transcript import codex_message


def said_in(line: dict[str, Any]) -> tuple[str, str]:
    return (codex_message(line) or ("", ""))[:2]


def id_of(line: dict[str, Any]) -> str:
    return said.id if (said := codex_message(line)) else ""
