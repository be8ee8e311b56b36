"""From a source's frames to their final mattes."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice, repeat

import numpy as np
import torch

from matting_core.composite.controls import adjust
from matting_core.composite.keep_and_garbage import regions
from matting_core.matte.engine import MattingEngine
from matting_core.matte.matte import Matte, MattedFrame, empty_matte
from matting_core.matte.natural_matter import MaskedFrame
from matting_core.matte.screen_matter import ScreenFrame
from matting_core.media.clip import Clip
from matting_core.media.color import carry_back, view
from matting_core.media.masks import read_mask, read_trimap
from matting_core.media.read import Footage, Picture, common, read
from matting_core.media.transfer import upload
from matting_core.media.yuv import Frame
from matting_core.ops.batches import Batcher
from matting_core.ops.device import PROFILES, pick_device
from matting_core.ops.masks import from_painted
from matting_core.ops.threads import prefetch
from matting_core.pipeline.clean_plates import clean_plates
from matting_core.pipeline.plan import Plan
from matting_core.pipeline.screenless import ScreenlessFrames
from matting_core.screen.keyframes import STRIDE
from matting_core.settings import Settings, parse_color
from matting_core.subject.hints import read_painted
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
    # A matte depends on its two neighbours', and each of those on the keyframes on either side of it.
    # Frames of more than 8 bits are too big to buffer for that.
    keyframed = any(shot.setups for shot in shots) and settings.quality == "fast" and not clip.deep
    stride = STRIDE if keyframed else 1
    context = range((frames.start - 1) // stride * stride, -(-frames.stop // stride) * stride + 1)
    wider = common(context, range(shots[0].first, shots[-1].last + 1))
    keeps = regions(settings.keep, plan.keep, clip, frames)
    garbages = regions(settings.garbage, plan.garbage, clip, frames)
    trimaps = dict(settings.trimap)
    screenless = ScreenlessFrames(source, clip, engine)
    waiting: deque[tuple[Picture, Frame]] = deque()
    pictures = read(source, clip, [wider])
    viewed = ((p, view(p.rgb, clip.encoding) if clip.deep else p.frame) for p in pictures)
    decoded = prefetch(viewed, clip.large, Batcher(engine.device, (clip.height, clip.width)).size)

    def views(count: int) -> Iterator[Frame]:
        for picture, shown in islice(decoded, count):
            waiting.append((picture, shown))
            yield shown

    def mattes(shot: Shot) -> Iterator[Matte | None]:
        """None where a user's trimap decides. Such a frame is also keyed only for its neighbours' sake."""
        part = common(shot.frames, wider)
        if all(index in trimaps for index in common(part, frames)):
            return (None for _ in views(len(part)))
        if shot.origin == "hint" and not shot.kept:  # a still's masks, which nothing has to propagate
            painted = np.any([read_painted(read_mask, mask, clip) for _, mask in settings.mask], 0)
            return (engine.natural.matte(frame, from_painted(painted)) for frame in views(len(part)))
        plates = clean_plates(settings.clean_plate, plan.clean_plate, clip, part)
        return _mattes(engine, views(len(part)), shot, part, store, plates, stride, workers)

    with closing(decoded):
        in_order = ((shot, matte) for shot in shots for matte in mattes(shot))
        for index, (shot, matte) in zip(range(wider.start, frames.stop), in_order, strict=False):
            picture, shown = waiting.popleft()
            if index < frames.start:
                continue
            if matte is None or index in trimaps:
                screen = parse_color(settings.screen_color) if settings.screen_color else None
                trimap = read_painted(read_trimap, trimaps[index], clip)
                matte = engine.trimap.matte(np.asarray(shown), trimap, screen)
            elif not shot.kept:
                matte = screenless.mend(matte, index, shot)
            matte = adjust(matte, settings, next(keeps), next(garbages))
            if picture.alpha is not None:  # what the source has already removed stays removed
                own = torch.from_numpy(picture.alpha).to(engine.device)
                matte = replace(matte, alpha=matte.alpha.minimum(own))
            yield _in_own_encoding(index, matte, picture, clip)
            del picture, shown, matte


def max_workers(clip: Clip, frames: range, settings: Settings) -> int:
    """How many batches may be matted at once. Each holds its frames in memory."""
    heavy = clip.large or settings.quality == "best"
    return 1 if heavy or len(frames) == 1 else PROFILES[pick_device(settings.device).type].workers


def make_engine(settings: Settings) -> MattingEngine:
    return MattingEngine(
        settings.quality, settings.device, settings.weights, settings.despill, settings.mode != "key"
    )


def _mattes(
    engine: MattingEngine,
    views: Iterator[Frame],
    shot: Shot,
    frames: range,
    store: Store,
    plates: Iterator[np.ndarray | None],
    stride: int,
    workers: int,
) -> Iterator[Matte]:
    """The mattes of consecutive frames of one shot, so that nothing is blended across a cut."""
    kept = read_masks(store, shot.first, frames) if shot.kept else None
    dropped = read_masks(store, shot.first, frames, "dropped") if shot.dropped else None
    none: Iterator[np.ndarray | None] = repeat(None)
    if shot.setups:
        given = map(ScreenFrame, frames, views, kept or none, dropped or none, plates, repeat(shot.painted))
        return engine.screen.mattes(given, shot.setups, stride, workers)
    if kept:
        return engine.natural.mattes(map(MaskedFrame, views, kept, dropped or none), workers)
    return (empty_matte(upload([frame], engine.device)[0]) for frame in views)


def _in_own_encoding(index: int, matte: Matte, picture: Picture, clip: Clip) -> MattedFrame:
    if not clip.encoding.needs_view:
        return MattedFrame(index, matte, matte.picture, matte.foreground, picture.coded)
    before, after, alpha = (t.cpu().numpy() for t in (matte.picture, matte.foreground, matte.alpha))
    foreground = carry_back(picture.rgb, before, after, alpha, clip.encoding)
    own = (torch.from_numpy(rgb).to(matte.alpha.device) for rgb in (picture.rgb, foreground))
    return MattedFrame(index, matte, next(own), next(own), picture.coded)
