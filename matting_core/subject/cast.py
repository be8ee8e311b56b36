"""The objects of one shot that are kept or dropped, and what hints do to them."""

from pathlib import Path

import numpy as np

from matting_core.store import from_cover, to_cover, to_levels
from matting_core.subject.attention import salient_in
from matting_core.subject.hints import Hints
from matting_core.subject.regions import Place, blobs, corners, covers, overlap, share_within
from matting_core.trimap.follow import Follower
from matting_core.trimap.sam import Prompt
from matting_core.trimap.track import Track

UNSURE = 0.7  # SAM's expected quality
SLIVER = 0.2  # of a salient region: less is no one in a group, but a button or a stripe
SAME = 0.3  # two masks of one object overlap at least this much


class Cast:
    """Objects and hints must come in the order of their frames."""

    def __init__(self, follower: Follower, folder: Path, shot: range) -> None:
        self.follower, self.folder, self.shot = follower, folder, shot
        self.kept: list[Track] = []
        self.dropped: list[Track] = []

    def add(self, frame: int, mask: np.ndarray, kept: bool = True) -> Track:
        name = f"shot{self.shot.start}-object{len(self.kept) + len(self.dropped)}"
        track = Track(self.follower, self.folder / name, self.shot, frame, mask)
        (self.kept if kept else self.dropped).append(track)
        return track

    def mask(self, frame: int) -> np.ndarray:
        """What is kept and not dropped; or, if nothing is singled out to be kept, what is dropped."""
        if not (self.kept and self.dropped):
            return _together(self.kept or self.dropped, frame)
        return np.minimum(_together(self.kept, frame), 255 - _together(self.dropped, frame))

    def rewind(self, frame: int) -> None:
        """Follow all the objects back to `frame` in step, so that SAM need see each frame only once."""
        tracks = self.kept + self.dropped
        for index in range(max((track.keys[0][0] for track in tracks), default=0), frame, -1):
            for track in tracks:
                if index <= track.keys[0][0]:
                    track.at(index)

    def obey(self, frame: int, hints: Hints) -> None:
        if hints.mask is not None:
            self._replace(frame, from_cover(hints.mask.clip(1e-3, 1 - 1e-3)))
        points = hints.points
        for box in hints.boxes:
            inside = [point for point in points if _in_box(point, box)]
            points = [point for point in points if point not in inside]
            mask = self._readings(frame, Prompt(inside, hints.not_points, box))[0]
            if track := self._track_like(frame, mask, hints.boxes.index(box) > 0 or hints.mask is not None):
                track.correct(frame, mask)
            else:
                self.add(frame, mask)
        for point in points:
            mask = self._clicked(frame, point, hints.not_points)
            if track := self._track_like(frame, mask, False):
                track.correct(frame, np.maximum(mask, track.at(frame)))
            else:
                self.add(frame, mask)
        for point in hints.not_points:
            self._drop(frame, point, hints.points)

    def _clicked(self, frame: int, point: Place, outside: list[Place]) -> np.ndarray:
        """The whole thing at a click. Where SAM is unsure how far that goes, saliency says."""
        guesses = self.follower.networks.sam.outline(self.follower.see(frame), Prompt([point], outside))
        guess = max(guesses, key=lambda guess: np.count_nonzero(guess.logits > 0))
        part, salient = guess.logits > 0, salient_in(self.follower, frame) > 0.5
        for blob in blobs(salient, 0):
            small = guess.quality < UNSURE or part.sum() < SLIVER * blob.sum()
            if small and covers(blob, point) and not any(covers(blob, place) for place in outside):
                return self._readings(frame, Prompt([point], outside, corners(blob)))[0]
        return to_levels(guess.logits)

    def _replace(self, frame: int, mask: np.ndarray) -> None:
        """A mask is all that there is on its frame."""
        for track in self.kept[1:]:
            track.end(frame)
        if self.kept:
            self.kept[0].correct(frame, mask)
        else:
            self.add(frame, mask)

    def _track_like(self, frame: int, mask: np.ndarray, only_older: bool) -> Track | None:
        """`only_older` leaves alone the objects that other hints on this frame have just set."""
        tracks = [track for track in self.kept if not (only_older and track.keys[-1][0] == frame)]
        overlaps = [overlap(track.at(frame) >= 128, mask >= 128) for track in tracks]
        return tracks[int(np.argmax(overlaps))] if max(overlaps, default=0) > SAME else None

    def _drop(self, frame: int, point: Place, wanted: list[Place]) -> None:
        """Follow the widest thing at `point` that is not the subject itself, to take it away everywhere."""
        subject = _together(self.kept, frame) >= 128 if self.kept else None
        if subject is not None and not covers(subject, point):
            return
        readings = sorted(
            self._readings(frame, Prompt([point], wanted)), key=lambda mask: -(mask >= 128).sum()
        )
        harmless = [
            mask
            for mask in readings
            if not any(covers(mask >= 128, place) for place in wanted)
            and (subject is None or share_within(subject, mask >= 128) < 0.8)
        ]
        self.add(frame, (harmless or readings[::-1])[0], kept=False)

    def _readings(self, frame: int, prompt: Prompt) -> list[np.ndarray]:
        """The widest first, but any that is empty last."""
        guesses = self.follower.networks.sam.outline(self.follower.see(frame), prompt)
        return sorted((to_levels(guess.logits) for guess in guesses), key=lambda mask: bool(mask.max() < 128))


def _together(tracks: list[Track], frame: int) -> np.ndarray:
    """Covers are added, which leaves no seam where two objects meet."""
    masks = [track.at(frame) for track in tracks]
    return masks[0] if len(masks) == 1 else from_cover(np.sum([to_cover(mask) for mask in masks], 0))


def _in_box(point: Place, box: tuple[Place, Place]) -> bool:
    return all(low <= value <= high for value, low, high in zip(point, *box, strict=True))
