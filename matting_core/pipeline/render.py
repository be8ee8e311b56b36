"""Render one chunk of a clip: decode, matte, composite and encode, overlapped."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np

from matting_core.composite.exr_layers import exr_layers
from matting_core.composite.layers import CompositeInput, compose, to_layers
from matting_core.composite.layout import canvas_of
from matting_core.matte.matte import Matte, MattedFrame
from matting_core.media.clip import Clip
from matting_core.media.color import DISPLAY, to_depth
from matting_core.media.exr import read_header
from matting_core.media.output_frame import OutputFrame
from matting_core.media.outputs import open_writer, split_by_memory, video_encoding
from matting_core.media.read import frame_file
from matting_core.media.source import Source
from matting_core.ops.batches import Batcher
from matting_core.ops.cores import divide_threads
from matting_core.ops.heap import keep_freed_memory, release_memory
from matting_core.ops.threads import in_background, prefetch
from matting_core.pipeline.frames import make_engine, matte_frames, max_workers
from matting_core.pipeline.plan import Plan
from matting_core.pipeline.scene import Scene
from matting_core.settings import Settings
from matting_core.subject.shot import Shot
from matting_core.tracking.store import Store


def render_chunk(
    source: Source,
    clip: Clip,
    plan: Plan,
    shots: Sequence[Shot],
    store: Store,
    chunk: range,
    settings: Settings,
    folder: Path,
    on_frame: Callable[[int, Matte], None] | None = None,
    on_pulse: Callable[[], None] | None = None,
) -> None:
    """Write each of the plan's outputs to `folder / output`.

    `on_frame` sees each frame once. If the outputs take several passes, `on_pulse` is called for each frame
    of the earlier ones. Either may raise to stop the work.
    """
    folder.mkdir(parents=True, exist_ok=True)
    canvas, device = canvas_of(clip, settings), make_engine(settings).device
    larger = max(clip, canvas, key=lambda each: each.width * each.height)
    passes = split_by_memory(plan.outputs, larger)
    objects = max(shot.objects for shot in shots)

    def composite_inputs(stack: ExitStack, outputs: list[str]) -> Iterator[CompositeInput]:
        if clip.large and clip.encoding.wide and len(chunk) > 1:
            stack.enter_context(divide_threads(2))  # half of the cores are busy converting and encoding
        workers = stack.enter_context(divide_threads(max_workers(clip, chunk, settings, _only_mp4s(outputs))))
        scene = Scene(clip, plan, settings, clip.encoding, video_encoding(clip), device)
        waiting = stack.enter_context(
            closing(prefetch(((b,) for b in scene.backgrounds(chunk)), larger.large))
        )
        frames = matte_frames(source, clip, plan, shots, store, chunk, settings, workers)
        for matted in stack.enter_context(closing(frames)):
            if outputs is passes[-1] and on_frame:
                on_frame(matted.index, matted.matte)
            elif on_pulse:
                on_pulse()
            yield scene.composite_input(_number(clip, matted.index, settings), matted, *next(waiting))
            del matted  # or its frames would stay in memory while the next are made

    def finish(outputs: list[str], frames: list[CompositeInput]) -> list[OutputFrame]:
        batch = to_layers(outputs, frames)
        for layers, frame in zip(batch, frames, strict=True) if "exr" in outputs else ():
            mattes = {f"object{number + 1}": layers.object_alpha(number + 1) for number in range(objects)}
            layers.exr_layers = exr_layers(frame.matted, clip.encoding) | mattes
            if clip.codec == "exr":
                layers.attributes = read_header(frame_file(source, clip, layers.index))
        return batch

    keep_freed_memory()
    for outputs in passes:
        # Faulting memory in again for each frame is slow, but only with MP4s is there room to keep it all.
        short_of_memory = larger.large and not _only_mp4s(outputs)
        with ExitStack() as stack:
            writers = [
                stack.enter_context(open_writer(o, canvas if o.startswith("composite") else clip, folder / o))
                for o in outputs
            ]
            batcher = Batcher(device, (larger.height, larger.width))
            write = stack.enter_context(in_background(writers, larger.large, batcher.size))
            for layers in batcher.map(partial(finish, outputs), composite_inputs(stack, outputs)):
                write(layers)
                del layers
                if short_of_memory:
                    release_memory()
        del writers, write
        release_memory()


def preview_composite(clip: Clip, plan: Plan, settings: Settings, index: int, matte: Matte) -> np.ndarray:
    """One frame's composite as display-referred uint8 RGB, from the matte that `on_frame` was given.

    It has the canvas's size. It is laid out and matched as a render is if `plan` has its `framings`.
    """
    scene = Scene(clip, plan, settings, DISPLAY, DISPLAY, matte.alpha.device)
    matted = MattedFrame(index, matte, matte.picture, matte.foreground)
    background = next(scene.backgrounds(range(index, index + 1)))
    (composite,) = compose([scene.composite_input("", matted, background)], False)
    return to_depth(np.asarray(composite), np.uint8)


def _only_mp4s(outputs: list[str]) -> bool:
    """Whether every output is an MP4, whose encoder needs the least memory."""
    return all(output.endswith(".mp4") for output in outputs)


def _number(clip: Clip, index: int, settings: Settings) -> str:
    first = clip.numbering.first if settings.start_frame is None else settings.start_frame
    return f"{first + index:0{max(clip.numbering.digits, len(str(first + clip.frames - 1)), 4)}}"
