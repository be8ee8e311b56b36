"""Screens of every colour, as badly lit and hung as real ones, and the light that they throw back."""

import torch
from torch import Tensor

from matting_core.ops.levels import ramp
from matting_core.training.random_fields import RandomFields, blur, from_hsv

# Ranges of hue in degrees, each as often as such screens are met: green, blue, yellow, any.
HUES = ((95, 150),) * 9 + ((80, 170),) * 3 + ((200, 250),) * 5 + ((52, 80),) * 2 + ((0, 360),)


def screen_colour(rng: RandomFields) -> tuple[Tensor, Tensor]:
    """A random screen's hue in degrees, Nx1x1x1, and its RGB, Nx3x1x1."""
    low, high = rng.pick(HUES).split(1, 1)
    hue = low.lerp(high, rng.uniform(0, 1))
    saturation = rng.uniform(0.45, 1.05).clamp(max=1).lerp(rng.uniform(0.16, 0.45), rng.chance(0.26))
    value = rng.uniform(0.45, 1).lerp(rng.uniform(0.15, 0.45), rng.chance(0.14))
    return hue, from_hsv(hue, saturation, value)


def screen(rng: RandomFields, colour: Tensor, alpha: Tensor) -> Tensor:
    """The screen behind a subject with this `alpha`, shadows and all."""
    uneven = rng.log_uniform(0.02, 0.3)
    light = uneven * (rng.slope() + 0.6 * rng.noise(380) + 0.15 * rng.noise(110))

    folds = rng.noise(45, stretch=9).lerp(rng.noise(150, stretch=2), rng.chance(0.55))
    folds = folds.lerp(folds.mT, rng.chance(0.3))
    folds = rng.shift(folds, rng.uniform(0, 120) * rng.slope(), 12 * rng.noise(140))
    sharp = folds * rng.log_uniform(3, 40)
    crease = (-sharp.abs()).exp() * (rng.normal(1) - 0.4 + rng.normal(1) * sharp.clamp(-1, 1))
    cloth = crease * (rng.uniform(0, 1) * rng.noise(170) + 0.8).clamp(0, 1.5) + rng.uniform(0, 0.5) * folds
    light = light + rng.chance(0.7) * rng.log_uniform(0.03, 0.25) * cloth
    nap = rng.noise(2.5).lerp(rng.noise(9), rng.uniform(0, 1))
    light = light + rng.chance(0.3) * rng.log_uniform(0.005, 0.12) * nap

    # A floor, or a second sheet of nearly the same colour.
    floor = rng.chance(0.3) * torch.sigmoid((rng.slope() + rng.normal(0.4)) * rng.log_uniform(8, 250))
    light = light + floor * rng.normal(0.18)

    cast = rng.shift(alpha, rng.normal(35) + rng.normal(30) * rng.slope(), rng.normal(25))
    cast = blur(cast, rng.log_uniform(3, 40), 20, 4) * rng.chance(0.65) * rng.log_uniform(0.08, 1.1)
    contact = blur(alpha, rng.log_uniform(5, 40), 20, 4) * (rng.noise(150) + 0.2).clamp(0, 1.5)
    shadow = cast + contact * rng.chance(0.25) * rng.uniform(0, 2)
    shadow = shadow + rng.chance(0.15) * rng.uniform(0, 0.9) * ramp(rng.noise(160), 0.3, 1.6)

    drift = rng.log_uniform(0.004, 0.035) * rng.noise(380, 3) + floor * rng.normal(0.025, 3)
    dye = (colour + drift * colour.amax(1, keepdim=True)).clamp(min=0)
    # Dim parts are lit by the screen's own bounce and so are purer; bright parts wash out.
    weak = 1 - colour / colour.amax(1, keepdim=True)
    exposure = light - shadow
    lit = dye * (exposure * (1 + weak * rng.uniform(-0.15, 1.2)) + shadow * rng.normal(0.12, 3)).exp()
    glare = rng.chance(0.6) * rng.log_uniform(0.03, 0.85)
    glare = glare * torch.sigmoid(2 * rng.slope() + 0.7 * rng.noise(350) - 1)
    glare = glare + rng.chance(0.08) * rng.uniform(0, 0.12) * (nap + 0.5).clamp(min=0)  # the fibres of felt
    lamp = lit.amax(1, keepdim=True) * (rng.normal(0.05, 3) + rng.uniform(-0.3, 0.1)).exp()
    return lit.lerp(lamp, glare.clamp(max=0.9)).clamp(0, 1)


def spill(
    rng: RandomFields, colour: Tensor, hue: Tensor, subject: Tensor, alpha: Tensor
) -> tuple[Tensor, Tensor]:
    """The subject as it should be delivered, and with the screen's light on it.

    That light arrives by bounce, strongest near the outline and in hair, and by reflection: at grazing
    angles, and from anything glossy. A reflection keeps its brightness when its colour is taken away.
    """
    grazing = (1 - blur(alpha, rng.log_uniform(0.8, 5), 10)).clamp(max=0.55) * (1 + 0.6 * rng.noise(60))
    rim = 1 - blur(alpha, rng.log_uniform(4, 40), 20, 4)
    side = (1 + rng.uniform(0, 0.7) * rng.noise(170)).clamp(min=0)
    bounce = rng.chance(0.85) * rng.uniform(0, 0.42) * rim + rng.chance(0.7) * rng.log_uniform(0.01, 0.14)
    reflectance = torch.ones_like(subject).lerp(0.15 + 1.4 * subject, rng.uniform(-0.8, 1.3).clamp(0, 1))

    # Glossy patches follow the subject's own detail, and only solid things have them.
    grey = subject.mean(1, keepdim=True)
    detail = (grey - blur(grey, rng.uniform(4, 20), 12, 4)) * rng.normal(8)
    facing = rng.noise(45, stretch=4).lerp(rng.noise(130), rng.chance(0.6))
    facing = facing + detail + rng.uniform(0, 4) * rim
    gloss = torch.sigmoid((facing - rng.uniform(0.4, 2)) * rng.log_uniform(1.5, 12))
    gloss = gloss * ramp(1 - rim, 0.15, 0.4)
    gloss = gloss * rng.chance(0.33) * rng.uniform(0.08, 0.5) * ramp(alpha, 0.6, 0.95)
    weak = rng.chance(0.92) * (1 - 0.6 * (hue < 80).float())
    mirror = gloss + rng.chance(0.4) * rng.uniform(0, 1) * grazing * ramp(1 - rim, 0.05, 0.3)
    mirror = mirror.clamp(0, 0.6) * weak

    neutral = colour.amin(1, keepdim=True)
    clean = subject.lerp(neutral, mirror * rng.uniform(0, 1))
    amount = (mirror + weak * side * bounce * reflectance).clamp(max=0.7)
    return clean, (clean + amount * (colour - neutral)).clamp(max=1)
