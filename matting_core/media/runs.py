"""Scattered pixels of a picture, gathered into one row so that only they are worked on."""

import math
from functools import reduce

import numpy as np


class Runs:
    """The runs of up to 8 pixels that have a marked pixel in them. Runs are quicker to index than pixels."""

    def __init__(self, marked: np.ndarray, *also: np.ndarray) -> None:
        """Marks are HxW or HxWxC bool. With `also`, a run must have a mark in each of those too."""
        self._length = length = math.gcd(len(marked) * marked.shape[1], 8)
        count = len(marked) * marked.shape[1] // length
        words = (marks.ravel().view(f"u{length}").reshape(count, -1).T for marks in (marked, *also))
        self._numbers = np.flatnonzero(np.all([reduce(np.bitwise_or, each) > 0 for each in words], 0))

    def __bool__(self) -> bool:
        return bool(len(self._numbers))

    def take(self, picture: np.ndarray) -> np.ndarray:
        """Their 1xN(xC) pixels in an HxW(xC) picture."""
        channels = picture.shape[2:]
        return picture.reshape(-1, self._length, *channels).take(self._numbers, 0).reshape(1, -1, *channels)

    def put(self, picture: np.ndarray, pixels: np.ndarray) -> None:
        """The reverse of `take`. The picture must be contiguous."""
        run = f"V{self._length * picture[0, 0].nbytes}"
        picture.ravel().view(run).put(self._numbers, pixels.ravel().view(run))
