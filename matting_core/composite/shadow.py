"""The shadow that a subject casts on its screen."""

import cv2
import numpy as np

from matting_core.matte.matte import Matte
from matting_core.media.color import to_float
from matting_core.media.yuv import resized
from matting_core.ops.blur import weighted_blur
from matting_core.ops.fill import enlarge
from matting_core.ops.levels import ramp
from matting_core.ops.regions import distance_to

SIDE = 320  # of the picture in which it is found
_CREASE = 0.05  # a screen this much darker than its plate is only creased or noisy
_NEAR = 0.12  # a shadow begins within this distance of the subject, in units of the subject's size
_REACH = (0.5, 1.0)  # and fades out between these
_FADE = 0.06  # of the frame's longer side: the distance over which it fades towards what hides it


def find_shadow(matte: Matte, garbage: np.ndarray | None) -> np.ndarray:
    """The shadow's HxW opacity, from a matte that no control has changed. It goes on under the subject."""
    height, width = matte.alpha.shape
    if matte.plate is None:
        return np.zeros((height, width), np.float32)
    step = max(max(height, width) // SIDE, 1)
    size = max(width // step, 1), max(height // step, 1)
    plate = enlarge(matte.plate[None], matte.alpha, matte.grid.cell)[0].permute(1, 2, 0)
    picture, lit, alpha = (
        to_float(resized(layer.cpu().numpy(), size, cv2.INTER_AREA))
        for layer in (matte.picture, plate, matte.alpha)
    )
    removed = np.zeros_like(alpha) if garbage is None else resized(garbage, size, cv2.INTER_AREA)
    # The subject's own edge is darker too, so the shadow beneath it is taken from the clear screen nearby.
    clear = cv2.erode((alpha < 0.02).astype(np.float32), np.ones((3, 3), np.uint8))
    screen = _is_screen(picture, lit)
    shadow = weighted_blur((_darkening(picture, lit) * screen)[..., None], clear + 1e-6, 1.5)[..., 0]
    shadow = _cast_by(shadow, alpha * (1 - removed) > 0.5)
    # Rigging that was dropped, the room and garbage all hide a shadow, which must not end square on them.
    foreign = (screen < 0.5) & (cv2.dilate(alpha, np.ones((5, 5), np.uint8)) < 0.02)
    hidden = cv2.morphologyEx(foreign.astype(np.float32), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    shadow *= ramp(cv2.GaussianBlur(np.maximum(hidden, removed), (0, 0), _FADE / 2 * max(size)), 0.45, 0.02)
    return cv2.resize(np.where(shadow < 0.004, 0, shadow), (width, height))


def _is_screen(picture: np.ndarray, plate: np.ndarray) -> np.ndarray:
    """How surely each pixel has the screen's colour, whatever its brightness."""
    color = np.median(plate[::4, ::4].reshape(-1, 3), 0)
    own, screen = (
        (rgb - rgb.mean(-1, keepdims=True)) / (rgb.mean(-1, keepdims=True) + 0.02) for rgb in (picture, color)
    )
    return ramp(own @ screen / (screen @ screen + 1e-6), 0.4, 0.6)


def _darkening(picture: np.ndarray, plate: np.ndarray) -> np.ndarray:
    """How much darker the screen is than it would be unshaded."""
    seen, lit = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (picture, plate))
    return ramp(1 - seen / (_fill_dips(lit) + 1e-6), _CREASE, 1)


def _fill_dips(light: np.ndarray) -> np.ndarray:
    """The plate's brightness without its broad shadows. A closing lifts them, but keeps light's fall-off."""
    reach = max(light.shape) // 4 + 1
    padded = cv2.copyMakeBorder(light, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((2 * reach + 1,) * 2, np.uint8))
    return closed[reach:-reach, reach:-reach]


def _cast_by(shadow: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """The part of the shadow that is joined to the subject.

    This is a greyscale reconstruction: no pixel stays darker than the faintest one on its way to the subject.
    Unlike a threshold, it changes little when the picture does.
    """
    size = np.sqrt(subject.sum()) * 2 + 1  # about a standing person's height
    distance = distance_to(subject) / size
    joined = shadow * ramp(distance, 2 * _NEAR, _NEAR).astype(np.float32)
    for _ in range(min(round(_REACH[1] * size), max(shadow.shape)) // 2):
        joined = cv2.min(cv2.dilate(joined, np.ones((5, 5), np.uint8)), shadow)
    return (
        cv2.GaussianBlur(joined * ramp(distance, *_REACH[::-1]).astype(np.float32), (0, 0), 1) * subject.any()
    )
