"""The shipped networks on screen frames."""

import cv2
import numpy as np
import pytest
import torch

from matting_core.errors import InputError
from matting_core.matte.engine import MattingEngine
from matting_core.ops import batches
from matting_core.ops.regions import dilated
from tests.studio import BLUE, CHEST, GAP, GREEN, HAIR, PALE, YELLOW, clutter, key, person, setups_of, shoot

both = pytest.mark.parametrize("quality", ["fast", "best"])


def alphas(mattes):
    return np.stack([matte.alpha.numpy() for matte in mattes]) / 255


@both
@pytest.mark.parametrize("screen", [GREEN, BLUE, PALE, YELLOW])
def test_any_screen_goes_with_its_shadow_and_leaves_hair_and_gap(quality, screen):
    frame, truth = shoot(screen, shadow=0.35)
    (alpha,) = alphas(key([frame], quality))
    assert np.abs(alpha - truth).mean() < 0.004
    assert (alpha[:, :100] == 0).all() and (alpha[CHEST] == 1).all() and alpha[GAP].max() < 0.05
    assert alpha[HAIR].sum() == pytest.approx(truth[HAIR].sum(), rel=0.22)


@both
@pytest.mark.parametrize("shirt", [(35, 120, 105), (235, 205, 40), (15, 15, 18)])
def test_clothes_stay_solid_and_keep_their_colour(quality, shirt):
    frame, _ = shoot((85, 205, 60), shirt=shirt)
    (matte,) = key([frame], quality)
    assert matte.alpha[CHEST].min() == 255
    assert np.abs(matte.foreground.numpy().astype(int) - frame)[CHEST].mean() < 3


@both
def test_spill_is_removed_as_far_as_asked(quality):
    frame, truth = shoot(spill=0.5)
    clean, rim = person()[0], (truth == 1) & (np.abs(frame.astype(int) - shoot()[0])[..., 1] > 10)
    none, half, whole = (
        (key([frame], quality, despill=d)[0].foreground.numpy() - clean)[rim, 1].mean() for d in (0, 0.5, 1)
    )
    assert none > 19 and 0 <= whole < 0.57 * none
    assert half == pytest.approx((none + whole) / 2, abs=0.5)


@both
def test_a_still_subject_has_a_stiller_edge_than_its_frames_alone(quality):
    frames = [shoot(seed=seed, grain=4)[0] for seed in range(5)]
    alone, together = alphas([key([frame], quality)[0] for frame in frames]), alphas(key(frames, quality))
    assert np.abs(np.diff(together[1:-1], axis=0)).sum() < 0.6 * np.abs(np.diff(alone[1:-1], axis=0)).sum()


@both
def test_fast_motion_and_cuts_leave_no_ghost(quality):
    frames, truths = zip(shoot(shift=-70), shoot(shift=0), shoot(BLUE, shift=60), strict=True)
    assert np.abs(alphas(key(frames, quality)) - truths).mean((1, 2)).max() < 0.004


@both
def test_a_range_with_its_context_matches_the_whole(quality, monkeypatch):
    frames = [shoot(shift=index / 8, seed=index)[0] for index in range(5)]
    whole, setups = key(frames, quality), setups_of(frames)
    monkeypatch.setattr(batches, "LARGEST", 1)
    part = key(frames[1:4], quality, setups, 1)
    assert np.abs(alphas(part)[1] - alphas(whole)[2]).mean() < 1e-5


def test_a_fade_is_keyed_and_black_or_a_slate_is_left_whole():
    frame, truth = shoot()
    black, slate, dim, full = alphas(
        key([0 * frame, clutter() // 2 * np.uint8([1, 0, 1]), frame // 10, frame])
    )
    assert black.min() == 1 and slate.mean() > 0.99
    assert max(np.abs(dim - truth).mean(), np.abs(full - truth).mean()) < 0.006


@both
def test_walls_and_ceiling_go_with_the_screen(quality):
    frame, truth = shoot()
    frame[:8], frame[:, :60], frame[:, 290:] = 90, clutter()[:, :60, :1], (200, 190, 170)
    (alpha,) = alphas(key([frame], quality))
    assert np.abs(alpha - truth).mean() < 0.004


def test_float_frames_give_the_same_matte_and_the_trimap_agrees_with_it():
    frame, _ = shoot()
    (whole,), (deep,) = key([frame]), key([np.float32(frame / 255)])
    assert deep.alpha.dtype == torch.float32 and (deep.alpha * 255 - whole.alpha).abs().mean() < 0.05
    assert 0 < (whole.trimap() == 128).float().mean() < 0.4
    assert (
        whole.plate[:, 200 // whole.grid.cell, 160 // whole.grid.cell] * 255 - torch.tensor(GREEN) * 0.95
    ).abs().max() < 15


@pytest.mark.parametrize("size", [(1, 1), (7, 45), (65, 33)])
@both
def test_any_size_works(quality, size):
    frames = [np.full((*size, 3), GREEN, np.uint8)] * 3
    mattes = key(frames, quality, setups_of([shoot()[0]]))
    assert alphas(mattes).shape == (3, *size) and alphas(mattes).max() < 0.05


def test_a_trimap_is_obeyed_on_any_background():
    frame, truth = shoot(clutter())
    trimap = np.full(truth.shape, 128, np.uint8)
    trimap[:, :90], trimap[:, 270:], trimap[:5], trimap[CHEST], trimap[75:105, 145:175] = 0, 0, 0, 255, 255
    trimap[10:14, 10:14] = 255
    alpha = MattingEngine(device="cpu").trimap.matte(frame, trimap).alpha.numpy()
    assert (alpha[trimap != 128] == trimap[trimap != 128]).all()
    assert ((alpha > 127) == (truth > 0.5))[trimap == 128].mean() > 0.85


def test_a_hinted_still_on_a_screen_is_despilled():
    frame, truth = shoot(shirt=(128, 128, 128), spill=0.6)
    trimap = np.select([~dilated(truth > 0.5, 8), ~dilated(truth <= 0.5, 8)], [0, 255], 128).astype(np.uint8)
    matte = MattingEngine(device="cpu").trimap.matte(frame, trimap)
    before, after = (
        (rgb[130:, :, 1] - rgb[130:, :, 0].astype(int))[truth[130:] == 1]
        for rgb in (frame, matte.foreground.numpy())
    )
    assert (after > 10).sum() < 0.2 * (before > 10).sum()


def test_skin_keeps_its_colour_before_a_yellow_wall():
    frame, truth = shoot(YELLOW)
    face = cv2.erode(truth, np.ones((25, 25)))[:120] == 1
    assert np.abs(key([frame])[0].foreground.numpy().astype(int) - frame)[:120][face].mean() < 2


def test_a_white_frame_is_left_whole():
    frame = shoot()[0]
    white = key([np.full_like(frame, 255), frame])[0]
    assert white.alpha.min() == white.foreground.min() == 255


@pytest.mark.parametrize("options", [{"quality": "good"}, {"device": "tpu"}])
def test_unknown_options_fail(options):
    with pytest.raises(InputError, match="choose from"):
        MattingEngine(**options)


def on_a_wide_screen(size, *places):
    """A frame of bare screen with the person's picture pasted at each place, and its true alpha."""
    small, alpha = shoot(grain=0)
    frame, truth = np.empty((*size, 3), np.uint8), np.zeros(size, np.float32)
    frame[:] = GREEN
    for top, left in places:
        part = np.s_[top : top + len(alpha), left : left + alpha.shape[1]]
        frame[part], truth[part] = np.where(alpha[..., None] > 0, small, frame[part]), alpha
    return frame, truth


@pytest.mark.parametrize("size", [(720, 1281), (1081, 1920), (1800, 2600)])
@pytest.mark.parametrize("places", [[], [(333, 555)], [(0, 0), (480, 950)]])
def test_large_frames_lose_nothing_by_their_window_or_their_cells(size, places):
    frame, truth = on_a_wide_screen(size, *places)
    alpha = alphas(key([frame] * 3, "fast"))
    assert np.abs(alpha - truth).sum((1, 2)).max() <= 0.03 * truth.sum()
    for top, left in places:
        assert alpha[1, top:, left:][HAIR].max(1).min() > 0.2


def test_long_dark_hair_that_flies_far_from_the_head_stays():
    frame, random, cover = shoot((5, 230, 10))[0], np.random.default_rng(0), np.zeros((960, 1280), np.uint8)
    along = np.linspace(0, 1, 20)
    for rise, wave, length in random.uniform((-60, 0, 70), (10, 6, 125), (120, 3)):
        strand = np.stack([135 - length * along, 75 + rise * along + 5 * np.sin(7 * along + wave)], 1)
        cv2.polylines(cover, [np.int32(4 * strand)], False, 255, 1)
    hair = cv2.GaussianBlur(cv2.resize(cover, (320, 240), interpolation=cv2.INTER_AREA) / 255, (0, 0), 0.5)
    alpha = key([np.uint8(frame * (1 - hair[..., None]))])[0].alpha.numpy() / 255
    assert alpha[:, :80].sum() == pytest.approx(hair[:, :80].sum(), rel=0.25)


def test_a_dark_line_along_the_frames_side_is_no_hair():
    frame = shoot()[0]
    frame[-1] = frame[-1] * 0.3 + 20
    assert key([frame])[0].alpha[-4:, :90].max() == 0


def test_a_lone_speck_far_from_the_subject_is_in_the_window():
    frame, _ = on_a_wide_screen((720, 1280), (400, 100))
    frame[100:106, 1100:1106] = 240
    assert alphas(key([frame], "fast"))[0, 101:105, 1101:1105].min() > 0.8
