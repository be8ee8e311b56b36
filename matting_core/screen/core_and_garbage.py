"""The two rough mattes that a compositor lays around a key, made from a frame's segmentation."""

from typing import NamedTuple

import cv2
import numpy as np

from matting_core.ops.levels import ramp
from matting_core.ops.regions import joined_to
from matting_core.screen.detection import flat_color, has_color
from matting_core.screen.segmentation import Segmentation
from matting_core.screen.setups import Setup, is_in_view
from matting_core.settings import Color

CORE = (0.72, 0.9)  # the probability of solid at which the core begins, and at which it is whole
GARBAGE = (0.55, 0.35)  # the same for the garbage matte, of the probability that there is something to keep
LIKELY = 0.7  # that probability, somewhere on a thing that stands alone
UNHIDDEN = 0.7  # of the screen's usual cover
WISP = (0.45, 0.85)  # the probability of translucent at which a pixel starts to count as loose hair, and does
WISPS = (0.05, 0.1)  # the share of loose hair nearby at which the garbage matte starts to give way, and has
_NEIGHBOURS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class RoughMattes(NamedTuple):
    """Planes are hxw in 0..1. Where neither the core nor the garbage matte holds, the key decides."""

    color: Color  # the screen's, in this frame
    flat: bool  # the screen is digital
    core: np.ndarray  # solid, whatever its colour
    garbage: np.ndarray  # empty, whatever its colour
    strays: np.ndarray  # near loose hair, where single strands may lie outside what the segmenter sees
    screen: np.ndarray  # where the screen's light and shade can be measured
    filmed: np.ndarray  # what can have spill on it
    room: np.ndarray  # the probability of what must go although it has no screen behind it
    kept: np.ndarray  # of what must stay
    solid: np.ndarray  # and of the part of that which is opaque

    def mirrored(self) -> "RoughMattes":
        return RoughMattes(self.color, self.flat, *(plane[:, ::-1] for plane in self[2:]))


def core_and_garbage(
    seen: Segmentation, setup: Setup, isolate: bool, mask: np.ndarray | None = None
) -> RoughMattes:
    """The room and the markers go only if `isolate` and something stands before the screen. With the logits
    of a tracked `mask`, which chooses what stays, the room is left to that and nothing in the mask is
    garbage."""
    nothing = np.zeros_like(seen.screen)
    if seen.color is None or not is_in_view(setup, seen):
        empty = dict.fromkeys(("core", "garbage", "strays", "screen", "room", "solid"), nothing)
        return RoughMattes(setup.color, setup.flat, filmed=1 - nothing, kept=1 - nothing, **empty)
    isolate = isolate and setup.subject
    # In a set-up that showed no room, what takes the screen's place is something close to the lens.
    expected = setup.room or seen.screen.mean() > UNHIDDEN * setup.cover
    room = seen.room if isolate and expected and not setup.flat and mask is None else nothing
    screen = _to_the_border(seen.screen) if isolate else seen.screen * has_color(seen.picture, seen.color)
    room = np.minimum(room, 1 - screen)
    kept = 1 - screen - room
    solid = np.minimum(1 - seen.screen - seen.translucent - room, kept)
    # Around loose hair lie single strands that are too fine for the segmenter.
    wisps = ramp(seen.translucent, *WISP) * (1 - cv2.dilate(seen.solid, np.ones((3, 3), np.uint8)))
    wisps *= joined_to(kept > 0.1, solid > 0.9)
    by_room = cv2.dilate(room, _NEIGHBOURS)
    strays = ramp(cv2.GaussianBlur(wisps, (0, 0), 3), *WISPS) * ramp(by_room, 0.3, 0.1)
    # A margin leaves the edge to the key, which can use it only where the screen is behind it.
    margin = cv2.dilate(kept, _NEIGHBOURS) * ramp(by_room, 0.6, 0.3)
    garbage = ramp(np.maximum(kept, margin), *GARBAGE)
    if isolate:  # what stands alone and is nowhere likely to be an object is a marker
        garbage = np.maximum(garbage, ~joined_to(garbage < 1, kept > LIKELY))
    return RoughMattes(
        color=(setup.flat and flat_color(seen)) or seen.color,
        flat=setup.flat,
        core=ramp(cv2.erode(solid, _NEIGHBOURS), *CORE),
        garbage=garbage if mask is None else garbage * (cv2.resize(mask, kept.shape[::-1]) < 0),
        strays=strays,
        screen=ramp(cv2.erode(screen, _NEIGHBOURS), 0.7, 0.9),
        filmed=ramp(seen.drawn * seen.foreground, 0.7, 0.4) * setup.subject if setup.flat else 1 - nothing,
        room=room,
        kept=kept,
        solid=solid,
    )


def _to_the_border(screen: np.ndarray) -> np.ndarray:
    """The dark or bright line that many frames have along a side goes with the screen next to it."""
    inner = np.pad(screen[2:-2, 2:-2], 2, "edge")
    return np.maximum(
        screen,
        np.minimum(inner, 10 * screen + np.pad(np.zeros_like(screen[1:-1, 1:-1]), 1, constant_values=1)),
    )
