"""The mask of the object that a box, a point or a not-point means."""

from collections.abc import Sequence

import numpy as np

from matting_core.models.sam import SURE, Guess, Prompt
from matting_core.ops.regions import Place, blobs, corners, covers, grown, share_within
from matting_core.subject.attention import salient_in
from matting_core.tracking.propagator import Follower
from matting_core.tracking.store import to_levels

UNSURE = 0.7  # SAM's expected quality
SLIVER = 0.2  # of a salient region: less is no one in a group, but a button or a stripe
BLURRED = 0.4  # a mask's undecided pixels, over its area
NEAR = 12  # pixels of a mask: a key may keep what lies this near the subject


def boxed(
    follower: Follower, frame: int, box: Sequence[Place], inside: Sequence[Place], outside: Sequence[Place]
) -> np.ndarray:
    """The widest reading that is not empty."""
    guesses = _ask(follower, frame, Prompt(inside, outside, box))
    return to_levels(max(guesses, key=lambda guess: bool(guess.logits.max() > 0)).logits)


def clicked(follower: Follower, frame: int, point: Place, outside: Sequence[Place]) -> np.ndarray:
    """The whole thing at a click. Where SAM is unsure how far that goes, saliency says."""
    guess = _widest(_ask(follower, frame, Prompt([point], outside)))
    for blob in blobs(salient_in(follower, frame) > 0.5, 0):
        partial = guess.quality < UNSURE or _area(guess) < SLIVER * blob.sum()
        if partial and covers(blob, point) and not any(covers(blob, place) for place in outside):
            return boxed(follower, frame, corners(blob), [point], outside)
    return to_levels(guess.logits)


def unwanted(
    follower: Follower,
    frame: int,
    point: Place,
    wanted: Sequence[Place],
    subject: np.ndarray | None,
    screen: np.ndarray | None,
) -> np.ndarray | None:
    """The widest thing at a not-point that is not the subject; None if nothing there would be kept."""
    if subject is not None and not covers(subject if screen is None else grown(subject, NEAR), point):
        return None
    guesses = _ask(follower, frame, Prompt([point], wanted))
    things = [] if screen is None else [blob for blob in blobs(grown(~screen, 1), 0) if covers(blob, point)]
    if screen is not None and not things:  # it is bare screen, or something too thin to show here
        guesses = [guess for guess in guesses if _area(guess) < 0.02 * screen.size]
    parts = [_part_at(guess, point, things) for guess in guesses]

    def harmless(region: np.ndarray) -> bool:
        spares = subject is None or share_within(subject, region) < 0.8
        return bool(region.any() and spares and not any(covers(region, place) for place in wanted))

    parts = [part for part in parts if harmless(part.logits > 0)]
    return to_levels(_widest(parts).logits) if parts else None


def _widest(guesses: list[Guess]) -> Guess:
    """Of those that are crisp or about the best. SAM thinks little of a whole thing when shown a detail."""
    good = 0.6 * max(guess.quality for guess in guesses)
    sound = (
        g for g in guesses if g.quality >= good or np.count_nonzero(np.abs(g.logits) < 1) < BLURRED * _area(g)
    )
    return max(sound, key=_area)


def _part_at(guess: Guess, point: Place, things: list[np.ndarray]) -> Guess:
    """Only what is joined to the point, and lies on the keyed thing there if there is one."""
    region = grown(np.all([guess.logits > 0, *things], 0), 2)
    joined = np.any([region & False, *(blob for blob in blobs(region, 0) if covers(blob, point))], 0)
    return guess._replace(logits=np.where(joined, guess.logits, -SURE))


def _ask(follower: Follower, frame: int, prompt: Prompt) -> list[Guess]:
    return follower.networks.sam.outline(follower.see(frame), prompt)


def _area(guess: Guess) -> int:
    return int(np.count_nonzero(guess.logits > 0))
