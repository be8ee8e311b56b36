"""Segment every few frames, and for those between take each pixel's label from a keyframe that it looks
like."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import cv2
import numpy as np

from matting_core.models.networks import Networks
from matting_core.ops.batches import keyframe_runs
from matting_core.ops.dis_flow import grid, quick_flow, sample
from matting_core.ops.threads import parallel_map
from matting_core.screen.segment import segment, segment_batch
from matting_core.screen.segmentation import Segmentation

STRIDE = 4  # frames from one keyframe to the next, where not all are segmented
UNCHANGED = 0.03  # a pixel that differs by this much from a keyframe's is 1/e as likely to have its label
CHANGED = 0.02  # of the frame: if more is like neither keyframe, the frame is segmented itself

type Run[T] = list[tuple[int, np.ndarray, T]]  # (number, thumbnail, item) up to and including a keyframe


def segment_keyframes[T](
    networks: Networks, thumbnails: Iterable[tuple[int, np.ndarray, T]], stride: int, batch: int, workers: int
) -> Iterator[tuple[T, Segmentation]]:
    """From consecutive (number, thumbnail, item). `batch` keyframes are segmented at once, and `workers`
    threads fill in the frames between them."""

    def with_ends() -> Iterator[tuple[Run[T], Segmentation, Segmentation]]:
        runs, last = keyframe_runs(thumbnails, stride), None
        while some := list(islice(runs, batch)):
            for run, after in zip(some, segment_batch(networks, [run[-1][1] for run in some]), strict=True):
                yield run, last or after, after
                last = after

    def filled(ends: tuple[Run[T], Segmentation, Segmentation]) -> list[tuple[T, Segmentation]]:
        run, before, after = ends
        between = [
            (item, _interpolate(before, picture, after, step / len(run)) or segment(networks, picture))
            for step, (_, picture, item) in enumerate(run[:-1], 1)
        ]
        return [*between, (run[-1][2], after)]

    return chain.from_iterable(parallel_map(filled, with_ends(), workers))


def _interpolate(
    before: Segmentation, thumbnail: np.ndarray, after: Segmentation, time: float
) -> Segmentation | None:
    """The labels of a frame between two keyframes, at `time` in 0..1; None if it must be segmented itself.

    A pixel that is like neither keyframe is called translucent, which leaves it to the key. A key cannot tell
    the subject from the room, so a frame with a room in view is never interpolated.
    """
    ends = before, after
    if any(
        end.color is None or np.count_nonzero(cv2.erode(end.room, np.ones((3, 3), np.uint8)) > 0.3)
        for end in ends
    ):
        return None
    picture = cv2.resize(thumbnail, before.screen.shape[::-1])
    (earlier, from_before), (later, from_after) = (_warped(end, picture) for end in ends)
    known = np.maximum(
        np.minimum(4 * np.maximum(earlier, later), 1), np.minimum(from_before[..., 2], from_after[..., 2])
    )
    if 1 - known.mean() > CHANGED:
        return None
    weights = (earlier + 1e-3) * (1 - time), (later + 1e-3) * time
    screen, room, solid, drawn = cv2.split(
        cv2.blendLinear(from_before, from_after, *(100 * w for w in weights))
    )
    screen, room, solid = screen * known, room * known, solid * known
    present = min(before.present, after.present)
    return Segmentation(picture, screen, room, 1 - screen - room - solid, solid, drawn, present)


def _warped(keyframe: Segmentation, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Moved onto the picture by optical flow: how like it the keyframe is, and its screen, room, solid,
    drawn."""
    ours, theirs = (
        cv2.convertScaleAbs(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), alpha=255)
        for rgb in (picture, keyframe.picture)
    )
    places = quick_flow(ours, theirs) + grid(picture.shape)
    misfit = cv2.transform(
        (picture - sample(keyframe.picture, places)) ** 2, np.full((1, 3), 1 / 3 / UNCHANGED**2)
    )
    return cv2.exp(-misfit), sample(
        cv2.merge([keyframe.screen, keyframe.room, keyframe.solid, keyframe.drawn]), places
    )
