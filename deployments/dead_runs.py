"""Marks as crashed the runs whose process was killed. Prefect would show them as Running for ever."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID, uuid4

from filelock import FileLock, Timeout
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.settings import get_current_settings
from prefect.states import Crashed

_FLOWS = FlowFilter.model_validate({"name": {"any_": ["matte-clip", "sweep-bucket", "list-subjects"]}})
_UNFINISHED = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}


@contextmanager
def hold_liveness_lock() -> Iterator[None]:
    """Hold a lock that tells a starting `serve` that this command's runs are alive."""
    path = _locks() / f"{time.time()}_{uuid4().hex}"
    try:
        with FileLock(path):
            yield
    finally:
        path.unlink(missing_ok=True)


def crash_dead_runs(deployments: Collection[UUID]) -> None:
    """For a starting `serve`: the runs of its deployments, and those of commands that no longer run."""
    cutoff = _oldest_live_command()
    with get_client(sync_client=True) as client:
        for run in _unfinished(client):
            of_command = not run.deployment_id and not run.parent_task_run_id
            earlier = run.created and run.created.timestamp() < cutoff
            if run.deployment_id in deployments or (of_command and earlier):
                _crash(client, run)
    crash_orphans()


def crash_orphans() -> None:
    """The clips of sweeps that have crashed."""
    with get_client(sync_client=True) as client:
        for run in _unfinished(client):
            if run.parent_task_run_id and (sweep := client.read_task_run(run.parent_task_run_id).flow_run_id):
                state = client.read_flow_run(sweep).state
                if state and state.is_crashed():
                    _crash(client, run)


def _unfinished(client: SyncPrefectClient) -> list[FlowRun]:
    runs: list[FlowRun] = []
    unfinished = FlowRunFilter.model_validate(_UNFINISHED)
    while page := client.read_flow_runs(flow_filter=_FLOWS, flow_run_filter=unfinished, offset=len(runs)):
        runs += page
    return runs


def _crash(client: SyncPrefectClient, run: FlowRun) -> None:
    message = "Its process was stopped. The same run, started again, goes on from its finished chunks."
    client.set_flow_run_state(run.id, Crashed(message=message), force=True)
    tasks = TaskRunFilter.model_validate(_UNFINISHED | {"flow_run_id": {"any_": [run.id]}})
    for task in client.read_task_runs(task_run_filter=tasks):
        client.set_task_run_state(task.id, Crashed(message=message), force=True)


def _oldest_live_command() -> float:
    """When the oldest command that still runs on this database began; now, if there is none."""
    starts = [time.time()]
    for path in _locks().iterdir():
        try:
            FileLock(path, timeout=0).acquire().lock.release()
            path.unlink(missing_ok=True)
        except Timeout:
            starts.append(float(path.name.partition("_")[0]))
    return min(starts)


def _locks() -> Path:
    (folder := get_current_settings().home / "matteflow-commands").mkdir(parents=True, exist_ok=True)
    return folder
