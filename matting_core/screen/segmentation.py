"""What each part of a frame is: screen, room or foreground."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from matting_core.settings import Color

SURE = 0.9  # the probability at which a pixel is taken as a sample of its class
POSSIBLE = 0.1  # once a screen is known, a frame needs only this probability of showing one


@dataclass(frozen=True)
class Segmentation:
    """A frame at about 144x80. All but the picture are hxw probabilities, and the first four add up to 1."""

    picture: np.ndarray  # hxwx3 float32 in 0..1
    screen: np.ndarray  # with its creases, shadows, markers and floor
    room: np.ndarray  # whatever lies beyond the screen
    translucent: np.ndarray  # hair, veils, blur, and every outline
    solid: np.ndarray
    drawn: np.ndarray  # that what is translucent or solid here is a graphic, and was not filmed
    present: float  # that what is called screen is one, and not a sky, a lawn or a wall

    @cached_property
    def foreground(self) -> np.ndarray:
        return self.translucent + self.solid

    @cached_property
    def bare(self) -> np.ndarray:
        """hxw bool: surely screen, and not next to anything else."""
        return cv2.erode(self.screen, np.ones((3, 3), np.uint8)) > SURE

    @cached_property
    def color(self) -> Color | None:
        """The screen's, if any of it is bare."""
        return median_color(self.picture[self.bare]) if self.bare.any() else None


def thinned(pixels: np.ndarray) -> np.ndarray:
    """At most 500 of Nx3 pixels, which are enough to judge a colour by."""
    return pixels[:: len(pixels) // 500 + 1]


def median_color(pixels: np.ndarray) -> Color:
    red, green, blue = (round(float(part), 4) for part in np.median(thinned(pixels), 0))
    return red, green, blue
