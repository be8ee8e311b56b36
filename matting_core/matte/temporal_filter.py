"""Less flicker and noise, by averaging a matte with its neighbours in time or with its mirror image's."""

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
from matting_core.ops.lucas_kanade import box, halve, lucas_kanade_flow, warp
from matting_core.ops.tiles import Tiles, any_in_tile, enlarge_tiles, pad, to_pixels, to_planes

SPAN = 4  # cells on a side of a tile
MISMATCH = 0.04  # a neighbour whose picture differs by this much after warping has 1/e of a vote

Triple = tuple[Matte | None, Matte, Matte | None]


def filter_over_time(mattes: Iterable[Matte], best: bool, batcher: Batcher) -> Iterator[Matte]:
    """Each matte blended with the ones before and after it. The first and last stay as they are."""

    def blend(batch: list[Triple]) -> list[Matte]:
        whole = [(before, now, after) for before, now, after in batch if before and after]
        blended = (
            starmap(average_along_motion, whole) if best or not whole else iter(average_where_still(whole))
        )
        return [next(blended) if before and after else now for before, now, after in batch]

    return batcher.map(blend, _triples(mattes))


def _triples(mattes: Iterable[Matte]) -> Iterator[Triple]:
    before = now = None
    for after in chain(mattes, [None]):
        if now:
            yield before, now, after
        before, now = now, after


def average_where_still(triples: Sequence[tuple[Matte, Matte, Matte]]) -> list[Matte]:
    """The middle matte of each triple, with alpha averaged over the three where the picture is unchanged."""
    befores, nows, afters = zip(*triples, strict=True)
    (height, width), cell = nows[0].alpha.shape, nows[0].grid.cell
    # Both neighbours weigh the same, so a slow drift neither lags nor smears.
    colours, *others = (torch.stack([m.grid.colours for m in mattes]) for mattes in (nows, befores, afters))
    change = torch.maximum(*((other - colours).abs_() for other in others)).amax(1, keepdim=True)
    still, tile = ramp(grow(change), 0.04, 0.015), SPAN * cell
    unknown = torch.stack([matte.grid.known for matte in nows]).amax(1, keepdim=True) < 1
    chosen = any_in_tile((still > 0) & unknown, SPAN, 1)
    tiles = Tiles.where(chosen[:, : -(-height // tile), : -(-width // tile)])
    if not len(tiles.frame):
        return list(nows)
    weight = tiles.cut(F.pad(still, (1,) * 4, mode="replicate")[:, 0, ..., None], SPAN, 1)
    weight = enlarge_tiles(weight, cell, cell)[:, :, None]
    alphas = [pad([m.alpha[..., None] for m in mattes], tile, 0) for mattes in (nows, befores, afters)]
    own, earlier, later = (to_planes(tiles.cut(alpha, tile)) for alpha in alphas)
    tiles.paste(alphas[0], to_pixels(own.lerp((earlier + own + later) / 3, weight), alphas[0].dtype))
    return [replace(now, alpha=alpha[:height, :width, 0]) for now, alpha in zip(nows, alphas[0], strict=True)]


def average_along_motion(before: Matte, now: Matte, after: Matte) -> Matte:
    """`now`, with alpha and colour averaged with its neighbours', warped by optical flow, where the warped
    pictures agree with its own."""

    def features_of(matte: Matte) -> tuple[Tensor, Tensor]:
        picture, alpha = _planes(matte.picture), _planes(matte.alpha[..., None])
        return picture, halve(torch.cat([picture.mean(1, keepdim=True), alpha / 2], 1))

    picture, features = features_of(now)
    unknown = 1 - enlarge(now.grid.known.sum(0)[None, None], picture, now.grid.cell)
    total, weights = _premultiplied(now), torch.ones_like(unknown)
    for neighbour in (before, after):
        theirs, their_features = features_of(neighbour)
        motion = 2 * enlarge(lucas_kanade_flow(features, their_features), picture)
        mismatch = box((warp(theirs, motion) - picture).square_().mean(1, keepdim=True), 5)
        weight = (mismatch / -(MISMATCH**2)).exp_() * unknown
        total.addcmul_(warp(_premultiplied(neighbour), motion), weight)
        weights += weight
    return _from_premultiplied(now, total / weights)


def average_with_mirrored(matte: Matte, mirrored: Matte) -> Matte:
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
    alpha = to_pixels(alpha.clamp(max=1), matte.alpha.dtype)[0, ..., 0]
    return replace(matte, alpha=alpha, foreground=foreground)
