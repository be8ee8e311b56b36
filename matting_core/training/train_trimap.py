"""`matteflow train trimap`."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.models import checkpoint
from matting_core.models.tiramisu import TrimapNetwork
from matting_core.ops.device import pick_device
from matting_core.ops.levels import ramp
from matting_core.training.figures import EVERYDAY
from matting_core.training.foregrounds import subjects, through_lens
from matting_core.training.material import pack
from matting_core.training.optimiser import Optimiser
from matting_core.training.random_fields import RandomFields, blur
from matting_core.training.scenes import before_photos
from matting_core.training.synthetic_screens import screen_colour
from matting_core.training.trainer import Trainer

RATE, CROP = 6e-3, 96
REDUCTION = 2  # the network sees frames at less than their full size
TRACE = 0.2  # this much of the other side, in a pixel's surroundings, makes it wholly unknown


def train_trimap(
    out: Path,
    *,
    photos: Path,
    start: Path | None = None,
    steps: int = 3000,
    minutes: float | None = None,
    batch: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> None:
    """Train on drawn subjects before the pictures in `photos`, into OUT/trimap.safetensors."""
    where, batch = pick_device(device), batch or 16
    torch.manual_seed(seed)
    network = checkpoint.load_into(TrimapNetwork(), start) if start else TrimapNetwork()
    learner = Optimiser(network, where)
    course = Trainer(out, {"trimap": learner}, f"trimap, seed {seed}, batch {batch}", steps, minutes)
    bank = pack(photos, None, min(320, max(4, steps * batch // 16)), 160 * REDUCTION, seed, where, EVERYDAY)
    bank = bank._replace(
        photos=F.avg_pool2d(bank.photos.float(), REDUCTION),
        figures=F.avg_pool2d(bank.figures.float(), REDUCTION),
    )
    dice = RandomFields(batch, CROP, where)
    for lesson in course.lessons(seed):
        hue, colour = screen_colour(dice)
        foreground, alpha = through_lens(dice, *subjects(dice, bank, hue, colour, ()))
        scene = before_photos(dice, bank, foreground, alpha, colour.expand_as(foreground))
        logits = network(scene.picture, coarse_mask(dice, scene.alpha))
        learner.learn({"entropy": F.cross_entropy(logits, classes(scene.alpha))}, RATE * lesson.pace)


def classes(alpha: Tensor) -> Tensor:
    """The shares of empty, unknown and solid at half size. One faint strand is only a little unknown."""
    cover = F.avg_pool2d(alpha, 6, 2, 2, count_include_pad=False)
    empty, solid = ramp(cover, TRACE, 0.02), ramp(cover, 1 - TRACE, 0.98)
    return torch.cat([empty, 1 - empty - solid, solid], 1)


def coarse_mask(dice: RandomFields, alpha: Tensor) -> Tensor:
    """As a segmenter gives it: smooth, a little out of place, too fat or too thin, and blind to strands."""
    grain = dice.log_uniform(0.7, 4.5)
    slip = grain * dice.log_uniform(0.15, 0.8) * (dice.noise(28, 2) + 0.6 * dice.noise(9, 2))
    cover = blur(dice.shift(alpha, *slip.split(1, 1)), grain, 10)
    level = (0.42 + dice.normal(0.1) + 0.08 * dice.noise(40)).clamp(0.12, 0.85)
    return ((cover - level) * dice.log_uniform(10, 40)).clamp(-8, 8).sigmoid()
