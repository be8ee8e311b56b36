from fractions import Fraction

import numpy as np
import pytest

from matting_core.media.timecode import advance

NTSC = Fraction(30000, 1001)


@pytest.mark.parametrize(
    ("start", "frames", "rate", "end"),
    [
        ("23:59:59:24", 1, 25, "00:00:00:00"),
        ("00:00:59:29", 1, NTSC, "00:01:00:00"),
        ("00:00:59;29", 1, NTSC, "00:01:00;02"),
        ("00:09:59;29", 1, NTSC, "00:10:00;00"),
        ("00:00:00;00", 107892, NTSC, "01:00:00;00"),
        ("00:00:59;59", 1, 2 * NTSC, "00:01:00;04"),
    ],
)
def test_known_steps(start, frames, rate, end):
    assert advance(start, frames, Fraction(rate)) == end


def test_two_steps_equal_their_sum():
    for one, other in np.random.default_rng(0).integers(0, 200_000, (300, 2)).tolist():
        assert advance(advance("01:02:03;04", one, NTSC), other, NTSC) == advance(
            "01:02:03;04", one + other, NTSC
        )
