"""Moved to gateway.llm.model."""

from gateway.llm.model import RedactedStream

__all__ = ["RedactedStream"]
