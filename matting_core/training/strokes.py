"""Curves drawn as clouds of points: they make hair, fur, leaves, wire and limbs."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

STEP = 0.65  # pixels between points; close enough that a stroke is even


class Drawing(NamedTuple):
    """Each is HxW."""

    density: Tensor  # how many times over a pixel is covered
    shade: Tensor  # brightness of the topmost strokes, about 1
    tint: Tensor  # 0..1, between a layer's two colours
    depth: Tensor  # 0 far, 1 near


def curves(roots: Tensor, angles: Tensor, length: float, bend: float, curl: float, wave: float) -> Tensor:
    """K curves of M points as complex numbers, KxM. They turn by about `bend` radians over their length,
    and swing by `curl` radians every `wave` pixels."""
    count, device = len(roots), roots.device
    along = torch.arange(0, length, STEP, device=device)

    def each() -> Tensor:
        return torch.randn(count, 1, device=device)

    heading = angles[:, None] + bend * (each() + each() * along / length) * along / length
    heading = heading + curl * each() * (along * (1 + 0.25 * each()) * math.tau / wave + 9 * each()).sin()
    return roots[:, None] + torch.polar(torch.full_like(heading, STEP), heading).cumsum(1)


def paint(
    points: Tensor, width: Tensor, shade: Tensor, depth: Tensor, size: int, roundness: float = 0
) -> Drawing:
    """Draw KxM `points` with the KxM `width` in pixels. `shade` and `depth` are KxM or Kx1."""
    tangent = torch.gradient(torch.view_as_real(points), dim=1)[0]
    tangent = torch.view_as_complex(tangent.contiguous())
    lines = max(1, math.ceil(float(width.max()) / STEP))
    across = (torch.arange(lines, device=points.device) + 0.5) / lines - 0.5
    spots = points[..., None] + (1j * tangent.sgn() * width)[..., None] * across
    mass = (tangent.abs() * width / lines)[..., None].expand(spots.shape)
    tint = torch.rand(len(points), 1, 1, device=points.device)
    shade = shade[..., None] * (1 + roundness * (across * 2 * (2 * tint - 1) - 3 * across**2))
    # Nearer strokes weigh exponentially more, which hides those behind them.
    weight = mass * (12 * (depth[..., None] - 1)).exp()
    values = torch.stack([mass, weight, weight * shade, weight * tint, weight * depth[..., None]], -1)

    side = size + 3  # what falls outside lands in a margin
    x, y = ((part.flatten() + 1).clamp(0, size + 1) for part in (spots.real, spots.imag))
    index, fx, fy = y.long() * side + x.long(), x.frac()[:, None], y.frac()[:, None]
    canvas, values = values.new_zeros(side * side, 5), values.view(-1, 5)
    shares = (1 - fx) * (1 - fy), fx * (1 - fy), (1 - fx) * fy, fx * fy
    for offset, share in zip((0, 1, side, side + 1), shares, strict=True):
        canvas.index_add_(0, index + offset, values * share)
    density, total, *sums = canvas.T.view(5, side, side)[:, 1:-2, 1:-2]
    return Drawing(density, *(part / (total + 1e-20) for part in sums))
