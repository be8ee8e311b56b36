"""The schedule of a training run, which is saved as it goes and resumes where it was cut off."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import torch

from matting_core.errors import InputError
from matting_core.models import checkpoint
from matting_core.training.optimiser import Optimiser

REPORT_SECONDS = 30


class Lesson(NamedTuple):
    step: int  # from 0
    done: float  # the share of the course that lies behind
    pace: float  # the share of the full learning rate


class Trainer:
    """Trains `learners` into OUT/<their name>.safetensors, for `steps`, or for `minutes` if that ends first.

    A run goes on from OUT/state.safetensors if that was made with the same `recipe`.
    """

    def __init__(
        self, out: Path, learners: Mapping[str, Optimiser], recipe: str, steps: int, minutes: float | None
    ) -> None:
        self.state, self.learners, self.recipe = out / "state.safetensors", learners, recipe
        self.steps, self.minutes = steps, minutes
        self.step, self.spent = self._resume() if self.state.exists() else (0, 0.0)
        out.mkdir(parents=True, exist_ok=True)

    def lessons(self, seed: int) -> Iterator[Lesson]:
        """Each seeds torch anew, so that a resumed run draws what an unbroken one would."""
        reported = time.monotonic()
        began = reported - self.spent

        def progress() -> float:
            return max(
                self.step / self.steps,
                (time.monotonic() - began) / (60 * self.minutes) if self.minutes else 0,
            )

        while (done := progress()) < 1:
            torch.manual_seed(seed * 10**7 + self.step)
            warmth = (self.step + 1) / min(100, self.steps / 10 + 1)
            yield Lesson(self.step, done, min(1, warmth, (1 - done) / 0.7))
            self.step += 1
            if time.monotonic() - reported > REPORT_SECONDS:
                self._save(time.monotonic() - began)
                reported = time.monotonic()
        self._save(time.monotonic() - began)

    def _resume(self) -> tuple[int, float]:
        tensors, metadata = checkpoint.read(self.state)
        if metadata.get("recipe") != self.recipe:
            raise InputError(
                f"{self.state.parent} holds another run ({metadata.get('recipe')}); train into a new folder"
            )
        for layout, learner in self.learners.items():
            prefix = f"{layout}."
            learner.restore(
                {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
            )
        return int(metadata["step"]), float(metadata["seconds"])

    def _save(self, seconds: float) -> None:
        tensors: dict[str, torch.Tensor] = {}
        for layout, learner in self.learners.items():
            learner.wait()
            if not all(loss.isfinite() for loss in learner.losses.values()):
                raise InputError(
                    f"training of {layout} diverged at step {self.step}; "
                    f"the last good state is in {self.state.parent}"
                )
            tensors |= {f"{layout}.{name}": tensor for name, tensor in learner.state().items()}
            checkpoint.save(learner.network, self.state.with_stem(layout), step=str(self.step))
            figures = (f"{name} {loss:.4f}" for name, loss in learner.losses.items())
            print(
                f"{self.state.with_stem(layout)}: step {self.step}",
                f"{seconds:.0f} s",
                *figures,
                sep=", ",
                flush=True,
            )
        checkpoint.write(self.state, tensors, recipe=self.recipe, step=str(self.step), seconds=str(seconds))
