"""Random fields, colours and shapes for one small picture. Pictures are HxWx3 float32 in 0..1."""

import colorsys
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

SUBPIXEL = 4  # bits of the coordinates that OpenCV draws with


class Layer(NamedTuple):
    colour: np.ndarray  # HxWx3, straight
    alpha: np.ndarray  # HxW


class Canvas:
    """Draws at one size from one random generator. Lengths are in pixels, and places are (x, y)."""

    def __init__(self, width: int, height: int, random: np.random.Generator) -> None:
        self.width, self.height, self.random = width, height, random
        self.size = np.array([width, height], np.float32)
        self.x = np.linspace(-1, 1, width, dtype=np.float32)[None]
        self.y = np.linspace(-1, 1, height, dtype=np.float32)[:, None]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def uniform(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def log_uniform(self, low: float, high: float) -> float:
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def normal(self, deviation: float) -> float:
        return float(self.random.normal(0, deviation))

    def count(self, low: int, high: int) -> range:
        """A range of `low` to `high` items."""
        return range(self.random.integers(low, high + 1))

    def place(self) -> np.ndarray:
        return self.random.random(2) * self.size

    def tint(self, deviation: float) -> np.ndarray:
        """A gain near 1 for each of red, green and blue."""
        return np.exp(self.random.normal(0, deviation, 3)).astype(np.float32)

    def paint(self) -> np.ndarray:
        """Any colour; black, white and greys are as common as all hues together."""
        if self.chance(0.5):
            return np.minimum(
                self.tint(0.05) * self.random.choice([0.03, 0.1, 0.3, 0.55, 0.8, 0.95]).item(), 1
            )
        return from_hsv(self.uniform(0, 360), self.uniform(0.1, 1), self.uniform(0.2, 1))

    def flat(self, colour: np.ndarray) -> np.ndarray:
        return cv2.repeat(colour.astype(np.float32)[None, None], self.height, self.width)

    def noise(self, period: float, stretch: float = 1) -> np.ndarray:
        """HxW of deviation about 1, in bumps `period` wide and `stretch` times as tall."""
        knots = int(self.height / period / stretch) + 2, int(self.width / period) + 2
        coarse = self.random.standard_normal(knots, np.float32)
        return cv2.resize(coarse, (self.width, self.height), interpolation=cv2.INTER_CUBIC)

    def slope(self) -> np.ndarray:
        """HxW: a plane through the centre that rises by 1 towards a random side."""
        angle = self.uniform(0, math.tau)
        return self.x * math.cos(angle) + self.y * math.sin(angle)

    def polygon(self, corners: ArrayLike) -> np.ndarray:
        """HxW cover in 0..1."""
        cover = np.zeros((self.height, self.width), np.uint8)
        return cv2.fillPoly(cover, [_fixed(corners)], (255,), cv2.LINE_AA, SUBPIXEL) / np.float32(255)

    def lines(self, paths: Sequence[np.ndarray] | np.ndarray, thickness: float) -> np.ndarray:
        """HxW cover in 0..1 of open paths, which may be thinner than a pixel."""
        cover = np.zeros((2 * self.height, 2 * self.width), np.uint8)
        doubled, width = [_fixed(2 * path) for path in paths], max(1, round(2 * thickness))
        cv2.polylines(cover, doubled, False, (255,), width, cv2.LINE_8, SUBPIXEL)
        return cv2.resize(cover, (self.width, self.height)) * np.float32(min(1, 2 * thickness) / 255)

    def moved(self, plane: np.ndarray, dx: float, dy: float, shear: float = 0) -> np.ndarray:
        matrix = np.array([[1, shear, dx - shear * self.height], [0, 1, dy]])
        return cv2.warpAffine(plane, matrix, (self.width, self.height))


def from_hsv(hue: float, saturation: float, value: float) -> np.ndarray:
    """Hue in degrees."""
    return np.array(colorsys.hsv_to_rgb(hue / 360 % 1, min(saturation, 1), min(value, 1)), np.float32)


def mix(under: np.ndarray, over: np.ndarray, share: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(under, over, 1 - share, share)


def lit(picture: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """The picture times an HxW gain."""
    return picture * cv2.merge([gain] * 3)


def soften(plane: np.ndarray, sigma: float) -> np.ndarray:
    side = 2 * round(1.3 * sigma) + 1
    return (
        cv2.GaussianBlur(plane, (0, 0), sigma)
        if sigma < 2
        else cv2.blur(cv2.blur(plane, (side, side)), (side, side))
    )


def _fixed(places: ArrayLike) -> np.ndarray:
    return (np.asarray(places) * 2**SUBPIXEL).astype(np.int32)
