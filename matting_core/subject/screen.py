"""Whether a frame shows a screen, and of what colour."""

import cv2
import numpy as np

Color = tuple[float, float, float]
THUMBNAIL = 192  # pixels along the longer side
LEAST_COVER = 0.08  # of the frame


def thumbnail(frame: np.ndarray) -> np.ndarray:
    """A small float32 RGB copy in 0..1. It is averaged only lightly, so that grass keeps its texture."""
    scale = THUMBNAIL / max(frame.shape[:2])
    width, height = (max(2, round(length * scale)) for length in frame.shape[1::-1])
    small = cv2.resize(frame, (2 * width, 2 * height), interpolation=cv2.INTER_NEAREST).astype(np.float32)
    small = cv2.resize(small, (width, height), interpolation=cv2.INTER_AREA)
    return np.clip(small / 255 if frame.dtype == np.uint8 else small, 0, 1)


def screen_mask(small: np.ndarray, color: Color) -> np.ndarray:
    """Where a thumbnail has the screen's paint, in light or in shadow."""
    hue, saturation, value = cv2.split(cv2.cvtColor(small, cv2.COLOR_RGB2HSV))
    key_hue, key_saturation, _ = _hsv(color)
    alike = (_hue_distance(hue, key_hue) < 22) & (saturation > 0.4 * key_saturation) & (value > 0.03)
    return alike & (value > 0.2 * np.median(value[alike])) if alike.any() else alike


def find_screen(small: np.ndarray) -> Color | None:
    """The colour of the largest even, coloured surface in a thumbnail, if it could be a screen."""
    hue, saturation, value = cv2.split(cv2.cvtColor(small, cv2.COLOR_RGB2HSV))
    grain = np.abs(small - cv2.medianBlur(small, 3)).max(2) + 0.5 * np.abs(
        small - cv2.blur(small, (5, 5))
    ).max(2)
    even = cv2.blur(grain, (3, 3)) < 0.005 + 0.025 * value
    paint = even & (saturation > 0.1) & (value > 0.06)
    counts = np.bincount(hue[paint].astype(int) % 360, minlength=360) / paint.size
    hues = np.arange(360)
    cover = np.clip((14 - _hue_distance(hues[:, None], hues)) / 8, 0, 1) @ counts
    # Green and blue win over a larger surface of another colour, which is more likely skin or clothing.
    odds = np.where((hues >= 75) & (hues <= 170), 1, np.where((hues >= 195) & (hues <= 255), 0.7, 0.3))
    for _ in range(2):
        peak = int(np.argmax(cover * odds))
        if cover[peak] < LEAST_COVER:
            break
        surface = paint & (_hue_distance(hue, peak) <= 12)
        red, green, blue = (round(float(part), 4) for part in np.median(small[surface], 0))
        if _is_screen((red, green, blue), surface, screen_mask(small, (red, green, blue))):
            return red, green, blue
        cover = cover * (_hue_distance(hues, peak) > 30)
    return None


def _is_screen(color: Color, even: np.ndarray, alike: np.ndarray) -> bool:
    hue, saturation, _ = _hsv(color)
    cover, rows = even.mean(), np.nonzero(even)[0] / len(even)
    top, bottom = np.quantile(rows, [0.02, 0.98])
    # A lawn or a wood is mostly rough; a field is a low strip; a sky is a high one.
    if even.sum() < 0.4 * alike.sum() or bottom - top < 0.3 or top > 0.5:
        return False
    if 75 <= hue <= 170:
        return saturation > 0.3 or cover > 0.2
    if 170 < hue <= 260:
        return (saturation > 0.5 or cover > 0.45 and saturation > 0.25) and (bottom > 0.72 or top > 0.1)
    return saturation > (0.3 if 45 <= hue < 75 else 0.55) and cover > 0.25 and bottom - top > 0.6


def _hsv(color: Color) -> np.ndarray:
    return cv2.cvtColor(np.array([[color]], np.float32), cv2.COLOR_RGB2HSV)[0, 0]


def _hue_distance(hue: np.ndarray, other: np.ndarray | float) -> np.ndarray:
    return np.abs((hue - other + 180) % 360 - 180)
