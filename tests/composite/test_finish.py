"""Matching, light wrap and defocus."""

from pathlib import Path

import numpy as np
import pytest

from matting_core.composite.defocus import WIDEST, defocus
from matting_core.composite.finish import GOOD, finish_of
from matting_core.composite.light_wrap import glow, wrap
from matting_core.composite.match import Tones, background_tones, grade, subject_tones
from matting_core.media.color import DISPLAY, Encoding, convert
from matting_core.settings import Settings

SCENERY = np.repeat(np.linspace(0.02, 0.9, 200, dtype=np.float32)[:, None], 3, 1)
STUDIO = Tones(black=0.02, mean=0.48, high=0.85, warmth=0, tint=0)
DUSK = background_tones(SCENERY * np.float32([0.7, 0.5, 0.35]))
SKINS = np.float32([(0.9, 0.72, 0.62), (0.76, 0.55, 0.42), (0.36, 0.24, 0.18)])


def graded(rgb, background, amount=1, subject=STUDIO, encoding=DISPLAY):
    gain, offset = grade(subject, background, amount, encoding).T
    return np.float32(rgb) * gain + offset


def test_a_given_amount_overrides_finish_and_a_colour_has_no_light():
    assert finish_of(Settings(background=Path("a.png"), finish=True, match=0)) == GOOD._replace(match=0)
    assert finish_of(Settings(background=Path("a.png"), defocus=1)) == (0, 0, 1)
    assert finish_of(Settings(background="blue", finish=True, match=1)) == (0, 0, 0)


def test_dusk_darkens_and_warms_a_subject_and_its_own_light_leaves_it():
    red, green, blue = graded([0.8] * 3, DUSK)
    assert 0.65 > red > green + 0.03 > blue + 0.06
    assert graded([0.8] * 3, DUSK, 0.5) == pytest.approx((0.8 + graded([0.8] * 3, DUSK)) / 2, abs=0.002)
    assert graded(SKINS, STUDIO) == pytest.approx(SKINS, abs=0.005)


def test_haze_lifts_a_subjects_black():
    assert graded([0.02] * 3, background_tones(0.04 + 0.9 * SCENERY)) == pytest.approx([0.062] * 3, abs=0.005)


def test_a_subjects_cast_is_read_from_its_whites_and_not_from_its_skin():
    assert subject_tones(np.repeat(SKINS, 20, 0)).warmth == 0
    assert subject_tones(np.float32([*SKINS, (0.9, 0.85, 0.8)])).warmth == pytest.approx(0.058, abs=0.002)


@pytest.mark.parametrize("seed", range(30))
def test_skin_stays_skin_before_a_background_of_any_colour(seed):
    light = np.random.default_rng(seed).random(3, np.float32)
    red, green, blue = graded(SKINS, background_tones(SCENERY * light)).T
    hue = 60 * (green - blue) / (red - blue)
    assert (red > green).all() and (hue > 5).all() and (hue < 35).all()
    assert (green / SKINS[:, 1] > 0.45).all() and red.max() <= 1


@pytest.mark.parametrize(
    "encoding", [Encoding("slog3", "s-gamut3.cine"), Encoding("hlg", "bt2020"), Encoding("pq", "bt2020")]
)
def test_log_and_hdr_are_matched_nearly_as_video_is(encoding):
    own = graded(convert(SKINS[None], DISPLAY, encoding), DUSK, encoding=encoding)
    assert convert(own, encoding, DISPLAY)[0] == pytest.approx(
        graded(SKINS, DUSK), abs=0.06
    )  # a line, for a curve


def test_light_wraps_only_the_edge_and_only_from_a_brighter_background():
    alpha, foreground = np.zeros((540, 400), np.uint8), np.full((540, 400, 3), 60, np.uint8)
    alpha[100:, 100:300] = 255
    alpha[400:, 300:], foreground[400:, 300:] = 100, 0  # a shadow
    before = foreground.copy()
    wrap(foreground, alpha, glow(np.zeros_like(foreground)), 1)
    assert np.array_equal(foreground, before)
    wrap(foreground, alpha, glow(np.full_like(foreground, 220)), 1)
    lit = foreground[..., 0]
    assert 180 < lit[200, 100] <= 220 and (np.diff(lit[200, 100:120].astype(int)) <= 0).all()
    assert (lit[115:, 115:285] == 60).all()  # down to the frame's edge, which is no outline
    assert not lit[420:, 315:].any()


@pytest.mark.parametrize("amount", [0.4, 1])
def test_defocus_spreads_a_light_over_an_even_disc(amount):
    night = np.zeros((600, 800, 3), np.float32)
    night[300:304, 400:404] = 1
    radius, result = round(amount * WIDEST * 600), defocus(night, amount)[..., 0]
    assert (result**2).sum() == pytest.approx(16, rel=0.15)
    assert result[302, 402 + radius // 2] > 0.85 * result.max() and result[302, 409 + radius] < 0.01
    assert (defocus(np.full((33, 47, 3), 90, np.uint8), amount) == 90).all()
