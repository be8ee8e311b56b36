"""Choose a shot's subject as a viewer would, and list what else could be picked."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from matting_core.models.sam import SURE, Guess, Prompt
from matting_core.ops.regions import (
    SMALLEST,
    beside,
    blobs,
    colour_bins,
    corners,
    grown,
    heart,
    overlap,
    palette,
    share_within,
)
from matting_core.screen.setups import Setup, screen_at
from matting_core.settings import MAX_CANDIDATES
from matting_core.subject.attention import Attention, attend
from matting_core.subject.proposals.poise import propose
from matting_core.subject.track_loss import UNCLEAR
from matting_core.tracking.propagator import Follower
from matting_core.tracking.store import from_cover, to_levels

LARGEST = 0.9  # of the frame
PROPOSALS, OUTLINED = 200, 16  # made, and shown to SAM
GAIN = 0.06  # a further object must explain this much more of the interest
CLEAR = 0.6  # the overlap of the chosen objects with the interest, and their steadiness
COMPANION, LIVELY = 0.42, 0.15  # the least appeal of a further subject, and the least that it moves
DISTINCT = 0.6  # two candidates overlap less than this


class Choice(NamedTuple):
    frame: int  # on which the candidates are seen
    masks: list[np.ndarray]  # as stored; candidate 1 first
    chosen: list[int]  # from 1
    doubt: str


class Cues(NamedTuple):
    """What the automatic choice rests on, beside saliency. The sheet always draws on proposals."""

    motion: bool = True
    proposals: bool = False  # they were measured, and change no choice for the better


CUES = Cues()


class Candidate(NamedTuple):
    mask: np.ndarray
    quality: float  # as SAM expects it

    @property
    def region(self) -> np.ndarray:
        return self.mask >= 128


def choose(follower: Follower, shot: range, samples: Sequence[int], setups: Sequence[Setup]) -> Choice:
    """The same footage always gives the same candidates in the same order."""
    chooser = _Chooser(follower, shot, samples, setups)
    winners, fit = chooser.winners()
    listed = list(winners)
    others = chooser.others()
    for most_within in (0.7, 1):  # parts of those before come last
        for other in others:
            pairs = [(other.region, earlier.region) for earlier in listed]
            if all(overlap(*pair) < DISTINCT and share_within(*pair) <= most_within for pair in pairs):
                listed.append(other)
    clear = winners and min(fit, chooser.steadiness(np.any([w.region for w in winners], 0))) >= CLEAR
    masks, chosen = (
        [candidate.mask for candidate in listed[:MAX_CANDIDATES]],
        list(range(1, len(winners) + 1)),
    )
    return Choice(chooser.look.frame, masks, chosen, "" if clear else UNCLEAR)


class _Chooser:
    """Works on the sample where interest is most decided, and lies in the same things as on the others."""

    def __init__(
        self, follower: Follower, shot: range, samples: Sequence[int], setups: Sequence[Setup]
    ) -> None:
        self.follower, self.setups = follower, setups
        looks = [attend(follower, frame, shot) for frame in samples]
        looks = [look._replace(moving=look.moving * CUES.motion) for look in looks]
        interests = [_interest(look) * ~self._screen(look) for look in looks]
        self.palettes = np.array(
            [palette(look.picture, each**2) for look, each in zip(looks, interests, strict=True)]
        )
        decided = [(each**2).sum() / (each.sum() + SMALLEST * each.size) for each in interests]
        fullness = np.array([(each**2).sum() for each in interests]) ** 0.25  # so that nobody is out of sight
        best = int(np.argmax(fullness * decided * (self.palettes @ self.palettes.mean(0))))
        self.look, self.interest, self.screen = looks[best], interests[best], self._screen(looks[best])

        self.noticed = _by_colour(looks, [np.maximum(look.salient, look.moving) for look in looks], self.look)
        self.lively = _by_colour(looks, [look.moving for look in looks], self.look)

        proposals = propose(follower.proxies[self.look.frame], PROPOSALS)
        labels = cv2.resize(proposals.labels, self.screen.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        self.proposals = [
            region for members in proposals.members if self._is_thing(region := members[labels])
        ]

    def winners(self) -> tuple[list[Candidate], float]:
        """The objects that together best cover the interest, and how well they do."""
        regions = blobs(self.interest > self.interest.max() / 2, SMALLEST)[:MAX_CANDIDATES]
        if CUES.proposals:
            regions += _distinct(
                sorted(self.proposals, key=lambda region: -overlap(region, self.interest)), 0.7, 4
            )
        pool = [candidate for region in regions for candidate in self._outline(region)]
        weights = [self.steadiness(candidate.region) for candidate in pool]
        winners: list[Candidate] = []
        covered, fit = np.zeros_like(self.screen), 0.0
        while pool and len(winners) < MAX_CANDIDATES:
            gains = (
                np.array([overlap(covered | candidate.region, self.interest) - fit for candidate in pool])
                * weights
            )
            if gains.max() < (GAIN if winners else 1e-3):
                break
            winner = pool[int(gains.argmax())]
            covered |= winner.region
            winners, fit = _joined(winners, winner), overlap(covered, self.interest)
        return [*winners, *self._companions(covered)][:MAX_CANDIDATES] if winners else [], fit

    def _companions(self, covered: np.ndarray) -> list[Candidate]:
        """Those beside the subject: dancers further back, who draw the eye less but all through the shot,
        and a ball, which is small but both stands out and moves."""
        look, size, found = self.look, covered.sum(), []
        appeal = (np.maximum(look.salient, look.moving) + self.noticed) / 2

        def belongs(region: np.ndarray) -> bool:
            own = region & ~covered
            if own.sum() <= max(0.5 * region.sum(), 0.03 * size):
                return False
            lively = self.lively[own].mean() >= LIVELY * self.lively.any()
            lasting = own.sum() > 0.1 * size and appeal[own].mean() > COMPANION and lively
            return bool(lasting or np.minimum(look.salient, look.moving)[own].mean() > 0.7)

        for _ in range(3):
            for region in beside((appeal > COMPANION) & ~self.screen, covered, SMALLEST)[:3]:
                readings = self._outline(region, boxed=False)[:1] + self._outline(region)[:1]
                for candidate in sorted(readings, key=lambda reading: -reading.region.sum()):
                    if belongs(candidate.region):
                        found.append(candidate._replace(mask=np.where(covered, 0, candidate.mask)))
                        covered = covered | candidate.region
        return found

    def others(self) -> list[Candidate]:
        """What stands apart on a screen; then the rest, by interest, steadiness and wholeness."""
        standing = blobs(~self.screen, SMALLEST / 2) if self.setups else []
        apart = [
            Candidate(from_cover(cv2.GaussianBlur(part.astype(np.float32), (0, 0), 0.7)), 1)
            for part in standing
        ]
        noticed = [
            blob for cue in (self.look.salient, self.look.moving) for blob in blobs(cue > 0.3, SMALLEST)[:3]
        ]
        found = [candidate for region in noticed for candidate in self._outline(region)]
        for region in _distinct(self.proposals, 0.3, OUTLINED):
            found += self._outline(region)[:1] + self._outline(region, boxed=False)[:1]

        def worth(candidate: Candidate) -> float:
            region = candidate.region
            appeal = 0.3 + self.interest[region].mean() + 0.3 * self.steadiness(region)
            return candidate.quality**2 * appeal * min(region.mean(), 0.1) ** 0.4

        return apart + sorted(found, key=worth, reverse=True)

    def steadiness(self, region: np.ndarray) -> float:
        """How much of a region's colouring draws the eye on the sampled frames."""
        return float(np.minimum(palette(self.look.picture, region) ** 2, 4 * self.palettes**2).sum(1).mean())

    def _outline(self, region: np.ndarray, boxed: bool = True) -> list[Candidate]:
        """SAM's two wider readings of a rough region."""
        prompt = Prompt([heart(region)], corners=corners(region) if boxed else ())
        guesses = self.follower.networks.sam.outline(self.follower.see(self.look.frame), prompt)[::2]
        return [candidate for candidate in map(_without_specks, guesses) if self._is_thing(candidate.region)]

    def _is_thing(self, region: np.ndarray) -> bool:
        return bool(SMALLEST < region.mean() < LARGEST and share_within(region, self.screen) < 0.5)

    def _screen(self, look: Attention) -> np.ndarray:
        return screen_at(look.picture, look.frame, self.setups)


def _interest(look: Attention) -> np.ndarray:
    """0..1. Motion counts as far as anything moves."""
    weight = 0.5 * min(1, float((look.moving > 0.5).mean()) / (2 * SMALLEST))
    return (1 - weight) * look.salient + weight * look.moving


def _by_colour(looks: list[Attention], cues: list[np.ndarray], look: Attention) -> np.ndarray:
    """For each pixel of `look`, the mean of a cue over all pixels of its colour on all the samples."""
    bins = colour_bins(np.stack([each.picture for each in looks]), 12).ravel()
    means = np.bincount(bins, np.ravel(cues)) / (np.bincount(bins) + 1)
    return cv2.blur(means[colour_bins(look.picture, 12)], (5, 5))


def _without_specks(guess: Guess) -> Candidate:
    region = guess.logits > 0
    solid = np.any([region & False, *blobs(region, 0.03 * region.mean())], 0)
    return Candidate(to_levels(np.where(grown(solid, 2), guess.logits, -SURE)), guess.quality)


def _joined(winners: list[Candidate], new: Candidate) -> list[Candidate]:
    """Objects that overlap are followed as one."""
    for index, old in enumerate(winners):
        if max(share_within(old.region, new.region), share_within(new.region, old.region)) > 0.3:
            return [
                *winners[:index],
                old._replace(mask=np.maximum(old.mask, new.mask)),
                *winners[index + 1 :],
            ]
    return [*winners, new]


def _distinct(regions: list[np.ndarray], most: float, count: int) -> list[np.ndarray]:
    kept: list[np.ndarray] = []
    for region in regions:
        if len(kept) < count and all(overlap(region, other) < most for other in kept):
            kept.append(region)
    return kept
