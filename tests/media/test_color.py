import numpy as np
import pytest

from matting_core.media.color import DISPLAY, Encoding, carry_back, convert, to_float, to_linear, view
from matting_core.media.curves import CURVES, gamut_matrix
from tests.footage import screen_frame

# The code value of 18% grey, from each curve's specification (ITU-R BT.2408 for HLG and PQ).
GREY = {
    "slog3": 420 / 1023, "vlog": 433 / 1023, "logc3": 400 / 1023, "logc4": 0.2784, "clog3": 0.3434,
    "flog": 470 / 1023, "nlog": 372 / 1023, "dlog": 408 / 1023, "applelog": 0.4883, "cineon": 468 / 1023,
}  # fmt: skip


def light(code, transfer):
    return to_linear(np.full((1, 1, 3), code, np.float32), Encoding(transfer))[0, 0, 0]


@pytest.mark.parametrize("transfer", GREY)
def test_mid_grey_of_each_log_curve(transfer):
    assert light(GREY[transfer], transfer) == pytest.approx(0.18, abs=0.003)


@pytest.mark.parametrize(("transfer", "white"), [("hlg", 0.75), ("pq", 0.5807)])
def test_hdr_reference_white(transfer, white):
    assert light(white, transfer) == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("transfer", GREY)
def test_the_pieces_of_a_log_curve_meet(transfer):
    steps = np.diff(CURVES[transfer][0](np.linspace(0.01, 0.5, 2000)))
    assert steps.min() > -3e-4 and abs(np.diff(steps)).max() < 8e-4


def test_the_gamut_matrix_is_that_of_bt2087():
    assert gamut_matrix("bt709", "bt2020")[0] == pytest.approx([0.6274, 0.3293, 0.0433], abs=1e-4)


@pytest.mark.parametrize("transfer", CURVES)
def test_a_view_looks_like_video_and_only_its_changes_come_back(transfer):
    encoding, shown = Encoding(transfer, CURVES[transfer][1]), to_float(screen_frame(0))
    frame = convert(shown, DISPLAY, encoding)
    frame[0, 0] = 1
    before = view(frame, encoding)
    assert before.max() <= 1 and abs(before - shown)[1:].max() < 1 / 255
    after = before.copy()
    after[50:] = (0.5, 0.4, 0.3)
    result = carry_back(frame, before, after, np.ones(frame.shape[:2], np.float32), encoding)
    assert np.array_equal(result[:50], frame[:50])
    assert abs(view(result, encoding) - after).max() < 1 / 255
