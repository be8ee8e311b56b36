"""What YUV footage holds above white and below black.

Matting sees RGB that is clipped to 0..1. What the clipping took from the subject is found again in the
decoded planes, and added to the outputs that can hold it. Few pixels have any, so only those are visited.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from matting_core.media.color import Encoding, to_float, white_level
from matting_core.media.strips import covered_strips
from matting_core.media.yuv import Yuv, chroma_grid, rgb_matrix, subsampling, yuv_matrix
from matting_core.ops.regions import Crop

_ROW = 1024  # OpenCV samples at a grid of places, so they are laid out in rows


class Excursions(NamedTuple):
    x: np.ndarray  # N
    y: np.ndarray
    rgb: np.ndarray  # Nx3 float32, with white at 1: what to add to each of those pixels


def find_excursions(coded: Yuv, picture: np.ndarray, alpha: np.ndarray) -> Excursions | None:
    """What `picture`, the RGB of `coded`, has lost by clipping where `alpha` is solid or nearly so."""
    found = [pixels for box in covered_strips(alpha) if (pixels := _clipped(picture, alpha, box)) is not None]
    if not found:
        return None
    x, y = np.concatenate(found).T.copy()
    places = np.resize(cv2.merge([x[None], y[None]]).astype(np.float32), (-(-len(x) // _ROW), _ROW, 2))
    luma, *chroma = coded.planes
    on_chroma = cv2.transform(places, chroma_grid(coded))
    yuv = [_sample(luma, places), *(_sample(plane, on_chroma) for plane in chroma)]
    rgb = cv2.transform(cv2.merge(yuv).astype(np.float32), rgb_matrix(coded.encoding, coded.bits))
    # Towards an edge the excursion may be the screen's.
    weight = cv2.pow(to_float(_sample(alpha, places)), 8)
    lost = (rgb - rgb.clip(0, 1)) * cv2.cvtColor(weight, cv2.COLOR_GRAY2RGB)
    return Excursions(x, y, lost.reshape(-1, 3)[: len(x)])


def add_excursions(
    planes: Sequence[np.ndarray], excursions: Excursions, encoding: Encoding, bits: int
) -> None:
    """Add them to video-range Y, U and V, as far as the codes go that are not reserved."""
    x, y, rgb = excursions
    changes = cv2.split(cv2.transform(rgb[None], yuv_matrix(encoding, bits, 1)[:, :3]))
    reserved = 1 << (bits - 8)
    across, down = subsampling(planes)
    sited = np.flatnonzero((x & (across - 1)) | (y & (down - 1)) == 0)
    at_chroma = (y[sited] // down, x[sited] // across)
    for plane, at, change in zip(
        planes[:3],
        ((y, x), at_chroma, at_chroma),
        (changes[0][0], changes[1][0, sited], changes[2][0, sited]),
        strict=True,
    ):
        plane[at] = np.rint(plane[at] + change).clip(reserved, 2**bits - 1 - reserved)


def _clipped(picture: np.ndarray, alpha: np.ndarray, box: Crop) -> np.ndarray | None:
    """Nx2: the x and y of the pixels in a box that are nearly solid and have a channel at black or white."""
    rgb, white = picture[box], white_level(picture.dtype)
    margin = 1 if picture.dtype == np.uint8 else 1e-6
    if margin <= rgb.min() and rgb.max() <= white - margin:
        return None
    unclipped = cv2.inRange(rgb, np.full(3, float(margin)), np.full(3, float(white - margin)))
    found = cv2.findNonZero(cv2.subtract(cv2.inRange(alpha[box], 0.7 * white, white), unclipped))  # type: ignore[call-overload]
    return None if found is None else found.reshape(-1, 2) + np.array([box[1].start, box[0].start], np.int32)


def _sample(plane: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(plane, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
