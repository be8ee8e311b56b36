"""Read an object in S3 as a seekable file, fetching only the ranges that are asked for."""

import io
from functools import lru_cache
from typing import Any

from tasks.storage.place import Entry
from tasks.storage.s3_object import S3Object

# Small blocks waste little at a chunk's ends, and large ones spare a large file many round trips.
SMALLEST_BLOCK, LARGEST_BLOCK = 2**17, 2**22


@lru_cache(maxsize=32)
def _block(place: S3Object, entry: Entry, start: int, length: int) -> bytes:
    """Kept across readers, because every chunk of a clip starts by reading the same header and index."""
    return place.read_range(entry, start, min(start + length, entry.size))


class Reader(io.RawIOBase):
    """One version of an object. Long reads go straight to the server; short ones share cached blocks."""

    def __init__(self, place: S3Object, entry: Entry) -> None:
        self.place, self.entry, self.position = place, entry, 0
        self.block = min(max(entry.size // 256, SMALLEST_BLOCK), LARGEST_BLOCK)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.entry.size)[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        start, stop = self.position, min(self.position + len(buffer), self.entry.size)
        if start >= stop:
            return 0
        if len(buffer) > LARGEST_BLOCK:
            data = self.place.read_range(self.entry, start, stop)
        else:
            offset = start % self.block
            data = _block(self.place, self.entry, start - offset, self.block)[offset : offset + stop - start]
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)
