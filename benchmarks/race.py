"""The race against Robust Video Matting (RVM) on 480 frames of 1080p, and the floor beneath it.

    python -m benchmarks.race YARDSTICK PLATES RVM.onnx [--rounds 3] [--only screen-cat]

The floor is decoding the clip and encoding its finished matte and composite, which wait in 3 GB of memory,
and then an empty Prefect flow.
"""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.overheads import EMPTY_FLOW, timed
from matting_core.media.output_frame import OutputFrame
from matting_core.media.outputs import open_writer
from matting_core.media.probe import probe
from matting_core.media.read import Picture, read
from matting_core.ops.threads import in_background, prefetch
from tests import servers

PLATES = ("screen-cat", "natural-woman", "natural-alpaca")
OUTPUTS = ("alpha.mp4", "composite.mp4")


def floor(source: Path, options: list[str], folder: Path) -> tuple[float, float]:
    """Seconds for the codecs, and for the empty flow."""

    def pictures(path: Path) -> list[Picture]:
        return list(read(path, own := probe(path), [range(own.frames)]))

    timed(lambda: servers.matteflow("run", source, folder, "--background", "#808080", *options, timeout=600))
    mattes, composites = (pictures(folder / f"{source.stem}_{output}") for output in OUTPUTS)
    ready = [
        OutputFrame("", m.rgb[..., 0].copy(), composite=c.frame)
        for m, c in zip(mattes, composites, strict=True)
    ]
    clip, began = probe(source), time.perf_counter()
    with ExitStack() as stack:
        writers = [stack.enter_context(open_writer(output, clip, folder / output)) for output in OUTPUTS]
        write = stack.enter_context(in_background(writers, False))
        for layers, _ in zip(ready, prefetch(read(source, clip, [range(clip.frames)]), False), strict=True):
            write(layers)
    codecs = time.perf_counter() - began
    return codecs, timed(lambda: subprocess.run([sys.executable, "-c", EMPTY_FLOW], capture_output=True))


def main(yardstick: Path, plates: Path, rvm: Path, rounds: int, only: str | None) -> None:
    sys.path.insert(0, str(yardstick))
    race = importlib.import_module("race")
    os.environ["DO_NOT_TRACK"] = "1"
    for plate in (plates / name for name in ([only] if only else PLATES)):
        options = ["--mask", str(plate / "mask.png")] * plate.name.startswith("natural")
        with tempfile.TemporaryDirectory() as folder:
            codecs, flow = floor(race.long_clip(plate), options, Path(folder))
        print(f"{plate.name}: the floor is {codecs:.1f} s of codecs and {flow:.1f} s of flow", flush=True)
        ratio, mad = race.race(plate, rvm, options, rounds)
        print(f"{plate.name}: {ratio:.2f} times RVM's speed, at a MAD of {mad:.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("yardstick", "plates", "rvm"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only")
    main(**vars(parser.parse_args()))
