"""Select each shot's subject: from its hints, from other shots' hints, by its screen, or automatically."""

from dataclasses import dataclass, field
from pathlib import Path

from matting_core.errors import InputError
from matting_core.ops.masks import to_region
from matting_core.ops.regions import dilated
from matting_core.screen.detection import is_blank
from matting_core.screen.segment import thumbnail
from matting_core.screen.setups import Setup, screen_at
from matting_core.screen.survey import insists_on_screen, screens_in
from matting_core.settings import Settings
from matting_core.subject.candidates import Choice, choose
from matting_core.subject.hints import Hints
from matting_core.subject.new_objects import add_new_objects
from matting_core.subject.prompts import mask_at_not_point
from matting_core.subject.reidentification import reidentify
from matting_core.subject.shot import Origin
from matting_core.subject.tracks import Tracks
from matting_core.tracking.propagator import Propagator
from matting_core.tracking.track import Keyframe

OPENING = 150  # a shot is judged by this many of its frames, so that a preview need not read all of it
SAMPLES = 5
ON_SCREEN = 0.4  # of a shot's samples, and of the surroundings of its subject


@dataclass
class Selection:
    """What one shot keeps and drops, and how that was decided."""

    tracks: Tracks
    origin: Origin
    setups: list[Setup]
    choice: Choice | None = None
    chosen: tuple[int, ...] = ()
    doubt: str = ""
    objects: Tracks | None = None  # on a screen where all is kept, those among which `separate` shares it


@dataclass
class Selector:
    """`hints` are by shot and then by frame. Nothing is needed of the frames from `stop` on."""

    propagator: Propagator
    settings: Settings
    hints: dict[range, dict[int, Hints]]
    folder: Path
    stop: int
    sheets: bool  # whether to list every candidate, or only those chosen
    _hinted: dict[range, Selection] = field(default_factory=dict)

    def select(self, shot: range) -> Selection:
        """A shot's selection, less any objects that not-points drop in other shots."""
        selection = self._own(shot)
        elsewhere = [
            track.keyframes[0]
            for other, hints in self.hints.items()
            if other != shot and any(given.not_points for given in hints.values())
            for track in self._own(other).tracks.dropped
            if track.keyframes[0][0] in hints
        ]
        for frame, mask in self._reidentify(shot, elsewhere):
            selection.tracks.drop(frame, mask)
        return selection

    def unhinted(self, shot: range) -> Selection:
        """A selection with the shot's screen, if it has one, and no tracks yet."""
        pictures = ((frame, self.propagator.proxies[frame]) for frame in _samples(shot))
        setups, share = screens_in(pictures, self.settings)
        setups = setups if share >= ON_SCREEN or insists_on_screen(self.settings) else []
        origin: Origin = "screen" if setups and self.settings.mode != "subject" else "automatic"
        return Selection(Tracks(self.propagator, self.folder, shot), origin, setups)

    def choose(self, selection: Selection) -> Choice:
        """Find the shot's candidates, and mark the best as chosen if its subject is automatic."""
        shot = selection.tracks.shot
        list_all = self.sheets or bool(selection.chosen)
        selection.choice = choose(self.propagator, shot, _samples(shot), selection.setups, list_all)
        if selection.origin == "automatic":
            selection.chosen, selection.doubt = tuple(selection.choice.chosen), selection.choice.doubt
        return selection.choice

    def is_blank(self, shot: range) -> bool:
        return all(is_blank(thumbnail(self.propagator.proxies[frame])) for frame in _samples(shot))

    def _own(self, shot: range) -> Selection:
        """A shot's selection by its own hints. It is cached if hinted, since other shots need it."""
        if shot in self.hints and shot not in self._hinted:
            self._hinted[shot] = self._decide(shot)
        return self._hinted.get(shot) or self._decide(shot)

    def _decide(self, shot: range) -> Selection:
        selection, hints = self.unhinted(shot), self.hints.get(shot, {})
        tracks, objects = selection.tracks, self._objects(selection)
        for frame in sorted({*hints, *dict(objects)}):
            for mask in (mask for at, mask in objects if at == frame):
                tracks.add(frame, mask)
            if frame in hints:
                tracks.apply_hints(frame, hints[frame])
        if selection.origin == "automatic" and selection.choice:
            tracks.propagate_back(shot.start)
            selection.doubt = add_new_objects(tracks, self.stop) or selection.doubt
        if tracks.kept and not self._before_screen(tracks, selection.setups):
            selection.setups = []
        if self.settings.separate and not tracks.kept and selection.setups:
            selection.objects, choice = (
                Tracks(self.propagator, self.folder, shot, "separate"),
                self.choose(selection),
            )
            for number in choice.chosen:
                selection.objects.add(choice.frame, choice.masks[number - 1])
        for frame, given in hints.items():
            self._drop(selection, frame, given)
        return selection

    def _objects(self, selection: Selection) -> list[Keyframe]:
        """Set the selection's origin, and return the objects that are picked by number, automatically, or by
        re-identification from another shot."""
        shot = selection.tracks.shot
        numbers = {number for given in self.hints.get(shot, {}).values() for number in given.numbers}
        pointed = [s for s, hints in self.hints.items() if any(h.point_at_subject for h in hints.values())]
        if numbers or shot in pointed:
            selection.origin, selection.chosen = "hint", tuple(sorted(numbers))
        elif pointed:
            selection.origin = "found again"
            known = [track.keyframes[0] for other in pointed for track in self._own(other).tracks.kept]
            return self._reidentify(shot, known)
        if not numbers and (selection.origin != "automatic" or self.is_blank(shot)):
            return []
        choice = self.choose(selection)
        if (highest := max(numbers, default=0)) > len(choice.masks):
            raise InputError(
                f"no subject {highest}: the shot from frame {shot.start} has only {len(choice.masks)}"
            )
        return [(choice.frame, choice.masks[number - 1]) for number in selection.chosen]

    def _drop(self, selection: Selection, frame: int, hints: Hints) -> None:
        """Add a dropped track for each of a frame's not-points, so that no other hint brings it back."""
        tracks, setups = selection.tracks, selection.setups
        for point in hints.not_points if tracks.kept or setups else ():
            subject = to_region(tracks.masks(frame)["kept"]) if tracks.kept else None
            screen = screen_at(self.propagator.picture(frame), frame, setups) if setups else None
            if (
                mask := mask_at_not_point(self.propagator, frame, point, hints.points, subject, screen)
            ) is not None:
                tracks.drop(frame, mask)

    def _reidentify(self, shot: range, keys: list[Keyframe]) -> list[Keyframe]:
        matches = (reidentify(self.propagator, k, _samples(shot)) for k in keys if not self.is_blank(shot))
        return [match for match in matches if match]

    def _before_screen(self, tracks: Tracks, setups: list[Setup]) -> bool:
        """Whether the screen surrounds the subject. If not, it may only be a sky or a wall."""
        if not setups or insists_on_screen(self.settings):
            return bool(setups)
        frame = tracks.kept[0].keyframes[0][0]
        subject = to_region(tracks.masks(frame)["kept"])
        around = dilated(subject, 8) & ~dilated(subject, 3)
        screen = screen_at(self.propagator.picture(frame), frame, setups)
        return bool(screen[around].sum() >= ON_SCREEN * around.sum())


def _samples(shot: range) -> list[int]:
    opening = shot[:OPENING]
    return sorted({opening[len(opening) * (2 * part + 1) // (2 * SAMPLES)] for part in range(SAMPLES)})
