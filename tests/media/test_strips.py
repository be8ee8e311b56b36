"""Work that is done in strips shows no seams."""

import numpy as np
import pytest

from matting_core.composite.blend import over_video
from matting_core.media import strips
from matting_core.media.color import DISPLAY, Encoding, carry_back, to_depth, view
from matting_core.media.excursions import find_excursions
from matting_core.media.yuv import Yuv, from_rgb, to_rgb
from tests.footage import screen_frame, true_alpha

HLG = Encoding("hlg", "bt2020", "bt2020")


@pytest.fixture
def whole_and_in_strips(monkeypatch):
    def both(work):
        whole = work()
        monkeypatch.setattr(strips, "_BYTES", 1)
        return whole, work()

    return both


def noise(shape, step=(2, 2), siting=(0.0, 0.5)):
    rng, reduced = np.random.default_rng(0), -(-np.array(shape) // step)
    planes = [rng.integers(0, 256, size, np.uint8) for size in (shape, reduced, reduced)]
    return Yuv(planes, Encoding(siting=siting))


@pytest.mark.parametrize("shape", [(40, 12), (33, 7), (17, 1)])
@pytest.mark.parametrize("step", [(1, 1), (1, 2), (2, 2), (4, 4)])
@pytest.mark.parametrize("siting", [(0.0, 0.0), (0.5, 1.0)])
def test_chroma_is_interpolated_across_strips(whole_and_in_strips, shape, step, siting):
    whole, parted = whole_and_in_strips(lambda: to_rgb(noise(shape, step, siting), deep=True))
    assert abs(parted - whole).max() < 1e-5


@pytest.mark.parametrize(("dtype", "encoding"), [(np.uint8, DISPLAY), (np.float32, HLG)])
def test_a_composite(whole_and_in_strips, dtype, encoding):
    layers = screen_frame(0), true_alpha(0), np.asarray(noise((96, 160)))
    front, alpha, back = (to_depth(layer, dtype) for layer in layers)
    whole, parted = whole_and_in_strips(lambda: over_video(front, alpha, back, from_rgb(back, encoding)))
    for one, other in zip(whole.planes, parted.planes, strict=True):
        assert abs(one.astype(int) - other).max() <= (dtype == np.float32)


def test_excursions_keep_their_places(whole_and_in_strips):
    coded = noise((96, 160))
    whole, parted = whole_and_in_strips(lambda: find_excursions(coded, np.asarray(coded), true_alpha(0)))
    assert len(whole.x) > 100 and all(map(np.array_equal, whole, parted))


def test_only_what_is_seen_and_changed_is_carried_back(whole_and_in_strips):
    frame, alpha = to_rgb(noise((96, 157)), deep=True), to_depth(true_alpha(0)[:, :157], np.float32)
    before, changed = view(frame, HLG), np.random.default_rng(0).random(alpha.shape) < 0.1
    after = np.where(changed[..., None], np.float32(0.5), before)
    whole, parted = whole_and_in_strips(lambda: carry_back(frame, before, after, alpha, HLG))
    assert abs(parted - whole).max() < 1e-3
    assert np.array_equal((parted != frame).any(2), changed & (alpha > 0))
