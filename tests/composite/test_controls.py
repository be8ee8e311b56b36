"""The compositor's controls, on a known matte and through the whole pipeline."""

from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from matting_core import matte_image
from matting_core.composite.blur import blurred
from matting_core.composite.controls import adjust
from matting_core.composite.keep_and_garbage import check_region, regions
from matting_core.errors import InputError
from matting_core.matte.matte import Grid, Matte
from matting_core.media.color import to_depth, to_float
from matting_core.media.probe import probe
from matting_core.ops.device import PROFILES
from matting_core.screen.survey import survey
from matting_core.settings import Settings, parse_color, parse_rate
from tests.footage import GREEN, SHIRT, decode, encode, save, screen_clip, screen_frame, true_alpha
from tests.rendering import render
from tests.studio import shoot

ALPHA = true_alpha(0)  # row 64 is solid in columns 32 to 111


def adjusted(alpha=ALPHA, picture=None, dtype=np.uint8, keep=None, garbage=None, **options):
    picture = torch.from_numpy(to_depth(screen_frame(0) if picture is None else picture, dtype))
    plate = (torch.tensor(GREEN) / 255)[:, None, None].expand(3, 12, 20)
    matte = Matte(
        picture,
        torch.from_numpy(to_depth(alpha, dtype)),
        picture,
        Grid(8, torch.zeros(2, 12, 20)),
        plate,
    )
    result = adjust(matte, Settings(**options), keep, garbage)
    return to_float(result.alpha.numpy()), to_depth(result.foreground.numpy(), np.uint8).astype(int)


ALL_ALONG_THE_EDGE = {"clip_black": 0.1, "choke": -2.5, "feather": 3}


@pytest.mark.parametrize("options", [{"choke": 1}, {"choke": 7.5}, {"feather": 60}, ALL_ALONG_THE_EDGE])
def test_an_accelerators_way_gives_the_same_controls(monkeypatch, options):
    soft = cv2.GaussianBlur(ALPHA, (0, 0), 1)
    alpha, foreground = adjusted(soft, dtype=np.float32, **options)
    monkeypatch.setitem(PROFILES, "cpu", PROFILES["cuda"])
    ours = adjusted(soft, dtype=np.float32, **options)
    assert abs(ours[0] - alpha).max() < 1e-4 and abs(ours[1] - foreground)[alpha > 0.01].max() <= 1


def test_the_controls_read_nothing_back_from_an_accelerator(monkeypatch):
    """PyTorch's meta device holds no values, so any download from it raises."""
    monkeypatch.setitem(PROFILES, "meta", PROFILES["cuda"])
    picture, region = torch.empty(96, 160, 3, dtype=torch.uint8, device="meta"), np.ones((96, 160), "f4")
    matte = Matte(picture, picture[..., 0], picture, Grid(8, torch.empty(2, 12, 20, device="meta")))
    result = adjust(matte, Settings(**ALL_ALONG_THE_EDGE), region, region)
    assert result.alpha.is_meta and result.foreground.is_meta and result.alpha is not matte.alpha


def test_a_kept_region_apart_from_the_subject_is_not_doubted():
    matte = matte_image(shoot()[0], keep=["10,10,40,40~6"])
    assert matte.alpha[25, 25] == 1 and matte.doubt == ""


def test_clip_black_and_white():
    ramp = np.tile(np.linspace(0, 1, 160, dtype=np.float32), (96, 1))
    alpha, _ = adjusted(ramp, dtype=np.float32, clip_black=0.25, clip_white=0.75)
    assert (alpha[:, :40] == 0).all() and (alpha[:, 120:] == 1).all()
    assert alpha[0, 60] == pytest.approx(0.255, abs=0.001)


@pytest.mark.parametrize("pixels", [0.5, 1, 3.25, -2])
def test_choke_moves_each_edge(pixels):
    alpha, foreground = adjusted(choke=pixels)
    assert alpha[64].sum() == pytest.approx(80 - 2 * pixels, abs=0.02)
    assert abs(foreground[64, alpha[64] > 0] - SHIRT).max() <= 1


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_feather_softens_the_edge_without_bringing_back_the_screen(dtype):
    alpha, foreground = adjusted(dtype=dtype, feather=4)
    assert alpha[64].sum() == pytest.approx(80, abs=0.05)
    assert (alpha[64, 36:108] == 1).all() and (alpha[64, 116:] == 0).all()
    assert 0.1 < alpha[64, 113] < 0.4
    assert abs(foreground[64, alpha[64] > 0] - SHIRT).max() <= 1


@pytest.mark.parametrize("strength", [0.5, 1])
def test_shadows_darken_the_background_but_rigging_does_not(strength):
    picture = screen_frame(0)
    picture[70:, 112:140] //= 2
    picture[:30, 130:] = 40
    alpha, foreground = adjusted(picture=picture, shadows=strength)
    assert alpha[84, 125] == pytest.approx(0.475 * strength, abs=0.02)
    assert foreground[84, 125].max() == 0
    assert alpha[15, 145] == alpha[50, 150] == 0
    assert alpha[64, 70] == 1 and tuple(foreground[64, 70]) == SHIRT


def test_only_a_shadow_that_is_joined_to_the_subject_is_kept():
    picture = screen_frame(0)
    picture[70:, 112:130] //= 2
    picture[8:20, 140:152] //= 2
    alpha, _ = adjusted(picture=picture, shadows=1)
    assert alpha[84, 120] > 0.4 and not alpha[:30, 130:].any()


def test_dark_rigging_that_was_dropped_is_no_shadow_even_beside_the_subject():
    picture = screen_frame(0)
    picture[40:, 112:140] = (14, 19, 15)
    alpha, _ = adjusted(picture=picture, shadows=1)
    assert alpha[:, 113:].max() < 0.02


def test_a_shadow_fades_out_before_a_garbage_box():
    picture, garbage = screen_frame(0), np.zeros((96, 160), np.float32)
    picture[70:, 112:150] //= 2
    garbage[:, 138:] = 1
    row = adjusted(picture=picture, shadows=1, garbage=garbage)[0][84, 114:]
    assert row[4] > 0.4 and abs(np.diff(row)).max() < 0.1 and not row[24:].any()


def test_a_polygon_covers_the_pixels_inside_it_and_is_feathered_outwards(tmp_path):
    clip = probe(save(tmp_path / "a.png", screen_frame(0)))

    def drawn(region):
        return next(regions(Settings(keep=[region]).keep, [None], clip, range(1)))

    assert np.array_equal(drawn([(10, 20), (50, 20), (50, 60), (10, 60)]), drawn((10, 20, 50, 60)))
    triangle = drawn("0,0 81,0 0,40")
    assert triangle.sum() == pytest.approx(81 * 40 / 2, abs=10) and triangle[5, 60] > triangle[35, 60]
    soft = drawn("10,20,50,60~20")[40]
    assert (soft[10:50] == 1).all() and soft[59] == pytest.approx(0.5) and not soft[69:].any()
    with pytest.raises(InputError, match="polygon 200,0,300,0,250,50 covers none of the 160x96"):
        check_region(Settings(keep="200,0,300,0,250,50").keep[0], clip, range(1))


@pytest.mark.parametrize("seed", range(12))
def test_white_is_always_kept_or_removed_whatever_else_is_set(seed):
    rng = np.random.default_rng(seed)
    keep, garbage = (
        cv2.resize(rng.choice(np.float32([0, 0, 0.4, 1]), (6, 10)), (160, 96), interpolation=0) for _ in "ab"
    )
    alpha, foreground = adjusted(
        dtype=[np.uint8, np.float32][seed % 2], keep=keep, garbage=garbage, clip_black=rng.uniform(0, 0.4),
        choke=rng.uniform(-5, 5), feather=rng.uniform(0, 5), shadows=rng.random(),
    )  # fmt: skip
    kept = (keep == 1) & (garbage == 0)
    assert alpha.min() >= 0 and alpha.max() <= 1
    assert (alpha[garbage == 1] == 0).all() and (alpha[kept] == 1).all()
    assert np.array_equal(foreground[kept], screen_frame(0)[kept])


def test_a_broad_shadow_reaches_the_composite_but_a_vignette_does_not(tmp_path):
    y, x = np.mgrid[-1:1:192j, -1:1:320j]
    light = (1 - 0.2 * x**2) * (1 - 0.35 * np.exp(-(((x - 0.55) / 0.12) ** 2) - ((y - 0.5) / 0.3) ** 2))
    picture = (screen_frame(0, (320, 192)) * light[..., None]).astype(np.uint8)
    [composite] = render(save(tmp_path / "a.png", picture), "composite.png", background="#fff", shadows=1)
    grey = decode(composite)[0, ..., 0]
    assert grey[144, 248] < 200 and grey[:40, 280:].min() == grey[:, :40].min() == 255


def test_regions_as_boxes_pictures_and_clips(tmp_path):
    def anamorphic(_, video):
        video.cctx.sample_aspect_ratio = Fraction(2)

    source = screen_clip(tmp_path / "a.mp4", 12, gop=2, prepare=anamorphic)
    moving = np.zeros((12, 96, 160, 3), np.uint8)
    for index in range(12):
        moving[index, 56:72, 40 + 4 * index : 48 + 4 * index] = 255
    corner = np.zeros((48, 160), np.uint8)
    corner[:8, :8] = 1
    keep = (save(tmp_path / "corner.png", corner), (320, 20, 280, 0))
    [result] = render(source, "alpha.mkv", keep=keep, garbage=(encode(tmp_path / "g.mp4", moving),), length=2)
    alpha = decode(result, "gray")
    assert (alpha[:, :14, :7] == 255).all() and (alpha[:, :20, 140:] == 255).all()
    assert (alpha[:, 24:40, 128:] == 0).all()
    assert [40 + np.argmin(row) for row in alpha[:, 64, 40:100]] == [40 + 4 * index for index in range(12)]


def test_screen_color_chooses_between_two_screens(tmp_path):
    picture = screen_frame(0)
    picture[:, 120:] = (30, 70, 200)
    source = save(tmp_path / "a.png", picture)
    [foreground] = render(source, "alpha.png", screen_color="#1e46c8")
    assert decode(foreground, "gray")[0, 40, 140] == 0
    assert survey(source, probe(source), Settings(screen_color="#1e46c8"))[0].color[2] > 0.7


def test_despill_0_leaves_solid_colour_alone(tmp_path):
    picture = screen_frame(0)
    picture[52:, 32:112] = (170, 190, 150)
    picture = np.uint8(picture * np.linspace(1, 0.8, 160)[:, None])  # lit, since drawn colours have no spill
    source = save(tmp_path / "a.png", picture)
    none, full = (decode(*render(source, "foreground.png", despill=d), "rgba")[0].astype(int) for d in (0, 1))
    assert np.array_equal(none[CHEST := np.s_[64:80, 56:88]][..., :3], picture[CHEST])
    assert full[64:80, 34:110, 1].mean() < none[64:80, 34:110, 1].mean()


def test_a_blurred_background_has_no_detail_and_no_halo(tmp_path):
    picture = np.where(ALPHA[..., None] > 0, SHIRT, np.indices((96, 160, 3))[1] % 4 // 2 * 200).astype(
        np.uint8
    )
    behind = blurred(picture, ALPHA)[64, 113:150].astype(int)
    assert abs(behind - 100).max() < 30 and np.ptp(behind, axis=1).max() <= 2
    [composite] = render(save(tmp_path / "a.png", screen_frame(0)), "composite.png", background="blur")
    assert decode(composite)[0, 64, 116] == pytest.approx(GREEN, abs=4)


def test_values_as_people_type_them():
    assert parse_color(" #F80") == parse_color("ff8800") == (1, 136 / 255, 0)
    assert Settings(keep=["1, 2,30 ,40", "1,2,3,4.png"]).keep == ((1, 2, 30, 40), Path("1,2,3,4.png"))
    assert {parse_rate(text) for text in ("23.976", "23.98", "24000/1001")} == {Fraction(24000, 1001)}
    assert (parse_rate("25.0"), parse_rate("12.5")) == (25, Fraction(25, 2))


@pytest.mark.parametrize(
    "options",
    [
        {"despill": 2.5}, {"choke": 1e9}, {"feather": -1}, {"shadows": float("nan")}, {"fps": "0"},
        {"fps": "1e999999999"}, {"clip_black": 0.6, "clip_white": 0.5}, {"frames": (5, 4)},
        {"outputs": ("alpha.gif",)}, {"input_transfer": "log"},
    ],
)  # fmt: skip
def test_a_value_out_of_range_fails_naming_its_option(options):
    with pytest.raises(InputError, match="--" + next(iter(options)).replace("_", "-")):
        Settings(**options)
