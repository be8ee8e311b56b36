"""A frame's matte on any background, from a trimap at its own size or a smaller one."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
import torch

from matting_core.matte.matte import Matte
from matting_core.matte.temporal_filter import SPAN
from matting_core.matte.trimap import THIN
from matting_core.media.yuv import Frame, resized
from matting_core.ops.regions import around, distance_to, joined_to

CELL = 8
FAINT = 0.06  # alpha that joins nothing
MARGIN, SNAP = 24, 32  # around the part that is solved, which lies on a grid so that it seldom changes

Solver = Callable[[np.ndarray, np.ndarray], Matte]


class Sketch(NamedTuple):
    """A matte at the size it was solved at, which is the frame's or a smaller one."""

    picture: np.ndarray
    mask: np.ndarray  # logits at any size
    trimap: np.ndarray
    alpha: np.ndarray
    colours: np.ndarray


def reduced(frame: Frame, side: int) -> np.ndarray:
    """By the whole factor that brings its longer side nearest to `side`."""
    factor = round(max(frame.shape[:2]) / side)
    size = [max(1, round(length / max(factor, 1))) for length in frame.shape[1::-1]]
    return np.asarray(frame) if factor <= 1 else resized(frame, size, cv2.INTER_AREA)


def sketch(solve: Solver, picture: np.ndarray, trimap: np.ndarray, mask: np.ndarray) -> Sketch:
    white, size = 255 if picture.dtype == np.uint8 else 1, picture.shape[1::-1]
    alpha, colours = (trimap == 255).astype(picture.dtype) * white, picture.copy()
    if (trimap == 128).any():
        crop = around(trimap == 128, MARGIN, SNAP)
        solved = solve(picture[crop], trimap[crop])
        found = _attached(solved.alpha.cpu().numpy(), cv2.resize(mask, size)[crop] > 0, white)
        least = (white * cv2.resize(_limbs(mask), size)[crop]).astype(picture.dtype)
        alpha[crop] = np.maximum(found, least)
        cv2.copyTo(solved.foreground.cpu().numpy(), (found >= least).view(np.uint8), colours[crop])
    return Sketch(picture, mask, trimap, alpha, colours)


def at_full_size(given: Frame, small: Sketch, device: torch.device) -> Matte:
    frame, alpha, foreground = np.asarray(given), small.alpha, small.colours
    if frame.shape != small.picture.shape:
        foreground = frame.copy()
        alpha = _lift(frame, small.picture, alpha, small.colours, foreground)
    return _assemble(frame, alpha, foreground, small.trimap, device)


def empty(frame: np.ndarray, device: torch.device) -> Matte:
    nothing = np.zeros(frame.shape[:2], np.uint8)
    return _assemble(frame, nothing.astype(frame.dtype), frame, nothing, device)


def _assemble(
    frame: np.ndarray, alpha: np.ndarray, foreground: np.ndarray, trimap: np.ndarray, device: torch.device
) -> Matte:
    """With no screen there is no plate, and so no shadow to carry over."""
    grid = [-(-length // CELL) for length in frame.shape[1::-1]]
    padding = [(0, -length % SPAN) for length in grid[::-1]]

    def on_cells(pixels: np.ndarray, white: float) -> torch.Tensor:
        quartered = cv2.resize(pixels, [4 * length for length in grid], interpolation=cv2.INTER_NEAREST)
        cells = np.pad(cv2.resize(quartered, grid, interpolation=cv2.INTER_AREA), [*padding, (0, 0)], "edge")
        return torch.from_numpy(cells).to(device).permute(2, 0, 1) / white

    known = (on_cells(cv2.merge([cv2.inRange(trimap, value, value) for value in (0, 255)]), 255) == 1).float()  # type: ignore[call-overload]
    look = on_cells(frame, 255 if frame.dtype == np.uint8 else 1)
    picture, alpha_, colour = (
        torch.from_numpy(np.require(a, requirements=["C", "W"])).to(device)
        for a in (frame, alpha, foreground)
    )
    return Matte(picture, alpha_, colour, CELL, known, torch.zeros_like(look), look)


def _attached(alpha: np.ndarray, inside: np.ndarray, white: int) -> np.ndarray:
    """In a wide band, twigs and lines behind the subject pass for hair. Hair is joined to it."""
    held = joined_to(alpha > FAINT * white, inside).astype(np.uint8)
    return alpha * (cv2.dilate(held, np.ones((9, 9), np.uint8)) | inside)


def _limbs(mask: np.ndarray) -> np.ndarray:
    """The least alpha that the mask's thin parts get. The network can lose an arm that is of the colours
    behind it, and an arm with a coarse edge is better than none."""
    reach = THIN * max(mask.shape)
    beyond_body = distance_to(distance_to(mask <= 0) > reach) - reach
    return np.clip(beyond_body / 2, 0, 1) * np.clip((mask - 0.2) / 1.5, 0, 1)


def _lift(
    frame: np.ndarray, small: np.ndarray, alpha: np.ndarray, colours: np.ndarray, foreground: np.ndarray
) -> np.ndarray:
    """The small `alpha` at the frame's size; `foreground`, a copy of the frame, is mended in place.

    Near the edge, alpha follows the colour by a local linear model (He et al., Guided Image Filtering), which
    is given the detail that reduction took away.
    """
    white = np.float32(255 if frame.dtype == np.uint8 else 1)
    lifted = cv2.resize(alpha, frame.shape[1::-1])
    soft = np.flatnonzero((lifted > 0) & (lifted < white))
    if not len(soft):
        return lifted
    picture, cover = small / white, alpha / white
    mean, mean_cover = cv2.blur(picture, (3, 3)), cv2.blur(cover, (3, 3))
    covariance = cv2.blur(picture * cv2.merge([cover] * 3), (3, 3)) - mean * cv2.merge([mean_cover] * 3)
    variance = cv2.blur(cover * cover, (3, 3)) - mean_cover * mean_cover

    rows, columns = np.divmod(np.resize(soft, (-(-len(soft) // 1024), 1024)), frame.shape[1])
    x = ((columns + 0.5) * small.shape[1] / frame.shape[1] - 0.5).astype(np.float32)
    y = ((rows + 0.5) * small.shape[0] / frame.shape[0] - 0.5).astype(np.float32)

    def at_soft(planes: np.ndarray) -> np.ndarray:
        found = cv2.remap(planes, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return found.reshape(x.size, -1)[: len(soft)]

    # The regression of colour on alpha is the subject's colour less the background's.
    span = at_soft(covariance) / (at_soft(variance) + 1e-3)
    detail, rough = frame.reshape(-1, 3)[soft] / white - at_soft(picture), at_soft(cover)
    change = np.einsum("nc,nc->n", span, detail) / (np.einsum("nc,nc->n", span, span) + 0.02)
    reach = 4 * rough * (1 - rough) * 0.6
    fine = (rough + np.clip(change[:, None], -reach, reach)).clip(0, 1)
    colour = at_soft(colours * cv2.merge([cover] * 3)) / (white * rough + 1e-6) + fine * (
        detail - (fine - rough) * span
    )
    rounding = 0.5 * (white > 1)
    lifted.reshape(-1)[soft] = fine[:, 0] * white + rounding
    foreground.reshape(-1, 3)[soft] = colour.clip(0, 1) * white + rounding
    return lifted
