"""Add boxes to the picture's description in a finished MOV, which PyAV has no way to pass to the muxer."""

from pathlib import Path
from typing import BinaryIO

# The boxes that lead to the first track's description, each with its bytes before the next one down.
_PATH = ((b"moov", 8), (b"trak", 8), (b"mdia", 8), (b"minf", 8), (b"stbl", 8), (b"stsd", 16))
_DESCRIPTION_BYTES = 86  # of a picture's, before its own boxes


def describe_picture(path: Path, boxes: dict[bytes, bytes]) -> None:
    """The picture must be the first track, and the index must end the file, so that no sample moves."""
    added = b"".join((8 + len(body)).to_bytes(4) + kind + body for kind, body in boxes.items())
    with path.open("r+b") as file:
        start = 0
        for kind, header in _PATH:
            start = _find(file, start, kind)
            _grow(file, start, len(added))
            start += header
        _grow(file, start, len(added))
        file.seek(start + _DESCRIPTION_BYTES)
        rest = file.read()
        file.seek(start + _DESCRIPTION_BYTES)
        file.write(added + rest)


def _find(file: BinaryIO, start: int, kind: bytes) -> int:
    """Where the next box of this kind begins, among those from `start` on."""
    file.seek(start)
    while (header := file.read(16))[4:8] != kind:
        size = int.from_bytes(header[:4])
        assert size, f"the muxer wrote no {kind.decode()} box"
        start = file.seek(start + (int.from_bytes(header[8:]) if size == 1 else size))  # 1: it is over 4 GB
    return start


def _grow(file: BinaryIO, start: int, more: int) -> None:
    file.seek(start)
    size = int.from_bytes(file.read(4))
    file.seek(start)
    file.write((size + more).to_bytes(4))
