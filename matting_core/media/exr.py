"""Check that an EXR file is whole. FFmpeg decodes the missing part of one as black, with no error."""

import struct

_TILED, _DEEP_OR_MULTIPART = 0x200, 0x1800


def is_whole(data: bytes) -> bool:
    """Whether every block in the offset table lies inside the file."""
    try:
        flags, position = struct.unpack_from("<I", data, 4)[0], 8
        if flags & _DEEP_OR_MULTIPART:
            return True
        while data[position]:  # an attribute is a name, a type, a size and a value
            position = data.index(0, data.index(0, position) + 1) + 1
            position += 4 + struct.unpack_from("<I", data, position)[0]
        position, first, last = position + 1, len(data), 0
        while position < first:  # the table ends where the first block begins
            (offset,) = struct.unpack_from("<Q", data, position)
            position, first, last = position + 8, min(first, offset), max(last, offset)
        size_at = last + (16 if flags & _TILED else 4)
        return first > 0 and size_at + 4 + struct.unpack_from("<I", data, size_at)[0] <= len(data)
    except (struct.error, IndexError, ValueError, OverflowError):
        return False
