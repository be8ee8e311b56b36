"""Run a flow in this process: on PREFECT_API_URL if that is set, and on an embedded server if not."""

import gc
import logging
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from deployments.server import Server, abort_without_server
from matting_core.errors import InputError

SERVE_URL = "http://127.0.0.1:4200"  # an embedded server has no pages, so its runs link to those of `serve`


@contextmanager
def prefect_session(meanwhile: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Within this, flows can be called. `meanwhile` is called while an embedded server starts."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_LOGGING_INTERNAL_LEVEL", "CRITICAL")  # an error for each unsent event
    logging.raiseExceptions = False  # or each batch of logs that Prefect cannot send prints an error
    password = secrets.token_urlsafe()  # the database holds credentials, and a machine may have other users
    with ExitStack() as stack:
        server = None if os.environ.get("PREFECT_API_URL") else stack.enter_context(Server(password=password))
        gc.disable()  # the imports make millions of objects and free few
        meanwhile()
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker
        from prefect.settings import (
            PREFECT_API_AUTH_STRING,
            PREFECT_API_URL,
            PREFECT_UI_URL,
            temporary_settings,
        )

        from deployments.dead_runs import hold_liveness_lock
        from tasks.results.server import is_server_outage

        gc.freeze()
        gc.enable()
        if server and not PREFECT_API_URL.value():
            url = f"{server.wait_until_ready()}/api"
            pages = PREFECT_UI_URL.value() or SERVE_URL
            stack.enter_context(
                temporary_settings(
                    {PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: password, PREFECT_UI_URL: pages}
                )
            )
            server.abort_if_it_dies()
        else:
            check_server()
        stack.callback(EventsWorker.drain_all, timeout=10)
        stack.callback(APILogWorker.drain_all, timeout=10)
        stack.enter_context(hold_liveness_lock())

        def abort_on_outage(record: logging.LogRecord) -> bool:
            """Prefect logs a run's error, then spends minutes on telling a server that is gone."""
            if record.exc_info and is_server_outage(record.exc_info[1]):
                abort_without_server()
            return True

        run_log = logging.getLogger("prefect.flow_runs")
        run_log.addFilter(abort_on_outage)
        stack.callback(run_log.removeFilter, abort_on_outage)
        try:
            yield
        except Exception as error:
            if is_server_outage(error):
                abort_without_server()
            raise


def check_server() -> None:
    """Fail with one line unless Prefect is set to use a server that lets us in."""
    import httpx
    from prefect import get_client
    from prefect.settings import PREFECT_API_URL

    if not PREFECT_API_URL.value():
        raise InputError("set PREFECT_API_URL to your Prefect server, such as http://127.0.0.1:4200/api")
    try:
        with get_client(sync_client=True) as client:
            client.hello()
    except httpx.HTTPStatusError as error:
        cause = f"answers {error.response.status_code}; check it and PREFECT_API_AUTH_STRING"
        raise InputError(f"the server at PREFECT_API_URL {cause}") from None
    except httpx.HTTPError as error:
        raise InputError(f"no Prefect server answers at PREFECT_API_URL ({error})") from None
