"""The compositor's adjustments to a finished matte."""

import math
from dataclasses import replace

import cv2
import numpy as np
import torch

from matting_core.composite.shadow import find_shadow
from matting_core.matte.matte import Matte
from matting_core.media.color import to_depth, to_float
from matting_core.ops.blur import weighted_blur
from matting_core.ops.tiles import to_pixels, to_planes
from matting_core.ops.trimaps import SOLID
from matting_core.screen.despill import despill_strength, limit_axes, limit_colour
from matting_core.settings import Settings


def adjust(matte: Matte, settings: Settings, keep: np.ndarray | None, garbage: np.ndarray | None) -> Matte:
    """The matte with the controls applied, and with the layers that --exr-layers names."""
    shadow = find_shadow(matte, garbage) if settings.shadows or "shadow" in settings.exr_layers else None
    adjusted, layers = _adjusted(matte, settings, keep, garbage, shadow), {}
    if "shadow" in settings.exr_layers:
        layers["shadow"] = torch.from_numpy(shadow)
    if "plate" in settings.exr_layers:
        layers["plate"] = torch.from_numpy(_despilled(matte, settings.despill))
    if "core" in settings.exr_layers:
        layers["core"] = (adjusted.trimap() == SOLID).float()
    return replace(adjusted, layers=layers) if layers else adjusted


def _adjusted(
    matte: Matte,
    settings: Settings,
    keep: np.ndarray | None,
    garbage: np.ndarray | None,
    shadow: np.ndarray | None,
) -> Matte:
    """Clip, choke and feather the alpha, add the shadow, then keep and remove regions, in that order."""
    clipped = (settings.clip_black, settings.clip_white) != (0, 1)
    if not (clipped or settings.choke or settings.feather or settings.shadows) and keep is garbage is None:
        return matte
    foreground, picture = (tensor.cpu().numpy() for tensor in (matte.foreground, matte.picture))
    alpha = keyed = to_float(matte.alpha.cpu().numpy())
    if clipped:
        alpha = np.clip((alpha - settings.clip_black) / (settings.clip_white - settings.clip_black), 0, 1)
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
        foreground = _mix(foreground, np.zeros_like(foreground), 1 - (subject + 1e-6) / (alpha + 1e-6))
    if keep is not None:
        added = keep * (1 - alpha)
        alpha = np.where(keep == 1, keep, alpha + added)
        kept = _despilled(matte, settings.despill)
        foreground = _mix(foreground, kept, np.where(alpha > 0, keep, 0) / np.maximum(alpha, 1e-6))
    if garbage is not None:
        alpha = alpha * (1 - garbage)
    cover = torch.from_numpy(to_depth(alpha, picture.dtype)).to(matte.alpha.device)
    return replace(matte, alpha=cover, foreground=torch.from_numpy(foreground).to(cover.device))


def _despilled(matte: Matte, amount: float) -> np.ndarray:
    """The whole picture with no spill: the subject as it was keyed, and the rest under the colour limit."""
    if not matte.rough:
        return matte.picture.cpu().numpy()
    color, planes = matte.rough.color, to_planes(matte.picture[None])
    axes = limit_axes(planes.new_tensor(color).view(1, 3, 1, 1), min(1, 2 - amount))
    strength = planes.new_tensor(
        min(amount, 1) * despill_strength(color) * float(matte.rough.filmed.mean() > 0.5)
    )
    limited = to_pixels(limit_colour(planes, axes, strength), matte.picture.dtype)[0].cpu().numpy()
    return _mix(limited, matte.foreground.cpu().numpy(), to_float(matte.alpha.cpu().numpy()) ** 4)


def _choke(alpha: np.ndarray, pixels: float) -> np.ndarray:
    """Move the edge inwards, or outwards if negative. A fraction mixes the two nearest whole moves."""

    def moved(radius: int) -> np.ndarray:
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
        return cv2.erode(alpha, disc) if pixels > 0 else cv2.dilate(alpha, disc)

    whole, part = divmod(abs(pixels), 1)
    near = moved(int(whole))
    return near + part * (moved(int(whole) + 1) - near) if part else near


def _feather(alpha: np.ndarray, pixels: float) -> np.ndarray:
    soft = cv2.GaussianBlur(alpha, (2 * math.ceil(pixels) + 1,) * 2, pixels / 2)
    return np.where(soft > 1 - 1e-5, 1, soft)  # rounding must not make the solid core translucent


def _extend(foreground: np.ndarray, keyed: np.ndarray, alpha: np.ndarray, reach: float) -> np.ndarray:
    """Where the matte has grown over the screen, use the subject's nearby colour, not the screen's."""
    nearby = weighted_blur(to_float(foreground), keyed + 1e-9, max(reach / 2, 1))
    grown = np.maximum(alpha - keyed, 0) / np.maximum(alpha, 1e-6)
    return _mix(foreground, to_depth(nearby, foreground.dtype), grown)


def _mix(one: np.ndarray, other: np.ndarray, share: np.ndarray) -> np.ndarray:
    """`one`, moved towards `other` by the share; exact where that is 0 or 1."""
    touched = share > 0
    weight = np.minimum(share[touched], 1)[:, None]
    mixed = to_float(one[touched]) * (1 - weight) + to_float(other[touched]) * weight
    result = one.copy()
    result[touched] = to_depth(mixed, one.dtype)
    return result
