"""Finding screens, and what is around them."""

import cv2
import numpy as np
import pytest
import torch

from matting_core.models.networks import Networks
from matting_core.screen.segment import segment, thumbnail
from matting_core.screen.setups import setup_of
from tests.studio import BLUE, GREEN, PALE, YELLOW, clutter, key, setups_of, shoot


def is_near(color, screen):
    return np.abs(np.array(color) * 255 - screen).max() < 25


def color_of(frame, index, setups):
    return setup_of(segment(Networks(torch.device("cpu")), thumbnail(frame)), index, setups).color


def alpha_of(frame, setups=None):
    return key([frame], setups=setups)[0].alpha.numpy() / 255


@pytest.mark.parametrize("screen", [GREEN, BLUE, PALE, YELLOW, (10, 70, 15)])
@pytest.mark.parametrize("grain", [0, 8])
def test_screens_of_any_colour_are_found(screen, grain):
    (setup,) = setups_of([shoot(screen, grain=grain)[0]])
    assert is_near(setup.color, screen) and setup.subject and not (setup.room or setup.flat)


def test_black_a_slate_and_a_fade_do_not_mislead():
    frame = shoot()[0]
    (setup,) = setups_of([0 * frame, clutter(), frame // 4, frame])
    assert (setup.first, setup.last) == (2, 3) and is_near(setup.color, GREEN)


def test_a_green_shirt_that_outsizes_a_blue_screen_is_not_the_screen():
    frame = shoot(BLUE)[0]
    cv2.ellipse(frame, (160, 260), (140, 140), 0, 0, 360, GREEN, -1)
    assert is_near(setups_of([frame])[0].color, BLUE)


def test_a_lawn_a_sky_and_grey_beige_and_orange_walls_are_no_screens():
    lawn = (np.array([70, 130, 50]) * (0.5 + clutter()[..., :1] / 255)).astype(np.uint8)
    sky = clutter()
    sky[:130] = (110, 165, 235)
    walls = [shoot(paint)[0] for paint in ((150, 150, 150), (205, 180, 140), (220, 110, 40))]
    assert setups_of([lawn, sky, *walls]) == []


def test_any_plain_wall_is_a_screen_if_the_user_says_so():
    assert is_near(setups_of([shoot((220, 40, 190))[0]], mode="screen")[0].color, (220, 40, 190))


def test_each_frame_between_two_samples_gets_its_own_screen():
    green, blue = shoot()[0], shoot(BLUE)[0]
    setups = setups_of([green, blue])
    assert is_near(color_of(green, 1, setups), GREEN) and is_near(color_of(blue, 0, setups), BLUE)
    assert is_near(color_of(shoot(YELLOW)[0], 50, setups), YELLOW)


def test_a_prop_or_a_slate_of_a_sampled_colour_does_not_outvote_the_screen():
    assert is_near(color_of(shoot(BLUE, shirt=GREEN)[0], 5, setups_of([shoot()[0]] * 2)), BLUE)


def test_a_pillarboxed_phone_clip_loses_both_bars_though_the_subject_touches_one():
    frame = np.zeros((240, 426, 3), np.uint8)
    frame[:, 145:281] = shoot(YELLOW)[0][:, 130:266]
    alpha = alpha_of(frame)
    assert alpha[:, :139].max() == alpha[:, 287:].max() == 0 and alpha[170:220, 155:195].min() > 0.98


def test_a_given_colour_is_never_replaced():
    setups = setups_of([shoot()[0]], screen_color="#33b34d")
    assert is_near(color_of(shoot(BLUE)[0], 9, setups), (51, 179, 77))


def test_a_person_at_the_side_is_no_wall():
    frame = shoot(shift=-150)[0]
    cv2.ellipse(frame, (0, 100), (50, 190), 0, 0, 360, (150, 45, 55), -1)
    assert alpha_of(frame)[40:200, :30].min() == 1


def test_a_ceiling_that_catches_the_screens_light_still_goes():
    frame = np.full((340, 320, 3), 60, np.uint8)
    frame[100:], frame[:70, 80:240] = shoot()[0], np.array(GREEN) * 0.35
    assert alpha_of(frame)[:100].max() < 0.04


def test_a_wall_goes_wherever_a_pan_puts_it():
    def with_wall(width):
        frame = shoot()[0]
        frame[:, :width] = 180
        return frame

    setups = setups_of([with_wall(60)])
    for width in (30, 60, 90):
        assert alpha_of(with_wall(width), setups)[:, :100].max() == 0


def test_both_bars_of_a_letterbox_go():
    frame = shoot()[0]
    frame[:30] = frame[-30:] = 0
    alpha = alpha_of(frame)
    assert alpha[:24].max() == 0 and alpha[-24:].max() < 0.02 and alpha[100:200, 160].min() == 1
