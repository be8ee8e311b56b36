"""Pictures are handled in child processes, so that a damaged file cannot take Prefect's server down."""

from collections.abc import Callable
from threading import Lock, Timer
from typing import Any

from tasks.steps.isolation import Child

IDLE_SECONDS = 15 * 60
S3_WAIT_SECONDS = 5
_ENV = {
    "GOMP_SPINCOUNT": "0"
}  # beside renders and a browser, torch's waiting threads must give up their core


class Worker:
    """A child that takes calls in turn. It ends when it has been idle a while, which frees its networks."""

    def __init__(self) -> None:
        self._child, self._lock = Child(), Lock()
        self._timer = Timer(IDLE_SECONDS, self._stop)

    def call[T](
        self, function: Callable[..., T], *arguments: Any, report: Callable[..., None] | None = None
    ) -> T:
        with self._lock:
            self._timer.cancel()
            try:
                return self._child.call(_impatiently, function, *arguments, report=report, env=_ENV)
            finally:
                self._timer = Timer(IDLE_SECONDS, self._stop)
                self._timer.daemon = True
                self._timer.start()

    def _stop(self) -> None:
        with self._lock:
            self._child.stop()


def limit_s3_wait() -> None:
    """A render waits out an outage for minutes. Someone at a page should be told of it."""
    from tasks.storage import s3

    s3.OUTAGE_SECONDS = S3_WAIT_SECONDS


def _impatiently[T](function: Callable[..., T], *arguments: Any) -> T:
    limit_s3_wait()
    return function(*arguments)
