"""The objects of one shot that are kept or dropped."""

from pathlib import Path

import numpy as np

from matting_core.ops.regions import Place, overlap, share_within
from matting_core.subject.hints import Hints
from matting_core.subject.prompts import boxed, clicked
from matting_core.tracking.propagator import Follower
from matting_core.tracking.store import from_cover, to_cover
from matting_core.tracking.track import Track

SAME = 0.3  # two masks of one object overlap at least this much


class Cast:
    def __init__(self, follower: Follower, folder: Path, shot: range) -> None:
        self.follower, self.folder, self.shot = follower, folder, shot
        self.kept: list[Track] = []
        self.dropped: list[Track] = []

    def add(self, frame: int, mask: np.ndarray, kept: bool = True) -> Track:
        name = f"shot{self.shot.start}-object{len(self.kept) + len(self.dropped)}"
        track = Track(self.follower, self.folder / name, self.shot, frame, mask)
        (self.kept if kept else self.dropped).append(track)
        return track

    def masks(self, frame: int) -> dict[str, np.ndarray]:
        """What is "kept" and not dropped, and what is "dropped", as far as there are such objects."""
        found = {
            name: _together(tracks, frame)
            for name, tracks in (("kept", self.kept), ("dropped", self.dropped))
            if tracks
        }
        if len(found) == 2:
            found["kept"] = np.minimum(found["kept"], 255 - found["dropped"])
        return found

    def rewind(self, frame: int) -> None:
        """Follow all the objects back to `frame` in step, so that SAM need see each frame only once."""
        tracks = self.kept + self.dropped
        for index in range(max((track.keys[0][0] for track in tracks), default=0), frame, -1):
            for track in tracks:
                if index <= track.keys[0][0]:
                    track.at(index)

    def obey(self, frame: int, hints: Hints) -> None:
        """Add or correct the objects that a frame's hints point at. Frames must come in order."""
        if not hints.point_at_subject:
            return
        if hints.mask is not None:  # it is all that there is on its frame
            for track in self.kept[1:]:
                track.end(frame)
        tracks = [track for track in self.kept if frame in track.life]
        masks, changed = [track.at(frame) for track in tracks], set[int]()

        def put(index: int | None, mask: np.ndarray) -> None:
            index = len(masks) if index is None else index
            masks[index : index + 1] = [mask]
            changed.add(index)

        if hints.mask is not None:
            put(0, from_cover(hints.mask.clip(1e-3, 1 - 1e-3)))
        for box in hints.boxes:
            mask = boxed(
                self.follower, frame, box, [p for p in hints.points if _in_box(p, box)], hints.not_points
            )
            likeness = [
                0 if i in changed else share_within(mask >= 128, old >= 128) - 0.2
                for i, old in enumerate(masks)
            ]
            put(_likest(likeness), mask)
        for point in hints.points:
            if not any(_in_box(point, box) for box in hints.boxes):
                mask = clicked(self.follower, frame, point, hints.not_points)
                index = _likest([overlap(mask >= 128, old >= 128) for old in masks])
                put(index, mask if index is None else np.maximum(mask, masks[index]))
        for index in sorted(changed):
            if index < len(tracks):
                tracks[index].correct(frame, masks[index])
            else:
                self.add(frame, masks[index])


def _likest(likenesses: list[float]) -> int | None:
    return int(np.argmax(likenesses)) if max(likenesses, default=0) > SAME else None


def _together(tracks: list[Track], frame: int) -> np.ndarray:
    """Covers are added, which leaves no seam where two objects meet."""
    masks = [track.at(frame) for track in tracks]
    return masks[0] if len(masks) == 1 else from_cover(np.sum([to_cover(mask) for mask in masks], 0))


def _in_box(point: Place, box: tuple[Place, Place]) -> bool:
    return all(low <= value <= high for value, low, high in zip(point, *box, strict=True))
