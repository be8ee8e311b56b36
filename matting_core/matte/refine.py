"""The matting network's second stage, run at full size on only those tiles that have unknown pixels."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from matting_core.matte.window import Window
from matting_core.models.matting_network import MattingNetwork
from matting_core.models.refinement import trim
from matting_core.ops.levels import ramp, white
from matting_core.ops.tiles import Tiles, any_in_tile, enlarge_tiles, pad, to_pixels, to_planes
from matting_core.screen.despill import limit_colour

ALPHA_NOISE = 0.008  # alpha this close to 0 or 1 is noise, and is drawn the rest of the way


class Spill(NamedTuple):
    amounts: Tensor  # Nx5xhxw: RGB to subtract, and the colour limit's strength and tolerance
    present: Tensor  # Nx1xhxw bool: where either changes a solid subject
    axes: Tensor  # Nx3x3, of the colour limit


@dataclass(frozen=True)
class CoarseStage:
    """The first stage's results for a batch. Planes are NxCxhxw, on the cells of `window`."""

    known: Tensor  # empty and solid, 0..1; between them refinement fades in, so that nothing pops
    guide: Tensor
    gain: Tensor  # Nx1x1x1: the network saw the frames this much brighter
    window: Window  # all beyond it is empty
    spill: Spill | None = None  # only on a screen
    colour: bool = True  # whether the network gives the foreground, which is otherwise left as the picture
    faintest: float = ALPHA_NOISE  # less alpha than this becomes none


def refine_tiles(
    network: MattingNetwork, padded: Tensor, stage: CoarseStage, refine: bool = True
) -> tuple[Tensor, Tensor]:
    """NxHxWx1 alpha and NxHxWx3 foreground of frames from `tiles.pad`, without its halo."""
    tile, halo, cell, fold = network.tile, network.refine.halo, network.cell, network.refine.fold
    foregrounds = padded[:, halo:-halo, halo:-halo].clone(memory_format=torch.contiguous_format)
    alphas = padded.new_zeros(*foregrounds.shape[:3], 1)
    alpha, foreground = (stage.window.of_pixels(whole, cell) for whole in (alphas, foregrounds))
    padded = stage.window.of_pixels(padded, cell, halo)
    not_empty, not_solid = (any_in_tile(side < 1, tile // cell) for side in stage.known.split(1, 1))
    rows = (not_empty * white(padded)).to(padded.dtype).repeat_interleave(tile, 2)
    alpha[..., 0].unflatten(1, (-1, tile)).copy_(rows[:, :, None])

    ring = network.ring

    def ringed(planes: Tensor) -> Tensor:
        return pad(planes.permute(0, 2, 3, 1).unbind(), 1, ring)

    known, guides = ringed(stage.known), ringed(stage.guide)
    spill = stage.spill and stage.spill._replace(amounts=ringed(stage.spill.amounts))

    def enlarged(cells: Tensor, tiles: Tiles, margin: int = 0) -> Tensor:
        border = (ring * cell - margin) // fold
        return enlarge_tiles(tiles.cut(cells, tile // cell, ring), cell // fold, border)

    def write_foreground(tiles: Tiles, colour: Tensor) -> None:
        if spill:
            light, *limit = enlarged(spill.amounts, tiles)[:, :, None].split([3, 1, 1], 1)
            colour = limit_colour(colour.sub_(light), spill.axes[tiles.frame], *limit)
        tiles.paste(foreground, to_pixels(colour, foreground.dtype))

    for tiles in Tiles.where(not_empty & not_solid).batches(tile):
        picture, gain = to_planes(tiles.cut(padded, tile, halo), fold), stage.gain[tiles.frame, None]
        refined = network.refine((picture * gain).clamp_(max=1), enlarged(guides, tiles, halo), stage.colour)
        soft = ramp(refined.alpha if refine else refined.coarse_alpha, stage.faintest, 1 - ALPHA_NOISE)
        empty, solid = enlarged(known, tiles)[:, :, None].split(1, 1)
        cover = torch.addcmul(solid, 1 - empty - solid, soft).clamp_(max=1)
        tiles.paste(alpha, to_pixels(cover, alpha.dtype))
        if stage.colour:
            colour = torch.addcmul(trim(picture, halo // fold), refined.correction, (1 - solid) / gain)
            write_foreground(tiles, colour)

    if spill:
        for tiles in Tiles.where(any_in_tile(spill.present, tile // cell) & ~not_solid).batches(tile):
            write_foreground(tiles, to_planes(tiles.cut(padded[:, halo:, halo:], tile), fold))
    return alphas, foregrounds
