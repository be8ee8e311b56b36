"""The training loop behind `matteflow train matte`."""

from collections.abc import Sequence
from pathlib import Path

import torch

from matting_core.errors import InputError
from matting_core.models import checkpoint
from matting_core.models.matting_network import Network
from matting_core.ops.device import pick_device
from matting_core.training.material import pack
from matting_core.training.matte_step import Learner
from matting_core.training.random_fields import RandomFields
from matting_core.training.scenes import scenes
from matting_core.training.trainer import Trainer

RATES = {"fast": 3e-3, "best": 2e-3, "paper": 1e-4}


def train_matte(
    out: Path,
    *,
    photos: Path,
    data: Path | None = None,
    layouts: Sequence[str] = ("fast",),
    start: Path | None = None,
    steps: int = 10_000,
    minutes: float | None = None,
    batch: int | None = None,
    crop: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> None:
    """Train each of `layouts` on the same composites, into OUT/<layout>.safetensors.

    The schedule ends after `steps`, or after `minutes` if that comes first. `start` is a checkpoint to
    fine-tune, or a folder of them; with `data` and no `start`, the shipped weights are fine-tuned.
    A run that was cut off goes on from OUT/state.safetensors.
    """
    where = pick_device(device)
    on_gpu = where.type != "cpu"
    batch, crop = batch or (16 if on_gpu else 6), crop or (384 if on_gpu else 128)
    if crop % 16 or crop < 64:
        raise InputError(f"the crop must be a multiple of 16 and at least 64, not {crop}")
    torch.manual_seed(seed)
    torch.backends.cudnn.benchmark = True
    learners = {layout: Learner(_initial(layout, start, data), where) for layout in layouts}
    recipe = f"layouts {','.join(layouts)}, seed {seed}, batch {batch}, crop {crop}"
    course = Trainer(out, learners, recipe, steps, minutes)

    figures = min(1536 if on_gpu else 256, max(8, steps * batch // 16))
    bank, dice = (
        pack(photos, data, figures, crop * 5 // 12 * 4, seed, where),
        RandomFields(batch, crop, where),
    )
    keyed, hinted = scenes(dice, bank, max(1, batch * 5 // 8 if set(layouts) != {"fast"} else 0))
    # Trained weights are not to be shaken apart by the noise of a small batch.
    gentle = 0.7 * min(1, batch * crop**2 / (16 * 384**2)) if start or data else 1.0
    for lesson in course.lessons(seed):
        fresh = scenes(dice, bank, len(hinted.alpha))  # on a GPU, while the networks work on the last batch
        for learner in learners.values():
            learner.wait()
        for kept, new in zip((*keyed, *hinted), (*fresh[0], *fresh[1]), strict=True):
            kept.copy_(new)
        for layout, learner in learners.items():
            learner.step(keyed, hinted, RATES[layout] * gentle * lesson.pace, lesson.done)


def _initial(layout: str, start: Path | None, data: Path | None) -> Network:
    if start is None and data is not None and layout != "paper":
        start = checkpoint.SHIPPED
    if start is None:
        return Network(layout)
    network = checkpoint.load(start / f"{layout}.safetensors" if start.is_dir() else start)
    if network.layout != layout:
        raise InputError(f"{start} has the {network.layout} layout, not {layout}")
    return network
