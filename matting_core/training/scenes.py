"""Training examples: subjects before screens, and before photographs with an imperfect trimap."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.training.camera import record
from matting_core.training.foregrounds import subjects, through_lens
from matting_core.training.material import Bank
from matting_core.training.random_fields import RandomFields, blur
from matting_core.training.synthetic_screens import screen, screen_colour, spill


class Scenes(NamedTuple):
    """Each is NxCxSxS in 0..1 unless noted."""

    picture: Tensor  # as recorded
    alpha: Tensor
    foreground: Tensor  # without spill
    lit: Tensor  # with spill
    background: Tensor
    hint: Tensor  # on a screen, its colour as a survey would find it, Nx3x1x1; otherwise a trimap


def scenes(dice: RandomFields, bank: Bank, hinted: int) -> tuple[Scenes, Scenes]:
    """A batch on screens, and the first `hinted` of the same subjects with trimaps."""
    hue, colour = screen_colour(dice)
    subject, alpha = subjects(dice, bank, hue, colour)
    colours, alpha = through_lens(dice, torch.cat(spill(dice, colour, hue, subject, alpha), 1), alpha)
    (foreground, lit), background = colours.split(3, 1), screen(dice, colour, alpha)
    picture, seen = _expose(dice, lit, background, alpha)
    found = (colour * (dice.normal(0.12) + dice.normal(0.03, 3)).exp()).clamp(0.01, 1)
    keyed = Scenes(record(dice, picture, 0.9), seen, foreground, lit, background, found)

    few = replace(dice, count=hinted)
    return keyed, before_photos(few, bank, foreground[:hinted], alpha[:hinted], background[:hinted])


def before_photos(
    dice: RandomFields, bank: Bank, foreground: Tensor, alpha: Tensor, backdrop: Tensor
) -> Scenes:
    """Subjects before photographs, or now and then before their `backdrop`, with trimaps."""
    photo = dice.view(bank.photos, dice.log_uniform(0.7, 3))
    photo = blur(photo, dice.chance(0.75) * dice.log_uniform(0.6, 5), 10) * (dice.normal(0.2) - 0.1).exp()
    # Subject and background often share a light, which brings their colours together.
    shared = (foreground * alpha).sum((2, 3), keepdim=True) / (alpha.sum((2, 3), keepdim=True) + 1)
    photo = photo + dice.chance(0.3) * dice.uniform(0, 0.8) * (shared - photo.mean((2, 3), keepdim=True))
    background = photo.clamp(0, 1).lerp(backdrop, dice.chance(0.08))
    # The background's light wraps around the outline.
    wrap = dice.chance(0.5) * dice.uniform(0, 0.4) * (1 - blur(alpha, dice.log_uniform(1.5, 10), 10, 2))
    foreground = foreground.lerp(blur(background, dice.uniform(10, 30), 12, 8), wrap)
    picture, seen = _expose(dice, foreground, background, alpha)
    return Scenes(record(dice, picture, 0.4), seen, foreground, foreground, background, _trimap(dice, seen))


def _expose(dice: RandomFields, subject: Tensor, background: Tensor, alpha: Tensor) -> tuple[Tensor, Tensor]:
    """Mix as light does, or as software does. Returns the picture, and the alpha that best explains it
    in its own encoding, which is where editors will blend."""
    gamma = 1 + dice.chance(0.4) * dice.uniform(0.6, 1.2)
    picture = (background + 1e-4).pow(gamma).lerp((subject + 1e-4).pow(gamma), alpha).pow(1 / gamma) - 1e-4
    span = subject - background
    along = ((picture - background) * span).sum(1, keepdim=True)
    return picture, ((along + 0.01 * alpha) / (span.square().sum(1, keepdim=True) + 0.01)).clamp(0, 1)


def _trimap(dice: RandomFields, alpha: Tensor) -> Tensor:
    """As a person would paint it: a band of uneven width, and whole patches left undecided."""
    touched = F.max_pool2d(torch.cat([alpha > 0.015, alpha < 0.985], 1).float(), 5, 1, 2)
    reach = blur(F.max_pool2d(touched, 4), dice.log_uniform(0.3, 5), 12)
    reach = F.interpolate(reach, scale_factor=4.0, mode="bilinear")
    near = torch.maximum(touched, (reach > (0.9 * dice.noise(90, 2) - 2.3).exp().clamp(max=0.7)).float())
    patches = (dice.noise(150) > dice.uniform(0.2, 3)).float()
    unknown = torch.maximum(near.amin(1, keepdim=True), patches)
    return near[:, :1].lerp(torch.full_like(alpha, 0.5), unknown)
