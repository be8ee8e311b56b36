import cv2
import numpy as np
import pytest

from matting_core.ops.trimaps import trimap_from_mask
from matting_core.screen.outline import draw_outline
from matting_core.screen.setups import find_setups, setup_of
from tests.studio import BLUE, GREEN, PALE, SIZE, YELLOW, clutter, shoot


def is_near(color, screen):
    return np.abs(np.array(color) * 255 - screen).max() < 25


@pytest.mark.parametrize("screen", [GREEN, BLUE, PALE, YELLOW, (10, 70, 15)])
@pytest.mark.parametrize("grain", [0, 8])
def test_screens_of_any_colour_are_found(screen, grain):
    (setup,) = find_setups([(0, shoot(screen, grain=grain)[0])])
    assert is_near(setup.color, screen) and setup.outline == ()


def test_black_a_slate_and_a_fade_do_not_mislead():
    frame = shoot()[0]
    (setup,) = find_setups(enumerate([0 * frame, clutter(), frame // 4, frame]))
    assert (setup.first, setup.last) == (2, 3) and is_near(setup.color, GREEN)


def test_a_green_shirt_that_outsizes_a_blue_screen_is_not_the_screen():
    frame = np.full((*SIZE, 3), BLUE, np.uint8)
    cv2.ellipse(frame, (160, 240), (130, 170), 0, 0, 360, GREEN, -1)
    assert is_near(find_setups([(0, frame)])[0].color, BLUE)


def test_a_lawn_a_sky_and_a_grey_wall_are_no_screens():
    lawn = (np.array([70, 130, 50]) * (0.5 + clutter()[..., :1] / 255)).astype(np.uint8)
    sky = clutter()
    sky[:130] = (110, 165, 235)
    assert find_setups(enumerate([lawn, sky, shoot((150, 150, 150))[0]])) == []


def test_each_frame_between_two_samples_gets_its_own_screen():
    green, blue = shoot()[0], shoot(BLUE)[0]
    setups = find_setups([(0, green), (100, blue)])
    assert is_near(setup_of(green, 99, setups).color, GREEN) and is_near(
        setup_of(blue, 1, setups).color, BLUE
    )
    assert is_near(setup_of(shoot(YELLOW)[0], 50, setups).color, YELLOW)


def test_a_prop_or_a_slate_of_a_sampled_colour_does_not_outvote_the_screen():
    green, blue = shoot()[0], shoot(BLUE, shirt=GREEN)[0]
    assert is_near(setup_of(blue, 5, find_setups([(0, green), (10, green)])).color, BLUE)


def test_a_pillarboxed_phone_clip_loses_both_bars_though_the_subject_touches_one():
    frame = np.zeros((240, 426, 3), np.uint8)
    frame[:, 145:281] = shoot(YELLOW)[0][:, 130:266]
    (setup,) = find_setups([(0, frame)])
    columns = np.flatnonzero(draw_outline(setup.outline, 240, 426)[200])
    assert is_near(setup.color, YELLOW) and 145 <= columns[0] <= 151 and 275 <= columns[-1] <= 281


def test_a_given_colour_is_never_replaced():
    setups = find_setups([(0, shoot()[0])], screen_color=(0.2, 0.7, 0.3))
    assert setup_of(shoot(BLUE)[0], 9, setups).color == (0.2, 0.7, 0.3)


def test_a_person_at_the_side_is_no_wall():
    frame = shoot(shift=-150)[0]
    cv2.ellipse(frame, (0, 100), (50, 190), 0, 0, 360, (150, 45, 55), -1)
    assert find_setups([(0, frame)])[0].outline == ()


def test_a_ceiling_that_catches_the_screens_light_still_goes():
    frame = np.full((340, 320, 3), 60, np.uint8)
    frame[100:], frame[:70, 80:240] = shoot()[0], np.array(GREEN) * 0.35
    inside = draw_outline(find_setups([(0, frame)])[0].outline, 340, 320)
    assert not inside[:100].any() and inside[108:].all()


def test_the_outline_follows_a_pan():
    def with_wall(width):
        frame = shoot()[0]
        frame[:, :width] = 180
        return frame

    setups = find_setups([(0, with_wall(60))])
    for width in (30, 60, 90):
        inside = draw_outline(setup_of(with_wall(width), 1, setups).outline, *SIZE)
        assert width <= inside[120].argmax() <= width + 10


def test_both_bars_of_a_letterbox_go():
    frame = shoot()[0]
    frame[:30] = frame[-30:] = 0
    rows = np.flatnonzero(draw_outline(find_setups([(0, frame)])[0].outline, *SIZE)[:, 160])
    assert 30 <= rows[0] <= 36 and 205 <= rows[-1] <= 210


def test_a_masks_trimap_has_a_band_and_keeps_thin_parts():
    mask = np.zeros(SIZE, bool)
    mask[60:180, 60:160] = mask[116:124, 160:300] = True
    trimap = trimap_from_mask(mask)
    assert trimap[120, [10, 56, 63, 110, 250]].tolist() == [0, 128, 128, 255, 255]
