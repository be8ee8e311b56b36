import cv2
import numpy as np
import pytest

from matting_core.matte.engine import MattingEngine
from matting_core.matte.natural_matter import MaskedFrame
from tests.outdoors import BLUE, RED, disc, overlaps, scene


def logits(region):
    return 16 * cv2.GaussianBlur(np.float32(region), (0, 0), 2) - 8


@pytest.fixture(scope="module")
def matter():
    return MattingEngine(device="cpu").natural


@pytest.mark.parametrize("shift", [(4, 0), (0, -4), (-3, 3)])
@pytest.mark.parametrize("quality", ["fast", "best"])
def test_a_mask_that_is_out_of_place_is_moved_onto_the_subject(shift, quality):
    given, truth = disc(np.add((120, 70), shift)), disc((120, 70))
    matte = MattingEngine(quality, "cpu").natural.matte(scene((RED, (120, 70))), logits(given))
    assert overlaps(given, truth) < 0.83 and overlaps(matte.alpha.numpy() > 127, truth) > 0.96


@pytest.mark.parametrize("factor", [1, 3, 5, 9, 14])
def test_the_subject_is_solid_and_keeps_its_colour_at_every_size(matter, factor):
    frame = cv2.resize(scene((RED, (120, 70))), None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
    matte = matter.matte(frame, logits(disc((120, 70))))
    depth = cv2.resize(logits(disc((120, 70))), frame.shape[1::-1])
    alpha, inside = matte.alpha.numpy(), depth > 7.5
    assert alpha[inside].min() == 255 and alpha[depth < -7.9].max() == 0
    assert np.abs(matte.foreground.numpy()[inside] - frame[inside].astype(int)).mean() < 0.1
    trimap = matte.trimap().numpy()
    assert (trimap == alpha)[trimap != 128].all() and (trimap == 128).mean() < 0.1


@pytest.mark.parametrize("excluded", [False, True])
def test_a_neighbour_that_touches_the_subject_stays_out(matter, excluded):
    near, far = disc((100, 70)), disc((146, 76)) & ~disc((100, 70))
    frame = scene((BLUE, (146, 76)), (RED, (100, 70)))
    alpha = matter.matte(frame, logits(near), logits(far) if excluded else None).alpha.numpy()
    assert alpha[far].mean() < 0.02 * 255 and alpha[near].mean() > 0.96 * 255


def test_a_mask_is_trusted_deep_inside_although_the_tracker_wavers_there(matter):
    frame = cv2.resize(scene(), None, fx=3, fy=3)  # the subject looks just like its background
    mask = np.full((144, 256), -8, np.float32)
    mask[30:, 60:] = 0.6
    assert matter.matte(frame, mask).alpha[200:, 300:].min() == 255


def test_a_small_fast_ball_is_whole_on_every_frame(matter):
    path = [(30 + 45 * index, 70) for index in range(5)]
    mattes = matter.mattes(MaskedFrame(scene((RED, at)), logits(disc(at))) for at in path)
    found = np.array([matte.alpha.numpy() > 127 for matte in mattes])
    assert overlaps(found, np.array(list(map(disc, path)))).min() > 0.96
