"""The objects of one shot that are kept or dropped."""

from itertools import count
from pathlib import Path

import numpy as np

from matting_core.ops.masks import from_cover, to_cover, to_region
from matting_core.ops.regions import Position, dilated, share_within
from matting_core.subject.hints import Hints
from matting_core.subject.prompts import mask_at_point, mask_in_box
from matting_core.tracking.propagator import Propagator
from matting_core.tracking.track import Track

SAME = 0.3  # two masks of one object overlap at least this much
MOST = 0.6  # of a kept object: if a not-point takes this much, it means the object
PART = 0.2  # of an object's area: something smaller that touches it is a part of it


class Tracks:
    def __init__(self, propagator: Propagator, folder: Path, shot: range, name: str = "object") -> None:
        self.propagator, self.folder, self.shot, self.name = propagator, folder, shot, name
        self.kept: list[Track] = []
        self.dropped: list[Track] = []
        self._numbers = count()

    def add(self, frame: int, mask: np.ndarray) -> Track:
        self.kept.append(track := self._track(frame, mask))
        return track

    def drop(self, frame: int, mask: np.ndarray) -> None:
        """Take an object out of the whole shot. A kept object that is little more than it goes with it,
        unless all would. One that it is a part of is followed anew without it, unless that would lose a
        correction."""
        region, dropped, kept = to_region(mask), self._track(frame, mask), []
        shares = [share_within(to_region(track.at(frame)), region) for track in self.kept]
        for track, share in zip(self.kept, shares, strict=True):
            old = track.at(frame)
            rest = np.minimum(old, 255 - mask)
            if share > MOST and min(shares) <= MOST:
                continue
            if share > PART and len(track.keyframes) == 1 and to_region(rest).any():
                track = self._track(frame, rest)
            kept.append(track)
        self.kept = kept
        self.dropped.append(dropped)

    def _track(self, frame: int, mask: np.ndarray) -> Track:
        name = f"shot{self.shot.start}-{self.name}{next(self._numbers)}"
        return Track(self.propagator, self.folder / name, self.shot, frame, mask)

    def masks(self, frame: int) -> dict[str, np.ndarray]:
        """The levels of the "dropped" objects together, and of the "kept" ones less those. A kind with no
        tracks is left out."""
        kinds = {"kept": self.kept, "dropped": self.dropped}
        found = {kind: _union(tracks, frame) for kind, tracks in kinds.items() if tracks}
        if len(found) == 2:
            found["kept"] = np.minimum(found["kept"], 255 - found["dropped"])
        return found

    def propagate_back(self, frame: int) -> None:
        """Propagate all the tracks back to `frame` in step, so that SAM encodes each frame only once."""
        tracks = self.kept + self.dropped
        for index in range(max((track.keyframes[0][0] for track in tracks), default=0), frame, -1):
            for track in tracks:
                if index <= track.keyframes[0][0]:
                    track.at(index)

    def apply_hints(self, frame: int, hints: Hints) -> None:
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
            inside = [point for point in hints.points if _in_box(point, box)]
            mask = mask_in_box(self.propagator, frame, box, inside)
            shares = (share_within(to_region(mask), to_region(old)) for old in masks)
            similarity = [0 if index in changed else share - 0.2 for index, share in enumerate(shares)]
            put(_best_match(similarity), mask)
        for point in hints.points:
            if not any(_in_box(point, box) for box in hints.boxes):
                regions = [to_region(old) for old in masks]
                mask = mask_at_point(self.propagator, frame, point, [old for old in regions if old.any()])
                index = _best_match([_belonging(to_region(mask), old) for old in regions])
                put(index, mask if index is None else np.maximum(mask, masks[index]))
        for index in sorted(changed):
            if index < len(tracks):
                tracks[index].correct(frame, masks[index])
            else:
                self.add(frame, masks[index])


def _best_match(similarities: list[float]) -> int | None:
    return int(np.argmax(similarities)) if max(similarities, default=0) > SAME else None


def _belonging(part: np.ndarray, whole: np.ndarray) -> float:
    """0..1: how surely a region belongs to an object, by overlapping it or by being small and touching it."""
    touches = (dilated(part, 2) & whole).any() and part.sum() < PART * whole.sum()
    return max(share_within(part, whole), share_within(whole, part), 0.5 * touches)


def _union(tracks: list[Track], frame: int) -> np.ndarray:
    """The tracks' masks as one. Covers are added, which leaves no seam where two objects meet."""
    masks = [track.at(frame) for track in tracks]
    return masks[0] if len(masks) == 1 else from_cover(np.sum([to_cover(mask) for mask in masks], 0))


def _in_box(point: Position, box: tuple[Position, Position]) -> bool:
    return all(low <= value <= high for value, low, high in zip(point, *box, strict=True))
