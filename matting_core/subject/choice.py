"""Choose a shot's subject as a viewer would, and list what else could be picked."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from matting_core.settings import MAX_CANDIDATES
from matting_core.store import from_cover, to_levels
from matting_core.subject.attention import Attention, attend
from matting_core.subject.proposals import propose
from matting_core.subject.regions import blobs, corners, heart, overlap, palette, share_within
from matting_core.subject.screen import screen_mask
from matting_core.subject.setups import Setup, nearest_setups
from matting_core.trimap.follow import Follower
from matting_core.trimap.motion import shrink
from matting_core.trimap.sam import Prompt

SMALLEST, LARGEST = 0.002, 0.9  # of the frame
PROPOSALS = 200
GAIN = 0.06  # a further object must explain this much more of the interest
CLEAR = 0.6  # the overlap of the chosen objects with the interest, and their steadiness
DISTINCT = 0.6  # two candidates overlap less than this


class Choice(NamedTuple):
    frame: int  # on which the candidates are seen
    masks: list[np.ndarray]  # as stored; candidate 1 first
    chosen: list[int]  # from 1
    doubt: str


class Cues(NamedTuple):
    """What the choice may rest on. They are here to be measured one by one."""

    motion: bool = True
    proposals: bool = True


CUES = Cues()


def choose(
    follower: Follower, shot: range, samples: Sequence[int], setups: Sequence[Setup], cues: Cues = CUES
) -> Choice:
    """The same footage always gives the same candidates in the same order."""
    looks = [attend(follower, frame, shot) for frame in samples]
    interests = [interest(look, cues.motion) * ~_screen(look, setups) for look in looks]
    palettes = np.array(
        [palette(look.picture, wanted**2) for look, wanted in zip(looks, interests, strict=True)]
    )
    # The frame to choose on is one where the interest is decided, and is in the same things as elsewhere.
    decided = [(wanted**2).sum() / (wanted.sum() + SMALLEST * wanted.size) for wanted in interests]
    best = int(np.argmax(decided * (palettes @ palettes.mean(0))))
    look, wanted = looks[best], interests[best]

    def outline(region: np.ndarray) -> list[np.ndarray]:
        prompt = Prompt([heart(region)], corners=corners(region))
        return [
            to_levels(guess.logits)
            for guess in follower.networks.sam.outline(follower.see(look.frame), prompt)
        ]

    def steadiness(region: np.ndarray) -> float:
        """How much of its colouring draws the eye on the sampled frames."""
        own = palette(look.picture, region) ** 2
        return float(np.mean(np.minimum(own, 4 * palettes**2).sum(1)))

    proposed = _proposals(follower.proxies[look.frame])
    regions = blobs(wanted > wanted.max() / 2, SMALLEST)[:6]
    if cues.proposals:
        regions += _distinct(sorted(proposed, key=lambda region: -overlap(region, wanted)), 0.7)[:4]
    pool = [
        mask
        for region in regions
        for mask in outline(region)[::2]
        if SMALLEST < (mask >= 128).mean() < LARGEST
    ]
    winners, fit = _winners(pool, wanted, steadiness)

    standing = blobs(~_screen(look, setups), SMALLEST / 2) if setups else []
    others = [
        *(from_cover(cv2.GaussianBlur(region.astype(np.float32), (0, 0), 0.7)) for region in standing),
        *(outline(blob)[0] for cue in (look.salient, look.moving) for blob in blobs(cue > 0.3, SMALLEST)[:3]),
        *pool,
        *(outline(region)[0] for region in _distinct(proposed, 0.3)[: MAX_CANDIDATES + 3]),
    ]
    masks = list(winners)
    for mask in others:
        region = mask >= 128
        fresh = all(overlap(region, kept >= 128) < DISTINCT for kept in masks)
        if (
            fresh
            and SMALLEST / 2 < region.mean() < LARGEST
            and share_within(region, _screen(look, setups)) < 0.5
        ):
            masks.append(mask)
    clear = winners and min(fit, steadiness(np.max(winners, 0) >= 128)) >= CLEAR
    doubt = "" if clear else "the subject was unclear"
    return Choice(look.frame, masks[:MAX_CANDIDATES], list(range(1, len(winners) + 1)), doubt)


def interest(look: Attention, motion: bool = True) -> np.ndarray:
    """0..1. Motion counts as far as anything moves."""
    weight = 0.5 * min(1, float((look.moving > 0.5).mean()) / (2 * SMALLEST)) * motion
    return (1 - weight) * look.salient + weight * look.moving


def _winners(
    pool: list[np.ndarray], wanted: np.ndarray, steadiness: Callable[[np.ndarray], float]
) -> tuple[list[np.ndarray], float]:
    """The objects that together best cover the interest, and how well they do."""
    winners: list[np.ndarray] = []
    covered, fit = np.zeros(wanted.shape, bool), 0.0
    weights = [steadiness(mask >= 128) for mask in pool]
    while pool and len(winners) < MAX_CANDIDATES:
        gains = [
            weight * (overlap(covered | (mask >= 128), wanted) - fit)
            for mask, weight in zip(pool, weights, strict=True)
        ]
        if max(gains) < GAIN:
            break
        mask = pool[int(np.argmax(gains))]
        # Objects that overlap are followed as one.
        joined = [
            winner
            for winner in winners
            if max(share_within(a >= 128, b >= 128) for a, b in ((winner, mask), (mask, winner))) > 0.3
        ]
        winners = [
            *(winner for winner in winners if not any(winner is other for other in joined)),
            np.max([mask, *joined], 0),
        ]
        covered |= mask >= 128
        fit = overlap(covered, wanted)
    return winners, fit


def _proposals(picture: np.ndarray) -> list[np.ndarray]:
    """The most object-like first, at the size of `motion.shrink`."""
    proposals = propose(picture, PROPOSALS)
    labels = cv2.resize(proposals.labels, shrink(picture).shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return [
        region for members in proposals.members if SMALLEST < (region := members[labels]).mean() < LARGEST
    ]


def _distinct(regions: list[np.ndarray], most: float) -> list[np.ndarray]:
    kept: list[np.ndarray] = []
    for region in regions:
        if len(kept) < 2 * MAX_CANDIDATES and all(overlap(region, other) < most for other in kept):
            kept.append(region)
    return kept


def _screen(look: Attention, setups: Sequence[Setup]) -> np.ndarray:
    if not setups:
        return np.zeros(look.salient.shape, bool)
    return screen_mask(look.picture.astype(np.float32) / 255, nearest_setups(look.frame, setups)[0].color)
