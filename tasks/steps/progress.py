"""How far a render is: for the run's page in Prefect, and for whoever listens in this process."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import cast
from uuid import UUID

import httpx
from prefect import get_client
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.runtime import flow_run
from prefect.states import Cancelled

from tasks.results.outcome import RunCancelled

ARTIFACT_SECONDS = 2
MATTED = "Frames matted"

listener: ContextVar[Callable[["Progress"], None]] = ContextVar("listener", default=lambda _: None)


class Progress:
    def __init__(self, name: str) -> None:
        self.name, self.stage, self.device = name, "", ""
        self.done = self.restored = self.total = 0
        self.activity = ""  # within the stage
        self.seconds: dict[str, float] = {}
        self._artifact = cast(UUID, create_progress_artifact(0, description=MATTED))
        self._published = time.monotonic()

    @contextmanager
    def during(self, stage: str) -> Iterator[None]:
        self.stage, self.activity, start = stage, "", time.monotonic()
        listener.get()(self)
        yield
        self.seconds[stage] = round(time.monotonic() - start, 2)

    def count_frames(self, device: str, frames: int) -> None:
        self.device = device
        self.advance(frames)

    def advance(self, frames: int, restored: bool = False) -> None:
        """Count frames as done. `restored` ones were kept from an earlier run, and say nothing of speed."""
        if self.done == self.total:  # a cluster's chunks are counted before they are fetched
            return
        self.done += frames
        self.restored += frames * restored
        self._publish(self.done == self.total)

    def report(self, activity: str, done: int, total: int) -> None:
        """Of the work that comes before matting."""
        self.activity = f"{activity}, {done}/{total} frames"
        self._publish(False)

    def _publish(self, at_once: bool) -> None:
        listener.get()(self)
        if at_once or time.monotonic() > self._published + ARTIFACT_SECONDS:
            with suppress(httpx.HTTPError):  # a render is worth more than its progress bar
                update_progress_artifact(
                    self._artifact, round(100 * self.done / max(self.total, 1)), self.activity or MATTED
                )
                _stop_if_cancelled()
            self._published = time.monotonic()


def _stop_if_cancelled() -> None:
    """Prefect itself stops only the runs that it started: not a command's run, nor one clip of a sweep."""
    with get_client(sync_client=True) as client:
        state = client.read_flow_run(UUID(flow_run.id)).state
        if state and (state.is_cancelling() or state.is_cancelled()):
            client.set_flow_run_state(UUID(flow_run.id), Cancelled())  # or it would stay Cancelling
            raise RunCancelled("the run was cancelled in Prefect")
