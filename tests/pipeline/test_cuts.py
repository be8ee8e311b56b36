import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from matting_core.pipeline.cuts import find_cuts
from tests.outdoors import BLUE, RED, scene

VIEWS = [scene((colours, (60 + 30 * seed, 70)), seed=seed) for seed, colours in enumerate([RED, BLUE] * 2)]


def pan(view, frames, speed=2):
    return [np.roll(view, speed * frame, 1) for frame in range(frames)]


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(1, 9), st.lists(st.integers(3, 9), max_size=2), st.integers(1, 9))
def test_every_cut_is_found_on_its_frame(first, middle, last):
    lengths = [first, *middle, last]
    frames = [frame for view, length in zip(VIEWS, lengths, strict=False) for frame in pan(view, length)]
    assert list(find_cuts(frames)) == np.cumsum(lengths)[:-1].tolist()


def test_a_flash_a_jolt_and_a_fast_pan_are_no_cuts():
    flash = pan(VIEWS[0], 9)
    flash[4] = (flash[4] * 0.8 + 90).clip(0, 255).astype(np.uint8)
    jolt = [VIEWS[0]] * 4 + [np.roll(VIEWS[0], 9, 1)] * 4
    for frames in (flash, jolt, pan(VIEWS[0], 9, speed=25), VIEWS[:1]):
        assert not list(find_cuts(frames))
