import os
import subprocess
import sys

import pytest

from tasks.storage import locate
from tests import footage, servers
from tests.results import clip_bytes, kept_chunks, long_clip_bytes, put


@pytest.mark.skipif(sys.platform != "linux", reason="finds the server through /proc")
def test_a_dead_embedded_server_ends_the_command_in_one_line(tmp_path):
    place = locate(str(tmp_path))
    source = put(place / "take.mp4", clip_bytes(960, footage.SIZE, sound=False))
    env = os.environ | {"PREFECT_HOME": str(tmp_path / "home")}
    for name in ("PREFECT_API_URL", "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"):
        del env[name]
    command = [servers.BIN / "matteflow", "run", source, place / "out", "--outputs", "alpha.mp4"]
    with servers.background(*command, env=env, stderr=subprocess.PIPE) as process:
        servers.wait_for(lambda: kept_chunks(place / "out"), every=0.02)
        servers.kill_embedded_server(process)
        said = process.communicate()[1]
    assert said == "matteflow: Prefect's server stopped; the same command goes on from here\n"
    assert process.returncode == 1 and kept_chunks(place / "out")


def test_a_sweep_whose_server_goes_away_publishes_its_clip_and_ends_in_one_line(prefect_server, tmp_path):
    place, port = locate(str(tmp_path)), servers.free_port()
    put(place / "in/a.mp4", long_clip_bytes())
    put(place / "in/b.mp4")
    env = os.environ | {"PREFECT_API_URL": f"http://127.0.0.1:{port}/api", "PREFECT_CLIENT_MAX_RETRIES": "1"}
    command = [servers.BIN / "matteflow", "sweep", place / "in", place / "out", "--outputs", "alpha.mp4"]
    with (
        servers.Relay(port, int(prefect_server.rpartition(":")[2])) as relay,
        servers.background(*command, env=env, stderr=subprocess.PIPE) as process,
    ):
        servers.wait_for(lambda: kept_chunks(place / "out/a.mp4"), every=0.02)
        relay.down = True
        _, *said = process.communicate()[1].splitlines()  # the first line gives the clip's speed
    assert said == ["matteflow: Prefect's server stopped; the same command goes on from here"]
    assert process.returncode == 1
    assert sorted((place / "out").files()) == ["a.mp4/a_alpha.mp4", "a.mp4/a_manifest.json"]


def test_a_starting_serve_spares_the_runs_of_a_live_command(prefect_server):
    from prefect import get_client
    from prefect.states import Running

    from deployments.dead_runs import crash_dead_runs, hold_liveness_lock
    from flows.clip import clip

    with get_client(sync_client=True) as client:
        dead = client.create_flow_run(clip, state=Running())
        with hold_liveness_lock():
            live = client.create_flow_run(clip, state=Running())
            crash_dead_runs([])
        assert [client.read_flow_run(run.id).state_name for run in (dead, live)] == ["Crashed", "Running"]
        client.delete_flow_run(live.id)
