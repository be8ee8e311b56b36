"""Steadier mattes, by averaging several estimates of the same one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.matte.flow import box, flow, halve, warp
from matting_core.matte.matte import Matte
from matting_core.matte.tiles import Tiles, any_in_tile, pad, spread, to_pixels, to_planes
from matting_core.trimap.cells import grow
from matting_core.trimap.fill import enlarge
from matting_core.trimap.screen import ramp

TILE = 32
MISMATCH = 0.04  # a neighbour whose picture differs by this much after warping has 1/e of a vote


def steady(mattes: Iterable[Matte], blend: Callable[[Matte, Matte, Matte], Matte]) -> Iterator[Matte]:
    """Each matte blended with the ones before and after it. The first and last stay as they are."""
    before = now = None
    for after in mattes:
        if now is not None:
            yield now if before is None else blend(before, now, after)
        before, now = now, after
    if now is not None:
        yield now


def where_still(before: Matte, now: Matte, after: Matte) -> Matte:
    """Averages alpha only where the picture did not change, which costs next to nothing."""
    # Both neighbours weigh the same, so a slow drift neither lags nor smears.
    change = torch.maximum((before.look - now.look).abs(), (after.look - now.look).abs()).amax(0)[None, None]
    still, span = ramp(grow(change), 0.04, 0.015), TILE // now.cell
    height, width = now.alpha.shape
    chosen = any_in_tile((still > 0) & (now.known.amax(0) < 1), span)
    tiles = Tiles.where(chosen[:, : -(-height // TILE), : -(-width // TILE)])
    if not len(tiles.frame):
        return now
    weight = tiles.cut(F.pad(still, (1,) * 4, mode="replicate")[:, 0, ..., None], span, 1)
    weight = spread(weight, now.cell, now.cell)[:, :, None]
    alphas = [pad([matte.alpha[..., None]], TILE, 0) for matte in (now, before, after)]
    own, earlier, later = (to_planes(tiles.cut(alpha, TILE)) for alpha in alphas)
    tiles.paste(alphas[0], to_pixels(own.lerp((earlier + own + later) / 3, weight), now.alpha.dtype))
    return replace(now, alpha=alphas[0][0, :height, :width, 0])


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
