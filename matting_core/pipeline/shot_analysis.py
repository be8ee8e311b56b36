"""Cut a clip into shots, and store the masks and the sheet of each."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from matting_core.matte.engine import STRIDE
from matting_core.media.clip import Clip
from matting_core.media.proxies import proxies
from matting_core.media.read import Footage, common, widen
from matting_core.models.networks import Networks
from matting_core.ops.device import pick_device
from matting_core.pipeline.cuts import find_cuts
from matting_core.pipeline.shots import Report
from matting_core.settings import Settings
from matting_core.subject.candidate_sheet import draw_sheet
from matting_core.subject.hints import read_hints
from matting_core.subject.selection import OPENING, Caster, Casting
from matting_core.subject.shot import Shot
from matting_core.subject.track_loss import Watch
from matting_core.subject.tracks import Cast
from matting_core.tracking.propagator import Follower
from matting_core.tracking.store import BLOCK, FrameCache, Store, block_name, write_arrays

LOOKAHEAD = OPENING + 10


class ShotAnalyser:
    """Reads the clip from its start to a little past `frames` and the hints."""

    def __init__(
        self,
        source: Footage,
        clip: Clip,
        settings: Settings,
        frames: range,
        store: Store,
        folder: Path,
        report: Report,
    ) -> None:
        self.clip, self.frames, self.store, self.report, self._done = clip, frames, store, report, 0
        self.settings, self.reel, hints = (
            settings,
            FrameCache(folder / "proxies", ".jpg"),
            read_hints(settings, clip),
        )
        self._painted_still = clip.frames == 1 and settings.only_painted  # which needs no SAM
        networks = Networks(pick_device(settings.device), settings.weights, settings.sam)
        if (settings.hinted or settings.mode == "subject") and not self._painted_still:
            networks.sam  # noqa: B018  # to fail now if it cannot be had, and not after reading the clip
        stop = max([frames[-1], *hints]) + 1
        read = range(min(clip.frames, stop + LOOKAHEAD))

        def kept() -> Iterator[np.ndarray]:
            for frame, picture in enumerate(proxies(source, clip, read)):
                self.reel[frame] = picture
                report("find cuts", frame + 1, len(read))
                yield picture

        self.spans = [range(*ends) for ends in pairwise([0, *find_cuts(kept()), read.stop])]
        by_shot = {span: own for span in self.spans if (own := {f: hints[f] for f in hints if f in span})}
        follower = Follower(networks, self.reel, store, settings.quality == "best", lambda _: self._tell())
        self.caster = Caster(follower, settings, by_shot, folder, stop)

    def shots(self) -> list[Shot]:
        return [self._settle(span) for span in self.spans if common(span, self.frames)]

    def sheets(self) -> Iterator[Shot]:
        """Only store each shot's sheet, with those marked that a run with no hint keeps."""
        for span in self.spans:
            if common(span, self.frames) and not self.caster.is_blank(span):
                self.caster.choose(casting := self.caster.unhinted(span))
                yield self._record(casting, span)

    def _settle(self, span: range) -> Shot:
        casting, frames = self.caster.casting(span), common(span, widen(self.frames, STRIDE, self.clip))
        shot, cast = self._record(casting, frames), casting.cast
        if not cast.kept and not shot.setups:
            between_shots = len(self.spans) > 1 and self.caster.is_blank(span)
            doubt = "" if between_shots else "no subject was found, so the matte is empty"
            return replace(shot, origin="none", doubt=doubt)
        if not cast.kept and shot.origin != "screen":
            doubt = "the subject was not found, so all before the screen is kept"
            shot = replace(shot, origin="screen", doubt=doubt)
        if self._painted_still and (self.settings.trimap or not shot.setups):
            return replace(shot, setups=())
        if cast.kept or cast.dropped:
            shot = replace(shot, doubt=self._store_masks(cast, frames) or shot.doubt)
        return replace(shot, kept=bool(cast.kept), dropped=bool(cast.dropped and shot.setups))

    def _record(self, casting: Casting, frames: range) -> Shot:
        """And store its sheet, if it has one."""
        shot = Shot(
            first=frames.start,
            last=frames[-1],
            origin=casting.origin,
            setups=tuple(casting.setups),
            candidates=len(casting.choice.masks) if casting.choice else 0,
            chosen=casting.chosen,
            doubt=casting.doubt,
        )
        if choice := casting.choice:
            size = self.clip.displayed_width, self.clip.height
            sheet = draw_sheet(self.reel[choice.frame], choice.frame, choice.masks, shot.chosen, size)
            self.store.write(shot.sheet, sheet)
        return shot

    def _store_masks(self, cast: Cast, frames: range) -> str:
        """Returns any doubt about them."""
        watch = Watch(cast.kept)
        cast.rewind(frames.start)
        for start in frames[::BLOCK]:
            block = []
            for frame in range(start, min(start + BLOCK, frames.stop)):
                block.append(cast.masks(frame))
                watch.see(frame)
                self._done += 1
                self._tell()
            planes = {name: np.stack([masks[name] for masks in block]) for name in block[0]}
            write_arrays(self.store, block_name(frames.start, start), planes)
        return watch.doubt()

    def _tell(self) -> None:
        self.report("follow subjects", min(self._done, len(self.frames)), len(self.frames))
