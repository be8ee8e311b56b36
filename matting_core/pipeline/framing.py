"""Measure each shot's subject once, so that its layout and its grade are the same on every frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise, repeat
from typing import NamedTuple

import cv2
import numpy as np

from matting_core.composite.finish import Framing
from matting_core.composite.keep_and_garbage import regions
from matting_core.composite.layout import Extent
from matting_core.composite.match import Tones, subject_tones
from matting_core.media.clip import Clip
from matting_core.media.color import to_depth, to_float, view
from matting_core.media.read import Footage, Picture, read
from matting_core.media.yuv import resized
from matting_core.models.networks import Networks
from matting_core.ops.device import explaining_out_of_memory, pick_device
from matting_core.ops.masks import mask_size
from matting_core.ops.regions import components
from matting_core.pipeline.cuts import find_cuts
from matting_core.pipeline.frames import matte_frames
from matting_core.pipeline.plan import Plan
from matting_core.pipeline.shots import Report
from matting_core.screen.core_and_garbage import core_and_garbage
from matting_core.screen.segment import segment, thumbnail
from matting_core.screen.setups import is_in_view, setup_of
from matting_core.settings import Settings
from matting_core.subject.shot import Shot
from matting_core.tracking.store import Store, read_masks

SAMPLES_A_SECOND = 8  # at most
LONGEST = 3000  # frames of a shot that are read through. A longer one is sampled at its key frames
MOST_KEY_FRAMES = 600
_SPECK = 0.002  # of the frame: a lesser part, apart from the largest, does not count
_MOVED = 0.15  # a greater change in a pixel is no noise
_BORDER = 0.012  # of the frame: a subject this near its edge is cut off by it


class Sample(NamedTuple):
    frame: int
    across: Extent
    down: Extent
    tones: Tones


@explaining_out_of_memory()
def measure_framings(
    source: Footage,
    clip: Clip,
    plan: Plan,
    shots: Sequence[Shot],
    store: Store,
    settings: Settings,
    report: Report = lambda *_: None,
) -> tuple[Framing, ...]:
    """The framings of the shots, in order, for `Plan.framings`. They do not depend on the layout or the
    background. `report` may raise to stop the work."""
    if clip.frames == 1:
        [matted] = matte_frames(source, clip, plan, shots, store, range(1), settings)
        size = mask_size((clip.height, clip.width))
        rgb, alpha = (
            to_float(resized(layer.cpu().numpy(), size, cv2.INTER_AREA))
            for layer in (matted.matte.picture, matted.matte.alpha)
        )
        return (_framing(0, list(_sample(0, rgb, alpha))),)
    meter = SubjectMeter(source, clip, plan, store, settings, report)
    return tuple(framing for shot in shots for framing in meter.framings(shot))


@dataclass(frozen=True)
class SubjectMeter:
    """Finds the subject roughly, in small pictures, which costs far less than matting it."""

    source: Footage
    clip: Clip
    plan: Plan
    store: Store
    settings: Settings
    report: Report

    def framings(self, shot: Shot) -> Iterator[Framing]:
        """Footage that is only keyed or already cut out is one `Shot`, so its cuts are found here."""
        samples: list[Sample] = []
        through = len(shot.frames) <= LONGEST
        pictures = self._read(shot, shot.frames if through else self._key_frames(shot), samples)
        cuts = [shot.first + cut for cut in find_cuts(pictures)]
        ends = [shot.first, *(cuts if through and not shot.kept else ()), shot.last + 1]
        for start, stop in pairwise(ends):
            yield _framing(
                stop - 1, [sample for sample in samples if start <= sample.frame < stop] or samples
            )

    def _key_frames(self, shot: Shot) -> list[int]:
        keys = [key for key in self.clip.timeline.keys.tolist() if key in shot.frames] or [shot.first]
        return keys[:: -(-len(keys) // MOST_KEY_FRAMES)]

    def _read(self, shot: Shot, frames: Sequence[int], samples: list[Sample]) -> Iterator[np.ndarray]:
        """Each frame as small uint8 RGB. Meanwhile some are measured, and added to `samples`."""
        clip, settings, size = self.clip, self.settings, mask_size((self.clip.height, self.clip.width))
        step = max(round(clip.rate / SAMPLES_A_SECOND), 1) if isinstance(frames, range) else 1
        chosen = sorted({*frames[::step], frames[-1]})
        keeps = regions(settings.keep, self.plan.keep, clip, chosen)
        garbages = regions(settings.garbage, self.plan.garbage, clip, chosen)
        kept, dropped = self._masks(shot, chosen, "kept"), self._masks(shot, chosen, "dropped")
        networks = Networks(pick_device(settings.device), settings.weights)
        spans = [frames] if isinstance(frames, range) else [range(frame, frame + 1) for frame in frames]
        measured = np.empty(0)  # the frame that was measured last
        for done, (frame, picture) in enumerate(zip(frames, read(self.source, clip, spans), strict=True)):
            rgb = view(resized(picture.frame, size, cv2.INTER_AREA), clip.encoding)
            if done % step == 0 or frame == frames[-1]:
                mask, drop, keep, garbage = map(next, (kept, dropped, keeps, garbages))
                if not samples or mask is not None or _is_stale(samples[-1], frame, rgb, measured, clip):
                    rough = self._unmasked(networks, shot, frame, picture) if mask is None else mask
                    cover = _small(rough, size, 0) * (1 - _small(drop, size, 0))
                    cover = np.maximum(cover, _small(keep, size, 0)) * (1 - _small(garbage, size, 0))
                    samples += _sample(frame, rgb, np.minimum(cover, _small(picture.alpha, size, 1)))
                    measured = rgb
            self.report("frame subjects", done + 1, len(frames))
            yield to_depth(rgb, np.uint8)

    def _masks(self, shot: Shot, frames: list[int], kind: str) -> Iterator[np.ndarray | None]:
        if not getattr(shot, kind):
            return repeat(None)
        every, wanted = (
            zip(shot.frames, read_masks(self.store, shot.first, shot.frames, kind), strict=True),
            set(frames),
        )
        return ((mask > 0).astype(np.float32) for frame, mask in every if frame in wanted)

    def _unmasked(self, networks: Networks, shot: Shot, frame: int, picture: Picture) -> np.ndarray | None:
        """Roughly what stays of a frame that has no tracked mask; None for nothing."""
        if not shot.setups:
            return np.ones((1, 1), np.float32) if shot.origin == "own alpha" else None
        shown = view(picture.rgb, self.clip.encoding) if self.clip.deep else picture.frame
        seen = segment(networks, thumbnail(shown))
        setup = setup_of(seen, frame, shot.setups)
        if not is_in_view(setup, seen):  # a fade or a slate says nothing of the subject
            return None
        return core_and_garbage(seen, setup, self.settings.mode != "key").kept


def _is_stale(last: Sample, frame: int, rgb: np.ndarray, measured: np.ndarray, clip: Clip) -> bool:
    """Whether a second has passed since the last sample, or something has moved outside its subject's box."""
    moved = to_float(np.maximum.reduce(cv2.split(cv2.absdiff(rgb, measured)))) > _MOVED
    rows, columns = (
        slice(round(extent.start * length), round(extent.stop * length))
        for extent, length in zip((last.down, last.across), moved.shape, strict=True)
    )
    moved[rows, columns] = False
    return frame - last.frame >= clip.rate or bool(moved.mean() > _SPECK / 4)


def _small(plane: np.ndarray | None, size: tuple[int, int], missing: float) -> np.ndarray:
    if plane is None:
        return np.full(size[::-1], missing, np.float32)
    return to_float(resized(plane, size, cv2.INTER_LINEAR))


def _sample(frame: int, rgb: np.ndarray, cover: np.ndarray) -> Iterator[Sample]:
    """The measures of a small frame's subject, if it has one."""
    if not (cover > 0.5).any():
        return
    region = np.any(components(cover > 0.5, _SPECK) or [cover > 0.5], 0)
    inner = cv2.erode(region.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0  # with no screen mixed into it
    pixels = to_float(rgb[inner if inner.any() else region]).clip(0, 1)
    yield Sample(frame, _extent(region.any(0)), _extent(region.any(1)), subject_tones(pixels))


def _extent(covered: np.ndarray) -> Extent:
    first, last = np.flatnonzero(covered)[[0, -1]].tolist()
    start, stop = first / len(covered), (last + 1) / len(covered)
    cut_start, cut_stop = start < _BORDER, stop > 1 - _BORDER
    return Extent(0 if cut_start else start, 1 if cut_stop else stop, cut_start, cut_stop)


def _framing(last: int, samples: list[Sample]) -> Framing:
    if not samples:
        return Framing(last)
    _, across, down, tones = zip(*samples, strict=True)
    return Framing(
        last, reduce(Extent.union, across), reduce(Extent.union, down), Tones(*np.median(tones, 0).tolist())
    )
