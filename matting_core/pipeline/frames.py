"""From a source's frames to their final mattes."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
import torch

from matting_core.composite.controls import adjust
from matting_core.composite.keep_and_garbage import regions
from matting_core.matte.engine import MattingEngine
from matting_core.matte.matte import Matte, MattedFrame
from matting_core.matte.objects import split
from matting_core.media.clip import Clip
from matting_core.media.color import carry_back
from matting_core.media.read import Footage, Picture, common
from matting_core.ops.device import PROFILES, explaining_out_of_memory, pick_device
from matting_core.pipeline.matting import ClipMatter
from matting_core.pipeline.plan import Plan
from matting_core.pipeline.stored_mattes import is_worth_storing, stored_mattes
from matting_core.settings import Settings
from matting_core.subject.shot import Shot
from matting_core.tracking.store import Store, read_masks


def matte_frames(
    source: Footage,
    clip: Clip,
    plan: Plan,
    shots: Sequence[Shot],
    store: Store,
    frames: range,
    settings: Settings,
    workers: int = 1,
) -> Generator[MattedFrame, None, None]:
    """The final mattes of `frames`. A frame's does not depend on the range that it is asked for in."""
    engine = make_engine(settings)
    matter = ClipMatter(source, clip, plan, shots, store, settings, engine, workers)
    keeps = regions(settings.keep, plan.keep, clip, frames)
    garbages = regions(settings.garbage, plan.garbage, clip, frames)
    objects = _object_masks(shots, store, frames)
    raw = stored_mattes(matter, frames) if is_worth_storing(matter) else matter.mattes(frames)
    with explaining_out_of_memory(), closing(raw):
        for index, picture, matte in raw:
            matte = adjust(matte, settings, next(keeps), next(garbages))
            # What the source has already removed stays removed, unless the controls work on that very alpha.
            if picture.alpha is not None and shots[0].origin != "own alpha":
                own = torch.from_numpy(picture.alpha).to(engine.device)
                matte = replace(matte, alpha=matte.alpha.minimum(own))
            matted = _in_own_encoding(index, matte, picture, clip)
            yield replace(matted, objects=split(matte, next(objects), engine.natural))
            del picture, matte, matted


def max_workers(clip: Clip, frames: range, settings: Settings, spare_memory: bool = False) -> int:
    """How many batches may be matted at once. Each holds its frames in memory, so 8-bit 4K gets a second
    only if the encoders leave `spare_memory`."""
    pixels, most = clip.width * clip.height, PROFILES[pick_device(settings.device).type].workers
    if len(frames) == 1 or (settings.quality == "best" and pixels > 1280 * 720):
        return 1
    if clip.large:
        return min(most, 2) if spare_memory and not clip.deep and pixels <= 4096 * 2304 else 1
    return most


def make_engine(settings: Settings) -> MattingEngine:
    return MattingEngine(
        settings.quality, settings.device, settings.weights, settings.despill, settings.mode != "key"
    )


def _object_masks(shots: Sequence[Shot], store: Store, frames: range) -> Iterator[Sequence[np.ndarray]]:
    """For each frame, the logits of its shot's separate objects."""
    for shot in shots:
        part = common(shot.frames, frames)
        yield from (
            map(list, read_masks(store, shot.first, part, "objects")) if shot.objects else [()] * len(part)
        )


def _in_own_encoding(index: int, matte: Matte, picture: Picture, clip: Clip) -> MattedFrame:
    if not clip.encoding.needs_view:
        return MattedFrame(index, matte, matte.picture, matte.foreground, picture.coded)
    before, after, alpha = (t.cpu().numpy() for t in (matte.picture, matte.foreground, matte.alpha))
    foreground = carry_back(picture.rgb, before, after, alpha, clip.encoding)
    own = (torch.from_numpy(rgb).to(matte.alpha.device) for rgb in (picture.rgb, foreground))
    return MattedFrame(index, matte, next(own), next(own), picture.coded)
