"""Frames in, mattes out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from matting_core.errors import InputError
from matting_core.matte.mask_selection import keep_only, take_out
from matting_core.matte.matte import Matte
from matting_core.matte.natural.keyframes import Masked, sketches
from matting_core.matte.natural.low_resolution import Sketch, at_full_size, reduced, sketch
from matting_core.matte.passes import on_screen, with_trimap
from matting_core.matte.temporal_filter import steady, with_mirrored
from matting_core.matte.trimap import trimap_around
from matting_core.media.transfer import upload
from matting_core.media.yuv import Frame
from matting_core.models.networks import Networks
from matting_core.models.tiramisu import TrimapNetwork
from matting_core.ops.batches import Batcher
from matting_core.ops.device import PACES, pick_device
from matting_core.ops.threads import in_lanes, peek
from matting_core.screen.detection import Color
from matting_core.screen.setups import Setup, setup_behind, setup_of

CONTEXT = 1  # on a screen, a matte depends on this many frames on either side
STRIDE = 4  # the most that `MattingEngine.stride` gives
QUALITIES = ("fast", "best")
# With no screen: about how long a frame's longer side is for the matting network, and for the trimap network.
SIDES = {"fast": (600, 384), "best": (2048, 512)}


class Given(NamedTuple):
    number: int
    frame: Frame
    kept: np.ndarray | None
    dropped: np.ndarray | None


class MattingEngine:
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
        frames: Iterable[Frame],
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
        head, given = peek(map(Given, count(first), frames, kept or none, dropped or none))
        batcher = Batcher(self.device, head[0].frame.shape if head else (1, 1))
        return steady(batcher.map(partial(self._key_batch, setups), given, lanes), self.best, batcher)

    def cut_out(
        self, frames: Iterable[Frame], masks: Iterable[np.ndarray], first: int = 0, lanes: int = 1
    ) -> Iterator[Matte]:
        """Mattes of the masks' object on consecutive frames with any background."""
        head, given = peek(map(Masked, count(first), frames, masks))
        if not head:
            return iter(())
        deep = isinstance(head[0].frame, np.ndarray) and head[0].frame.dtype != np.uint8
        small = sketches(given, self._sketch, SIDES[self.quality][0], self.stride(deep), lanes)
        mattes = in_lanes(lambda pair: at_full_size(*pair, self.device), small, lanes)
        return steady(mattes, self.best, Batcher(self.device, head[0].frame.shape))

    def stride(self, deep: bool) -> int:
        """With no screen, one frame in so many is always solved, and a matte depends on so many on each side.

        Frames of float32, which are `deep`, are too big to hold back.
        """
        return 1 if self.best or deep else STRIDE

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

    def _cut_out(self, frame: Frame, mask: np.ndarray) -> Matte:
        small = self._sketch(reduced(frame, SIDES[self.quality][0]), mask)
        return at_full_size(frame, small, self.device)

    def _sketch(self, picture: np.ndarray, mask: np.ndarray) -> Sketch:
        return sketch(self._solve, picture, self.trimap(picture, mask), mask)

    def _solve(self, frame: np.ndarray, trimap: np.ndarray, refine: bool = True) -> Matte:
        network = self.networks.matting("best")  # the fast network knows only screens
        if network.layout == "fast":
            raise InputError(
                "weights in the fast layout only key screens; any other background needs the best layout"
            )
        (picture,), (given,) = upload([frame], self.device), upload([trimap], self.device)
        matte = with_trimap(network, picture, given, refine)
        if self.best:
            matte = with_mirrored(matte, with_trimap(network, picture.flip(1), given.flip(1), refine))
        return matte

    def _key_batch(self, known: Sequence[Setup], batch: list[Given]) -> list[Matte]:
        pace, (height, width, _) = PACES[self.device.type], batch[0].frame.shape
        spare = pace.rounded(len(batch)) - len(batch)
        pictures = upload([given.frame for given in batch + batch[-1:] * spare], self.device)
        setups = [setup_of(given.frame, given.number, known) for given in batch]
        setups += setups[-1:] * spare
        if batch[0].kept is not None:  # the subject may reach beyond the screen
            setups = [replace(setup, outline=()) for setup in setups]
        # A window is a batch's, so only frames that come one by one get the same matte with it.
        windowed = not (self.best or pace.apart) and 2 * height * width > pace.batch_pixels
        network = self.network.for_frames(height * width)
        mattes = on_screen(network, pictures, setups, self.despill, windowed)
        if self.best:
            setups = [replace(setup, outline=tuple((1 - x, y) for x, y in setup.outline)) for setup in setups]
            mirrored = on_screen(network, [picture.flip(1) for picture in pictures], setups, self.despill)
            mattes = list(map(with_mirrored, mattes, mirrored))
        return list(map(self._pick, mattes, batch))

    def _pick(self, matte: Matte, given: Given) -> Matte:
        if (kept := given.kept) is not None:
            matte = keep_only(matte, kept, lambda: self._cut_out(given.frame, kept))
        return matte if given.dropped is None else take_out(matte, given.dropped)
