"""Choose a shot's subjects as a viewer would."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from matting_core.models.sam import SURE, MaskPrediction, Prompt
from matting_core.ops.masks import from_cover, to_levels, to_logits, to_region
from matting_core.ops.regions import (
    SMALLEST,
    colour_bins,
    colour_histogram,
    components,
    components_outside,
    corners,
    dilated,
    innermost_point,
    iou,
    joined_to,
    share_within,
)
from matting_core.screen.setups import Setup, screen_at
from matting_core.settings import MAX_CANDIDATES
from matting_core.subject.attention import Attention, attention_at
from matting_core.subject.prompts import whole_object
from matting_core.tracking.propagator import Propagator

LARGEST = 0.9  # of the frame
PROPOSALS = 200
GAIN = 0.06  # a further object must explain this much more of the interest
CLEAR = 0.6  # the overlap of the chosen objects with the interest, and their persistence
DISPUTED = 0.05  # of their area: if saliency disagrees about more, someone should check the choice
SECONDARY, MOVING = 0.42, 0.15  # the least attention of a secondary subject, and the least that it moves
# What is surely salient and touches a subject is added to it, if SAM was in doubt there or if it is large.
SURELY_SALIENT, DOUBTFUL, GARMENT = 0.9, -2, 0.08  # a saliency, a logit, and a share of the subject's area
STILL = 0.85  # of an object's pixels: if more are unchanged, it does not move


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
        return to_region(self.mask)


class Chooser:
    """Finds candidates on one of the sampled frames: that whose interest (saliency and motion, in 0..1) is
    largest, nearest to 0 or 1, and closest in colour to the other samples'."""

    def __init__(
        self, propagator: Propagator, shot: range, samples: Sequence[int], setups: Sequence[Setup]
    ) -> None:
        self.propagator, self.setups = propagator, setups
        views = [attention_at(propagator, frame, shot) for frame in samples]
        views = [view._replace(moving=view.moving * CUES.motion) for view in views]
        interests = [_interest(view) * ~self._screen(view) for view in views]
        pairs = zip(views, interests, strict=True)
        self.histograms = np.array([colour_histogram(view.picture, each**2) for view, each in pairs])
        decided = [(each**2).sum() / (each.sum() + SMALLEST * each.size) for each in interests]
        fullness = np.array([(each**2).sum() for each in interests]) ** 0.25  # to have all subjects in view
        best = int(np.argmax(fullness * decided * (self.histograms @ self.histograms.mean(0))))
        self.view, self.interest, self.screen = views[best], interests[best], self._screen(views[best])

        self.attended = _by_colour(views, [np.maximum(v.salient, v.moving) for v in views], self.view)
        self.moving = _by_colour(views, [view.moving for view in views], self.view)

    @cached_property
    def proposals(self) -> list[np.ndarray]:
        """POISE's regions that could be objects, as HxW bool."""
        from matting_core.subject.proposals.poise import propose  # SciPy takes half a second to import

        proposals = propose(self.propagator.proxies[self.view.frame], PROPOSALS)
        labels = cv2.resize(proposals.labels, self.screen.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return [region for members in proposals.members if self._is_object(region := members[labels])]

    def subjects(self) -> tuple[list[Candidate], float]:
        """The objects that together best cover the interest, picked greedily, and their IoU with it."""
        regions = components(self.interest > self.interest.max() / 2, SMALLEST)[:MAX_CANDIDATES]
        if CUES.proposals:
            ranked = sorted(self.proposals, key=lambda region: -iou(region, self.interest))
            regions += distinct(ranked, 0.7, 4)
        pool = [candidate for region in regions for candidate in self.segment(region)]
        weights = [self.persistence(candidate.region) for candidate in pool]
        subjects: list[Candidate] = []
        covered, fit = np.zeros_like(self.screen), 0.0
        while pool and len(subjects) < MAX_CANDIDATES:
            gains = np.array([iou(covered | each.region, self.interest) - fit for each in pool]) * weights
            if gains.max() < (GAIN if subjects else 1e-3):
                break
            subject = pool[int(gains.argmax())]
            covered |= subject.region
            subjects, fit = _joined(subjects, subject), iou(covered, self.interest)
        if not subjects:
            return [], fit
        first, *further = *subjects, *self._secondary(covered)
        further = [each for each in further if not self._is_scenery(each.region)]
        return self._completed([first, *further][:MAX_CANDIDATES]), fit

    def _is_scenery(self, region: np.ndarray) -> bool:
        """Whether it is not salient and only seemed to move."""
        return bool(self.view.salient[region].mean() < 0.5 and self.view.unchanged[region].mean() > STILL)

    def _completed(self, subjects: list[Candidate]) -> list[Candidate]:
        """With the parts that SAM left out because they lay beyond its box, or are of another material."""
        whole: list[Candidate] = []
        for subject in subjects:
            mask = whole_object(self.propagator, self.view.frame, subject.mask)
            others = [other.region for other in (*whole, *subjects[len(whole) + 1 :])]
            taken = np.any([self.screen, *others], 0)
            salient = (self.view.salient > SURELY_SALIENT) & ~taken
            added = salient & (to_logits(mask) > DOUBTFUL)
            for part in components_outside(salient, subject.region, GARMENT * subject.region.mean()):
                added |= dilated(part, 2) & salient
            added &= joined_to(added | subject.region, subject.region)
            mask = np.maximum(mask, from_cover(self.view.salient) * added)
            whole.append(subject._replace(mask=np.where(taken, subject.mask, mask)))
        return whole

    def _secondary(self, covered: np.ndarray) -> list[Candidate]:
        """Further subjects outside `covered`: those that are fairly salient and move all through the shot,
        such as dancers further back, and small ones that are very salient and moving, such as a ball."""
        view, size, found = self.view, covered.sum(), []
        attention = (np.maximum(view.salient, view.moving) + self.attended) / 2

        def belongs(region: np.ndarray) -> bool:
            own = region & ~covered
            if own.sum() <= max(0.5 * region.sum(), 0.03 * size):
                return False
            moving = self.moving[own].mean() >= MOVING * self.moving.any()
            lasting = own.sum() > 0.1 * size and attention[own].mean() > SECONDARY and moving
            return bool(lasting or np.minimum(view.salient, view.moving)[own].mean() > 0.7)

        for _ in range(3):
            for region in components_outside((attention > SECONDARY) & ~self.screen, covered, SMALLEST)[:3]:
                masks = self.segment(region, boxed=False)[:1] + self.segment(region)[:1]
                for candidate in sorted(masks, key=lambda mask: -mask.region.sum()):
                    if belongs(candidate.region):
                        found.append(candidate._replace(mask=np.where(covered, 0, candidate.mask)))
                        covered = covered | candidate.region
        return found

    def is_clear(self, chosen: np.ndarray, fit: float) -> bool:
        """Whether the chosen region fits the interest and lasts, and saliency agrees with it."""
        salient, least = self.view.salient * ~self.screen, SMALLEST / 4
        missed = components_outside(salient > 0.5, chosen, least)
        added = components_outside(salient < 0.3, ~chosen, least)
        disputed = sum(part.sum() for part in missed + added) / chosen.sum()
        return min(fit, self.persistence(chosen)) >= CLEAR and disputed < DISPUTED

    def persistence(self, region: np.ndarray) -> float:
        """0..1: the share of a region's colours that are of interest on the sampled frames, on average."""
        colours = colour_histogram(self.view.picture, region)
        return float(np.minimum(colours**2, 4 * self.histograms**2).sum(1).mean())

    def segment(self, region: np.ndarray, boxed: bool = True) -> list[Candidate]:
        """The widest and the narrowest of SAM's masks for a rough region, if they could be objects."""
        prompt = Prompt([innermost_point(region)], corners=corners(region) if boxed else ())
        candidates = map(without_specks, self.propagator.predict(self.view.frame, prompt)[::2])
        return [candidate for candidate in candidates if self._is_object(candidate.region)]

    def _is_object(self, region: np.ndarray) -> bool:
        return bool(SMALLEST < region.mean() < LARGEST and share_within(region, self.screen) < 0.5)

    def _screen(self, view: Attention) -> np.ndarray:
        return screen_at(view.picture, view.frame, self.setups)


def _interest(view: Attention) -> np.ndarray:
    """HxW in 0..1: saliency mixed with motion, which has up to half the weight if anything moves."""
    weight = 0.5 * min(1, float((view.moving > 0.5).mean()) / (2 * SMALLEST))
    return (1 - weight) * view.salient + weight * view.moving


def _by_colour(views: list[Attention], cues: list[np.ndarray], view: Attention) -> np.ndarray:
    """For each pixel of `view`, the mean of a cue over all pixels of its colour on all the samples."""
    bins = colour_bins(np.stack([each.picture for each in views]), 12).ravel()
    means = np.bincount(bins, np.ravel(cues)) / (np.bincount(bins) + 1)
    return cv2.blur(means[colour_bins(view.picture, 12)], (5, 5))


def without_specks(prediction: MaskPrediction) -> Candidate:
    region = prediction.logits > 0
    solid = np.any([region & False, *components(region, 0.03 * region.mean())], 0)
    return Candidate(to_levels(np.where(dilated(solid, 2), prediction.logits, -SURE)), prediction.quality)


def _joined(subjects: list[Candidate], new: Candidate) -> list[Candidate]:
    """`subjects` with `new` added, or merged into the first that it overlaps."""
    for index, old in enumerate(subjects):
        if max(share_within(old.region, new.region), share_within(new.region, old.region)) > 0.3:
            merged = old._replace(mask=np.maximum(old.mask, new.mask))
            return [*subjects[:index], merged, *subjects[index + 1 :]]
    return [*subjects, new]


def distinct(regions: list[np.ndarray], most: float, count: int) -> list[np.ndarray]:
    """The first `count` regions whose IoU with each earlier one is below `most`."""
    kept: list[np.ndarray] = []
    for region in regions:
        if len(kept) < count and all(iou(region, other) < most for other in kept):
            kept.append(region)
    return kept
