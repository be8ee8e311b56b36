"""A photographed man on drawn stages, and graphics on digital green, with no option."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from matting_core import matte_image, matte_video
from matting_core.errors import InputError
from tests.footage import decode, encode, save

DATA = Path(__file__).parents[1] / "data"
HEIGHT, WIDTH = 288, 512
ROWS, COLUMNS = np.indices((HEIGHT, WIDTH))
CLOTH, DIGITAL = np.array([45, 160, 80]), np.array([0, 255, 0])


@cache
def man():
    """His colour, and an alpha cut by colour alone, standing on the picture's lower edge."""
    frame = decode(DATA / "man.mp4")[0]
    scale = 0.8 * HEIGHT / len(frame)
    frame = cv2.resize(frame, None, fx=scale, fy=scale).astype(np.float32)
    wall = frame[..., 1] - (frame[..., 0] + frame[..., 2]) / 2 > 30
    alpha = cv2.GaussianBlur(cv2.erode(np.float32(~wall), np.ones((5, 5))), (0, 0), 0.7)
    left = (WIDTH - frame.shape[1]) // 2
    margins = (HEIGHT - len(frame), 0), (left, WIDTH - frame.shape[1] - left)
    return np.pad(frame, (*margins, (0, 0))), np.pad(alpha, margins)


def over(front, alpha, back):
    return np.asarray(front) * alpha[..., None] + np.asarray(back) * (1.0 - alpha[..., None])


def cloth(colour=CLOTH):
    return colour * (1.1 - 0.25 * COLUMNS / WIDTH)[..., None]


def filmed(picture, seed=0):
    return (picture + np.random.default_rng(seed).normal(0, 1.5, picture.shape)).clip(0, 255).astype(np.uint8)


def before(stage):
    return filmed(over(*man(), stage))


def away(pixels=12):
    return cv2.dilate(man()[1], np.ones((2 * pixels + 1,) * 2)) == 0


def inside(pixels=4):
    return cv2.erode(man()[1], np.ones((2 * pixels + 1,) * 2)) > 0.999


def creased():
    lines = np.zeros((HEIGHT, WIDTH), np.float32)
    for x in range(15, WIDTH, 37):
        cv2.line(lines, (x, 0), (x + 9, HEIGHT), 1, 2)
    return cloth() * (1 - 0.55 * cv2.GaussianBlur(lines, (0, 0), 1))[..., None]


def with_markers():
    marks = np.zeros((HEIGHT, WIDTH), np.float32)
    for place in [(x, y) for x in (40, 120, 400, 470) for y in (35, 130)]:
        cv2.drawMarker(marks, place, 1, cv2.MARKER_CROSS, 13, 2)
    return over((235, 235, 235), marks, cloth())


def in_a_room():
    return over((190, 175, 150), (COLUMNS < 60) | (COLUMNS > 460) | (ROWS < 25), cloth())


STAGES = {
    "creases": creased,
    "markers": with_markers,
    "second shade": lambda: over((50, 140, 105), ROWS > 215, cloth()),
    "room": in_a_room,
}


@pytest.mark.parametrize("stage", STAGES)
def test_the_stage_goes_and_the_subject_stays(stage):
    alpha = matte_image(before(STAGES[stage]())).alpha
    assert (alpha[away()] > 0.04).mean() < 0.001 and alpha[inside()].min() > 0.9


def test_a_head_above_the_screen_stays():
    matte = matte_image(before(over((185, 180, 175), ROWS < 100, cloth())))
    assert matte.alpha[inside(6)].min() > 0.9 and (matte.alpha[away()] > 0.04).mean() < 0.001
    assert "room" in matte.doubt


def test_a_desk_before_the_subject_stays():
    desk = (ROWS > 245) & (abs(COLUMNS - 256) < 190)
    alpha = matte_image(filmed(over((150, 105, 70), desk, over(*man(), cloth())))).alpha
    assert alpha[252:, 75:437].min() > 0.9


@pytest.mark.parametrize("color, top", [((235, 235, 232), 215), ((35, 35, 40), 240), ((90, 60, 40), 262)])
def test_a_desk_as_wide_as_the_frame_stays(color, top):
    alpha = matte_image(filmed(over(color, top < ROWS, over(*man(), cloth())))).alpha
    assert alpha[top + 6 :].min() > 0.9


def test_mode_key_and_an_empty_stage_keep_the_room():
    for matte in (matte_image(before(in_a_room()), mode="key"), matte_image(filmed(in_a_room()))):
        assert matte.alpha[:, :52].min() == 1 and matte.alpha[40:100, 75:130].max() == 0


def test_a_clean_key_is_not_doubted_and_an_empty_one_is():
    assert matte_image(before(cloth())).doubt == ""
    assert matte_image(filmed(cloth())).doubt == "the matte is empty"


@pytest.mark.parametrize("paint", [(255, 255, 255), (255, 225, 0), (160, 225, 40), (200, 20, 30)])
def test_graphics_keep_their_colours_and_have_no_rim(paint):
    shape = cv2.circle(np.zeros((HEIGHT, WIDTH), np.uint8), (150, 170), 45, 255, -1, cv2.LINE_AA) / 255
    shape[:40] = 1
    matte = matte_image(over(paint, shape, DIGITAL).round().astype(np.uint8))
    assert np.abs(matte.alpha - shape).max() < 0.05
    assert np.abs(255 * matte.foreground - paint)[shape > 0.1].max() < 6


@pytest.mark.parametrize("grey", [25, 220])
def test_smoke_is_as_thin_and_as_bright_as_it_was(grey):
    plume = 0.7 * np.exp(-(((COLUMNS - 250) / 120) ** 2) - ((ROWS - 150) / 80) ** 2)
    matte = matte_image(over([grey] * 3, plume, DIGITAL).round().astype(np.uint8))
    assert np.abs(matte.alpha - plume).max() < 0.04
    assert np.abs(255 * matte.foreground - grey)[plume > 0.3].max() < 15


def alphas_of(tmp_path, pictures, **options):
    mattes = list(matte_video(encode(tmp_path / "a.mp4", pictures), **options))
    return np.array([matte.alpha for matte in mattes]), [matte.doubt for matte in mattes]


def test_a_fade_and_a_change_of_white_balance_do_not_flash(tmp_path):
    gains = [(1 + 0.04 * step, 1, 1 - 0.05 * step) for step in range(6)]
    gains += [np.multiply(gains[-1], level) for level in (0.7, 0.4, 0.2, 0.08, 0, 0)]
    alphas, _ = alphas_of(
        tmp_path, [(before(cloth()) * gain).clip(0, 255).astype(np.uint8) for gain in np.array(gains)]
    )
    assert alphas[:, away()].mean(1).max() < 0.01 and alphas[:, inside(8)].mean(1).min() > 0.97


def test_what_hides_the_screen_is_solid(tmp_path):
    coat = 60 + 25 * np.sin(COLUMNS / 40 + ROWS / 90)[..., None] * (1, 0.8, 0.7)
    edges = (0, 0, 150, 300, 450, 600, 600)
    alphas, _ = alphas_of(
        tmp_path, [filmed(over(coat, edge > COLUMNS, over(*man(), cloth()))) for edge in edges]
    )
    assert all(alpha[:, : edge - 8].min() > 0.9 for alpha, edge in zip(alphas[2:], edges[2:], strict=True))


def test_a_cutaway_between_two_samples_is_matted_and_doubted(tmp_path):
    lemur = cv2.resize(cv2.imread(str(DATA / "lemur.jpg"), cv2.IMREAD_COLOR_RGB), (WIDTH, HEIGHT))
    trimap = cv2.resize(cv2.imread(str(DATA / "lemur_trimap.png"), 0), (WIDTH, HEIGHT), interpolation=0)
    alphas, doubts = alphas_of(tmp_path, [before(cloth())] * 5 + [lemur] * 2 + [before(cloth())] * 3)
    assert alphas[5:7, trimap == 0].mean() < 0.05 and alphas[5:7, trimap == 255].mean() > 0.9
    assert ["no screen" in doubt for doubt in doubts] == [False] * 5 + [True] * 2 + [False] * 3


def test_what_lies_inside_a_mask_is_solid_whatever_its_colour():
    shirt = inside(14) & (ROWS > 250)
    matte = matte_image(filmed(over(CLOTH, shirt, over(*man(), cloth()))), mask=man()[1] > 0.5)
    assert (
        matte.alpha[shirt].min() > 0.95 and np.abs(255 * matte.foreground[shirt].mean(0) - CLOTH).max() < 10
    )


def test_despill_reaches_kept_regions_and_goes_further_above_1():
    def green(**options):
        colour = matte_image(frame, **options).foreground
        return (colour[..., 1] - (colour[..., 0] + colour[..., 2]) / 2)[inside()].mean() * 255

    frame = filmed(over(man()[0] + (0, 22, 0), man()[1], cloth()))
    assert green(despill=2) + 2 < green() < green(despill=0) - 2
    assert green(keep=[(0, 0, WIDTH, HEIGHT)]) == pytest.approx(green(), abs=0.5)


def test_a_clean_plate_evens_out_a_stained_screen_behind_hair(tmp_path):
    stains = cv2.resize(np.random.default_rng(1).random((24, 42)), (WIDTH, HEIGHT), interpolation=0)
    stage = over((150, 160, 150), 0.35 * stains, creased())
    hair = np.zeros((HEIGHT, WIDTH), np.float32)
    for x in range(120, 400, 14):
        cv2.line(hair, (256, 130), (x, 25), 0.5, 1)
    hair = cv2.GaussianBlur(hair, (0, 0), 0.7) * (1 - man()[1])
    frame, plate = before(over((60, 40, 25), hair, stage)), save(tmp_path / "empty.png", filmed(stage, 1))
    without, given = (
        np.abs(matte_image(frame, clean_plate=path).alpha - man()[1] - hair).mean() for path in (None, plate)
    )
    assert given < 0.7 * without


def test_a_clean_plate_of_another_shape_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"clean plate empty\.png is 288x288"):
        matte_image(before(cloth()), clean_plate=save(tmp_path / "empty.png", filmed(cloth())[:, :HEIGHT]))


def test_a_frame_between_keyframes_is_the_same_in_any_range_and_loses_no_thrown_ball(tmp_path):
    balls = [np.hypot(COLUMNS - 30 - 14 * index, ROWS - 60) < 9 for index in range(9)]
    frames = [
        filmed(over((215, 60, 40), ball, over(*man(), cloth())), seed) for seed, ball in enumerate(balls)
    ]
    whole, _ = alphas_of(tmp_path, frames)
    assert min(alpha[ball].mean() for alpha, ball in zip(whole, balls, strict=True)) > 0.85
    assert np.array_equal(alphas_of(tmp_path, frames, frames=(5, 5))[0][0], whole[5])
