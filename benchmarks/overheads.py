"""What the flows cost beyond the pixels, against a real Prefect server and a real S3 server on loopback.

    python -m benchmarks.overheads [start idle further download cancel]

Put SeaweedFS's `weed` on PATH; moto's server, which is used without it, is far slower.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tests import footage, results, servers

EMPTY_FLOW = "import prefect; prefect.flow(lambda: None, name='empty')()"
FINISHED_CLIPS = 5000


def timed(action: Callable[[], subprocess.CompletedProcess], fails: bool = False) -> float:
    began = time.perf_counter()
    done = action()
    assert bool(done.returncode) == fails, done.stderr
    return time.perf_counter() - began


def start(folder: Path, relay: servers.Relay) -> None:
    """A run's fixed cost on the embedded server, beside an empty flow's."""
    env = {"PREFECT_API_URL": "", "PREFECT_HOME": str(folder / "home")}
    (folder / "take.mp4").write_bytes(results.clip_bytes(2))
    empty = [sys.executable, "-c", EMPTY_FLOW]
    commands = {
        "--help": lambda: servers.matteflow("run", "--help"),
        "a wrong option": lambda: servers.matteflow("run", "take.mp4", "out", "--quality=good"),
        "an empty Prefect flow": lambda: subprocess.run(empty, env=os.environ | env, capture_output=True),
        "a run of two tiny frames": lambda: servers.matteflow(
            "run", folder / "take.mp4", tempfile.mkdtemp(dir=folder), env=env
        ),
    }
    rounds = [[timed(action, "wrong" in name) for name, action in commands.items()] for _ in range(4)]
    for name, seconds in zip(commands, zip(*rounds[1:], strict=True), strict=True):  # after a warm-up
        print(f"{name}: {statistics.median(seconds):.2f} s")


def idle(folder: Path, relay: servers.Relay) -> None:
    """A sweep that finds nothing new. One clip is rendered, and its result is copied for the others."""
    from tasks.storage.place import in_parallel

    bucket = servers.make_bucket("idle")
    results.put(bucket / "in/take.mp4")
    timed(sweep := lambda: servers.matteflow("sweep", bucket / "in", bucket / "out"))
    first = bucket / "out/take.mp4"
    result = {name: (first / name).read() for name in first.files()}

    def copy(number: int) -> None:
        results.put(bucket / f"in/{number}/take.mp4")
        for name, data in result.items():
            (bucket / f"out/{number}/take.mp4/{name}").write(data)

    in_parallel(copy, range(FINISHED_CLIPS - 1))
    print(f"{FINISHED_CLIPS} finished clips, with the index lost: {timed(sweep):.1f} s")
    print(f"{FINISHED_CLIPS} finished clips: {timed(sweep):.1f} s")
    assert f"0 done, {FINISHED_CLIPS} skipped" in sweep().stdout


def further(folder: Path, relay: servers.Relay) -> None:
    """What one more clip adds to a sweep. The clips are so small that their pixels are left in."""
    bucket, seconds = servers.make_bucket("further"), []
    for count in (1, 21):
        for number in range(count):
            results.put(bucket / f"in{count}/{number}.mp4", results.clip_bytes(2))
        seconds.append(
            timed(lambda n=count: servers.matteflow("sweep", bucket / f"in{n}", bucket / f"out{n}"))
        )
    print(f"each further clip: {(seconds[1] - seconds[0]) / 20:.2f} s")


def download(folder: Path, relay: servers.Relay) -> None:
    """Bytes read from S3 over the clip's size, with the results on this machine so that only it counts."""
    noise = np.random.default_rng(0).integers(0, 8, (16, 180, 320, 3), np.uint8)
    frames = (footage.screen_frame(index, (320, 180)) + noise[index % 16] for index in range(960))
    path = footage.encode(folder / "noisy.mp4", frames, gop=50, sound=["aac"], options={"crf": "1"})
    source, size = (
        results.put(servers.make_bucket("download") / "take.mp4", path.read_bytes()),
        path.stat().st_size,
    )
    with servers.dask_cluster(folder) as (address, _):
        for name, extra in (("one process", []), ("two Dask workers", ["--dask", address])):
            before = relay.downloaded
            timed(lambda: servers.matteflow("run", source, folder / name, "--outputs", "alpha.mp4", *extra))  # noqa: B023
            print(f"{name}: {size / 1e6:.0f} MB read {(relay.downloaded - before) / size:.2f} times")


def cancel(folder: Path, relay: servers.Relay) -> None:
    """From Cancel until a served 1080p run has stopped its threads and cleared its workspace."""
    source, out = footage.screen_clip(folder / "long.mp4", 240, (1920, 1080)), folder / "cancelled"
    with servers.serving(folder) as (_, api):
        run = servers.start_run(api, "clip", source=str(source), destination=str(out))
        servers.wait_for(lambda: any(out.rglob("alpha.mp4")))
        time.sleep(3)
        asked = time.perf_counter()
        api.post(f"/flow_runs/{run}/set_state", json={"state": {"type": "CANCELLING"}}).raise_for_status()
        servers.wait_for(lambda: not any(out.glob(".matteflow.work.*")))
        print(f"Cancel stops the work in {time.perf_counter() - asked:.1f} s")


def main() -> None:
    benchmarks = {benchmark.__name__: benchmark for benchmark in (start, idle, further, download, cancel)}
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), servers.free_port()
        servers.isolate(folder / "prefect", port)
        with servers.prefect_server(port), servers.s3_server(folder) as relay:
            for chosen in sys.argv[1:] or benchmarks:
                (folder / chosen).mkdir()
                benchmarks[chosen](folder / chosen, relay)


if __name__ == "__main__":
    main()
