"""Hand a clip, or its chunks, to a Dask cluster. Dask decides which worker does what, and when."""

from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import urlsplit

from prefect.settings import get_current_settings

from matting_core.errors import InputError
from tasks.job import Job, engine
from tasks.results.server import ANSWER_SECONDS, BackgroundRequest
from tasks.steps.chunks import PreparedJob
from tasks.steps.isolation import ProcessDied
from tasks.steps.progress import Progress
from tasks.steps.step import as_task
from tasks.steps.worker import TOPIC, call_with_tally, leave_prefect, matte_on_worker

POLL_SECONDS = 1  # between looks at whether the run has been cancelled

_sweeps_cluster: ContextVar["Cluster | None"] = ContextVar("cluster", default=None)


@contextmanager
def cluster_at(address: str) -> Iterator["Cluster | None"]:
    """The cluster of `--dask`, if that was given. A sweep's clips get the one that the sweep holds open."""
    if not address or _sweeps_cluster.get():
        yield _sweeps_cluster.get()
        return
    with ExitStack() as stack:
        stack.callback(_sweeps_cluster.reset, _sweeps_cluster.set(Cluster(address, stack)))
        yield _sweeps_cluster.get()


class Cluster:
    """One connection to a scheduler, which is made when first needed."""

    def __init__(self, address: str, stack: ExitStack) -> None:
        self._address, self._stack = address, stack
        self._inboxes: dict[str, SimpleQueue[Any]] = {}  # by the runs that wait for the cluster

    def workers(self) -> int:
        return len(self._client.nthreads())

    def call[T](self, function: Callable[..., T], job: Job, *arguments: Any, progress: Progress) -> T:
        """`function(job, *arguments, tally)` on a worker, with `progress` following that tally."""
        # A Prefect task takes along the settings with which to read a login's block.
        with_prefect = job.machine.credentials and _workers_reach_prefect(self._client)
        call = as_task(call_with_tally) if with_prefect else call_with_tally
        future = self._client.submit(call, engine(), progress.state(), function, job, *arguments, pure=False)
        [(_, (result, state))] = self._results([future], progress)
        progress.take_over(state)
        return result

    def spread_chunks(self, prepared: PreparedJob, progress: Progress) -> None:
        """Have the workers render the chunks that are not yet kept in the destination."""
        kept = prepared.archives.files()
        missing = [chunk for chunk in prepared.ranges if prepared.archive(chunk).name not in kept]
        matte = as_task(matte_on_worker) if _workers_reach_prefect(self._client) else matte_on_worker
        with progress.during("matte"):
            progress.device = "dask"
            progress.advance(progress.total - sum(map(len, missing)), restored=True)
            chunks = {self._client.submit(matte, prepared, chunk, pure=False): chunk for chunk in missing}
            with closing(self._results(chunks, progress)) as results:
                for future, _ in results:
                    progress.advance(len(chunks[future]))

    def _results(
        self, futures: Collection[Any], progress: Progress
    ) -> Generator[tuple[Any, Any], None, None]:
        """Each future with its result, as they finish. If this ends early, the others are cancelled."""
        from distributed import KilledWorker

        inbox = self._inboxes[progress.run] = SimpleQueue()
        waiting = set(futures)
        for future in futures:
            future.add_done_callback(inbox.put)
        try:
            while waiting:
                progress.stop_if_cancelled()
                with suppress(Empty):
                    if isinstance(news := inbox.get(timeout=POLL_SECONDS), dict):
                        progress.take_over(news["state"])
                        progress.publish(*news["update"])
                    else:
                        waiting.remove(news)
                        yield news, news.result()
        except KilledWorker:
            raise ProcessDied("each worker that took it died; it may need more memory") from None
        finally:
            del self._inboxes[progress.run]
            if waiting:
                self._client.cancel(list(waiting))

    @cached_property
    def _client(self) -> Any:
        try:
            from prefect_dask import PrefectDaskClient
        except ImportError:
            raise InputError("--dask needs prefect-dask: install Matteflow with its 'dask' extra") from None
        try:
            client = PrefectDaskClient(self._address, set_as_default=False, timeout=10)
        except (OSError, ValueError):
            raise InputError(f"no Dask scheduler answers at {self._address}") from None
        self._stack.enter_context(client).subscribe_topic(TOPIC, self._deliver)
        _have_workers_leave_prefect(client, 0)  # the command before this one may have been killed
        self._stack.callback(_have_workers_leave_prefect, client, ANSWER_SECONDS)
        return client

    def _deliver(self, event: tuple[float, dict[str, Any]]) -> None:
        _, news = event
        if inbox := self._inboxes.get(news["state"]["run"]):
            inbox.put(news)


def _have_workers_leave_prefect(client: Any, seconds: float) -> None:
    """Run `leave_prefect` on every worker. A worker or a scheduler that does not answer holds nothing up, and
    fails nothing."""

    def ask() -> None:
        with suppress(Exception):
            client.run(leave_prefect, seconds, on_error="ignore")

    BackgroundRequest(ask).wait()


def _workers_reach_prefect(client: Any) -> bool:
    """A Prefect task reports to the API, which is out of other machines' reach if it is on loopback."""
    api = urlsplit(get_current_settings().api.url or "").hostname or "127.0.0.1"
    if api not in ("127.0.0.1", "localhost", "::1"):
        return True
    return {urlsplit(worker).hostname for worker in client.nthreads()} == {"127.0.0.1"}
