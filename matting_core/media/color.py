"""What a frame's values mean, and conversion between such meanings.

Frames stay in the footage's own encoding. The networks need ordinary display-referred video, so for
HDR, log and EXR footage they are shown a *view*, and only what they change is carried back.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from matting_core.media.curves import CURVES, gamut_matrix

_CODES = np.linspace(0, 1, 65536)
_STRIP = 16
_KNEE = 0.8  # linear light above this is rolled off in a view


@dataclass(frozen=True)
class Encoding:
    """Linear footage is held under the sRGB curve, continued beyond 1, so that it blends as video does."""

    transfer: str = "srgb"
    gamut: str = "bt709"
    matrix: str = "bt709"  # of YUV
    full_range: bool = False
    primaries_tag: int = 1  # ITU-T H.273 numbers for the outputs
    transfer_tag: int = 13

    @property
    def wide(self) -> bool:
        """HDR or log: too much range for 8 bits."""
        return self.transfer in CURVES

    @property
    def needs_view(self) -> bool:
        return self.wide or self.transfer == "linear"


DISPLAY = Encoding()


def white_level(dtype: type | np.dtype) -> int:
    """The value of white, or of solid alpha, in an array of this type: 255, 65535, or 1 for floats."""
    return 1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max


def to_float(values: np.ndarray) -> np.ndarray:
    """The same picture as float32, with white at 1."""
    if values.dtype.kind == "f":
        return values.astype(np.float32, copy=False)
    return np.divide(values, white_level(values.dtype), dtype=np.float32)


def to_depth(values: np.ndarray, dtype: type | np.dtype) -> np.ndarray:
    """The same picture as uint8, uint16 or float32."""
    if values.dtype == dtype:
        return values
    if np.dtype(dtype).kind == "f":
        return to_float(values)
    values = to_float(values) if values.dtype.kind == "f" else values
    scale = white_level(dtype) / white_level(values.dtype)
    # One pass that scales, rounds and saturates.
    kind = cv2.CV_8U if dtype == np.uint8 else cv2.CV_16U
    return cv2.addWeighted(values, scale, values, 0, 0, dtype=kind).reshape(values.shape)


def by_strips(function: Callable[..., np.ndarray], *pictures: np.ndarray) -> np.ndarray:
    """Apply a pixelwise function a few rows at a time, so that its temporaries stay small and in cache."""
    result = np.empty(pictures[0].shape, np.float32)
    for top in range(0, len(result), _STRIP):
        result[top : top + _STRIP] = function(*(picture[top : top + _STRIP] for picture in pictures))
    return result


def srgb_encode(linear: np.ndarray) -> np.ndarray:
    coded = cv2.pow(np.maximum(linear, 0.0031308), 1 / 2.4)
    coded *= 1.055
    coded -= 0.055
    return np.multiply(linear, 12.92, out=coded, where=linear <= 0.0031308)


def to_linear(frame: np.ndarray, encoding: Encoding) -> np.ndarray:
    """Linear light in the frame's own gamut. Every SDR curve is taken as sRGB, as desktop viewers show it."""
    if encoding.wide:
        return _table(encoding.transfer).take(to_depth(frame, np.uint16))
    coded = to_float(frame)
    linear = cv2.pow((np.maximum(coded, 0.04045) + 0.055) / 1.055, 2.4)
    return np.divide(coded, 12.92, out=linear, where=coded <= 0.04045)


def convert(frame: np.ndarray, source: Encoding, target: Encoding) -> np.ndarray:
    """The same light in another encoding, with highlights rolled off if the target has no room for them."""
    if source.gamut == target.gamut and (
        source.transfer == target.transfer or not (source.needs_view or target.wide)
    ):
        return frame
    matrix = gamut_matrix(source.gamut, target.gamut)

    def strip(rgb: np.ndarray) -> np.ndarray:
        linear = cv2.transform(to_linear(rgb, source), matrix)
        if not target.needs_view:
            np.maximum(linear, 0, out=linear)
            if source.needs_view:
                bright = linear > _KNEE
                linear[bright] = 1 - (1 - _KNEE) ** 2 / (linear[bright] + 1 - 2 * _KNEE)
        return _from_linear(linear, target)

    return by_strips(strip, frame)


def view(frame: np.ndarray, encoding: Encoding) -> np.ndarray:
    """The frame as display-referred video in 0..1."""
    return convert(frame, encoding, DISPLAY) if encoding.needs_view else frame


def carry_back(
    frame: np.ndarray, before: np.ndarray, after: np.ndarray, alpha: np.ndarray, encoding: Encoding
) -> np.ndarray:
    """Make in `frame`, where alpha shows it, the change that turned its view `before` into `after`."""
    matrix = gamut_matrix(DISPLAY.gamut, encoding.gamut)

    def strip(rgb: np.ndarray, shown: np.ndarray, wanted: np.ndarray, cover: np.ndarray) -> np.ndarray:
        changed = (cover > 0) & (cv2.transform(cv2.absdiff(shown, wanted), np.ones((1, 3))) > 0)
        rgb = rgb.copy()
        if changed.any():
            old, new = (to_linear(pixels[changed][None], DISPLAY) for pixels in (shown, wanted))
            # Edges need the roll-off undone to lose a bright screen. In solid parts that would only
            # magnify a slight despill until it dented the highlights.
            solid = cover[changed][None, :, None] ** 8
            # Nor may an edge whose estimate touches white come back as a spark.
            unrolled = np.minimum(_unroll(new), np.maximum(_unroll(old), 1)) - _unroll(old)
            change = solid * (new - old) + (1 - solid) * unrolled
            light = to_linear(rgb[changed][None], encoding) + cv2.transform(change, matrix)
            rgb[changed] = _from_linear(light, encoding)[0]
        return rgb

    return by_strips(strip, frame, before, after, alpha)


def _unroll(linear: np.ndarray) -> np.ndarray:
    linear = np.minimum(linear, 0.98)  # the roll-off's inverse has a pole at 1
    return np.where(linear > _KNEE, (1 - _KNEE) ** 2 / (1 - linear) + 2 * _KNEE - 1, linear)


def _from_linear(linear: np.ndarray, encoding: Encoding) -> np.ndarray:
    if encoding.wide:
        return np.interp(linear, _table(encoding.transfer)[::16], _CODES[::16]).astype(np.float32)
    return srgb_encode(linear)


@cache
def _table(transfer: str) -> np.ndarray:
    return np.maximum.accumulate(CURVES[transfer][0](_CODES)).astype(np.float32)
