"""HDR10's static metadata: the mastering display (SMPTE ST 2086) and the content's light levels."""

import re
import struct
from fractions import Fraction

from av import VideoFrame

_BRIGHTEST = 65535  # cd/m2; not every format could hold more


def read_hdr10(frame: VideoFrame) -> dict[str, str]:
    """What a frame has of them, under x265's names and in its notation."""
    found = {}
    if display := frame.side_data.get("MASTERING_DISPLAY_METADATA"):
        # FFmpeg's AVMasteringDisplayMetadata: xy of R, G, B and white, the least and most cd/m2, two flags.
        *terms, has_primaries, has_luminance = struct.unpack_from("22i", bytes(display))  # type: ignore[call-overload]
        if has_primaries and has_luminance:
            *xy, least, most = map(Fraction, terms[::2], terms[1::2])
            if all(0 <= v <= 1 for v in xy) and 0 <= least <= most <= _BRIGHTEST:
                places = "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})".format(*(round(v * 50000) for v in xy))
                found["master-display"] = f"{places}L({round(most * 10000)},{round(least * 10000)})"
    if levels := frame.side_data.get("CONTENT_LIGHT_LEVEL"):
        peak, average = struct.unpack_from("2I", bytes(levels))  # type: ignore[call-overload]
        if max(peak, average) <= _BRIGHTEST:
            found["max-cll"] = f"{peak},{average}"
    return found


def hdr10_boxes(hdr10: dict[str, str]) -> dict[bytes, bytes]:
    """As MOV holds them, which is in x265's order and units."""
    boxes = {}
    if display := _numbers(hdr10, "master-display"):
        boxes[b"mdcv"] = struct.pack(">8H2I", *display)
    if levels := _numbers(hdr10, "max-cll"):
        boxes[b"clli"] = struct.pack(">2H", *levels)
    return boxes


def hdr10_chunks(hdr10: dict[str, str]) -> dict[bytes, bytes]:
    """As PNG holds them: with red first, and light levels in 0.0001 cd/m2."""
    chunks = {}
    if display := _numbers(hdr10, "master-display"):
        chunks[b"mDCV"] = struct.pack(">8H2I", *display[4:6], *display[:4], *display[6:])
    if levels := _numbers(hdr10, "max-cll"):
        chunks[b"cLLI"] = struct.pack(">2I", *(level * 10000 for level in levels))
    return chunks


def _numbers(hdr10: dict[str, str], name: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", hdr10.get(name, ""))]
