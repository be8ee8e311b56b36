"""ICC profiles of pictures.

PyAV frees a PNG profile's name twice if `frame.side_data` is so much as looked at, and then crashes. So the
profile is read back from a tiny PNG of the frame, and other side data from a copy that lacks the profile.
"""

import struct
import zlib
from typing import cast

import av

from matting_core.media.pixels import filter_graph

# X of the red primary, which tells the usual gamuts apart.
_REDS = {"bt709": 0.436, "p3": 0.515, "adobe-rgb": 0.610, "bt2020": 0.673}


def read_profile(frame: av.VideoFrame) -> bytes:
    """The frame's RGB profile, or nothing."""
    encoder = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 16, 16, "rgb24"
    tiny = _filtered(frame, "scale", "16:16:flags=neighbor").reformat(format="rgb24")
    png = b"".join(map(bytes, encoder.encode(tiny) + encoder.encode(None)))
    deflated = png.partition(b"iCCP")[2].partition(b"\0\0")[2]
    profile = zlib.decompressobj().decompress(deflated)
    return profile if profile[16:20] == b"RGB " else b""


def without_profile(frame: av.VideoFrame) -> av.VideoFrame:
    return _filtered(frame, "sidedata", "mode=delete:type=ICC_PROFILE")


def embed_profile(png: bytes, deflated: bytes) -> bytes:
    """Put an iCCP chunk after the 33 bytes of signature and header."""
    chunk = b"iCCPICC\0\0" + deflated
    return png[:33] + (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + png[33:]


def gamut_of(profile: bytes) -> str | None:
    entry = profile.partition(b"rXYZ")[2]
    red = profile[int.from_bytes(entry[:4]) + 8 :][:4]
    if not entry or len(red) < 4:
        return None
    x = struct.unpack(">i", red)[0] / 65536
    return next((gamut for gamut, known in _REDS.items() if abs(x - known) < 0.01), None)


def _filtered(frame: av.VideoFrame, name: str, arguments: str) -> av.VideoFrame:
    graph = filter_graph(frame, name, arguments)
    graph.push(frame)
    return cast(av.VideoFrame, graph.pull())
