"""The compositor's adjustments to a finished matte."""

import math
from dataclasses import replace

import cv2
import numpy as np
import torch

from matting_core.matte.matte import Matte
from matting_core.media.color import to_depth, to_float
from matting_core.ops.blur import weighted_blur
from matting_core.ops.fill import enlarge
from matting_core.ops.tiles import to_pixels, to_planes
from matting_core.screen.despill import despill_strength, limit_axes, limit_colour
from matting_core.settings import Settings

_CREASE = 0.05  # a screen this much darker than its plate is only creased or noisy


def adjust(matte: Matte, settings: Settings, keep: np.ndarray | None, garbage: np.ndarray | None) -> Matte:
    """Clip, choke and feather the alpha, add shadows, then keep and remove regions, in that order."""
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
    if settings.shadows and matte.plate is not None:
        plate = enlarge(matte.plate[None], matte.alpha, matte.grid.cell)[0].permute(1, 2, 0)
        # Black at the shadow's opacity, laid under the subject, darkens whatever comes behind.
        shade = settings.shadows * _shadow(to_float(picture), plate.cpu().numpy(), keyed)
        subject, alpha = alpha, alpha + (1 - alpha) * shade
        foreground = _mix(foreground, np.zeros_like(foreground), 1 - (subject + 1e-6) / (alpha + 1e-6))
    if keep is not None:
        added = keep * (1 - alpha)
        alpha = np.where(keep == 1, keep, alpha + added)
        kept = (
            _mix(_despilled(matte, settings.despill), matte.foreground.cpu().numpy(), keyed**4)
            if matte.rough
            else picture
        )
        foreground = _mix(foreground, kept, np.where(alpha > 0, keep, 0) / np.maximum(alpha, 1e-6))
    if garbage is not None:
        alpha = alpha * (1 - garbage)
    cover = torch.from_numpy(to_depth(alpha, picture.dtype)).to(matte.alpha.device)
    return replace(matte, alpha=cover, foreground=torch.from_numpy(foreground).to(cover.device))


def _despilled(matte: Matte, amount: float) -> np.ndarray:
    """The whole picture under the colour limit."""
    assert matte.rough
    color, planes = matte.rough.color, to_planes(matte.picture[None])
    axes = limit_axes(planes.new_tensor(color).view(1, 3, 1, 1), min(1, 2 - amount))
    strength = planes.new_tensor(
        min(amount, 1) * despill_strength(color) * float(matte.rough.filmed.mean() > 0.5)
    )
    return to_pixels(limit_colour(planes, axes, strength), matte.picture.dtype)[0].cpu().numpy()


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


def _shadow(picture: np.ndarray, plate: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """How much darker the screen is than it would be unshaded, where it still has the plate's hue."""
    height, width = alpha.shape
    step = max(max(height, width) // 640, 1)
    size = max(width // step, 1), max(height // step, 1)
    picture, plate, alpha = (
        cv2.resize(x, size, interpolation=cv2.INTER_AREA) for x in (picture, plate, alpha)
    )
    seen, lit = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (picture, plate))
    darker = np.clip((1 - seen / (_fill_dips(lit) + 1e-6) - _CREASE) / (1 - _CREASE), 0, 1)
    lengths = np.linalg.norm(picture, axis=2) * np.linalg.norm(plate, axis=2) + 1e-6
    same_hue = np.clip(((picture * plate).sum(2) / lengths - 0.9) / 0.05, 0, 1)
    # The subject's own edge is darker too, so the shadow beneath it is taken from the clear screen nearby.
    clear = cv2.erode((alpha == 0).astype(np.float32), np.ones((3, 3), np.uint8)) + 1e-6
    shadow = weighted_blur((darker * same_hue)[..., None], clear, 1.5)[..., 0]
    return cv2.resize(np.where(shadow < 0.01, 0, shadow), (width, height))


def _fill_dips(light: np.ndarray) -> np.ndarray:
    """The plate's brightness without its broad shadows. A closing lifts them, but keeps light's fall-off."""
    reach = max(light.shape) // 4 + 1
    padded = cv2.copyMakeBorder(light, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((2 * reach + 1,) * 2, np.uint8))
    return closed[reach:-reach, reach:-reach]


def _mix(one: np.ndarray, other: np.ndarray, share: np.ndarray) -> np.ndarray:
    """`one`, moved towards `other` by the share; exact where that is 0 or 1."""
    touched = share > 0
    weight = np.minimum(share[touched], 1)[:, None]
    mixed = to_float(one[touched]) * (1 - weight) + to_float(other[touched]) * weight
    result = one.copy()
    result[touched] = to_depth(mixed, one.dtype)
    return result
