"""Watch a chunk's mattes go by: score every frame, and keep a picture of the worst."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from matting_core.matte.matte import Matte
from matting_core.media.color import to_depth
from matting_core.media.transfer import download
from matting_core.ops.batches import LARGEST
from matting_core.ops.device import PROFILES
from matting_core.quality.contact_sheet import contact_row
from matting_core.quality.faults import EMPTY, SIDE, FaultMeter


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
        self._waiting: list[tuple[int, Matte]] = []

    def add(self, index: int, matte: Matte) -> None:
        """Frames on an accelerator are fetched several at a time."""
        self._waiting.append((index, matte))
        if (
            index in self._ends
            or len(self._waiting) == LARGEST
            or not PROFILES[matte.alpha.device.type].accelerator
        ):
            batch, self._waiting = self._waiting, []
            pictures = _pixels([_thinned(seen.picture) for _, seen in batch])
            alphas = _pixels([_thinned(seen.alpha) for _, seen in batch])
            for seen, picture, alpha in zip(batch, pictures, alphas, strict=True):
                self._score(*seen, picture, alpha)

    def _score(self, index: int, matte: Matte, picture: np.ndarray, alpha: np.ndarray) -> None:
        scores = self._meter.measure(picture, alpha, matte.rough, matte.cutaway, matte.keep)
        self.scores.append([round(score, 2) for score in scores])
        # Among faultless frames, show the one with most of the subject in it rather than a slate.
        rank = max(scores[:EMPTY]) + 1e-3 * float(alpha.mean()) / 255
        if self._worst is None or rank > self._worst[0]:
            self._worst = rank, index, matte
        if index in self._ends:
            (_, shown, matte), self._worst = self._worst, None
            panels = [_pixels([panel])[0] for panel in (matte.picture, matte.trimap(), matte.alpha)]
            self.rows[shown] = contact_row([*panels, self._composite(shown, matte)], self._aspect)


def score_frame(meter: FaultMeter, matte: Matte) -> list[float]:
    """The scores that an `Inspector` would give."""
    (picture,), (alpha,) = _pixels([_thinned(matte.picture)]), _pixels([_thinned(matte.alpha)])
    return meter.measure(picture, alpha, matte.rough, matte.cutaway, matte.keep)


def _thinned(pixels: torch.Tensor) -> torch.Tensor:
    step = -(-max(pixels.shape[:2]) // SIDE)
    return pixels[::step, ::step]


def _pixels(tensors: Sequence[torch.Tensor]) -> list[np.ndarray]:
    return [to_depth(np.ascontiguousarray(pixels), np.uint8) for pixels in download(tensors)]
