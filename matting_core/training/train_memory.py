"""`matteflow train memory`."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.models.visual_memory import MemoryInputs, MemoryNetwork
from matting_core.ops.dis_flow import FlowSequence
from matting_core.tracking.interpolation import memory_inputs
from matting_core.training.optimiser import Optimiser
from matting_core.training.salient_objects import dice_loss, salient_pairs
from matting_core.training.synthetic_video import ClipGenerator, load_photos
from matting_core.training.trainer import Trainer

RATE = 4e-3
MOST_PHOTOS = 4000
ANCHORED = 0.75  # of the clips
SWITCHED_OFF = 0.06  # of the steps, for the GRU and again for the motion stream, so that each is optional


def train_memory(trainer: Trainer, data: Path, batch: int | None = None) -> None:
    """Train on clips made from the pictures and masks in `data`."""
    pairs, where, seed, batch = salient_pairs(data), trainer.device, trainer.seed, batch or 4
    optimiser = Optimiser(network := trainer.initial(MemoryNetwork()), where)
    schedule = trainer.schedule({"memory": optimiser}, f"memory, seed {seed}, batch {batch}")
    photos = load_photos(pairs[:: -(-len(pairs) // min(MOST_PHOTOS, 4 * trainer.steps * batch))])
    for step in schedule:
        random = np.random.default_rng([seed, step.number])
        generator = ClipGenerator(photos, int(random.integers(4, 10)), random)
        recurrent, moving = (random.random(2) > SWITCHED_OFF).tolist()
        examples = [_example(generator, not moving or random.random() < ANCHORED) for _ in range(batch)]
        shown, truths = zip(*examples, strict=True)
        inputs = MemoryInputs(*map(torch.cat, zip(*shown, strict=True))).to(where)
        logits, masks = network(inputs, recurrent, moving), torch.stack(truths).to(where)
        entropy = F.binary_cross_entropy_with_logits(logits, masks)
        area = dice_loss(logits.sigmoid(), masks)
        optimiser.learn({"entropy": 2 * entropy, "area": area}, RATE * step.rate)


def _example(generator: ClipGenerator, anchored: bool) -> tuple[MemoryInputs, Tensor]:
    frames, masks = generator.generate(anchored)
    # An anchor's mask is smoother than the truth. The frames between must match it, or the matte pulses.
    masks = np.stack([np.clip(2.5 * cv2.GaussianBlur(mask, (0, 0), 0.8) - 0.75, 0, 1) for mask in masks])
    ends = (masks[0], masks[-1]) if anchored else None
    return memory_inputs(FlowSequence(*frames), ends), torch.from_numpy(masks)
