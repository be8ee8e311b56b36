"""Talk to a Prefect server that may be slow or gone. Each call to one that is gone retries for a minute."""

import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from threading import Thread

import httpx
from prefect.exceptions import PrefectException
from prefect.settings import PREFECT_API_URL

ANSWER_SECONDS = 5


class BackgroundRequest(Thread):
    """Calls `send` at once on a thread of its own, in the current run. If the server fails it, it is lost."""

    def __init__(self, send: Callable[[], object]) -> None:
        super().__init__(daemon=True)
        self._send, self._run_context, self.started_at = send, copy_context(), time.monotonic()
        self.start()

    def run(self) -> None:
        with suppress(httpx.HTTPError, PrefectException, RuntimeError):  # the last: the run closed its client
            self._run_context.run(self._send)

    def wait(self) -> None:
        """Until the server has answered, or has had ANSWER_SECONDS to do so."""
        self.join(self.started_at + ANSWER_SECONDS - time.monotonic())


def is_server_outage(error: BaseException | None) -> bool:
    """Whether this error means that Prefect's server, or a proxy before it, no longer serves."""
    down = isinstance(error, httpx.HTTPStatusError) and error.response.status_code in (502, 503, 504)
    if not (isinstance(error, httpx.HTTPError) and (down or isinstance(error, httpx.TransportError))):
        return False
    return error.request.url.netloc == httpx.URL(PREFECT_API_URL.value() or "").netloc
