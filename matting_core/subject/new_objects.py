"""Subjects that come in after the automatic choice was made, or come back after they were lost."""

from collections import Counter

import numpy as np

from matting_core.models.sam import Prompt
from matting_core.ops.motion import shrink
from matting_core.ops.regions import SMALLEST, beside, corners, heart, palette, share_within
from matting_core.subject.attention import moving_in, salient_in
from matting_core.subject.tracks import Cast
from matting_core.tracking.store import to_levels
from matting_core.tracking.track import Track

PERIOD, CONFIRMED_AFTER = 24, 8  # frames
MOST_OBJECTS = 12
GONE = 10  # periods
LEAST_SIZE = 0.2  # of the subjects that are there already


def admit_arrivals(cast: Cast, stop: int) -> str:
    """Add to the cast whatever stands out and moves, twice in a row, until a little after `stop`.

    Returns a doubt if there were too many. An object that has long been away is no longer followed.
    """
    follower, doubt, away = cast.follower, "", Counter[Track]()
    for frame in range(cast.shot.start, min(stop + 2 * PERIOD, cast.shot.stop - CONFIRMED_AFTER), PERIOD):
        strangers, known = _strangers(cast, frame)
        for track in (followed := [track for track in cast.kept if frame in track.life]):
            away[track] = away[track] + 1 if track.at(frame).max() < 128 and frame > track.keys[-1][0] else 0
            if away[track] == GONE:
                track.end(frame)
        if strangers and len(followed) >= MOST_OBJECTS:
            doubt = f"there are more than {MOST_OBJECTS} subjects, and some are left out"
        if not strangers or len(followed) >= MOST_OBJECTS:
            continue
        later, moving = frame + CONFIRMED_AFTER, moving_in(follower, frame, cast.shot)
        now, then = (shrink(follower.proxies[index]) for index in (frame, later))
        lasting = [palette(then, stranger) for stranger in _strangers(cast, later)[0]]
        for stranger in strangers:
            if moving[stranger].mean() > 0.4 and any(
                palette(now, stranger) @ other > 0.8 for other in lasting
            ):
                prompt = Prompt([heart(stranger)], corners=corners(stranger))
                guess = follower.networks.sam.outline(follower.see(frame), prompt)[0]
                if (
                    share_within(guess.logits > 0, known) < 0.2
                    and share_within(stranger, guess.logits > 0) > 0.5
                ):
                    cast.add(frame, to_levels(guess.logits)).find_entrance()
    return doubt


def _strangers(cast: Cast, frame: int) -> tuple[list[np.ndarray], np.ndarray]:
    """What stands out and is not yet followed, and what is."""
    salient = salient_in(cast.follower, frame) > 0.5
    known = np.any([salient & False, *(track.at(frame) >= 128 for track in cast.kept)], 0)
    least = max(
        2 * SMALLEST, LEAST_SIZE * known.mean() / max(1, sum(frame in track.life for track in cast.kept))
    )
    return beside(salient, known, least), known
