"""`matteflow train trimap`."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.models.tiramisu import TrimapNetwork
from matting_core.ops.levels import ramp
from matting_core.training.examples import before_photos
from matting_core.training.figures import EVERYDAY
from matting_core.training.foregrounds import add_lens_blur, subjects
from matting_core.training.material import Material, load_material
from matting_core.training.optimiser import Optimiser
from matting_core.training.random_fields import RandomFields, blur
from matting_core.training.synthetic_screens import screen_colour
from matting_core.training.trainer import Trainer

RATE, CROP = 6e-3, 96
REDUCTION = 2  # the network sees frames at less than their full size
TRACE = 0.2  # this much of the other side, in a pixel's surroundings, makes it wholly unknown


def train_trimap(trainer: Trainer, photos: Path, batch: int | None = None) -> None:
    """Train on drawn subjects before the pictures in `photos`."""
    where, seed, batch = trainer.device, trainer.seed, batch or 16
    optimiser = Optimiser(network := trainer.initial(TrimapNetwork()), where)
    schedule = trainer.schedule({"trimap": optimiser}, f"trimap, seed {seed}, batch {batch}")
    figures = min(320, max(4, trainer.steps * batch // 16))
    material = load_material(photos, None, figures, 160 * REDUCTION, seed, where, EVERYDAY)
    small = [F.avg_pool2d(part.float(), REDUCTION) for part in material[:2]]
    material = Material(small[0], small[1], None)
    rng = RandomFields(batch, CROP, where)
    for step in schedule:
        hue, colour = screen_colour(rng)
        foreground, alpha = add_lens_blur(rng, *subjects(rng, material, hue, colour, ()))
        example = before_photos(rng, material, foreground, alpha, colour.expand_as(foreground))
        logits = network(example.picture, coarse_mask(rng, example.alpha))
        optimiser.learn({"entropy": F.cross_entropy(logits, classes(example.alpha))}, RATE * step.rate)


def classes(alpha: Tensor) -> Tensor:
    """The shares of empty, unknown and solid at half size. One faint strand is only a little unknown."""
    cover = F.avg_pool2d(alpha, 6, 2, 2, count_include_pad=False)
    empty, solid = ramp(cover, TRACE, 0.02), ramp(cover, 1 - TRACE, 0.98)
    return torch.cat([empty, 1 - empty - solid, solid], 1)


def coarse_mask(rng: RandomFields, alpha: Tensor) -> Tensor:
    """A mask like a segmenter's: smooth, a little out of place, too fat or too thin, and without strands."""
    grain = rng.log_uniform(0.7, 4.5)
    slip = grain * rng.log_uniform(0.15, 0.8) * (rng.noise(28, 2) + 0.6 * rng.noise(9, 2))
    cover = blur(rng.shift(alpha, *slip.split(1, 1)), grain, 10)
    level = (0.42 + rng.normal(0.1) + 0.08 * rng.noise(40)).clamp(0.12, 0.85)
    return ((cover - level) * rng.log_uniform(10, 40)).clamp(-8, 8).sigmoid()
