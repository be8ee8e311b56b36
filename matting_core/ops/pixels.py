"""A scattered set of a frame's pixels, at which pictures of any size are sampled."""

import copy
from typing import Self

import cv2
import numpy as np

ROW = 1024  # OpenCV samples at a grid of places, so they are laid out in rows, the last padded with repeats


class Pixels:
    def __init__(self, places: np.ndarray, shape: tuple[int, ...]) -> None:
        """`places` are the x and y of pixels, as `cv2.findNonZero` gives them, in a frame of this shape."""
        self.shape, self.count = shape[:2], len(places)
        self._whole = np.resize(places.astype(np.int16), (-(-self.count // ROW), ROW, 2))
        self.places = self._whole.astype(np.float32)

    def moved(self, motion: np.ndarray) -> Self:
        """`motion` has each pixel's move in x and y, laid out as `sample` gives values."""
        other = copy.copy(self)
        other.places = self.places + motion
        return other

    def take(self, picture: np.ndarray) -> np.ndarray:
        """As `sample`, but quicker: for the unmoved pixels of a picture of the frame's size."""
        return cv2.remap(picture, self._whole, None, cv2.INTER_NEAREST)  # type: ignore[call-overload]

    def put(self, picture: np.ndarray, values: np.ndarray) -> None:
        """The reverse of `take`, for a picture of one channel."""
        x, y = (part.astype(np.intp) for part in cv2.split(self._whole))
        picture.put(y * self.shape[1] + x, values)

    def sample(self, picture: np.ndarray) -> np.ndarray:
        """KxROW(xC) values, bilinearly, from a picture that covers the frame at any size."""
        places: np.ndarray = self.places
        if picture.shape[:2] != self.shape:
            x, y = np.divide(picture.shape[1::-1], self.shape[::-1])
            places = cv2.transform(places, np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2]]))
        return cv2.remap(picture, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
