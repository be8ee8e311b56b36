"""One pass of the network over a batch of pictures: on a screen, or with a user's trimap."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from matting_core.matte.despill import care, excess, limit_axes
from matting_core.matte.matte import Matte
from matting_core.matte.network import Network
from matting_core.matte.solve import Plan, solve
from matting_core.matte.tiles import pad
from matting_core.subject.outline import draw_outline
from matting_core.subject.setups import Setup
from matting_core.trimap.cells import Cells, grow, white
from matting_core.trimap.screen import given_seeds, ramp, screen_seeds

DIMMEST = 0.3  # for the network, a darker frame, as in a fade, or a darker screen is brightened to this
SPILL_FLOOR = 0.004  # less than this is left alone, so that most of a subject keeps its exact colour
SURE = (0.4, 0.7)  # the belief at which a cell starts to be settled, and at which it wholly is


@torch.no_grad()
def on_screen(
    network: Network, pictures: list[Tensor], setups: Sequence[Setup], despill: float
) -> list[Matte]:
    """Mattes of HxWx3 pictures, each against the screen of its set-up."""
    padded, cells = _reduce(network, pictures)
    fade = _brighten(cells, DIMMEST / cells.mean.amax((1, 2, 3), keepdim=True))
    seeds = screen_seeds(cells, cells.mean.new_tensor([setup.color for setup in setups])[..., None, None])
    dimness = _brighten(cells, DIMMEST / seeds.key.amax(1, keepdim=True))
    coarse, gain = network.coarse(cells, seeds._replace(key=seeds.key * dimness)), fade * dimness

    known = _settled(coarse.trimap).where(~seeds.absent, gain.new_tensor([0, 1])[:, None, None])
    rows, columns = (-(-length // network.cell) for length in pictures[0].shape[:2])
    for (empty, solid), setup in zip(known, setups, strict=True):
        if setup.outline:
            inside = torch.from_numpy(draw_outline(setup.outline, rows, columns)).to(known.device)
            beyond = ~pad([inside[..., None]], network.tile // network.cell, 0)[0, ..., 0]
            beyond = grow(beyond[None].float())[0] > 0  # and the cells that the edge crosses
            empty.masked_fill_(beyond, 1)
            solid.masked_fill_(beyond, 0)
    strength = (
        gain.new_tensor([despill * care(setup.color) for setup in setups]).view_as(gain) * ~seeds.absent
    )
    spill = coarse.spill * ramp(coarse.spill, SPILL_FLOOR, 2 * SPILL_FLOOR) * (strength / gain)
    limit, axes = ramp(coarse.limit, 0.1, 0.9) * strength, limit_axes(seeds.key)
    spilt = torch.maximum(spill.amax(1, keepdim=True), excess(cells.mean, axes) * limit - SPILL_FLOOR) > 0
    plan = Plan(known, torch.cat([spill, limit], 1), spilt, coarse.guide, gain, axes)
    return _mattes(network, pictures, solve(network, padded, plan), known, coarse.plate / gain, cells)


@torch.no_grad()
def with_trimap(network: Network, picture: Tensor, trimap: Tensor, refine: bool) -> Matte:
    """The matte of one picture on any background. `trimap` is HxW uint8 of 0, 128 and 255, and is obeyed."""
    padded, cells = _reduce(network, [picture])
    seeds = given_seeds(pad([trimap[..., None]], network.tile, 0).permute(0, 3, 1, 2) / 255, network.cell)
    coarse = network.coarse(cells, seeds)
    # The trimap settles the cells well inside its known parts, and the network may settle others.
    told = -grow(-(torch.cat([seeds.empty, seeds.solid], 1) == 1).float())
    known = torch.maximum(told, _settled(coarse.trimap) * (1 - told.flip(1)))
    no_spill, no_gain = torch.cat([coarse.spill, coarse.limit], 1), 1 + seeds.key[:, :1]
    plan = Plan(known, no_spill, coarse.limit > 0, coarse.guide, no_gain, limit_axes(seeds.key))
    (matte,) = _mattes(network, [picture], solve(network, padded, plan, refine), known, coarse.plate, cells)
    alpha = matte.alpha.masked_fill(trimap == 0, 0).masked_fill(trimap == 255, white(picture))
    return replace(matte, alpha=alpha, foreground=picture.where((trimap == 255)[..., None], matte.foreground))


def _reduce(network: Network, pictures: list[Tensor]) -> tuple[Tensor, Cells]:
    halo = network.refine.halo
    padded = pad(pictures, network.tile, halo)
    return padded, Cells(*(part.clamp_(0, 1) for part in network.cells(padded[:, halo:-halo, halo:-halo])))


def _brighten(cells: Cells, wanted: Tensor) -> Tensor:
    """In place, and never darker. Returns the gain."""
    gain = wanted.clamp(1, 8)
    for part in cells:
        part.mul_(gain).clamp_(max=1)
    return gain


def _settled(logits: Tensor) -> Tensor:
    return ramp(logits.softmax(1)[:, ::2], *SURE)


def _mattes(
    network: Network,
    pictures: list[Tensor],
    solved: tuple[Tensor, Tensor],
    known: Tensor,
    plates: Tensor,
    cells: Cells,
) -> list[Matte]:
    height, width = pictures[0].shape[:2]
    alphas, foregrounds = solved[0][:, :height, :width, 0], solved[1][:, :height, :width]
    parts = zip(pictures, alphas, foregrounds, known, plates, cells.samples, strict=True)
    return [
        Matte(picture, alpha, colour, network.cell, *on_cells) for picture, alpha, colour, *on_cells in parts
    ]
