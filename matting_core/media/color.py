"""What a frame's values mean, and conversion between such meanings.

Frames stay in the footage's own encoding. The networks need ordinary display-referred video, so for
HDR, log and EXR footage they are shown a *view*, and only what they change is carried back.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from matting_core.media.curves import curve_of
from matting_core.media.gamuts import gamut_matrix, luminance_weights
from matting_core.media.runs import Runs
from matting_core.media.strips import by_strips, strips
from matting_core.media.tables import CodeTable, LightTable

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
    for rows in strips(frame.shape):
        seen = alpha[rows] > 0
        if not (seen.any() and (runs := Runs(seen, before[rows] != after[rows]))):
            continue
        rgb, shown, wanted, cover = (runs.take(picture[rows]) for picture in (result, before, after, alpha))
        changed = (cover > 0) & (cv2.transform(cv2.absdiff(shown, wanted), np.ones((1, 3))) > 0)
        light = to_linear(rgb, encoding) + cv2.transform(_change_in_light(shown, wanted, cover), matrix)
        runs.put(result[rows], cv2.copyTo(_from_linear(light, encoding), changed.view(np.uint8), rgb))
    return result


def _change_in_light(before: np.ndarray, after: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """The linear light that was added to a view."""
    old, new = _DISPLAY_LIGHT(before), _DISPLAY_LIGHT(after)
    change, bright = new - old, np.flatnonzero(np.maximum(old, new) > _KNEE)
    # Edges need the roll-off undone to lose a bright screen. In solid parts that would only
    # magnify a slight despill until it dented the highlights.
    solid, old, new = alpha.take(bright // 3) ** 8, _unroll(old.take(bright)), _unroll(new.take(bright))
    # Nor may an edge whose estimate touches white come back as a spark.
    at_edge = np.minimum(new, np.maximum(old, 1)) - old
    change.put(bright, solid * change.take(bright) + (1 - solid) * at_edge)
    return change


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
