"""Reports a render's progress: to its run's artifact and log, and to a listener in this process."""

import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from threading import Event, Lock
from uuid import UUID

import httpx
from prefect import get_client, get_run_logger
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.runtime import flow_run

from tasks.results import server
from tasks.results.outcome import RunCancelled
from tasks.results.server import BackgroundRequest
from tasks.steps.children import sharing
from tasks.steps.tally import Tally

ARTIFACT_SECONDS = 2
SWEPT_SECONDS = 8  # more between the updates of a sweep's clip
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


class Progress(Tally):
    """One clip's progress. Its methods raise RunCancelled once the run has been cancelled in Prefect.

    A `swept` clip troubles the server less often, and has no bar at all if it is done within moments.
    """

    def __init__(self, name: str, swept: bool = False) -> None:
        super().__init__(name, flow_run.id)
        self._log, self._logged = get_run_logger(), time.monotonic()
        self._stage = self._step = ""
        self._step_began = self._percent = 0.0
        self._client, self._cancelled = get_client(sync_client=True), False
        self._bar = ProgressBar("starting", self._notice_cancel, SWEPT_SECONDS if swept else 0)

    def finish(self) -> None:
        self._bar.finish("done")

    def publish(self, step: str, share: float, text: str, last: bool = False) -> None:
        listener.get()(self)
        if last or time.monotonic() > self._logged + LOG_SECONDS:
            self._log.info("%s", text)
            self._logged = time.monotonic()
        if self.stage != self._stage:
            self._stage, self._percent = self.stage, max(self._percent, _ENDS.get(self._stage, 0))
        if step != self._step:
            self._step, self._step_began = step, self._percent
        end = _ENDS.get(step, _TRACKING_END)
        self._percent = max(self._percent, self._step_began + share * (end - self._step_began))
        self._bar.update(self._percent, text)
        if last:  # so that a cancelled run publishes nothing
            BackgroundRequest(self._notice_cancel).wait()
        self.stop_if_cancelled()

    def stop_if_cancelled(self) -> None:
        if self._cancelled:
            raise RunCancelled("the run was cancelled in Prefect")
        if (shared := sharing.get()) and shared.stopped:
            raise RunCancelled("its sweep was stopped")

    def _notice_cancel(self) -> None:
        """Prefect stops only the runs that it started: not a command's run, nor one clip of a sweep."""
        state = self._client.read_flow_run(UUID(self.run)).state
        self._cancelled |= bool(state and (state.is_cancelling() or state.is_cancelled()))


class ProgressBar:
    """The current run's progress artifact. A thread sends it, so a slow or absent server holds up no frame.

    `after_send` is called on that thread after each update. Each update is held back for `delay` seconds, and
    a bar that finishes before its first is never shown.
    """

    def __init__(
        self, activity: str, after_send: Callable[[], None] = lambda: None, delay: float = 0
    ) -> None:
        self._client, self._run = get_client(sync_client=True), UUID(flow_run.id)
        self._id: UUID | None = None
        self._after_send, self._delay, self._finished = after_send, delay, Event()
        self._lock, self._sending = Lock(), False
        self.update(0, activity)

    def update(self, percent: float, activity: str) -> None:
        """Of updates that come within ARTIFACT_SECONDS of each other, only the latest is sent."""
        with self._lock:
            self._latest = int(percent), f"{int(percent)}%, {activity}"
            if not self._sending:
                self._sending, self._request = True, BackgroundRequest(self._send_until_current)

    def finish(self, activity: str) -> None:
        """Send the last update now, and wait briefly for the server to have it."""
        self.update(100, activity)
        self._finished.set()
        self._request.join(server.ANSWER_SECONDS)

    def _send_until_current(self) -> None:
        sent = None
        while True:
            if self._delay and self._finished.wait(self._delay) and not self._id:
                return
            with self._lock:
                if sent == self._latest:
                    self._sending = False
                    return
                sent = self._latest
            with suppress(httpx.HTTPError):  # the next update may find the server back
                self._send(*sent)
                if not self._finished.is_set():
                    self._after_send()
            self._finished.wait(ARTIFACT_SECONDS)

    def _send(self, percent: float, description: str) -> None:
        if self._id:
            self._client.update_artifact(self._id, ArtifactUpdate(data=percent, description=description))
        else:
            bar = ArtifactCreate(
                type="progress", data=percent, description=description, flow_run_id=self._run
            )
            self._id = self._client.create_artifact(bar).id
