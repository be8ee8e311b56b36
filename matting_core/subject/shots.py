"""A clip's shots as its sampled frames show them: each has one screen, seen from one place."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from matting_core.subject.outline import Outline, find_outline, outline_fits
from matting_core.subject.screen import Color, find_screen, screen_mask, thumbnail, without_bars

AMPLE = 0.3  # a screen that fills this much of a frame is not in doubt


@dataclass(frozen=True)
class Shot:
    first: int  # the first and last sampled frames; the cuts lie somewhere outside them
    last: int
    color: Color
    outline: Outline = ()
    given: bool = False  # the colour is the user's, and no other is to be looked for


def find_shots(samples: Iterable[tuple[int, np.ndarray]], screen_color: Color | None = None) -> list[Shot]:
    """Group (index, frame) samples into shots. Those with no screen, such as black or a slate, join none."""
    shots: list[Shot] = []
    seen = np.zeros(0, bool)  # wherever the current shot's screen has shown
    for index, frame in samples:
        small = thumbnail(frame)
        color = screen_color or find_screen(small)
        if color is None or not (screen := screen_mask(small, color)).any():
            continue
        if shots and _same_view(shots[-1], seen, small, screen):
            seen = seen | screen
            # The brightest sample has the truest colour if the shot fades in or out.
            brightest = max(shots[-1].color, color, key=sum)
            shots[-1] = replace(
                shots[-1], last=index, color=brightest, outline=find_outline(seen, without_bars(small))
            )
        else:
            seen = screen
            shots.append(
                Shot(index, index, color, find_outline(seen, without_bars(small)), screen_color is not None)
            )
    return shots


def shot_of(frame: np.ndarray, index: int, shots: Sequence[Shot]) -> Shot:
    """The screen to key this frame against. It depends on no other frame, so chunks agree."""
    small = thumbnail(frame, taps=2)
    nearest = sorted(shots, key=lambda shot: max(shot.first - index, index - shot.last, 0))[:2]
    screens = [screen_mask(small, shot.color) for shot in nearest]
    # Between two samples the cut could be anywhere: the screen that fills more of this frame decides.
    covers = [screen.mean() for screen in screens]
    between = not nearest[0].first <= index <= nearest[0].last
    choice = int(between and covers[-1] > 1.5 * covers[0])
    shot, screen = nearest[choice], screens[choice]
    if not shot.given and covers[choice] < AMPLE and (own := find_screen(thumbnail(frame))):
        theirs = screen_mask(small, own)
        if theirs.mean() > max(AMPLE, 1.5 * covers[choice]):  # a shot in which no sample fell
            return Shot(index, index, own, find_outline(theirs, without_bars(small)))
    if shot.outline and not outline_fits(shot.outline, screen):  # the camera has moved
        return replace(shot, outline=find_outline(screen, without_bars(small)))
    return shot


def shot_behind(frame: np.ndarray, empty: np.ndarray) -> Shot | None:
    """The screen of a still, if that is what most of its HxW bool `empty` part shows."""
    small = thumbnail(frame)
    color, behind = find_screen(small), thumbnail(empty.astype(np.float32)) > 0.5
    if color is None or (screen_mask(small, color) & behind).sum() <= 0.6 * behind.sum():
        return None
    return Shot(0, 0, color)


def _same_view(shot: Shot, seen: np.ndarray, small: np.ndarray, screen: np.ndarray) -> bool:
    if seen.shape != screen.shape or (screen_mask(small, shot.color) & screen).sum() < 0.7 * screen.sum():
        return False
    return (
        outline_fits(shot.outline, screen) if shot.outline else bool((screen & seen).sum() > 0.6 * seen.sum())
    )
