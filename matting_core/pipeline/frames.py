"""From a source's frames to their final mattes."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import torch

from matting_core.composite.controls import adjust
from matting_core.composite.keep_and_garbage import regions
from matting_core.matte.engine import CONTEXT, MattingEngine
from matting_core.matte.matte import Keyed, Matte
from matting_core.matte.natural.low_resolution import empty
from matting_core.media.clip import Clip
from matting_core.media.color import carry_back, view
from matting_core.media.masks import read_mask, read_trimap
from matting_core.media.read import Footage, Picture, common, read, widen
from matting_core.media.yuv import Frame
from matting_core.ops.batches import Batcher
from matting_core.ops.device import PACES, pick_device
from matting_core.ops.threads import ahead
from matting_core.ops.trimaps import trimap_from_mask
from matting_core.pipeline.plan import Plan
from matting_core.settings import Settings, parse_color
from matting_core.subject.shot import Shot
from matting_core.tracking.store import Store, read_masks


def key_frames(
    source: Footage,
    clip: Clip,
    plan: Plan,
    shots: Sequence[Shot],
    store: Store,
    frames: range,
    settings: Settings,
    lanes: int = 1,
) -> Generator[Keyed, None, None]:
    """A frame's result does not depend on which range it is asked for in."""
    matter = make_engine(settings)
    context = CONTEXT if all(shot.setups for shot in shots) else matter.stride(clip.deep)
    wider = common(widen(frames, context, clip), range(shots[0].first, shots[-1].last + 1))
    keeps = regions(settings.keep, plan.keep, clip, frames)
    garbages = regions(settings.garbage, plan.garbage, clip, frames)
    waiting: deque[tuple[Picture, Frame]] = deque()
    pictures = read(source, clip, [wider])
    viewed = ((p, view(p.rgb, clip.encoding) if clip.deep else p.frame) for p in pictures)
    decoded = ahead(viewed, clip.large, Batcher(matter.device, (clip.height, clip.width)).size)

    def views(count: int) -> Iterator[Frame]:
        for picture, shown in islice(decoded, count):
            waiting.append((picture, shown))
            yield shown

    with closing(decoded):
        parts = ((shot, part) for shot in shots if (part := common(shot.frames, wider)))
        mattes = (
            m for shot, part in parts for m in _mattes(matter, views(len(part)), shot, part, store, lanes)
        )
        for index, matte in zip(range(wider.start, frames.stop), mattes, strict=False):
            picture, shown = waiting.popleft()
            if index < frames.start:
                continue
            if (trimap := _given_trimap(index, clip, shots[0], settings)) is not None:
                screen = parse_color(settings.screen_color) if settings.screen_color else None
                matte = matter.solve(np.asarray(shown), trimap, screen=screen)
            matte = adjust(matte, settings, next(keeps), next(garbages))
            if picture.alpha is not None:  # what the source has already removed stays removed
                own = torch.from_numpy(picture.alpha).to(matter.device)
                matte = replace(matte, alpha=matte.alpha.minimum(own))
            yield _in_own_encoding(index, matte, picture, clip)
            del picture, shown, matte


def most_lanes(clip: Clip, frames: range, settings: Settings) -> int:
    """Each lane holds a batch's memory."""
    heavy = clip.large or settings.quality == "best"
    return 1 if heavy or len(frames) == 1 else PACES[pick_device(settings.device).type].lanes


def make_engine(settings: Settings) -> MattingEngine:
    return MattingEngine(
        quality=settings.quality, device=settings.device, weights=settings.weights, despill=settings.despill
    )


def _mattes(
    matter: MattingEngine, views: Iterator[Frame], shot: Shot, frames: range, store: Store, lanes: int
) -> Iterator[Matte]:
    """Of some frames of one shot, so that nothing is blended across a cut."""
    kept = read_masks(store, shot.first, frames) if shot.kept else None
    dropped = read_masks(store, shot.first, frames, "dropped") if shot.dropped else None
    if shot.setups:
        return matter.key(views, shot.setups, frames.start, lanes, kept, dropped)
    if kept:
        return matter.cut_out(views, kept, frames.start, lanes)
    return (empty(np.asarray(frame), matter.device) for frame in views)


def _given_trimap(index: int, clip: Clip, shot: Shot, settings: Settings) -> np.ndarray | None:
    """The user's on this frame. For a still with no screen a mask is one too, and may be very rough."""
    if (trimap := dict(settings.trimap).get(index)) is not None:
        return read_trimap(trimap, clip)
    if shot.origin == "hint" and not shot.kept:
        return trimap_from_mask(np.any([read_mask(mask, clip) for _, mask in settings.mask], 0))
    return None


def _in_own_encoding(index: int, matte: Matte, picture: Picture, clip: Clip) -> Keyed:
    if not clip.encoding.needs_view:
        return Keyed(index, matte, matte.picture, matte.foreground)
    before, after, alpha = (t.cpu().numpy() for t in (matte.picture, matte.foreground, matte.alpha))
    foreground = carry_back(picture.rgb, before, after, alpha, clip.encoding)
    own = (torch.from_numpy(rgb).to(matte.alpha.device) for rgb in (picture.rgb, foreground))
    return Keyed(index, matte, *own)
