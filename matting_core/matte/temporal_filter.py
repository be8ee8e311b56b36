"""Steadier mattes, by averaging several estimates of the same one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, starmap

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.matte.matte import Matte
from matting_core.ops.batches import Batcher
from matting_core.ops.cells import grow
from matting_core.ops.fill import enlarge
from matting_core.ops.levels import ramp
from matting_core.ops.lucas_kanade import box, flow, halve, warp
from matting_core.ops.tiles import Tiles, any_in_tile, pad, spread, to_pixels, to_planes

SPAN = 4  # cells on a side of a tile
MISMATCH = 0.04  # a neighbour whose picture differs by this much after warping has 1/e of a vote

Trio = tuple[Matte | None, Matte, Matte | None]


def steady(mattes: Iterable[Matte], best: bool, batcher: Batcher) -> Iterator[Matte]:
    """Each matte blended with the ones before and after it. The first and last stay as they are."""

    def blend(batch: list[Trio]) -> list[Matte]:
        whole = [(before, now, after) for before, now, after in batch if before and after]
        blended = iter(starmap(along_motion, whole) if best or not whole else where_still(whole))
        return [next(blended) if before and after else now for before, now, after in batch]

    return batcher.map(blend, _trios(mattes))


def _trios(mattes: Iterable[Matte]) -> Iterator[Trio]:
    before = now = None
    for after in chain(mattes, [None]):
        if now:
            yield before, now, after
        before, now = now, after


def where_still(trios: Sequence[tuple[Matte, Matte, Matte]]) -> list[Matte]:
    """Averages alpha only where the picture did not change, which costs next to nothing."""
    befores, nows, afters = zip(*trios, strict=True)
    (height, width), cell = nows[0].alpha.shape, nows[0].cell
    # Both neighbours weigh the same, so a slow drift neither lags nor smears.
    look, *others = (torch.stack([matte.look for matte in mattes]) for mattes in (nows, befores, afters))
    change = torch.maximum(*((other - look).abs_() for other in others)).amax(1, keepdim=True)
    still, tile = ramp(grow(change), 0.04, 0.015), SPAN * cell
    unknown = torch.stack([matte.known for matte in nows]).amax(1, keepdim=True) < 1
    tiles = Tiles.where(
        any_in_tile((still > 0) & unknown, SPAN, 1)[:, : -(-height // tile), : -(-width // tile)]
    )
    if not len(tiles.frame):
        return list(nows)
    weight = tiles.cut(F.pad(still, (1,) * 4, mode="replicate")[:, 0, ..., None], SPAN, 1)
    weight = spread(weight, cell, cell)[:, :, None]
    alphas = [
        pad([matte.alpha[..., None] for matte in mattes], tile, 0) for mattes in (nows, befores, afters)
    ]
    own, earlier, later = (to_planes(tiles.cut(alpha, tile)) for alpha in alphas)
    tiles.paste(alphas[0], to_pixels(own.lerp((earlier + own + later) / 3, weight), alphas[0].dtype))
    return [replace(now, alpha=alpha[:height, :width, 0]) for now, alpha in zip(nows, alphas[0], strict=True)]


def along_motion(before: Matte, now: Matte, after: Matte) -> Matte:
    """Averages alpha and colour with the neighbours', moved into place, where the pictures then agree."""

    def track(matte: Matte) -> tuple[Tensor, Tensor]:
        picture = _planes(matte.picture)
        return picture, halve(
            torch.cat([picture.mean(1, keepdim=True), _planes(matte.alpha[..., None]) / 2], 1)
        )

    picture, features = track(now)
    unknown = 1 - enlarge(now.known.sum(0)[None, None], picture, now.cell)
    total, votes = _premultiplied(now), torch.ones_like(unknown)
    for neighbour in (before, after):
        theirs, their_features = track(neighbour)
        motion = 2 * enlarge(flow(features, their_features), picture)
        mismatch = box((warp(theirs, motion) - picture).square_().mean(1, keepdim=True), 5)
        vote = (mismatch / -(MISMATCH**2)).exp_() * unknown
        total.addcmul_(warp(_premultiplied(neighbour), motion), vote)
        votes += vote
    return _from_premultiplied(now, total / votes)


def with_mirrored(matte: Matte, mirrored: Matte) -> Matte:
    """The mean of a picture's matte and that of its mirror image."""
    return _from_premultiplied(matte, (_premultiplied(matte) + _premultiplied(mirrored).flip(3)) / 2)


def _planes(pixels: Tensor) -> Tensor:
    return to_planes(pixels[None])[:, :, 0]


def _premultiplied(matte: Matte) -> Tensor:
    alpha = _planes(matte.alpha[..., None])
    return torch.cat([_planes(matte.foreground).mul_(alpha), alpha], 1)


def _from_premultiplied(matte: Matte, planes: Tensor) -> Matte:
    colour, alpha = planes[:, :, None].split(3, 1)
    foreground = to_pixels(colour / alpha.clamp(min=1e-6), matte.foreground.dtype)[0]
    return replace(
        matte, alpha=to_pixels(alpha.clamp(max=1), matte.alpha.dtype)[0, ..., 0], foreground=foreground
    )
