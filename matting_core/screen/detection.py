"""Whether a frame shows a screen, and of what colour."""

from collections.abc import Sequence

import cv2
import numpy as np

from matting_core.media.yuv import Frame, resized

Color = tuple[float, float, float]
THUMBNAIL = 192  # pixels along the longer side
LEAST_COVER = 0.08  # of the frame


def thumbnail(frame: Frame, taps: int = 5) -> np.ndarray:
    """A small float32 RGB copy in 0..1; each of its pixels is the mean of `taps`² of the frame's."""
    scale = THUMBNAIL / max(frame.shape[:2])
    width, height = (max(2, round(length * scale)) for length in frame.shape[1::-1])
    samples = resized(frame, (taps * width, taps * height), cv2.INTER_NEAREST)
    small = cv2.resize(samples.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    return np.clip(small / 255 if samples.dtype == np.uint8 else small, 0, 1)


def without_bars(small: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns of a thumbnail that lie between the black bars of a letterbox or pillarbox."""

    def between(light: np.ndarray) -> slice:
        lit = np.flatnonzero(light >= min(0.04, 0.1 * light.max()))
        before, after = int(lit[0]), len(light) - 1 - int(lit[-1])
        barred = before and after and abs(before - after) <= 1 and len(lit) > 12
        return slice(before + 1, -after - 1) if barred else slice(None)

    return between(small.max((1, 2))), between(small.max((0, 2)))


def is_blank(small: np.ndarray) -> bool:
    """Whether a thumbnail is of one colour, or is a title on black."""
    usual = np.median(small, (0, 1))
    marked = (np.abs(small - usual).max(2) > 0.05).mean()
    return bool(marked == 0 or (usual.max() < 0.03 and marked < 0.03))


def screen_mask(small: np.ndarray, color: Color) -> np.ndarray:
    """Where a thumbnail has the screen's paint, in light or in shadow."""
    hue, saturation, value = _paint(small)
    key_hue, key_saturation, _ = _hsv(color)
    alike = (_hue_distance(hue, key_hue) < 22) & (saturation > 0.4 * key_saturation) & (value > 0.03)
    if not alike.any():
        return alike
    # A shadow joins the lit screen. A dim patch apart from it is a ceiling or a prop that catches its light.
    usual = np.median(value[alike])
    labels = cv2.connectedComponents((alike & (value > 0.2 * usual)).astype(np.uint8), connectivity=4)[1]
    lit = np.bincount(labels.ravel(), (value - 0.6 * usual).ravel()) > 0
    return lit[labels] & (labels > 0)


def find_screen(small: np.ndarray) -> Color | None:
    """The colour of the largest even, coloured surface in a thumbnail, if it could be a screen."""
    small = np.ascontiguousarray(small[without_bars(small)])
    hue, saturation, value = _paint(small)
    grain = np.abs(small - cv2.medianBlur(small, 3)).max(2) + 0.5 * np.abs(
        small - cv2.blur(small, (5, 5))
    ).max(2)
    grain = cv2.blur(grain, (3, 3))
    # The smoothest coloured parts show the camera's own noise, which is not held against any surface.
    coloured = (saturation > 0.1) & (value > 0.06)
    noise = min(0.025, float(np.quantile(grain[coloured], 0.15))) if coloured.any() else 0
    even = grain < 0.003 + 0.02 * value + 1.3 * noise
    paint = even & coloured
    # Clothes fill the lower middle of a frame and a screen the rest, so that part counts for less.
    y, x = np.mgrid[0 : 1 : hue.shape[0] * 1j, -1 : 1 : hue.shape[1] * 1j]
    around = 1 - 0.85 * np.clip(2.5 * y - 0.4, 0, 1) * np.clip(2.5 - 2.5 * np.abs(x), 0, 1)
    counts = np.bincount(hue[paint].astype(int) % 360, around[paint], 360) / around.sum()
    hues = np.arange(360)
    cover = np.clip((14 - _hue_distance(hues[:, None], hues)) / 8, 0, 1) @ counts
    # Green and blue win over a larger surface of another colour, which is more likely skin or clothing.
    odds = np.where((hues >= 75) & (hues <= 170), 1, np.where((hues >= 195) & (hues <= 255), 0.7, 0.3))
    for _ in range(2):
        peak = int(np.argmax(cover * odds))
        surface = paint & (_hue_distance(hue, peak) <= 12)
        if surface.mean() < LEAST_COVER:
            break
        red, green, blue = (round(float(part), 4) for part in np.median(small[surface], 0))
        color = red, green, blue
        if _is_screen(color, surface) and _is_plain(color, surface, screen_mask(small, color), small.max(2)):
            return color
        cover = cover * (_hue_distance(hues, peak) > 30)
    return None


def _is_plain(color: Color, even: np.ndarray, alike: np.ndarray, value: np.ndarray) -> bool:
    """Lawns, woods and clouds are rough or mottled. A strong green gets more benefit of the doubt."""
    hue, saturation, _ = _hsv(color)
    core, light = cv2.erode(alike.astype(np.uint8), np.ones((11, 11), np.uint8)) > 0, np.log(value + 0.05)
    mottle = np.abs(cv2.blur(light, (3, 3)) - cv2.blur(light, (11, 11)))[core]
    most = 0.025 if 100 <= hue <= 165 and saturation > 0.4 else 0.012
    return bool(
        even.sum() > 0.4 * alike.sum() and core.sum() > 0.2 * alike.sum() and np.median(mottle) < most
    )


def _is_screen(color: Color, even: np.ndarray) -> bool:
    hue, saturation, _ = _hsv(color)
    cover, rows = even.mean(), np.nonzero(even)[0] / len(even)
    top, bottom = np.quantile(rows, [0.02, 0.98])
    # A field is a low strip, and a sky a high one.
    if bottom - top < 0.3 or top > 0.5:
        return False
    if 75 <= hue <= 170:
        return saturation > 0.3 or cover > 0.2
    if 170 < hue <= 260:
        if saturation > 0.7:
            return bottom > 0.6 or top > 0.1
        return saturation > 0.25 and cover > 0.2 and bottom > 0.78
    yellow = 45 <= hue < 75
    return (
        saturation > (0.3 if yellow else 0.55) and cover > (0.15 if yellow else 0.25) and bottom - top > 0.6
    )


def _paint(small: np.ndarray) -> Sequence[np.ndarray]:
    """Hue in degrees, saturation and value, without the grain that scatters a pale hue."""
    return cv2.split(cv2.cvtColor(cv2.medianBlur(small, 3), cv2.COLOR_RGB2HSV))


def _hsv(color: Color) -> np.ndarray:
    return cv2.cvtColor(np.array([[color]], np.float32), cv2.COLOR_RGB2HSV)[0, 0]


def _hue_distance(hue: np.ndarray, other: np.ndarray | float) -> np.ndarray:
    return np.abs((hue - other + 180) % 360 - 180)
