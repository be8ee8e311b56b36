"""Mattes frames that were shot before a coloured screen: segment, key, then apply the subject's masks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from matting_core.errors import InputError
from matting_core.matte.averaging import average_with_mirrored
from matting_core.matte.graphics import key_graphics
from matting_core.matte.mask_selection import drop_object, drop_room, fill_core, keep_object
from matting_core.matte.matte import Matte
from matting_core.matte.natural_matter import NaturalMatter
from matting_core.matte.passes import on_screen
from matting_core.matte.temporal_filter import filter_over_time
from matting_core.matte.workers import matte_batches
from matting_core.media.transfer import upload
from matting_core.media.yuv import Frame
from matting_core.models.matting_network import MattingNetwork
from matting_core.models.networks import Networks
from matting_core.ops.batches import LARGEST, Batcher
from matting_core.ops.device import PROFILES
from matting_core.ops.threads import parallel_map, peek
from matting_core.screen.clean_plate import even_out
from matting_core.screen.core_and_garbage import RoughMattes, core_and_garbage
from matting_core.screen.keyframes import segment_keyframes
from matting_core.screen.segment import segment, thumbnail
from matting_core.screen.segmentation import Segmentation
from matting_core.screen.setups import Setup, setup_of


class ScreenFrame(NamedTuple):
    """A frame with all that is known about it. Masks are logits at any size."""

    number: int
    frame: Frame
    kept: np.ndarray | None = None  # only this object stays
    dropped: np.ndarray | None = None  # this one goes
    clean_plate: np.ndarray | None = None  # the empty set: float32, as large as the frame
    painted: bool = False  # `kept` follows a mask of the user's, so its inside is solid


class Prepared(NamedTuple):
    frame: Frame  # evened out, if there is a clean plate
    seen: Segmentation
    rough: RoughMattes
    drawn: bool  # it shows graphics on a digital screen, and nothing that was filmed


@dataclass(frozen=True)
class ScreenMatter:
    networks: Networks
    network: MattingNetwork
    best: bool
    despill: float
    isolate: bool  # whether to remove more than the screen's colour
    natural: NaturalMatter  # for where the subject has no screen behind it

    def mattes(
        self, frames: Iterable[ScreenFrame], setups: Sequence[Setup], stride: int = 1, workers: int = 1
    ) -> Iterator[Matte]:
        """The mattes of consecutive frames, of which every `stride`th is segmented."""
        if self.network.layout == "paper":
            raise InputError(
                "weights in the paper's layout need a trimap or a mask; they cannot key a screen"
            )
        (head, rest), device = peek(frames), self.networks.device
        batcher = self._batcher(head[0].frame.shape if head else (1, 1))
        # On a CPU, a batch's size would change how the segmenter rounds.
        at_once, helpers = (
            (max(1, batcher.size // stride), workers) if PROFILES[device.type].accelerator else (1, 1)
        )
        thumbnails = parallel_map(lambda given: (given.number, thumbnail(given.frame), given), rest, helpers)
        segmented = segment_keyframes(self.networks, thumbnails, stride, at_once, helpers)
        return filter_over_time(
            matte_batches(partial(self._key_batch, setups), segmented, batcher, workers), self.best
        )

    def _batcher(self, shape: Sequence[int]) -> Batcher:
        """On a CPU, one frame gives the larger network enough to do."""
        device = self.networks.device
        return Batcher(device, shape, 1 if self.best and not PROFILES[device.type].accelerator else LARGEST)

    def _key_batch(
        self, setups: Sequence[Setup], batch: list[tuple[ScreenFrame, Segmentation]]
    ) -> list[Matte]:
        device, mattes = self.networks.device, []
        prepared = [self._prepare(given, seen, setups) for given, seen in batch]
        keyed = iter(self._key_filmed([each for each in prepared if not each.drawn]))
        for (given, _), (frame, seen, rough, drawn) in zip(batch, prepared, strict=True):
            matte = key_graphics(np.asarray(frame), seen, rough.color, device) if drawn else next(keyed)
            if frame is not given.frame:
                matte = replace(matte, picture=upload([given.frame], device)[0])
            matte = drop_room(matte, rough, partial(self.natural.matte, given.frame))
            mattes.append(self._apply_masks(replace(matte, segmentation=seen, rough=rough), given))
        return mattes

    def _prepare(self, given: ScreenFrame, seen: Segmentation, setups: Sequence[Setup]) -> Prepared:
        frame, setup = given.frame, setup_of(seen, given.number, setups)
        if given.clean_plate is not None:
            frame = even_out(np.asarray(frame), given.clean_plate, seen)
            seen = segment(self.networks, thumbnail(frame))
        rough = core_and_garbage(seen, setup, self.isolate, given.kept)
        return Prepared(frame, seen, rough, setup.flat and not setup.subject)

    def _key_filmed(self, batch: list[Prepared]) -> list[Matte]:
        if not batch:
            return []
        profile, (height, width, _) = PROFILES[self.networks.device.type], batch[0].frame.shape
        batch = batch + batch[-1:] * (profile.rounded(len(batch)) - len(batch))
        pictures, roughs = (
            upload([each.frame for each in batch], self.networks.device),
            [each.rough for each in batch],
        )
        # A batch shares one window, so only frames that come one by one get the same matte with it.
        windowed = not profile.accelerator and self._batcher((height, width)).size == 1
        network = self.network.for_frames(height * width)
        mattes = on_screen(network, pictures, roughs, self.despill, windowed)
        if not self.best:
            return mattes
        mirrored = on_screen(
            network, [p.flip(1) for p in pictures], [r.mirrored() for r in roughs], self.despill, windowed
        )
        return list(map(average_with_mirrored, mattes, mirrored))

    def _apply_masks(self, matte: Matte, given: ScreenFrame) -> Matte:
        if (kept := given.kept) is not None:
            matte = fill_core(matte, kept) if given.painted else matte
            matte = keep_object(matte, kept, lambda: self.natural.matte(given.frame, kept, given.dropped))
        return matte if given.dropped is None else drop_object(matte, given.dropped)
