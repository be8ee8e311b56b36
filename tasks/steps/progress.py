"""Reports a render's progress: to its run's artifact and log, and to a listener in this process."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from uuid import UUID

from prefect import get_client, get_run_logger
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.runtime import flow_run
from prefect.states import Cancelled

from tasks.results.outcome import RunCancelled
from tasks.results.server import BackgroundRequest

ARTIFACT_SECONDS = 2
LOG_SECONDS = 30
MATTED = "Frames matted"

listener: ContextVar[Callable[["Progress"], None]] = ContextVar("listener", default=lambda _: None)


class Progress:
    """One clip's progress. Its methods raise RunCancelled once the run has been cancelled in Prefect."""

    def __init__(self, name: str) -> None:
        self.name, self.stage, self.device = name, "", ""
        self.done = self.restored = self.total = 0
        self.activity = ""  # within the stage
        self.seconds: dict[str, float] = {}
        self._log, self._logged = get_run_logger(), time.monotonic()
        self._artifact = _Artifact()

    @contextmanager
    def during(self, stage: str) -> Iterator[None]:
        """Name the stage that the block is, and time it."""
        self.stage, self.activity, start = stage, "", time.monotonic()
        listener.get()(self)
        self._stop_if_cancelled()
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
        """Report on work that comes before matting, such as tracking."""
        self.activity = f"{activity}, {done}/{total} frames"
        self._publish(False)

    def _publish(self, last: bool) -> None:
        listener.get()(self)
        if last or time.monotonic() > self._logged + LOG_SECONDS:
            self._log.info("%s", self.activity or f"{self.done}/{self.total} frames matted")
            self._logged = time.monotonic()
        self._artifact.update(round(100 * self.done / max(self.total, 1)), self.activity or MATTED, last)
        self._stop_if_cancelled()

    def _stop_if_cancelled(self) -> None:
        if self._artifact.cancelled:
            raise RunCancelled("the run was cancelled in Prefect")


class _Artifact:
    """The run's progress bar. A thread sends each update, so a slow or absent server holds up no frame."""

    def __init__(self) -> None:
        self.cancelled = False
        self._client, self._run = get_client(sync_client=True), UUID(flow_run.id)
        self._id: UUID | None = None
        self._request = BackgroundRequest(partial(self._send, 0, MATTED))

    def update(self, percent: int, description: str, last: bool) -> None:
        """Skipped if the update before is recent or unanswered. The `last` one is waited for, briefly."""
        if last:
            self._request.wait()
        due = last or time.monotonic() > self._request.started_at + ARTIFACT_SECONDS
        if due and not self._request.is_alive():
            self._request = BackgroundRequest(partial(self._send, percent, description))
        if last:
            self._request.wait()

    def _send(self, percent: float, description: str) -> None:
        if self._id:
            self._client.update_artifact(self._id, ArtifactUpdate(data=percent, description=description))
        else:
            bar = ArtifactCreate(
                type="progress", data=percent, description=description, flow_run_id=self._run
            )
            self._id = self._client.create_artifact(bar).id
        # Prefect stops only the runs that it started: not a command's run, nor one clip of a sweep.
        state = self._client.read_flow_run(self._run).state
        if state and (state.is_cancelling() or state.is_cancelled()):
            self._client.set_flow_run_state(self._run, Cancelled())  # or it would stay Cancelling
            self.cancelled = True
