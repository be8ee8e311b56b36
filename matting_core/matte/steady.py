"""Still edges for still subjects: alpha is averaged with its neighbours in time where the picture did not move."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.matte.matte import Matte
from matting_core.matte.tiles import Tiles, any_in_tile, spread, to_pixels, to_planes
from matting_core.trimap.screen import ramp

TILE = 32


class Moment(NamedTuple):
    matte: Matte
    alpha: Tensor  # 1xHxWx1, padded to whole tiles
    look: Tensor  # 1xCxhxw: the picture as 4x4 means on the matte's cells; that averages grain away


def steady(moments: Iterable[Moment]) -> Iterator[Matte]:
    """One matte for each moment. The first and last have one neighbour only, and stay as they are."""
    before = now = None
    for after in moments:
        if now is not None:
            yield now.matte if before is None else _between(before, now, after)
        before, now = now, after
    if now is not None:
        yield now.matte


def _between(before: Moment, now: Moment, after: Moment) -> Matte:
    matte, span = now.matte, TILE // now.matte.cell
    # Both neighbours weigh the same, so a slow drift neither lags nor smears.
    change = torch.maximum((before.look - now.look).abs(), (after.look - now.look).abs()).amax(
        1, keepdim=True
    )
    still = ramp(F.max_pool2d(change, 3, 1, 1), 0.04, 0.015)
    unsettled = matte.known.amax(0)[None, None] < 1
    tiles = Tiles.where(any_in_tile((still > 0) & unsettled, span))
    if not len(tiles.frame):
        return matte
    weight = tiles.cut(F.pad(still, (1,) * 4, mode="replicate")[:, 0, ..., None], span, 1)
    weight = spread(weight, matte.cell, matte.cell)[:, :, None]
    earlier, own, later = (to_planes(tiles.cut(moment.alpha, TILE)) for moment in (before, now, after))
    alpha = now.alpha.clone()
    tiles.paste(alpha, to_pixels(own.lerp((earlier + own + later) / 3, weight), alpha.dtype))
    height, width = matte.alpha.shape
    return replace(matte, alpha=alpha[0, :height, :width, 0])
