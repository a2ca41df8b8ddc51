"""Moved to `parsing`."""

from channels.email.parsing import plain_header

__all__ = ["plain_header"]
