"""Frames in, mattes out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.errors import InputError
from matting_core.matte import checkpoint
from matting_core.matte.despill import excess, limit_axes
from matting_core.matte.device import pick_device, precision
from matting_core.matte.matte import Matte
from matting_core.matte.network import Network
from matting_core.matte.solve import Plan, solve
from matting_core.matte.steady import Moment, steady
from matting_core.matte.tiles import pad
from matting_core.subject.outline import draw_outline
from matting_core.subject.shots import Shot, shot_of
from matting_core.trimap.cells import Cells, white
from matting_core.trimap.screen import given_seeds, ramp, screen_seeds

CONTEXT = 1  # a matte depends on this many frames on either side
QUALITIES = ("fast", "best")
BATCH_PIXELS = {"cpu": 2**21, "mps": 2**23, "cuda": 2**25}
DIMMEST = 0.3  # a darker screen, as in a fade, is brightened to this for the network
SPILL_FLOOR = 0.004  # less than this is left alone, so that most of a subject keeps its exact colour
SURE = (0.4, 0.7)  # the belief at which a cell starts to be settled, and at which it wholly is


class Matter:
    """Mattes frames: HxWx3 RGB arrays, uint8 or float32."""

    def __init__(
        self,
        *,
        quality: str = "fast",
        device: str = "auto",
        weights: Path | None = None,
        despill: float = 1.0,
    ) -> None:
        if quality not in QUALITIES:
            raise InputError(f"unknown quality {quality!r}; choose from {', '.join(QUALITIES)}")
        self.device, self.weights, self.despill = pick_device(device), weights, despill
        self.network = self._network(quality)

    def key(self, frames: Iterable[np.ndarray], shots: Sequence[Shot], first: int = 0) -> Iterator[Matte]:
        """Mattes of consecutive screen frames, of which the first has the index `first`."""
        if self.network.layout == "paper":
            raise InputError(
                "weights in the paper's layout need a trimap or a mask; they cannot key a screen"
            )
        return steady(self._moments(iter(frames), shots, first))

    @torch.no_grad()
    def solve(self, frame: np.ndarray, trimap: np.ndarray, *, refine: bool = True) -> Matte:
        """The matte of a still on any background, from an HxW uint8 trimap of 0, 128 and 255."""
        network = self._network("best")  # the fast network knows only screens
        if network.layout == "fast":
            raise InputError(
                "weights in the fast layout only key screens; a trimap or a mask needs the best layout"
            )
        picture, given = self._upload(frame), self._upload(trimap)
        padded, cells = _reduce(network, [picture])
        seeds = given_seeds(pad([given[..., None]], network.tile, 0).permute(0, 3, 1, 2) / 255, network.cell)
        coarse = network.coarse(cells, seeds)
        # The user's word is final, so cells are settled only well inside it; elsewhere the network may settle them.
        told = torch.cat([seeds.empty, seeds.solid], 1) == 1
        inner = -F.max_pool2d(-told.float(), 3, 1, 1)
        known = torch.maximum(inner, _settled(coarse.trimap) * (1 - F.max_pool2d(inner.flip(1), 3, 1, 1)))
        no_spill = torch.cat([coarse.spill, coarse.limit], 1)
        plan = Plan(
            known, no_spill, coarse.limit > 0, coarse.guide, 1 + seeds.key[:, :1], limit_axes(seeds.key)
        )
        alpha, foreground = solve(network, padded, plan, refine)
        matte = _matte(picture, alpha[0], foreground[0], network.cell, known[0], coarse.plate[0])
        obeyed = matte.alpha.masked_fill(given == 0, 0).masked_fill(given == 255, white(picture))
        return replace(
            matte, alpha=obeyed, foreground=picture.where((given == 255)[..., None], matte.foreground)
        )

    def _moments(self, frames: Iterator[np.ndarray], shots: Sequence[Shot], index: int) -> Iterator[Moment]:
        for frame in frames:
            count = min(16, BATCH_PIXELS[self.device.type] // (frame.shape[0] * frame.shape[1]))
            batch = [frame, *islice(frames, max(0, count - 1))]
            yield from self._key_batch(batch, [shot_of(f, index + i, shots) for i, f in enumerate(batch)])
            index += len(batch)

    @torch.no_grad()
    def _key_batch(self, frames: list[np.ndarray], shots: list[Shot]) -> list[Moment]:
        network, pictures = self.network, [self._upload(frame) for frame in frames]
        padded, cells = _reduce(network, pictures)
        seeds = screen_seeds(
            cells, torch.tensor([shot.color for shot in shots], device=self.device)[..., None, None]
        )
        gain = (DIMMEST / seeds.key.amax(1, keepdim=True)).clamp(1, 8)
        cells = Cells(*((part * gain).clamp_(max=1) for part in cells))
        coarse = network.coarse(cells, seeds._replace(key=seeds.key * gain))

        known = _settled(coarse.trimap)
        rows, columns = (-(-length // network.cell) for length in frames[0].shape[:2])
        for (empty, solid), shot in zip(known, shots, strict=True):
            if shot.outline:
                inside = self._upload(draw_outline(shot.outline, rows, columns))
                beyond = ~pad([inside[..., None]], network.tile // network.cell, 0)[0, ..., 0]
                empty.masked_fill_(beyond, 1), solid.masked_fill_(beyond, 0)
        spill = (coarse.spill - SPILL_FLOOR).relu_() * (self.despill / gain)
        limit, axes = ramp(coarse.limit, 0.1, 0.9) * self.despill, limit_axes(seeds.key)
        spilt = torch.maximum(spill.amax(1, keepdim=True), excess(cells.mean, axes) * limit - SPILL_FLOOR) > 0
        plan = Plan(known, torch.cat([spill, limit], 1), spilt, coarse.guide, gain, axes)
        alpha, foreground = solve(network, padded, plan)
        looks = cells.mean if network.cell <= 4 else cells.samples
        return [
            Moment(_matte(picture, a, colour, network.cell, sure, plate), a[None], look[None])
            for picture, a, colour, sure, plate, look in zip(
                pictures, alpha, foreground, known, coarse.plate / gain, looks, strict=True
            )
        ]

    def _network(self, quality: str) -> Network:
        path = self.weights or checkpoint.SHIPPED / f"{quality}.safetensors"
        return _load(path, path.stat().st_mtime_ns if path.exists() else 0, self.device)

    def _upload(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.require(array, requirements="CW")).to(self.device)


@lru_cache(maxsize=4)
def _load(path: Path, modified: int, device: torch.device) -> Network:
    """`modified` is there so that a file that was replaced is read again."""
    network = checkpoint.load(path).requires_grad_(False)
    return network.to(device, precision(device), memory_format=torch.channels_last)  # type: ignore[call-overload]


def _reduce(network: Network, pictures: list[Tensor]) -> tuple[Tensor, Cells]:
    halo = network.refine.halo
    padded = pad(pictures, network.tile, halo)
    return padded, Cells(*(part.clamp_(0, 1) for part in network.cells(padded[:, halo:-halo, halo:-halo])))


def _settled(logits: Tensor) -> Tensor:
    return ramp(logits.softmax(1)[:, ::2], *SURE)


def _matte(
    picture: Tensor, alpha: Tensor, foreground: Tensor, cell: int, known: Tensor, plate: Tensor
) -> Matte:
    height, width = picture.shape[:2]
    return Matte(picture, alpha[:height, :width, 0], foreground[:height, :width], cell, known, plate)
