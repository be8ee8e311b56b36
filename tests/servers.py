"""Prefect, S3 and Dask on loopback, for tests and benchmarks."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

BIN = Path(sys.executable).parent
KEY, SECRET = "test-key-4471", "test-secret-9923"
WEED, CHROMIUM = shutil.which("weed"), shutil.which("chromium")


def isolate(home, prefect_port):
    """Keep this process and its children away from the user's own Prefect and AWS."""
    for name in list(os.environ):
        if name.startswith(("PREFECT_", "AWS_", "MATTEFLOW_")):
            del os.environ[name]
    os.environ.update(
        DO_NOT_TRACK="1",
        PREFECT_HOME=str(home),
        PREFECT_API_URL=f"http://127.0.0.1:{prefect_port}/api",
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}",
        AWS_ACCESS_KEY_ID=KEY,
        AWS_SECRET_ACCESS_KEY=SECRET,
        AWS_DEFAULT_REGION="us-east-1",
    )


def free_port():
    """A port below the ephemeral range. SeaweedFS also takes the one 10,000 above it."""
    while True:
        port = random.SystemRandom().randrange(11000, 20000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            socket.create_server(("127.0.0.1", port + 10000)).close()
            return port


def wait_for(condition, seconds=180, every=0.1):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(every)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def background(*command, **options):
    """A process in a group of its own, all of which is killed afterwards."""
    with subprocess.Popen([*map(str, command)], start_new_session=True, text=True, **options) as process:
        try:
            yield process
        finally:
            kill(process)


def kill(process):
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def server_of(process):
    """The id of the Prefect server that a `matteflow` process of ours has started."""
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    [server] = [pid for pid in children if "deployments.server" in Path(f"/proc/{pid}/cmdline").read_text()]
    return int(server)


def kill_embedded_server(process):
    os.kill(server_of(process), signal.SIGKILL)


def matteflow(*arguments, env=None, **options):
    command = [BIN / "matteflow", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), **options)


@contextmanager
def prefect_server(port):
    from deployments.server import Server

    with Server("127.0.0.1", port) as server:
        yield server.wait_until_ready()
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        EventsWorker.drain_all(timeout=10)
        APILogWorker.drain_all(timeout=10)


@contextmanager
def serving(home, *arguments, password=""):
    """The process, and a client of its API."""
    import httpx

    env = os.environ | {"PREFECT_HOME": str(home), "MATTEFLOW_PASSWORD": password}
    env["PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS"] = "2"
    del env["PREFECT_API_URL"]
    port = free_port()
    command = [BIN / "matteflow", "serve", "--port", port, *arguments]
    with background(*command, env=env, cwd=home, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == f"Matteflow is at http://127.0.0.1:{port}/review\n"
        assert process.stdout.readline().endswith(f" is at http://127.0.0.1:{port}\n")
        auth = tuple(password.split(":")) if password else None
        with httpx.Client(base_url=f"http://127.0.0.1:{port}/api", auth=auth, timeout=60) as api:
            yield process, api
    wait_for(lambda: not listening(port))  # the server outlives no parent, however that dies


@contextmanager
def browser_page(site, width=1500, height=1400):
    """A page in Chromium that can reach only `site`."""
    from playwright.sync_api import sync_playwright

    offline = [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=offline)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.route(lambda url: not url.startswith(site), lambda route: route.abort())
        page.set_default_timeout(60_000)
        yield page


def deployment(api, name):
    return next(found for found in api.post("/deployments/filter").json() if found["name"] == name)


def start_run(api, name, **parameters):
    url = f"/deployments/{deployment(api, name)['id']}/create_flow_run"
    return api.post(url, json={"parameters": parameters}).raise_for_status().json()["id"]


@contextmanager
def s3_server(folder):
    """SeaweedFS if it is installed and moto's server if not, behind a relay at AWS_ENDPOINT_URL."""
    port = free_port()
    command = [BIN / "moto_server", "-H", "127.0.0.1", "-p", port]
    if WEED:
        rights = ["Admin", "Read", "Write", "List"]
        user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": rights}
        (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        command = [
            WEED, "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.peers=none",
            "-master.telemetry=false", f"-master.port={free_port()}", f"-volume.port={free_port()}",
            f"-filer.port={free_port()}", "-s3", f"-s3.port={port}", "-s3.port.iceberg=0",
            f"-s3.config={folder / 's3.json'}", "-master.volumeSizeLimitMB=256", "-volume.max=100",
        ]  # fmt: skip
    with background(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=folder):
        wait_for(lambda: listening(port))
        with Relay(int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2]), port) as relay:
            yield relay


def make_bucket(name):
    from s3fs import S3FileSystem

    from tasks.storage import locate

    S3FileSystem().call_s3("create_bucket", Bucket=name)
    return locate(f"s3://{name}")


@contextmanager
def dask_cluster(folder, workers=2):
    """A scheduler's address, and worker processes that each start in an empty folder of their own."""
    port = free_port()
    address, quiet = f"tcp://127.0.0.1:{port}", {"stderr": subprocess.DEVNULL}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(background(BIN / "dask", "scheduler", "--port", port, *local, **quiet))
        processes = []
        for number in range(workers):
            (home := folder / f"worker{number}").mkdir()
            command = [
                BIN / "dask",
                "worker",
                address,
                "--nthreads",
                1,
                "--no-nanny",
                "--local-directory",
                home,
            ]
            processes.append(stack.enter_context(background(*command, *local, cwd=home, **quiet)))
        from distributed import Client

        with Client(address, set_as_default=False, timeout=120) as client:
            client.wait_for_workers(workers)
        yield address, processes


class Relay:
    """Passes TCP on to a local port. It counts what the server sends, and can drop every connection."""

    def __init__(self, port, target):
        self.target, self.downloaded, self.dropped, self.down = target, 0, 0, False
        self._listener = socket.create_server(("127.0.0.1", port))

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self.target))
                for ends in ((client, server, False), (server, client, True)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink, counted):
        with source:
            with suppress(OSError):
                while data := source.recv(1 << 18):
                    if self.down:
                        self.dropped += 1
                        break
                    self.downloaded += len(data) * counted
                    sink.sendall(data)
            for end in (sink, source):
                with suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)
