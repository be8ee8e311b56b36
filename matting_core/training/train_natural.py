"""`matteflow train natural`."""

import random
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.media.color import to_depth
from matting_core.models import checkpoint
from matting_core.models.natural import Hints, NaturalNetwork
from matting_core.models.networks import Networks
from matting_core.ops.cells import grow
from matting_core.ops.device import precision
from matting_core.ops.tiles import Tiles, any_in_tile, enlarge_tiles, to_planes
from matting_core.training.batches import batches
from matting_core.training.figures import FigureGenerator, Mix
from matting_core.training.losses import clamped_error
from matting_core.training.material import pictures_in, read_picture
from matting_core.training.optimiser import over_backbone
from matting_core.training.people import showing_people
from matting_core.training.salient_objects import salient_pairs
from matting_core.training.scenes.scene import SceneBuilder
from matting_core.training.scenes.soft_labels import soft_labelled
from matting_core.training.stages.canvas import Canvas
from matting_core.training.trainer import Trainer

RATE = 1.5e-3
PEOPLE_REPEATED, OTHERS = 3, slice(None, None, 3)  # which makes people about half of the subjects
# Pixels in a cell, and cells in a side.
VIEWS = ((2, 80), (4, 64), (2, 96), (4, 80), (2, 80), (4, 64), (8, 48), (4, 80), (6, 48))
TILES = (10, 32)  # that are refined for each picture: on a CPU, and on a GPU
FIGURES = Mix(hair=8, fur=4, hard=3, foliage=1, mesh=0.3, veil=0.5, glass=0)


def train_natural(trainer: Trainer, data: Path, photos: Path, batch: int | None = None) -> None:
    """Train on the subjects in `data`: as they were photographed, and before the pictures in `photos`."""
    pairs, where, seed, batch = (
        salient_pairs(data),
        trainer.device,
        trainer.seed,
        batch or (8 if trainer.device.type == "cpu" else 40),
    )
    pairs = pairs[OTHERS] + PEOPLE_REPEATED * showing_people(pairs)
    network, labeller = NaturalNetwork(), Networks(torch.device("cpu")).matting("best")
    if trainer.start:
        trainer.initial(network)
    else:  # one has learnt edges, and the other's backbone has learnt subjects
        for name in ("fast", "saliency"):
            tensors, _ = checkpoint.read(checkpoint.SHIPPED / f"{name}.safetensors")
            network.load_state_dict(tensors, strict=False)
    tuned = ("scales.3.3", "scales.3.4", "scales.3.5") if where.type == "cpu" else ("scales.2", "scales.3")
    optimiser = over_backbone(network, where, tuned)
    random.seed(seed)
    generator = FigureGenerator(448, torch.device("cpu"))
    figures = [
        generator.figure(FIGURES).permute(1, 2, 0).contiguous().numpy()
        for _ in range(min(120 if where.type == "cpu" else 300, trainer.steps))
    ]
    backgrounds = [read_picture(path, cv2.IMREAD_COLOR_RGB) for path in pictures_in(photos)]

    def pick(chooser: np.random.Generator) -> np.ndarray:
        return soft_labelled(pairs[chooser.integers(len(pairs))], labeller, trainer.out / "labels")

    def draw(number: int) -> list[np.ndarray]:
        cell, side = VIEWS[number % len(VIEWS)]
        canvas = Canvas(cell * side, cell * side, np.random.default_rng([seed, number]))
        builder = SceneBuilder(canvas, cell, pick, backgrounds, figures)
        pictures, alphas, hints, exact = zip(*(builder.scene() for _ in range(batch)), strict=True)
        return [
            np.stack([to_depth(picture, np.uint8) for picture in pictures]),
            np.stack(alphas)[..., None],
            np.stack(hints),
            np.array(exact, np.float32)[:, None, None, None],
        ]

    schedule = trainer.schedule({"natural": optimiser}, f"natural, seed {seed}, batch {batch}")
    for step, drawn in zip(schedule, batches(draw, trainer.step, where), strict=False):
        with torch.autocast(where.type, torch.bfloat16, enabled=precision(where) != torch.float32):
            named = losses(network, *drawn)
        optimiser.learn(named, RATE * step.rate)


def losses(
    network: NaturalNetwork, pictures: Tensor, alphas: Tensor, hints: Tensor, exact: Tensor
) -> dict[str, Tensor]:
    """The losses by name, for a batch of the parts of `Scene`. Trimaps are judged on every cell, and alpha on
    some unknown tiles."""
    network, alphas = network.with_cell(cell := pictures.shape[1] // hints.shape[1]), alphas[..., 0]
    outline, coarse = network(network.cells(pictures), Hints(*hints.permute(0, 3, 1, 2).split(1, 1)))

    cover = F.avg_pool2d(alphas[:, None], cell)
    empty, solid = (grow(cover) < 0.015).float(), (grow(1 - cover) < 0.02).float()
    classes = torch.cat([empty, 1 - empty - solid, solid], 1)
    belief = coarse.trimap.log_softmax(1)
    band = 1 - (classes * belief.detach().exp() > 0.9).float()[:, ::2].sum(1, keepdim=True)
    # To call a cell unknown only leaves it to refinement; to put it on the wrong side spoils the matte.
    wrong_side = (1 - belief.exp()[:, ::2] * 0.999).log() * torch.cat([solid, empty], 1)
    named = {
        "outline": -0.25 * (classes * outline.log_softmax(1)).sum(1).mean(),
        "trimap": -0.25 * (classes * belief).sum(1).mean(),
        "side": -1.5 * wrong_side.sum(1).mean(),
    }
    return named | _edge_losses(network, pictures, alphas, coarse.guide, band, exact)


def _edge_losses(
    network: NaturalNetwork, pictures: Tensor, alphas: Tensor, guide: Tensor, band: Tensor, exact: Tensor
) -> dict[str, Tensor]:
    tile, cell, halo, fold = network.tile, network.cell, network.refine.halo, network.refine.fold
    span, ring = tile // cell, network.ring
    marked = any_in_tile(band > 0, span)
    order = (
        (torch.rand_like(marked, dtype=torch.float32) + marked)
        .flatten()
        .topk(min(TILES[band.device.type != "cpu"] * len(band), marked.numel()))
    )
    tiles = Tiles(*torch.unravel_index(order.indices, marked.shape))

    def cut(frames: Tensor, step: int, margin: int) -> Tensor:
        """As `Tiles.cut`, but with no need of a margin in the frames, and passing gradients."""
        offsets, (_, height, width, channels) = (
            torch.arange(-margin, step + margin, device=band.device),
            frames.shape,
        )
        rows = (tiles.row[:, None] * step + offsets).clamp(0, height - 1) + tiles.frame[:, None] * height
        columns = (tiles.column[:, None] * step + offsets).clamp(0, width - 1)
        index = rows[:, :, None] * width + columns[:, None]
        return frames.reshape(-1, channels).index_select(0, index.flatten()).unflatten(0, index.shape)

    picture = to_planes(cut(pictures, tile, halo), fold)
    with torch.autocast(band.device.type, enabled=False):
        guides = enlarge_tiles(
            cut(guide.permute(0, 2, 3, 1), span, ring), cell // fold, (ring * cell - halo) // fold
        )
    refined = network.refine(picture, guides, colour=False)
    alpha = to_planes(cut(alphas[..., None], tile, 0), fold)
    weight = F.interpolate(
        cut(band.permute(0, 2, 3, 1), span, 0).permute(0, 3, 1, 2), scale_factor=cell / fold
    )[:, None]
    exact = exact[tiles.frame, None]
    weight = weight * (0.8 + 0.2 * exact) / (weight.mean() + 0.05)

    error = clamped_error(refined.alpha, alpha).clamp(-1.5, 1.5)
    flat = F.pixel_shuffle((error * weight * exact).flatten(1, 2), fold)
    return {
        "alpha": (error.abs() * weight).mean(),
        "squared": 0.15 * (error.square() * weight).mean(),
        "coarse": 0.15 * (clamped_error(refined.coarse_alpha, alpha).abs() * weight).mean(),
        "gradient": 0.5 * (flat.diff(dim=2).abs().mean() + flat.diff(dim=3).abs().mean()),
    }
