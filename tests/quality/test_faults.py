from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matting_core.quality.faults import KINDS, FaultMeter, stretches
from tests import footage


def flagged(change):
    """The kinds flagged on a swaying subject, whose matte `change` spoils on one frame."""
    meter, kinds = FaultMeter(), set()
    for index in range(6):
        alpha = footage.true_alpha(index)
        change(alpha, index == 3)
        scores = meter.measure(footage.screen_frame(index), alpha)
        kinds |= {kind for kind, score in zip(KINDS, scores, strict=True) if score >= 1}
    return kinds


@pytest.mark.parametrize(
    ("area", "value", "always", "kinds"),
    [
        (np.s_[:0], 0, True, set()),
        (np.s_[:], 0, True, {"empty"}),  # nobody in the shot
        (np.s_[60:75, 50:70], 0, True, set()),  # a gap under an arm
        (np.s_[10:90, 125:155], 255, True, set()),  # a second person
        (np.s_[:30, 120:], 20, True, {"haze"}),
        (np.s_[60:70, 50:70], 180, True, {"holes"}),
        (np.s_[60:75, 50:70], 0, False, {"flicker"}),
        (np.s_[5:12, 140:147], 255, True, {"loose objects"}),
    ],
)
def test_each_fault_raises_its_own_flag_and_a_true_matte_none(area, value, always, kinds):
    def change(alpha, now):
        if always or now:
            alpha[area] = value

    assert flagged(change) == kinds


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(0, 3), max_size=30), st.integers(1, 4))
def test_stretches_cover_exactly_the_flagged_frames(scores, gap):
    found = list(stretches(np.array(scores), gap))
    for frame, score in enumerate(scores):
        assert score < 1 or sum(first <= frame <= last for first, last, _ in found) == 1
    for first, last, worst in found:
        assert min(scores[first], scores[last]) >= 1 and scores[worst] == max(scores[first : last + 1])
    assert all(later[0] - earlier[1] > gap for earlier, later in pairwise(found))
