"""The three matters of a render, which share a device and the networks on it."""

from pathlib import Path
from typing import get_args

from matting_core.errors import InputError
from matting_core.matte.natural_matter import NaturalMatter
from matting_core.matte.screen_matter import ScreenMatter
from matting_core.matte.trimap_matter import TrimapMatter
from matting_core.models.networks import Networks
from matting_core.ops.device import pick_device
from matting_core.settings import Quality

QUALITIES = get_args(Quality)


class MattingEngine:
    """Each matter takes HxWx3 RGB frames, uint8 or float32. `best` has the larger network, and averages
    each matte with that of the frame's mirror image."""

    def __init__(
        self,
        quality: str = "fast",
        device: str = "auto",
        weights: Path | None = None,
        despill: float = 1,
        isolate: bool = True,
    ) -> None:
        if quality not in QUALITIES:
            raise InputError(f"unknown quality {quality!r}; choose from {', '.join(QUALITIES)}")
        self.device, best = pick_device(device), quality == "best"
        self.networks = Networks(self.device, weights)
        self.trimap = TrimapMatter(self.networks, best, despill)
        self.natural = NaturalMatter(self.networks, best, self.trimap)
        self.screen = ScreenMatter(
            self.networks, self.networks.matting(quality), best, despill, isolate, self.natural
        )
