"""A sweep remembers only the faults of a file itself, and no clip's failure stops the others."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import timedelta
from types import SimpleNamespace

import httpx
import pytest
from prefect import get_client
from prefect.context import SyncClientContext
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

from flows.bucket import bucket
from flows.clip import clip
from flows.subjects import subjects
from matting_core.errors import InputError
from tasks.options import Options
from tasks.results.report import report_sheets
from tasks.steps import isolation
from tasks.storage import locate
from tests import servers
from tests.results import contents, pixels, put, statuses, sweep, sweep_summary, watching

pytestmark = pytest.mark.usefixtures("prefect_server")


@pytest.mark.parametrize("stage", ["probe", "matte", "join"])
def test_a_folder_that_drops_out_and_returns_is_not_held_against_its_clips(tmp_path, stage):
    source, away = tmp_path / "in", tmp_path / "away"
    put(locate(str(source / "take.mp4")))
    with watching(lambda progress: progress.stage == stage and source.exists() and source.rename(away)):
        [outcome] = sweep_summary(source, tmp_path / "out").outcomes
    assert outcome.status == "failed" and str(source / "take.mp4") in outcome.reason
    away.rename(source)
    assert sweep_summary(source, tmp_path / "out").count("done") == 1


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_a_killed_ffmpeg_is_not_held_against_the_clip(s3, tmp_path, monkeypatch):
    put(s3 / "take.mp4")
    review = Options(outputs=["review.mp4"])
    (tmp_path / "ffmpeg").write_text("#!/bin/sh\nkill -KILL $$\n")
    (tmp_path / "ffmpeg").chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
        assert "killed by signal 9" in sweep(s3, review)["take.mp4"]
    assert statuses(s3, review) == {"take.mp4": "done"}


def test_what_cannot_be_read_is_named_and_rendered_once_it_can(tmp_path):
    root = locate(str(tmp_path))
    locked = [tmp_path / "a.mp4", tmp_path / "day2", tmp_path / "lost+found"]
    for name in ("a.mp4", "day2/b.mp4", "lost+found/c.mp4"):
        put(root / name)
    for path in locked:
        path.chmod(0)
    # Root may read anything, unless it gives up that right.
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    command = [*as_user, servers.BIN / "matteflow", "sweep", root.path, tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    for path in locked:
        path.chmod(0o700)
    rows = [" ".join(line.split()) for line in done.stdout.splitlines()[1:]]
    assert done.returncode == 1 and rows == [
        f"a.mp4 failed {tmp_path}/a.mp4 cannot be read: permission denied",
        "day2 failed this folder cannot be read: Permission denied",
        "0 done, 0 skipped, 2 failed",
    ]
    assert statuses(root) == {"a.mp4": "done", "day2/b.mp4": "done"}


def test_a_note_of_failure_from_another_release_does_not_count(s3):
    put(s3 / "take.mp4", "not video")
    sweep(s3)
    assert "not tried again" in sweep(s3)["take.mp4"]
    note = s3 / "out/take.mp4/take_failed.json"
    put(note, json.dumps({name: it for name, it in json.loads(note.read()).items() if name != "engine"}))
    assert "not tried again" not in sweep(s3)["take.mp4"]


def test_a_clip_that_kills_its_process_is_set_aside_while_the_rest_render(s3, monkeypatch):
    monkeypatch.setattr("tasks.sweep.failures.MAX_CRASHES", 2)
    order, children, take = [], [], isolation.Child.start

    def take_and_kill_on_a(child):
        children.append(take(child))
        if order[-1] == "a.mp4":
            children[-1].send_signal(signal.SIGKILL)
        return children[-1]

    for name in "abc":
        put(s3 / f"{name}.mp4")
    with watching(lambda progress: order.append(progress.name)), monkeypatch.context() as patch:
        patch.setattr(isolation.Child, "start", take_and_kill_on_a)
        found = sweep(s3)
        assert "died (Killed)" in found["a.mp4"] and found["b.mp4"][:4] == found["c.mp4"][:4] == "done"
        assert len(set(children)) == 2  # b and c shared one

        put(s3 / "d.mp4")
        order.clear()
        assert statuses(s3)["d.mp4"] == "done" and list(dict.fromkeys(order)) == ["d.mp4", "a.mp4"]
        order.clear()
        assert "set aside until" in sweep(s3)["a.mp4"] and not order

    monkeypatch.setattr("tasks.sweep.failures.CRASH_PAUSE", timedelta(0))
    assert statuses(s3)["a.mp4"] == "done"
    assert sorted(contents(s3 / "out/a.mp4")) == ["a_alpha.mp4", "a_manifest.json"]


def test_a_killed_sweep_leaves_no_process_and_its_clip_is_rendered_last(s3, monkeypatch):

    monkeypatch.setattr("tasks.sweep.failures.MAX_CRASHES", 1)
    put(s3 / "a.mp4")
    put(s3 / "b.mp4")
    script = """
import os, sys
from flows.bucket import bucket
from tasks.steps.progress import listener
listener.set(lambda progress: progress.done and os.kill(os.getpid(), 9))
bucket(*sys.argv[1:])
"""
    with servers.background(sys.executable, "-c", script, s3, s3 / "out", stderr=subprocess.PIPE) as process:
        process.communicate(timeout=180)  # the pipe closes only when the child is gone too
    assert process.returncode == -signal.SIGKILL
    order = []
    with watching(lambda progress: order.append(progress.name)):
        assert statuses(s3) == {"a.mp4": "done", "b.mp4": "done"}
    assert order[0] == "b.mp4" and len(pixels(s3 / "out/a.mp4/a_alpha.mp4")) == 6


@pytest.mark.parametrize(
    ("flow", "source", "options", "start"),
    [
        (clip, "in/take.mp4", {}, "take.mp4 is not a video"),
        (clip, "in/take.mp4", {"frames": "all of them"}, "--frames"),
        (subjects, "in/take.mp4", {"despil": 1}, "there is no option"),
        (bucket, "in", {}, "0 done, 0 skipped, 1 failed. take.mp4: take.mp4 is not a video"),
    ],
)
def test_a_failed_run_states_only_its_cause_and_still_raises(tmp_path, flow, source, options, start):
    put(locate(str(tmp_path / "in/take.mp4")), "not video")
    state = flow(f'"{tmp_path / source}"', str(tmp_path / "out"), options, return_state=True)
    with pytest.raises(InputError) as caught:
        state.result()
    with get_client(sync_client=True) as client:
        run = client.read_flow_run(state.state_details.flow_run_id)
    assert run.state.is_failed() and run.state.message == str(caught.value)
    assert run.state.message.startswith(start) and run.name in ("take.mp4", "sweep in")


@contextmanager
def intercepting(action):
    """Call `action` with each request that a flow called within makes of Prefect's server."""
    with SyncClientContext.get_or_create() as context:
        context.client._client.event_hooks["request"].append(action)
        yield


def test_artifacts_that_go_unanswered_hold_up_no_render(tmp_path, monkeypatch):
    monkeypatch.setattr("tasks.results.server.ANSWER_SECONDS", 0.1)
    shot = SimpleNamespace(candidates=2, chosen=(1,), doubt="", first=0, last=5, sheet="sheet.jpg")
    monkeypatch.setattr("flows.clip.report_sheets", lambda _, store: report_sheets([shot], store))
    stalled, answered, answer = [], [], threading.Event()

    def stall(request):
        if b'"markdown"' in request.content:
            stalled.append(request)
            answer.wait(30)
            answered.append(request)

    with intercepting(stall):
        outcome = clip(put(locate(str(tmp_path / "take.mp4"))), str(tmp_path / "out"))
        servers.wait_for(lambda: len(stalled) == 2, seconds=30)
        assert outcome.status == "done" and not answered
        answer.set()


def test_a_sweep_ends_at_the_first_clip_that_the_server_cannot_start(tmp_path):
    refused = []

    def refuse(request):
        if request.url.path.endswith("/flows/") and b"matte-clip" in request.content:
            refused.append(request)
            raise httpx.ConnectError("refused", request=request)

    for name in "ab":
        put(locate(str(tmp_path / f"in/{name}.mp4")))
    no_retries = temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0})
    with no_retries, intercepting(refuse), pytest.raises(httpx.ConnectError):
        sweep_summary(tmp_path / "in", tmp_path / "out")
    assert len(refused) == 1
