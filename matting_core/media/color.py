"""What a frame's values mean, and conversion between such meanings.

Frames stay in the footage's own encoding. The networks need ordinary display-referred video, so for
HDR, log and EXR footage they are shown a *view*, and only what they change is carried back.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from matting_core.media.curves import curve_of
from matting_core.media.gamuts import gamut_matrix, luminance_weights
from matting_core.media.tables import CodeTable, LightTable
from matting_core.ops.regions import around

STRIP = 16  # rows
LEFT = (0.0, 0.5)  # the chroma siting of nearly all video, and of every output
_KNEE = 0.8  # linear light above this is rolled off in a view
_HLG_GAMMA = 1.2


@dataclass(frozen=True)
class Encoding:
    """Linear footage is held under the sRGB curve, continued beyond 1, so that it blends as video does."""

    transfer: str = "srgb"
    gamut: str = "bt709"
    matrix: str = "bt709"  # of YUV
    full_range: bool = False
    primaries_tag: int = 1  # ITU-T H.273 numbers for the outputs
    transfer_tag: int = 13
    siting: tuple[float, float] = LEFT  # x and y of a chroma sample: 0 on its first pixel, 1 on its last

    @property
    def wide(self) -> bool:
        """HDR or log: too much range for 8 bits."""
        return self.transfer not in ("srgb", "bt709", "linear")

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
    for top in range(0, len(result), STRIP):
        result[top : top + STRIP] = function(*(picture[top : top + STRIP] for picture in pictures))
    return result


def srgb_encode(linear: np.ndarray) -> np.ndarray:
    return np.minimum(1.055 * np.maximum(linear, 0.0031308) ** (1 / 2.4) - 0.055, 12.92 * linear)


def _srgb_decode(coded: np.ndarray) -> np.ndarray:
    above = np.maximum(coded, 0.04045)
    return np.where(coded < above, coded / 12.92, ((above + 0.055) / 1.055) ** 2.4)


def to_linear(frame: np.ndarray, encoding: Encoding) -> np.ndarray:
    """Linear light in the frame's own gamut. Every SDR curve is taken as sRGB, as desktop viewers show it."""
    if not encoding.wide:
        return _srgb_decode(to_float(frame))
    light = _decoding(encoding.transfer)(frame)
    return _system_gamma(light, encoding, _HLG_GAMMA) if encoding.transfer == "hlg" else light


def convert(frame: np.ndarray, source: Encoding, target: Encoding) -> np.ndarray:
    """The same light in another encoding, with highlights rolled off if the target has no room for them."""
    if source.gamut == target.gamut and (
        source.transfer == target.transfer or not (source.needs_view or target.wide)
    ):
        return frame
    matrix = gamut_matrix(source.gamut, target.gamut)

    def strip(rgb: np.ndarray) -> np.ndarray:
        linear = cv2.transform(to_linear(rgb, source), matrix)
        if target.needs_view:
            return _from_linear(linear, target)
        return _ROLLED_OFF(linear) if source.needs_view else srgb_encode(linear.clip(0, 1))

    return by_strips(strip, frame)


def view(frame: np.ndarray, encoding: Encoding) -> np.ndarray:
    """The frame as display-referred video in 0..1."""
    return convert(frame, encoding, DISPLAY) if encoding.needs_view else frame


def carry_back(
    frame: np.ndarray, before: np.ndarray, after: np.ndarray, alpha: np.ndarray, encoding: Encoding
) -> np.ndarray:
    """Make in `frame`, where alpha shows it, the change that turned its view `before` into `after`."""
    matrix, result = gamut_matrix(DISPLAY.gamut, encoding.gamut), frame.copy()
    for top in range(0, len(frame), STRIP):
        rows = slice(top, top + STRIP)
        columns = around(alpha[rows], 0, 1)[1]
        rgb, shown, wanted, cover = (picture[rows, columns] for picture in (result, before, after, alpha))
        if not cover.size:
            continue
        changed = (cover > 0) & (cv2.transform(cv2.absdiff(shown, wanted), np.ones((1, 3))) > 0)
        old, new = _DISPLAY_LIGHT(shown), _DISPLAY_LIGHT(wanted)
        change, edge = new - old, np.nonzero(changed & (cover < 1))
        # Edges need the roll-off undone to lose a bright screen. In solid parts that would only
        # magnify a slight despill until it dented the highlights.
        solid, old, new = cover[edge][:, None] ** 8, _unroll(old[edge]), _unroll(new[edge])
        # Nor may an edge whose estimate touches white come back as a spark.
        change[edge] = solid * change[edge] + (1 - solid) * (np.minimum(new, np.maximum(old, 1)) - old)
        light = to_linear(rgb, encoding) + cv2.transform(change, matrix)
        cv2.copyTo(_from_linear(light, encoding), changed.view(np.uint8), rgb)
    return result


def _roll_off(linear: np.ndarray) -> np.ndarray:
    return np.minimum(linear, 1 - (1 - _KNEE) ** 2 / (np.maximum(linear, _KNEE) + 1 - 2 * _KNEE))


def _unroll(linear: np.ndarray) -> np.ndarray:
    linear = np.minimum(linear, 0.98)  # the roll-off's inverse has a pole at 1
    return np.where(linear > _KNEE, (1 - _KNEE) ** 2 / (1 - linear) + 2 * _KNEE - 1, linear)


def _from_linear(linear: np.ndarray, encoding: Encoding) -> np.ndarray:
    if not encoding.wide:
        return srgb_encode(linear)
    if encoding.transfer == "hlg":
        linear = _system_gamma(linear, encoding, 1 / _HLG_GAMMA)
    return _encoding(encoding.transfer)(linear)


def _system_gamma(light: np.ndarray, encoding: Encoding, gamma: float) -> np.ndarray:
    """Raise luminance to a power and keep each colour's ratios, as HLG does between scene and display."""
    luminance = cv2.transform(light, luminance_weights(encoding.gamut))
    return light * cv2.cvtColor(np.maximum(luminance, 1e-9) ** (gamma - 1), cv2.COLOR_GRAY2RGB)


@cache
def _decoding(transfer: str) -> CodeTable:
    return CodeTable(lambda codes: np.maximum.accumulate(curve_of(transfer)(codes)))


@cache
def _encoding(transfer: str) -> LightTable:
    codes = np.linspace(0, 1, 4097)
    return LightTable(lambda light: np.interp(light, np.maximum.accumulate(curve_of(transfer)(codes)), codes))


_DISPLAY_LIGHT = CodeTable(_srgb_decode)
_ROLLED_OFF = LightTable(lambda light: srgb_encode(_roll_off(np.maximum(light, 0))))
