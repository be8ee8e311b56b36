"""Photographed subjects have no true alpha. But in these two, colour alone tells most pixels apart."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from matting_core import matte_video
from tests.footage import decode

DATA = Path(__file__).parent / "data"
TRIMAP = {"trimap": DATA / "lemur_trimap.png"}


def inner(region, pixels):
    return cv2.erode(np.uint8(region), np.ones((2 * pixels + 1,) * 2, np.uint8)) > 0


def greenness(rgb):
    return rgb[..., 1] - (rgb[..., 0] + rgb[..., 2]) / 2


@pytest.mark.parametrize("quality", ["fast", "best"])
def test_a_man_is_keyed_from_an_unevenly_lit_yellow_green_wall(quality):
    frames = decode(DATA / "man.mp4") / 255
    for frame, matte in zip(frames, matte_video(DATA / "man.mp4", quality=quality), strict=True):
        wall = greenness(frame) > 0.15
        man = inner(~wall, 3)
        assert np.count_nonzero(matte.alpha[inner(wall, 3)] > 0.04) < 40
        assert np.count_nonzero(matte.alpha[man] < 0.96) < 40 and matte.alpha[man].min() > 0.8
        assert ((matte.alpha > 0.5) != wall).mean() > 0.994
        assert np.abs(matte.foreground - frame)[man].mean() < 1 / 255
        assert not matte.doubt


@pytest.mark.parametrize(
    ("quality", "hint"), [("fast", TRIMAP), ("best", TRIMAP), ("fast", {}), ("best", {"point": (170, 130)})]
)
def test_a_lemur_is_cut_out_of_foliage_with_soft_fur_that_is_not_green(quality, hint):
    picture = cv2.imread(str(DATA / "lemur.jpg"), cv2.IMREAD_COLOR_RGB) / 255
    trimap = cv2.imread(str(DATA / "lemur_trimap.png"), cv2.IMREAD_GRAYSCALE)
    [matte] = matte_video(DATA / "lemur.jpg", quality=quality, **hint)
    alpha, band = matte.alpha, (trimap > 0) & (trimap < 255)
    leaves, fur = band & inner(greenness(picture) > 0.15, 1), band & (picture[..., 2] > 0.7)
    soft = (alpha > 0.2) & (alpha < 0.8)
    assert alpha[trimap == 0].mean() < 0.001 and alpha[trimap == 255].mean() > 0.995
    assert alpha[leaves].mean() < 0.03 and alpha[fur].mean() > 0.965
    assert 800 < soft.sum() < 1500
    assert greenness(matte.foreground)[soft].mean() < 0.45 * greenness(picture)[soft].mean()
