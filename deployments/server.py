"""Prefect's server in a process of its own, which lives no longer than the process that started it.

This module imports nothing heavy, so the server can start while its parent imports Prefect and torch.
"""

import gc
import ipaddress
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn, Self
from urllib.parse import urlsplit

from matting_core.errors import InputError

App = Callable[[Any, Any, Any], Awaitable[None]]


class Server:
    """Serves the UI and the API on `host`, and with `review` the review page. With no `host` it is embedded.

    An embedded server has only the API, on a free loopback port, and does not start if a Prefect profile
    names another server.
    """

    def __init__(self, host: str = "", port: int = 0, password: str = "", review: bool = False) -> None:
        self._host = host or "127.0.0.1"
        self._stopping = False
        self._log = None if host else tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, host, str(port), "review" * review],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | ({"PREFECT_SERVER_API_AUTH_STRING": password} if password else {}),
            text=True,
            start_new_session=True,  # Ctrl-C stops the runs first, and they still need the server
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._process.communicate()  # closes its input, which tells it to stop

    def abort_if_it_dies(self) -> None:
        """End this process too if the server stops before it is told to."""

        def watch() -> None:
            self._process.wait()
            if not self._stopping:
                abort_without_server()

        threading.Thread(target=watch, daemon=True).start()

    def wait_until_ready(self) -> str:
        """The server's address."""
        assert self._process.stdout
        line = self._process.stdout.readline().strip()
        if line.isdigit():
            return _address(self._host, int(line))
        if not line and self._log:
            self._log.seek(0)
            line = self._log.read().strip().rpartition("\n")[2]
        raise InputError(f"Prefect's server did not start: {line or 'see above'}")


def _address(host: str, port: int) -> str:
    """The URL by which this machine reaches a server that listens there."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def abort_without_server() -> NoReturn:
    """Say that the server has gone, stop the runs' processes and exit at once.

    An orderly exit would spend seconds on each event that Prefect has not yet sent.
    """
    from multiprocessing import active_children

    from rich.console import Console

    for process in active_children():
        process.kill()
    Console(stderr=True).show_cursor()  # a progress bar hides it
    print(
        "matteflow: Prefect's server stopped; the same command goes on from here", file=sys.stderr, flush=True
    )
    os._exit(1)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def same_origin_only(app: App, has_password: bool) -> App:
    """Refuse what a page from elsewhere sends through a user's browser.

    CORS alone would hide the answer but still start the run. Without a password the Host must be loopback
    too, or a page could point its own name at 127.0.0.1 and count as the same origin.
    """
    from starlette.datastructures import Headers
    from starlette.responses import PlainTextResponse
    from starlette.websockets import WebSocketClose

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        known = has_password or is_loopback(urlsplit(f"//{host}").hostname or "")
        if known and origin in (None, f"http://{host}", f"https://{host}"):
            return await app(scope, receive, send)
        refusal = PlainTextResponse("Requests from other origins are refused.", 403)
        return await (refusal if scope["type"] == "http" else WebSocketClose())(scope, receive, send)

    return guarded


def _run(host: str, port: int, review: bool) -> None:
    gc.disable()  # start-up makes millions of objects and frees few
    stop = threading.Event()
    starting = threading.Lock()

    def stop_with_parent() -> None:
        while os.read(0, 1):
            pass
        stop.set()
        if starting.acquire(blocking=False):  # the database has not been touched yet
            os._exit(0)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host or "127.0.0.1", port), family=family)
    except OSError as error:
        return print(f"cannot listen on {host}:{port}: {error.strerror}")
    if review:  # it is a client of this server
        os.environ["PREFECT_API_URL"] = f"{_address(host, listener.getsockname()[1])}/api"
        if given := os.environ.get("PREFECT_SERVER_API_AUTH_STRING"):
            os.environ["PREFECT_API_AUTH_STRING"] = given

    import uvicorn
    from filelock import FileLock
    from prefect.server.api.server import create_app
    from prefect.settings import get_current_settings

    from deployments.database import queue_sqlite_writers

    settings = get_current_settings()
    if settings.api.url and not host:
        return None
    queue_sqlite_writers()
    password = secret.get_secret_value() if (secret := settings.server.api.auth_string) else ""

    class Announcing(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            starting.acquire()
            with FileLock(settings.home / "matteflow-start.lock"):  # two must not migrate one database
                await super().startup(sockets)
            gc.freeze()
            gc.enable()
            if self.started and not stop.is_set():
                print(listener.getsockname()[1], flush=True)
                os.dup2(2, 1)  # nobody reads the pipe from here on

        async def on_tick(self, counter: int) -> bool:
            return await super().on_tick(counter) or stop.is_set()

    app: App = create_app(ephemeral=not host)
    if review:
        from deployments.review.app import with_review

        app = with_review(app, settings.home / "matteflow-review", password)
    app = same_origin_only(app, bool(password))
    headers = [("X-Frame-Options", "DENY")]
    Announcing(uvicorn.Config(app, log_level="error", headers=headers, timeout_graceful_shutdown=2)).run(
        [listener]
    )
    os._exit(0)  # taking so many objects apart would cost a second


if __name__ == "__main__":
    _run(sys.argv[1], int(sys.argv[2]), bool(sys.argv[3]))
