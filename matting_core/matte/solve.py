"""One batch of frames through the network: cells everywhere, full size only on tiles with unknown pixels."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.matte.despill import limit_colour
from matting_core.matte.network import Network
from matting_core.matte.refine import trim
from matting_core.matte.tiles import Tiles, any_in_tile, from_unit, to_unit
from matting_core.trimap.cells import white

# Refined at once: on a CPU few enough to stay in its cache, on a GPU enough to fill it.
PIXELS_AT_ONCE = {"cpu": 2**16, "mps": 2**21, "cuda": 2**23}
FAINTEST = 0.012  # alpha this close to 0 or 1 is noise, and is drawn the rest of the way


@dataclass(frozen=True)
class Plan:
    """What the encoder-decoder settled for a batch. Each is NxCxhxw on cells, but for the last two."""

    known: Tensor  # empty and solid, 0..1; between them refinement fades in, so that nothing pops
    spill: Tensor  # RGB to subtract, and the strength of the colour limit
    spilt: Tensor  # bool: where either changes a solid subject
    guide: Tensor
    gain: Tensor  # Nx1x1x1: the network saw the frames this much brighter
    axes: Tensor  # Nx3x3, of the colour limit


def solve(network: Network, padded: Tensor, plan: Plan, refine: bool = True) -> tuple[Tensor, Tensor]:
    """NxHxWx1 alpha and NxHxWx3 foreground of frames from `tiles.pad`, without its halo."""
    tile, halo, cell, fold = network.tile, network.refine.halo, network.cell, network.refine.fold
    foreground = padded[:, halo:-halo, halo:-halo].clone(memory_format=torch.contiguous_format)
    not_empty, not_solid = (any_in_tile(side < 1, tile // cell) for side in plan.known.split(1, 1))
    alpha = (
        (not_empty * white(padded))
        .to(padded.dtype)
        .repeat_interleave(tile, 2)
        .repeat_interleave(tile, 1)[..., None]
    )
    at_once = max(1, PIXELS_AT_ONCE[padded.device.type] // tile**2)

    # Bilinear enlargement reaches half a cell further than the halo does.
    ring = math.ceil(halo / cell + 0.5)
    cells = F.pad(torch.cat([plan.known, plan.spill, plan.guide], 1), (ring,) * 4, mode="replicate")
    cells = cells.permute(0, 2, 3, 1).contiguous()

    def spread(tiles: Tiles, source: Tensor) -> Tensor:
        enlarged = network.spread(tiles.cut(source, tile // cell, ring).permute(0, 3, 1, 2))
        return trim(enlarged, (ring * cell - halo) // fold).contiguous()

    def full_size(planes: Tensor) -> Tensor:
        return F.interpolate(trim(planes, halo // fold), scale_factor=float(fold))

    for tiles in Tiles.where(not_empty & not_solid).batches(at_once):
        picture, gain = to_unit(tiles.cut(padded, tile, halo)), plan.gain[tiles.frame]
        settled, guide = spread(tiles, cells).tensor_split([6], 1)
        empty, solid, spill, limit = full_size(settled).split([1, 1, 3, 1], 1)
        refined = network.refine((picture * gain).clamp_(max=1), guide)
        soft = (
            ((refined.alpha if refine else refined.coarse_alpha) - 0.5)
            .mul_(1 / (1 - FAINTEST))
            .add_(0.5)
            .clamp_(0, 1)
        )
        unknown = (1 - empty - solid).clamp_(min=0)
        tiles.paste(alpha, from_unit(torch.addcmul(solid, unknown, soft).clamp_(max=1), alpha.dtype))
        colour = torch.addcmul(trim(picture, halo) - spill, refined.correction, (1 - solid) / gain)
        tiles.paste(
            foreground, from_unit(limit_colour(colour, plan.axes[tiles.frame], limit), foreground.dtype)
        )

    spilt = any_in_tile(plan.spilt, tile // cell) & ~not_solid
    spills = cells[..., 2:6].contiguous()
    for tiles in Tiles.where(spilt).batches(4 * at_once):
        spill, limit = full_size(spread(tiles, spills)).split(3, 1)
        colour = limit_colour(to_unit(tiles.cut(foreground, tile)) - spill, plan.axes[tiles.frame], limit)
        tiles.paste(foreground, from_unit(colour, foreground.dtype))
    return alpha, foreground
