"""Mattes frames that were shot before a coloured screen, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, repeat
from typing import NamedTuple

import numpy as np
import torch

from matting_core.errors import InputError
from matting_core.matte.mask_selection import drop_object, keep_object
from matting_core.matte.matte import Matte
from matting_core.matte.natural.matter import NaturalMatter
from matting_core.matte.passes import on_screen
from matting_core.matte.temporal_filter import average_with_mirrored, filter_over_time
from matting_core.media.transfer import upload
from matting_core.media.yuv import Frame
from matting_core.models.matting_network import MattingNetwork
from matting_core.ops.batches import Batcher
from matting_core.ops.device import PACES
from matting_core.ops.threads import peek
from matting_core.screen.setups import Setup, setup_of

CONTEXT = 1  # on a screen, a matte depends on this many frames on either side


class ScreenFrame(NamedTuple):
    number: int
    frame: Frame
    kept: np.ndarray | None
    dropped: np.ndarray | None


@dataclass(frozen=True)
class ScreenMatter:
    network: MattingNetwork
    device: torch.device
    best: bool
    despill: float
    natural: NaturalMatter  # for where a kept object touches another, with no screen between them

    def mattes(
        self,
        frames: Iterable[Frame],
        setups: Sequence[Setup],
        first: int = 0,
        workers: int = 1,
        kept: Iterable[np.ndarray] | None = None,
        dropped: Iterable[np.ndarray] | None = None,
    ) -> Iterator[Matte]:
        """The mattes of consecutive frames, of which the first has the index `first`. Only the object of
        the `kept` masks stays, and that of the `dropped` masks goes; both are logits at any size."""
        if self.network.layout == "paper":
            raise InputError(
                "weights in the paper's layout need a trimap or a mask; they cannot key a screen"
            )
        none: Iterable[np.ndarray | None] = repeat(None)
        head, given = peek(map(ScreenFrame, count(first), frames, kept or none, dropped or none))
        batcher = Batcher(self.device, head[0].frame.shape if head else (1, 1))
        keyed = batcher.map(partial(self._key_batch, setups), given, workers)
        return filter_over_time(keyed, self.best, batcher)

    def _key_batch(self, known: Sequence[Setup], batch: list[ScreenFrame]) -> list[Matte]:
        profile, (height, width, _) = PACES[self.device.type], batch[0].frame.shape
        spare = profile.rounded(len(batch)) - len(batch)
        pictures = upload([given.frame for given in batch + batch[-1:] * spare], self.device)
        setups = [setup_of(given.frame, given.number, known) for given in batch]
        setups += setups[-1:] * spare
        if batch[0].kept is not None:  # the subject may reach beyond the screen
            setups = [replace(setup, outline=()) for setup in setups]
        # A batch shares one window, so only frames that come one by one get the same matte with it.
        windowed = not (self.best or profile.apart) and 2 * height * width > profile.batch_pixels
        network = self.network.for_frames(height * width)
        mattes = on_screen(network, pictures, setups, self.despill, windowed)
        if self.best:
            setups = [replace(setup, outline=tuple((1 - x, y) for x, y in setup.outline)) for setup in setups]
            mirrored = on_screen(network, [picture.flip(1) for picture in pictures], setups, self.despill)
            mattes = list(map(average_with_mirrored, mattes, mirrored))
        return list(map(self._apply_masks, mattes, batch))

    def _apply_masks(self, matte: Matte, given: ScreenFrame) -> Matte:
        if (kept := given.kept) is not None:
            matte = keep_object(matte, kept, lambda: self.natural.matte(given.frame, kept))
        return matte if given.dropped is None else drop_object(matte, given.dropped)
