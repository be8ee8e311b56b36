"""On a screen, let a coarse mask say which keyed things stay. Their edges remain the key's."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
import torch

from matting_core.matte.matte import Matte
from matting_core.subject.regions import blobs, distance_to, grown, share_within
from matting_core.trimap.cells import white

SIDE = 512  # of the picture on which things are told apart, and in whose pixels the rest is measured
SLACK = 2.5  # how far off a mask's edge may be
REACH = 20  # a keyed thing that stays this near the mask is part of it, such as a finger or a curl
HAZE = 50  # and a faint one, such as stray hair, this near


def gate(keyed: Matte, logits: np.ndarray, kept: bool, unaided: Callable[[], Matte]) -> Matte:
    """Keep only the mask's object, or all but it. `unaided` mattes that object with no help from the screen,
    which is needed where it touches another."""
    size, top = keyed.alpha.shape[::-1], white(keyed.alpha)
    small = [max(1, round(length * min(1, SIDE / max(size)))) for length in size]
    alpha = cv2.resize(keyed.alpha.cpu().numpy(), small, interpolation=cv2.INTER_AREA) / np.float32(top)
    inside = cv2.resize(logits, small) > 0
    if not kept:
        inside = _with_thin_parts(inside, alpha > 0.25)
    away = distance_to(inside)
    count, labels = cv2.connectedComponents(((alpha > 0.4) & (away > SLACK)).astype(np.uint8))
    thick = cv2.erode(alpha, np.ones((2, 2), np.uint8)) > 0.7  # unlike a hair
    reaches = np.bincount(labels[thick & (away > REACH)], minlength=count) > 0
    from_others = distance_to(reaches.take(labels.astype(np.intp)) & (labels > 0))

    def full(planes: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(cv2.resize(planes.astype(np.float32), size)).to(keyed.alpha.device)

    nearer = np.clip((from_others - away) / 2 + 0.5, 0, 1)
    share, foreground = full(nearer * np.clip(3 - 3 * away / HAZE, 0, 1)), keyed.foreground
    if kept and (touching := np.clip((4 * SLACK - from_others - away) / SLACK, 0, 1)).any():
        alone, weight = unaided(), full(cv2.dilate(touching, np.ones((5, 5), np.uint8)))
        share = share.lerp((alone.alpha / (keyed.alpha + top * 1e-3)).clamp(max=1), weight)
        foreground = foreground.where(((weight < 0.5) | (share > 0.9))[..., None], alone.foreground)
    share = share if kept else 1 - share
    rounding = 0.5 * (top > 1)
    known = _unsettle(keyed, share)
    return replace(
        keyed,
        alpha=(keyed.alpha * share + rounding).to(keyed.alpha.dtype),
        foreground=foreground,
        known=known,
    )


def _with_thin_parts(mask: np.ndarray, keyed: np.ndarray) -> np.ndarray:
    """A mask of a stand misses its legs and cables. They go with it, unless they lead to something solid."""
    for thing in blobs(keyed, 1e-4):
        rest = thing & ~grown(mask, 2)
        if share_within(thing, mask) > 0.2 and distance_to(~rest).max() < REACH / 4:
            mask = mask | thing
    return mask


def _unsettle(keyed: Matte, share: torch.Tensor) -> torch.Tensor:
    """What is removed is known to be empty."""
    cells = torch.nn.functional.avg_pool2d(share[None], keyed.cell, ceil_mode=True)[0]
    known = keyed.known.clone()
    empty, solid = known[:, : cells.shape[0], : cells.shape[1]]
    empty.masked_fill_(cells == 0, 1)
    solid.masked_fill_(cells < 1, 0)
    return known
