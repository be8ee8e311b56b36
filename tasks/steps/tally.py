"""How far a clip's render has come. It knows nothing of Prefect, so any worker can keep one."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_STATE = ("name", "run", "stage", "activity", "device", "done", "restored", "total", "seconds")


class Tally(ABC):
    """Counts a clip's frames and times its stages. Its methods raise if the render is to stop."""

    def __init__(self, name: str = "", run: str = "") -> None:
        self.name, self.run = name, run  # the clip's name, and the id of its Prefect run
        self.stage = self.device = ""
        self.activity = ""  # within the stage
        self.done = self.restored = self.total = 0
        self.seconds: dict[str, float] = {}

    @abstractmethod
    def publish(self, step: str, share: float, text: str, last: bool = False) -> None:
        """Make it known that `share` of the stage or activity `step` is done; `last` at the last frame."""

    def state(self) -> dict[str, Any]:
        """All that a tally in another process needs to go on from here."""
        return {name: getattr(self, name) for name in _STATE} | {"seconds": dict(self.seconds)}

    def take_over(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    @contextmanager
    def during(self, stage: str) -> Iterator[None]:
        """Name the stage that the block is, and add to its time."""
        self.stage, self.activity, start = stage, "", time.monotonic()
        self.publish(stage, 0, stage)
        yield
        self.seconds[stage] = round(self.seconds.get(stage, 0) + time.monotonic() - start, 2)

    def count_frames(self, device: str, frames: int) -> None:
        self.device = device
        self.advance(frames)

    def advance(self, frames: int, restored: bool = False) -> None:
        """Count frames as done. `restored` ones were kept from an earlier run, and say nothing of speed."""
        if self.done == self.total:  # a cluster's chunks are counted before they are fetched
            return
        self.done += frames
        self.restored += frames * restored
        text = f"{self.done}/{self.total} frames matted"
        self.publish("matte", self.done / self.total, text, last=self.done == self.total)

    def report(self, activity: str, done: int, total: int) -> None:
        """Report on work that comes before matting, such as tracking."""
        self.activity = f"{activity}, {done}/{total} frames"
        self.publish(activity, done / max(total, 1), self.activity)
