"""Less flicker and noise, by averaging a matte with its neighbours in time."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import cv2
import numpy as np
import torch
from torch import Tensor

from matting_core.matte.averaging import planes_of, premultiplied, with_premultiplied
from matting_core.matte.matte import Matte
from matting_core.media.color import to_depth
from matting_core.media.yuv import resized
from matting_core.ops.device import PROFILES
from matting_core.ops.dis_flow import quick_flow
from matting_core.ops.fill import enlarge
from matting_core.ops.levels import rounding, white
from matting_core.ops.lucas_kanade import box, halve, lucas_kanade_flow, warp
from matting_core.ops.pixels import Pixels
from matting_core.ops.regions import Crop, around

MISMATCH = 0.04  # a neighbour whose picture differs by this much after warping has 1/e of a vote
PIXEL_MISMATCH = 0.06  # the same for single pixels, which are noisier
MARGIN = 24  # pixels around all that is unknown, in which motion is looked for too
FLOW_SIDE = 320  # about the longer side of the frames on which `EdgeMotion` finds motion
LARGE = 1_500_000  # pixels: in larger frames, which have less time to spare, it does so at half of that


def filter_over_time(mattes: Iterable[Matte], best: bool) -> Iterator[Matte]:
    """Each matte blended with the ones before and after it. The first and last stay as they are, and
    so do those next to a frame whose screen is out of view: its matte is only opaque."""
    before = now = None
    motion = EdgeMotion()
    for after in chain(mattes, [None]):
        if now and before and after and not any(map(_is_unkeyed, (before, now, after))):
            whole = best or PROFILES[now.alpha.device.type].accelerator
            yield average_along_motion(before, now, after) if whole else motion.average(before, now, after)
        elif now:
            motion = EdgeMotion()
            yield now
        before, now = now, after


def _is_unkeyed(matte: Matte) -> bool:
    return matte.rough is not None and not matte.rough.screen.any() and bool(matte.rough.kept.all())


class EdgeMotion:
    """`average_along_motion` made cheap for a CPU: alpha only, on soft pixels only, and one flow a frame."""

    def __init__(self) -> None:
        # The last `after`, reduced, and the flow to it.
        self._last: tuple[np.ndarray, np.ndarray] | None = None

    def average(self, before: Matte, now: Matte, after: Matte) -> Matte:
        """Must be called for consecutive frames."""
        if self._last is None:
            current = _tracked(now)
            self._last = current, _flow(_tracked(before), current, now)
        (current, backward), later = self._last, _tracked(after)
        forward = _flow(current, later, now)
        self._last = later, forward

        alpha, top = now.alpha.numpy().copy(), white(now.alpha)
        soft = cv2.findNonZero(
            cv2.dilate(((alpha > 0) & (alpha < top)).view(np.uint8), np.ones((3, 3), np.uint8))
        )
        if soft is None:
            return now
        pixels = Pixels(soft, alpha.shape)
        colour, total = pixels.take(now.picture.numpy()), pixels.take(alpha).astype(np.float32)
        votes, (height, width) = np.ones_like(total), alpha.shape
        flows = pixels.sample(cv2.merge([backward, forward]))
        scale = np.diag([width / later.shape[1], height / len(later)])
        for neighbour, pick in ((before, (-1, 0)), (after, (0, 1))):
            moved = pixels.moved(cv2.transform(flows, np.kron(pick, scale)))
            difference = cv2.absdiff(moved.sample(neighbour.picture.numpy()), colour).astype(np.float32)
            vote = cv2.exp(
                cv2.transform(difference * difference, np.full((1, 3), -1 / 3 / (top * PIXEL_MISMATCH) ** 2))
            )
            total += vote * moved.sample(neighbour.alpha.numpy())
            votes += vote
        pixels.put(alpha, total / votes + rounding(alpha))
        return replace(now, alpha=torch.from_numpy(alpha))


def _flow(source: np.ndarray, target: np.ndarray, like: Matte) -> np.ndarray:
    """HxWx2: how far each pixel has moved. It is found only in the box around both subjects."""
    flow, box = np.zeros((*source.shape, 2), np.float32), around(np.maximum(source, target) > 110, 16, 8)
    flow[box] = quick_flow(source[box], target[box], int(like.alpha.numel() > LARGE))
    return flow


def _tracked(matte: Matte) -> np.ndarray:
    """A small uint8 picture to find motion in: mostly alpha, with some of the picture's detail."""
    alpha = matte.alpha.numpy()
    factor = max(1, round(max(alpha.shape) / FLOW_SIDE))
    size = [max(1, length // factor) for length in alpha.shape[::-1]]
    grey = cv2.cvtColor(cv2.resize(matte.picture.numpy(), size), cv2.COLOR_RGB2GRAY)
    return to_depth(cv2.addWeighted(resized(alpha, size, cv2.INTER_AREA), 0.6, grey, 0.4, 0), np.uint8)


def average_along_motion(before: Matte, now: Matte, after: Matte) -> Matte:
    """`now`, with alpha and colour averaged with its neighbours', warped by optical flow, where the warped
    pictures agree with its own."""
    unknown = 1 - enlarge(now.grid.known.sum(0)[None, None], now.alpha, now.grid.cell)
    part: Crop = (slice(None), slice(None))
    if not PROFILES[now.alpha.device.type].accelerator:  # which would have to be waited for
        part = around(unknown[0, 0].numpy() > 1e-3, MARGIN, 16)
    own, *neighbours = (_cropped(matte, part) for matte in (now, before, after))

    def features_of(matte: Matte) -> tuple[Tensor, Tensor]:
        picture, alpha = planes_of(matte.picture), planes_of(matte.alpha[..., None])
        return picture, halve(torch.cat([picture.mean(1, keepdim=True), alpha / 2], 1))

    (picture, features), unknown = features_of(own), unknown[..., part[0], part[1]]
    total, weights = premultiplied(own), torch.ones_like(unknown)
    for neighbour in neighbours:
        theirs, their_features = features_of(neighbour)
        motion = 2 * enlarge(lucas_kanade_flow(features, their_features), picture)
        mismatch = box((warp(theirs, motion) - picture).square_().mean(1, keepdim=True), 5)
        weight = (mismatch / -(MISMATCH**2)).exp_() * unknown
        total.addcmul_(warp(premultiplied(neighbour), motion), weight)
        weights += weight
    averaged = with_premultiplied(own, total / weights)
    alpha, foreground = now.alpha.clone(), now.foreground.clone()
    alpha[part], foreground[part] = averaged.alpha, averaged.foreground
    return replace(now, alpha=alpha, foreground=foreground)


def _cropped(matte: Matte, part: Crop) -> Matte:
    return replace(
        matte, picture=matte.picture[part], alpha=matte.alpha[part], foreground=matte.foreground[part]
    )
