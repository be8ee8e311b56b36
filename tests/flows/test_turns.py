"""Of the sweeps that deployments start, only a repeat of one under way gives way."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from prefect import get_client
from prefect.flow_engine import run_flow
from prefect.states import Pending, Running

from flows.bucket import bucket
from tasks.steps.progress import listener
from tests.results import log_of, put, sweep_summary
from tests.servers import wait_for


@pytest.fixture
def client(prefect_server, monkeypatch):
    monkeypatch.setattr("tasks.sweep.turns.POLL_SECONDS", 0.1)
    monkeypatch.setattr("tasks.sweep.turns.HEARTBEAT_SECONDS", 0.2)
    with get_client(sync_client=True) as client:
        yield client


@pytest.fixture
def create_run(client):
    deployment = client.create_deployment(client.create_flow(bucket), name="turns")

    def create(source, destination, state=None):
        parameters = {"source": str(source), "destination": str(destination)}
        return client.create_flow_run_from_deployment(
            deployment, parameters=parameters, state=state or Pending()
        )

    yield create
    client.delete_deployment(deployment)


def execute(run, on_progress=lambda _: None):
    listener.set(on_progress)
    return run_flow(bucket, run, run.parameters, return_type="state")


def test_a_repeat_gives_way_and_other_sweeps_queue(s3, client, create_run):
    for name in ("a/a.mp4", "b/b.mp4", "c/c.mp4"):
        put(s3 / name)
    working, go_on = threading.Event(), threading.Event()
    with ThreadPoolExecutor(5) as pool:
        try:
            first = pool.submit(
                execute, create_run(s3 / "a", s3 / "out"), lambda _: working.set() or go_on.wait()
            )
            assert working.wait(120)
            others = [create_run(s3 / "b", s3 / "out"), create_run(s3 / "c", s3 / "other")]
            queued = [pool.submit(execute, run) for run in others]
            wait_for(lambda: all("Waiting for sweep" in log_of(run.id) for run in others), every=0.5)
            for source in ("a", "b"):
                state = pool.submit(execute, create_run(s3 / source, s3 / "out")).result(120)
                assert state.is_cancelled() and "already under way" in state.message
            assert not (s3 / "other").files() and not (s3 / "out/b.mp4").files()
            assert (
                sweep_summary(s3 / "a", s3 / "out", dry_run=True).count("would render") == 1
            )  # no deployment's
        finally:
            go_on.set()
        assert all(future.result(120).is_completed() for future in (first, *queued))
    assert (s3 / "out/b.mp4/b_manifest.json").stat() and (s3 / "other/c.mp4/c_manifest.json").stat()


def test_a_sweep_holds_its_turn_only_while_it_is_alive(s3, client, create_run, monkeypatch):
    monkeypatch.setattr("tasks.sweep.turns.DEAD_SECONDS", 3)
    put(s3 / "a/a.mp4")
    dead = create_run(s3 / "a", s3 / "out", Running())
    beats = set()

    def await_heartbeats(_):
        wait_for(lambda: beats.add(client.read_flow_run(run.id).updated) or len(beats) > 2)

    run = create_run(s3 / "a", s3 / "out")
    with ThreadPoolExecutor() as pool:
        assert pool.submit(execute, run, await_heartbeats).result(120).is_completed()
    assert client.read_flow_run(dead.id).state.is_running()
    client.delete_flow_run(dead.id)
