"""Read and write EXR pictures with OpenEXR."""

import io
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import OpenEXR

from matting_core.errors import BadFile
from matting_core.media.clip import Clip, Margins
from matting_core.media.color import to_float, to_linear
from matting_core.media.gamuts import chromaticities, gamut_with
from matting_core.media.output_frame import OutputFrame
from matting_core.media.source import Source, check_size, open_file
from matting_core.media.strips import by_strips, strips
from matting_core.media.tables import to_half
from matting_core.media.timecode import TIMECODE

Header = dict[str, Any]

# Attributes that tell how a file's own pixels are stored, and so are not carried to another file.
_STORAGE = {
    *("channels", "chunkCount", "compression", "dataWindow", "dwaCompressionLevel", "lineOrder"),
    *("multiView", "name", "preview", "tiles", "type", "version", "acesImageContainerFlag"),
}


def read_header(source: Source) -> Header:
    with open_file(source) as file:
        return _parse(source, file.read(), header_only=True).header()


def read_channels(source: Source, overscan: Margins | None) -> tuple[list[np.ndarray], Header]:
    """R, G, B and any A as float32, over the display window and this overscan, or else the file's own."""
    with open_file(source) as file:
        data = file.read()
    header = _parse(source, data, header_only=True).header()
    first, last = _window(header, overscan or overscan_of(header))
    start, end = header["dataWindow"]
    for low, high in ((first, last), (start, end)):
        check_size(source, *(high.astype(int) - low + 1).tolist())
    stored = {name: channel.pixels for name, channel in _parse(source, data, False).channels().items()}
    size, shift = (last - first + 1).tolist(), np.column_stack([np.eye(2), start - first])
    planes = (stored[name].astype(np.float32) for name in _picture_channels(source, list(stored)))
    if np.array_equal((start, end), (first, last)):
        return list(planes), header
    return [cv2.warpAffine(plane, shift, size, flags=cv2.INTER_NEAREST) for plane in planes], header


def overscan_of(header: Header) -> Margins:
    (start, end), (first, last) = header["dataWindow"], header["displayWindow"]
    left, top, right, bottom = np.maximum([*(first - start), *(end - last)], 0).tolist()
    return left, top, right, bottom


def gamut_of(header: Header) -> str | None:
    xy = header.get("chromaticities") or OpenEXR.colorInteropIDToChromaticities(
        header.get("colorInteropID", "")
    )
    try:
        return gamut_with(xy) if xy and xy[-1] > 0 else None
    except np.linalg.LinAlgError:  # some writers fill the attribute with zeros
        return None


def timecode_of(header: Header, rate: Fraction) -> str | None:
    if (code := header.get("timeCode")) is None:
        return None
    frame = code.frame * _frames_per_count(rate)
    return f"{code.hours:02}:{code.minutes:02}:{code.seconds:02}{';' if code.dropFrame else ':'}{frame:02}"


def write_exr(path: Path, finished: OutputFrame, clip: Clip) -> None:
    """The frame's foreground and alpha, as premultiplied linear light in half floats, and its layers."""
    channels = {"RGBA": _premultiplied(finished, clip)}
    for name, layer in finished.exr_layers.items():
        if layer.ndim == 2:
            channels[f"{name}.A"] = to_half(to_float(layer))
        else:
            light = to_half(by_strips(partial(_light, clip=clip), layer))
            channels |= {f"{name}.{letter}": light[..., i].copy() for i, letter in enumerate("RGB")}
    buffer = io.BytesIO()  # so that a full disk raises OSError
    OpenEXR.File(_header(finished, clip), channels).write(buffer)
    path.write_bytes(buffer.getbuffer())


def _parse(source: Source, data: bytes, header_only: bool) -> OpenEXR.File:
    try:
        file = OpenEXR.File(io.BytesIO(data), separate_channels=True, header_only=header_only)
    except (RuntimeError, ValueError) as error:
        raise BadFile(f"{source.name} is cut short or damaged") from error
    if not file.parts:  # OpenEXR leaves out a part that it could not read
        raise BadFile(f"{source.name} is cut short or damaged")
    if file.header()["type"] in (OpenEXR.deepscanline, OpenEXR.deeptile):
        raise BadFile(f"{source.name} is a deep picture: flatten it first")
    return file


def _picture_channels(source: Source, names: list[str]) -> list[str]:
    """The names of red, green, blue and any alpha: the main ones, or else those of the first layer."""
    by_case = {name.upper(): name for name in names}
    layers = sorted({name[: name.rfind(".") + 1] for name in by_case}, key=lambda n: ("COMBINED" not in n, n))
    for layer in dict.fromkeys(["", *layers]):
        if all(layer + letter in by_case for letter in "RGB"):
            return [by_case[layer + letter] for letter in "RGBA" if layer + letter in by_case]
    if set(names) == {"Y", "A"}:
        return list("YYYA")
    if len(names) == 1:
        return names * 3
    raise BadFile(f"{source.name} has no R, G and B among its channels: {', '.join(names[:8])}")


def _window(header: Header, overscan: Margins) -> tuple[np.ndarray, np.ndarray]:
    """The first and last pixel of the display window with this overscan."""
    first, last = np.array(header["displayWindow"], np.int32)
    return first - np.array(overscan[:2], np.int32), last + np.array(overscan[2:], np.int32)


def _frames_per_count(rate: Fraction) -> int:
    """SMPTE 12M counts no further than 30 in a second, so at 50 and 60 it counts pairs of frames."""
    return max(-(-round(rate) // 30), 1)


def _header(finished: OutputFrame, clip: Clip) -> Header:
    header = {name: value for name, value in finished.attributes.items() if name not in _STORAGE}
    if gamut_of(header) != clip.encoding.gamut:
        header.pop("colorInteropID", None)
        header.pop("chromaticities", None)
    header.setdefault("chromaticities", chromaticities(clip.encoding.gamut))
    if "displayWindow" in header:
        header["dataWindow"] = _window(header, clip.overscan)
    if clip.kind != "still":
        header["framesPerSecond"] = clip.rate
    if clip.reel:
        header["reelName"] = clip.reel
    if clip.timecode and "timeCode" not in header:
        *clock, mark, frame = TIMECODE.findall(clip.timecode_at(finished.index))[0]
        code = header["timeCode"] = OpenEXR.TimeCode()
        code.hours, code.minutes, code.seconds = (
            int(n) % top for n, top in zip(clock, (24, 60, 60), strict=True)
        )
        code.frame, code.dropFrame = int(frame) // _frames_per_count(clip.rate), mark == ";"
    return header | {
        "type": OpenEXR.scanlineimage,
        "compression": OpenEXR.ZIP_COMPRESSION,
        "pixelAspectRatio": float(Fraction(clip.pixel_aspect)),
    }


def _light(rgb: np.ndarray, clip: Clip) -> np.ndarray:
    return np.minimum(to_linear(rgb, clip.encoding), np.finfo(np.float16).max)


def _premultiplied(finished: OutputFrame, clip: Clip) -> np.ndarray:
    """HxWx4 float16."""

    def pixels(rgb: np.ndarray, alpha: np.ndarray) -> np.ndarray:
        light = _light(rgb, clip)
        return to_half(cv2.merge([*(channel * alpha for channel in cv2.split(light)), alpha]))

    colour, cover = finished.foreground, to_float(finished.alpha)
    rgba = np.empty((*cover.shape, 4), np.float16)
    for rows in strips(rgba.shape):
        rgba[rows] = pixels(colour[rows], cover[rows])
    if finished.excursions:
        x, y, lost = finished.excursions
        rgba[y, x] = pixels((to_float(colour[y, x]) + lost)[None], cover[y, x][None])[0]
    return rgba
