"""Batches of examples that are drawn on the CPU, at the pace of the device that learns from them."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import count

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

REPEAT_AFTER = 50  # batches


def batches(
    draw: Callable[[int], Sequence[np.ndarray]], first: int, device: torch.device
) -> Iterator[list[Tensor]]:
    """`draw(first)`, `draw(first + 1)` and so on, as tensors on the device. Each array is NxHxWxC.

    A GPU learns faster than all the cores can draw, so it is shown each batch again later, mirrored.
    """
    forked = device.type == "cuda" and sys.platform == "linux"  # the workers share the pictures by forking
    if forked:
        cv2.setNumThreads(1)  # its threads do not survive a fork
    loader = DataLoader(
        _Drawn(draw),
        batch_size=None,
        sampler=count(first),
        num_workers=torch.get_num_threads() if forked else 0,
        multiprocessing_context="fork" if forked else None,
        pin_memory=forked,
        generator=torch.Generator(),  # or it would draw from the seed of the step
    )
    shown: deque[list[Tensor]] = deque()
    for drawn in loader:
        yield (batch := [part.to(device, non_blocking=forked) for part in drawn])
        if device.type != "cpu":
            shown.append(batch)
        if len(shown) > REPEAT_AFTER:
            yield [part.flip(2) for part in shown.popleft()]


class _Drawn(Dataset[list[np.ndarray]]):
    def __init__(self, draw: Callable[[int], Sequence[np.ndarray]]) -> None:
        self.draw = draw

    def __getitem__(self, index: int) -> list[np.ndarray]:
        return list(self.draw(index))
