"""`matteflow train saliency`."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.models.nldf import SIDE, SaliencyNetwork
from matting_core.training.optimiser import over_backbone
from matting_core.training.salient_objects import Pair, dice_loss, read_pair, salient_pairs
from matting_core.training.trainer import Trainer

RATE = 3e-3
SIDES = ((0.45, 160), (0.85, 224), (1, SIDE))  # until each share of the run; small pictures are cheap
SOBEL = ((-1.0, 0.0, 1.0), (-2.0, 0.0, 2.0), (-1.0, 0.0, 1.0))


def train_saliency(trainer: Trainer, data: Path, batch: int | None = None) -> None:
    """Train on the pictures and masks in `data`."""
    pairs, where, seed, batch = salient_pairs(data), trainer.device, trainer.seed, batch or 16
    network = trainer.initial(SaliencyNetwork())
    optimiser = over_backbone(network, where)
    schedule = trainer.schedule({"saliency": optimiser}, f"saliency, seed {seed}, batch {batch}")
    for step, done, rate in schedule:
        side = next(side for until, side in SIDES if done < until)
        random = np.random.default_rng([seed, step])
        epoch, first = divmod(step * batch, len(pairs))
        order = np.random.default_rng([seed, epoch, 0]).permutation(len(pairs))
        chosen = order.take(range(first, first + batch), mode="wrap")
        views = torch.from_numpy(np.stack([_view(pairs[index], side, random) for index in chosen]))
        pictures, masks = (views.to(where).permute(0, 3, 1, 2) / 255).split(3, 1)
        optimiser.learn(losses(network(pictures), F.avg_pool2d(masks, 2)), RATE * rate)


def losses(logits: Tensor, masks: Tensor) -> dict[str, Tensor]:
    """The paper's cross-entropy and boundary overlap, and the overlap of the areas."""
    found = logits.sigmoid()
    return {
        "entropy": F.binary_cross_entropy_with_logits(logits, masks),
        "boundary": 0.3 * dice_loss(_boundary(found), _boundary(masks)),
        "area": dice_loss(found, masks),
    }


def _boundary(masks: Tensor) -> Tensor:
    across = masks.new_tensor(SOBEL)
    slopes = F.conv2d(F.pad(masks, (1,) * 4, mode="replicate"), torch.stack([across, across.T])[:, None])
    return (slopes.square().sum(1, keepdim=True) + 1e-6).sqrt().tanh()


def _view(pair: Pair, side: int, random: np.random.Generator) -> np.ndarray:
    """Cropped a little at each side, squeezed into a square, and perhaps mirrored."""
    rgba = read_pair(pair)
    top, bottom, left, right = (random.uniform(0, 0.13, 4) * np.repeat(rgba.shape[:2], 2)).astype(int)
    crop = rgba[top : len(rgba) - bottom, left : rgba.shape[1] - right]
    square = cv2.resize(cv2.resize(crop, (2 * side, 2 * side)), (side, side), interpolation=cv2.INTER_AREA)
    return square[:, :: random.choice([1, -1])]
