"""Solving a matte on a reduced frame, and upsampling it to the frame's size."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
import torch

from matting_core.matte.matte import Matte, from_arrays
from matting_core.matte.natural.trimap import THIN
from matting_core.media.yuv import Frame, resized
from matting_core.ops.levels import white
from matting_core.ops.pixels import Pixels
from matting_core.ops.regions import around, distance_to, joined_to
from matting_core.ops.trimaps import SOLID, UNKNOWN

FAINT = 0.06  # alpha that joins nothing
MARGIN, SNAP = 24, 32  # around the part that is solved, which lies on a grid so that it seldom changes

Solver = Callable[[np.ndarray, np.ndarray], Matte]


class LowResMatte(NamedTuple):
    """A matte at the size it was solved at, which is the frame's or a smaller one."""

    picture: np.ndarray
    mask: np.ndarray  # logits at any size
    trimap: np.ndarray
    alpha: np.ndarray
    colours: np.ndarray


def reduced(frame: Frame, side: int) -> np.ndarray:
    """The frame, reduced by the whole factor that brings its longer side nearest to `side`."""
    factor = round(max(frame.shape[:2]) / side)
    size = [max(1, round(length / max(factor, 1))) for length in frame.shape[1::-1]]
    return np.asarray(frame) if factor <= 1 else resized(frame, size, cv2.INTER_AREA)


def solve_low_res(solve: Solver, picture: np.ndarray, trimap: np.ndarray, mask: np.ndarray) -> LowResMatte:
    """The matte of a reduced picture. Only the box around the trimap's unknown part goes through `solve`."""
    top, size = white(picture), picture.shape[1::-1]
    alpha, colours = (trimap == SOLID).astype(picture.dtype) * top, picture.copy()
    if (trimap == UNKNOWN).any():
        crop = around(trimap == UNKNOWN, MARGIN, SNAP)
        solved = solve(picture[crop], trimap[crop])
        found = _attached(solved.alpha.cpu().numpy(), cv2.resize(mask, size)[crop] > 0)
        least = (top * cv2.resize(_limb_floor(mask), size)[crop]).astype(picture.dtype)
        alpha[crop] = np.maximum(found, least)
        cv2.copyTo(solved.foreground.cpu().numpy(), (found >= least).view(np.uint8), colours[crop])
    return LowResMatte(picture, mask, trimap, alpha, colours)


def upsample(given: Frame, small: LowResMatte, device: torch.device) -> Matte:
    frame, alpha, foreground = np.asarray(given), small.alpha, small.colours
    if frame.shape != small.picture.shape:
        foreground = frame.copy()
        alpha = _guided_upsample(frame, small.picture, alpha, small.colours, foreground)
    return from_arrays(frame, alpha, foreground, small.trimap, device)


def empty_matte(frame: np.ndarray, device: torch.device) -> Matte:
    nothing = np.zeros(frame.shape[:2], np.uint8)
    return from_arrays(frame, nothing.astype(frame.dtype), frame, nothing, device)


def _attached(alpha: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """`alpha` less what is not connected to the mask: in a wide band, twigs and lines pass for hair."""
    held = joined_to(alpha > FAINT * white(alpha), inside).astype(np.uint8)
    return alpha * (cv2.dilate(held, np.ones((9, 9), np.uint8)) | inside)


def _limb_floor(mask: np.ndarray) -> np.ndarray:
    """The least alpha that the mask's thin parts get. The network can lose an arm that is of the colours
    behind it, and an arm with a coarse edge is better than none."""
    reach = THIN * max(mask.shape)
    beyond_body = distance_to(distance_to(mask <= 0) > reach) - reach
    return np.clip(beyond_body / 2, 0, 1) * np.clip((mask - 0.2) / 1.5, 0, 1)


def _guided_upsample(
    frame: np.ndarray, small: np.ndarray, alpha: np.ndarray, colours: np.ndarray, foreground: np.ndarray
) -> np.ndarray:
    """The small `alpha` at the frame's size. `foreground`, a copy of the frame, gets the edge's colours in
    place. Near the edge, alpha follows the detail that reduction took away, by a local linear model of colour
    (He et al., Guided Image Filtering)."""
    top = np.float32(white(frame))
    upsampled = cv2.resize(alpha, frame.shape[1::-1])
    soft = np.flatnonzero((upsampled > 0) & (upsampled < top))
    if not len(soft):
        return upsampled
    picture, cover = small / top, alpha / top
    mean, mean_cover = cv2.blur(picture, (3, 3)), cv2.blur(cover, (3, 3))
    covariance = cv2.blur(picture * cv2.merge([cover] * 3), (3, 3)) - mean * cv2.merge([mean_cover] * 3)
    variance = cv2.blur(cover * cover, (3, 3)) - mean_cover * mean_cover

    pixels = Pixels(np.stack(np.divmod(soft, frame.shape[1])[::-1], 1), frame.shape)

    def at_soft(planes: np.ndarray) -> np.ndarray:
        return pixels.sample(planes).reshape(pixels.places.size // 2, -1)[: len(soft)]

    # The regression of colour on alpha is the subject's colour less the background's.
    span = at_soft(covariance) / (at_soft(variance) + 1e-3)
    detail, rough = frame.reshape(-1, 3)[soft] / top - at_soft(picture), at_soft(cover)
    change = np.einsum("nc,nc->n", span, detail) / (np.einsum("nc,nc->n", span, span) + 0.02)
    reach = 4 * rough * (1 - rough) * 0.6
    fine = (rough + np.clip(change[:, None], -reach, reach)).clip(0, 1)
    coarse = at_soft(colours * cv2.merge([cover] * 3)) / (top * rough + 1e-6)
    colour = coarse + fine * (detail - (fine - rough) * span)
    rounding = 0.5 * (top > 1)
    upsampled.reshape(-1)[soft] = fine[:, 0] * top + rounding
    foreground.reshape(-1, 3)[soft] = colour.clip(0, 1) * top + rounding
    return upsampled
