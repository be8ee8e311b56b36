"""Subjects for a batch: drawn figures that are coloured, lit, stacked, and blurred by lens and motion."""

import math

import torch
from torch import Tensor

from matting_core.ops.levels import brightness, compare_chroma, ramp
from matting_core.training.material import Material
from matting_core.training.random_fields import RandomFields, blur, from_hsv

HAIR = (
    (0.04, 0.035, 0.035), (0.09, 0.07, 0.06), (0.18, 0.12, 0.08), (0.3, 0.19, 0.11), (0.42, 0.3, 0.19),
    (0.62, 0.47, 0.28), (0.76, 0.62, 0.4), (0.85, 0.76, 0.58), (0.55, 0.25, 0.1), (0.72, 0.45, 0.2),
    (0.45, 0.44, 0.43), (0.7, 0.68, 0.66), (0.9, 0.88, 0.85),
)  # fmt: skip
SKIN_AND_CLOTH = (
    (0.93, 0.77, 0.68), (0.87, 0.66, 0.6), (0.8, 0.58, 0.44), (0.66, 0.45, 0.32), (0.45, 0.29, 0.2),
    (0.25, 0.16, 0.12), (0.02, 0.02, 0.025), (0.06, 0.06, 0.07), (0.14, 0.14, 0.15), (0.45, 0.44, 0.43),
    (0.75, 0.75, 0.75), (0.92, 0.92, 0.9), (0.97, 0.97, 0.98), (0.2, 0.27, 0.37), (0.12, 0.14, 0.2),
)  # fmt: skip


def subjects(
    rng: RandomFields,
    material: Material,
    hue: Tensor,
    screen: Tensor,
    further: tuple[float, ...] = (0.5, 0.15),
) -> tuple[Tensor, Tensor]:
    """Straight colour and alpha of subjects that will stand before a `screen` of this `hue`.

    `further` has the chance of each further figure behind the first.
    """
    stack = _layer(rng, material, hue, screen)
    if material.cutouts is not None:
        colour, alpha = rng.view(material.cutouts, rng.log_uniform(0.7, 1.4)).split(3, 1)
        stack = stack.lerp(torch.cat([colour * alpha, alpha], 1), rng.chance(0.75))
    for chance in further:
        share = chance if material.cutouts is None else chance / 3
        layer = _layer(rng, material, hue, screen) * rng.chance(share)
        stack = stack + (1 - stack[:, 3:]) * layer
    return _straight(stack)


def add_lens_blur(rng: RandomFields, colours: Tensor, alpha: Tensor) -> tuple[Tensor, Tensor]:
    """Straight `colours`, of any number of channels, and their alpha, blurred by focus and motion."""
    stack = torch.cat([colours * alpha, alpha], 1)

    defocus = blur(stack, rng.log_uniform(0.7, 4), 9)
    stack = stack.lerp(defocus, rng.chance(0.18) * torch.sigmoid(2 * rng.noise(300) + rng.normal(2)))
    angle, speed = rng.uniform(0, math.tau), rng.chance(0.35) * rng.log_uniform(1.5, 36)
    speed = speed * (1 + rng.chance(0.6) * rng.noise(260)).clamp(0, 1.5)
    for part in (1 / 3, 1 / 9, 1 / 27):  # three passes of three taps make 27
        dx, dy = speed * part * angle.cos(), speed * part * angle.sin()
        stack = (stack + rng.shift(stack, dx, dy) + rng.shift(stack, -dx, -dy)) / 3
    stack = blur(stack, rng.chance(0.45) * rng.log_uniform(0.35, 1.1), 3)
    return _straight(stack)


def _straight(stack: Tensor) -> tuple[Tensor, Tensor]:
    return (stack[:, :-1] / (stack[:, -1:] + 1e-5)).clamp(0, 1), stack[:, -1:].clamp(0, 1)


def _layer(rng: RandomFields, material: Material, hue: Tensor, screen: Tensor) -> Tensor:
    """One coloured figure, premultiplied RGBA."""
    alpha, shade, dyed, tint = rng.view(material.figures, rng.log_uniform(0.5, 1.7)).split(1, 1)
    photo = rng.view(material.photos, rng.log_uniform(0.5, 3.5))
    grey = brightness(photo)
    relief = (grey / grey.mean((2, 3), keepdim=True)) ** rng.log_uniform(0.06, 0.8)

    # Green cloth and leaves: near the screen's hue, but never the very same paint.
    # Sheer things of such a colour could not be told from them, so there are none.
    sheer = (alpha > 0.97).sum((2, 3), keepdim=True) < 0.1 * (alpha > 0.03).sum((2, 3), keepdim=True)
    is_near_hue = rng.chance(0.17) * ~sheer
    off_hue = (2 * rng.chance(0.5) - 1) * rng.uniform(20, 70)
    near_hue = from_hsv(hue + off_hue, rng.uniform(0.15, 0.9), rng.uniform(0.12, 0.75))

    def paint(palette: tuple[tuple[float, ...], ...], usual: float) -> Tensor:
        anything = from_hsv(rng.uniform(0, 360), rng.uniform(0.1, 1), rng.uniform(0.15, 1))
        listed = rng.pick(palette) * (rng.normal(0.04, 3) + rng.normal(0.15)).exp()
        colour = anything.lerp(listed, rng.chance(usual))
        return colour.lerp(near_hue, is_near_hue * rng.chance(0.75))

    cloth = paint(SKIN_AND_CLOTH, 0.7) * relief * (1 + rng.log_uniform(0.003, 0.06) * rng.noise(2))
    printed = rng.chance(0.25) * ramp(rng.noise(120), 0.6, 0.65)
    # Trimmings: small, crisp shapes of quite another colour, which are not holes however green they are.
    trim = rng.view(material.figures, rng.log_uniform(0.3, 1))[:, :1] * rng.chance(0.3)
    body = cloth.lerp(photo, torch.maximum(rng.chance(0.5) * (1 - is_near_hue * rng.chance(0.7)), printed))
    body = body.lerp(near_hue.lerp(paint(SKIN_AND_CLOTH, 0.6), rng.chance(0.6)) * relief, trim * ~sheer)
    hair = paint(HAIR, 0.75) * (rng.normal(0.08, 3) * (2 * tint - 1)).exp() * relief.sqrt()
    hair = hair * (rng.uniform(0, 0.12) * rng.noise(90, 3)).exp()
    colour = body.lerp(hair, dyed * (1 - 0.8 * rng.chance(0.2))) * (2 * shade)

    # Rounded things darken towards their outline, or catch a back light there.
    outline = (1 - blur(alpha, rng.log_uniform(1.5, 14), 12, 2)).clamp(0, 0.6)
    rim = rng.normal(0.5) + rng.normal(0.2, 3) - 0.2 + 0.5 * rng.noise(150)
    colour = colour * (outline * rim).exp()
    colour = colour * (0.12 * rng.noise(200) + rng.uniform(0, 0.08) * rng.noise(70, 3)).exp()
    colour = colour + rng.chance(0.12) * rng.uniform(0, 0.8) * outline * rng.noise(200).clamp(0, 1)
    colour = (colour * (rng.normal(0.15) + rng.normal(0.04, 3)).exp()).clamp(0, 1)

    # Most people and props hold none of the screen's colour, so that any they show is spill.
    along, across = compare_chroma(colour, screen)
    excess = along - (0.6 + 0.7 * rng.chance(0.4)) * across.abs()
    excess = (excess / along.clamp(min=1e-3)).clamp(0, 1) * (along > 0)
    unlike = (1 - is_near_hue) * rng.chance(0.8).maximum(sheer) * (1 - rng.chance(0.85) * (hue < 80))
    chroma = screen - screen.mean(1, keepdim=True)
    removed = unlike * (1 - trim * ~sheer * (1 - dyed)) * excess * along * chroma
    colour = colour - removed * brightness(colour) / brightness(screen)
    return torch.cat([colour.clamp(0, 1) * alpha, alpha], 1)
