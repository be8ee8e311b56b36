"""Screens of every colour, as badly lit and hung as real ones, and the light that they throw back."""

import torch
from torch import Tensor

from matting_core.ops.levels import ramp
from matting_core.training.random_fields import RandomFields, blur, from_hsv

# Ranges of hue in degrees, each as often as such screens are met: green, blue, yellow, any.
HUES = ((95, 150),) * 9 + ((80, 170),) * 3 + ((200, 250),) * 5 + ((52, 80),) * 2 + ((0, 360),)


def screen_colour(dice: RandomFields) -> tuple[Tensor, Tensor]:
    """Hue and RGB."""
    low, high = dice.pick(HUES).split(1, 1)
    hue = low.lerp(high, dice.uniform(0, 1))
    saturation = dice.uniform(0.45, 1.05).clamp(max=1).lerp(dice.uniform(0.16, 0.45), dice.chance(0.26))
    value = dice.uniform(0.45, 1).lerp(dice.uniform(0.15, 0.45), dice.chance(0.14))
    return hue, from_hsv(hue, saturation, value)


def screen(dice: RandomFields, colour: Tensor, alpha: Tensor) -> Tensor:
    """The screen behind a subject with this `alpha`, shadows and all."""
    uneven = dice.log_uniform(0.02, 0.3)
    light = uneven * (dice.slope() + 0.6 * dice.noise(380) + 0.15 * dice.noise(110))

    folds = dice.noise(45, stretch=9).lerp(dice.noise(150, stretch=2), dice.chance(0.55))
    folds = folds.lerp(folds.mT, dice.chance(0.3))
    folds = dice.shift(folds, dice.uniform(0, 120) * dice.slope(), 12 * dice.noise(140))
    sharp = folds * dice.log_uniform(3, 40)
    crease = (-sharp.abs()).exp() * (dice.normal(1) - 0.4 + dice.normal(1) * sharp.clamp(-1, 1))
    cloth = crease * (dice.uniform(0, 1) * dice.noise(170) + 0.8).clamp(0, 1.5) + dice.uniform(0, 0.5) * folds
    light = light + dice.chance(0.7) * dice.log_uniform(0.03, 0.25) * cloth
    nap = dice.noise(2.5).lerp(dice.noise(9), dice.uniform(0, 1))
    light = light + dice.chance(0.3) * dice.log_uniform(0.005, 0.12) * nap

    # A floor, or a second sheet of nearly the same colour.
    floor = dice.chance(0.3) * torch.sigmoid((dice.slope() + dice.normal(0.4)) * dice.log_uniform(8, 250))
    light = light + floor * dice.normal(0.18)

    cast = dice.shift(alpha, dice.normal(35) + dice.normal(30) * dice.slope(), dice.normal(25))
    cast = blur(cast, dice.log_uniform(3, 40), 20, 4) * dice.chance(0.65) * dice.log_uniform(0.08, 1.1)
    contact = blur(alpha, dice.log_uniform(5, 40), 20, 4) * (dice.noise(150) + 0.2).clamp(0, 1.5)
    shadow = cast + contact * dice.chance(0.25) * dice.uniform(0, 2)
    shadow = shadow + dice.chance(0.15) * dice.uniform(0, 0.9) * ramp(dice.noise(160), 0.3, 1.6)

    drift = dice.log_uniform(0.004, 0.035) * dice.noise(380, 3) + floor * dice.normal(0.025, 3)
    dye = (colour + drift * colour.amax(1, keepdim=True)).clamp(min=0)
    # Dim parts are lit by the screen's own bounce and so are purer; bright parts wash out.
    weak = 1 - colour / colour.amax(1, keepdim=True)
    exposure = light - shadow
    lit = dye * (exposure * (1 + weak * dice.uniform(-0.15, 1.2)) + shadow * dice.normal(0.12, 3)).exp()
    glare = (
        dice.chance(0.6)
        * dice.log_uniform(0.03, 0.85)
        * torch.sigmoid(2 * dice.slope() + 0.7 * dice.noise(350) - 1)
    )
    glare = glare + dice.chance(0.08) * dice.uniform(0, 0.12) * (nap + 0.5).clamp(min=0)  # the fibres of felt
    lamp = lit.amax(1, keepdim=True) * (dice.normal(0.05, 3) + dice.uniform(-0.3, 0.1)).exp()
    return lit.lerp(lamp, glare.clamp(max=0.9)).clamp(0, 1)


def spill(
    dice: RandomFields, colour: Tensor, hue: Tensor, subject: Tensor, alpha: Tensor
) -> tuple[Tensor, Tensor]:
    """The subject as it should be delivered, and with the screen's light on it.

    That light arrives by bounce, strongest near the outline and in hair, and by reflection: at grazing
    angles, and from anything glossy. A reflection keeps its brightness when its colour is taken away.
    """
    grazing = (1 - blur(alpha, dice.log_uniform(0.8, 5), 10)).clamp(max=0.55) * (1 + 0.6 * dice.noise(60))
    rim = 1 - blur(alpha, dice.log_uniform(4, 40), 20, 4)
    side = (1 + dice.uniform(0, 0.7) * dice.noise(170)).clamp(min=0)
    bounce = dice.chance(0.85) * dice.uniform(0, 0.42) * rim + dice.chance(0.7) * dice.log_uniform(0.01, 0.14)
    reflectance = torch.ones_like(subject).lerp(0.15 + 1.4 * subject, dice.uniform(-0.8, 1.3).clamp(0, 1))

    # Glossy patches follow the subject's own detail, and only solid things have them.
    grey = subject.mean(1, keepdim=True)
    detail = (grey - blur(grey, dice.uniform(4, 20), 12, 4)) * dice.normal(8)
    facing = (
        dice.noise(45, stretch=4).lerp(dice.noise(130), dice.chance(0.6)) + detail + dice.uniform(0, 4) * rim
    )
    gloss = torch.sigmoid((facing - dice.uniform(0.4, 2)) * dice.log_uniform(1.5, 12)) * ramp(
        1 - rim, 0.15, 0.4
    )
    gloss = gloss * dice.chance(0.33) * dice.uniform(0.08, 0.5) * ramp(alpha, 0.6, 0.95)
    weak = dice.chance(0.92) * (1 - 0.6 * (hue < 80).float())
    mirror = (gloss + dice.chance(0.4) * dice.uniform(0, 1) * grazing * ramp(1 - rim, 0.05, 0.3)).clamp(
        0, 0.6
    ) * weak

    neutral = colour.amin(1, keepdim=True)
    clean = subject.lerp(neutral, mirror * dice.uniform(0, 1))
    return clean, (
        clean + (mirror + weak * side * bounce * reflectance).clamp(max=0.7) * (colour - neutral)
    ).clamp(max=1)
