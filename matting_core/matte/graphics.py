"""Keys titles, overlays and smoke on a digital screen, whose colour is known exactly and casts no spill."""

import cv2
import numpy as np
import torch

from matting_core.matte.matte import Matte, from_arrays
from matting_core.media.color import to_depth, to_float
from matting_core.ops.levels import ramp, white
from matting_core.ops.trimaps import EMPTY, SOLID, UNKNOWN
from matting_core.screen.segmentation import Segmentation
from matting_core.settings import Color

EDGE = 2  # pixels over which a hard edge is spread by antialiasing and chroma subsampling
NOISE = 0.02  # alpha this near 0 or 1 is the codec's


def key_graphics(frame: np.ndarray, seen: Segmentation, color: Color, device: torch.device) -> Matte:
    """A colour-difference key (Vlahos), which is exact for smoke and glows. It would see through yellow-green
    paint and leave a rim on saturated paint, so solid shapes and hard edges are treated apart."""
    picture, screen = to_float(frame), np.array(color, np.float32)
    size, offset = frame.shape[1::-1], picture - screen
    strong = screen > (screen.min() + screen.max()) / 2  # the screen's own primaries

    def difference(rgb: np.ndarray) -> np.ndarray:
        return rgb[..., strong].min(-1) - rgb[..., ~strong].max(-1)

    alpha = ramp(1 - difference(picture) / max(difference(screen), 1e-3), NOISE, 1 - NOISE)
    distance = np.sqrt(cv2.transform(offset * offset, np.ones((1, 3), np.float32)))
    # Smoke is grey. What the segmenter finds solid is opaque if it has a hue, or lies deep inside a shape.
    solid, square = seen.solid + seen.room, np.ones((5, 5), np.uint8)
    near = cv2.resize(cv2.dilate(ramp(solid, 0.5, 0.8), square), size)
    inside = cv2.resize(cv2.erode(ramp(solid, 0.9, 0.98), square), size)
    others = picture[..., ~strong]
    hue = np.abs(
        others[..., 0] - others[..., -1] - (1 - alpha) * float(screen[~strong][0] - screen[~strong][-1])
    )
    alpha = np.maximum(alpha, np.maximum(near * ramp(hue, 0.08, 0.2), inside * ramp(distance, 0.1, 0.2)))
    foreground = screen + offset / np.maximum(alpha, NOISE)[..., None]

    # Next to bare screen, a pixel is part of the nearby one that differs most from the screen.
    bare = (alpha < 2 * NOISE).view(np.uint8)
    rows, columns = np.nonzero(cv2.dilate(bare, np.ones((2 * EDGE + 3,) * 2, np.uint8)) & (alpha > 0))
    down, across = np.mgrid[-EDGE : EDGE + 1, -EDGE : EDGE + 1].reshape(2, -1)
    around = (rows[:, None] + down).clip(0, size[1] - 1), (columns[:, None] + across).clip(0, size[0] - 1)
    paint = tuple(
        np.take_along_axis(places, distance[around].argmax(1)[:, None], 1)[:, 0] for places in around
    )
    share = (offset[rows, columns] * offset[paint]).sum(1) / (distance[paint] ** 2 + 1e-6)
    # A pixel off the line from the screen to that colour is of another paint, such as a letter's outline.
    mixed = np.linalg.norm(offset[rows, columns] - share[:, None] * offset[paint], axis=1) < 0.15
    edge, paint = (rows[mixed], columns[mixed]), (paint[0][mixed], paint[1][mixed])
    alpha[edge], foreground[edge] = ramp(share[mixed], NOISE, 1 - NOISE) * alpha[paint], foreground[paint]

    cover = to_depth(alpha, frame.dtype)
    trimap = np.select([cover == 0, cover == white(cover)], [EMPTY, SOLID], UNKNOWN).astype(np.uint8)
    colours = np.where((alpha == 1)[..., None], frame, to_depth(foreground.clip(0, 1), frame.dtype))
    return from_arrays(frame, cover, colours, trimap, device)
