"""Deep Image Matting's alpha and compositional losses, and those for what the network gives beyond it."""

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.models.encoder_decoder import Coarse
from matting_core.models.matting_network import MattingNetwork
from matting_core.models.refinement import Refined, trim
from matting_core.ops.cells import Cells, Seeds, given_seeds
from matting_core.screen.despill import excess, limit_axes, limit_colour
from matting_core.screen.seeds import screen_seeds
from matting_core.training.examples import Examples

WEIGHTS = {
    "alpha": 1.0, "composition": 0.5, "coarse": 0.2, "squared": 3.0, "gradient": 0.8, "pyramid": 0.4,
    "foreground": 1.2, "tinge": 0.7, "inside": 0.8, "trimap": 0.15, "background": 0.3, "spill": 0.6,
}  # fmt: skip


def losses(
    network: MattingNetwork, on_screens: Examples | None, with_trimaps: Examples | None
) -> dict[str, Tensor]:
    """The losses by name, over the examples on screens and those with trimaps."""
    inputs: list[tuple[Cells, Seeds]] = []
    free = []  # 1 where the answer is the network's to give
    if on_screens is not None:
        cells = network.cells(on_screens.picture.permute(0, 2, 3, 1))
        inputs.append((cells, screen_seeds(cells, on_screens.hint)))
        free.append(torch.ones_like(on_screens.alpha))
    if with_trimaps is not None:
        cells = network.cells(with_trimaps.picture.permute(0, 2, 3, 1))
        inputs.append((cells, given_seeds(with_trimaps.hint, network.cell)))
        free.append((with_trimaps.hint == 0.5).float())
    cells, seeds = (
        type(parts[0])(*map(torch.cat, zip(*parts, strict=True))) for parts in zip(*inputs, strict=True)
    )
    batches = (batch[:5] for batch in (on_screens, with_trimaps) if batch is not None)
    truth = [torch.cat(parts) for parts in zip(*batches, strict=True)]

    coarse = network.coarse(cells, seeds)
    named, band = _cell_losses(coarse, network.cell, *truth[1:])
    fold, guide = network.refine.fold, torch.cat([coarse.spill.relu(), coarse.limit, coarse.guide], 1)
    spread = F.interpolate(guide, scale_factor=network.cell / fold, mode="bilinear")
    folded = network.refine(F.pixel_unshuffle(truth[0], fold).unflatten(1, (3, -1)), spread[:, 4:])
    refined = Refined(*(F.pixel_shuffle(part.flatten(1, 2), fold) for part in folded))
    cast = F.interpolate(spread[:, :4], scale_factor=float(fold))
    band = F.interpolate(band, scale_factor=float(network.cell)) * torch.cat(free)
    trimmed = (trim(x, network.refine.halo) for x in (band, cast, *truth))
    band, cast, picture, alpha, foreground, lit, background = trimmed
    edge, axes = band, limit_axes(seeds.key)
    # A picture full of veil counts for more than one with a single edge, but not in proportion.
    area = band.mean((1, 2, 3), keepdim=True)
    band = band * 2 / (area + area.mean() + 1e-3)

    error, coarse_error = clamped_error(refined.alpha, alpha), clamped_error(refined.coarse_alpha, alpha)
    # The true colours mixed by a wrong alpha miss the picture by the error times their difference.
    span = (lit - background).abs().mean(1, keepdim=True) * band
    pyramid, level = [], error * band
    for _ in range(3):
        level = F.avg_pool2d(level, 2)
        pyramid.append(level.abs().mean())
    steps = (error.diff(dim=2).abs() * band[:, :, 1:]).mean()
    steps = steps + (error.diff(dim=3).abs() * band[..., 1:]).mean()
    colour = limit_colour(picture - cast[:, :3] + refined.correction * edge, axes, cast[:, 3:])
    shown, straight_error = alpha + error.clamp(-1, 1), (colour - foreground).abs().mean(1, keepdim=True)
    colour_error = (colour * shown - foreground * alpha).abs().mean(1, keepdim=True)
    colour_error = colour_error + 0.4 * alpha.sqrt() * straight_error
    tinge = (excess(colour, axes) - excess(foreground, axes)).relu() * shown.detach().clamp(0, 1)
    return named | {
        "alpha": (_charbonnier(error) * band).mean(),
        "composition": (_charbonnier(error) * span).mean(),
        "coarse": (_charbonnier(coarse_error) * band).mean(),
        "coarse composition": (_charbonnier(coarse_error) * span).mean(),
        "squared": (error.clamp(-1, 1).square() * band).mean(),
        "gradient": steps,
        "pyramid": torch.stack(pyramid).mean(),
        "foreground": (colour_error * band).mean(),
        # The eye forgives any error of colour sooner than a trace of the screen's.
        "tinge": (tinge * band).mean(),
        "inside": (straight_error * alpha * (1 - edge)).mean(),
    }


def _cell_losses(
    coarse: Coarse, cell: int, alpha: Tensor, foreground: Tensor, lit: Tensor, background: Tensor
) -> tuple[dict[str, Tensor], Tensor]:
    """Also returns the cells that refinement must get right: those truly unknown, and those thought so."""
    margin = max(1, cell // 2)
    most, least = F.max_pool2d(torch.cat([alpha, -alpha], 1), cell + 2 * margin, cell, margin).split(1, 1)
    empty, solid = (most < 0.035).float(), (-least > 0.98).float()
    classes = torch.cat([empty, 1 - empty - solid, solid], 1)
    belief = coarse.trimap.log_softmax(1)
    band = 1 - (classes * belief.detach().exp() > 0.95).float()[:, ::2].sum(1, keepdim=True)

    cover = F.avg_pool2d(alpha, cell)
    cast = F.avg_pool2d((lit - foreground) * alpha, cell) / (cover + 1e-3)
    over = clamped_error(coarse.spill, cast)
    named = {
        "trimap": -(classes * belief).sum(1).mean(),
        # Taking a subject's own colour away is worse than leaving some spill.
        "spill": ((over.abs() + 0.2 * over) * cover).mean() * 3,
    }
    if coarse.guide.shape[1] > 1:
        miss = (coarse.guide[:, :3] - F.avg_pool2d(background, cell)).abs()
        named["background"] = (miss * (1 - solid) * (band + 0.2)).mean() * 3
    return named, band


def clamped_error(predicted: Tensor, true: Tensor) -> Tensor:
    """The error, but none where clamping to 0..1 gives the truth. Unlike a clamp it keeps the gradient."""
    error = predicted - true
    return error * ~(((true <= 0.002) & (error < 0)) | ((true >= 0.998) & (error > 0)))


def _charbonnier(error: Tensor) -> Tensor:
    return (error.square() + 1e-12).sqrt()
