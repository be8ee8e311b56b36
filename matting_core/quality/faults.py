"""Signs of a bad matte, measured on a thinned-out frame so that they cost about a millisecond.

Each score is an area over the area at which a viewer starts to notice: 1 or more is worth a look.
"""

from collections.abc import Iterator
from itertools import groupby

import cv2
import numpy as np

from matting_core.screen.core_and_garbage import RoughMattes

FAULTS = {  # each kind, as the reason for a "check this"
    "haze": "haze is left on the background",
    "holes": "the subject has see-through patches",
    "flicker": "the matte flickers",
    "loose objects": "specks are left beside the subject",
    "room": "the subject is hard to tell from the room beyond the screen",
    "no screen": "there is no screen, so the subject was guessed",
    "empty": "the matte is empty",
}
KINDS = tuple(FAULTS)
EMPTY = KINDS.index("empty")  # a fault only if it holds for a whole shot
SIDE = 240  # the most pixels along the longer side of what is measured

_HAZE_OF_FRAME = {
    True: 0.002,
    False: 0.01,
}  # on a screen, where veils and glass are known and left out; and off one
_HOLES_OF_SUBJECT = {True: 0.005, False: 0.02}
_FLICKER_OF_SUBJECT = 0.03
_LOOSE_OF_FRAME = 0.001
_ROOM_OF_FRAME = 0.003
_EDGE = np.ones((9, 9), np.uint8)  # hair and blur this close to an edge are no fault
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class FaultMeter:
    """Scores the frames of one run of consecutive frames."""

    def __init__(self) -> None:
        self._previous: tuple[np.ndarray, np.ndarray] | None = None

    def measure(
        self,
        picture: np.ndarray,
        alpha: np.ndarray,
        rough: RoughMattes | None = None,
        cutaway: bool = False,
        keep: np.ndarray | None = None,
    ) -> list[float]:
        """A score for each of KINDS, from an HxWx3 picture and its HxW alpha, both uint8. On a screen, the
        segmenter's `rough` mattes tell a fault from what is truly translucent, or is a prop. What the
        user's `keep` regions hold is no fault."""
        if keep is not None:
            wanted = cv2.dilate(cv2.resize(keep, alpha.shape[::-1]), _NEIGHBOURS) > 0
        else:
            wanted = np.zeros(alpha.shape, bool)
        subject = (alpha >= 128).astype(np.uint8)
        near_subject = cv2.dilate(subject, _EDGE)
        subject_area = max(float(np.count_nonzero(subject)), alpha.size / 50)

        haze = (alpha >= 6) & (near_subject == 0)
        # A real gap, as under an arm, is empty. A hole is a patch of the subject that one sees through.
        deep_inside = cv2.erode((alpha >= 16).astype(np.uint8), _EDGE) * near_subject
        patches = cv2.morphologyEx((alpha < 215).astype(np.uint8), cv2.MORPH_OPEN, _NEIGHBOURS)  # not strands
        holes, loose, room = deep_inside * patches > 0, _islands(subject, near_subject), np.intp(0)
        if rough:
            kept, solid, beyond = (
                cv2.resize(p, alpha.shape[::-1]) for p in (rough.kept, rough.solid, rough.room)
            )
            doubtful = (alpha >= 10) & (cv2.dilate(kept, _NEIGHBOURS) < 0.8)
            haze = cv2.erode(doubtful.view(np.uint8), _NEIGHBOURS) > 0  # patches, and not hairs
            holes = (holes | (patches * (alpha >= 16) > 0)) & (cv2.erode(solid, _NEIGHBOURS) > 0.7)
            loose &= cv2.dilate(kept, _NEIGHBOURS) < 0.9
            room = np.count_nonzero(
                ~wanted
                & (cv2.dilate(beyond, _NEIGHBOURS) > 0.3)
                & (cv2.dilate(kept, _NEIGHBOURS) > 0.3)
                & (cv2.dilate(alpha, _NEIGHBOURS) >= 10)
            )
        flicker = self._flicker(picture, alpha)
        self._previous = picture, alpha
        return [
            np.count_nonzero(haze & ~wanted) / (_HAZE_OF_FRAME[bool(rough)] * alpha.size),
            np.count_nonzero(holes & ~wanted) / (_HOLES_OF_SUBJECT[bool(rough)] * subject_area),
            flicker / (_FLICKER_OF_SUBJECT * subject_area),
            np.count_nonzero(loose & ~wanted) / (_LOOSE_OF_FRAME * alpha.size),
            room / (_ROOM_OF_FRAME * alpha.size),
            float(cutaway),
            float(alpha.max() < 16),
        ]

    def _flicker(self, picture: np.ndarray, alpha: np.ndarray) -> int:
        """Pixels whose alpha jumped although the picture around them stood still."""
        if self._previous is None:
            return 0
        red, green, blue = cv2.split(cv2.absdiff(picture, self._previous[0]))
        motion = cv2.dilate(np.maximum(np.maximum(red, green), blue), _NEIGHBOURS)
        return int(np.count_nonzero((cv2.absdiff(alpha, self._previous[1]) > 64) & (motion < 16)))


def _islands(subject: np.ndarray, near_subject: np.ndarray) -> np.ndarray:
    """HxW bool: what lies apart from the subject and is too small to be a second one."""
    count, labels = cv2.connectedComponents(near_subject)
    numbers = labels.astype(np.intp)
    areas = np.bincount(numbers[subject > 0], minlength=count)
    return (areas < areas.max() / 8)[numbers] & (subject > 0)


def reasons(scores: np.ndarray) -> list[str]:
    """Why someone should check these frames, the worst first. `scores` has a row of KINDS for each."""
    worst = scores.max(0)
    worst[EMPTY] = scores[:, EMPTY].min()
    return [FAULTS[KINDS[kind]] for kind in np.argsort(-worst, kind="stable") if worst[kind] >= 1]


def stretches(scores: np.ndarray, gap: int) -> Iterator[tuple[int, int, int]]:
    """(first, last, worst) for each run of scores of 1 or more; runs at most `gap` apart count as one."""
    flagged = np.flatnonzero(scores >= 1)
    run_numbers = np.cumsum(np.diff(flagged, prepend=flagged[:1]) > gap)
    for _, run in groupby(zip(run_numbers, flagged.tolist(), strict=True), key=lambda pair: pair[0]):
        frames = [frame for _, frame in run]
        yield frames[0], frames[-1], max(frames, key=lambda frame: scores[frame])
