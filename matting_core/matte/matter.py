"""Frames in, mattes out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from matting_core.errors import InputError
from matting_core.matte.device import pick_device
from matting_core.matte.gate import gate
from matting_core.matte.lanes import in_lanes
from matting_core.matte.matte import Matte
from matting_core.matte.natural import cut_out, reduced
from matting_core.matte.passes import on_screen, with_trimap
from matting_core.matte.steady import along_motion, steady, where_still, with_mirrored
from matting_core.networks import Networks
from matting_core.subject.screen import Color
from matting_core.subject.setups import Setup, setup_behind, setup_of
from matting_core.trimap.band import TrimapNetwork, trimap_around

CONTEXT = 1  # a matte depends on this many frames on either side
QUALITIES = ("fast", "best")
BATCH_PIXELS = {"cpu": 2**20, "mps": 2**22, "cuda": 2**24}
# With no screen: about how long a frame's longer side is for the matting network, and for the trimap network.
SIDES = {"fast": (600, 384), "best": (2048, 512)}

Given = tuple[int, np.ndarray, np.ndarray | None]  # a frame's index, the frame and its mask


class Matter:
    """Mattes frames: HxWx3 RGB arrays, uint8 or float32. Masks are logits at any size.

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
        self.device, self.quality, self.despill = pick_device(device), quality, despill
        self.networks = Networks(self.device, weights)
        self.best, self.network = quality == "best", self.networks.matting(quality)

    def key(
        self,
        frames: Iterable[np.ndarray],
        setups: Sequence[Setup],
        first: int = 0,
        lanes: int = 1,
        masks: Iterable[np.ndarray] | None = None,
        kept: bool = True,
    ) -> Iterator[Matte]:
        """Mattes of consecutive screen frames, of which the first has the index `first`.

        With `masks`, only their object is kept; or, if not `kept`, all but it.
        """
        if self.network.layout == "paper":
            raise InputError(
                "weights in the paper's layout need a trimap or a mask; they cannot key a screen"
            )
        pairs = zip(frames, repeat(None) if masks is None else masks, strict=False)
        given = ((index, *pair) for index, pair in enumerate(pairs, first))
        batches = in_lanes(partial(self._key_batch, setups, kept), self._batches(given), lanes)
        return self._steady(chain.from_iterable(batches))

    def cut_out(
        self, frames: Iterable[np.ndarray], masks: Iterable[np.ndarray], lanes: int = 1
    ) -> Iterator[Matte]:
        """Mattes of the masks' object on consecutive frames with any background."""
        return self._steady(
            in_lanes(lambda pair: self._cut_out(*pair), zip(frames, masks, strict=False), lanes)
        )

    def solve(
        self, frame: np.ndarray, trimap: np.ndarray, *, refine: bool = True, screen: Color | None = None
    ) -> Matte:
        """The matte of one frame on any background, from an HxW uint8 trimap of 0, 128 and 255."""
        matte, network = self._solve(frame, trimap, refine), self.networks.matting("best")
        setup = setup_behind(frame, trimap == 0, screen) if network.layout != "paper" else None
        if setup is None:
            return matte
        # On a screen the trimap decides alpha, and the key gives the colour wherever it sees the same thing.
        (keyed,) = on_screen(network, [matte.picture], [setup], self.despill)
        agreed = (keyed.alpha > matte.alpha / 3)[..., None]
        return replace(matte, foreground=keyed.foreground.where(agreed, matte.foreground))

    def trimap(self, frame: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return trimap_around(self.networks.get(TrimapNetwork), frame, mask, SIDES[self.quality][1])

    def _cut_out(self, frame: np.ndarray, mask: np.ndarray) -> Matte:
        small = reduced(frame, SIDES[self.quality][0])
        return cut_out(self._solve, frame, small, self.trimap(small, mask), mask, self.device)

    def _solve(self, frame: np.ndarray, trimap: np.ndarray, refine: bool = True) -> Matte:
        network = self.networks.matting("best")  # the fast network knows only screens
        if network.layout == "fast":
            raise InputError(
                "weights in the fast layout only key screens; any other background needs the best layout"
            )
        picture, given = self._upload(frame), self._upload(trimap)
        matte = with_trimap(network, picture, given, refine)
        if self.best:
            matte = with_mirrored(matte, with_trimap(network, picture.flip(1), given.flip(1), refine))
        return matte

    def _steady(self, mattes: Iterable[Matte]) -> Iterator[Matte]:
        return steady(mattes, along_motion if self.best else where_still)

    def _batches(self, frames: Iterator[Given]) -> Iterator[list[Given]]:
        for given in frames:
            height, width = given[1].shape[:2]
            count = min(16, BATCH_PIXELS[self.device.type] // (height * width))
            yield [given, *islice(frames, max(0, count - 1))]

    def _key_batch(self, known: Sequence[Setup], kept: bool, batch: list[Given]) -> list[Matte]:
        pictures = [self._upload(frame) for _, frame, _ in batch]
        setups = [setup_of(frame, index, known) for index, frame, _ in batch]
        if kept and batch[0][2] is not None:  # the subject may reach beyond the screen
            setups = [replace(setup, outline=()) for setup in setups]
        mattes = on_screen(self.network, pictures, setups, self.despill)
        if self.best:
            setups = [replace(setup, outline=tuple((1 - x, y) for x, y in setup.outline)) for setup in setups]
            mirrored = on_screen(
                self.network, [picture.flip(1) for picture in pictures], setups, self.despill
            )
            mattes = list(map(with_mirrored, mattes, mirrored))
        return [
            matte if mask is None else gate(matte, mask, kept, partial(self._cut_out, frame, mask))
            for matte, (_, frame, mask) in zip(mattes, batch, strict=True)
        ]

    def _upload(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(self.device)
