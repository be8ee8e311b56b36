"""Frames in, mattes out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from matting_core.errors import InputError
from matting_core.matte import checkpoint
from matting_core.matte.device import pick_device, precision
from matting_core.matte.lanes import in_lanes
from matting_core.matte.matte import Matte
from matting_core.matte.network import Network
from matting_core.matte.passes import on_screen, with_trimap
from matting_core.matte.steady import along_motion, steady, where_still, with_mirrored
from matting_core.subject.shots import Shot, shot_behind, shot_of

CONTEXT = 1  # a matte depends on this many frames on either side
QUALITIES = ("fast", "best")
BATCH_PIXELS = {"cpu": 2**20, "mps": 2**22, "cuda": 2**24}

Numbered = tuple[int, np.ndarray]


class Matter:
    """Mattes frames: HxWx3 RGB arrays, uint8 or float32.

    `best` has the larger network, asks it about each frame's mirror image too, and follows motion.
    """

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
        self.best, self.network = quality == "best", self._network(quality)

    def key(
        self, frames: Iterable[np.ndarray], shots: Sequence[Shot], first: int = 0, lanes: int = 1
    ) -> Iterator[Matte]:
        """Mattes of consecutive screen frames, of which the first has the index `first`."""
        if self.network.layout == "paper":
            raise InputError(
                "weights in the paper's layout need a trimap or a mask; they cannot key a screen"
            )
        batches = in_lanes(partial(self._key_batch, shots), self._batches(enumerate(frames, first)), lanes)
        return steady(chain.from_iterable(batches), along_motion if self.best else where_still)

    def solve(self, frame: np.ndarray, trimap: np.ndarray, *, refine: bool = True) -> Matte:
        """The matte of a still on any background, from an HxW uint8 trimap of 0, 128 and 255."""
        network = self._network("best")  # the fast network knows only screens
        if network.layout == "fast":
            raise InputError(
                "weights in the fast layout only key screens; a trimap or a mask needs the best layout"
            )
        picture, given = self._upload(frame), self._upload(trimap)
        matte = with_trimap(network, picture, given, refine)
        if self.best:
            matte = with_mirrored(matte, with_trimap(network, picture.flip(1), given.flip(1), refine))
        shot = shot_behind(frame, trimap == 0) if network.layout != "paper" else None
        if shot is None:
            return matte
        # On a screen the trimap decides alpha, and the key gives the colour wherever it sees the same thing.
        (keyed,) = on_screen(network, [picture], [shot], self.despill)
        agreed = (keyed.alpha > matte.alpha / 3)[..., None]
        return replace(matte, foreground=keyed.foreground.where(agreed, matte.foreground))

    def _batches(self, frames: Iterator[Numbered]) -> Iterator[list[Numbered]]:
        for index, frame in frames:
            count = min(16, BATCH_PIXELS[self.device.type] // (frame.shape[0] * frame.shape[1]))
            yield [(index, frame), *islice(frames, max(0, count - 1))]

    def _key_batch(self, known: Sequence[Shot], batch: list[Numbered]) -> list[Matte]:
        pictures = [self._upload(frame) for _, frame in batch]
        shots = [shot_of(frame, index, known) for index, frame in batch]
        mattes = on_screen(self.network, pictures, shots, self.despill)
        if not self.best:
            return mattes
        shots = [replace(shot, outline=tuple((1 - x, y) for x, y in shot.outline)) for shot in shots]
        mirrored = on_screen(self.network, [picture.flip(1) for picture in pictures], shots, self.despill)
        return list(map(with_mirrored, mattes, mirrored))

    def _network(self, quality: str) -> Network:
        path = self.weights or checkpoint.SHIPPED / f"{quality}.safetensors"
        return _load(path, path.stat().st_mtime_ns if path.exists() else 0, self.device)

    def _upload(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(self.device)


@lru_cache(maxsize=4)
def _load(path: Path, modified: int, device: torch.device) -> Network:
    """`modified` is there so that a file that was replaced is read again."""
    network = checkpoint.load(path).requires_grad_(False)
    return network.to(device, precision(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
