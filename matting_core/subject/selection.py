"""Decide what each shot keeps: by its hints, by those of other shots, by its screen, or by choice."""

from dataclasses import dataclass, field
from pathlib import Path

from matting_core.errors import InputError
from matting_core.ops.motion import shrink
from matting_core.ops.regions import grown
from matting_core.screen.detection import is_blank, thumbnail
from matting_core.screen.setups import Setup, screen_at
from matting_core.screen.survey import insists_on_screen, screens_in
from matting_core.settings import Settings
from matting_core.subject.candidates import Choice, choose
from matting_core.subject.hints import Hints
from matting_core.subject.new_objects import admit_arrivals
from matting_core.subject.prompts import unwanted
from matting_core.subject.reidentification import find_again
from matting_core.subject.shot import Origin
from matting_core.subject.tracks import Cast
from matting_core.tracking.propagator import Follower
from matting_core.tracking.track import Key

OPENING = 150  # a shot is judged by this many of its frames, so that a preview need not read all of it
SAMPLES = 5
ON_SCREEN = 0.4  # of a shot's samples, and of the surroundings of its subject


@dataclass
class Casting:
    cast: Cast
    origin: Origin
    setups: list[Setup]
    choice: Choice | None = None
    chosen: tuple[int, ...] = ()
    doubt: str = ""


@dataclass
class Caster:
    """`hints` are by shot and then by frame. Nothing is needed of the frames from `stop` on."""

    follower: Follower
    settings: Settings
    hints: dict[range, dict[int, Hints]]
    folder: Path
    stop: int
    _hinted: dict[range, Casting] = field(default_factory=dict)

    def casting(self, shot: range) -> Casting:
        casting = self._own(shot)
        elsewhere = [
            track.keys[0]
            for other, hints in self.hints.items()
            if other != shot and any(given.not_points for given in hints.values())
            for track in self._own(other).cast.dropped
            if track.keys[0][0] in hints
        ]
        for frame, mask in self._again(shot, elsewhere):
            casting.cast.add(frame, mask, kept=False)
        return casting

    def unhinted(self, shot: range) -> Casting:
        """With nothing cast yet."""
        pictures = ((frame, self.follower.proxies[frame]) for frame in _samples(shot))
        setups, share = screens_in(pictures, self.settings)
        setups = setups if share >= ON_SCREEN or insists_on_screen(self.settings) else []
        origin: Origin = "screen" if setups and self.settings.mode != "subject" else "automatic"
        return Casting(Cast(self.follower, self.folder, shot), origin, setups)

    def choose(self, casting: Casting) -> Choice:
        """List the shot's candidates, and take the best of them if its subject is automatic."""
        shot = casting.cast.shot
        casting.choice = choose(self.follower, shot, _samples(shot), casting.setups)
        if casting.origin == "automatic":
            casting.chosen, casting.doubt = tuple(casting.choice.chosen), casting.choice.doubt
        return casting.choice

    def is_blank(self, shot: range) -> bool:
        return all(is_blank(thumbnail(self.follower.proxies[frame])) for frame in _samples(shot))

    def _own(self, shot: range) -> Casting:
        """Hinted shots are held on to, since others look for their objects."""
        if shot in self.hints and shot not in self._hinted:
            self._hinted[shot] = self._decide(shot)
        return self._hinted.get(shot) or self._decide(shot)

    def _decide(self, shot: range) -> Casting:
        casting, hints = self.unhinted(shot), self.hints.get(shot, {})
        cast, objects = casting.cast, self._objects(casting)
        for frame in sorted({*hints, *dict(objects)}):
            for mask in (mask for at, mask in objects if at == frame):
                cast.add(frame, mask)
            if frame in hints:
                cast.obey(frame, hints[frame])
        if casting.origin == "automatic" and casting.choice:
            cast.rewind(shot.start)
            casting.doubt = admit_arrivals(cast, self.stop) or casting.doubt
        if cast.kept and not self._before_screen(cast, casting.setups):
            casting.setups = []
        for frame, given in hints.items():
            self._drop(casting, frame, given)
        return casting

    def _objects(self, casting: Casting) -> list[Key]:
        """Settle where the subject comes from, and give the objects that were not pointed at in this shot."""
        shot = casting.cast.shot
        numbers = {number for given in self.hints.get(shot, {}).values() for number in given.numbers}
        pointed = [
            other for other, hints in self.hints.items() if any(h.point_at_subject for h in hints.values())
        ]
        if numbers or shot in pointed:
            casting.origin, casting.chosen = "hint", tuple(sorted(numbers))
        elif pointed:
            casting.origin = "found again"
            return self._again(
                shot, [track.keys[0] for other in pointed for track in self._own(other).cast.kept]
            )
        if not numbers and (casting.origin != "automatic" or self.is_blank(shot)):
            return []
        choice = self.choose(casting)
        if (highest := max(numbers, default=0)) > len(choice.masks):
            raise InputError(
                f"no subject {highest}: the shot from frame {shot.start} has only {len(choice.masks)}"
            )
        return [(choice.frame, choice.masks[number - 1]) for number in casting.chosen]

    def _drop(self, casting: Casting, frame: int, hints: Hints) -> None:
        cast, setups = casting.cast, casting.setups
        for point in hints.not_points if cast.kept or setups else ():
            subject = cast.masks(frame)["kept"] >= 128 if cast.kept else None
            screen = screen_at(shrink(self.follower.proxies[frame]), frame, setups) if setups else None
            if (mask := unwanted(self.follower, frame, point, hints.points, subject, screen)) is not None:
                cast.add(frame, mask, kept=False)

    def _again(self, shot: range, keys: list[Key]) -> list[Key]:
        sightings = (
            find_again(self.follower, key, _samples(shot)) for key in keys if not self.is_blank(shot)
        )
        return [sighting for sighting in sightings if sighting]

    def _before_screen(self, cast: Cast, setups: list[Setup]) -> bool:
        """A sky or a wall can pass for a screen, and then the subject does not stand before it."""
        if not setups or insists_on_screen(self.settings):
            return bool(setups)
        frame = cast.kept[0].keys[0][0]
        subject = cast.masks(frame)["kept"] >= 128
        around = grown(subject, 8) & ~grown(subject, 3)
        screen = screen_at(shrink(self.follower.proxies[frame]), frame, setups)
        return bool(screen[around].sum() >= ON_SCREEN * around.sum())


def _samples(shot: range) -> list[int]:
    opening = shot[:OPENING]
    return sorted({opening[len(opening) * (2 * part + 1) // (2 * SAMPLES)] for part in range(SAMPLES)})
