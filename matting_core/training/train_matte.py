"""The training loop behind `matteflow train matte`."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import torch

from matting_core.errors import InputError
from matting_core.models import checkpoint
from matting_core.models.matting_network import MattingNetwork
from matting_core.training.examples import make_examples
from matting_core.training.material import load_material
from matting_core.training.matte_step import MatteOptimiser
from matting_core.training.random_fields import RandomFields
from matting_core.training.trainer import Trainer

RATES = {"fast": 3e-3, "best": 2e-3, "paper": 1e-4}


def train_matte(
    trainer: Trainer,
    photos: Path,
    batch: int | None = None,
    data: Path | None = None,
    layouts: Sequence[str] = ("fast",),
    crop: int | None = None,
) -> None:
    """Train each of `layouts` on the same composites. With `data`, a studio's own foregrounds, and no other
    start, the shipped weights are fine-tuned."""
    where, seed, start = trainer.device, trainer.seed, trainer.start
    on_gpu = where.type != "cpu"
    batch, crop = batch or (16 if on_gpu else 6), crop or (384 if on_gpu else 128)
    if crop % 16 or crop < 64:
        raise InputError(f"the crop must be a multiple of 16 and at least 64, not {crop}")
    torch.backends.cudnn.benchmark = True
    optimisers = {layout: MatteOptimiser(_initial(layout, start, data), where) for layout in layouts}
    description = f"layouts {','.join(layouts)}, seed {seed}, batch {batch}, crop {crop}"
    schedule = trainer.schedule(optimisers, description)

    figures = min(1536 if on_gpu else 256, max(8, trainer.steps * batch // 16))
    material = load_material(photos, data, figures, crop * 5 // 12 * 4, seed, where)
    rng = RandomFields(batch, crop, where)
    count = max(1, batch * 5 // 8 if set(layouts) != {"fast"} else 0)
    on_screens, with_trimaps = make_examples(rng, material, count)
    # Trained weights are not to be shaken apart by the noise of a small batch.
    rate_share = 0.7 * min(1, batch * crop**2 / (16 * 384**2)) if start or data else 1.0
    for step in schedule:
        fresh = make_examples(rng, material, count)  # on a GPU, while the networks work on the last batch
        for optimiser in optimisers.values():
            optimiser.wait()
        for kept, new in zip((*on_screens, *with_trimaps), (*fresh[0], *fresh[1]), strict=True):
            kept.copy_(new)
        for layout, optimiser in optimisers.items():
            optimiser.step(on_screens, with_trimaps, RATES[layout] * rate_share * step.rate, step.done)


def _initial(layout: str, start: Path | None, data: Path | None) -> MattingNetwork:
    if start is None and data is not None and layout != "paper":
        start = checkpoint.SHIPPED
    if start is None:
        return MattingNetwork(layout)
    network = checkpoint.load(start / f"{layout}.safetensors" if start.is_dir() else start)
    if network.layout != layout:
        raise InputError(f"{start} has the {network.layout} layout, not {layout}")
    return cast(MattingNetwork, network)
