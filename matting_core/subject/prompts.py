"""The mask of the object that a box, a point or a not-point means."""

from collections.abc import Sequence

import numpy as np

from matting_core.models.sam import SURE, MaskPrediction, Prompt
from matting_core.ops.masks import to_levels, to_region
from matting_core.ops.regions import (
    Position,
    components,
    corners,
    covers,
    dilated,
    joined_to,
    share_within,
    spread_points,
)
from matting_core.subject.attention import saliency_at
from matting_core.tracking.propagator import Propagator

UNSURE = 0.7  # SAM's expected quality
SLIVER = 0.2  # of a salient region: a smaller mask is a detail such as a button, not one person of a group
BLURRED = 0.4  # a mask's undecided pixels, over its area
WHOLE = 0.8  # a mask that covers this much of an object holds all of it
GROWTH = 1.5  # the most that completing an object multiplies its area by


def mask_in_box(
    propagator: Propagator, frame: int, box: Sequence[Position], inside: Sequence[Position]
) -> np.ndarray:
    """The levels of SAM's widest mask for a box that is not empty."""
    predictions = propagator.predict(frame, Prompt(inside, corners=box))
    return to_levels(max(predictions, key=lambda prediction: bool(prediction.logits.max() > 0)).logits)


def mask_at_point(
    propagator: Propagator, frame: int, point: Position, kept: Sequence[np.ndarray]
) -> np.ndarray:
    """The levels of the widest object at a point that does not swallow any of the `kept` regions: a second
    person and not the pair, a leg and not all who stand near it. Where SAM is unsure of its extent, saliency
    gives a box."""
    predictions = propagator.predict(frame, Prompt([point]))

    def spares_kept(region: np.ndarray) -> bool:
        return all(share_within(old, region) < WHOLE for old in kept)

    apart = [prediction for prediction in predictions if spares_kept(prediction.logits > 0)]
    prediction = _widest(apart) if apart else min(predictions, key=_area)
    for component in filter(spares_kept, _components_at(saliency_at(propagator, frame) > 0.5, point)):
        if prediction.quality < UNSURE or _area(prediction) < SLIVER * component.sum():
            return mask_in_box(propagator, frame, corners(component), [point])
    return to_levels((_part_at(prediction, point, []) if kept else prediction).logits)


def whole_object(propagator: Propagator, frame: int, mask: np.ndarray) -> np.ndarray:
    """A mask's levels, with whatever SAM adds to it when given points all over it and no box."""
    region = to_region(mask)
    for prediction in propagator.predict(frame, Prompt(spread_points(region, 4))):
        found = prediction.logits > 0
        if (
            prediction.quality > UNSURE
            and share_within(region, found) > WHOLE
            and found.sum() < GROWTH * region.sum()
        ):
            mask = np.maximum(mask, to_levels(prediction.logits) * dilated(joined_to(found, region), 2))
    return mask


def mask_at_not_point(
    propagator: Propagator,
    frame: int,
    point: Position,
    wanted: Sequence[Position],
    subject: np.ndarray | None,
    screen: np.ndarray | None,
) -> np.ndarray | None:
    """The levels of the widest object at a not-point, short of the subject; None if there is none. One that
    lies beside the subject takes nothing from it."""
    predictions = propagator.predict(frame, Prompt([point]))
    predictions += propagator.predict(frame, Prompt([point], wanted)) if wanted else []
    keyed = [] if screen is None else _components_at(dilated(~screen, 1), point)
    if screen is not None and not keyed:  # it is bare screen, or something too thin to show here
        predictions = [prediction for prediction in predictions if _area(prediction) < 0.02 * screen.size]
    parts = [_part_at(prediction, point, keyed) for prediction in predictions]

    def spares_subject(region: np.ndarray) -> bool:
        spares = subject is None or share_within(subject, region) < WHOLE
        return bool(region.any() and spares and not any(covers(region, place) for place in wanted))

    parts = [part for part in parts if spares_subject(part.logits > 0)]
    if not parts:
        return None
    logits = _widest(parts).logits
    return to_levels(
        logits if subject is None or covers(subject, point) else np.where(subject, -SURE, logits)
    )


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
