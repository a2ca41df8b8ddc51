"""Sets up logging and memory allocation for the server process."""

import ctypes
import logging
import sys
import traceback
from contextlib import suppress
from typing import Any

from gateway.base.redaction import redact

_M_MMAP_THRESHOLD, _M_ARENA_MAX, _M_TRIM_THRESHOLD = -3, -8, -1


class _RedactingFormatter(logging.Formatter):
    """Redacts secrets. An exception's message may quote the owner, so by default only its type and stack are logged."""

    def __init__(self, *, has_details: bool) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._has_details = has_details

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))

    def formatException(self, ei: Any) -> str:
        if self._has_details:
            return super().formatException(ei)
        kind, _, frames = ei
        return f"{''.join(traceback.format_tb(frames))}{kind.__name__}. RECUERDA_LOG_DETAILS=true would show its text."


def start_logging(*, has_details: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter(has_details=has_details))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    for chatty in ("httpx", "httpx2", "mcp"):  # they log every request
        logging.getLogger(chatty).setLevel(logging.WARNING)


def keep_memory_small() -> None:
    """By default glibc gives each thread its own heap, and keeps the memory of large arrays after they are freed."""
    if sys.platform != "linux":
        return
    with suppress(OSError, AttributeError):  # not every C library has mallopt
        for option, value in ((_M_ARENA_MAX, 1), (_M_MMAP_THRESHOLD, 8 << 20), (_M_TRIM_THRESHOLD, 32 << 20)):
            ctypes.CDLL(None).mallopt(option, value)
