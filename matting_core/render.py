"""Render one chunk of a clip: decode, matte, composite and encode, overlapped."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import torch

from matting_core.composite.background import backgrounds, blurred
from matting_core.composite.bleed import bleed
from matting_core.composite.blend import over
from matting_core.keying import Keyed, key_frames, make_matter
from matting_core.matte.lanes import share_cores
from matting_core.matte.matte import Matte
from matting_core.media.clip import Clip
from matting_core.media.color import DISPLAY, to_depth
from matting_core.media.layers import Layers
from matting_core.media.outputs import open_writer, split_by_memory
from matting_core.media.source import Source
from matting_core.overlap import ahead, behind, release_memory
from matting_core.plan import Plan
from matting_core.settings import BACKGROUND_OUTPUTS, Settings
from matting_core.store import Store
from matting_core.subject.shots import Shot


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
    passes = split_by_memory(plan.outputs, clip)
    device = make_matter(settings).device.type
    light = device == "cpu" and settings.quality == "fast" and not clip.large and len(chunk) > 1
    for outputs in passes:
        with ExitStack() as stack:
            lanes = stack.enter_context(share_cores(4 if light else 1))  # each holds a batch's memory
            writers = [stack.enter_context(open_writer(output, clip, folder / output)) for output in outputs]
            write = stack.enter_context(behind(writers, clip.large))
            behinds = backgrounds(settings.background, plan.background, clip, chunk, clip.encoding)
            scenery = stack.enter_context(closing(ahead(((rgb,) for rgb in behinds), clip.large)))
            frames = key_frames(source, clip, plan, shots, store, chunk, settings, lanes)
            for keyed in stack.enter_context(closing(frames)):
                if outputs is passes[-1] and on_frame:
                    on_frame(keyed.index, keyed.matte)
                elif on_pulse:
                    on_pulse()
                write(_layers(keyed, _number(clip, keyed.index, settings), outputs, *next(scenery)))
                del keyed  # or its frames would stay in memory while the next are made
                if clip.large:
                    release_memory()
        del writers, write
        release_memory()


def preview_composite(clip: Clip, plan: Plan, settings: Settings, index: int, matte: Matte) -> np.ndarray:
    """One frame's composite as display-referred uint8 RGB, from the matte that `on_frame` was given."""
    background = next(
        backgrounds(settings.background, plan.background, clip, range(index, index + 1), DISPLAY)
    )
    return to_depth(_compose(matte.picture, matte.foreground, matte.alpha, background), np.uint8)


def _layers(keyed: Keyed, number: str, outputs: Sequence[str], background: np.ndarray | None) -> Layers:
    wanted, alpha = {output.partition(".")[0] for output in outputs}, keyed.matte.alpha

    def compact(rgb: np.ndarray) -> np.ndarray:
        return rgb if rgb.dtype == np.uint8 else to_depth(rgb, np.uint16)

    layers = Layers(number, alpha.cpu().numpy())
    if wanted & {"foreground", "png", "exr"}:
        foreground = keyed.foreground.cpu().numpy()
        layers.foreground = bleed(foreground if "exr" in wanted else compact(foreground), layers.alpha)
    if BACKGROUND_OUTPUTS.intersection(outputs):
        layers.composite = compact(_compose(keyed.picture, keyed.foreground, alpha, background))
    if "review" in wanted:
        layers.source = compact(keyed.picture.cpu().numpy())
    if "trimap" in wanted:
        layers.trimap = keyed.matte.trimap().cpu().numpy()
    return layers


def _compose(
    picture: torch.Tensor, foreground: torch.Tensor, alpha: torch.Tensor, background: np.ndarray | None
) -> np.ndarray:
    if background is None:
        background = blurred(picture.cpu().numpy(), alpha.cpu().numpy())
    return over(foreground, alpha, torch.from_numpy(background).to(alpha.device)).cpu().numpy()


def _number(clip: Clip, index: int, settings: Settings) -> str:
    first = clip.numbering.first if settings.start_frame is None else settings.start_frame
    return f"{first + index:0{max(clip.numbering.digits, len(str(first + clip.frames - 1)), 4)}}"
