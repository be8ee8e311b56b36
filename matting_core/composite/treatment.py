"""Grade a subject, place it on the canvas and wrap light around it, ready to be laid over the background.

Colour is HxWx3 and straight, and shares its dtype with the alpha: uint8, or float32 with white at 1.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.composite.layout import Placement
from matting_core.composite.light_wrap import wrap, wrap_on_device
from matting_core.media.yuv import resized
from matting_core.ops.levels import white
from matting_core.ops.regions import around


@dataclass(frozen=True)
class Treatment:
    """What is done to every frame of a shot."""

    placement: Placement | None = None
    grade: np.ndarray | None = None  # 3x2: each channel's gain and offset, with white at 1
    light_wrap: float = 0.0

    def on_host(
        self, foreground: np.ndarray, alpha: np.ndarray, glow: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`glow` is the background's, and is needed only for a light wrap."""
        if self.placement:
            foreground, alpha = foreground[self.placement.crop], alpha[self.placement.crop]
        if self.grade is not None and alpha.size:
            gain, offset = self.grade.T
            foreground = cv2.transform(foreground, np.column_stack([np.diag(gain), offset * white(alpha)]))
        if self.placement:
            foreground, alpha = _placed(foreground, alpha, self.placement)
        if glow is not None:
            foreground = foreground if self.placement or self.grade is not None else foreground.copy()
            wrap(foreground, alpha, glow, self.light_wrap)
        return foreground, alpha

    def on_device(self, foreground: Tensor, alpha: Tensor, glow: Tensor | None) -> tuple[Tensor, Tensor]:
        """As `on_host`, but colour that was changed is left as floats of the same scale."""
        if self.placement:
            foreground, alpha = foreground[self.placement.crop], alpha[self.placement.crop]
        colour = foreground
        if self.grade is not None:
            gain, offset = torch.from_numpy(self.grade).to(alpha.device, non_blocking=True).T
            colour = colour * gain + offset * white(alpha)
            colour = colour if alpha.is_floating_point() else colour.clamp_(0, white(alpha))
        if self.placement:
            colour, alpha = _placed_on_device(colour, alpha, self.placement)
        return colour if glow is None else wrap_on_device(colour, alpha, glow, self.light_wrap), alpha


def _placed(foreground: np.ndarray, alpha: np.ndarray, placement: Placement) -> tuple[np.ndarray, np.ndarray]:
    """A crop on the canvas. It is scaled premultiplied, or the colour of clear pixels would make a rim, and
    bilinearly, since a sharper filter rings."""
    colour, cover = np.zeros((*placement.shape, 3), alpha.dtype), np.zeros(placement.shape, alpha.dtype)
    size = placement.columns.length, placement.rows.length
    if not all(size):
        return colour, cover
    shown, target = placement.overlap
    if size == alpha.shape[::-1]:
        colour[target], cover[target] = foreground[shown], alpha[shown]
        return colour, cover
    premultiplied = cv2.multiply(foreground, cv2.cvtColor(alpha, cv2.COLOR_GRAY2RGB), scale=1 / white(alpha))
    premultiplied, alpha = (resized(layer, size, cv2.INTER_LINEAR)[shown] for layer in (premultiplied, alpha))
    cover[target], box = alpha, around(alpha, 0, 1)
    if (shares := alpha[box]).size:
        shares = cv2.cvtColor(shares if shares.dtype == np.uint8 else shares + 1e-12, cv2.COLOR_GRAY2RGB)
        cv2.divide(premultiplied[box], shares, colour[target][box], white(alpha))
    return colour, cover


def _placed_on_device(foreground: Tensor, alpha: Tensor, placement: Placement) -> tuple[Tensor, Tensor]:
    colour, cover = torch.zeros(*placement.shape, 3, device=alpha.device), alpha.new_zeros(placement.shape)
    size = placement.rows.length, placement.columns.length
    if not all(size):
        return colour, cover
    share = alpha[..., None].float()
    planes = torch.cat([foreground * share, share], 2).permute(2, 0, 1)[None]
    shown, target = placement.overlap
    scaled = F.interpolate(planes, size, mode="bilinear", antialias=2 * size[0] <= len(alpha))
    premultiplied, share = scaled[0].permute(1, 2, 0)[shown].split(3, 2)
    colour[target] = premultiplied / (share + 1e-12)
    cover[target] = (share if alpha.is_floating_point() else share.round())[..., 0]
    return colour, cover
