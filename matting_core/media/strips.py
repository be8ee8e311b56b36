"""A few rows of a picture at a time, so that the temporaries of work on them stay small and in cache."""

from collections.abc import Callable, Iterator

import numpy as np

from matting_core.ops.regions import Crop, around

_BYTES = 2**20  # of a strip as RGB


def strips(shape: tuple[int, ...], dtype: type | np.dtype = np.float32) -> Iterator[slice]:
    """The rows of each strip of a picture of this shape and type. They start on multiples of 8."""
    step = 8 * max(_BYTES // (8 * 3 * np.dtype(dtype).itemsize * max(shape[1], 1)), 1)
    return (slice(top, top + step) for top in range(0, shape[0], step))


def covered_strips(alpha: np.ndarray, margin: int = 0, snap: int = 1) -> Iterator[Crop]:
    """The strips in which `alpha` is not 0, each cut to the columns that are `around` that."""
    for rows in strips(alpha.shape, alpha.dtype):
        if alpha[rows].max(initial=0):
            yield rows, around(alpha[rows], margin, snap)[1]


def by_strips(function: Callable[[np.ndarray], np.ndarray], picture: np.ndarray) -> np.ndarray:
    """A pixelwise function of a picture, as float32."""
    result = np.empty(picture.shape, np.float32)
    for rows in strips(picture.shape):
        result[rows] = function(picture[rows])
    return result
