"""Play a second source, such as a background, in step with the footage."""

from bisect import bisect_right
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from pathlib import Path

import numpy as np

from matting_core.media.clip import Clip
from matting_core.media.read import Picture, read


def index_at(other: Clip, clip: Clip, index: int) -> int:
    """The frame of `other`, looped, that shows when the clip's frame does."""
    timeline = other.timeline
    # A little late, so that rounding in timestamps never picks the frame before.
    time = clip.timeline.seconds(index) + 1 / (8 * max(clip.rate, other.rate))
    return bisect_right(range(other.frames), time % timeline.seconds(other.frames), key=timeline.seconds) - 1


def follow(
    path: Path, other: Clip, indices: Iterable[int], prepare: Callable[[Picture], np.ndarray]
) -> Generator[np.ndarray, None, None]:
    """The prepared frame for each index. One that repeats is decoded and prepared once."""
    indices = list(indices)
    spans: list[range] = []
    for index in indices:
        if spans and index >= spans[-1].stop - 1:
            spans[-1] = range(spans[-1].start, index + 1)
        else:
            spans.append(range(index, index + 1))
    with closing(read(path, other, spans)) as pictures:
        numbered, held = zip((index for span in spans for index in span), pictures, strict=False), None
        for index in indices:
            if index != held:
                prepared = prepare(next(picture for found, picture in numbered if found == index))
                held = index
            yield prepared
