"""However a clip's chunks come to be rendered, the pixels are those of one unbroken run."""

import os
import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter

from flows.clip import clip
from matting_core import matte_video
from matting_core.errors import InputError
from tasks.options import Machine, Options
from tasks.steps import chunks
from tasks.steps.progress import listener
from tasks.storage import locate
from tests import servers
from tests.results import kept_chunks, long_clip_bytes, pixels, put

pytestmark = pytest.mark.usefixtures("prefect_server")
OPTIONS = Options(background="#0000ff", outputs=["alpha.mkv", "composite.mp4"])
ARGUMENTS = ["--background", "#0000ff", "--outputs", "alpha.mkv,composite.mp4"]
FILES = ["take_alpha.mkv", "take_composite.mp4", "take_manifest.json"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, prefect_server):
    folder = locate(str(tmp_path_factory.mktemp("unbroken")))
    clip(put(folder / "take.mp4", long_clip_bytes()), str(folder / "out"), OPTIONS)
    return folder


@pytest.fixture
def rendered(monkeypatch):
    """The chunks that this process renders."""
    ranges, render = [], chunks.render
    monkeypatch.setattr(
        chunks, "render", lambda work, chunk, *rest: ranges.append(chunk) or render(work, chunk, *rest)
    )
    return ranges


def assert_same(out, unbroken):
    assert sorted(out.files()) == FILES
    for name in FILES[:2]:
        assert np.array_equal(pixels(out / name), pixels(unbroken / "out" / name))


def test_chunk_borders_do_not_show_in_dtssd(unbroken):
    whole = np.stack([matte.alpha for matte in matte_video(unbroken.path / "take.mp4")])
    chunked = pixels(unbroken / "out/take_alpha.mkv", "gray16le") / 65535
    dtssd = 100 * np.sqrt((np.diff(chunked - whole, axis=0) ** 2).mean(axis=(1, 2)))
    assert dtssd.max() < 0.05  # the frame-to-frame error of a good matte is above 1


def test_kills_at_random_moments_lose_only_the_chunk_in_flight(place, unbroken, rendered):
    source, out, chance = (
        put(place / "take.mp4", long_clip_bytes()),
        place / "out",
        random.Random(str(type(place))),
    )
    kept = {}
    for _ in range(2):
        with servers.background(servers.BIN / "matteflow", "run", source, out, *ARGUMENTS) as process:
            servers.wait_for(
                lambda kept=kept: len(kept_chunks(out)) > len(kept) or process.poll() is not None
            )
            time.sleep(chance.uniform(0, 0.3))
        if process.returncode == 0 or any("commit" in name or "_manifest" in name for name in out.files()):
            break
        assert kept_chunks(out).items() > kept.items()
        assert all(name.startswith(".") for name in out.files())
        kept = kept_chunks(out)
    assert kept
    clip(source, str(out), OPTIONS)
    assert len(rendered) <= 4 - len(kept)
    assert_same(out, unbroken)


def test_an_s3_outage_mid_run_loses_nothing(s3, s3_server, unbroken, rendered):
    def cut_off_now_and_then(progress):
        if (progress.stage, progress.done) in (("matte", 240), ("publish", 400)) and not s3_server.down:
            s3_server.down = True
            threading.Timer(
                7 if progress.stage == "matte" else 1, setattr, (s3_server, "down", False)
            ).start()

    token, dropped = listener.set(cut_off_now_and_then), s3_server.dropped
    try:
        clip(put(s3 / "take.mp4", long_clip_bytes()), str(s3 / "out"), OPTIONS)
    finally:
        listener.reset(token)
    assert s3_server.dropped > dropped + 3
    assert len(rendered) == 4
    assert_same(s3 / "out", unbroken)


def test_dask_workers_give_the_same_pixels_also_when_one_is_killed(
    s3, unbroken, rendered, tmp_path, monkeypatch
):
    source = put(s3 / "take.mp4", long_clip_bytes())
    with servers.dask_cluster(tmp_path) as (address, workers), ThreadPoolExecutor() as pool:
        with monkeypatch.context() as patch:  # as on other machines, which cannot reach a server on loopback
            patch.setattr("tasks.steps.cluster._workers_reach_prefect", lambda client: False)
            clip(source, str(s3 / "both"), OPTIONS, Machine(dask=address))
        assert_same(s3 / "both", unbroken)

        def kill_one_mid_chunk():
            servers.wait_for(lambda: any((tmp_path / "worker0").rglob("alpha.mkv")), every=0.02)
            servers.kill(workers[0])

        killed = pool.submit(kill_one_mid_chunk)
        clip(source, str(s3 / "one"), OPTIONS, Machine(dask=address))
        killed.result()
    assert rendered == []
    assert_same(s3 / "one", unbroken)


def test_a_worker_reports_to_each_commands_own_server(tmp_path):
    source = put(locate(str(tmp_path / "take.mp4")))
    embedded = os.environ | {"PREFECT_HOME": str(tmp_path / "home")}
    del embedded["PREFECT_API_URL"]
    with servers.dask_cluster(tmp_path, workers=1) as (address, _):
        command = [servers.BIN / "matteflow", "run", source, tmp_path / "first", "--dask", address]
        subprocess.run(command, env=embedded, check=True)
        run = clip(source, str(tmp_path / "second"), OPTIONS, Machine(dask=address)).manifest.run

    def chunks_states():
        found = client.read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [run]}))
        return [task.state_name for task in found if task.name.startswith("matte_on_worker")]

    with get_client(sync_client=True) as client:
        servers.wait_for(lambda: chunks_states() == ["Completed"], seconds=30)


def test_a_wrong_dask_address_is_named(s3):
    with pytest.raises(InputError, match="no Dask scheduler answers"):
        clip(put(s3 / "take.mp4"), str(s3 / "out"), machine=Machine(dask="127.0.0.1:port"))
