"""YUV and RGB as arrays. Nothing here imports PyAV.

OpenCV converts. swscale's quick path repeats chroma samples and darkens by a level or more, its accurate
path takes three times as long, and its 16-bit white is not 65535.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from matting_core.media.color import Encoding, to_depth, white_level

# Luma weights of red and blue, and the ITU-T H.273 number.
MATRICES = {"bt709": (0.2126, 0.0722, 1), "bt601": (0.299, 0.114, 6), "bt2020": (0.2627, 0.0593, 9)}


@dataclass(frozen=True)
class Yuv:
    """An 8-bit 4:2:0 picture of even sides, which is half the bytes of RGB. `np.asarray` gives its RGB."""

    planes: Sequence[np.ndarray]
    encoding: Encoding

    @property
    def shape(self) -> tuple[int, ...]:
        return *self.planes[0].shape, 3

    def __array__(self, *_: object, **__: object) -> np.ndarray:
        return to_rgb(self.planes, self.encoding)


Frame = np.ndarray | Yuv  # HxWx3


def resized(frame: Frame, size: Sequence[int], method: int) -> np.ndarray:
    """RGB of that width and height. YUV is converted once it is small."""

    def scale(pixels: np.ndarray, last_step: int) -> np.ndarray:
        # Halving first is far quicker than averaging by an odd factor, and keeps interpolation from aliasing.
        exact = method == cv2.INTER_NEAREST or (last_step == cv2.INTER_AREA and not pixels.shape[1] % size[0])
        while not exact and pixels.shape[1] >= 2 * size[0] and len(pixels) >= 2 * size[1]:
            pixels = cv2.resize(pixels, (pixels.shape[1] // 2, len(pixels) // 2))
        return cv2.resize(pixels, size, interpolation=last_step)

    if not isinstance(frame, Yuv):
        return scale(frame, method)
    return to_rgb([*map(scale, frame.planes, (method, cv2.INTER_LINEAR, cv2.INTER_LINEAR))], frame.encoding)


def parts(planes: Sequence[np.ndarray], box: tuple[slice, ...]) -> list[np.ndarray]:
    """Views of a box, which starts on even pixels, in planes of full or half size."""
    halved = tuple(slice(side.start // 2, side.stop // 2) for side in box)
    return [plane[box if plane.shape == planes[0].shape else halved] for plane in planes]


def to_rgb(planes: Sequence[np.ndarray], encoding: Encoding, bits: int = 8) -> np.ndarray:
    """HxWx3 RGB from planes of code values: uint8 if they are uint8, and about 0..1 if they are float32."""
    size = planes[0].shape[::-1]
    yuv = cv2.merge([plane if plane.shape[::-1] == size else cv2.resize(plane, size) for plane in planes])
    return cv2.transform(yuv, rgb_matrix(encoding, bits) * white_level(yuv.dtype))


def from_rgb(rgb: np.ndarray, encoding: Encoding) -> Yuv:
    """Video-range 4:2:0 from HxWx3 uint8 RGB of even sides."""
    luma, *chroma = code(rgb, encoding)
    planes = [luma, *(cv2.resize(plane, None, fx=0.5, fy=0.5) for plane in chroma)]
    return Yuv(planes, replace(encoding, full_range=False))


def code(picture: np.ndarray, encoding: Encoding, bits: int = 8) -> Sequence[np.ndarray]:
    """Y, U and V of video range at full size, or of grey only Y."""
    if picture.dtype != np.uint8:
        picture = to_depth(picture, np.uint16)
    white = white_level(picture.dtype)
    picture = picture.astype(np.uint16, copy=False) if bits > 8 else picture
    if picture.ndim == 2:
        return [cv2.addWeighted(picture, (219 << (bits - 8)) / white, picture, 0, 16 << (bits - 8))]
    return cv2.split(cv2.transform(picture, yuv_matrix(encoding, bits, white)))


def rgb_matrix(encoding: Encoding, bits: int = 8) -> np.ndarray:
    """The 3x4 affine map from YUV code values to RGB in 0..1."""
    return np.linalg.inv(_to_yuv(encoding.matrix, bits, encoding.full_range))[:3]


def yuv_matrix(encoding: Encoding, bits: int, white: int) -> np.ndarray:
    """The 3x4 affine map from RGB in 0..`white` to YUV code values of video range."""
    return _to_yuv(encoding.matrix, bits, False)[:3] / (white, white, white, 1)


@cache
def _to_yuv(matrix: str, bits: int, full_range: bool) -> np.ndarray:
    """The 4x4 affine map from RGB in 0..1 to YUV code values."""
    red, blue, _ = MATRICES[matrix]
    luma, step = np.array([red, 1 - red - blue, blue]), 2 ** (bits - 8)
    luma_span, chroma_span = (2**bits - 1,) * 2 if full_range else (219 * step, 224 * step)
    return np.array(
        [
            [*luma * luma_span, 0 if full_range else 16 * step],
            [*((0, 0, 1) - luma) / (2 - 2 * blue) * chroma_span, 128 * step],
            [*((1, 0, 0) - luma) / (2 - 2 * red) * chroma_span, 128 * step],
            [0, 0, 0, 1],
        ]
    )
