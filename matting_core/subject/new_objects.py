"""Subjects that come in after the automatic choice was made, or come back after they were lost."""

from collections import Counter

import numpy as np

from matting_core.models.sam import Prompt
from matting_core.ops.masks import to_levels, to_region
from matting_core.ops.regions import (
    SMALLEST,
    colour_histogram,
    components_outside,
    corners,
    innermost_point,
    share_within,
)
from matting_core.subject.attention import motion_at, saliency_at
from matting_core.subject.tracks import Tracks
from matting_core.tracking.track import Track

PERIOD, CONFIRMED_AFTER = 24, 8  # frames
MOST_OBJECTS = 12
GONE = 10  # periods
LEAST_SIZE = 0.2  # of the subjects that are there already


def add_new_objects(tracks: Tracks, stop: int) -> str:
    """Add a track for each object that is salient and moving on two frames, until a little after `stop`, and
    end the tracks of those that have long been away. Returns a doubt if there were too many, or else ""."""
    propagator, doubt, away = tracks.propagator, "", Counter[Track]()
    for frame in range(tracks.shot.start, min(stop + 2 * PERIOD, tracks.shot.stop - CONFIRMED_AFTER), PERIOD):
        untracked, known = _untracked(tracks, frame)
        for track in (followed := [track for track in tracks.kept if frame in track.life]):
            absent = not to_region(track.at(frame)).any() and frame > track.keyframes[-1][0]
            away[track] = away[track] + 1 if absent else 0
            if away[track] == GONE:
                track.end(frame)
        if untracked and len(followed) >= MOST_OBJECTS:
            doubt = f"there are more than {MOST_OBJECTS} subjects, and some are left out"
        if not untracked or len(followed) >= MOST_OBJECTS:
            continue
        later, moving = frame + CONFIRMED_AFTER, motion_at(propagator, frame, tracks.shot)
        now, then = (propagator.picture(index) for index in (frame, later))
        lasting = [colour_histogram(then, region) for region in _untracked(tracks, later)[0]]
        for region in untracked:
            colours = colour_histogram(now, region)
            if moving[region].mean() > 0.4 and any(colours @ other > 0.8 for other in lasting):
                prompt = Prompt([innermost_point(region)], corners=corners(region))
                prediction = propagator.predict(frame, prompt)[0]
                found = prediction.logits > 0
                if share_within(found, known) < 0.2 and share_within(region, found) > 0.5:
                    tracks.add(frame, to_levels(prediction.logits)).find_first_frame()
    return doubt


def _untracked(tracks: Tracks, frame: int) -> tuple[list[np.ndarray], np.ndarray]:
    """The salient regions of a frame that no track covers, and the region that the tracks do cover."""
    salient = saliency_at(tracks.propagator, frame) > 0.5
    known = np.any([salient & False, *(to_region(track.at(frame)) for track in tracks.kept)], 0)
    alive = sum(frame in track.life for track in tracks.kept)
    least = max(2 * SMALLEST, LEAST_SIZE * known.mean() / max(1, alive))
    return components_outside(salient, known, least), known
