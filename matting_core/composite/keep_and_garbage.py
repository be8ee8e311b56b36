"""The regions of --keep and --garbage, frame by frame."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import reduce
from itertools import repeat
from pathlib import Path

import cv2
import numpy as np

from matting_core.errors import InputError
from matting_core.media.clip import Clip
from matting_core.media.masks import as_matte, probe_matte
from matting_core.media.playback import follow, index_at
from matting_core.parsing import Polygon
from matting_core.settings import Box, Region


def check_region(region: Region, clip: Clip, frames: range) -> Clip | None:
    """Refuse a region that does not suit the clip. A file is probed, and its record returned."""
    if not isinstance(region, Path):
        if not _drawn(region, clip).any():
            numbers = sum(region.corners, ()) if isinstance(region, Polygon) else region
            name = f"{'polygon' if isinstance(region, Polygon) else 'box'} {','.join(map(str, numbers))}"
            raise InputError(f"the {name} covers none of the {clip.displayed_width}x{clip.height} picture")
        return None
    probed = probe_matte(region, clip)
    ends = probed.timeline.seconds(probed.frames)
    if probed.frames not in (1, clip.frames) and ends <= clip.timeline.seconds(frames[-1]):
        raise InputError(f"{probed.name} ends after {float(ends):.2f} s, before the footage does")
    return probed


def regions(
    given: Sequence[Region], probed: Sequence[Clip | None], clip: Clip, frames: Sequence[int]
) -> Iterator[np.ndarray | None]:
    """For each frame the union of the regions, as HxW float32; None if there are none."""
    if not given:
        return repeat(None)
    each = [_frames(region, record, clip, frames) for region, record in zip(given, probed, strict=True)]
    return (reduce(np.maximum, layers) for layers in zip(*each, strict=False))


def _frames(region: Region, probed: Clip | None, clip: Clip, frames: Sequence[int]) -> Iterator[np.ndarray]:
    if not isinstance(region, Path):
        return repeat(_drawn(region, clip))
    assert probed
    indices = frames if probed.frames == clip.frames else [index_at(probed, clip, i) for i in frames]
    return follow(region, probed, indices, lambda picture: as_matte(picture, clip, probed.kind != "movie"))


def _drawn(region: Box | Polygon, clip: Clip) -> np.ndarray:
    return _polygon(region, clip) if isinstance(region, Polygon) else _box(region, clip)


def _polygon(polygon: Polygon, clip: Clip) -> np.ndarray:
    """1 at the pixels whose centres are inside, and falling smoothly to 0 over the feather."""
    corners = np.array(polygon.corners) / (float(Fraction(clip.pixel_aspect)), 1)
    x, y = np.arange(clip.width) + 0.5, np.arange(clip.height) + 0.5
    inside = np.zeros((clip.height, clip.width), bool)
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, 0), strict=True):
        rows = (y0 < y) != (y1 < y)  # a pixel is inside if an odd number of sides lie to its left
        inside[rows] ^= x > (x0 + (y[rows] - y0) * (x1 - x0) / (y1 - y0))[:, None]
    if not polygon.feather or not inside.any():
        return inside.astype(np.float32)
    distance = cv2.distanceTransform((~inside).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    near = (1 - distance / polygon.feather).clip(0, 1)
    return near * near * (3 - 2 * near)


def _box(box: Box, clip: Clip) -> np.ndarray:
    """Two opposite corners, in displayed pixels."""
    left, right = sorted(max(round(x / Fraction(clip.pixel_aspect)), 0) for x in box[::2])
    top, bottom = sorted(max(y, 0) for y in box[1::2])
    region = np.zeros((clip.height, clip.width), np.float32)
    region[top:bottom, left:right] = 1
    return region
