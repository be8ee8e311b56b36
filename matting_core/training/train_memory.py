"""`matteflow train memory`."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.models import checkpoint
from matting_core.models.visual_memory import Evidence, MemoryNetwork
from matting_core.ops.device import pick_device
from matting_core.ops.motion import Passage
from matting_core.tracking.interpolation import gather
from matting_core.training.optimiser import Optimiser
from matting_core.training.salient_objects import missed, pretrain, salient_pairs
from matting_core.training.synthetic_video import Studio, stock
from matting_core.training.trainer import Trainer

RATE = 4e-3
MOST_PHOTOS = 4000
ANCHORED = 0.75  # of the clips
SWITCHED_OFF = (
    0.06  # of the steps, for the GRU and again for the motion stream, so that either can be done without
)


def train_memory(
    out: Path,
    *,
    data: Path,
    start: Path | None = None,
    steps: int = 3000,
    minutes: float | None = None,
    batch: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> None:
    """Train on clips made from the pictures and masks in `data`, into OUT/memory.safetensors."""
    pairs, where, batch = salient_pairs(data), pick_device(device), batch or 4
    torch.manual_seed(seed)
    network = MemoryNetwork()
    if start:
        checkpoint.load_into(network, start)
    else:
        pretrain(network.backbone)
    learner = Optimiser(network, where)
    course = Trainer(out, {"memory": learner}, f"memory, seed {seed}, batch {batch}", steps, minutes)
    photos = stock(pairs[:: -(-len(pairs) // min(MOST_PHOTOS, 4 * steps * batch))])
    for lesson in course.lessons(seed):
        random = np.random.default_rng([seed, lesson.step])
        studio = Studio(photos, int(random.integers(4, 10)), random)
        recurrent, moving = (random.random(2) > SWITCHED_OFF).tolist()
        shown, truths = zip(
            *(_example(studio, not moving or random.random() < ANCHORED) for _ in range(batch)), strict=True
        )
        evidence = Evidence(*map(torch.cat, zip(*shown, strict=True))).to(where)
        logits, masks = network(evidence, recurrent, moving), torch.stack(truths).to(where)
        entropy = F.binary_cross_entropy_with_logits(logits, masks)
        learner.learn({"entropy": 2 * entropy, "area": missed(logits.sigmoid(), masks)}, RATE * lesson.pace)


def _example(studio: Studio, anchored: bool) -> tuple[Evidence, Tensor]:
    frames, masks = studio.film(anchored)
    # An anchor's mask is smoother than the truth. The frames between must match it, or the matte pulses.
    masks = np.stack([np.clip(2.5 * cv2.GaussianBlur(mask, (0, 0), 0.8) - 0.75, 0, 1) for mask in masks])
    return gather(Passage(*frames), (masks[0], masks[-1]) if anchored else None), torch.from_numpy(masks)
