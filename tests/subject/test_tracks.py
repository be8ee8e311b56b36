"""What a not-point takes from the objects that are kept."""

from types import SimpleNamespace

import numpy as np

from matting_core.ops.masks import from_cover, to_region
from matting_core.subject.tracks import Tracks


def block(left, right, bottom=100):
    cover = np.zeros((144, 256), np.float32)
    cover[:bottom, left:right] = 1
    return from_cover(cover)


def two_objects(folder):
    tracks = Tracks(SimpleNamespace(propagate=lambda *_: iter(())), folder, range(1))
    tracks.add(0, block(0, 50))
    tracks.add(0, block(50, 100))
    return tracks


def test_an_object_goes_whole_if_most_of_it_is_dropped(tmp_path):
    (tracks := two_objects(tmp_path)).drop(0, block(0, 50, 80))
    assert np.array_equal(to_region(tracks.masks(0)["kept"]), to_region(block(50, 100)))


def test_dropping_most_of_every_object_leaves_the_rest_of_each(tmp_path):
    (tracks := two_objects(tmp_path)).drop(0, block(0, 100, 80))
    kept = to_region(tracks.masks(0)["kept"])
    assert kept[80:100, :100].all() and kept.sum() == 2000
