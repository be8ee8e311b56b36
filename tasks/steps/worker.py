"""What runs on a Dask worker. Workers share nothing but the bucket."""

import asyncio
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker

from matting_core.errors import Unavailable
from matting_core.settings import Settings
from tasks.job import Job, engine
from tasks.steps import chunks
from tasks.steps.chunks import PreparedJob, Workspace
from tasks.steps.step import on_footage
from tasks.steps.tally import Tally

TOPIC = "matteflow-progress"  # of Dask's events
UPDATE_SECONDS = 1

# A worker does one thing at a time however many threads it has: a chunk fills its cores and its GPU.
_rendering = threading.Lock()
_fetched: dict[str, tuple[tempfile.TemporaryDirectory[str], Settings]] = {}


class WorkerTally(Tally):
    """Keeps count on a worker, and sends Dask events for the clip's run to follow."""

    def __init__(self, state: dict[str, Any], stop_if_cancelled: Callable[[], None]) -> None:
        super().__init__()
        self.take_over(state)
        self._stop_if_cancelled, self._step, self._sent = stop_if_cancelled, "", 0.0

    def publish(self, step: str, share: float, text: str, last: bool = False) -> None:
        self._stop_if_cancelled()
        if last or step != self._step or time.monotonic() > self._sent + UPDATE_SECONDS:
            self._step, self._sent = step, time.monotonic()
            _worker().log_event(TOPIC, {"state": self.state(), "update": (step, share, text, last)})


def call_with_tally[T](
    release: str, state: dict[str, Any], function: Callable[..., T], job: Job, *arguments: Any
) -> tuple[T, dict[str, Any]]:
    """`function(job, *arguments, tally)`, with a tally that goes on from `state`; and its last state."""
    with _turn(release, job) as stop_if_cancelled:
        tally = WorkerTally(state, stop_if_cancelled)
        return function(job, *arguments, tally), tally.state()


def matte_on_worker(prepared: PreparedJob, chunk: range) -> None:
    """Render a chunk from byte ranges of the source, and keep it in the destination."""
    job, scratch = prepared.job, _worker().local_directory
    with _turn(prepared.engine, job) as stop_if_cancelled:
        if (key := f"{prepared.archives} {job.machine.device}") not in _fetched:
            _fetched.clear()
            inputs = tempfile.TemporaryDirectory(dir=scratch)
            _fetched[key] = inputs, job.settings(Path(inputs.name))
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            workspace = Workspace(job.source, _fetched[key][1], Path(folder))
            on_footage(job, chunks.render, prepared, chunk, workspace, report=stop_if_cancelled)


async def leave_prefect(seconds: float) -> None:
    """Send Prefect the events and logs that are waiting, for this long at most, and drop the connections.

    Prefect sends all of a process's events to the first server that it met, and a worker outlives the
    embedded servers of many commands.
    """
    services: tuple[Any, ...] = EventsWorker, APILogWorker
    await asyncio.gather(*(service.drain_all(timeout=seconds) for service in services))


@contextmanager
def _turn(release: str, job: Job) -> Iterator[Callable[..., None]]:
    """Have the worker to oneself. Yields a function that raises once the Dask task has been cancelled."""
    if engine() != release:
        raise Unavailable(f"a worker on {socket.gethostname()} has Matteflow {engine()}, not {release}")
    worker = _worker()
    task = worker.state.tasks[worker.get_current_task()]

    def stop_if_cancelled(*_: object) -> None:
        if task.state == "cancelled":  # Dask cannot interrupt a running task by itself
            raise CancelledError

    with _rendering:
        stop_if_cancelled()
        job.verify()  # this also signs in, on the one thread that can ask Prefect for a block
        yield stop_if_cancelled


def _worker() -> Any:
    from distributed import get_worker

    return get_worker()
