"""YUV and RGB as arrays. Nothing here imports PyAV.

OpenCV converts. swscale's quick path repeats chroma samples and darkens by a level or more, its accurate
path takes three times as long, and its 16-bit white is not 65535.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from matting_core.media.color import LEFT, Encoding, to_depth, white_level
from matting_core.media.strips import strips

# Luma weights of red and blue, and the ITU-T H.273 number.
MATRICES = {"bt709": (0.2126, 0.0722, 1), "bt601": (0.299, 0.114, 6), "bt2020": (0.2627, 0.0593, 9)}


@dataclass(frozen=True)
class Yuv:
    """A picture as planes of code values. `np.asarray` gives its RGB: uint8 for 8 bits, float32 for more."""

    planes: Sequence[np.ndarray]
    encoding: Encoding
    bits: int = 8

    @property
    def shape(self) -> tuple[int, ...]:
        return *self.planes[0].shape, 3

    def __array__(self, *_: object, **__: object) -> np.ndarray:
        return to_rgb(self, deep=self.bits > 8)


Frame = np.ndarray | Yuv  # HxWx3. As YUV it is 4:2:0 of even sides. Matting is given YUV only of 8 bits


def resized(frame: Frame, size: Sequence[int], method: int) -> np.ndarray:
    """RGB of that width and height. YUV is converted once it is small."""

    def halved(pixels: np.ndarray) -> np.ndarray:
        # Halving first is far quicker than averaging by an odd factor, and keeps interpolation from aliasing.
        while method != cv2.INTER_NEAREST and pixels.shape[1] >= 2 * size[0] and len(pixels) >= 2 * size[1]:
            pixels = cv2.resize(pixels, (pixels.shape[1] // 2, len(pixels) // 2))
        return pixels

    def scale(pixels: np.ndarray) -> np.ndarray:
        exact = method == cv2.INTER_AREA and not pixels.shape[1] % size[0]
        return cv2.resize(pixels if exact else halved(pixels), size, interpolation=method)

    if not isinstance(frame, Yuv):
        return scale(frame)
    luma, *chroma = frame.planes[0], *map(halved, frame.planes[1:])
    extent = np.array(chroma[0].shape[::-1])
    step, off_centre = extent / size, (np.array(frame.encoding.siting) - 0.5) * extent / luma.shape[::-1]
    grid = np.column_stack([np.diag(step), (step - 1) / 2 - off_centre])
    return np.asarray(replace(frame, planes=[scale(luma), *(_resample(p, grid, size) for p in chroma)]))


def turned(coded: Yuv, transpose: bool, left_right: bool, up_down: bool) -> Yuv:
    """The picture transposed and then mirrored, which also moves its chroma's siting."""
    siting = list(coded.encoding.siting[:: -1 if transpose else 1])
    planes = [turn(plane, transpose, left_right, up_down) for plane in coded.planes]
    for axis, (mirrored, step) in enumerate(zip((left_right, up_down), subsampling(planes), strict=True)):
        if mirrored and step > 1:
            overhang = step * planes[1].shape[1 - axis] - planes[0].shape[1 - axis]
            siting[axis] = 1 - siting[axis] - overhang / (step - 1)
    return Yuv(planes, replace(coded.encoding, siting=(siting[0], siting[1])), coded.bits)


def turn(pixels: np.ndarray, transpose: bool, left_right: bool, up_down: bool) -> np.ndarray:
    pixels = cv2.transpose(pixels) if transpose else pixels
    pixels = cv2.flip(pixels, 1) if left_right else pixels
    return cv2.flip(pixels, 0) if up_down else pixels


def subsampling(planes: Sequence[np.ndarray]) -> tuple[int, int]:
    """How many pixels across, and how many down, share a chroma sample."""
    (height, width), (rows, columns) = planes[0].shape, planes[1].shape
    return -(-width // columns), -(-height // rows)


def chroma_grid(coded: Yuv) -> np.ndarray:
    """The 2x3 affine map from a pixel's x and y to its place in the chroma planes."""
    step = np.array(subsampling(coded.planes))
    return np.column_stack([np.diag(1 / step), (1 / step - 1) * coded.encoding.siting])


def parts(planes: Sequence[np.ndarray], box: tuple[slice, ...]) -> list[np.ndarray]:
    """Views of a box, which starts on even pixels, in planes of full or half size."""
    halved = tuple(slice(side.start // 2, side.stop // 2) for side in box)
    return [plane[box if plane.shape == planes[0].shape else halved] for plane in planes]


def to_rgb(coded: Yuv, deep: bool) -> np.ndarray:
    """HxWx3 RGB, clipped at black and white: float32 if `deep`, else uint8."""
    matrix, grid = rgb_matrix(coded.encoding, coded.bits), chroma_grid(coded)
    (luma, *chroma), down = coded.planes, subsampling(coded.planes)[1]

    def rgb(rows: slice, dtype: type) -> np.ndarray:
        own: np.ndarray = luma[rows].astype(dtype, copy=False)
        if chroma[0].shape == luma.shape:
            full: list[np.ndarray] = [plane[rows].astype(dtype, copy=False) for plane in chroma]
        else:
            near = slice(max(rows.start // down - 2, 0), rows.stop // down + 2)
            moved = grid @ [[1, 0, 0], [0, 1, rows.start], [0, 0, 1]] - [[0, 0, 0], [0, 0, near.start]]
            full = [_resample(p[near].astype(dtype, copy=False), moved, own.shape[::-1]) for p in chroma]
        return cv2.transform(cv2.merge([own, *full]), matrix * white_level(dtype))

    if not deep and coded.bits == 8:
        return rgb(slice(0, len(luma)), np.uint8)
    result = np.empty(coded.shape, np.float32)
    for rows in strips(coded.shape):
        rgb(rows, np.float32).clip(0, 1, out=result[rows])
    return result if deep else to_depth(result, np.uint8)


def from_rgb(rgb: np.ndarray, encoding: Encoding) -> Yuv:
    """Video-range, left-sited 4:2:0 from HxWx3 RGB of even sides: 10 bits for HDR and log, else 8."""
    bits = 10 if encoding.wide else 8
    luma, *chroma = code(rgb, encoding, bits)
    return Yuv([luma, *map(subsample, chroma)], replace(encoding, full_range=False, siting=LEFT), bits)


def subsample(chroma: np.ndarray, rows: bool = True) -> np.ndarray:
    """A full-size plane as left-sited 4:2:0, or without `rows` as 4:2:2.

    A sample weighs three columns as 1, 2, 1, and two rows alike.
    """
    (height, width), down = chroma.shape, 2 if rows else 1
    padded = cv2.copyMakeBorder(chroma, 0, height % down, 1, width % 2, cv2.BORDER_REPLICATE)
    left, right = (cv2.resize(part, None, fx=0.5, fy=1 / down) for part in (padded[:, :-1], padded[:, 1:]))
    return cv2.addWeighted(left, 0.5, right, 0.5, 0)


def _resample(plane: np.ndarray, grid: np.ndarray, size: Sequence[int]) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, grid, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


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
