"""Consecutive frames with no screen: every few are solved, and those between are carried or solved."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, islice, pairwise
from typing import NamedTuple

import numpy as np

from matting_core.matte.natural.interpolation import fill_in
from matting_core.matte.natural.low_resolution import Sketch, reduced
from matting_core.media.yuv import Frame
from matting_core.ops.threads import in_lanes, peek


class Masked(NamedTuple):
    number: int
    frame: Frame
    mask: np.ndarray


Run = tuple[list[Masked], Sketch]  # frames, and the last one's sketch


def sketches(
    frames: Iterable[Masked],
    solve: Callable[[np.ndarray, np.ndarray], Sketch],
    side: int,
    stride: int,
    lanes: int,
) -> Iterator[tuple[Frame, Sketch]]:
    """The first and last frames are solved, and those whose numbers are multiples of `stride`."""

    def solve_last(run: list[Masked]) -> Run:
        return run, solve(reduced(run[-1].frame, side), run[-1].mask)

    def fill(pair: tuple[Run, Run]) -> list[tuple[Frame, Sketch]]:
        (_, before), (run, after) = pair
        between = fill_in(before, [(reduced(frame, side), mask) for _, frame, mask in run[:-1]], after, solve)
        return [(masked.frame, small) for masked, small in zip(run, [*between, after], strict=True)]

    rest = iter(frames)
    others = (list(run) for _, run in groupby(rest, lambda masked: -masked.number // stride))
    opening, solved = peek(in_lanes(solve_last, chain(([first] for first in islice(rest, 1)), others), lanes))
    return chain.from_iterable(in_lanes(fill, pairwise(chain(iter(opening), solved)), lanes))
