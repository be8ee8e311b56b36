"""The compositor's adjustments to a finished matte."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from matting_core.composite.shadow import find_shadow
from matting_core.matte.matte import Matte
from matting_core.media.transfer import upload
from matting_core.ops.levels import ramp, rounding, white
from matting_core.ops.neighbourhoods import dilate, gaussian_blur
from matting_core.ops.tiles import to_pixels, to_planes
from matting_core.ops.trimaps import SOLID
from matting_core.screen.despill import despill_strength, limit_axes, limit_colour
from matting_core.settings import Settings


def adjust(matte: Matte, settings: Settings, keep: np.ndarray | None, garbage: np.ndarray | None) -> Matte:
    """The matte with the controls applied, and with the layers that --exr-layers names."""
    shadow = find_shadow(matte, garbage) if settings.shadows or "shadow" in settings.exr_layers else None
    kept, removed, shade = (
        None if plane is None else upload([plane], matte.alpha.device)[0] for plane in (keep, garbage, shadow)
    )
    adjusted, layers = _adjusted(matte, settings, kept, removed, shade), {}
    if "shadow" in settings.exr_layers and shade is not None:
        layers["shadow"] = shade
    if "plate" in settings.exr_layers:
        layers["plate"] = _despilled(matte, settings.despill)
    if "core" in settings.exr_layers:
        layers["core"] = (adjusted.trimap() == SOLID).float()
    return replace(adjusted, keep=keep, layers=layers)


def _adjusted(
    matte: Matte, settings: Settings, keep: Tensor | None, garbage: Tensor | None, shadow: Tensor | None
) -> Matte:
    """Clip, choke and feather the alpha, add the shadow, then keep and remove regions, in that order."""
    clipped = (settings.clip_black, settings.clip_white) != (0, 1)
    if not (clipped or settings.choke or settings.feather or settings.shadows) and keep is garbage is None:
        return matte
    foreground, top = matte.foreground, white(matte.alpha)
    alpha = keyed = matte.alpha / top
    if clipped:
        alpha = ramp(alpha, settings.clip_black, settings.clip_white)
    if settings.choke:
        alpha = _choke(alpha, settings.choke)
    if settings.feather:
        alpha = _feather(alpha, settings.feather)
    if reach := max(-settings.choke, 0) + settings.feather:
        foreground = _extend(foreground, keyed, alpha, reach)
    if settings.shadows and shadow is not None:
        # Black at the shadow's opacity, laid under the subject, darkens whatever comes behind.
        shade = settings.shadows * shadow
        subject, alpha = alpha, alpha + (1 - alpha) * shade
        foreground = _mix(foreground, alpha.new_zeros(()), 1 - (subject + 1e-6) / (alpha + 1e-6))
    if keep is not None:
        alpha = alpha.lerp(torch.ones_like(alpha), keep)
        foreground = _mix(foreground, _despilled(matte, settings.despill), keep / alpha.clamp(min=1e-6))
    if garbage is not None:
        alpha = alpha * (1 - garbage)
    cover = (alpha * top + rounding(matte.alpha)).to(matte.alpha.dtype)
    return replace(matte, alpha=cover, foreground=foreground)


def _despilled(matte: Matte, amount: float) -> Tensor:
    """The whole picture with no spill: the subject as it was keyed, and the rest under the colour limit."""
    if not matte.rough:
        return matte.picture
    color, planes = matte.rough.color, to_planes(matte.picture[None])
    axes = limit_axes(planes.new_tensor(color).view(1, 3, 1, 1), min(1, 2 - amount))
    strength = planes.new_tensor(
        min(amount, 1) * despill_strength(color) * float(matte.rough.filmed.mean() > 0.5)
    )
    limited = to_pixels(limit_colour(planes, axes, strength), matte.picture.dtype)[0]
    return _mix(limited, matte.foreground, (matte.alpha / white(matte.alpha)).square_().square_())


def _choke(alpha: Tensor, pixels: float) -> Tensor:
    """Move the edge inwards, or outwards if negative. A fraction mixes the two nearest whole moves."""

    def moved(radius: int) -> Tensor:
        return -dilate(-alpha, radius) if pixels > 0 else dilate(alpha, radius)

    whole, part = divmod(abs(pixels), 1)
    near = moved(int(whole))
    return near.lerp(moved(int(whole) + 1), part) if part else near


def _feather(alpha: Tensor, pixels: float) -> Tensor:
    soft = gaussian_blur(alpha, pixels / 2, math.ceil(pixels))
    return soft.masked_fill_(soft > 1 - 1e-5, 1)  # rounding must not make the solid core translucent


def _extend(foreground: Tensor, keyed: Tensor, alpha: Tensor, reach: float) -> Tensor:
    """Where the matte has grown over the screen, use the subject's nearby colour, not the screen's."""
    sigma, weight = max(reach / 2, 1), keyed + 1e-9
    total, weights = (
        gaussian_blur(part, sigma, round(4 * sigma)) for part in (foreground * weight[..., None], weight)
    )
    grown = (alpha - keyed).relu_() / alpha.clamp(min=1e-6)
    return _mix(foreground, total.div_(weights[..., None]), grown)


def _mix(one: Tensor, other: Tensor, share: Tensor) -> Tensor:
    """HxWx3 `one`, moved towards `other` by the HxW share; exact where that is 0 or 1."""
    mixed = one.float().lerp(other.float(), share.clamp(0, 1)[..., None])
    return mixed.add_(rounding(one)).to(one.dtype)
