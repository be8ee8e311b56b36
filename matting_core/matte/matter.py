"""Frames in, mattes out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count, islice, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from matting_core.errors import InputError
from matting_core.matte.device import pick_device
from matting_core.matte.gate import keep_only, take_out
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


class Given(NamedTuple):
    number: int
    frame: np.ndarray
    kept: np.ndarray | None
    dropped: np.ndarray | None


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
        kept: Iterable[np.ndarray] | None = None,
        dropped: Iterable[np.ndarray] | None = None,
    ) -> Iterator[Matte]:
        """Mattes of consecutive screen frames, of which the first has the index `first`.

        Only the object of the `kept` masks stays, and that of the `dropped` masks goes.
        """
        if self.network.layout == "paper":
            raise InputError(
                "weights in the paper's layout need a trimap or a mask; they cannot key a screen"
            )
        none: Iterable[np.ndarray | None] = repeat(None)
        given = map(Given, count(first), frames, kept or none, dropped or none)
        batches = in_lanes(partial(self._key_batch, setups), self._batches(given), lanes)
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
            height, width = given.frame.shape[:2]
            size = min(16, BATCH_PIXELS[self.device.type] // (height * width))
            yield [given, *islice(frames, max(0, size - 1))]

    def _key_batch(self, known: Sequence[Setup], batch: list[Given]) -> list[Matte]:
        pictures = [self._upload(given.frame) for given in batch]
        setups = [setup_of(given.frame, given.number, known) for given in batch]
        if batch[0].kept is not None:  # the subject may reach beyond the screen
            setups = [replace(setup, outline=()) for setup in setups]
        mattes = on_screen(self.network, pictures, setups, self.despill)
        if self.best:
            setups = [replace(setup, outline=tuple((1 - x, y) for x, y in setup.outline)) for setup in setups]
            mirrored = on_screen(
                self.network, [picture.flip(1) for picture in pictures], setups, self.despill
            )
            mattes = list(map(with_mirrored, mattes, mirrored))
        return list(map(self._pick, mattes, batch))

    def _pick(self, matte: Matte, given: Given) -> Matte:
        if given.kept is not None:
            matte = keep_only(matte, given.kept, partial(self._cut_out, given.frame, given.kept))
        return matte if given.dropped is None else take_out(matte, given.dropped)

    def _upload(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(self.device)
