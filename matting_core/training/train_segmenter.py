"""`matteflow train segmenter`."""

import random
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.media.color import to_depth
from matting_core.models import checkpoint
from matting_core.models.nldf import SaliencyNetwork
from matting_core.models.segmenter import Logits, Segmenter
from matting_core.ops.device import precision
from matting_core.ops.levels import ramp
from matting_core.training.batches import batches
from matting_core.training.figures import INTRICATE, FigureGenerator
from matting_core.training.optimiser import over_backbone
from matting_core.training.people import showing_people
from matting_core.training.salient_objects import salient_pairs
from matting_core.training.stages.canvas import Canvas
from matting_core.training.stages.stage import StageBuilder
from matting_core.training.trainer import Trainer

RATE = 1.5e-3
PEOPLE_REPEATED = 6  # which makes them about half of DUTS-TR
SIZES = ((288, 160), (288, 160), (256, 192), (224, 224), (160, 288))  # widths and heights
FIGURES = INTRICATE._replace(
    veil=0, glass=0
)  # the stages draw their own, which are never as dark as a shadow
HARDEST = 0.03  # the share of each picture's pixels that count again, since one patch spoils a matte


def train_segmenter(trainer: Trainer, data: Path, batch: int | None = None) -> None:
    """Train on stages that are built around the pictures and masks in `data`."""
    pairs, where, seed, batch = (
        salient_pairs(data),
        trainer.device,
        trainer.seed,
        batch or (12 if trainer.device.type == "cpu" else 48),
    )
    pairs += PEOPLE_REPEATED * showing_people(pairs)
    network = trainer.initial(Segmenter())
    if not trainer.start:  # its backbone has learnt to find subjects
        saliency = SaliencyNetwork()
        checkpoint.load(checkpoint.SHIPPED / "saliency.safetensors", lambda _: saliency)
        network.backbone = saliency.backbone
    optimiser = over_backbone(network, where)
    random.seed(seed)
    generator = FigureGenerator(320, torch.device("cpu"))
    figures = np.stack([generator.figure(FIGURES)[0].numpy() for _ in range(min(200, trainer.steps))])

    def draw(number: int) -> list[np.ndarray]:
        canvas = Canvas(*SIZES[number % len(SIZES)], np.random.default_rng([seed, number]))
        builder = StageBuilder(canvas, pairs, figures)
        return [np.stack([to_depth(np.dstack(builder.example()), np.uint8) for _ in range(batch)])]

    schedule = trainer.schedule({"segmenter": optimiser}, f"segmenter, seed {seed}, batch {batch}")
    for step, (examples,) in zip(schedule, batches(draw, trainer.step, where), strict=False):
        pictures, *truth = (examples.permute(0, 3, 1, 2).contiguous() / 255).split([3, 1, 1, 1], 1)
        with torch.autocast(where.type, torch.bfloat16, enabled=precision(where) != torch.float32):
            logits = network(pictures)
        optimiser.learn(losses(logits, pictures, *truth), RATE * step.rate)


def losses(
    logits: Logits, pictures: Tensor, screen: Tensor, alpha: Tensor, drawn: Tensor
) -> dict[str, Tensor]:
    """From the Nx1xHxW planes of `stages.stage.Example`."""
    most, mean = F.max_pool2d(alpha, 2), F.avg_pool2d(alpha, 2)
    touched, solid = ramp(most, 0.02, 0.07), ramp(mean, 0.85, 0.95)
    behind, shown = F.avg_pool2d(screen, 2), screen * (1 - alpha)
    staged = screen.amax((2, 3), keepdim=True) > 0.5
    # With no screen, a sky or a lawn may be called either: `present` is what tells it from one.
    red, green, blue = F.avg_pool2d(pictures, 2).split(1, 1)
    belief = logits.classes.log_softmax(1)
    room = belief[:, 1:2].where(staged | (green.maximum(blue) < 0.9 * red), belief[:, :2].logsumexp(1, True))
    empty = behind * belief[:, :1] + (1 - behind) * room
    entropy = -(
        (1 - touched) * empty + 1.5 * (touched - solid) * belief[:, 2:3] + 1.1 * solid * belief[:, 3:]
    )
    entropy = entropy * (0.3 + 0.7 * staged)
    graphics, bare = F.avg_pool2d(drawn, 2) / (mean + 1e-4), (F.avg_pool2d(shown, 16) > 0.9).float()
    return {
        "classes": entropy.mean(),
        "hardest": 0.08 * entropy.flatten(1).topk(round(HARDEST * entropy[0].numel())).values.mean(),
        "drawn": 0.6 * F.binary_cross_entropy_with_logits(logits.drawn, graphics, touched),
        "bare": 0.3 * F.binary_cross_entropy_with_logits(logits.bare_screen, bare, staged.float()),
        "present": 0.12
        * F.binary_cross_entropy_with_logits(logits.present, ramp(shown.mean((2, 3), True), 0, 0.04)),
    }
