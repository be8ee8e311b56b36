"""Subjects for a batch: figures from the bank, coloured, lit, stacked, and blurred by lens and motion."""

import math

import torch
from torch import Tensor

from matting_core.ops.levels import brightness, compare_chroma, ramp
from matting_core.training.material import Bank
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
    dice: RandomFields, bank: Bank, hue: Tensor, screen: Tensor, further: tuple[float, ...] = (0.5, 0.15)
) -> tuple[Tensor, Tensor]:
    """Straight colour and alpha of subjects that will stand before a `screen` of this `hue`.

    `further` has the chance of each further figure behind the first.
    """
    stack = _layer(dice, bank, hue, screen)
    if bank.cutouts is not None:
        colour, alpha = dice.view(bank.cutouts, dice.log_uniform(0.7, 1.4)).split(3, 1)
        stack = stack.lerp(torch.cat([colour * alpha, alpha], 1), dice.chance(0.75))
    for chance in further:
        layer = _layer(dice, bank, hue, screen) * dice.chance(chance if bank.cutouts is None else chance / 3)
        stack = stack + (1 - stack[:, 3:]) * layer
    return _straight(stack)


def through_lens(dice: RandomFields, colours: Tensor, alpha: Tensor) -> tuple[Tensor, Tensor]:
    """Straight `colours`, of any number of channels, and their alpha, blurred by focus and motion."""
    stack = torch.cat([colours * alpha, alpha], 1)

    defocus = blur(stack, dice.log_uniform(0.7, 4), 9)
    stack = stack.lerp(defocus, dice.chance(0.18) * torch.sigmoid(2 * dice.noise(300) + dice.normal(2)))
    angle, speed = dice.uniform(0, math.tau), dice.chance(0.35) * dice.log_uniform(1.5, 36)
    speed = speed * (1 + dice.chance(0.6) * dice.noise(260)).clamp(0, 1.5)
    for part in (1 / 3, 1 / 9, 1 / 27):  # three passes of three taps make 27
        dx, dy = speed * part * angle.cos(), speed * part * angle.sin()
        stack = (stack + dice.shift(stack, dx, dy) + dice.shift(stack, -dx, -dy)) / 3
    stack = blur(stack, dice.chance(0.45) * dice.log_uniform(0.35, 1.1), 3)
    return _straight(stack)


def _straight(stack: Tensor) -> tuple[Tensor, Tensor]:
    return (stack[:, :-1] / (stack[:, -1:] + 1e-5)).clamp(0, 1), stack[:, -1:].clamp(0, 1)


def _layer(dice: RandomFields, bank: Bank, hue: Tensor, screen: Tensor) -> Tensor:
    """One coloured figure, premultiplied RGBA."""
    alpha, shade, dyed, tint = dice.view(bank.figures, dice.log_uniform(0.5, 1.7)).split(1, 1)
    photo = dice.view(bank.photos, dice.log_uniform(0.5, 3.5))
    grey = brightness(photo)
    relief = (grey / grey.mean((2, 3), keepdim=True)) ** dice.log_uniform(0.06, 0.8)

    # Green cloth and leaves: near the screen's hue, but never the very same paint.
    # Sheer things of such a colour could not be told from them, so there are none.
    sheer = (alpha > 0.97).sum((2, 3), keepdim=True) < 0.1 * (alpha > 0.03).sum((2, 3), keepdim=True)
    akin = dice.chance(0.17) * ~sheer
    off_hue = (2 * dice.chance(0.5) - 1) * dice.uniform(20, 70)
    cousin = from_hsv(hue + off_hue, dice.uniform(0.15, 0.9), dice.uniform(0.12, 0.75))

    def paint(palette: tuple[tuple[float, ...], ...], usual: float) -> Tensor:
        anything = from_hsv(dice.uniform(0, 360), dice.uniform(0.1, 1), dice.uniform(0.15, 1))
        colour = anything.lerp(
            dice.pick(palette) * (dice.normal(0.04, 3) + dice.normal(0.15)).exp(), dice.chance(usual)
        )
        return colour.lerp(cousin, akin * dice.chance(0.75))

    cloth = paint(SKIN_AND_CLOTH, 0.7) * relief * (1 + dice.log_uniform(0.003, 0.06) * dice.noise(2))
    printed = dice.chance(0.25) * ramp(dice.noise(120), 0.6, 0.65)
    # Trimmings: small, crisp shapes of quite another colour, which are not holes however green they are.
    trim = dice.view(bank.figures, dice.log_uniform(0.3, 1))[:, :1] * dice.chance(0.3)
    body = cloth.lerp(photo, torch.maximum(dice.chance(0.5) * (1 - akin * dice.chance(0.7)), printed))
    body = body.lerp(cousin.lerp(paint(SKIN_AND_CLOTH, 0.6), dice.chance(0.6)) * relief, trim * ~sheer)
    hair = paint(HAIR, 0.75) * (dice.normal(0.08, 3) * (2 * tint - 1)).exp() * relief.sqrt()
    hair = hair * (dice.uniform(0, 0.12) * dice.noise(90, 3)).exp()
    colour = body.lerp(hair, dyed * (1 - 0.8 * dice.chance(0.2))) * (2 * shade)

    # Rounded things darken towards their outline, or catch a back light there.
    outline = (1 - blur(alpha, dice.log_uniform(1.5, 14), 12, 2)).clamp(0, 0.6)
    colour = colour * (outline * (dice.normal(0.5) + dice.normal(0.2, 3) - 0.2 + 0.5 * dice.noise(150))).exp()
    colour = colour * (0.12 * dice.noise(200) + dice.uniform(0, 0.08) * dice.noise(70, 3)).exp()
    colour = colour + dice.chance(0.12) * dice.uniform(0, 0.8) * outline * dice.noise(200).clamp(0, 1)
    colour = (colour * (dice.normal(0.15) + dice.normal(0.04, 3)).exp()).clamp(0, 1)

    # Most people and props hold none of the screen's colour, so that any they show is spill.
    along, across = compare_chroma(colour, screen)
    excess = ((along - (0.6 + 0.7 * dice.chance(0.4)) * across.abs()) / along.clamp(min=1e-3)).clamp(0, 1) * (
        along > 0
    )
    unlike = (1 - akin) * dice.chance(0.8).maximum(sheer) * (1 - dice.chance(0.85) * (hue < 80))
    chroma = screen - screen.mean(1, keepdim=True)
    colour = colour - unlike * (1 - trim * ~sheer * (1 - dyed)) * excess * along * chroma * brightness(
        colour
    ) / brightness(screen)
    return torch.cat([colour.clamp(0, 1) * alpha, alpha], 1)
