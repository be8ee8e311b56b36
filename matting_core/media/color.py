"""What a frame's values mean, and conversion between such meanings.

Frames stay in the footage's own encoding. The networks need ordinary display-referred video, so for
HDR, log and EXR footage they are shown a *view*, and only what they change is carried back.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from matting_core.media.curves import CURVES, gamut_matrix

_CODES = np.linspace(0, 1, 65536)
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


def to_float(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f":
        return values.astype(np.float32, copy=False)
    return np.divide(values, np.iinfo(values.dtype).max, dtype=np.float32)


def to_depth(values: np.ndarray, dtype: type | np.dtype) -> np.ndarray:
    """The same picture as uint8, uint16 or float32."""
    if values.dtype == dtype:
        return values
    if np.dtype(dtype).kind == "f":
        return to_float(values)
    scaled = np.clip(to_float(values), 0, 1)
    scaled *= np.iinfo(dtype).max
    return np.rint(scaled, out=scaled).astype(dtype)


def srgb_encode(linear: np.ndarray) -> np.ndarray:
    coded = cv2.pow(np.maximum(linear, 0.0031308), 1 / 2.4)
    coded *= 1.055
    coded -= 0.055
    return np.multiply(linear, 12.92, out=coded, where=linear <= 0.0031308)


def to_linear(frame: np.ndarray, encoding: Encoding) -> np.ndarray:
    """Linear light in the frame's own gamut. Every SDR curve is taken as sRGB, as desktop viewers show it."""
    if encoding.wide:
        return _table(encoding.transfer)[to_depth(frame, np.uint16)]
    coded = to_float(frame)
    linear = cv2.pow((np.maximum(coded, 0.04045) + 0.055) / 1.055, 2.4)
    return np.divide(coded, 12.92, out=linear, where=coded <= 0.04045)


def convert(frame: np.ndarray, source: Encoding, target: Encoding) -> np.ndarray:
    """The same light in another encoding, with highlights rolled off if the target has no room for them."""
    if source.gamut == target.gamut and (
        source.transfer == target.transfer or not (source.needs_view or target.wide)
    ):
        return frame
    linear = cv2.transform(to_linear(frame, source), gamut_matrix(source.gamut, target.gamut))
    if not target.needs_view:
        np.maximum(linear, 0, out=linear)
        if source.needs_view:
            bright = linear > _KNEE
            linear[bright] = 1 - (1 - _KNEE) ** 2 / (linear[bright] + 1 - 2 * _KNEE)
    return _from_linear(linear, target)


def view(frame: np.ndarray, encoding: Encoding) -> np.ndarray:
    """The frame as display-referred video in 0..1."""
    return convert(frame, encoding, DISPLAY) if encoding.needs_view else frame


def carry_back(
    frame: np.ndarray, before: np.ndarray, after: np.ndarray, visible: np.ndarray, encoding: Encoding
) -> np.ndarray:
    """Make in `frame`, where visible, the change that turned its view `before` into `after`."""
    changed = visible & (cv2.transform(cv2.absdiff(before, after), np.ones((1, 3))) > 0)
    result = frame.copy()
    if changed.any():
        light = to_linear(frame[changed][None], encoding)
        old, new = (_unview(pixels[changed][None], encoding) for pixels in (before, after))
        result[changed] = _from_linear(light + new - old, encoding)[0]
    return result


def _unview(shown: np.ndarray, encoding: Encoding) -> np.ndarray:
    linear = np.minimum(to_linear(shown, DISPLAY), 0.98)  # the roll-off's inverse has a pole at 1
    linear = np.where(linear > _KNEE, (1 - _KNEE) ** 2 / (1 - linear) + 2 * _KNEE - 1, linear)
    return cv2.transform(linear, gamut_matrix(DISPLAY.gamut, encoding.gamut))


def _from_linear(linear: np.ndarray, encoding: Encoding) -> np.ndarray:
    if encoding.wide:
        return np.interp(linear, _table(encoding.transfer)[::16], _CODES[::16]).astype(np.float32)
    return srgb_encode(linear)


@cache
def _table(transfer: str) -> np.ndarray:
    return np.maximum.accumulate(CURVES[transfer][0](_CODES)).astype(np.float32)
