"""Training examples: subjects before screens, and before photographs with an imperfect trimap."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.training.camera import degrade
from matting_core.training.foregrounds import add_lens_blur, subjects
from matting_core.training.material import Material
from matting_core.training.random_fields import RandomFields, blur
from matting_core.training.synthetic_screens import screen, screen_colour, spill


class Examples(NamedTuple):
    """Each is NxCxSxS in 0..1 unless noted."""

    picture: Tensor  # as recorded
    alpha: Tensor
    foreground: Tensor  # without spill
    lit: Tensor  # with spill
    background: Tensor
    hint: Tensor  # on a screen, its colour as a survey would find it, Nx3x1x1; otherwise a trimap


def make_examples(rng: RandomFields, material: Material, with_trimaps: int) -> tuple[Examples, Examples]:
    """A batch on screens, and the first `with_trimaps` of the same subjects before photographs."""
    hue, colour = screen_colour(rng)
    subject, alpha = subjects(rng, material, hue, colour)
    colours, alpha = add_lens_blur(rng, torch.cat(spill(rng, colour, hue, subject, alpha), 1), alpha)
    (foreground, lit), background = colours.split(3, 1), screen(rng, colour, alpha)
    picture, seen = _expose(rng, lit, background, alpha)
    found = (colour * (rng.normal(0.12) + rng.normal(0.03, 3)).exp()).clamp(0.01, 1)
    on_screens = Examples(degrade(rng, picture, 0.9), seen, foreground, lit, background, found)

    few = replace(rng, count=with_trimaps)
    first = (part[:with_trimaps] for part in (foreground, alpha, background))
    return on_screens, before_photos(few, material, *first)


def before_photos(
    rng: RandomFields, material: Material, foreground: Tensor, alpha: Tensor, backdrop: Tensor
) -> Examples:
    """Subjects before photographs, or now and then before their `backdrop`, with trimaps."""
    photo = rng.view(material.photos, rng.log_uniform(0.7, 3))
    photo = blur(photo, rng.chance(0.75) * rng.log_uniform(0.6, 5), 10) * (rng.normal(0.2) - 0.1).exp()
    # Subject and background often share a light, which brings their colours together.
    shared = (foreground * alpha).sum((2, 3), keepdim=True) / (alpha.sum((2, 3), keepdim=True) + 1)
    photo = photo + rng.chance(0.3) * rng.uniform(0, 0.8) * (shared - photo.mean((2, 3), keepdim=True))
    background = photo.clamp(0, 1).lerp(backdrop, rng.chance(0.08))
    # The background's light wraps around the outline.
    wrap = rng.chance(0.5) * rng.uniform(0, 0.4) * (1 - blur(alpha, rng.log_uniform(1.5, 10), 10, 2))
    foreground = foreground.lerp(blur(background, rng.uniform(10, 30), 12, 8), wrap)
    picture, seen = _expose(rng, foreground, background, alpha)
    return Examples(degrade(rng, picture, 0.4), seen, foreground, foreground, background, _trimap(rng, seen))


def _expose(rng: RandomFields, subject: Tensor, background: Tensor, alpha: Tensor) -> tuple[Tensor, Tensor]:
    """Mix as light does, or as software does. Returns the picture, and the alpha that best explains it
    in its own encoding, which is where editors will blend."""
    gamma = 1 + rng.chance(0.4) * rng.uniform(0.6, 1.2)
    picture = (background + 1e-4).pow(gamma).lerp((subject + 1e-4).pow(gamma), alpha).pow(1 / gamma) - 1e-4
    span = subject - background
    along = ((picture - background) * span).sum(1, keepdim=True)
    return picture, ((along + 0.01 * alpha) / (span.square().sum(1, keepdim=True) + 0.01)).clamp(0, 1)


def _trimap(rng: RandomFields, alpha: Tensor) -> Tensor:
    """A trimap as a person would paint it: a band of uneven width, and whole patches left undecided."""
    touched = F.max_pool2d(torch.cat([alpha > 0.015, alpha < 0.985], 1).float(), 5, 1, 2)
    reach = blur(F.max_pool2d(touched, 4), rng.log_uniform(0.3, 5), 12)
    reach = F.interpolate(reach, scale_factor=4.0, mode="bilinear")
    near = torch.maximum(touched, (reach > (0.9 * rng.noise(90, 2) - 2.3).exp().clamp(max=0.7)).float())
    patches = (rng.noise(150) > rng.uniform(0.2, 3)).float()
    unknown = torch.maximum(near.amin(1, keepdim=True), patches)
    return near[:, :1].lerp(torch.full_like(alpha, 0.5), unknown)
