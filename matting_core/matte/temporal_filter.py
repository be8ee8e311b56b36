"""Less flicker and noise, by averaging a matte with its neighbours in time."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby, starmap

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.matte.averaging import straight
from matting_core.matte.matte import Matte
from matting_core.media.color import to_depth
from matting_core.media.yuv import resized
from matting_core.ops.batches import Batcher
from matting_core.ops.device import PROFILES
from matting_core.ops.dis_flow import quick_flow
from matting_core.ops.fill import enlarge
from matting_core.ops.levels import rounding, white
from matting_core.ops.lucas_kanade import box, lucas_kanade_flow, warp
from matting_core.ops.pixels import Pixels
from matting_core.ops.regions import around
from matting_core.ops.tiles import to_planes

MISMATCH = 0.04  # a neighbour whose picture differs by this much after warping has 1/e of a vote
# The same for single pixels, which are noisier: on a screen, and with none, where the background changes.
PIXEL_MISMATCH = {True: 0.06, False: 0.12}
MARGIN = 24  # pixels around all that is unknown, in which motion is looked for too
FLOW_SIDE = 320  # about the longer side of the frames on which `EdgeMotion` finds motion
LARGE = 1_500_000  # pixels: in larger frames, which have less time to spare, it does so at half of that

type Triple = tuple[Matte, Matte, Matte]  # of consecutive frames


def filter_over_time(mattes: Iterable[Matte], best: bool) -> Iterator[Matte]:
    """Each matte blended with the ones before and after it. The first and last stay as they are, and
    so do those next to a frame whose screen is out of view: its matte is only opaque."""
    for unkeyed, run in groupby(mattes, _is_unkeyed):
        yield from run if unkeyed else _filter_run(run, best)  # noqa: B031


def _filter_run(mattes: Iterator[Matte], best: bool) -> Iterator[Matte]:
    window = deque([next(mattes)], maxlen=3)
    device, shape = window[0].alpha.device, window[0].alpha.shape
    yield window[0]

    def triples() -> Iterator[Triple]:
        for matte in mattes:
            window.append(matte)
            if len(window) == 3:
                yield window[0], window[1], window[2]

    if PROFILES[device.type].accelerator:
        halvings = 2 if shape.numel() > LARGE and not best else 1
        yield from Batcher(device, shape).map(partial(average_along_motion, halvings=halvings), triples())
    elif best:
        yield from (average_along_motion([triple])[0] for triple in triples())
    else:
        yield from starmap(EdgeMotion().average, triples())
    if len(window) > 1:
        yield window[-1]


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
        mismatch = PIXEL_MISMATCH[now.rough is not None]
        flows = pixels.sample(cv2.merge([backward, forward]))
        scale = np.diag([width / later.shape[1], height / len(later)])
        for neighbour, pick in ((before, (-1, 0)), (after, (0, 1))):
            moved = pixels.moved(cv2.transform(flows, np.kron(pick, scale)))
            difference = cv2.absdiff(moved.sample(neighbour.picture.numpy()), colour).astype(np.float32)
            vote = cv2.exp(
                cv2.transform(difference * difference, np.full((1, 3), -1 / 3 / (top * mismatch) ** 2))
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


def average_along_motion(triples: list[Triple], halvings: int = 1) -> list[Matte]:
    """The middle mattes of consecutive triples, each with alpha and colour averaged with its neighbours',
    warped by optical flow, where the warped pictures agree with its own. The flow is found on pictures that
    were halved so many times."""
    middles = [now for _, now, _ in triples]
    run = [triples[0][0], *middles, triples[-1][2]]
    unknown = 1 - torch.cat([enlarge(m.grid.known.sum(0)[None, None], m.alpha, m.grid.cell) for m in middles])
    rows = columns = slice(None)
    if not PROFILES[unknown.device.type].accelerator:  # which would have to be waited for
        rows, columns = around(unknown.amax((0, 1)).numpy() > 1e-3, MARGIN, 16)

    def planes(layers: Iterable[Tensor]) -> Tensor:
        return to_planes(torch.stack([layer[rows, columns] for layer in layers]))[:, :, 0]

    pictures, alphas = planes(m.picture for m in run), planes(m.alpha[..., None] for m in run)
    layers = torch.cat([planes(m.foreground for m in run).mul_(alphas), alphas], 1)
    features, factor = torch.cat([pictures.mean(1, keepdim=True), alphas / 2], 1), 2**halvings
    features, own = F.avg_pool2d(features, factor, ceil_mode=True), pictures[1:-1]
    unknown = unknown[..., rows, columns]
    total, weights = layers[1:-1].clone(), torch.ones_like(unknown)
    for neighbours in (slice(-2), slice(2, None)):
        motion = enlarge(factor * lucas_kanade_flow(features[1:-1], features[neighbours]), own, factor)
        mismatch = box((warp(pictures[neighbours], motion) - own).square_().mean(1, keepdim=True), 5)
        weight = (mismatch / -(MISMATCH**2)).exp_() * unknown
        total.addcmul_(warp(layers[neighbours], motion), weight)
        weights += weight
    alpha, foreground = (torch.stack([getattr(m, name) for m in middles]) for name in ("alpha", "foreground"))
    alpha[:, rows, columns], foreground[:, rows, columns] = straight(total / weights, alpha.dtype)
    return [replace(m, alpha=a, foreground=f) for m, a, f in zip(middles, alpha, foreground, strict=True)]
