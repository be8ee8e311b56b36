"""One pass of the network over a batch of pictures: on a screen, with a trimap, or with a mask."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.matte.matte import Grid, Matte
from matting_core.matte.reconcile import RoughCells, reconcile
from matting_core.matte.refine import CoarseStage, Spill, refine_tiles
from matting_core.matte.unmix import unmix
from matting_core.matte.window import Window
from matting_core.media.transfer import upload
from matting_core.models.encoder_decoder import Coarse
from matting_core.models.matting_network import MattingNetwork
from matting_core.models.natural import Hints, NaturalNetwork
from matting_core.ops.cells import Cells, Seeds, given_seeds, grow
from matting_core.ops.levels import ramp, white
from matting_core.ops.regions import joined_to
from matting_core.ops.tiles import pad
from matting_core.ops.trimaps import EMPTY, SOLID
from matting_core.screen.core_and_garbage import RoughMattes
from matting_core.screen.despill import despill_strength, edge_limit, excess, limit_axes
from matting_core.screen.seeds import screen_seeds, seed_creases

DIMMEST = 0.3  # for the network, a darker frame, as in a fade, or a darker screen is brightened to this
SPILL_FLOOR = 0.006  # less than this is left alone, so that most of a subject keeps its exact colour
KNOWN = (0.4, 0.7)  # the confidence at which a cell starts to be known, and at which it wholly is
NATURAL_KNOWN = (0.5, 0.85)  # the same with no screen
SURE = 0.5  # of a mask in -1..1
HAZE = 0.028  # with no screen, fainter alpha is the network's doubt and not hair


@torch.inference_mode()
def on_screen(
    network: MattingNetwork,
    pictures: list[Tensor],
    roughs: Sequence[RoughMattes],
    despill: float,
    windowed: bool = False,
) -> list[Matte]:
    """Mattes of HxWx3 pictures, each keyed between its core and its garbage matte."""
    padded, cells = _reduce(network, pictures)
    given = [np.array([*each.color, despill_strength(each.color), each.flat], np.float32) for each in roughs]
    color, wanted, flat = torch.stack(upload(given, padded.device))[..., None, None].split([3, 1, 1], 1)
    rough = _on_cells(network, pictures[0], roughs)
    fade = _brighten(cells, DIMMEST / cells.mean.amax((1, 2, 3), keepdim=True))
    # On a digital screen, or with nothing solid in the frame, what dulls the screen is smoke and not glare.
    glare = rough.core.amax((2, 3), True) * (1 - flat)
    seeds = screen_seeds(cells, color, rough.screen, glare.clamp(min=0.05))
    seeds = seed_creases(seeds, rough.screen * (1 - rough.strays))
    dimness = _brighten(cells, DIMMEST / seeds.key.amax(1, keepdim=True))
    bare, span = seeds.empty * ~seeds.absent * (1 - rough.core), network.tile // network.cell
    window = Window.around(bare, span) if windowed else Window.whole(bare)
    seen = Seeds(window.of(seeds.empty), window.of(seeds.solid), seeds.key * dimness, seeds.absent)
    shown = Cells(*map(window.of, cells))
    coarse, gain = network.coarse(shown, seen), fade * dimness

    nothing = F.pad(torch.ones_like(seeds.empty), (0, 0, 0, 0, 0, 1))
    believed = _known(coarse.trimap).where(~seeds.absent, 1 - window.of(nothing))
    known = window.paste(
        nothing,
        reconcile(believed, RoughCells(*map(window.of, rough)), shown, coarse.plate),
    )

    strength, beyond = window.of(wanted * rough.filmed * ~seeds.absent), max(despill - 1, 0)
    spill = (
        coarse.spill * ramp(coarse.spill, SPILL_FLOOR, 2 * SPILL_FLOOR) * (min(despill, 1) * strength / gain)
    )
    axes = limit_axes(seeds.key, 1 - beyond)
    at_edges, tolerance = edge_limit(shown.mean, axes, window.of(known[:, 1:]), max(known.shape[2:]))
    limit = ramp(coarse.limit, 0.1, 0.9).maximum(at_edges)
    limit = (limit * min(despill, 1) * (1 - beyond) + beyond) * strength
    tinted = excess(shown.mean, axes) * limit - SPILL_FLOOR
    has_spill = torch.maximum(spill.amax(1, keepdim=True), tinted) > 0
    despills = torch.cat([spill, limit, tolerance], 1)
    stage = CoarseStage(window.of(known), coarse.guide, gain, window, Spill(despills, has_spill, axes))
    plates = window.paste(cells.mean, coarse.plate) / gain
    return _mattes(network, pictures, refine_tiles(network, padded, stage), known, plates)


@torch.inference_mode()
def with_trimap(network: MattingNetwork, picture: Tensor, trimap: Tensor, refine: bool = True) -> Matte:
    """The matte of one picture on any background. `trimap` is HxW uint8 of 0, 128 and 255, and is obeyed."""
    padded, cells = _reduce(network, [picture])
    seeds = given_seeds(pad([trimap[..., None]], network.tile, 0).permute(0, 3, 1, 2) / 255, network.cell)
    coarse = network.coarse(cells, seeds)
    # The trimap decides the cells well inside its known parts, and the network may decide others.
    given = -grow(-(torch.cat([seeds.empty, seeds.solid], 1) == 1).float())
    known = torch.maximum(given, _known(coarse.trimap) * (1 - given.flip(1)))
    solved = refine_tiles(network, padded, _without_screen(coarse, known), refine)
    (matte,) = _mattes(network, [picture], solved, known, coarse.plate)
    alpha = matte.alpha.masked_fill(trimap == EMPTY, 0).masked_fill(trimap == SOLID, white(picture))
    foreground = picture.where((trimap == SOLID)[..., None], matte.foreground)
    return replace(matte, alpha=alpha, foreground=foreground)


@torch.inference_mode()
def with_hints(network: NaturalNetwork, picture: Tensor, hints: np.ndarray) -> Matte:
    """The matte of one picture on any background. `hints` is hxwx2 on its cells: the planes of `Hints`."""
    padded, cells = _reduce(network, [picture])
    planes = pad(upload([hints], picture.device), network.tile // network.cell, 0).permute(0, 3, 1, 2)
    coarse = network(cells, Hints(*planes.split(1, 1))).coarse
    known = _settled(coarse.trimap, planes[0, 0])[None]
    stage = replace(_without_screen(coarse, known), colour=False, faintest=HAZE)
    solved = refine_tiles(network, padded, stage)
    (matte,) = _mattes(network, [picture], solved, known, coarse.plate)
    unmix(matte, cells.mean)
    return matte


def _settled(logits: Tensor, mask: Tensor) -> Tensor:
    """2xhxw: how surely each cell is empty, and solid, from 1x3xhxw trimap logits and the hxw mask in -1..1.

    What is not joined to the mask is empty: there a twig or a crease can pass for a hair. What is unsettled
    but wholly inside the mask is solid: there a badge of the wall's colour can pass for a gap.
    """
    empty, solid = known = ramp(logits.softmax(1)[0, ::2], *NATURAL_KNOWN)
    something, unsettled, inside, sure = (
        torch.stack([empty < 1, solid < 1, mask > 0, mask > SURE]).cpu().numpy()
    )
    detached, enclosed = ~joined_to(something, inside), unsettled & ~joined_to(unsettled, ~sure)
    decided = torch.from_numpy(np.stack([detached, enclosed])).to(known.device)
    return decided.float().where(decided.any(0), known)


def _without_screen(coarse: Coarse, known: Tensor) -> CoarseStage:
    return CoarseStage(known, coarse.guide, torch.ones_like(known[:, :1, :1, :1]), Window.whole(known))


def _reduce(network: MattingNetwork, pictures: list[Tensor]) -> tuple[Tensor, Cells]:
    """The pictures as a padded batch, and as cells."""
    halo = network.refine.halo
    padded = pad(pictures, network.tile, halo)
    return padded, Cells(*(part.clamp_(0, 1) for part in network.cells(padded[:, halo:-halo, halo:-halo])))


def _on_cells(network: MattingNetwork, picture: Tensor, roughs: Sequence[RoughMattes]) -> RoughCells:
    """On the cells of the padded pictures."""
    grid = [-(-length // network.cell) for length in picture.shape[1::-1]]
    inner = np.zeros(grid[::-1], np.float32)
    inner[1:-1, 1:-1] = 1
    names = RoughCells._fields[:-1]
    planes = [np.dstack([*(cv2.resize(getattr(r, name), grid) for name in names), inner]) for r in roughs]
    padded = pad(upload(planes, picture.device), network.tile // network.cell, 0)
    return RoughCells(*padded.permute(0, 3, 1, 2).contiguous().split(1, 1))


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
) -> list[Matte]:
    height, width = pictures[0].shape[:2]
    alphas, foregrounds = solved[0][:, :height, :width, 0], solved[1][:, :height, :width]
    grids = (Grid(network.cell, planes) for planes in known)
    return list(map(Matte, pictures, alphas, foregrounds, grids, plates))
