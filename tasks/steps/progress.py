"""Reports a render's progress: to its run's artifact and log, and to a listener in this process."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from threading import Event, Lock
from uuid import UUID

import httpx
from prefect import get_client, get_run_logger
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.runtime import flow_run
from prefect.states import Cancelled

from tasks.results import server
from tasks.results.outcome import RunCancelled
from tasks.results.server import BackgroundRequest

ARTIFACT_SECONDS = 2
LOG_SECONDS = 30
# The percentage at which each stage or activity ends. It begins wherever the one before left off.
_ENDS = {
    "fetch": 2,
    "probe": 4,
    "find subjects": 5,
    "find cuts": 10,
    "frame subjects": 15,
    "matte": 98,
    "join": 99,
    "publish": 99,
}
_TRACKING_END = 50  # of any other activity

listener: ContextVar[Callable[["Progress"], None]] = ContextVar("listener", default=lambda _: None)


class Progress:
    """One clip's progress. Its methods raise RunCancelled once the run has been cancelled in Prefect."""

    def __init__(self, name: str) -> None:
        self.name, self.stage, self.device = name, "", ""
        self.done = self.restored = self.total = 0
        self.activity = ""  # within the stage
        self.seconds: dict[str, float] = {}
        self._log, self._logged = get_run_logger(), time.monotonic()
        self._step, self._step_began, self._percent = "", 0.0, 0.0
        self._client, self._run, self._cancelled = get_client(sync_client=True), UUID(flow_run.id), False
        self._bar = ProgressBar("starting", self._notice_cancel)

    @contextmanager
    def during(self, stage: str) -> Iterator[None]:
        """Name the stage that the block is, and time it."""
        self.stage, self.activity, start = stage, "", time.monotonic()
        self._publish(stage, 0, stage)
        yield
        self.seconds[stage] = round(time.monotonic() - start, 2)
        self._percent = max(self._percent, _ENDS.get(stage, 0))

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
        self._publish("matte", self.done / self.total, text, last=self.done == self.total)

    def report(self, activity: str, done: int, total: int) -> None:
        """Report on work that comes before matting, such as tracking."""
        self.activity = f"{activity}, {done}/{total} frames"
        self._publish(activity, done / max(total, 1), self.activity)

    def finish(self) -> None:
        self._bar.finish("done")

    def _publish(self, step: str, share: float, text: str, last: bool = False) -> None:
        """`share` of the stage or activity `step` is done."""
        listener.get()(self)
        if last or time.monotonic() > self._logged + LOG_SECONDS:
            self._log.info("%s", text)
            self._logged = time.monotonic()
        if step != self._step:
            self._step, self._step_began = step, self._percent
        end = _ENDS.get(step, _TRACKING_END)
        self._percent = max(self._percent, self._step_began + share * (end - self._step_began))
        self._bar.update(self._percent, text)
        if last:  # so that a cancelled run publishes nothing
            self._bar.flush()
        if self._cancelled:
            raise RunCancelled("the run was cancelled in Prefect")

    def _notice_cancel(self) -> None:
        """Prefect stops only the runs that it started: not a command's run, nor one clip of a sweep."""
        state = self._client.read_flow_run(self._run).state
        if state and (state.is_cancelling() or state.is_cancelled()):
            self._client.set_flow_run_state(self._run, Cancelled())  # or it would stay Cancelling
            self._cancelled = True


class ProgressBar:
    """The current run's progress artifact. A thread sends it, so a slow or absent server holds up no frame.

    `after_send` is called on that thread after each update.
    """

    def __init__(self, activity: str, after_send: Callable[[], None] = lambda: None) -> None:
        self._client, self._run = get_client(sync_client=True), UUID(flow_run.id)
        self._id: UUID | None = None
        self._after_send, self._flushing = after_send, Event()
        self._lock, self._sending = Lock(), False
        self.update(0, activity)

    def update(self, percent: float, activity: str) -> None:
        """Of updates that come within ARTIFACT_SECONDS of each other, only the latest is sent."""
        with self._lock:
            self._latest = int(percent), f"{int(percent)}%, {activity}"
            if not self._sending:
                self._sending, self._request = True, BackgroundRequest(self._send_until_current)

    def finish(self, activity: str) -> None:
        self.update(100, activity)
        self.flush()

    def flush(self) -> None:
        """Send the latest update now, and wait briefly for the server to have it."""
        self._flushing.set()
        self._request.join(server.ANSWER_SECONDS)
        self._flushing.clear()

    def _send_until_current(self) -> None:
        sent = None
        while True:
            with self._lock:
                if sent == self._latest:
                    self._sending = False
                    return
                sent = self._latest
            with suppress(httpx.HTTPError):  # the next update may find the server back
                self._send(*sent)
                self._after_send()
            self._flushing.wait(ARTIFACT_SECONDS)

    def _send(self, percent: float, description: str) -> None:
        if self._id:
            self._client.update_artifact(self._id, ArtifactUpdate(data=percent, description=description))
        else:
            bar = ArtifactCreate(
                type="progress", data=percent, description=description, flow_run_id=self._run
            )
            self._id = self._client.create_artifact(bar).id
