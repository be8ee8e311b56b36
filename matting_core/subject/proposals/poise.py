"""Regions of a picture that could be objects, after POISE (Humayun, Li and Rehg, ICCV 2015)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from matting_core.subject.proposals.mincuts import FRAME, Cutter, capacities
from matting_core.subject.proposals.superpixels import Superpixels, find_superpixels, merge

TOLERANCES = (2.0, 1.0, 0.5, 0.25, 0.0)  # of the merges that give seeds, coarse to fine
SURPLUS = 1.25  # cuts made for each proposal asked for
SPARE = 100  # and cuts on top, so that a few proposals are still the pick of many
DUPLICATE = 0.9  # intersection over union
VARIETY = 1.5  # the power of (1 - overlap with an earlier proposal) that discounts a score


class Proposals(NamedTuple):
    """K regions made of S superpixels; region k is the mask `members[k][labels]`."""

    labels: np.ndarray  # HxW int32
    members: np.ndarray  # KxS bool
    scores: np.ndarray  # K float32 in 0..1, how object-like


def propose(picture: np.ndarray, count: int = 1000, *, geodesic: bool = True) -> Proposals:
    """Up to `count` distinct regions of a uint8 RGB picture; any prefix of them is a good, varied subset.

    `geodesic=False` leaves the bias out of the cuts, to measure what it gives.
    """
    if picture.dtype != np.uint8 or picture.ndim != 3 or picture.shape[2] != 3 or not picture.size:
        raise ValueError(f"picture must be HxWx3 uint8, not {picture.dtype} of shape {picture.shape}")
    if count < 1:
        raise ValueError(f"count must be at least 1, not {count}")
    graph = find_superpixels(picture)
    members = _pool(graph, SURPLUS * count + SPARE, geodesic)
    scores = _objectness(graph, members)
    chosen = _select(graph, members, scores, count)
    return Proposals(graph.labels, members[chosen], scores[chosen])


def _seeds(graph: Superpixels) -> Iterator[np.ndarray]:
    """Merged regions as S bool, from the coarsest merge to the finest, and the largest of each first."""
    for tolerance in TOLERANCES:
        regions = merge(graph, tolerance)
        for region in np.argsort(-np.bincount(regions, graph.areas), kind="stable"):
            yield regions == region


def _pool(graph: Superpixels, wanted: float, geodesic: bool) -> np.ndarray:
    """Different cuts, a row each, from one seed after another until there are enough."""
    cutter = Cutter(graph, geodesic=geodesic)
    cuts: dict[bytes, np.ndarray] = {}
    for seed in _seeds(graph):
        if seed.tobytes() in cuts:
            continue
        for cut in cutter.grow(seed):
            # Growth from a cut that another seed has reached would mostly repeat that seed's.
            if cut.tobytes() in cuts:
                break
            cuts[cut.tobytes()] = cut
        if len(cuts) >= wanted:
            break
    return np.stack(list(cuts.values()))


def _objectness(graph: Superpixels, members: np.ndarray) -> np.ndarray:
    """High for a region that is cheap to cut out for its size, large, and clear of the picture's edge.

    The weights are a logistic fit to the squared overlap with the objects of DUTS-TR.
    """
    one, other = (members[:, side] for side in graph.pairs)
    capacity, length = ((one ^ other) @ np.stack([capacities(graph), graph.lengths], 1, dtype=np.float32)).T
    areas, framed = members @ graph.areas, members @ graph.frame
    ease = np.sqrt(areas) / (capacity + FRAME * framed)
    odds = ease * (areas / graph.labels.size) ** 0.64 * np.exp(-2.6 - 4 * framed / (length + framed))
    return (odds / (1 + odds)).astype(np.float32)


def _select(graph: Superpixels, members: np.ndarray, scores: np.ndarray, count: int) -> list[int]:
    """Rows in order of score, discounted by overlap with those before them, without near-duplicates."""
    weighted = members * np.sqrt(graph.areas, dtype=np.float32)
    shared = weighted @ weighted.T
    areas = shared.diagonal()
    merits = scores.copy()
    chosen: list[int] = []
    while len(chosen) < count and np.isfinite(merits.max()):
        best = int(merits.argmax())
        chosen.append(best)
        overlaps = np.minimum(shared[best] / (areas + areas[best] - shared[best]), 1)
        merits = np.minimum(
            merits, np.where(overlaps > DUPLICATE, -np.inf, scores * (1 - overlaps) ** VARIETY)
        )
    return chosen
