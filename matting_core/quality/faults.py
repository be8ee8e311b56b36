"""Signs of a bad matte, measured on a thinned-out frame so that they cost about a millisecond.

Each score is an area over the area at which a viewer starts to notice: 1 or more is worth a look.
"""

from collections.abc import Iterator
from itertools import groupby

import cv2
import numpy as np

KINDS = ("haze", "holes", "flicker", "loose objects")
SIDE = 240  # the most pixels along the longer side of what is measured

_HAZE_OF_FRAME = 0.01
_HOLES_OF_SUBJECT = 0.02
_FLICKER_OF_SUBJECT = 0.01
_LOOSE_OF_FRAME = 0.001
_EDGE = np.ones((9, 9), np.uint8)  # hair and blur this close to an edge are no fault
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class FaultMeter:
    """Scores the frames of one run of consecutive frames."""

    def __init__(self) -> None:
        self._previous: tuple[np.ndarray, np.ndarray] | None = None

    def measure(self, picture: np.ndarray, alpha: np.ndarray) -> list[float]:
        """A score for each of KINDS, from an HxWx3 picture and its HxW alpha, both uint8."""
        subject = (alpha >= 128).astype(np.uint8)
        near_subject = cv2.dilate(subject, _EDGE)
        subject_area = max(float(np.count_nonzero(subject)), alpha.size / 50)

        haze = np.count_nonzero((alpha >= 6) & (near_subject == 0))
        # A real gap, as under an arm, is empty. A hole is a patch of the subject that one sees through.
        deep_inside = cv2.erode((alpha >= 16).astype(np.uint8), _EDGE) * near_subject
        patches = cv2.morphologyEx((alpha < 215).astype(np.uint8), cv2.MORPH_OPEN, _NEIGHBOURS)  # not strands
        holes = np.count_nonzero(deep_inside * patches)
        flicker = self._flicker(picture, alpha)
        self._previous = picture, alpha
        return [
            haze / (_HAZE_OF_FRAME * alpha.size),
            holes / (_HOLES_OF_SUBJECT * subject_area),
            flicker / (_FLICKER_OF_SUBJECT * subject_area),
            _loose_area(subject, near_subject) / (_LOOSE_OF_FRAME * alpha.size),
        ]

    def _flicker(self, picture: np.ndarray, alpha: np.ndarray) -> int:
        """Pixels whose alpha jumped although the picture around them stood still."""
        if self._previous is None:
            return 0
        red, green, blue = cv2.split(cv2.absdiff(picture, self._previous[0]))
        motion = cv2.dilate(np.maximum(np.maximum(red, green), blue), _NEIGHBOURS)
        return int(np.count_nonzero((cv2.absdiff(alpha, self._previous[1]) > 64) & (motion < 16)))


def _loose_area(subject: np.ndarray, near_subject: np.ndarray) -> int:
    """The area of islands that lie apart from the subject and are too small to be a second one."""
    _, islands = cv2.connectedComponents(near_subject)
    areas = np.bincount(islands[subject > 0], minlength=1)
    return int(areas[areas < areas.max() / 8].sum())


def stretches(scores: np.ndarray, gap: int) -> Iterator[tuple[int, int, int]]:
    """(first, last, worst) for each run of scores of 1 or more; runs at most `gap` apart count as one."""
    flagged = np.flatnonzero(scores >= 1)
    run_numbers = np.cumsum(np.diff(flagged, prepend=flagged[:1]) > gap)
    for _, run in groupby(zip(run_numbers, flagged.tolist(), strict=True), key=lambda pair: pair[0]):
        frames = [frame for _, frame in run]
        yield frames[0], frames[-1], max(frames, key=lambda frame: scores[frame])
