"""A sweep renders several clips at once: in child processes, or whole on Dask workers."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from prefect import get_client

from flows.clip import clip
from matting_core.errors import InputError
from tasks.options import Machine, Options, SweepOptions
from tasks.steps import isolation
from tasks.storage import locate
from tests import servers
from tests.results import artifacts, clip_bytes, manifest, pixels, put, statuses, sweep, watching

pytestmark = pytest.mark.usefixtures("prefect_server")
TWO = SweepOptions(jobs=2)


def test_clips_render_side_by_side_and_one_whose_process_dies_is_tried_again_alone(tmp_path, monkeypatch):
    root, both = locate(str(tmp_path)), threading.Barrier(2, timeout=60)
    in_hand, begun, start = threading.local(), [], isolation.Child.start

    def meet(progress):
        in_hand.name = progress.name
        if progress.stage == "fetch":
            begun.append(progress.name)
            if len(begun) <= 2:
                both.wait()

    def start_and_kill_the_first_try_of_a(child):
        process = start(child)
        if getattr(in_hand, "name", "") == "a.mp4" and begun.count("a.mp4") == 1:
            process.kill()
        return process

    monkeypatch.setattr(isolation.Child, "start", start_and_kill_the_first_try_of_a)
    put(root / "a.mp4")
    put(root / "b.mp4", clip_bytes(7))
    with watching(meet):
        assert statuses(root, sweep=TWO) == {"a.mp4": "done", "b.mp4": "done"}
    assert sorted(begun[:2]) == ["a.mp4", "b.mp4"] and begun[2:] == ["a.mp4"]
    assert [len(pixels(root / f"out/{name}.mp4/{name}_alpha.mp4")) for name in "ab"] == [6, 7]


def test_an_interrupted_sweep_stops_the_clips_in_hand_and_begins_no_more(tmp_path, monkeypatch):
    root, runs, three = locate(str(tmp_path)), {}, threading.Barrier(3, timeout=60)

    def interrupt(_futures):
        three.wait()
        raise KeyboardInterrupt

    def hold(progress):
        runs[progress.name] = progress.run
        three.wait()
        servers.wait_for(progress.stop_if_cancelled, seconds=60)

    monkeypatch.setattr("flows.swept_clips.as_completed", interrupt)
    for name in "abc":
        put(root / f"{name}.mp4")
    with watching(hold), pytest.raises(KeyboardInterrupt):
        sweep(root, sweep=TWO)
    assert sorted(runs) == ["a.mp4", "b.mp4"] and not (root / "out").files()
    assert all(get_client(sync_client=True).read_flow_run(run).state.is_cancelled() for run in runs.values())


def test_workers_take_whole_clips_and_a_killed_one_loses_only_what_it_had_in_hand(s3, tmp_path, monkeypatch):
    def refuse(*_):
        raise AssertionError("footage passed through the sweep's process")

    options, long = Options(outputs=["alpha.mkv"]), clip_bytes(130, gop=12)  # two chunks
    put(s3 / "in/long.mp4", long)
    put(s3 / "in/short.mp4")
    put(s3 / "in/zero.mp4", "not video")
    stages, found = {}, {}
    with servers.dask_cluster(tmp_path) as (address, workers), ThreadPoolExecutor() as pool:

        def kill_one_that_has_a_chunk():
            for number, worker in enumerate(workers):
                if any((tmp_path / f"worker{number}").glob("*/worker-*/tmp*")):
                    servers.kill(worker)
                    return "killed"

        killed = pool.submit(servers.wait_for, lambda: kill_one_that_has_a_chunk() or found, every=0.02)
        note = watching(lambda progress: stages.setdefault(progress.name, []).append(progress.stage))
        with monkeypatch.context() as patch, note:
            for method in ("open", "take"):
                patch.setattr(type(s3), method, refuse)
            patch.setattr(isolation.Child, "start", refuse)
            found |= sweep(s3 / "in", options, machine=Machine(dask=address))
        assert killed.result() == "killed"

    assert found["long.mp4"][:4] == found["short.mp4"][:4] == "done" and "not a video" in found["zero.mp4"]
    assert (s3 / "in/out/zero.mp4/zero_failed.json").stat()
    assert stages["long.mp4"].count("find subjects") == 1 and "publish" in stages["long.mp4"]
    clip(str(s3 / "in/long.mp4"), str(s3 / "here"), options)
    assert np.array_equal(pixels(s3 / "in/out/long.mp4/long_alpha.mkv"), pixels(s3 / "here/long_alpha.mkv"))
    made = manifest(s3 / "in/out/short.mp4", "short")
    assert "![Contact sheet](data:image/jpeg" in artifacts(made["run"])["markdown"]


def test_a_wrong_dask_address_fails_the_sweep_and_is_held_against_no_clip(tmp_path):
    put(locate(str(tmp_path / "take.mp4")))
    with pytest.raises(InputError, match=r"^no Dask scheduler answers"):
        sweep(locate(str(tmp_path)), machine=Machine(dask="127.0.0.1:port"))
    assert not (tmp_path / "out").exists()
