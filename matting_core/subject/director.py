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
from matting_core.store import BLOCK, Reel, Store, block_name, write_arrays
from matting_core.subject.again import find_again
from matting_core.subject.arrivals import admit_arrivals
from matting_core.subject.cast import Cast
from matting_core.subject.choice import Choice, choose
from matting_core.subject.cuts import find_cuts
from matting_core.subject.doubts import Watch
from matting_core.subject.find import Report
from matting_core.subject.hints import Hints, read_hints
from matting_core.subject.pointing import unwanted
from matting_core.subject.proxies import proxies
from matting_core.subject.regions import grown
from matting_core.subject.screen import is_blank, thumbnail
from matting_core.subject.setups import Setup, screen_at
from matting_core.subject.sheet import draw_sheet
from matting_core.subject.shots import Origin, Shot
from matting_core.subject.survey import insists_on_screen, screens_in
from matting_core.trimap.follow import Follower
from matting_core.trimap.motion import shrink
from matting_core.trimap.track import Key

OPENING = 150  # a shot is judged by this many of its frames, so that a preview need not read all of it
LOOKAHEAD = OPENING + 10
SAMPLES = 5
ON_SCREEN = 0.4  # of a shot's samples, and of the surroundings of its subject


class Casting(NamedTuple):
    cast: Cast
    origin: Origin
    setups: list[Setup]
    choice: Choice | None
    chosen: list[int]
    doubt: str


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
            if not self._blank(span):
                choice = choose(self.follower, span, _samples(span), setups := self._setups(span))
                shot = Shot(
                    first=span.start, last=span[-1], origin=self._unhinted(setups), setups=tuple(setups)
                )
                if shot.origin == "automatic":
                    shot = replace(shot, chosen=tuple(choice.chosen), doubt=choice.doubt)
                yield self._with_sheet(shot, choice)

    def _wanted(self) -> list[range]:
        return [span for span in self.spans if common(span, self.frames)]

    def _settle(self, span: range) -> Shot:
        cast, origin, setups, choice, chosen, doubt = (
            self._hinted(span) if self._hints_in(span) else self._cast(span)
        )
        frames = common(span, widen(self.frames, CONTEXT, self.clip))
        shot = Shot(first=frames.start, last=frames[-1], origin=origin, chosen=tuple(chosen))
        shot = self._with_sheet(shot, choice) if choice else shot
        if not cast.kept and not setups:
            between_shots = len(self.spans) > 1 and self._blank(span)
            return replace(
                shot,
                origin="none",
                doubt="" if between_shots else "no subject was found, so the matte is empty",
            )
        if not cast.kept and origin != "screen":
            shot, doubt = (
                replace(shot, origin="screen"),
                "the subject was not found, so all before the screen is kept",
            )
        if self._painted_still and (self.settings.trimap or not setups):
            return shot
        others = [other for other in self.spans if other != span and self._hints_in(other)]
        for frame, mask in self._again(span, [key for other in others for key in self._dropped_in(other)]):
            cast.add(frame, mask, kept=False)
        if cast.kept or cast.dropped:
            doubt = self._store_masks(cast, frames) or doubt
        return replace(
            shot,
            setups=tuple(setups),
            kept=bool(cast.kept),
            dropped=bool(cast.dropped and setups),
            doubt=doubt,
        )

    def _hinted(self, span: range) -> Casting:
        """Only these are held on to, since other shots look for their objects."""
        if span not in self._castings:
            self._castings[span] = self._cast(span)
        return self._castings[span]

    def _dropped_in(self, span: range) -> list[Key]:
        """Those of the shot's own not-points."""
        frames = [frame for frame, hints in self._hints_in(span).items() if hints.not_points]
        return [track.keys[0] for track in self._hinted(span).cast.dropped if track.keys[0][0] in frames]

    def _cast(self, span: range) -> Casting:
        hints, cast, setups = self._hints_in(span), Cast(self.follower, self.folder, span), self._setups(span)
        chosen = sorted({number for given in hints.values() for number in given.numbers})
        pointed = [
            other for other in self.spans if any(h.point_at_subject for h in self._hints_in(other).values())
        ]
        origin: Origin = (
            "hint" if chosen or span in pointed else "found again" if pointed else self._unhinted(setups)
        )

        objects, choice, doubt = list[Key](), None, ""
        if chosen or (origin == "automatic" and not self._blank(span)):
            choice = choose(self.follower, span, _samples(span), setups)
            if chosen and chosen[-1] > len(choice.masks):
                raise InputError(
                    f"no subject {chosen[-1]}: the shot from frame {span.start} has only {len(choice.masks)}"
                )
            chosen, doubt = (chosen, "") if chosen else (choice.chosen, choice.doubt)
            objects = [(choice.frame, choice.masks[number - 1]) for number in chosen]
        elif origin == "found again":
            objects = self._again(
                span, [track.keys[0] for other in pointed for track in self._hinted(other).cast.kept]
            )
        for frame in sorted({*hints, *dict(objects)}):
            for mask in (mask for at, mask in objects if at == frame):
                cast.add(frame, mask)
            if frame in hints:
                cast.obey(frame, hints[frame])
        if origin == "automatic" and choice:
            cast.rewind(span.start)
            doubt = admit_arrivals(cast, max([self.frames[-1], *hints]) + 1) or doubt
        if cast.kept and not self._before_screen(cast, setups):
            setups = []
        for frame, given in hints.items():
            self._drop(cast, frame, given, setups)
        return Casting(cast, origin, setups, choice, chosen, doubt)

    def _drop(self, cast: Cast, frame: int, hints: Hints, setups: list[Setup]) -> None:
        for point in hints.not_points if cast.kept or setups else ():
            subject = cast.masks(frame)["kept"] >= 128 if cast.kept else None
            screen = screen_at(shrink(self.reel[frame]), frame, setups) if setups else None
            if (mask := unwanted(self.follower, frame, point, hints.points, subject, screen)) is not None:
                cast.add(frame, mask, kept=False)

    def _again(self, span: range, keys: list[Key]) -> list[Key]:
        sightings = (find_again(self.follower, key, _samples(span)) for key in keys if not self._blank(span))
        return [sighting for sighting in sightings if sighting]

    def _hints_in(self, span: range) -> dict[int, Hints]:
        return {frame: hints for frame, hints in self.hints.items() if frame in span}

    def _unhinted(self, setups: list[Setup]) -> Origin:
        return "screen" if setups and self.settings.mode != "subject" else "automatic"

    def _blank(self, span: range) -> bool:
        return all(is_blank(thumbnail(self.reel[frame])) for frame in _samples(span))

    def _setups(self, span: range) -> list[Setup]:
        setups, share = screens_in(((frame, self.reel[frame]) for frame in _samples(span)), self.settings)
        return setups if share >= ON_SCREEN or insists_on_screen(self.settings) else []

    def _before_screen(self, cast: Cast, setups: list[Setup]) -> bool:
        """A sky or a wall can pass for a screen, and then the subject does not stand before it."""
        if not setups or insists_on_screen(self.settings):
            return bool(setups)
        frame = cast.kept[0].keys[0][0]
        subject = cast.masks(frame)["kept"] >= 128
        around = grown(subject, 8) & ~grown(subject, 3)
        return bool(
            screen_at(shrink(self.reel[frame]), frame, setups)[around].sum() >= ON_SCREEN * around.sum()
        )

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
            write_arrays(self.follower.store, block_name(frames.start, start), planes)
        return watch.doubt()

    def _with_sheet(self, shot: Shot, choice: Choice) -> Shot:
        size = self.clip.displayed_width, self.clip.height
        sheet = draw_sheet(self.reel[choice.frame], choice.frame, choice.masks, shot.chosen, size)
        self.follower.store.write(shot.sheet, sheet)
        return replace(shot, candidates=len(choice.masks))

    def _tell(self) -> None:
        self.report("follow subjects", min(self._done, len(self.frames)), len(self.frames))


def _samples(span: range) -> list[int]:
    opening = span[:OPENING]
    return sorted({opening[len(opening) * (2 * part + 1) // (2 * SAMPLES)] for part in range(SAMPLES)})
