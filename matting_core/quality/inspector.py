"""Watch a chunk's mattes go by: score every frame, and keep a picture of the worst."""

from collections.abc import Callable

import numpy as np
import torch

from matting_core.matte.matte import Matte
from matting_core.quality.faults import SIDE, FaultMeter
from matting_core.quality.sheet import contact_row


class Inspector:
    """`frames` is cut into `parts`, and each part's worst frame gets a row of the contact sheet."""

    def __init__(
        self, frames: range, parts: int, composite: Callable[[int, Matte], np.ndarray], aspect: float
    ) -> None:
        self.scores: list[list[float]] = []
        self.rows: dict[int, bytes] = {}
        self._ends = {frames[-(-len(frames) * (part + 1) // parts) - 1] for part in range(parts)}
        self._composite, self._aspect, self._meter = composite, aspect, FaultMeter()
        self._worst: tuple[float, int, Matte] | None = None

    def see(self, index: int, matte: Matte) -> None:
        step = -(-max(matte.alpha.shape) // SIDE)
        alpha = _pixels(matte.alpha[::step, ::step])
        scores = self._meter.measure(_pixels(matte.picture[::step, ::step]), alpha)
        self.scores.append([round(score, 2) for score in scores])
        # Among faultless frames, show the one with most of the subject in it rather than a slate.
        rank = max(scores) + 1e-3 * float(alpha.mean()) / 255
        if self._worst is None or rank > self._worst[0]:
            self._worst = rank, index, matte
        if index in self._ends:
            (_, shown, matte), self._worst = self._worst, None
            panels = [_pixels(panel) for panel in (matte.picture, matte.trimap(), matte.alpha)]
            self.rows[shown] = contact_row([*panels, self._composite(shown, matte)], self._aspect)


def _pixels(tensor: torch.Tensor) -> np.ndarray:
    if tensor.is_floating_point():
        tensor = (tensor.clamp(0, 1) * 255).round().to(torch.uint8)
    return tensor.contiguous().cpu().numpy()
