"""Decode a range of frames, and matte each as its shot requires."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np

from matting_core.matte.engine import MattingEngine
from matting_core.matte.matte import Matte, empty_matte, from_alpha
from matting_core.matte.natural_matter import MaskedFrame
from matting_core.matte.screen_matter import ScreenFrame
from matting_core.media.clip import Clip
from matting_core.media.color import view
from matting_core.media.masks import read_mask, read_trimap
from matting_core.media.read import Footage, Picture, common, read
from matting_core.media.transfer import upload
from matting_core.media.yuv import Frame
from matting_core.ops.batches import Batcher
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


class RawMatte(NamedTuple):
    """A frame's matte before any control."""

    number: int
    picture: Picture
    matte: Matte


@dataclass(frozen=True)
class ClipMatter:
    source: Footage
    clip: Clip
    plan: Plan
    shots: Sequence[Shot]
    store: Store
    settings: Settings
    engine: MattingEngine
    workers: int

    def decode(self, frames: range) -> Generator[tuple[Picture, Frame], None, None]:
        """Each picture, and the same as it is displayed."""
        clip, pictures = self.clip, read(self.source, self.clip, [frames])
        viewed = ((p, view(p.rgb, clip.encoding) if clip.deep else p.frame) for p in pictures)
        return prefetch(viewed, clip.large, Batcher(self.engine.device, (clip.height, clip.width)).size)

    def mattes(self, frames: range) -> Generator[RawMatte, None, None]:
        """A frame's matte does not depend on the range that it is asked for in."""
        clip, shots, settings, engine = self.clip, self.shots, self.settings, self.engine
        # It depends on its two neighbours', and on a screen each of those on the keyframes on either side of
        # it. Frames of more than 8 bits are too big to buffer for that.
        keyframed = any(shot.setups for shot in shots) and settings.quality == "fast" and not clip.deep
        stride = STRIDE if keyframed else 1
        context = range((frames.start - 1) // stride * stride, -(-frames.stop // stride) * stride + 1)
        wider = common(context, range(shots[0].first, shots[-1].last + 1))
        trimaps, screenless = dict(settings.trimap), ScreenlessFrames(self.source, clip, engine)
        waiting: deque[tuple[Picture, Frame]] = deque()
        decoded = self.decode(wider)

        def views(count: int) -> Iterator[Frame]:
            for picture, shown in islice(decoded, count):
                waiting.append((picture, shown))
                yield shown

        def of_shot(shot: Shot) -> Iterator[Matte | None]:
            """None where a user's trimap decides. Such a frame is keyed only for its neighbours' sake."""
            part = common(shot.frames, wider)
            if all(index in trimaps for index in common(part, frames)):
                return (None for _ in views(len(part)))
            return self._shot_mattes(views(len(part)), shot, part, stride)

        with closing(decoded):
            in_order = ((shot, matte) for shot in shots for matte in of_shot(shot))
            for index, (shot, matte) in zip(range(wider.start, frames.stop), in_order, strict=False):
                picture, shown = waiting.popleft()
                if index < frames.start:
                    continue
                if matte is None or index in trimaps:
                    screen = parse_color(settings.screen_color) if settings.screen_color else None
                    trimap = read_painted(read_trimap, trimaps[index], clip)
                    matte = engine.trimap.matte(np.asarray(shown), trimap, screen)
                elif shot.origin == "own alpha":
                    matte = from_alpha(np.asarray(shown), picture.alpha, engine.device)
                elif not shot.kept:
                    matte = screenless.matte_without_screen(matte, index, shot)
                yield RawMatte(index, picture, matte)
                del picture, shown, matte

    def _shot_mattes(self, views: Iterator[Frame], shot: Shot, frames: range, stride: int) -> Iterator[Matte]:
        """The mattes of consecutive frames of one shot, so that nothing is blended across a cut."""
        engine, settings = self.engine, self.settings
        if shot.origin == "hint" and not shot.kept:  # a still's masks, which nothing has to propagate
            painted = np.any([read_painted(read_mask, mask, self.clip) for _, mask in settings.mask], 0)
            return (engine.natural.matte(frame, from_painted(painted)) for frame in views)
        kept = read_masks(self.store, shot.first, frames) if shot.kept else None
        none: Iterator[np.ndarray | None] = repeat(None)
        dropped = read_masks(self.store, shot.first, frames, "dropped") if shot.dropped else none
        if shot.setups:
            plates = clean_plates(settings.clean_plate, self.plan.clean_plate, self.clip, frames)
            given = map(ScreenFrame, frames, views, kept or none, dropped, plates, repeat(shot.painted))
            return engine.screen.mattes(given, shot.setups, stride, self.workers)
        if kept:
            return engine.natural.mattes(map(MaskedFrame, views, kept, dropped), self.workers)
        return (empty_matte(upload([frame], engine.device)[0]) for frame in views)
