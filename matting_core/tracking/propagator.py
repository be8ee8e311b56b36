"""One object's masks in one direction from where it is known: SAM's anchors, and the frames between."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np
import torch

from matting_core.models.networks import Networks
from matting_core.models.sam import Memory, Sight
from matting_core.models.visual_memory import MemoryNetwork
from matting_core.ops.motion import Carrier, Passage, shrink
from matting_core.tracking.interpolation import segment
from matting_core.tracking.store import (
    BLOCK,
    FrameCache,
    Store,
    read_arrays,
    to_cover,
    to_levels,
    to_logits,
    write_arrays,
)

RECENT = 2  # anchors that SAM remembers, beside the hinted frame
TRUSTED = 0.5  # an anchor of lower expected quality is not remembered
LONGEST_GAP = 32  # frames from one anchor to the next
GRID = 4  # anchors lie on its multiples, so that several objects can share what SAM sees of a frame
MISFIT = 0.09  # a pixel that differs by more from its anchor's is not explained by flow
STRAIN = 0.25  # the next anchor is due when such pixels come to this share of the object


@dataclass
class Follower:
    """`proxies` are the clip's frames, made small. `on_frame` is told of each frame done, and may raise."""

    networks: Networks
    proxies: FrameCache
    store: Store
    every_frame: bool
    on_frame: Callable[[int], None]
    see: Callable[[int], Sight] = field(init=False)

    def __post_init__(self) -> None:
        self.see = lru_cache(12)(lambda frame: self.networks.sam.see(self.proxies[frame]))

    def remember(self, frame: int, mask: np.ndarray) -> Memory:
        return self.networks.sam.remember(self.see(frame), to_logits(mask))

    def follow(self, name: str, key: tuple[int, np.ndarray], stop: int) -> Iterator[tuple[int, np.ndarray]]:
        """Frames and their masks, from after `key`, a frame with its mask, to `stop`.

        Each stretch is stored under `name` as it is finished, with what SAM then remembers.
        """
        (frame, mask), known, step = key, None, 1 if stop > key[0] else -1
        recent: list[Memory] = []
        stretch: list[np.ndarray] = []
        while frame != stop:
            start = frame - step * len(stretch)
            if not stretch and (kept := read_arrays(self.store, f"{name}-{start}")):
                found, remembered = list(kept["masks"]), zip(kept["features"], kept["pointers"], strict=True)
                recent = [Memory(*map(torch.from_numpy, parts)) for parts in remembered]
            else:
                known = known or self.remember(*key)
                found, recent = self._to_next_anchor(range(frame, stop + step, step), mask, known, recent)
                stretch += found
                if len(stretch) >= BLOCK or frame + step * len(found) == stop:
                    features, pointers = (
                        np.array([memory[part].numpy() for memory in recent]) for part in (0, 1)
                    )
                    arrays = {"masks": np.stack(stretch), "features": features, "pointers": pointers}
                    write_arrays(self.store, f"{name}-{start}", arrays)
                    stretch = []
            for mask in found:
                frame += step
                self.on_frame(frame)
                yield frame, mask

    def _to_next_anchor(
        self, frames: range, mask: np.ndarray, key: Memory, recent: list[Memory]
    ) -> tuple[list[np.ndarray], list[Memory]]:
        """The masks after `frames[0]`, up to the next anchor's, and the recent memories there."""
        sam, passage = (
            self.networks.sam,
            self._passage(frames[: 2 if self.every_frame else LONGEST_GAP + 1], mask),
        )
        sight = self.see(frames[len(passage.pictures) - 1])
        guess = sam.follow(sight, key, recent)
        if guess.presence > 0 and guess.quality > TRUSTED:
            recent = [sam.remember(sight, guess.logits, guess.pointer), *recent][:RECENT]
        anchor = to_levels(guess.logits)
        return [*self.between(passage, mask, anchor), anchor], recent

    def between(self, passage: Passage, first: np.ndarray, last: np.ndarray) -> list[np.ndarray]:
        """The masks of all but the ends of a passage."""
        if len(passage.pictures) == 2 or max(first.max(), last.max()) < 128:
            return [last] * (len(passage.pictures) - 2)
        logits = segment(self.networks.get(MemoryNetwork), passage, (to_cover(first), to_cover(last)))
        return list(to_levels(logits[1:-1]))

    def _passage(self, frames: range, mask: np.ndarray) -> Passage:
        """As many of `frames` as optical flow can carry the mask across."""
        passage = Passage(shrink(self.proxies[frames[0]]))
        carrier, area = Carrier(passage.pictures[0], to_cover(mask)), np.count_nonzero(mask >= 128)
        due = False
        for gap, frame in enumerate(frames[1:], 1):
            passage.add(shrink(self.proxies[frame]))
            carried = carrier.step(passage.pictures[-1], passage.backward[-1])
            near = cv2.dilate(carried.mask, np.ones((5, 5), np.uint8)) > 0.5
            due = due or bool(np.count_nonzero(near & (carried.misfit > MISFIT)) > STRAIN * area)
            due = due or (not area and gap > GRID)  # the object is away, and could be back at any time
            if frame % GRID == 0 and gap > 1 and (due or gap > LONGEST_GAP - GRID):
                break
        return passage
