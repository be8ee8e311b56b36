import cv2
import numpy as np
import pytest

from matting_core.matte.engine import MattingEngine
from matting_core.matte.natural.matter import STRIDE, NaturalMatter
from matting_core.ops.masks import to_mask_size
from tests.outdoors import BLUE, RED, disc, ground, overlaps, scene


@pytest.fixture
def solved(monkeypatch):
    """The pictures that reach the matting network."""
    seen, sketch = [], NaturalMatter._solve
    monkeypatch.setattr(
        NaturalMatter, "_solve", lambda self, *view: seen.append(view[0]) or sketch(self, *view)
    )
    return seen


def roll(places, first=0, workers=1, quality="fast"):
    """Alphas and true masks of frames with these balls on them."""
    frames = [scene(*zip((RED, BLUE), centres, strict=False)) for centres in places]
    truths = np.array([np.any([disc(centre) for centre in centres], 0) for centres in places])
    masks = [to_mask_size(16 * np.float32(truth) - 8) for truth in truths]
    mattes = MattingEngine(quality=quality, device="cpu").natural.mattes(frames, masks, first, workers)
    return np.array([matte.alpha.numpy() for matte in mattes]), truths


def test_a_subject_that_only_moves_is_solved_on_few_frames_and_is_as_true_on_the_others(solved):
    alphas, truths = roll([[(60 + 2 * index, 70)] for index in range(2 * STRIDE + 1)])
    assert len(solved) == 3
    errors = np.abs(alphas / 255 - truths).mean((1, 2))
    assert errors.max() < 1.5 * errors[::STRIDE].max() < 0.01


@pytest.mark.parametrize("frame", [1, 2, 3])
def test_what_shows_on_one_frame_alone_is_kept_there_and_nowhere_else(frame):
    alphas, truths = roll([[(60, 70), *[(180, 70)] * (index == frame)] for index in range(STRIDE + 1)])
    assert overlaps(alphas > 127, truths).min() > 0.93


def test_best_solves_every_frame(solved):
    roll([[(60, 70)]] * 3, quality="best")
    assert len(solved) == 3


def test_a_range_with_its_context_matches_the_whole():
    places = [[(60 + 2 * index, 70 + index % 3)] for index in range(3 * STRIDE + 2)]
    whole = roll(places, workers=2)[0]
    for frame in (STRIDE + 1, 2 * STRIDE):
        part = roll(places[frame - STRIDE : frame + STRIDE + 1], frame - STRIDE)[0]
        assert np.array_equal(part[STRIDE], whole[frame])


def test_a_small_ball_that_flies_past_a_large_subject_is_on_every_frame_and_leaves_no_ghost():
    frames, masks = [], []
    for index in range(STRIDE + 1):
        truth = cv2.circle(np.zeros((360, 640), np.uint8), (170, 180), 150, 1, -1)
        truth = cv2.circle(truth, (400 + 25 * index, 100), 4, 1, -1)
        frames.append(np.where(truth[..., None], np.uint8(RED[1]), cv2.resize(ground(), (640, 360))))
        masks.append(to_mask_size(16 * np.float32(truth) - 8))
    for index, matte in enumerate(MattingEngine(device="cpu").natural.mattes(frames, masks)):
        along = matte.alpha[100, 400 : 400 + 25 * STRIDE + 1 : 25].tolist()
        assert along.pop(index) > 200 and max(along) == 0
