"""Functions of one value as tables of 65,536 entries, which OpenCV looks up quicker than it takes a power."""

from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

_ZERO, _SPAN = 12288, 40960  # the entry of code value 0, and the entries from there to 1


class CodeTable:
    """A function of code values, in even steps from -0.3 to 1.3. An integer type's largest value is 1."""

    def __init__(self, function: Callable[[np.ndarray], np.ndarray]) -> None:
        self._function = function

    @cached_property
    def _entries(self) -> np.ndarray:
        return self._function((np.arange(2**16) - _ZERO) / _SPAN).astype(np.float32)

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        scale = _SPAN if codes.dtype.kind == "f" else _SPAN / np.iinfo(codes.dtype).max
        return cv2.LUT(cv2.addWeighted(codes, scale, codes, 0, _ZERO, dtype=cv2.CV_16U), self._entries)


class LightTable:
    """A function of linear light of any size and sign, with an entry for each half-precision float."""

    def __init__(self, function: Callable[[np.ndarray], np.ndarray]) -> None:
        self._function = function

    @cached_property
    def _entries(self) -> np.ndarray:
        halves = np.nan_to_num(np.arange(2**16, dtype=np.uint16).view(np.float16))
        return self._function(halves.astype(np.float64)).astype(np.float32)

    def __call__(self, light: np.ndarray) -> np.ndarray:
        return cv2.LUT(to_half(light).view(np.uint16), self._entries)


def to_half(values: np.ndarray) -> np.ndarray:
    """float32 as float16, ten times as quickly as NumPy."""
    return cv2.addWeighted(values, 1, values, 0, 0, dtype=cv2.CV_16F)
