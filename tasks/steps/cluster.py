"""Spread one clip's chunks over a Dask cluster. Workers share nothing but the bucket."""

import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from prefect.settings import get_current_settings

from matting_core.errors import InputError
from matting_core.settings import Settings
from tasks.steps import chunks
from tasks.steps.chunks import PreparedJob, Workspace
from tasks.steps.clip import step
from tasks.steps.progress import Progress

# A worker renders one chunk at a time however many threads it has: a chunk fills its cores and its GPU.
_rendering = threading.Lock()
_fetched: dict[str, tuple[tempfile.TemporaryDirectory[str], Settings]] = {}


def spread_chunks(prepared: PreparedJob, ranges: list[range], progress: Progress) -> None:
    """Have the cluster render the chunks that are not yet kept in the destination."""
    try:
        from distributed import as_completed
        from prefect_dask import PrefectDaskClient
    except ImportError:
        raise InputError("--dask needs prefect-dask: install Matteflow with its 'dask' extra") from None

    address, kept = prepared.job.machine.dask, prepared.archives.files()
    missing = [chunk for chunk in ranges if prepared.archive(chunk).name not in kept]
    try:
        client = PrefectDaskClient(address, set_as_default=False, timeout=10)
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler answers at {address}") from None
    with client:  # closing it cancels whatever is left
        function: Callable[..., Any] = matte_on_worker if _workers_reach_prefect(client) else render_on_worker
        futures = {client.submit(function, prepared, chunk, pure=False): chunk for chunk in missing}
        progress.device = "dask"
        progress.advance(sum(map(len, ranges)) - sum(map(len, missing)), restored=True)
        for future in as_completed(futures, loop=client.loop):
            future.result()
            progress.advance(len(futures[future]))


def _workers_reach_prefect(client: Any) -> bool:
    """A Prefect task reports to the API, which is out of other machines' reach if it is on loopback."""
    api = urlsplit(get_current_settings().api.url or "").hostname or "127.0.0.1"
    if api not in ("127.0.0.1", "localhost", "::1"):
        return True
    return {urlsplit(worker).hostname for worker in client.nthreads()} == {"127.0.0.1"}


def render_on_worker(prepared: PreparedJob, chunk: range) -> None:
    from distributed import get_worker

    worker = get_worker()
    state = worker.state.tasks[worker.get_current_task()]

    def stop_if_cancelled(*_: object) -> None:
        if state.state == "cancelled":  # Dask cannot interrupt a running task by itself
            raise CancelledError

    with _rendering:
        stop_if_cancelled()
        prepared.job.verify()  # this also signs in, on the one thread that can ask Prefect for a block
        if (key := f"{prepared.archives} {prepared.job.machine.device}") not in _fetched:
            _fetched.clear()
            inputs = tempfile.TemporaryDirectory(dir=worker.local_directory)
            _fetched[key] = inputs, prepared.job.settings(Path(inputs.name))
        with tempfile.TemporaryDirectory(dir=worker.local_directory) as folder:
            workspace = Workspace(prepared.job.source, _fetched[key][1], Path(folder))
            chunks.render(prepared, chunk, workspace, stop_if_cancelled)


@step
def matte_on_worker(prepared: PreparedJob, chunk: range) -> None:
    render_on_worker(prepared, chunk)
