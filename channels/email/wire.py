"""Moved to `parsing`."""

from channels.email.parsing import message_ids, parsed, raw_headers, thread_of, written_at

__all__ = ["message_ids", "parsed", "raw_headers", "thread_of", "written_at"]
