"""Propagate a mask through frames. SAM finds it on some, the anchors, and the rest are interpolated."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
import torch

from matting_core.models.networks import Networks
from matting_core.models.sam import Embedding, MaskPrediction, Memory, Prompt
from matting_core.models.visual_memory import MemoryNetwork
from matting_core.ops.dis_flow import FlowSequence, MaskWarper
from matting_core.ops.masks import to_cover, to_levels, to_logits, to_mask_size, to_region
from matting_core.tracking.interpolation import segment
from matting_core.tracking.store import BLOCK, FrameCache, Store, read_arrays, write_arrays

RECENT = 2  # anchors that SAM remembers, beside the hinted frame
TRUSTED = 0.5  # an anchor of lower expected quality is not remembered
MISFIT = 0.09  # a pixel that differs by more from its anchor's is not explained by flow
AWAY = 4  # frames from one anchor to the next while the object is out of view


class Spacing(NamedTuple):
    """Where anchors fall."""

    grid: int  # on its multiples, so that several objects can share a frame's embedding
    longest_gap: int  # in frames
    misfit_share: (
        float  # the next is due when the pixels that flow does not explain are this much of the object
    )


SPACINGS = {"fast": Spacing(4, 32, 0.25), "best": Spacing(1, 4, 0.05)}


@dataclass
class Propagator:
    """`proxies` are the clip's frames, made small. `on_frame` is called after each frame, and may raise."""

    networks: Networks
    proxies: FrameCache
    store: Store
    spacing: Spacing
    on_frame: Callable[[], None]
    embed: Callable[[int], Embedding] = field(init=False)

    def __post_init__(self) -> None:
        self.embed = lru_cache(12)(lambda frame: self.networks.sam.encode(self.proxies[frame]))

    def picture(self, frame: int) -> np.ndarray:
        """The frame at mask size."""
        return to_mask_size(self.proxies[frame])

    def predict(self, frame: int, prompt: Prompt) -> list[MaskPrediction]:
        return self.networks.sam.predict(self.embed(frame), prompt)

    def encode_memory(self, frame: int, mask: np.ndarray) -> Memory:
        return self.networks.sam.encode_memory(self.embed(frame), to_logits(mask))

    def propagate(
        self, name: str, key: tuple[int, np.ndarray], stop: int
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each frame after `key` (a frame and its mask) up to and including `stop`, with its mask as levels.
        Blocks of masks are stored under `name` with SAM's memories, and a second call reads them back."""
        (frame, mask), known, step = key, None, 1 if stop > key[0] else -1
        recent: list[Memory] = []
        block: list[np.ndarray] = []
        while frame != stop:
            start = frame - step * len(block)
            if not block and (kept := read_arrays(self.store, f"{name}-{start}")):
                found, remembered = list(kept["masks"]), zip(kept["features"], kept["pointers"], strict=True)
                recent = [Memory(*map(torch.from_numpy, parts)) for parts in remembered]
            else:
                known = known or self.encode_memory(*key)
                found, recent = self._to_next_anchor(range(frame, stop + step, step), mask, known, recent)
                block += found
                if len(block) >= BLOCK or frame + step * len(found) == stop:
                    features, pointers = (np.array([memory[i].numpy() for memory in recent]) for i in (0, 1))
                    arrays = {"masks": np.stack(block), "features": features, "pointers": pointers}
                    write_arrays(self.store, f"{name}-{start}", arrays)
                    block = []
            for mask in found:
                frame += step
                self.on_frame()
                yield frame, mask

    def _to_next_anchor(
        self, frames: range, mask: np.ndarray, key: Memory, recent: list[Memory]
    ) -> tuple[list[np.ndarray], list[Memory]]:
        """The masks after `frames[0]`, up to the next anchor's, and the recent memories there."""
        sam = self.networks.sam
        sequence = self._sequence(frames[: self.spacing.longest_gap + 1], mask)
        embedding = self.embed(frames[len(sequence.pictures) - 1])
        prediction = sam.track(embedding, key, recent)
        if prediction.presence > 0 and prediction.quality > TRUSTED:
            recent = [sam.encode_memory(embedding, prediction.logits, prediction.pointer), *recent][:RECENT]
        anchor = to_levels(prediction.logits)
        return [*self.between(sequence, mask, anchor), anchor], recent

    def between(self, sequence: FlowSequence, first: np.ndarray, last: np.ndarray) -> list[np.ndarray]:
        """The masks of a sequence's inner frames, from those of its first and last."""
        if len(sequence.pictures) == 2 or not to_region(np.maximum(first, last)).any():
            return [last] * (len(sequence.pictures) - 2)
        logits = segment(self.networks.get(MemoryNetwork), sequence, (to_cover(first), to_cover(last)))
        return list(to_levels(logits[1:-1]))

    def _sequence(self, frames: range, mask: np.ndarray) -> FlowSequence:
        """The frames up to the next anchor, which is due where flow stops explaining the object."""
        sequence = FlowSequence(self.picture(frames[0]))
        warper, area = MaskWarper(sequence.pictures[0], to_cover(mask)), np.count_nonzero(to_region(mask))
        (grid, longest, share), due = self.spacing, False
        for gap, frame in enumerate(frames[1:], 1):
            sequence.add(self.picture(frame))
            warped = warper.step(sequence.pictures[-1], sequence.backward[-1])
            near = cv2.dilate(warped.mask, np.ones((5, 5), np.uint8)) > 0.5
            due = due or bool(np.count_nonzero(near & (warped.misfit > MISFIT)) > share * area)
            due = due or (not area and gap > AWAY)  # the object is away, and could be back at any time
            if frame % grid == 0 and 2 * gap >= grid and (due or gap > longest - grid):
                break
        return sequence
