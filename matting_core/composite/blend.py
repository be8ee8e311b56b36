"""Laying a foreground over a background."""

from collections.abc import Sequence

import torch
from torch import Tensor

from matting_core.matte.tiles import Tiles, pad
from matting_core.trimap.cells import white

TILE = 16


def over(foregrounds: Sequence[Tensor], alphas: Sequence[Tensor], backgrounds: Sequence[Tensor]) -> Tensor:
    """NxHxWx3: each HxWx3 straight colour over its background by its HxW alpha, all uint8 or all float32.

    Empty and solid tiles are copied; only those between are blended.
    """
    alpha, covers = alphas[0], [plane[..., None] for plane in alphas]
    top, cover, result = (pad(layers, TILE, 0) for layers in (foregrounds, covers, backgrounds))
    bands = cover[..., 0].unflatten(1, (-1, TILE))
    solid = bands.amin(2).unflatten(2, (-1, TILE)).amin(3) == white(alpha)
    seen = bands.amax(2).unflatten(2, (-1, TILE)).amax(3) > 0

    tiles = Tiles.where(solid)
    if len(tiles.frame):
        tiles.paste(result, tiles.cut(top, TILE))
    tiles = Tiles.where(seen & ~solid)
    if len(tiles.frame):
        weight = tiles.cut(cover, TILE) / white(alpha)
        mixed = (
            tiles.cut(result, TILE).float().lerp_(tiles.cut(top, TILE).float(), torch.cat([weight] * 3, 3))
        )
        tiles.paste(result, (mixed if alpha.is_floating_point() else mixed.round_()).to(alpha.dtype))
    return result[:, : alpha.shape[0], : alpha.shape[1]]
