"""Whether a segmented frame shows a screen, and what kind."""

from colorsys import rgb_to_hsv

import cv2
import numpy as np

from matting_core.ops.regions import convex_hull
from matting_core.screen.segmentation import Segmentation, median_color, thinned
from matting_core.settings import Color

# The screens that are met with, as ranges of hue in degrees and the least saturation: greens, blue, yellow.
PAINTS = ((95, 150, 0.2), (75, 168, 0.3), (210, 255, 0.5), (52, 80, 0.65))
LEAST_COVER = 0.04  # of the frame
SKY = 0.6  # a blue of less saturation may be one
LARGE_WALL = 0.15  # of the frame
SMOOTH = 0.012  # of its brightness: how far a painted wall departs from its surroundings, at this small size
LEAST_SUBJECT = 0.002  # of the frame
PURE = 0.97  # the chroma of a colour that only a computer makes
THICK_SMOKE = 0.25  # of what is translucent: so much of a plume may look solid
FLAT, FLAT_SHARE = 0.75 / 255, 0.15  # so much of a digital screen is this near its colour


def shows_screen(seen: Segmentation) -> bool:
    screen = seen.screen > 0.5
    if seen.color is None or seen.present < 0.5 or screen.mean() < LEAST_COVER:
        return False
    hue, saturation, _ = rgb_to_hsv(*seen.color)
    return not (hue > 0.5 and saturation < SKY and _only_above(screen))


def _only_above(region: np.ndarray) -> bool:
    """Whether it stays out of the lowest quarter of the frame, as a sky does."""
    return bool(region[-len(region) // 4 :].mean() < 0.02)


def plain_color(pixels: np.ndarray) -> Color | None:
    """The colour of Nx3 float32 pixels, if nearly all are of one hue, and evenly lit."""
    some = thinned(pixels)[None].clip(0, 1)
    if not some.size:
        return None
    color = median_color(some[0])
    coloured = max(color) - min(color) > 0.15 * max(color) > 0.01
    return (
        color
        if coloured and has_color(some, color).mean() > 0.9 and some.std(1).max() < 0.25 * max(color)
        else None
    )


def is_screen_paint(color: Color | None) -> bool:
    """Whether screens are made in this colour."""
    hue, saturation, _ = rgb_to_hsv(*color or (0, 0, 0))
    return any(low <= 360 * hue <= high and saturation > palest for low, high, palest in PAINTS)


def painted_wall(seen: Segmentation) -> Color | None:
    """The colour of a smooth surface in a screen's paint that is all of the backdrop or, if green, much of
    it. It is as good as a screen, although the segmenter has seen such walls in photographs too."""
    surface = seen.foreground < 0.5
    color = plain_color(seen.picture[surface])
    if (
        not is_screen_paint(color)
        and seen.color
        and np.argmax(seen.color) == 1
        and seen.bare.mean() > LARGE_WALL
    ):
        surface, color = seen.bare, seen.color
    if color is None or not is_screen_paint(color):
        return None
    if np.argmax(color) == 2 and _only_above(surface):
        return None
    roughness = np.median(np.abs(seen.picture - cv2.blur(seen.picture, (3, 3)))[surface].max(1))
    return color if roughness < SMOOTH * max(color) else None


def flat_color(seen: Segmentation) -> Color | None:
    """The screen's colour if much of it is exactly that, as no lit cloth is. Thin smoke may dull the rest."""
    if seen.color is None:
        return None
    pixels = seen.picture[seen.bare]
    pixels = thinned(pixels)
    chroma = np.ptp(pixels, axis=1)
    color = median_color(pixels[chroma >= np.quantile(chroma, 0.85)])
    share = (np.abs(pixels - color).max(1) < FLAT).mean()
    return (
        color if share > FLAT_SHARE or (share > FLAT_SHARE / 4 and max(color) - min(color) > PURE) else None
    )


def has_subject(seen: Segmentation, flat: bool) -> bool:
    """Whether something that was filmed stands before the screen. Only on a `flat` one can it be a
    graphic."""
    within = convex_hull(seen.screen > 0.5)
    filmed = ((seen.solid * (1 - flat * seen.drawn) > 0.5) * within).mean()
    return bool(filmed > max(LEAST_SUBJECT, flat * THICK_SMOKE * (seen.translucent > 0.5).mean()))


def is_blank(picture: np.ndarray) -> bool:
    """Whether a small float picture is of one colour, or is a title on black."""
    usual = np.median(picture, (0, 1))
    marked = (np.abs(picture - usual).max(2) > 0.05).mean()
    return bool(marked == 0 or (usual.max() < 0.03 and marked < 0.03))


def has_color(picture: np.ndarray, color: Color) -> np.ndarray:
    """HxW bool: where a float32 picture has about this hue and saturation, in light or in shadow."""
    hue, saturation, value = cv2.split(cv2.cvtColor(picture, cv2.COLOR_RGB2HSV))
    key_hue, key_saturation, key_value = cv2.cvtColor(np.array([[color]], np.float32), cv2.COLOR_RGB2HSV)[
        0, 0
    ]
    alike = np.abs((hue - key_hue + 180) % 360 - 180) < 22
    return alike & (saturation > 0.4 * key_saturation) & (value > 0.2 * min(key_value, value.max()))


def same_paint(one: Color, other: Color) -> bool:
    return bool(has_color(np.array([[one]], np.float32), other)[0, 0])
