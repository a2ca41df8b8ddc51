"""Reads a damaged database page by page, since SQLite refuses a file whose header or schema is gone.

The layout is that of https://www.sqlite.org/fileformat2.html. SQLite's own `.recover` is not reachable from Python.
"""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

PAGE = 4096

Value = int | float | str | bytes | None

_INDEX_BRANCH, _TABLE_BRANCH, _INDEX_LEAF, _TABLE_LEAF = 2, 5, 10, 13
_INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_LOG_HEADER, _FRAME_HEADER = 32, 24
_MALFORMED = (ValueError, IndexError, KeyError, struct.error)


class DamagedFile:
    """The pages of a database file, read with no help from its header or its schema."""

    def __init__(self, places: dict[int, tuple[IO[bytes], int]]) -> None:
        self._places = places  # the file and the offset of each page
        self._understood = {1} if self._page(1).startswith(b"SQLite format 3") else set()

    def rows(self) -> Iterator[tuple[int, list[Value]]]:
        """Yields the row id and values of every intact row, from any table."""
        for number in sorted(self._places):
            page, is_whole = self._page(number), True
            with suppress(*_MALFORMED):
                for offset in _cells(page):
                    try:
                        row_id, payload = self._cell(page, offset)
                        if page[0] == _TABLE_LEAF:
                            yield row_id, _values(payload)
                    except _MALFORMED:
                        is_whole = False
                self._understood |= {number} if is_whole else set()

    def remains(self) -> Iterator[bytes]:
        """Yields the pages that could not be read in full. Call it after `rows`."""
        return (self._page(number) for number in sorted(self._places.keys() - self._understood))

    def _page(self, number: int) -> bytes:
        if number not in self._places:
            return b""
        file, offset = self._places[number]
        file.seek(offset)
        return file.read(PAGE)

    def _cell(self, page: bytes, offset: int) -> tuple[int, bytes]:
        size, offset = _varint(page, offset + 4 * (page[0] == _INDEX_BRANCH))
        row_id, offset = _varint(page, offset) if page[0] == _TABLE_LEAF else (0, offset)
        most = PAGE - 35 if page[0] == _TABLE_LEAF else (PAGE - 12) * 64 // 255 - 23
        least = (PAGE - 12) * 32 // 255 - 23
        here = size if size <= most else least + (size - least) % (PAGE - 4)
        here = here if here <= most else least
        payload, following = bytearray(page[offset : offset + here]), page[offset + here : offset + here + 4]
        chain: set[int] = set()
        while len(payload) < size:
            if (number := int.from_bytes(following)) in chain or len(more := self._page(number)) < PAGE:
                raise ValueError("the rest of the row is lost")
            chain.add(number)
            following = more[:4]
            payload += more[4:]
        if chain and any(following):
            raise ValueError("the last page of the row has been overwritten")
        self._understood |= chain
        return row_id, bytes(payload[:size])


@contextmanager
def opened(path: Path) -> Iterator[DamagedFile]:
    """Opens a damaged file, with the committed transactions of its write-ahead log applied."""
    with ExitStack() as files:
        file = files.enter_context(path.open("rb"))
        places: dict[int, tuple[IO[bytes], int]] = {
            offset // PAGE + 1: (file, offset) for offset in range(0, path.stat().st_size, PAGE)
        }
        with suppress(FileNotFoundError):
            log, uncommitted = files.enter_context(Path(f"{path}-wal").open("rb")), {}
            salt = log.read(_LOG_HEADER)[16:24]
            while len(frame := log.read(_FRAME_HEADER + PAGE)) == _FRAME_HEADER + PAGE and frame[8:16] == salt:
                uncommitted[int.from_bytes(frame[:4])] = log, log.tell() - PAGE
                if any(frame[4:8]):
                    places |= uncommitted
                    uncommitted = {}
        yield DamagedFile(places)


def _cells(page: bytes) -> tuple[int, ...]:
    """Returns the offset of each cell that has content."""
    header = {_INDEX_BRANCH: 12, _TABLE_BRANCH: 12, _INDEX_LEAF: 8, _TABLE_LEAF: 8}[page[0]]
    count, content = struct.unpack_from(">HH", page, 3)
    if not header + 2 * count <= content <= PAGE:
        raise ValueError("this is no page of a table or an index")
    return () if page[0] == _TABLE_BRANCH else struct.unpack_from(f">{count}H", page, header)


def _values(payload: bytes) -> list[Value]:
    start, offset = _varint(payload, 0)
    values, header_end = list[Value](), start
    while offset < header_end:
        kind, offset = _varint(payload, offset)
        size = (kind - 12) // 2 if kind >= 12 else 8 if kind == 7 else _INTEGER_SIZES.get(kind, 0)
        content, start = payload[start : start + size], start + size
        if kind >= 12:
            values.append(content.decode() if kind % 2 else content)
        elif kind == 7:
            values.append(struct.unpack(">d", content)[0])
        else:
            values.append(int.from_bytes(content, signed=True) if size else {0: None, 8: 0, 9: 1}[kind])
    if start != len(payload):
        raise ValueError("the sizes do not add up")
    return values


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    """Returns the decoded number and the offset after it."""
    number = 0
    for end in range(offset, offset + 8):
        number = number << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return number, end + 1
    return number << 8 | data[offset + 8], offset + 9
