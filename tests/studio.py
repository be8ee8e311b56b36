"""Small pictures of a person before a screen, with known alpha, drawn unlike the training data."""

from itertools import count

import cv2
import numpy as np

from matting_core.matte.engine import MattingEngine
from matting_core.matte.screen_matter import ScreenFrame
from matting_core.screen.survey import screens_in
from matting_core.settings import Settings

SIZE = (240, 320)
GREEN, BLUE, PALE, YELLOW = (50, 175, 70), (30, 70, 200), (115, 150, 120), (205, 200, 40)
SKIN, SHIRT = (205, 150, 125), (150, 45, 55)
CHEST, GAP, HAIR = np.s_[170:220, 140:180], np.s_[172:182, 211:217], np.s_[20:30, 150:171]


def person(shift=0, shirt=SHIRT):
    """Colour and alpha: a head with one stray hair, and an arm that leaves a gap."""
    canvas = np.zeros((SIZE[0] * 4, SIZE[1] * 4, 4), np.uint8)

    def at(x, y):
        return round(4 * (x + shift)), 4 * y

    cv2.ellipse(canvas, at(160, 215), (180, 380), 0, 0, 360, (*shirt, 255), -1)
    cv2.polylines(canvas, [np.array([at(185, 140), at(238, 172), at(200, 212)])], False, (*SKIN, 255), 56)
    cv2.circle(canvas, at(160, 90), 140, (*SKIN, 255), -1)
    cv2.line(canvas, at(162, 60), at(158, 10), (60, 40, 25, 255), 4)
    layer = cv2.resize(canvas.astype(np.float32), SIZE[::-1], interpolation=cv2.INTER_AREA)
    alpha = layer[..., 3] / 255
    folds = cv2.resize(
        np.random.default_rng(0).normal(1, 0.07, (16, 28)), SIZE[::-1], interpolation=cv2.INTER_CUBIC
    )
    return layer[..., :3] / np.maximum(alpha, 1e-6)[..., None] * np.roll(folds, round(shift), 1)[
        ..., None
    ], alpha


def shoot(screen=GREEN, shift=0, shirt=SHIRT, seed=0, shadow=0.0, spill=0.0, grain=1.5):
    """A uint8 frame and its true alpha. `screen` is a colour or a picture."""
    colour, alpha = person(shift, shirt)
    light = np.linspace(1.1, 0.8, SIZE[1]) * (
        1 - shadow * np.roll(cv2.GaussianBlur(alpha, (0, 0), 9), -45, 1)
    )
    colour = (
        colour
        + spill * (np.array(screen) - np.min(screen)) * (1 - cv2.GaussianBlur(alpha, (0, 0), 8))[..., None]
    )
    frame = colour * alpha[..., None] + np.array(screen) * (light * (1 - alpha))[..., None]
    frame += np.random.default_rng(seed).normal(0, grain, frame.shape)
    return frame.clip(0, 255).round().astype(np.uint8), alpha


def clutter(seed=0, size=SIZE):
    """A busy picture with no screen in it."""
    patches = np.random.default_rng(seed).integers(0, 256, (size[0] // 12, size[1] // 12, 3), np.uint8)
    return cv2.resize(patches, size[::-1], interpolation=cv2.INTER_CUBIC)


def setups_of(frames, **options):
    return screens_in(enumerate(frames), Settings(device="cpu", **options))[0]


def key(frames, quality="fast", setups=None, first=0, **options):
    """The screen matter's mattes of consecutive frames."""
    matter = MattingEngine(quality=quality, device="cpu", **options).screen
    return list(matter.mattes(map(ScreenFrame, count(first), frames), setups or setups_of(frames)))
