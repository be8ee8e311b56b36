"""Watch a chunk's mattes go by: score every frame, and keep a picture of the worst."""

from collections.abc import Callable

import numpy as np
import torch

from matting_core.matte.matter import Matte
from matting_core.quality.faults import SIDE, FaultMeter
from matting_core.quality.sheet import contact_row


class Inspector:
    def __init__(self) -> None:
        self.scores: list[list[float]] = []
        self._meter = FaultMeter()
        self._worst: tuple[float, int, Matte] | None = None

    def see(self, index: int, matte: Matte) -> None:
        step = -(-max(matte.alpha.shape) // SIDE)
        scores = self._meter.measure(
            _pixels(matte.picture[::step, ::step]), _pixels(matte.alpha[::step, ::step])
        )
        self.scores.append([round(score, 2) for score in scores])
        # Among faultless frames, show the one with most of the subject in it rather than a slate.
        rank = max(scores) + 1e-3 * float(_pixels(matte.alpha[:: 4 * step, :: 4 * step]).mean()) / 255
        if self._worst is None or rank > self._worst[0]:
            self._worst = rank, index, matte

    def worst(self, composite: Callable[[int, Matte], np.ndarray], aspect: float) -> tuple[int, bytes]:
        """The worst frame's index, and its row of a contact sheet."""
        assert self._worst is not None
        _, index, matte = self._worst
        panels = matte.picture, matte.trimap(), matte.alpha
        return index, contact_row([*map(_pixels, panels), composite(index, matte)], aspect)


def _pixels(tensor: torch.Tensor) -> np.ndarray:
    if tensor.is_floating_point():
        tensor = (tensor.clamp(0, 1) * 255).round().to(torch.uint8)
    return tensor.contiguous().cpu().numpy()
