"""A shot's subjects, and the list of what else could be picked."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from matting_core.models.sam import Prompt
from matting_core.ops.masks import from_painted, to_levels
from matting_core.ops.regions import (
    SMALLEST,
    components,
    covers,
    distance_to,
    iou,
    share_within,
    spread_points,
)
from matting_core.screen.setups import Setup
from matting_core.settings import MAX_CANDIDATES
from matting_core.subject.chooser import Candidate, Chooser, distinct, without_specks
from matting_core.subject.track_loss import UNCLEAR
from matting_core.tracking.propagator import Propagator

MEMBER = (0.15, 0.8)  # the least and the most of a group that one of its members is
DISTINCT = 0.6  # two candidates overlap less than this
SEGMENTED = 16  # proposals that are shown to SAM


class Choice(NamedTuple):
    frame: int  # on which the candidates are seen
    masks: list[np.ndarray]  # levels; candidate 1 first
    chosen: list[int]  # from 1
    doubt: str


def choose(
    propagator: Propagator, shot: range, samples: Sequence[int], setups: Sequence[Setup], list_all: bool
) -> Choice:
    """The shot's subjects, followed by its other candidates if `list_all`. The same footage always gives the
    same candidates in the same order."""
    chooser = Chooser(propagator, shot, samples, setups)
    subjects, fit = chooser.subjects()
    listed, others = list(subjects), []
    if list_all:
        apart = [
            each
            for each in _standing(chooser)
            if all(iou(each.region, s.region) < DISTINCT for s in subjects)
        ]
        listed += apart + [member for subject in subjects for member in _members(chooser, subject)]
        others = _others(chooser)
    for most_within in (0.7, 1):  # parts of those before come last
        for other in others:
            pairs = [(other.region, earlier.region) for earlier in listed]
            if all(iou(*pair) < DISTINCT and share_within(*pair) <= most_within for pair in pairs):
                listed.append(other)
    clear = subjects and chooser.is_clear(np.any([subject.region for subject in subjects], 0), fit)
    masks = [candidate.mask for candidate in listed[:MAX_CANDIDATES]]
    chosen = list(range(1, len(subjects) + 1))
    return Choice(chooser.view.frame, masks, chosen, "" if clear else UNCLEAR)


def _members(chooser: Chooser, group: Candidate) -> list[Candidate]:
    """The objects that a mask is made of, such as people who stand together; none if it is one object."""
    found: list[Candidate] = []
    for point in spread_points(group.region, 6):
        if not any(covers(member.region, point) for member in found):
            masks = map(without_specks, chooser.propagator.predict(chooser.view.frame, Prompt([point])))
            parts = [
                mask for mask in masks if MEMBER[0] < share_within(group.region, mask.region) < MEMBER[1]
            ]
            parts = [part for part in parts if all(iou(part.region, each.region) < 0.3 for each in found)]
            found += [max(parts, key=lambda part: part.region.sum())] if parts else []
    if len(found) < 2:
        return []
    nearest = np.argmin([distance_to(member.region) for member in found], 0)
    return [group._replace(mask=np.where(nearest == index, group.mask, 0)) for index in range(len(found))]


def _standing(chooser: Chooser) -> list[Candidate]:
    """The separate objects before a screen."""
    parts = components(~chooser.screen, SMALLEST / 2) if chooser.setups else []
    return [Candidate(to_levels(from_painted(part)), 1) for part in parts]


def _others(chooser: Chooser) -> list[Candidate]:
    """Whatever else could be picked, by interest, quality and size."""
    cues = chooser.view.salient, chooser.view.moving
    attended = [part for cue in cues for part in components(cue > 0.3, SMALLEST)[:3]]
    found = [candidate for region in attended for candidate in chooser.segment(region)]
    for region in distinct(chooser.proposals, 0.3, SEGMENTED):
        found += chooser.segment(region)[:1] + chooser.segment(region, boxed=False)[:1]

    def score(candidate: Candidate) -> float:
        region = candidate.region
        attention = 0.3 + chooser.interest[region].mean() + 0.3 * chooser.persistence(region)
        return candidate.quality**2 * attention * min(region.mean(), 0.1) ** 0.4

    return sorted(found, key=score, reverse=True)
