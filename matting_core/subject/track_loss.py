"""Signs that a subject was unclear or lost."""

from collections.abc import Sequence

import numpy as np

from matting_core.ops.masks import to_logits, to_region
from matting_core.tracking.track import Track

UNCLEAR = "the subject was unclear"
MAX_UNDECIDED = 0.5  # the undecided pixels of a shot's masks, over those of its subject
MIN_AREA = 0.03  # of its largest: less is not the object
EXIT_AREA = 0.4  # of its largest: what is left of an object just before it leaves the frame


class LossDetector:
    """Notices tracks that vanish or appear away from the frame's edge, and undecided masks."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self.tracks, self.lost = tracks, list[int]()
        self.area = self.undecided = 0
        self.largest = [np.count_nonzero(to_region(track.keyframes[0][1])) for track in tracks]
        self.earlier: list[np.ndarray | None] = [None] * len(tracks)

    def update(self, frame: int) -> None:
        """Measure the tracks on the next frame. Frames must come in order."""
        for index, (track, earlier) in enumerate(zip(self.tracks, self.earlier, strict=True)):
            if frame not in track.life:
                continue
            logits = to_logits(track.at(frame))
            seen = logits > 0
            self.earlier[index] = seen = seen & (np.count_nonzero(seen) > MIN_AREA * self.largest[index])
            self.largest[index] = max(self.largest[index], np.count_nonzero(seen))
            self.area += int(np.count_nonzero(seen))
            self.undecided += int(np.count_nonzero(np.abs(logits) < 1))
            if earlier is not None and seen.any() != earlier.any():
                last, margin = seen | earlier, max(seen.shape) // 25
                at_border = last[margin:-margin, margin:-margin].sum() < last.sum()
                if not at_border or last.sum() > EXIT_AREA * self.largest[index]:
                    self.lost.append(frame)

    def doubt(self) -> str:
        """Why someone should check the shot, or else ""."""
        if self.lost:
            return f"the subject was lost or hidden near frame {self.lost[0]}"
        if self.tracks and not self.area:
            return "the subject is not seen on these frames, so the matte is empty"
        return UNCLEAR if self.undecided > MAX_UNDECIDED * self.area else ""
