"""Cut a clip into shots, decide what each one keeps, and follow that through it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from matting_core.errors import InputError
from matting_core.matte.device import pick_device
from matting_core.matte.matter import CONTEXT
from matting_core.media.clip import Clip
from matting_core.media.read import Footage, common, widen
from matting_core.networks import Networks
from matting_core.settings import Settings
from matting_core.store import BLOCK, Reel, Store, block_name, to_logits, write_arrays
from matting_core.subject.again import find_again
from matting_core.subject.arrivals import admit_arrivals
from matting_core.subject.cast import Cast
from matting_core.subject.choice import UNCLEAR, Choice, choose
from matting_core.subject.cuts import find_cuts
from matting_core.subject.find import Report
from matting_core.subject.hints import read_hints
from matting_core.subject.proxies import proxies
from matting_core.subject.regions import grown
from matting_core.subject.screen import is_blank, screen_mask, thumbnail
from matting_core.subject.setups import Setup, nearest_setups
from matting_core.subject.sheet import draw_sheet
from matting_core.subject.shots import Origin, Shot
from matting_core.subject.survey import insists_on_screen, screens_in
from matting_core.trimap.follow import Follower
from matting_core.trimap.motion import shrink
from matting_core.trimap.track import Track

OPENING = 150  # a shot is judged by this many of its frames, so that a preview need not read all of it
LOOKAHEAD = OPENING + 10
SAMPLES = 5
VAGUE = 0.5  # the undecided pixels of a shot's masks, over those of its subject
ON_SCREEN = 0.4  # of a shot's samples, and of the surroundings of its subject


class Casting(NamedTuple):
    cast: Cast
    origin: Origin
    setups: list[Setup]
    choice: Choice | None
    chosen: list[int]


class Director:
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
        self.clip, self.settings, self.frames, self.folder, self.report = (
            clip,
            settings,
            frames,
            folder,
            report,
        )
        self.hints, self._castings, self._done = read_hints(settings, clip), dict[range, Casting](), 0
        self._painted_still = clip.frames == 1 and settings.only_painted  # which needs no SAM
        networks = Networks(pick_device(settings.device), settings.weights, settings.sam)
        if (settings.hinted or settings.mode == "subject") and not self._painted_still:
            networks.sam  # noqa: B018  # to fail now if it cannot be had, and not after reading the clip
        self.reel = Reel(folder / "proxies", ".jpg")
        self.follower = Follower(
            networks, self.reel, store, settings.quality == "best", lambda _: self._tell()
        )
        read = range(min(clip.frames, max([frames[-1], *self.hints]) + LOOKAHEAD))

        def kept() -> Iterator[np.ndarray]:
            for frame, picture in enumerate(proxies(source, clip, read)):
                self.reel[frame] = picture
                report("find cuts", frame + 1, len(read))
                yield picture

        self.spans = [range(*ends) for ends in pairwise([0, *find_cuts(kept()), read.stop])]

    def shots(self) -> list[Shot]:
        return [self._settle(span) for span in self._wanted()]

    def sheets(self) -> Iterator[Shot]:
        """Only store each shot's sheet, with those marked that a run with no hint keeps."""
        for span in self._wanted():
            choice = choose(self.follower, span, _samples(span), setups := self._setups(span))
            keyed = bool(setups) and self.settings.mode != "subject"
            chosen = () if keyed else tuple(choice.chosen)
            shot = Shot(first=span.start, last=span[-1], origin="screen" if keyed else "automatic")
            shot = replace(shot, setups=tuple(setups), candidates=len(choice.masks), chosen=chosen)
            self._store_sheet(shot, choice)
            yield replace(shot, doubt="" if keyed else choice.doubt)

    def _wanted(self) -> list[range]:
        return [span for span in self.spans if common(span, self.frames)]

    def _settle(self, span: range) -> Shot:
        cast, origin, setups, choice, chosen = self._casting(span)
        frames = common(span, widen(self.frames, CONTEXT, self.clip))
        cast.rewind(span.start if origin == "automatic" else frames.start)
        if origin == "automatic" and choice:
            admit_arrivals(cast, frames.stop)
        shot = Shot(first=frames.start, last=frames[-1], origin=origin)
        doubt = choice.doubt if choice and origin == "automatic" else ""
        if cast.kept:
            shot = replace(shot, setups=tuple(setups) if self._before_screen(cast, setups) else ())
            if self._painted_still and (self.settings.trimap or not shot.setups):
                return replace(shot, setups=())
            shot = replace(shot, masks="kept")
            doubt = self._store_masks(cast, frames) or doubt
        elif setups:
            shot = replace(
                shot, origin="screen", masks="dropped" if cast.dropped else "none", setups=tuple(setups)
            )
            doubt = (
                "" if origin == "screen" else "the subject was not found, so all before the screen is kept"
            )
            if cast.dropped:
                self._store_masks(cast, frames)
        else:
            shot, doubt = replace(shot, origin="none"), "no subject was found, so the matte is empty"
        if choice:
            shot = replace(shot, candidates=len(choice.masks), chosen=tuple(chosen))
            self._store_sheet(shot, choice)
        return replace(shot, doubt=doubt)

    def _casting(self, span: range) -> Casting:
        if span not in self._castings:
            self._castings[span] = self._cast(span)
        return self._castings[span]

    def _cast(self, span: range) -> Casting:
        hints = {frame: given for frame, given in self.hints.items() if frame in span}
        cast, setups = Cast(self.follower, self.folder, span), self._setups(span)
        chosen = sorted({number for given in hints.values() for number in given.numbers})
        pointed = [
            other
            for other in self.spans
            if any(self.hints[f].point_at_subject for f in self.hints if f in other)
        ]
        origin: Origin = "screen" if setups and self.settings.mode != "subject" else "automatic"
        origin = "hint" if chosen or span in pointed else "found again" if pointed else origin

        objects: list[tuple[int, np.ndarray, bool]] = []
        choice = None
        blank = all(is_blank(thumbnail(self.reel[frame])) for frame in _samples(span))
        if chosen or (origin == "automatic" and not blank):
            choice = choose(self.follower, span, _samples(span), setups)
            if chosen and chosen[-1] > len(choice.masks):
                raise InputError(
                    f"no subject {chosen[-1]}: the shot from frame {span.start} has only {len(choice.masks)}"
                )
            chosen = chosen or choice.chosen
            objects += [(choice.frame, choice.masks[number - 1], True) for number in chosen]
        if origin == "found again" and not blank:
            objects += self._again(
                span, [t for other in pointed for t in self._casting(other).cast.kept], True
            )
        if not hints and not blank:
            hinted = [other for other in self.spans if any(frame in other for frame in self.hints)]
            objects += self._again(
                span, [t for other in hinted for t in self._casting(other).cast.dropped], False
            )

        for frame in sorted({*hints, *(found[0] for found in objects)}):
            for _, mask, kept in (found for found in objects if found[0] == frame):
                cast.add(frame, mask, kept)
            if frame in hints:
                cast.obey(frame, hints[frame])
        return Casting(cast, origin, setups, choice, chosen)

    def _again(self, span: range, tracks: list[Track], kept: bool) -> list[tuple[int, np.ndarray, bool]]:
        sightings = (find_again(self.follower, track, _samples(span)) for track in tracks)
        return [(*sighting, kept) for sighting in sightings if sighting]

    def _setups(self, span: range) -> list[Setup]:
        setups, share = screens_in(((frame, self.reel[frame]) for frame in _samples(span)), self.settings)
        return setups if share >= ON_SCREEN or insists_on_screen(self.settings) else []

    def _before_screen(self, cast: Cast, setups: list[Setup]) -> bool:
        """A sky or a wall can pass for a screen, and then the subject does not stand before it."""
        if not setups or insists_on_screen(self.settings):
            return bool(setups)
        frame = cast.kept[0].keys[0][0]
        subject, small = cast.mask(frame) >= 128, shrink(self.reel[frame]).astype(np.float32) / 255
        around = grown(subject, 8) & ~grown(subject, 3)
        screen = screen_mask(small, nearest_setups(frame, setups)[0].color)
        return bool(screen[around].sum() >= ON_SCREEN * around.sum())

    def _store_masks(self, cast: Cast, frames: range) -> str:
        """Returns a doubt if the masks are vague, or the subject vanishes other than by leaving the frame."""
        lost, earlier, vague, area = [], None, 0, 0
        for start in frames[::BLOCK]:
            masks = []
            for frame in range(start, min(start + BLOCK, frames.stop)):
                masks.append(cast.mask(frame))
                self._done += 1
                self._tell()
                seen = masks[-1] >= 128
                if earlier is not None and seen.any() != earlier.any() and _clear_of_border(seen | earlier):
                    lost.append(frame)
                earlier, area = seen, area + np.count_nonzero(seen)
                vague += np.count_nonzero(np.abs(to_logits(masks[-1])) < 1)
            write_arrays(self.follower.store, block_name(frames.start, start), {"masks": np.stack(masks)})
        if lost:
            return f"the subject was lost or hidden near frame {lost[0]}"
        return UNCLEAR if vague > VAGUE * area else ""

    def _store_sheet(self, shot: Shot, choice: Choice) -> None:
        size = self.clip.displayed_width, self.clip.height
        sheet = draw_sheet(self.reel[choice.frame], choice.frame, choice.masks, shot.chosen, size)
        self.follower.store.write(shot.sheet, sheet)

    def _tell(self) -> None:
        self.report("follow subjects", min(self._done, len(self.frames)), len(self.frames))


def _samples(span: range) -> list[int]:
    opening = span[:OPENING]
    return sorted({opening[len(opening) * (2 * part + 1) // (2 * SAMPLES)] for part in range(SAMPLES)})


def _clear_of_border(region: np.ndarray) -> bool:
    margin = max(region.shape) // 25
    return bool(region[margin:-margin, margin:-margin].sum() == region.sum())
