"""Read a frame's colour and orientation tags, and fill in what is missing as players do."""

from typing import cast

import numpy as np
from av import VideoFrame

from matting_core.media.color import Encoding
from matting_core.media.curves import CURVES
from matting_core.media.icc import gamut_of, without_profile
from matting_core.media.pixels import is_float

# ITU-T H.273 numbers.
_UNTAGGED = (0, 2, 3)
_MATRICES = {1: "bt709", 4: "bt601", 5: "bt601", 6: "bt601", 7: "bt709", 9: "bt2020", 10: "bt2020"}
_TRANSFERS = {1: "bt709", 8: "linear", 13: "srgb", 16: "pq", 18: "hlg"}
_GAMUTS = {1: "bt709", 9: "bt2020", 12: "p3"}


def read_encoding(
    frame: VideoFrame, codec: str, picture: bool, profile: bytes, transfer: str
) -> tuple[Encoding, list[str]]:
    """The frame's encoding, and what had to be assumed. `transfer` is the user's word on it, or "auto"."""
    assumed = []
    # DPX writers fill these fields carelessly, and mostly with "linear".
    transfer_tag = 2 if codec == "dpx" else frame.color_trc
    primaries_tag = 2 if codec == "dpx" else frame.color_primaries
    if transfer != "auto":
        transfer_tag = 2
        assumed.append(f"transfer {transfer}, from --input-transfer")
    elif transfer_tag in _UNTAGGED:
        transfer = "linear" if is_float(frame) else "srgb" if picture else "bt709"
        assumed.append(f"transfer {transfer}, as the file names none")
    else:
        transfer = _TRANSFERS.get(transfer_tag, "bt709")
    if transfer_tag in _UNTAGGED or transfer == "linear":
        transfer_tag = _number(_TRANSFERS, transfer.replace("linear", "srgb"))

    gamut = gamut_of(profile) or _GAMUTS.get(primaries_tag, "bt709")
    # No tag exists for the cameras' own gamuts, so their log files say Rec.709 or nothing.
    if primaries_tag in _UNTAGGED or (transfer in CURVES and transfer_tag == 2 and gamut == "bt709"):
        gamut = CURVES[transfer][1] if transfer in CURVES else gamut
        primaries_tag = _number(_GAMUTS, gamut)
        assumed.append(f"gamut {gamut}")

    layout = frame.format
    yuv = not (layout.is_rgb or layout.has_palette) and len(layout.components) > 2
    matrix = "bt2020" if gamut == "bt2020" else "bt709"
    if yuv and frame.colorspace in _MATRICES:
        matrix = _MATRICES[frame.colorspace]
    elif yuv:
        if picture or (max(frame.width, frame.height) < 1280 and min(frame.width, frame.height) <= 576):
            matrix = "bt601" if matrix == "bt709" else matrix
        assumed.append(f"matrix {matrix}, as the file names none")
    full_range = frame.color_range == 2 if yuv else picture or frame.color_range != 1
    return Encoding(transfer, gamut, matrix, full_range, primaries_tag, transfer_tag), assumed


def read_orientation(frame: VideoFrame) -> tuple[bool, bool, bool]:
    """Whether to transpose, mirror left-right and mirror up-down, from a display matrix or EXIF."""
    matrix = without_profile(frame).side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, False, False
    # A stored (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(cast(bytes, matrix), np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


def _number(names: dict[int, str], name: str) -> int:
    return next((number for number, known in names.items() if known == name), 2)
