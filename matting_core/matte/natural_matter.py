"""Mattes a masked subject on any background."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
import torch

from matting_core.matte.matte import Matte, empty_matte
from matting_core.matte.passes import with_hints
from matting_core.matte.temporal_filter import average_with_mirrored, filter_over_time
from matting_core.matte.trimap_matter import TrimapMatter
from matting_core.media.transfer import upload
from matting_core.media.yuv import Frame
from matting_core.models.natural import NaturalNetwork
from matting_core.models.networks import Networks
from matting_core.ops.regions import Crop, corners
from matting_core.ops.threads import parallel_map

CELLS = (2, 4, 6, 8, 12, 16)  # the sizes of cell that the network is run with, in pixels
BOX_CELLS = 150  # about how many of them lie along the side of a square as large as the subject's box
MARGIN, SNAP = 12, 8  # cells around that box; and the grid that it lies on, which is the encoder's stride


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
        return filter_over_time(parallel_map(lambda given: self.matte(*given), frames, workers), self.best)

    def matte(self, frame: Frame, mask: np.ndarray, excluded: np.ndarray | None = None) -> Matte:
        """The matte of one frame, with no regard to its neighbours."""
        (picture,) = upload([frame], self.networks.device)
        if not (mask > 0).any():
            return empty_matte(picture)
        crop, cell = _subject_box(mask, picture.shape)
        network = self.networks.get(NaturalNetwork).with_cell(cell)
        size = [-(-length // cell) for length in picture.shape[1::-1]]
        cells = tuple(slice(side.start // cell, side.stop // cell) for side in crop)
        guess = np.tanh(cv2.resize(mask, size)[cells] / 2)
        ruled_out = np.zeros_like(guess) if excluded is None else cv2.resize(excluded, size)[cells] > 1
        (hints,) = upload([np.dstack([guess, -1 * ruled_out]).astype(np.float32)], picture.device)
        part = with_hints(network, picture[crop], hints)
        if self.best:
            part = average_with_mirrored(part, with_hints(network, picture[crop].flip(1), hints.flip(1)))
        return _in_frame(part, picture, crop)


def _subject_box(mask: np.ndarray, shape: tuple[int, ...]) -> tuple[Crop, int]:
    """The part of a frame that the network is shown, and the size of its cells."""
    low, high = np.array(corners(mask > 0))[:, ::-1] * shape[:2]
    wanted = np.prod(high - low) ** 0.5 / BOX_CELLS
    cell = min(CELLS, key=lambda cell: abs(np.log(cell / wanted)))
    starts = np.maximum(low / cell - MARGIN, 0) // SNAP * SNAP * cell
    stops = np.ceil((high / cell + MARGIN) / SNAP) * SNAP * cell
    return tuple(map(slice, starts.astype(int).tolist(), stops.astype(int).tolist())), cell


def _in_frame(part: Matte, picture: torch.Tensor, crop: Crop) -> Matte:
    """The matte of a whole picture, which is empty but for the `part` in `crop`."""
    whole, (cell, known) = empty_matte(picture, part.grid.cell), part.grid
    foreground = picture.clone()
    whole.alpha[crop], foreground[crop] = part.alpha, part.foreground
    top, left = (side.start // cell for side in crop)
    rows, columns = (-(-length // cell) for length in part.alpha.shape)
    whole.grid.known[:, top : top + rows, left : left + columns] = known[:, :rows, :columns]
    return replace(whole, foreground=foreground)
