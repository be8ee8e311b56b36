"""Mattes a masked subject on any background."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from typing import NamedTuple

import cv2
import numpy as np
from torch import Tensor

from matting_core.matte.averaging import (
    average_with_mirrored,
    mix,
)
from matting_core.matte.matte import Matte, empty_matte
from matting_core.matte.passes import with_hints
from matting_core.matte.temporal_filter import LARGE, filter_over_time
from matting_core.matte.trimap import predict_trimap
from matting_core.matte.trimap_matter import TrimapMatter
from matting_core.matte.workers import matte_batches
from matting_core.media.transfer import upload
from matting_core.media.yuv import Frame
from matting_core.models.natural import NaturalNetwork
from matting_core.models.networks import Networks
from matting_core.models.tiramisu import TrimapNetwork
from matting_core.ops.batches import Batcher
from matting_core.ops.levels import ramp, white
from matting_core.ops.masks import logit
from matting_core.ops.regions import Crop, corners, distance_to

CELLS = (2, 4, 6, 8, 12, 16)  # the sizes of cell that the network is run with, in pixels
SUBJECT_CELLS, BOX_CELLS = 13_000, 45_000  # about how many cover the subject, and at most its box
FEWER_CELLS = 9_000  # cover it at `fast` in a large frame, whose pixels leave less time for the network
SPREAD = 3  # pixels of a mask over which its doubt is spread, since a tracker is too sure next to its edge
DEEP = (6, 14)  # cells inside a mask's edge: where its doubt starts not to count, and where it does not
LARGER_SHARE = 0.4  # the weight of the larger network at `best`
MARGIN, SNAP = 16, 8  # cells around that box; and the grid that it lies on, which is the encoder's stride


class MaskedFrame(NamedTuple):
    """Masks are logits at any size."""

    frame: Frame
    mask: np.ndarray
    excluded: np.ndarray | None = None  # surely no part of the subject, however much it looks like one


@dataclass(frozen=True)
class NaturalMatter:
    networks: Networks
    best: bool
    trimap_matter: TrimapMatter

    def mattes(self, frames: Iterable[MaskedFrame], workers: int = 1) -> Iterator[Matte]:
        """The mattes of consecutive frames."""
        singly = Batcher(self.networks.device, (1, 1), largest=1)  # each frame's box has a size of its own
        mattes = matte_batches(lambda batch: list(starmap(self.matte, batch)), frames, singly, workers)
        return filter_over_time(mattes, self.best)

    def matte(self, frame: Frame | Tensor, mask: np.ndarray, excluded: np.ndarray | None = None) -> Matte:
        """The matte of one frame, with no regard to its neighbours."""
        picture = frame if isinstance(frame, Tensor) else upload([frame], self.networks.device)[0]
        if not (mask > 0).any():
            return empty_matte(picture)
        crop, cell = _subject_box(mask, picture.shape, self.best)
        hints = _hints(mask, excluded, picture.shape, crop, cell)
        network, part = self.networks.get(NaturalNetwork).with_cell(cell), picture[crop]
        matte = with_hints(network, part, hints)
        if self.best:
            mirrored = with_hints(network, part.flip(1), hints[:, ::-1])
            matte = self._with_larger_network(average_with_mirrored(matte, mirrored))
        return _in_frame(matte, picture, crop)

    def _with_larger_network(self, matte: Matte) -> Matte:
        """Averaged with what the larger network finds in a trimap around it. That one resolves finer hair but
        knows no real subjects, so it has no say where the two flatly disagree."""
        picture, top = matte.picture.cpu().numpy(), white(matte.alpha)
        mask = logit(cv2.blur(matte.alpha.cpu().numpy() / np.float32(top), (5, 5)))
        other = self.trimap_matter.solve(
            picture, predict_trimap(self.networks.get(TrimapNetwork), picture, mask)
        )
        difference = (other.alpha.float() - matte.alpha) / top
        return mix(matte, other, LARGER_SHARE * (1 - difference.square()).square())


def _hints(
    mask: np.ndarray, excluded: np.ndarray | None, shape: Sequence[int], crop: Crop, cell: int
) -> np.ndarray:
    """hxwx2 on the cells of a frame's `crop`: the planes of `models.natural.Hints`."""
    size = [-(-length // cell) for length in shape[1::-1]]
    cells = tuple(slice(side.start // cell, side.stop // cell) for side in crop)
    guess = np.tanh(mask / 2)
    guess = cv2.resize(guess * cv2.GaussianBlur(np.abs(guess), (0, 0), SPREAD), size)[cells]
    guess = np.maximum(guess, ramp(distance_to(guess <= 0), *DEEP) - (guess <= 0))
    ruled_out = np.zeros_like(guess) if excluded is None else cv2.resize(excluded, size)[cells] > 1
    return np.dstack([guess, -1 * ruled_out]).astype(np.float32)


def _subject_box(mask: np.ndarray, shape: Sequence[int], best: bool = False) -> tuple[Crop, int]:
    """The part of a frame that the network is shown, and the size of its cells."""
    low, high = np.array(corners(mask > 0))[:, ::-1] * shape[:2]
    # The area changes less than the box as limbs move, and a change of cell shows as a flicker.
    area, box = (mask > 0).mean() * shape[0] * shape[1], np.prod(high - low)
    covering = FEWER_CELLS if shape[0] * shape[1] > LARGE and not best else SUBJECT_CELLS
    wanted = max(area / covering, box / BOX_CELLS) ** 0.5
    cell = min(CELLS, key=lambda cell: abs(np.log(cell / wanted)))
    starts = np.maximum(low / cell - MARGIN, 0) // SNAP * SNAP * cell
    stops = np.ceil((high / cell + MARGIN) / SNAP) * SNAP * cell
    return tuple(map(slice, starts.astype(int).tolist(), stops.astype(int).tolist())), cell


def _in_frame(part: Matte, picture: Tensor, crop: Crop) -> Matte:
    """The matte of a whole picture, which is empty but for the `part` in `crop`."""
    whole, (cell, known) = empty_matte(picture, part.grid.cell), part.grid
    foreground = picture.clone()
    whole.alpha[crop], foreground[crop] = part.alpha, part.foreground
    top, left = (side.start // cell for side in crop)
    rows, columns = (-(-length // cell) for length in part.alpha.shape)
    whole.grid.known[:, top : top + rows, left : left + columns] = known[:, :rows, :columns]
    return replace(whole, foreground=foreground)
