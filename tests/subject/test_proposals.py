from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matting_core.subject.proposals.mincuts import Cutter
from matting_core.subject.proposals.poise import DUPLICATE, propose
from matting_core.subject.proposals.superpixels import find_superpixels, merge

Y, X = np.mgrid[:96, :128]
DISC = (X - 30) ** 2 + (Y - 40) ** 2 < 18**2
SHIRT = (abs(X - 90) < 14) & (Y >= 20) & (Y < 50)
TROUSERS = (abs(X - 90) < 14) & (Y >= 50) & (Y < 80)


def scene():
    picture = np.full((96, 128, 3), (70, 130, 80), float)
    picture[DISC], picture[SHIRT], picture[TROUSERS] = (230, 220, 60), (200, 40, 50), (150, 40, 110)
    return np.clip(picture + np.random.default_rng(0).normal(0, 4, picture.shape), 0, 255).astype(np.uint8)


def overlaps(masks, mask):
    return (masks & mask).sum((1, 2)) / (masks | mask).sum((1, 2))


def mottle(seed, height, width, contrast=255):
    coarse = np.random.default_rng(seed).integers(0, contrast + 1, (6, 6, 3), np.uint8)
    return cv2.resize(coarse, (width, height))


@pytest.fixture(scope="module")
def found():
    return propose(scene(), 40)


@pytest.mark.parametrize("thing", [DISC, SHIRT, SHIRT | TROUSERS], ids=["disc", "part", "two colours"])
def test_objects_are_among_the_first_proposals(found, thing):
    assert overlaps(found.members[:10, found.labels], thing).max() > 0.85


def test_an_object_scores_above_a_patch_of_backdrop(found):
    masks = found.members[:, found.labels]
    patches = ~(masks & (DISC | SHIRT | TROUSERS)).any((1, 2))
    assert found.scores[overlaps(masks, DISC).argmax()] > 2 * found.scores[patches].max()
    assert found.scores[0] == found.scores.max()


def test_proposals_are_the_same_on_every_run(found):
    for first, second in zip(found, propose(scene(), 40), strict=True):
        np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("geodesic", [True, False])
def test_cuts_are_nested_and_grow(geodesic):
    graph = find_superpixels(mottle(1, 96, 128))
    seed = np.arange(len(graph.areas)) == graph.labels[48, 64]
    cuts = list(Cutter(graph, geodesic=geodesic).grow(seed))
    assert len(cuts) >= 3
    for inner, outer in pairwise(cuts):
        assert outer[inner].all() and outer.sum() > inner.sum()


def test_the_bias_finds_sizes_between_the_seed_and_the_picture():
    graph = find_superpixels(mottle(2, 96, 128, contrast=25))
    seeds = np.eye(len(graph.areas), dtype=bool)[graph.labels[16::32, 16::32].ravel()]

    def middle_children(geodesic):
        cutter = Cutter(graph, geodesic=geodesic)
        return sum(0.02 < cut[graph.labels].mean() < 0.5 for seed in seeds for cut in cutter.grow(seed))

    assert middle_children(True) > 2 * middle_children(False)


def test_varied_parts_get_more_seeds_than_even_ones():
    picture = np.full((96, 128, 3), 120, np.uint8)
    picture[:, 64:] = np.random.default_rng(3).integers(0, 256, (6, 4, 3)).repeat(16, 0).repeat(16, 1)
    graph = find_superpixels(picture)
    regions = merge(graph, 0.5)[graph.labels]
    assert len(np.unique(regions[:, :56])) == 1
    assert len(np.unique(regions[:, 64:])) >= 20


def check(picture, count):
    labels, members, scores = propose(picture, count)
    assert labels.shape == picture.shape[:2] and labels.dtype == np.int32
    np.testing.assert_array_equal(np.unique(labels), np.arange(members.shape[1]))
    assert members.dtype == bool and 1 <= len(members) <= count
    assert scores.dtype == np.float32 and scores.shape == (len(members),)
    assert ((scores >= 0) & (scores <= 1)).all()
    masks = members[:, labels]
    for index, mask in enumerate(masks):
        assert cv2.connectedComponents(mask.astype(np.uint8))[0] == 2
        assert (overlaps(masks[:index], mask) <= DUPLICATE + 1e-5).all()


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 40), st.integers(0, 255), st.integers(1, 30))
def test_any_picture_gives_distinct_connected_regions(seed, height, width, contrast, count):
    check(mottle(seed, height, width, contrast), count)


@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (2, 64), (64, 2), (48, 64)])
def test_flat_and_tiny_pictures(shape):
    check(np.full((*shape, 3), 90, np.uint8), 50)


@pytest.mark.parametrize(
    ("shape", "dtype", "count"),
    [((8, 8), np.uint8, 5), ((8, 8, 3), float, 5), ((0, 8, 3), np.uint8, 5), ((8, 8, 3), np.uint8, 0)],
)
def test_propose_fails(shape, dtype, count):
    with pytest.raises(ValueError, match="must be"):
        propose(np.zeros(shape, dtype), count)
