"""What each output costs, beside its encoder alone.

    python -m benchmarks.outputs CLIP [OUTPUT ...]

CLIP is short screen footage, which is matted once. An output's cost is all the CPU time from those mattes to
its joined file. The encoder alone is given the same frames, already in its own pixel format.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from matting_core.composite.layers import Background, CompositeInput, to_layers
from matting_core.media import outputs, review
from matting_core.media.clip import Clip
from matting_core.media.join import join
from matting_core.media.probe import probe
from matting_core.ops.heap import keep_freed_memory
from matting_core.pipeline.frames import matte_frames
from matting_core.pipeline.plan import plan
from matting_core.pipeline.shots import find_shots
from matting_core.settings import Settings
from matting_core.tracking.store import Folder

OUTPUTS = "alpha.mp4 composite.mp4 foreground.mov foreground.webm alpha.mkv trimap.mkv review.mp4 png exr"


def seconds(action: Callable[[], object]) -> float:
    """The least of three, with those of the programs that it starts."""
    taken = []
    for _ in range(3):
        began = sum(os.times()[:4])
        action()
        taken.append(sum(os.times()[:4]) - began)
    return min(taken)


def costs(output: str, source: Path, clip: Clip, scenes: list[CompositeInput]) -> tuple[float, float]:
    def layers(scene: CompositeInput) -> outputs.OutputFrame:
        return to_layers([output], [scene])[0]

    def write(items: map | list, joined: bool) -> None:
        with tempfile.TemporaryDirectory() as name:
            with outputs.open_writer(output, clip, Path(name, output)) as writer:
                for item in items:
                    writer(item)
            if joined:
                join(source, clip, range(clip.frames), [Path(name)], output, Path(name, f"joined.{output}"))

    whole, ready = seconds(lambda: write(map(layers, scenes), True)), [*map(layers, scenes)]
    if output == "review.mp4":
        packed = {item.number: review.review_frame(clip, item) for item in ready}
        shortcut = patch.object(review, "review_frame", lambda _, item: packed[item.number])
    else:
        recipe = outputs.encoder_spec(output, clip)
        packed = {item.number: recipe.frame(item) for item in ready}
        prepared = recipe._replace(frame=lambda item: packed[item.number])
        shortcut = patch.object(outputs, "encoder_spec", lambda *_: prepared)
    with shortcut:
        return whole, seconds(partial(write, ready, False))


def main(source: Path, wanted: list[str], folder: Path) -> None:
    keep_freed_memory()
    settings, store = Settings(device="cpu"), Folder(folder)
    planned = plan(clip := probe(source, settings), settings)
    shots = find_shots(source, clip, settings, planned.frames, store, folder)
    grey = Background(
        np.full((clip.height, clip.width, 3), 128, np.uint8), torch.device("cpu"), clip.encoding
    )
    frames = matte_frames(source, clip, planned, shots, store, planned.frames, settings)
    scenes = [CompositeInput(f"{keyed.index:04}", keyed, grey) for keyed in frames]
    torch.set_num_threads(1)  # as in a lane
    print("| Output | CPU ms a frame | Its encoder's | Ratio |\n|---|---|---|---|")
    for output in wanted or OUTPUTS.split():
        whole, alone = (1000 * cost / clip.frames for cost in costs(output, source, clip, scenes))
        print(f"| `{output}` | {whole:.1f} | {alone:.1f} | {whole / alone:.2f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), sys.argv[2:], Path(scratch))
