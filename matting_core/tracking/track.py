"""One object's masks through one shot, propagated from its keyframes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from matting_core.ops.masks import to_region
from matting_core.tracking.propagator import Propagator
from matting_core.tracking.store import FrameCache

Keyframe = tuple[int, np.ndarray]  # a frame, and an object's mask on it

ABSENCE = 24  # frames
FADE = 6  # frames over which a correction that is never confirmed gives way to what was there


class Track:
    """Masks are made when they are first asked for. Keyframes must be added in the order of their frames."""

    def __init__(
        self, propagator: Propagator, folder: Path, shot: range, frame: int, mask: np.ndarray
    ) -> None:
        """`folder` is the track's own, and its name is unique in the clip."""
        self.propagator, self.folder, self.shot = propagator, folder, shot
        self.masks, self.keyframes = FrameCache(folder), [(frame, mask)]
        self.masks[frame], self.life = mask, shot
        self._forward, self._backward = self._run(shot[-1]), self._run(shot[0])

    def at(self, frame: int) -> np.ndarray:
        """The object's mask on a frame, as levels."""
        if frame not in self.life:
            return np.zeros_like(self.keyframes[0][1])
        run = self._backward if frame < self.keyframes[0][0] else self._forward
        while frame not in self.masks:
            reached, mask = next(run)
            self.masks[reached] = mask
        return self.masks[frame]

    def end(self, frame: int) -> None:
        """Make the mask empty from `frame` on."""
        self.life = range(self.life.start, min(frame, self.life.stop))

    def find_first_frame(self) -> None:
        """Start the track where the object, propagated backwards, has been out of view for ABSENCE frames."""
        away = 0
        for frame in range(self.keyframes[0][0], self.shot.start, -1):
            away = 0 if to_region(self.at(frame)).any() else away + 1
            if away == ABSENCE:
                self.life = range(frame, self.life.stop)
                return

    def correct(self, frame: int, mask: np.ndarray) -> None:
        """Add a keyframe. It replaces later masks, and earlier ones back to where old and new agree."""
        previous, wrong = self.keyframes[-1][0], _difference(self.at(frame), mask)
        self.keyframes = [*(key for key in self.keyframes if key[0] != frame), (frame, mask)]
        self.masks[frame], self._forward = mask, self._run(self.shot[-1])
        if frame == previous:
            self._backward = self._run(self.shot[0]) if len(self.keyframes) == 1 else self._backward
            return
        corrected, halfway = FrameCache(self.folder / f"mended-{frame}"), (previous + frame) // 2
        for reached, other in self._run(previous + 1):
            tolerated = max(wrong / 4, np.count_nonzero(to_region(other)) / 100)
            if _difference(self.masks[reached], other) <= tolerated:
                first, fade = reached + 1, 1
                break
            corrected[reached] = other
        else:
            first, fade = halfway + 1, min(FADE, frame - halfway)
        for index in range(first, frame):
            share = min(1, (index + 1 - first) / fade)
            mixed = share * corrected[index] + (1 - share) * self.masks[index]
            self.masks[index] = mixed.round().astype(np.uint8)

    def _run(self, stop: int) -> Iterator[tuple[int, np.ndarray]]:
        """Propagate the latest keyframe to `stop`, and no earlier one, which it may be correcting."""
        key = self.keyframes[-1]
        name = f"{self.folder.name}-{key[0]}-{'forward' if stop > key[0] else 'backward'}"
        return self.propagator.propagate(name, key, stop)


def _difference(one: np.ndarray, other: np.ndarray) -> int:
    return int(np.count_nonzero(to_region(one) != to_region(other)))
