"""The camera set-ups that sampled frames show: each has one screen, seen from one place."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from matting_core.screen.detection import (
    LEAST_COVER,
    flat_color,
    has_color,
    has_subject,
    plain_color,
    same_paint,
    shows_screen,
)
from matting_core.screen.segmentation import POSSIBLE, Segmentation
from matting_core.settings import Color

SAME_COLOUR = 0.08  # a frame with a backdrop this near in colour shows the screen, whatever else it shows


@dataclass(frozen=True)
class Setup:
    """What holds for a stretch of frames, so that no single frame's segmentation can change it."""

    first: int  # the first and last sampled frames; the cuts lie somewhere outside them
    last: int
    color: Color
    cover: float = 0  # the largest share of the frame that the screen fills
    by_color: bool = False  # the colour is the user's, or a plain wall's: no other is to be looked for
    flat: bool = False  # the screen is digital
    subject: bool = False  # something that was filmed stands before it
    room: bool = False  # the frame shows more than the screen and what stands before it


def find_setups(
    samples: Iterable[tuple[int, Segmentation]], screen_color: Color | None = None, insist: bool = False
) -> list[Setup]:
    """Group (index, segmentation) samples into set-ups. Those with no screen, such as a slate, join none.

    If `insist`, any plain coloured backdrop is a screen.
    """
    setups: list[Setup] = []
    for index, seen in samples:
        if (new := _setup_in(seen, index, screen_color, insist)) is None:
            continue
        if setups and same_paint(new.color, (old := setups[-1]).color) and new.flat == old.flat:
            brightest = max(old.color, new.color, key=sum)  # the truest, if the shot fades in or out
            either = {"subject": old.subject or new.subject, "room": old.room or new.room}
            setups[-1] = replace(old, last=index, color=brightest, cover=max(old.cover, new.cover), **either)
        else:
            setups.append(new)
    return setups


def setup_of(seen: Segmentation, index: int, setups: Sequence[Setup]) -> Setup:
    """The set-up to key a frame by. It depends on no other frame, so chunks agree."""
    nearest = nearest_setups(index, setups)
    if seen.color is None or nearest[0].by_color:
        return nearest[0]
    # Between two samples the cut could be anywhere, and a short shot may have no sample at all.
    fitting = [setup for setup in nearest if same_paint(seen.color, setup.color)]
    if len(fitting) > 1 and not nearest[0].first <= index <= nearest[0].last:
        fitting.sort(key=lambda setup: setup.flat != bool(flat_color(seen)))
    return fitting[0] if fitting else _setup_in(seen, index) or nearest[0]


def is_in_view(setup: Setup, seen: Segmentation) -> bool:
    """Whether the segmenter sees the set-up's screen in this frame."""
    if seen.color is None or not same_paint(seen.color, setup.color):
        return False
    return seen.present > POSSIBLE or setup.by_color or math.dist(seen.color, setup.color) < SAME_COLOUR


def nearest_setups(index: int, setups: Sequence[Setup]) -> list[Setup]:
    """The two that a frame may belong to, the likelier first."""
    return sorted(setups, key=lambda setup: max(setup.first - index, index - setup.last, 0))[:2]


def screen_at(picture: np.ndarray, index: int, setups: Sequence[Setup]) -> np.ndarray:
    """Where a small uint8 copy of a frame has its screen's colour: nowhere, if there are no set-ups."""
    if not setups:
        return np.zeros(picture.shape[:2], bool)
    return has_color(picture / np.float32(255), nearest_setups(index, setups)[0].color)


def _setup_in(
    seen: Segmentation, index: int, given: Color | None = None, insist: bool = False
) -> Setup | None:
    found = seen.color if shows_screen(seen) else None
    color = given or found or (plain_color(seen.picture[seen.foreground < 0.5]) if insist else None)
    if color is None or (given and has_color(seen.picture, given).mean() < LEAST_COVER / 4):
        return None
    setup = Setup(index, index, color, float(seen.screen.mean()), by_color=color is not found, subject=True)
    if not is_in_view(setup, seen):
        return setup
    flat = bool(flat_color(seen))
    return replace(setup, flat=flat, subject=has_subject(seen, flat), room=bool((seen.room > 0.5).any()))
