"""Random values, fields and warps for a batch of square pictures, made on the training device.

Nothing here reads a value back from the device, so a GPU is never kept waiting.
"""

import math
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F


@cache
def constant(values: tuple, device: torch.device) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=device)


@dataclass(frozen=True)
class RandomFields:
    """Values are Nx1x1x1 (or NxCx1x1), one for each picture; fields are NxCx`size`x`size`."""

    count: int
    size: int
    device: torch.device

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return torch.empty(self.count, channels, 1, 1, device=self.device).uniform_(low, high)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def normal(self, deviation: float, channels: int = 1) -> Tensor:
        return torch.empty(self.count, channels, 1, 1, device=self.device).normal_(0, deviation)

    def chance(self, probability: float) -> Tensor:
        """1.0 or 0.0."""
        return torch.empty(self.count, 1, 1, 1, device=self.device).bernoulli_(probability)

    def pick(self, rows: tuple[tuple[float, ...], ...]) -> Tensor:
        table = constant(rows, self.device)
        return table[torch.randint(len(rows), (self.count,), device=self.device)][..., None, None]

    def noise(self, period: float, channels: int = 1, stretch: float = 1) -> Tensor:
        """Smooth noise of deviation about 1; bumps are `period` pixels wide and `stretch` times as tall."""
        knots = [math.ceil(self.size / (period * s)) + 1 for s in (stretch, 1)]
        coarse = torch.randn(self.count, channels, *knots, device=self.device)
        return F.interpolate(coarse, (self.size, self.size), mode="bicubic", align_corners=True)

    def pixels(self) -> tuple[Tensor, Tensor]:
        """x and y of the pixel centres, from -1 to 1."""
        line = (torch.arange(self.size, device=self.device) * 2 + 1) / self.size - 1
        return line.view(1, 1, 1, -1), line.view(1, 1, -1, 1)

    def slope(self) -> Tensor:
        """A plane through the centre that rises by 1 towards a random side."""
        (x, y), angle = self.pixels(), self.uniform(0, math.tau)
        return x * angle.cos() + y * angle.sin()

    def view(self, pictures: Tensor, zoom: Tensor) -> Tensor:
        """A random part of a random picture in the uint8 `pictures`: turned, mirrored, enlarged by `zoom`."""
        chosen = pictures[torch.randint(len(pictures), (self.count,), device=self.device)].float()
        (x, y), angle = self.pixels(), self.uniform(0, math.tau)
        reach = self.size / pictures.shape[-1] / zoom
        x, y = x * reach * (2 * self.chance(0.5) - 1), y * reach * self.log_uniform(0.85, 1.15)
        slack = (1.15 - reach).clamp(min=0.15)
        u = x * angle.cos() - y * angle.sin() + slack * self.uniform(-1, 1)
        v = x * angle.sin() + y * angle.cos() + slack * self.uniform(-1, 1)
        return _sample(chosen, u, v) / 255

    def shift(self, pictures: Tensor, dx: Tensor, dy: Tensor) -> Tensor:
        """Move by `dx` and `dy` pixels: values or fields."""
        x, y = self.pixels()
        return _sample(pictures, x + dx * (2 / self.size), y + dy * (2 / self.size))


def _sample(pictures: Tensor, x: Tensor, y: Tensor) -> Tensor:
    grid = torch.stack(torch.broadcast_tensors(x[:, 0], y[:, 0]), -1)
    return F.grid_sample(pictures, grid, padding_mode="reflection", align_corners=False)


def blur(pictures: Tensor, sigma: Tensor, radius: int = 4, shrink: int = 1) -> Tensor:
    """A Gaussian with its own `sigma` for each picture; wide ones are made on a copy reduced by `shrink`."""
    if shrink > 1:
        small = blur(F.avg_pool2d(pictures, shrink), sigma / shrink, radius)
        return F.interpolate(small, pictures.shape[-2:], mode="bilinear")
    count, channels = pictures.shape[:2]
    taps = torch.arange(-radius, radius + 1, device=pictures.device)
    kernel = (-0.5 * (taps / sigma.clamp(min=0.05)).square()).softmax(-1).repeat_interleave(channels, 0)
    planes = F.pad(pictures, (radius,) * 4, mode="replicate").flatten(0, 1)[None]
    planes = F.conv2d(F.conv2d(planes, kernel, groups=len(kernel)), kernel.mT, groups=len(kernel))
    return planes[0].unflatten(0, (count, channels))


def from_hsv(hue: Tensor, saturation: Tensor, value: Tensor) -> Tensor:
    """Hue in degrees."""
    sector = (constant((5, 3, 1), hue.device).view(1, 3, 1, 1) + hue / 60) % 6
    return value * (1 - saturation * torch.minimum(sector, 4 - sector).clamp(0, 1))
