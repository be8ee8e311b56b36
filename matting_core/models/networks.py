"""The trained networks of a render, each loaded when it is first needed and then kept."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

import torch
from torch import nn

from matting_core.errors import InputError
from matting_core.models import checkpoint
from matting_core.models.matting_network import LAYOUTS, MattingNetwork
from matting_core.models.mobilenet import FrozenConvNorm
from matting_core.models.natural import NaturalNetwork
from matting_core.models.nldf import SaliencyNetwork
from matting_core.models.segmenter import Segmenter
from matting_core.models.tiramisu import TrimapNetwork
from matting_core.models.visual_memory import MemoryNetwork
from matting_core.ops.device import precision

if TYPE_CHECKING:
    from matting_core.models.sam import Sam

BY_LAYOUT: dict[str, Callable[[], nn.Module]] = {
    kind.layout: kind for kind in (SaliencyNetwork, TrimapNetwork, MemoryNetwork, Segmenter, NaturalNetwork)
}


@dataclass(frozen=True)
class Networks:
    """`weights` is a checkpoint, or a folder of them, that replaces the shipped ones of its kind."""

    device: torch.device
    weights: Path | None = None
    sam_folder: Path | None = None

    def matting(self, quality: str) -> MattingNetwork:
        return cast(MattingNetwork, self._get(quality))

    def get[N: (SaliencyNetwork, TrimapNetwork, MemoryNetwork, Segmenter, NaturalNetwork)](
        self, kind: type[N]
    ) -> N:
        return cast(N, self._get(kind.layout))

    @property
    def sam(self) -> "Sam":
        from matting_core.models.sam import load_sam

        return load_sam(self.sam_folder, self.device)

    def _get(self, layout: str) -> nn.Module:
        name, own = f"{layout}.safetensors", self.weights
        if own and own.is_dir():
            if not any((own / f"{known}.safetensors").exists() for known in (*LAYOUTS, *BY_LAYOUT)):
                raise InputError(f"{own.name} holds no checkpoint with a network's name, such as {name}")
            own = own / name if (own / name).exists() else None
        if own:
            network = _load(own, own.stat().st_mtime_ns if own.exists() else 0, self.device)
            if network.layout == layout or {network.layout, layout} <= set(LAYOUTS):
                return network
        return _load(checkpoint.SHIPPED / name, 0, self.device)


@lru_cache(maxsize=8)
def _load(path: Path, modified: int, device: torch.device) -> nn.Module:
    """`modified` is there so that a file that was replaced is read again."""
    network = checkpoint.load(path, lambda name: BY_LAYOUT.get(name, lambda: MattingNetwork(name))())
    for layer in network.modules():
        if isinstance(layer, FrozenConvNorm):
            layer.fold()
    dtype = precision(device) if isinstance(network, MattingNetwork | Segmenter) else torch.float32
    network.requires_grad_(False).eval().to(dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network.to(device)  # a plain copy, which is finished before any thread's stream reads it
