"""HDR10's static metadata: the mastering display (SMPTE ST 2086) and the content's light levels."""

import struct
from fractions import Fraction

from av import VideoFrame


def read_hdr10(frame: VideoFrame) -> dict[str, str]:
    """What a movie's frame has of them, under x265's names and in its notation."""
    found = {}
    if display := frame.side_data.get("MASTERING_DISPLAY_METADATA"):
        # FFmpeg's AVMasteringDisplayMetadata: xy of R, G, B and white, the least and most cd/m2, two flags.
        *terms, has_primaries, has_luminance = struct.unpack_from("22i", bytes(display))  # type: ignore[call-overload]
        if has_primaries and has_luminance:
            *xy, least, most = map(Fraction, terms[::2], terms[1::2])
            places = "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})".format(*(round(v * 50000) for v in xy))
            found["master-display"] = f"{places}L({round(most * 10000)},{round(least * 10000)})"
    if levels := frame.side_data.get("CONTENT_LIGHT_LEVEL"):
        found["max-cll"] = "{},{}".format(*struct.unpack_from("2I", bytes(levels)))  # type: ignore[call-overload]
    return found
