"""Means of several mattes of one picture. They are taken on premultiplied colour."""

from dataclasses import replace

import torch
from torch import Tensor

from matting_core.matte.matte import Matte
from matting_core.ops.tiles import to_pixels, to_planes


def average_with_mirrored(matte: Matte, mirrored: Matte) -> Matte:
    """The mean of a picture's matte and that of its mirror image."""
    return with_premultiplied(matte, (premultiplied(matte) + premultiplied(mirrored).flip(3)) / 2)


def mix(matte: Matte, other: Matte, share: Tensor | float) -> Matte:
    """`matte` with so much of `other`, as one number or as HxW."""
    return with_premultiplied(matte, premultiplied(matte).lerp(premultiplied(other), share))


def planes_of(pixels: Tensor) -> Tensor:
    """HxWxC pixels as 1xCxHxW float32 in 0..1."""
    return to_planes(pixels[None])[:, :, 0]


def premultiplied(matte: Matte) -> Tensor:
    """1x4xHxW float32."""
    alpha = planes_of(matte.alpha[..., None])
    return torch.cat([planes_of(matte.foreground).mul_(alpha), alpha], 1)


def with_premultiplied(matte: Matte, planes: Tensor) -> Matte:
    """`matte` with the colour and alpha of such planes."""
    (alpha,), (foreground,) = straight(planes, matte.alpha.dtype)
    return replace(matte, alpha=alpha, foreground=foreground)


def straight(planes: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """Nx4xHxW premultiplied planes as NxHxW alpha and NxHxWx3 straight colour."""
    colour, alpha = planes[:, :, None].split(3, 1)
    return to_pixels(alpha.clamp(max=1), dtype)[..., 0], to_pixels(colour / alpha.clamp(min=1e-6), dtype)
