"""One object through one shot, from the frames on which it is known."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from matting_core.tracking.propagator import Follower
from matting_core.tracking.store import FrameCache

Key = tuple[int, np.ndarray]  # a frame, and an object's mask on it

ABSENCE = 24  # frames
FADE = 6  # frames over which a correction that is never confirmed gives way to what was there


class Track:
    """Masks are made when they are first asked for. Keys must be added in the order of their frames."""

    def __init__(self, follower: Follower, folder: Path, shot: range, frame: int, mask: np.ndarray) -> None:
        """`folder` is the track's own, and its name is unique in the clip."""
        self.follower, self.folder, self.shot = follower, folder, shot
        self.masks, self.keys = FrameCache(folder), [(frame, mask)]
        self.masks[frame], self.life = mask, shot
        self._ahead, self._behind = self._run(shot[-1]), self._run(shot[0])

    def at(self, frame: int) -> np.ndarray:
        if frame not in self.life:
            return np.zeros_like(self.keys[0][1])
        run = self._behind if frame < self.keys[0][0] else self._ahead
        while frame not in self.masks:
            reached, mask = next(run)
            self.masks[reached] = mask
        return self.masks[frame]

    def end(self, frame: int) -> None:
        """There is no object from `frame` on."""
        self.life = range(self.life.start, min(frame, self.life.stop))

    def find_entrance(self) -> None:
        """For an object that came in during the shot: do not look for it before it did."""
        away = 0
        for frame in range(self.keys[0][0], self.shot.start, -1):
            away = away + 1 if self.at(frame).max() < 128 else 0
            if away == ABSENCE:
                self.life = range(frame, self.life.stop)
                return

    def correct(self, frame: int, mask: np.ndarray) -> None:
        """The object is `mask` here. That holds from now on, and back to where it makes no difference."""
        previous, wrong = self.keys[-1][0], _difference(self.at(frame), mask)
        self.keys = [*(key for key in self.keys if key[0] != frame), (frame, mask)]
        self.masks[frame], self._ahead = mask, self._run(self.shot[-1])
        if frame == previous:
            self._behind = self._run(self.shot[0]) if len(self.keys) == 1 else self._behind
            return
        mended, halfway = FrameCache(self.folder / f"mended-{frame}"), (previous + frame) // 2
        for reached, other in self._run(previous + 1):
            if _difference(self.masks[reached], other) <= max(
                wrong / 4, np.count_nonzero(other >= 128) / 100
            ):
                first, fade = reached + 1, 1
                break
            mended[reached] = other
        else:
            first, fade = halfway + 1, min(FADE, frame - halfway)
        for index in range(first, frame):
            share = min(1, (index + 1 - first) / fade)
            self.masks[index] = (
                (share * mended[index] + (1 - share) * self.masks[index]).round().astype(np.uint8)
            )

    def _run(self, stop: int) -> Iterator[tuple[int, np.ndarray]]:
        """SAM is shown only the latest key. An earlier one may be just what that corrects."""
        key = self.keys[-1]
        name = f"{self.folder.name}-{key[0]}-{'ahead' if stop > key[0] else 'behind'}"
        return self.follower.follow(name, key, stop)


def _difference(one: np.ndarray, other: np.ndarray) -> int:
    return int(np.count_nonzero((one >= 128) != (other >= 128)))
