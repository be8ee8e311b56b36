"""An object's mask is small, and has three forms: logits; cover in 0..1; and uint8 levels, as stored."""

import cv2
import numpy as np

SIDE = 256  # the longer side of a mask, and of the frames that masks are propagated on
MIDDLE, STEPS = 128, 12  # the level of logit 0, and the levels in a logit of 1


def mask_size(shape: tuple[int, ...]) -> tuple[int, int]:
    """The width and height of a picture's masks, in whole 16 px blocks. Slivers are stretched to 64 px, since
    OpenCV's flow fails on them."""
    width, height = (16 * max(4, round(SIDE / 16 * length / max(shape[:2]))) for length in shape[1::-1])
    return width, height


def to_mask_size(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, mask_size(picture.shape), interpolation=cv2.INTER_AREA)


def to_levels(logits: np.ndarray) -> np.ndarray:
    return np.clip(logits * STEPS + MIDDLE, 8, 247).astype(np.uint8)


def to_logits(levels: np.ndarray) -> np.ndarray:
    return (levels.astype(np.float32) - (MIDDLE - 0.5)) / STEPS


def to_cover(levels: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-to_logits(levels)))


def logit(cover: np.ndarray) -> np.ndarray:
    cover = np.clip(cover, 1e-5, 1 - 1e-5)
    return np.log(cover / (1 - cover))


def from_cover(cover: np.ndarray) -> np.ndarray:
    return to_levels(logit(cover))


def from_painted(region: np.ndarray) -> np.ndarray:
    """The logits of an HxW bool mask that someone painted, with as soft an edge as a tracker's has."""
    return logit(cv2.GaussianBlur(to_mask_size(region.astype(np.float32)), (0, 0), 0.7))


def to_region(levels: np.ndarray) -> np.ndarray:
    """HxW bool: the pixels of the object."""
    return levels >= MIDDLE
