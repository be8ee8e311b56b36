"""The shot analysis for one frame, made again with other hints in the time that a click may take.

It is a render's own analysis, but it keeps what no hint changes: the small frames, the cuts, SAM's
embeddings, each shot's screens and candidates, and every mask that has been propagated.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, fields, replace
from hashlib import sha256
from itertools import tee
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache

from matting_core.media.clip import Clip
from matting_core.media.source import Source
from matting_core.pipeline.shot_analysis import ShotAnalyser
from matting_core.settings import Settings
from matting_core.subject.candidates import Choice
from matting_core.subject.hints import read_hints
from matting_core.subject.selection import Selection, Selector
from matting_core.subject.tracks import Tracks
from matting_core.tracking.propagator import Propagator
from matting_core.tracking.store import Folder, Store

MARGIN = 120  # frames that are read beyond those needed, so that stepping on does not read the clip again


class CachedAnalysis:
    """`settings` have no hints. `folder` is for scratch files."""

    def __init__(self, source: Source, clip: Clip, settings: Settings, folder: Path) -> None:
        self._source, self._clip, self._settings, self._folder = source, clip, settings, folder
        self._stop = 0  # the clip has been read for the frames before this one

    def analyser(self, settings: Settings, index: int, store: Store, scratch: Path) -> ShotAnalyser:
        """An analyser of one frame, with the hints in `settings`."""
        hints = read_hints(settings, self._clip)
        self._read_to(stop := max([index, *hints]) + 1)
        self._propagator.held = index if max(hints, default=None) == index else None
        analyser = copy(self._unhinted)
        analyser.settings, analyser.frames, analyser.store = settings, range(index, index + 1), store
        by_shot = {span: own for span in analyser.spans if (own := {f: hints[f] for f in hints if f in span})}
        analyser.selector = replace(
            self._selector, settings=settings, hints=by_shot, folder=scratch, stop=stop, _hinted={}
        )
        return analyser

    def prepare(self, index: int) -> None:
        """Do now what a hint on this frame would have to wait for."""
        self._read_to(index + 1)
        self._propagator.embed(index)

    def _read_to(self, stop: int) -> None:
        if stop <= self._stop:
            return
        frames, store = range(min(stop + MARGIN, self._clip.frames)), Folder(self._folder / "propagated")
        self._unhinted = ShotAnalyser(
            self._source, self._clip, self._settings, frames, store, self._folder, lambda *_: None
        )
        self._propagator = _CachedPropagator(**_arguments(self._unhinted.selector.propagator))
        self._selector = _CachedSelector(**_arguments(self._unhinted.selector))
        self._selector.propagator = self._propagator
        self._stop = frames.stop


@dataclass
class _CachedPropagator(Propagator):
    """A mask that begins on the frame `held` is not propagated, but held still.

    That spares a click most of its time. The frame's own mask is the render's, and its neighbours' masks
    reach its matte only through the temporal filter.
    """

    held: int | None = None
    runs: LRUCache[str, Iterator[tuple[int, np.ndarray]]] = field(default_factory=lambda: LRUCache(32))

    def propagate(
        self, name: str, key: tuple[int, np.ndarray], stop: int
    ) -> Iterator[tuple[int, np.ndarray]]:
        (frame, mask), step = key, 1 if stop > key[0] else -1
        name = f"{frame}-{stop}-{sha256(mask.tobytes()).hexdigest()}"
        if name not in self.runs and frame == self.held:
            return ((index, mask) for index in range(frame + step, stop + step, step))
        self.runs[name], run = tee(self.runs.get(name) or super().propagate(name, key, stop))
        return copy(run)


@dataclass
class _CachedSelector(Selector):
    screens: dict[range, Selection] = field(default_factory=dict)
    choices: dict[range, Choice] = field(default_factory=dict)

    def unhinted(self, shot: range) -> Selection:
        if shot not in self.screens:
            self.screens[shot] = super().unhinted(shot)
        return replace(self.screens[shot], tracks=Tracks(self.propagator, self.folder, shot))

    def choose(self, selection: Selection) -> Choice:
        if (shot := selection.tracks.shot) not in self.choices:
            self.choices[shot] = super().choose(selection)
        selection.choice = choice = self.choices[shot]
        if selection.origin == "automatic":
            selection.chosen, selection.doubt = tuple(choice.chosen), choice.doubt
        return choice


def _arguments(instance: Any) -> dict[str, Any]:
    """Those with which a dataclass was made."""
    return {each.name: getattr(instance, each.name) for each in fields(instance) if each.init}
