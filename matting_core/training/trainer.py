"""The schedule of a training run, which is saved as it goes and resumes where it was cut off."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file

from matting_core.errors import InputError
from matting_core.models import checkpoint
from matting_core.models.hub import model_folder
from matting_core.models.mobilenet import PRETRAINED, Backbone
from matting_core.ops.device import pick_device
from matting_core.training.optimiser import Optimiser

REPORT_SECONDS = 30


class Step(NamedTuple):
    number: int  # from 0
    done: float  # the share of the run that is done
    rate: float  # the share of the full learning rate


@dataclass
class Trainer:
    """What every network's training shares. It ends after `steps`, or after `minutes` if that is sooner."""

    out: Path
    steps: int
    minutes: float | None = None
    start: Path | None = None  # a checkpoint to fine-tune, or a folder of them
    seed: int = 0
    device_name: str = "auto"

    def __post_init__(self) -> None:
        self.device, self.state = pick_device(self.device_name), self.out / "state.safetensors"
        torch.manual_seed(self.seed)

    def initial[N: torch.nn.Module](self, network: N) -> N:
        """`network` with the weights of `start`, or else with its backbone's pretrained ones."""
        if self.start:
            path = self.start / f"{network.layout}.safetensors" if self.start.is_dir() else self.start
            checkpoint.load(path, lambda _: network)
        elif isinstance(backbone := getattr(network, "backbone", None), Backbone):
            folder = model_folder(PRETRAINED, "go online once, or fine-tune the shipped network with --start")
            backbone.load_pretrained(load_file(folder / "model.safetensors"))
        return network

    def schedule(self, optimisers: Mapping[str, Optimiser], description: str) -> Iterator[Step]:
        """The steps left to take, during which each optimiser's network is saved as OUT/<name>.safetensors. A
        run goes on from OUT/state.safetensors, which must have been made with the same `description`."""
        self.optimisers, self.description = optimisers, description
        self.step, seconds = self._resume() if self.state.exists() else (0, 0.0)
        self.out.mkdir(parents=True, exist_ok=True)
        return self._steps(seconds)

    def _steps(self, seconds: float) -> Iterator[Step]:
        """Each seeds torch anew, so that a resumed run draws what an unbroken one would."""
        reported = time.monotonic()
        began = reported - seconds

        def progress() -> float:
            timed = (time.monotonic() - began) / (60 * self.minutes) if self.minutes else 0
            return max(self.step / self.steps, timed)

        while (done := progress()) < 1:
            torch.manual_seed(self.seed * 10**7 + self.step)
            warm_up = (self.step + 1) / min(100, self.steps / 10 + 1)
            yield Step(self.step, done, min(1, warm_up, (1 - done) / 0.7))
            self.step += 1
            if time.monotonic() - reported > REPORT_SECONDS:
                self._save(time.monotonic() - began)
                reported = time.monotonic()
        self._save(time.monotonic() - began)

    def _resume(self) -> tuple[int, float]:
        tensors, metadata = checkpoint.read(self.state)
        if metadata.get("recipe") != self.description:
            raise InputError(
                f"{self.out} holds another run ({metadata.get('recipe')}); train into a new folder"
            )
        for layout, optimiser in self.optimisers.items():
            prefix = f"{layout}."
            own = {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
            optimiser.restore(own)
        return int(metadata["step"]), float(metadata["seconds"])

    def _save(self, seconds: float) -> None:
        tensors: dict[str, torch.Tensor] = {}
        for layout, optimiser in self.optimisers.items():
            optimiser.wait()
            if not all(loss.isfinite() for loss in optimiser.losses.values()):
                raise InputError(
                    f"training of {layout} diverged at step {self.step}; the last good state is in {self.out}"
                )
            tensors |= {f"{layout}.{name}": tensor for name, tensor in optimiser.state().items()}
            checkpoint.save(optimiser.network, self.state.with_stem(layout), step=str(self.step))
            figures = (f"{name} {loss:.4f}" for name, loss in optimiser.losses.items())
            heading = f"{self.state.with_stem(layout)}: step {self.step}, {seconds:.0f} s"
            print(heading, *figures, sep=", ", flush=True)
        metadata = {"recipe": self.description, "step": str(self.step), "seconds": str(seconds)}
        checkpoint.write(self.state, tensors, **metadata)
