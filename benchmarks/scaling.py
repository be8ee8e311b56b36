"""How time and memory grow with a clip's length and size.

    python -m benchmarks.scaling

Each row is rendered in a process of its own, from probe to joined outputs, without Prefect.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path

import cv2

from matting_core.demo import draw_demo
from tests.footage import decode, encode

USUAL = ("alpha.mp4", "composite.mp4")
BY_LAYOUT = ("foreground.mov", "foreground.webm", "alpha.mkv", "trimap.mkv", "review.mp4", "png", "exr")
HDR = {"codec": "libx265", "layout": "yuv420p10le", "matrix": "BT2020", "tags": (9, 9, 18)}
ROWS = [
    (720, 150, {}, USUAL),
    (720, 1500, {}, USUAL),
    (2160, 24, {}, USUAL),
    (2160, 24, {}, USUAL + BY_LAYOUT),
    (2160, 24, HDR, (*USUAL, "foreground.mov")),
    (2160, 24, HDR, USUAL + BY_LAYOUT),
]


def make(demo: Path, path: Path, height: int, frames: int, options: dict) -> None:
    size = height * 16 // 9, height
    pictures = (cv2.resize(picture, size) for picture in islice(cycle(decode(demo)), frames))
    encode(
        path, pictures, gop=50, sound=["aac"], **{"options": {"crf": "18", "preset": "ultrafast"}} | options
    )


def measure(source: Path, outputs: tuple[str, ...], length: int) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak gigabytes."""
    from tests.rendering import render

    started, used = time.perf_counter(), time.process_time()
    render(source, *outputs, length=length, background="#808080")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - started, time.process_time() - used, peak / 1e9


def main(rows: list[int]) -> None:
    print("| Source | Frames | Outputs | Seconds | CPU seconds | Peak GB |\n|---|---|---|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        demo, _ = pool.submit(draw_demo, Path(folder)).result()
        for height, frames, options, outputs in (ROWS[row] for row in rows):
            kind = f"{height}p{' HLG' if options else ''}"
            source = Path(folder, f"{kind} {frames}.mp4")
            if not source.exists():
                pool.submit(make, demo, source, height, frames, options).result()
            length = 2 if height > 1080 else 120  # so that the short 4K clips also span chunks
            seconds, cpu, peak = pool.submit(measure, source, outputs, length).result()
            names = ", ".join(outputs) if len(outputs) < 4 else "all nine"
            print(f"| {kind} | {frames} | {names} | {seconds:.1f} | {cpu:.1f} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    main([int(row) for row in sys.argv[1:]] or list(range(len(ROWS))))
