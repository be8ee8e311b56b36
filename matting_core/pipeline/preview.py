"""One frame as a render will make it, again and again with other settings.

Each stage keeps its results, and runs again only if a setting that it reads has changed.
"""

import shutil
from collections.abc import Generator, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import cv2
import numpy as np
from cachetools import LRUCache

from matting_core.composite.controls import adjust
from matting_core.composite.finish import Framing
from matting_core.composite.keep_and_garbage import regions
from matting_core.composite.layout import canvas_of
from matting_core.errors import InputError
from matting_core.media.clip import Clip
from matting_core.media.color import to_depth
from matting_core.media.panels import Layers
from matting_core.media.probe import probe
from matting_core.media.read import Picture
from matting_core.media.rendered import READING_OPTIONS
from matting_core.media.source import Source
from matting_core.media.yuv import Frame
from matting_core.ops.device import explaining_out_of_memory
from matting_core.pipeline.cached_analysis import CachedAnalysis
from matting_core.pipeline.frames import make_engine, matte_frames
from matting_core.pipeline.framing import measure_framings
from matting_core.pipeline.matting import ClipMatter, RawMatte
from matting_core.pipeline.plan import Plan, needs_framings, plan
from matting_core.pipeline.render import preview_composite
from matting_core.pipeline.shots import find_shots
from matting_core.pipeline.stages import AFTER_ANALYSIS, AFTER_MATTING
from matting_core.settings import HINTS, OPTIONS, Settings
from matting_core.subject.shot import Shot
from matting_core.tracking.store import Folder

_AFTER_MATTING = (*AFTER_MATTING, "separate", "frames")


class _NeedsAnalysis(Exception):
    """`find_shots` has begun to look for cuts."""


class Previewer:
    """Previews of one source. `folder` is for scratch files."""

    def __init__(self, source: Source, folder: Path) -> None:
        self.source, self.folder = source, folder
        self._clip = lru_cache(1)(lambda settings: probe(source, settings))
        self._decoded: LRUCache[tuple[Settings, range], list[tuple[Picture, Frame]]] = LRUCache(1)
        self._framings: LRUCache[tuple[object, ...], tuple[Framing, ...]] = LRUCache(16)
        self._whole_clip = lru_cache(4)(self._shots_without_tracking)
        self._analysis = lru_cache(1)(self._start_analysis)
        self._shots = lru_cache(16)(self._find_shots)
        self._matte = lru_cache(4)(self._make_matte)

    @explaining_out_of_memory()
    def layers(self, settings: Settings, index: int) -> Layers:
        """The frame's layers, as they are displayed."""
        clip, frame = self._probed(settings), range(index, index + 1)
        planned = _plan_frame(clip, settings, index)
        _, picture, matte = self._matte(_without(settings, _AFTER_MATTING), index)
        if picture.alpha is None:
            keep = next(regions(settings.keep, planned.keep, clip, frame))
            garbage = next(regions(settings.garbage, planned.garbage, clip, frame))
            matte = adjust(matte, settings, keep, garbage)
        else:  # the source's own alpha has a say too, which is left to the render's code
            shots, store = self._shots_at(settings, index)
            [matted] = matte_frames(self.source, clip, planned, shots, store, frame, settings)
            matte = matted.matte
        if needs_framings(planned, settings):
            planned = replace(planned, framings=self._measure(settings, planned, index))
        layers: Layers = {
            "source": matte.picture.cpu().numpy(),
            "alpha": matte.alpha.cpu().numpy(),
            "foreground": matte.foreground.cpu().numpy(),
            "composite": preview_composite(clip, planned, settings, index, matte),
        }
        for name, pixels in layers.items():
            own = canvas_of(clip, settings) if name == "composite" else clip
            layers[name] = cv2.resize(to_depth(pixels, np.uint8), (own.displayed_width, own.height))
        return layers

    @explaining_out_of_memory()
    def subjects(self, settings: Settings, index: int) -> tuple[Shot, bytes]:
        """The shot that holds the frame, and its sheet of numbered subjects as a JPEG."""
        with TemporaryDirectory(dir=self.folder) as scratch:
            store = Folder(Path(scratch, "store"))
            for shot in self._analysis_for(settings).analyser(settings, index, store, Path(scratch)).sheets():
                return shot, store.read(shot.sheet) or b""
        raise InputError(f"frame {index} is in a blank shot, which has no subjects")

    @explaining_out_of_memory()
    def prepare_for_hints(self, settings: Settings, index: int) -> None:
        """Load SAM and show it the frame, so that the preview of a click need not."""
        self._analysis_for(settings).prepare(index)

    def _probed(self, settings: Settings) -> Clip:
        return self._clip(_reading(settings))

    def _shots_at(self, settings: Settings, index: int) -> tuple[list[Shot], Folder]:
        return self._shots(_without(settings, (*_AFTER_MATTING, *AFTER_ANALYSIS)), index)

    def _measure(self, settings: Settings, planned: Plan, index: int) -> tuple[Framing, ...]:
        shots, store = self._shots_at(settings, index)
        key = _without(settings, (*_AFTER_MATTING, *AFTER_ANALYSIS)), settings.keep, settings.garbage, *shots
        if key not in self._framings:
            clip = self._probed(settings)
            self._framings[key] = measure_framings(self.source, clip, planned, shots, store, settings)
        return self._framings[key]

    def _analysis_for(self, settings: Settings) -> CachedAnalysis:
        return self._analysis(_without(settings, (*_AFTER_MATTING, *AFTER_ANALYSIS, *HINTS)))

    def _start_analysis(self, settings: Settings) -> CachedAnalysis:
        shutil.rmtree(self.folder / "analysis", ignore_errors=True)
        return CachedAnalysis(self.source, self._probed(settings), settings, self.folder / "analysis")

    def _shots_without_tracking(self, settings: Settings) -> list[Shot]:
        """The shots of a clip that is only keyed, which serve every frame; none if it needs the analysis."""

        def stop(*_: object) -> None:
            raise _NeedsAnalysis

        with TemporaryDirectory(dir=self.folder) as scratch, suppress(_NeedsAnalysis):
            clip, folder = self._probed(settings), Path(scratch)
            return find_shots(self.source, clip, settings, range(1), Folder(folder), folder, stop)
        return []

    def _find_shots(self, settings: Settings, index: int) -> tuple[list[Shot], Folder]:
        clip, store = self._probed(settings), Folder(Path(mkdtemp(dir=self.folder)))
        if not settings.hinted and (shots := self._whole_clip(settings)):
            return shots, store
        with TemporaryDirectory(dir=self.folder) as scratch:
            if clip.frames == 1 and settings.only_painted:  # which needs no SAM
                return find_shots(self.source, clip, settings, range(1), store, Path(scratch)), store
            return self._analysis_for(settings).analyser(settings, index, store, Path(scratch)).shots(), store

    def _make_matte(self, settings: Settings, index: int) -> RawMatte:
        clip = self._probed(settings)
        shots, store = self._shots_at(settings, index)
        planned, engine = _plan_frame(clip, settings, index), make_engine(settings)
        matter = _CachedMatter(self.source, clip, planned, shots, store, settings, engine, 1, self._decoded)
        [raw] = matter.mattes(planned.frames)
        return raw


@dataclass(frozen=True)
class _CachedMatter(ClipMatter):
    """Keeps the frames that it has decoded, which may lie seconds after a key frame."""

    decoded: LRUCache[tuple[Settings, range], list[tuple[Picture, Frame]]]

    def decode(self, frames: range) -> Generator[tuple[Picture, Frame], None, None]:
        if (key := (_reading(self.settings), frames)) not in self.decoded:
            self.decoded[key] = list(super().decode(frames))
        yield from self.decoded[key]


def _plan_frame(clip: Clip, settings: Settings, index: int) -> Plan:
    return plan(clip, replace(settings, frames=(index, index), outputs=("composite.png",)))


def _reading(settings: Settings) -> Settings:
    return Settings(**{name: getattr(settings, name) for name in READING_OPTIONS})


def _without(settings: Settings, names: Iterable[str]) -> Settings:
    return replace(settings, **{name: OPTIONS[name].default for name in names})
