"""Read a frame's colour and orientation tags, and fill in what is missing as players do."""

from typing import cast

import numpy as np
from av import VideoFrame

from matting_core.media.color import LEFT, Encoding
from matting_core.media.curves import CURVES, split_space
from matting_core.media.pixels import filter_graph, is_float
from matting_core.settings import TRANSFERS, Settings

# ITU-T H.273 numbers.
_UNTAGGED = (0, 2, 3)
_MATRICES = {1: "bt709", 4: "bt601", 5: "bt601", 6: "bt601", 7: "bt709", 9: "bt2020", 10: "bt2020"}
_TRANSFERS = {1: "bt709", 8: "linear", 13: "srgb", 16: "pq", 18: "hlg"}
_GAMUTS = {1: "bt709", 9: "bt2020", 12: "p3"}
# FFmpeg's chroma locations: left, centre, top left, top, bottom left and bottom.
_SITINGS = {1: LEFT, 2: (0.5, 0.5), 3: (0.0, 0.0), 4: (0.5, 0.0), 5: (0.0, 1.0), 6: (0.5, 1.0)}


def read_encoding(
    frame: VideoFrame, codec: str, picture: bool, stated_gamut: str | None, settings: Settings
) -> tuple[Encoding, list[str]]:
    """The frame's encoding, and what had to be assumed.

    `stated_gamut` is that of an ICC profile or of an EXR's chromaticities.
    """
    assumed, transfer = [], settings.input_transfer
    # DPX writers fill these fields carelessly, and mostly with "linear".
    transfer_tag = 2 if codec == "dpx" else frame.color_trc
    primaries_tag = 2 if codec == "dpx" else frame.color_primaries
    tagged_gamut = None if primaries_tag in _UNTAGGED else _GAMUTS.get(primaries_tag, "bt709")
    gamut = stated_gamut or tagged_gamut
    if transfer != "auto":
        assumed.append(f"transfer {transfer}, from --input-transfer")
        if transfer not in TRANSFERS:
            transfer, gamut = split_space(transfer)
        elif transfer in CURVES and gamut == "bt709" and transfer != _TRANSFERS.get(transfer_tag):
            gamut = None  # a file that does not know its curve says Rec.709 whatever its gamut is
        transfer_tag = 2
    elif transfer_tag in _UNTAGGED:
        transfer = "linear" if is_float(frame) else "srgb" if picture else "bt709"
        assumed.append(f"transfer {transfer}, as the file names none")
    else:
        transfer = _TRANSFERS.get(transfer_tag, "bt709")
    if transfer_tag in _UNTAGGED or transfer == "linear":
        transfer_tag = _number(_TRANSFERS, transfer.replace("linear", "srgb"))
    if gamut is None:
        gamut = CURVES[transfer][1] if transfer in CURVES else "bt709"
        assumed.append(f"gamut {gamut}")
    if gamut != tagged_gamut:
        primaries_tag = _number(_GAMUTS, gamut)

    layout = frame.format
    yuv = not (layout.is_rgb or layout.has_palette) and len(layout.components) > 2
    matrix = "bt2020" if gamut == "bt2020" else "bt709"
    if yuv and frame.colorspace in _MATRICES:
        matrix = _MATRICES[frame.colorspace]
    elif yuv:
        if picture or (max(frame.width, frame.height) < 1280 and min(frame.width, frame.height) <= 576):
            matrix = "bt601" if matrix == "bt709" else matrix
        assumed.append(f"matrix {matrix}, as the file names none")
    if settings.input_range == "auto":
        grey = len(layout.components) < 3 and not layout.has_palette
        full_range = frame.color_range == 2 if yuv else picture or not grey or frame.color_range != 1
    else:
        full_range = settings.input_range == "full"
        assumed.append(f"{settings.input_range} range, from --input-range")
    siting = _SITINGS.get(frame.chroma_location, (0.5, 0.5) if picture else LEFT)
    return Encoding(transfer, gamut, matrix, full_range, primaries_tag, transfer_tag, siting), assumed


def without_profile(frame: VideoFrame) -> VideoFrame:
    """A copy whose `side_data` can be read. PyAV frees an ICC profile's name twice, and then crashes."""
    graph = filter_graph(frame, "sidedata", "mode=delete:type=ICC_PROFILE")
    graph.push(frame)
    return cast(VideoFrame, graph.pull())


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
