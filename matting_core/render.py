"""Render one chunk of a clip: decode, matte, composite and encode, overlapped."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from matting_core.composite.background import backgrounds, blurred
from matting_core.composite.bleed import bleed
from matting_core.composite.blend import over
from matting_core.keying import key_frames
from matting_core.matte.matter import Matte
from matting_core.media.clip import Clip
from matting_core.media.color import DISPLAY, to_depth
from matting_core.media.layers import Layers
from matting_core.media.outputs import open_writer
from matting_core.media.source import Source
from matting_core.overlap import ahead, behind
from matting_core.plan import Plan
from matting_core.settings import BACKGROUND_OUTPUTS, Settings
from matting_core.subject.shots import Shot


@dataclass(frozen=True)
class ChunkReport:
    frames: int
    seconds: float
    device: str


def render_chunk(
    source: Source,
    clip: Clip,
    plan: Plan,
    shots: Sequence[Shot],
    chunk: range,
    settings: Settings,
    folder: Path,
    on_frame: Callable[[int, Matte], None] | None = None,
) -> ChunkReport:
    """Write each of the plan's outputs to `folder / output`. `on_frame` may raise to stop the work."""
    started = time.perf_counter()
    folder.mkdir(parents=True, exist_ok=True)
    wanted = {output.partition(".")[0] for output in plan.outputs}
    with ExitStack() as stack:
        writers = [stack.enter_context(open_writer(output, clip, folder / output)) for output in plan.outputs]
        write = stack.enter_context(behind(writers, clip.large))
        behinds = backgrounds(settings.background, plan.background, clip, chunk, clip.encoding)
        scenery = stack.enter_context(closing(ahead(((rgb,) for rgb in behinds), clip.large)))
        for keyed in stack.enter_context(closing(key_frames(source, clip, plan, shots, chunk, settings))):
            alpha = keyed.matte.alpha
            if on_frame:
                on_frame(keyed.index, keyed.matte)
            layers = Layers(_number(clip, keyed.index, settings), alpha.cpu().numpy())
            if wanted & {"foreground", "png", "exr"}:
                layers.foreground = bleed(keyed.foreground.cpu().numpy(), layers.alpha)
            if BACKGROUND_OUTPUTS.intersection(plan.outputs):
                layers.composite = _compose(keyed.picture, keyed.foreground, alpha, *next(scenery))
            if "review" in wanted:
                layers.source = keyed.picture.cpu().numpy()
            if "trimap" in wanted:
                layers.trimap = keyed.matte.trimap().cpu().numpy()
            write(layers)
    return ChunkReport(len(chunk), time.perf_counter() - started, alpha.device.type)


def preview_composite(clip: Clip, plan: Plan, settings: Settings, index: int, matte: Matte) -> np.ndarray:
    """One frame's composite as display-referred uint8 RGB, from the matte that `on_frame` was given."""
    background = next(
        backgrounds(settings.background, plan.background, clip, range(index, index + 1), DISPLAY)
    )
    return to_depth(_compose(matte.picture, matte.foreground, matte.alpha, background), np.uint8)


def _compose(
    picture: torch.Tensor, foreground: torch.Tensor, alpha: torch.Tensor, background: np.ndarray | None
) -> np.ndarray:
    if background is None:
        background = blurred(picture.cpu().numpy(), alpha.cpu().numpy())
    return over(foreground, alpha, torch.from_numpy(background).to(alpha.device)).cpu().numpy()


def _number(clip: Clip, index: int, settings: Settings) -> str:
    first = clip.numbering.first if settings.start_frame is None else settings.start_frame
    return f"{first + index:0{max(clip.numbering.digits, len(str(first + clip.frames - 1)), 4)}}"
