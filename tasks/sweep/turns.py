"""Make the sweeps that a deployment starts take turns, so that ticks neither pile up nor get lost.

The queue is Prefect's own list of running sweeps, each of which renews a label every few seconds. One that
has stopped doing so is dead. A concurrency limit would not do: its leases are lost when the server restarts,
and their slots then stay taken.
"""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from datetime import timedelta
from typing import Any

import httpx
from prefect import get_client, get_run_logger
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext

from tasks.storage.pinned import digest
from tasks.storage.place import Place

HEARTBEAT_SECONDS = 10
DEAD_SECONDS = 60
POLL_SECONDS = 2
_SWEEP, _DESTINATION, _MACHINE = "matteflow.sweep", "matteflow.destination", "matteflow.machine"


class AlreadySweeping(Exception):
    """An earlier run is doing, or waiting to do, the very same sweep."""


@contextmanager
def taking_turns(destination: Place, *parameters: Any) -> Iterator[None]:
    """Wait for the earlier sweeps that share this machine or destination, and hold up later ones.

    `parameters` are JSON values that tell this sweep from others of the destination. A run that no deployment
    started waits for nothing.
    """
    context = FlowRunContext.get()
    if not (context and (run := context.flow_run) and run.deployment_id):
        yield
        return
    labels = {
        _SWEEP: digest(str(destination), *parameters),
        _DESTINATION: digest(str(destination)),
        _MACHINE: socket.gethostname(),
    }
    stop = threading.Event()

    def keep_alive() -> None:
        while not stop.wait(HEARTBEAT_SECONDS):
            with suppress(httpx.HTTPError):
                _set_labels(run, labels)

    _set_labels(run, labels)
    threading.Thread(target=copy_context().run, args=[keep_alive], daemon=True).start()
    try:
        _wait_for_turn(run, labels)
        yield
    finally:
        stop.set()


def _set_labels(run: FlowRun, labels: dict[str, str]) -> None:
    """This also sets the run's `updated` by the server's clock."""
    with get_client(sync_client=True) as client:
        client.update_flow_run_labels(run.id, dict(labels))


def _wait_for_turn(run: FlowRun, labels: dict[str, str]) -> None:
    awaited = None
    while ahead := [other for other in _earlier_live_runs(run) if _shares(other, labels)]:
        for other in ahead:
            if other.labels.get(_SWEEP) == labels[_SWEEP]:
                raise AlreadySweeping(f"The same sweep is already under way, as run {other.id}.")
        if awaited != ahead[-1].id:
            awaited = ahead[-1].id
            get_run_logger().info("Waiting for %s (run %s) to end", ahead[-1].name, awaited)
        time.sleep(POLL_SECONDS)


def _shares(other: FlowRun, labels: dict[str, str]) -> bool:
    """One that has only just started has no labels yet, and may."""
    return any(other.labels.get(key, labels[key]) == labels[key] for key in (_DESTINATION, _MACHINE))


def _earlier_live_runs(run: FlowRun) -> list[FlowRun]:
    running = {"state": {"type": {"any_": ["RUNNING"]}}, "deployment_id": {"is_null_": False}}
    with get_client(sync_client=True) as client:
        own = client.read_flow_run(run.id)
        others = client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(running))
    assert own.updated
    alive_since = own.updated - timedelta(seconds=DEAD_SECONDS)
    live = [it for it in others if it.flow_id == own.flow_id and it.updated and it.updated > alive_since]
    return sorted(
        (other for other in live if _place_in_queue(other) < _place_in_queue(own)), key=_place_in_queue
    )


def _place_in_queue(run: FlowRun) -> tuple[Any, ...]:
    return run.state and run.state.timestamp, run.id
