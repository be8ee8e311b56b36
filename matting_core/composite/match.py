"""--match: a grade that brings a subject's exposure, white balance and black level towards a background's.

Both are measured as display-referred video. Nothing here imports torch.
"""

from typing import NamedTuple

import numpy as np

from matting_core.media.color import DISPLAY, Encoding, convert

_LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)
_DAYLIGHT_MEAN, _DAYLIGHT_HIGH = 0.48, 0.85  # the mean and the highlights of a normally exposed scene
_WARM, _GREEN = np.array([1.0, 0.0, -1.0]), np.array([-0.5, 1.0, -0.5])  # the axes of white balance
# Skin still looks like skin in warm light, less so in blue light, and hardly at all in green or magenta.
_WARMTH_LIMITS, _TINT_LIMITS = (-0.07, 0.14), (-0.03, 0.01)
_GAIN_LIMITS = (0.55, 1.1)
_CAST_SHARE = 0.65  # of a scene's cast that is taken for its light's, and not for the colour of its things
_DARKEST_GREY = 0.07  # a picture whose darkest part is brighter has no black, rather than a lifted one


class Tones(NamedTuple):
    """What a picture, or a subject, shows of its light."""

    black: float
    mean: float
    high: float
    warmth: float  # half the natural logarithm of red over blue
    tint: float  # towards green, likewise


def background_tones(rgb: np.ndarray) -> Tones:
    """Of Nx3 float pixels. Bright ones say most about the light's colour (Finlayson and Trezzi's shades of
    grey)."""
    return Tones(*_levels(rgb), *_cast((rgb**4).mean(0) ** 0.25).tolist())


def subject_tones(rgb: np.ndarray) -> Tones:
    """Of Nx3 float pixels. Only what is nearly white shows the light's colour, and with little of that the
    light is taken as neutral."""
    brightest, darkest = rgb.max(1), rgb.min(1)
    whites = rgb[(darkest > 0.85 * brightest) & (darkest > 0.45)]
    cast = _cast(whites.mean(0)) if len(whites) else np.zeros(2)
    return Tones(*_levels(rgb), *(cast * min(len(whites) / (0.1 * len(rgb)), 1)).tolist())


def grade(subject: Tones, background: Tones, amount: float, encoding: Encoding) -> np.ndarray:
    """The 3x2 gain and offset of red, green and blue, for values in `encoding` with white at 1."""
    light = (background.mean / _DAYLIGHT_MEAN + background.high / _DAYLIGHT_HIGH) / 2
    # Strongly coloured light, as at sunset, is dimmer than the camera's exposure makes it look.
    light /= 1 + np.hypot(background.warmth, background.tint)
    # Dark skin or clothes are no sign of dim light, so a subject counts as at most a little underexposed.
    exposure = np.clip(subject.high / _DAYLIGHT_HIGH, 0.85, 1.15)
    gain = np.clip((light / exposure) ** 0.75, *_GAIN_LIMITS)
    warmth = np.clip(_CAST_SHARE * (background.warmth - subject.warmth), *_WARMTH_LIMITS)
    tint = np.clip(_CAST_SHARE * (background.tint - subject.tint), *_TINT_LIMITS)
    balance = np.exp(warmth * _WARM + tint * _GREEN)
    white = gain * balance / (balance @ _LUMA)
    white /= max(white.max() * subject.high, 1)  # so that no highlight is clipped
    black, wanted = (min(tones.black, _DARKEST_GREY) for tones in (subject, background))

    greys = np.repeat(np.linspace(0.05, 0.85, 17, dtype=np.float32)[None, :, None], 3, 2)
    matched = wanted * balance + (greys - black) / (1 - black) * (white - wanted * balance)
    graded = (greys + amount * (matched - greys)).clip(0, 1).astype(np.float32)
    # In log and HDR the same change of light is nearly a straight line too.
    before, after = (convert(ramp, DISPLAY, encoding)[0].T for ramp in (greys, graded))
    return np.array([np.polyfit(x, y, 1) for x, y in zip(before, after, strict=True)], np.float32)


def _levels(rgb: np.ndarray) -> tuple[float, float, float]:
    luma = rgb @ _LUMA
    black, high = np.percentile(luma, (0.5, 97)).tolist()
    return black, float(luma.mean()), high


def _cast(color: np.ndarray) -> np.ndarray:
    logarithms = np.log(color + 0.02)
    return np.array([logarithms @ axis / (axis @ axis) for axis in (_WARM, _GREEN)])
