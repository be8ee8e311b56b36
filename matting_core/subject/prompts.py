"""The mask of the object that a box, a point or a not-point means."""

from collections.abc import Sequence

import numpy as np

from matting_core.models.sam import SURE, MaskPrediction, Prompt
from matting_core.ops.masks import to_levels
from matting_core.ops.regions import Position, components, corners, covers, dilated, share_within
from matting_core.subject.attention import saliency_at
from matting_core.tracking.propagator import Propagator

UNSURE = 0.7  # SAM's expected quality
SLIVER = 0.2  # of a salient region: a smaller mask is a detail such as a button, not one person of a group
BLURRED = 0.4  # a mask's undecided pixels, over its area
NEAR = 12  # pixels of a mask: a key may keep what lies this near the subject


def mask_in_box(
    propagator: Propagator,
    frame: int,
    box: Sequence[Position],
    inside: Sequence[Position],
    outside: Sequence[Position],
) -> np.ndarray:
    """The levels of SAM's widest mask for a box that is not empty."""
    predictions = propagator.predict(frame, Prompt(inside, outside, box))
    return to_levels(max(predictions, key=lambda prediction: bool(prediction.logits.max() > 0)).logits)


def mask_at_point(
    propagator: Propagator, frame: int, point: Position, outside: Sequence[Position]
) -> np.ndarray:
    """The levels of the whole object at a point. Where SAM is unsure of its extent, saliency gives a box."""
    prediction = _widest(propagator.predict(frame, Prompt([point], outside)))
    for component in _components_at(saliency_at(propagator, frame) > 0.5, point):
        partial = prediction.quality < UNSURE or _area(prediction) < SLIVER * component.sum()
        if partial and not any(covers(component, place) for place in outside):
            return mask_in_box(propagator, frame, corners(component), [point], outside)
    return to_levels(prediction.logits)


def mask_at_not_point(
    propagator: Propagator,
    frame: int,
    point: Position,
    wanted: Sequence[Position],
    subject: np.ndarray | None,
    screen: np.ndarray | None,
) -> np.ndarray | None:
    """The levels of the widest object at a not-point, short of the subject; None if nothing there is kept."""
    if subject is not None and not covers(subject if screen is None else dilated(subject, NEAR), point):
        return None
    predictions = propagator.predict(frame, Prompt([point], wanted))
    keyed = [] if screen is None else _components_at(dilated(~screen, 1), point)
    if screen is not None and not keyed:  # it is bare screen, or something too thin to show here
        predictions = [prediction for prediction in predictions if _area(prediction) < 0.02 * screen.size]
    parts = [_part_at(prediction, point, keyed) for prediction in predictions]

    def spares_subject(region: np.ndarray) -> bool:
        spares = subject is None or share_within(subject, region) < 0.8
        return bool(region.any() and spares and not any(covers(region, place) for place in wanted))

    parts = [part for part in parts if spares_subject(part.logits > 0)]
    return to_levels(_widest(parts).logits) if parts else None


def _widest(predictions: list[MaskPrediction]) -> MaskPrediction:
    """The largest of the masks that have crisp edges or a high score. SAM's score alone favours details."""
    good = 0.6 * max(prediction.quality for prediction in predictions)
    sound = (p for p in predictions if p.quality >= good or (np.abs(p.logits) < 1).sum() < BLURRED * _area(p))
    return max(sound, key=_area)


def _part_at(prediction: MaskPrediction, point: Position, keyed: list[np.ndarray]) -> MaskPrediction:
    """The part of a mask that is connected to the point, and lies within the `keyed` regions."""
    region = dilated(np.all([prediction.logits > 0, *keyed], 0), 2)
    joined = np.any([region & False, *_components_at(region, point)], 0)
    return prediction._replace(logits=np.where(joined, prediction.logits, -SURE))


def _components_at(region: np.ndarray, point: Position) -> list[np.ndarray]:
    return [part for part in components(region, 0) if covers(part, point)]


def _area(prediction: MaskPrediction) -> int:
    return int(np.count_nonzero(prediction.logits > 0))
