"""How a sweep of many short clips scales, against Prefect, S3 and Dask on loopback.

    python -m benchmarks.many_clips [short] [workers] [--clips N] [--height ROWS] [--wait SECONDS] [--one]

`short` sweeps 40 two-second clips, and one clip as long as all of them. `workers` sweeps 200 clips in S3
on eight Dask workers, with a fixed wait in place of the pixels. One worker needs at least the sum of the
waits; `--one` times it too. Every time is that of a whole `matteflow sweep`. Put SeaweedFS's `weed` on PATH.

Prefect, S3 and Dask all run on this machine, and together use over a CPU second for each clip. On two cores
that, and not the workers, is the limit if the wait is under about 6 s.
"""

import argparse
import os
import resource
import shutil
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import cv2

from matting_core.demo import FRAMES, RATE, draw_demo
from tests import footage, results, servers


def sweep(
    source: object, out: object, clips: int, *options: object, env: dict | None = None
) -> tuple[float, float]:
    """The command's seconds, and the CPU seconds of it and of the processes that it started."""
    began, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = servers.matteflow("sweep", source, out, *options, env=env)
    assert f"{clips} done, 0 skipped, 0 failed" in done.stdout, done.stdout + done.stderr
    return time.perf_counter() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def workers(folder: Path, given: argparse.Namespace) -> None:
    """The cluster and both servers are running already, and each worker has had a clip."""
    from distributed import Client

    from benchmarks import fixed_wait

    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])  # for the workers to find the stand-ins
    clips = given.clips or 200
    seconds = {1: clips * given.wait}
    with servers.prefect_server(given.port), servers.s3_server(folder):
        bucket = servers.make_bucket("farm")
        for number in range(clips):
            results.put(bucket / f"in/{number}.mp4", results.clip_bytes(2))
        for count in (8, 1) if given.one else (8,):
            (home := folder / str(count)).mkdir()
            with servers.dask_cluster(home, count) as (address, _):
                with Client(address, set_as_default=False) as client:
                    client.run(fixed_wait.install, given.wait)
                options = "--outputs", "alpha.mp4", "--dask", address
                for number in range(2 * count):
                    results.put(bucket / f"first{count}/{number}.mp4", results.clip_bytes(2))
                sweep(bucket / f"first{count}", bucket / f"warm{count}", 2 * count, *options)
                seconds[count], _ = sweep(bucket / "in", bucket / f"out{count}", clips, *options)
            print(
                f"{clips} clips of {given.wait} s each, {count} at once: {seconds[count]:.1f} s", flush=True
            )
    print(f"8 workers finish {'' if given.one else 'at least '}{seconds[1] / seconds[8]:.2f} times sooner")


def short(folder: Path, given: argparse.Namespace) -> None:
    """The demo's footage to a matte and a composite, on the command's embedded server."""
    clips, size = given.clips or 40, (given.height * 16 // 9, given.height)
    pictures = [cv2.resize(picture, size) for picture in footage.decode(draw_demo(folder)[0])]
    coding = {"rate": RATE, "gop": FRAMES, "sound": ["aac"], "options": {"crf": "18", "preset": "veryfast"}}
    first = footage.encode(folder / "first/take.mp4", pictures, **coding)
    shutil.copytree(first.parent, folder / "short")
    for number in range(1, clips):
        shutil.copyfile(first, folder / f"short/take{number}.mp4")
    footage.encode(folder / "long/take.mp4", islice(cycle(pictures), clips * FRAMES), **coding)
    times = {}
    for name, count in (("first", 1), ("short", clips), ("long", 1)):  # the first makes Prefect's database
        options = "--background", "#808080"
        times[name] = sweep(
            folder / name, folder / f"{name}-out", count, *options, env={"PREFECT_API_URL": ""}
        )
    length = FRAMES // RATE
    for name, text in (("short", f"{clips} clips of {length} s"), ("long", f"1 clip of {clips * length} s")):
        print(f"{text}, {given.height}p: {times[name][0]:.1f} s, {times[name][1]:.1f} CPU seconds")
    print(f"the short clips take {times['short'][0] / times['long'][0]:.2f} times as long", flush=True)


def main() -> None:
    benchmarks = {benchmark.__name__: benchmark for benchmark in (short, workers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(benchmarks))
    parser.add_argument("--clips", type=int)
    parser.add_argument("--wait", type=float, default=8.0, help="seconds in place of a clip's pixels")
    parser.add_argument("--height", type=int, default=720)
    parser.add_argument("--one", action="store_true", help="also time one worker")
    given = parser.parse_args(namespace=argparse.Namespace(port=servers.free_port()))
    with tempfile.TemporaryDirectory() as home:
        servers.isolate(Path(home, "prefect"), given.port)
        for name in given.names:
            (folder := Path(home, name)).mkdir()
            benchmarks[name](folder, given)


if __name__ == "__main__":
    main()
