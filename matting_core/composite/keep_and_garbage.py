"""The regions of --keep and --garbage, frame by frame."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import reduce
from itertools import repeat
from pathlib import Path

import numpy as np

from matting_core.errors import InputError
from matting_core.media.clip import Clip
from matting_core.media.masks import as_matte, probe_matte
from matting_core.media.playback import follow, index_at
from matting_core.settings import Box


def check_region(region: Path | Box, clip: Clip, frames: range) -> Clip | None:
    """Refuse a region that does not suit the clip. A file is probed, and its record returned."""
    if not isinstance(region, Path):
        if not _box(region, clip).any():
            corners = ",".join(map(str, region))
            raise InputError(
                f"the box {corners} covers none of the {clip.displayed_width}x{clip.height} picture"
            )
        return None
    probed = probe_matte(region, clip)
    ends = probed.timeline.seconds(probed.frames)
    if probed.frames not in (1, clip.frames) and ends <= clip.timeline.seconds(frames[-1]):
        raise InputError(f"{probed.name} ends after {float(ends):.2f} s, before the footage does")
    return probed


def regions(
    given: Sequence[Path | Box], probed: Sequence[Clip | None], clip: Clip, frames: range
) -> Iterator[np.ndarray | None]:
    """For each frame the union of the regions, as HxW float32; None if there are none."""
    if not given:
        return repeat(None)
    each = [_frames(region, record, clip, frames) for region, record in zip(given, probed, strict=True)]
    return (reduce(np.maximum, layers) for layers in zip(*each, strict=False))


def _frames(region: Path | Box, probed: Clip | None, clip: Clip, frames: range) -> Iterator[np.ndarray]:
    if not isinstance(region, Path):
        return repeat(_box(region, clip))
    assert probed
    indices = frames if probed.frames == clip.frames else [index_at(probed, clip, i) for i in frames]
    return follow(region, probed, indices, lambda picture: as_matte(picture, clip, probed.kind != "movie"))


def _box(box: Box, clip: Clip) -> np.ndarray:
    """Two opposite corners, in displayed pixels."""
    left, right = sorted(max(round(x / Fraction(clip.pixel_aspect)), 0) for x in box[::2])
    top, bottom = sorted(max(y, 0) for y in box[1::2])
    region = np.zeros((clip.height, clip.width), np.float32)
    region[top:bottom, left:right] = 1
    return region
