"""One pass of the network over a batch of pictures: on a screen, or with a user's trimap."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.matte.matte import Grid, Matte
from matting_core.matte.refine import CoarseStage, refine_tiles
from matting_core.matte.window import Window
from matting_core.media.transfer import upload
from matting_core.models.matting_network import MattingNetwork
from matting_core.ops.cells import Cells, Seeds, given_seeds, grow
from matting_core.ops.levels import ramp, white
from matting_core.ops.tiles import pad
from matting_core.ops.trimaps import EMPTY, SOLID
from matting_core.screen.despill import care, excess, limit_axes
from matting_core.screen.outline import draw_outline
from matting_core.screen.seeds import screen_seeds
from matting_core.screen.setups import Setup

DIMMEST = 0.3  # for the network, a darker frame, as in a fade, or a darker screen is brightened to this
SPILL_FLOOR = 0.006  # less than this is left alone, so that most of a subject keeps its exact colour
KNOWN = (0.4, 0.7)  # the confidence at which a cell starts to be known, and at which it wholly is


@torch.inference_mode()
def on_screen(
    network: MattingNetwork,
    pictures: list[Tensor],
    setups: Sequence[Setup],
    despill: float,
    windowed: bool = False,
) -> list[Matte]:
    """Mattes of HxWx3 pictures, each against the screen of its set-up."""
    padded, cells = _reduce(network, pictures)
    given = [np.array([*setup.color, despill * care(setup.color)], np.float32) for setup in setups]
    color, wanted = torch.stack(upload(given, padded.device))[..., None, None].split(3, 1)
    fade = _brighten(cells, DIMMEST / cells.mean.amax((1, 2, 3), keepdim=True))
    seeds = screen_seeds(cells, color)
    dimness = _brighten(cells, DIMMEST / seeds.key.amax(1, keepdim=True))
    bare, span = seeds.empty * ~seeds.absent, network.tile // network.cell
    window = Window.around(bare, span) if windowed else Window.whole(bare)
    seen = Seeds(window.of(seeds.empty), window.of(seeds.solid), seeds.key * dimness, seeds.absent)
    coarse, gain = network.coarse(Cells(*map(window.of, cells)), seen), fade * dimness

    nothing = F.pad(torch.ones_like(seeds.empty), (0, 0, 0, 0, 0, 1))
    known = window.paste(nothing, _known(coarse.trimap)).where(~seeds.absent, 1 - nothing)
    if any(setup.outline for setup in setups):
        known = nothing.where(_outside_screen(network, pictures[0], setups), known)
    strength = wanted * ~seeds.absent
    spill = coarse.spill * ramp(coarse.spill, SPILL_FLOOR, 2 * SPILL_FLOOR) * (strength / gain)
    limit, axes = ramp(coarse.limit, 0.1, 0.9) * strength, limit_axes(seeds.key)
    tinted = excess(window.of(cells.mean), axes) * limit - SPILL_FLOOR
    has_spill = torch.maximum(spill.amax(1, keepdim=True), tinted) > 0
    despills = torch.cat([spill, limit], 1)
    stage = CoarseStage(window.of(known), despills, has_spill, coarse.guide, gain, axes, window)
    plates = window.paste(cells.mean, coarse.plate) / gain
    return _mattes(network, pictures, refine_tiles(network, padded, stage), known, plates, cells)


@torch.inference_mode()
def with_trimap(network: MattingNetwork, picture: Tensor, trimap: Tensor, refine: bool) -> Matte:
    """The matte of one picture on any background. `trimap` is HxW uint8 of 0, 128 and 255, and is obeyed."""
    padded, cells = _reduce(network, [picture])
    seeds = given_seeds(pad([trimap[..., None]], network.tile, 0).permute(0, 3, 1, 2) / 255, network.cell)
    coarse = network.coarse(cells, seeds)
    # The trimap decides the cells well inside its known parts, and the network may decide others.
    given = -grow(-(torch.cat([seeds.empty, seeds.solid], 1) == 1).float())
    known = torch.maximum(given, _known(coarse.trimap) * (1 - given.flip(1)))
    no_spill, no_gain = torch.cat([coarse.spill, coarse.limit], 1), 1 + seeds.key[:, :1]
    axes, window = limit_axes(seeds.key), Window.whole(known)
    stage = CoarseStage(known, no_spill, coarse.limit > 0, coarse.guide, no_gain, axes, window)
    solved = refine_tiles(network, padded, stage, refine)
    (matte,) = _mattes(network, [picture], solved, known, coarse.plate, cells)
    alpha = matte.alpha.masked_fill(trimap == EMPTY, 0).masked_fill(trimap == SOLID, white(picture))
    foreground = picture.where((trimap == SOLID)[..., None], matte.foreground)
    return replace(matte, alpha=alpha, foreground=foreground)


def _reduce(network: MattingNetwork, pictures: list[Tensor]) -> tuple[Tensor, Cells]:
    """The pictures as a padded batch, and as cells."""
    halo = network.refine.halo
    padded = pad(pictures, network.tile, halo)
    return padded, Cells(*(part.clamp_(0, 1) for part in network.cells(padded[:, halo:-halo, halo:-halo])))


def _outside_screen(network: MattingNetwork, picture: Tensor, setups: Sequence[Setup]) -> Tensor:
    """Nx1xhxw bool: the cells outside each screen's outline, and those that it crosses."""
    grid = [-(-length // network.cell) for length in picture.shape[:2]]
    drawn = [draw_outline(s.outline, *grid) if s.outline else np.ones(grid, bool) for s in setups]
    planes = [plane[..., None] for plane in upload(drawn, picture.device)]
    inside = pad(planes, network.tile // network.cell, 0)
    return grow(~inside.permute(0, 3, 1, 2) * 1.0) > 0


def _brighten(cells: Cells, wanted: Tensor) -> Tensor:
    """Multiply the cells in place by `wanted`, held to 1..8, and return that gain."""
    gain = wanted.clamp(1, 8)
    for part in cells:
        part.mul_(gain).clamp_(max=1)
    return gain


def _known(logits: Tensor) -> Tensor:
    """Nx2xhxw in 0..1: how surely each cell is empty, and solid, from Nx3xhxw trimap logits."""
    return ramp(logits.softmax(1)[:, ::2], *KNOWN)


def _mattes(
    network: MattingNetwork,
    pictures: list[Tensor],
    solved: tuple[Tensor, Tensor],
    known: Tensor,
    plates: Tensor,
    cells: Cells,
) -> list[Matte]:
    height, width = pictures[0].shape[:2]
    alphas, foregrounds = solved[0][:, :height, :width, 0], solved[1][:, :height, :width]
    grids = (Grid(network.cell, *planes) for planes in zip(known, cells.samples, strict=True))
    return list(map(Matte, pictures, alphas, foregrounds, grids, plates))
