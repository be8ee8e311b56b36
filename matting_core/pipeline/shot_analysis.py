"""Cut a clip into shots, and store the masks and the sheet of each."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from matting_core.media.clip import Clip
from matting_core.media.proxies import proxies
from matting_core.media.read import Footage, common, widen
from matting_core.models.networks import Networks
from matting_core.ops.device import explaining_out_of_memory, pick_device
from matting_core.pipeline.cuts import find_cuts
from matting_core.pipeline.shots import Report
from matting_core.screen.keyframes import STRIDE
from matting_core.settings import Settings
from matting_core.subject.candidate_sheet import draw_sheet
from matting_core.subject.hints import read_hints
from matting_core.subject.selection import OPENING, Selection, Selector
from matting_core.subject.shot import Shot
from matting_core.subject.track_loss import LossDetector
from matting_core.subject.tracks import Tracks
from matting_core.tracking.propagator import SPACINGS, Propagator
from matting_core.tracking.store import BLOCK, FrameCache, Store, block_name, write_arrays
from matting_core.tracking.track import Track

LOOKAHEAD = OPENING + 10


class ShotAnalyser:
    """Finds the cuts, reading the clip from its start to a little past `frames` and the hints."""

    def __init__(
        self,
        source: Footage,
        clip: Clip,
        settings: Settings,
        frames: range,
        store: Store,
        folder: Path,
        report: Report,
        sheets: bool = True,
    ) -> None:
        self.clip, self.frames, self.store, self.report, self._done = clip, frames, store, report, 0
        self.settings = settings
        self.proxies = FrameCache(folder / "proxies", ".jpg")
        hints = read_hints(settings, clip)
        self._painted_still = clip.frames == 1 and settings.only_painted  # which needs no SAM
        networks = Networks(pick_device(settings.device), settings.weights, settings.sam)
        if (settings.hinted or settings.mode == "subject") and not self._painted_still:
            networks.sam  # noqa: B018  # to fail now if it cannot be had, and not after reading the clip
        stop = max([frames[-1], *hints]) + 1
        read = range(min(clip.frames, stop + LOOKAHEAD))

        def kept() -> Iterator[np.ndarray]:
            for frame, picture in enumerate(proxies(source, clip, read)):
                self.proxies[frame] = picture
                report("find cuts", frame + 1, len(read))
                yield picture

        self.spans = [range(*ends) for ends in pairwise([0, *find_cuts(kept()), read.stop])]
        by_shot = {span: own for span in self.spans if (own := {f: hints[f] for f in hints if f in span})}
        propagator = Propagator(networks, self.proxies, store, SPACINGS[settings.quality], self._progress)
        self.selector = Selector(propagator, settings, by_shot, folder, stop, sheets)

    def shots(self) -> list[Shot]:
        """Select the subject of each shot that holds some of `frames`, and store its masks."""
        return [self._analyse(span) for span in self.spans if common(span, self.frames)]

    def sheets(self) -> Iterator[Shot]:
        """Store only each shot's sheet, which marks the candidates that a run with no hint keeps."""
        for span in self.spans:
            if common(span, self.frames) and not self.selector.is_blank(span):
                with explaining_out_of_memory():
                    self.selector.choose(selection := self.selector.unhinted(span))
                yield self._record(selection, span)

    def _analyse(self, span: range) -> Shot:
        selection, frames = self.selector.select(span), common(span, widen(self.frames, STRIDE, self.clip))
        shot, tracks = self._record(selection, frames), selection.tracks
        if not tracks.kept and not shot.setups:
            between_shots = len(self.spans) > 1 and self.selector.is_blank(span)
            doubt = "" if between_shots else "no subject was found, so the matte is empty"
            return replace(shot, origin="none", doubt=doubt)
        if not tracks.kept and shot.origin != "screen":
            doubt = "the subject was not found, so all before the screen is kept"
            shot = replace(shot, origin="screen", doubt=doubt)
        if self._painted_still and (self.settings.trimap or not shot.setups):
            return replace(shot, setups=())
        objects = (selection.objects or tracks).kept if self.settings.separate else []
        if tracks.kept or tracks.dropped or objects:
            doubt = self._store_masks(tracks, objects, frames) or shot.doubt
            shot = replace(shot, doubt=doubt, objects=len(objects))
        painted = any(frame in span for frame, _ in self.settings.mask)
        return replace(shot, kept=bool(tracks.kept), painted=painted, dropped=bool(tracks.dropped))

    def _record(self, selection: Selection, frames: range) -> Shot:
        """The record of a selection. Its sheet of candidates, if it has one, is stored."""
        shot = Shot(
            first=frames.start,
            last=frames[-1],
            origin=selection.origin,
            setups=tuple(selection.setups),
            candidates=len(selection.choice.masks) if selection.choice else 0,
            chosen=selection.chosen,
            doubt=selection.doubt,
        )
        if self.selector.sheets and (choice := selection.choice):
            size = self.clip.displayed_width, self.clip.height
            sheet = draw_sheet(self.proxies[choice.frame], choice.frame, choice.masks, shot.chosen, size)
            self.store.write(shot.sheet, sheet)
        return shot

    def _store_masks(self, tracks: Tracks, objects: list[Track], frames: range) -> str:
        """Propagate the tracks over `frames` and store their masks, and those of each of `objects`. Returns
        any doubt about them."""
        detector = LossDetector(tracks.kept)
        tracks.propagate_back(frames.start)
        for start in frames[::BLOCK]:
            block = []
            for frame in range(start, min(start + BLOCK, frames.stop)):
                block.append(tracks.masks(frame))
                if objects:
                    block[-1]["objects"] = np.stack([track.at(frame) for track in objects])
                detector.update(frame)
                self._done += 1
                self._progress()
            planes = {name: np.stack([masks[name] for masks in block]) for name in block[0]}
            write_arrays(self.store, block_name(frames.start, start), planes)
        return detector.doubt()

    def _progress(self) -> None:
        self.report("follow subjects", min(self._done, len(self.frames)), len(self.frames))
