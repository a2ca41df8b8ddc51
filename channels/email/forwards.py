"""Moved to `text`."""

from channels.email.text import forwarded_in

__all__ = ["forwarded_in"]
