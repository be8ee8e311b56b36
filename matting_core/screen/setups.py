"""The camera set-ups that sampled frames show: each has one screen, seen from one place."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from matting_core.media.yuv import Frame
from matting_core.screen.detection import Color, find_screen, screen_mask, thumbnail, without_bars
from matting_core.screen.outline import Outline, find_outline, outline_fits

AMPLE = 0.3  # a screen that fills this much of a frame is not in doubt


@dataclass(frozen=True)
class Setup:
    first: int  # the first and last sampled frames; the cuts lie somewhere outside them
    last: int
    color: Color
    outline: Outline = ()
    given: bool = False  # the colour is the user's, and no other is to be looked for


def find_setups(samples: Iterable[tuple[int, np.ndarray]], screen_color: Color | None = None) -> list[Setup]:
    """Group (index, frame) samples into set-ups. Those with no screen, such as a slate, join none."""
    setups: list[Setup] = []
    seen = np.zeros(0, bool)  # wherever the current set-up's screen has shown
    for index, frame in samples:
        small = thumbnail(frame)
        color = screen_color or find_screen(small)
        if color is None or not (screen := screen_mask(small, color)).any():
            continue
        if setups and _same_view(setups[-1], seen, small, screen):
            seen = seen | screen
            # The brightest sample has the truest colour if the shot fades in or out.
            brightest = max(setups[-1].color, color, key=sum)
            setups[-1] = replace(
                setups[-1], last=index, color=brightest, outline=find_outline(seen, without_bars(small))
            )
        else:
            seen = screen
            setups.append(
                Setup(index, index, color, find_outline(seen, without_bars(small)), screen_color is not None)
            )
    return setups


def nearest_setups(index: int, setups: Sequence[Setup]) -> list[Setup]:
    """The two that a frame may belong to, the likelier first."""
    return sorted(setups, key=lambda setup: max(setup.first - index, index - setup.last, 0))[:2]


def screen_at(picture: np.ndarray, index: int, setups: Sequence[Setup]) -> np.ndarray:
    """Where a small uint8 copy of a frame shows its screen: nowhere, if there are no set-ups."""
    if not setups:
        return np.zeros(picture.shape[:2], bool)
    return screen_mask(picture / np.float32(255), nearest_setups(index, setups)[0].color)


def setup_of(frame: Frame, index: int, setups: Sequence[Setup]) -> Setup:
    """The screen to key this frame against. It depends on no other frame, so chunks agree."""
    small = thumbnail(frame, taps=2)
    nearest = nearest_setups(index, setups)
    screens = [screen_mask(small, setup.color) for setup in nearest]
    # Between two samples the cut could be anywhere: the screen that fills more of this frame decides.
    covers = [screen.mean() for screen in screens]
    between = not nearest[0].first <= index <= nearest[0].last
    choice = int(between and covers[-1] > 1.5 * covers[0])
    setup, screen = nearest[choice], screens[choice]
    if not setup.given and covers[choice] < AMPLE and (own := find_screen(thumbnail(frame))):
        theirs = screen_mask(small, own)
        if theirs.mean() > max(AMPLE, 1.5 * covers[choice]):  # a shot in which no sample fell
            return Setup(index, index, own, find_outline(theirs, without_bars(small)))
    if setup.outline and not outline_fits(setup.outline, screen):  # the camera has moved
        return replace(setup, outline=find_outline(screen, without_bars(small)))
    return setup


def setup_behind(frame: np.ndarray, empty: np.ndarray, given: Color | None = None) -> Setup | None:
    """The screen of a still, if that is what most of its HxW bool `empty` part shows."""
    small = thumbnail(frame)
    color, behind = given or find_screen(small), thumbnail(empty.astype(np.float32)) > 0.5
    if color is None or (not given and (screen_mask(small, color) & behind).sum() <= 0.6 * behind.sum()):
        return None
    return Setup(0, 0, color)


def _same_view(setup: Setup, seen: np.ndarray, small: np.ndarray, screen: np.ndarray) -> bool:
    if seen.shape != screen.shape or (screen_mask(small, setup.color) & screen).sum() < 0.7 * screen.sum():
        return False
    return (
        outline_fits(setup.outline, screen)
        if setup.outline
        else bool((screen & seen).sum() > 0.6 * seen.sum())
    )
