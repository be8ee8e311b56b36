"""Consecutive frames with no screen: keyframes are solved, and the frames between are interpolated."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from matting_core.matte.natural.interpolation import interpolate
from matting_core.matte.natural.low_resolution import LowResMatte, reduced
from matting_core.media.yuv import Frame
from matting_core.ops.batches import keyframe_runs
from matting_core.ops.threads import parallel_map, peek


class MaskedFrame(NamedTuple):
    number: int
    frame: Frame
    mask: np.ndarray


Run = tuple[list[MaskedFrame], LowResMatte]  # frames, and the last one's matte


def low_res_mattes(
    frames: Iterable[MaskedFrame],
    solve: Callable[[np.ndarray, np.ndarray], LowResMatte],
    side: int,
    stride: int,
    workers: int,
) -> Iterator[tuple[Frame, LowResMatte]]:
    """Each frame with its matte, about `side` long. The keyframes are the first frame, the last, and those
    whose numbers are multiples of `stride`."""

    def solve_last(run: list[MaskedFrame]) -> Run:
        return run, solve(reduced(run[-1].frame, side), run[-1].mask)

    def fill(pair: tuple[Run, Run]) -> list[tuple[Frame, LowResMatte]]:
        (_, before), (run, after) = pair
        views = [(reduced(frame, side), mask) for _, frame, mask in run[:-1]]
        between = interpolate(before, views, after, solve)
        return [(masked.frame, small) for masked, small in zip(run, [*between, after], strict=True)]

    opening, solved = peek(parallel_map(solve_last, keyframe_runs(frames, stride), workers))
    return chain.from_iterable(parallel_map(fill, pairwise(chain(iter(opening), solved)), workers))
