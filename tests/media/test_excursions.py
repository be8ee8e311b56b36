"""Values above white and below black reach the outputs, although matting never sees them."""

import numpy as np
import OpenEXR
import pytest

from matting_core.media.color import to_depth
from matting_core.media.excursions import find_excursions
from matting_core.media.output_frame import OutputFrame
from matting_core.media.outputs import open_writer
from matting_core.media.probe import probe
from matting_core.media.read import read_first
from tests.footage import codes, encode_codes

# Y, U and V: two whites, a warm highlight, a blue beyond the RGB cube, and two blacks.
PATCHES = [(245, 128, 128), (254, 128, 128), (238, 118, 140), (60, 240, 110), (8, 128, 128), (2, 128, 128)]
CENTRES = np.s_[16, 16::32]


def write(folder, output, patches, layout="yuv420p", tags=(1, 1, 1), opacity=1.0):
    yuv = np.array([patches], np.uint16).repeat(32, 0).repeat(32, 1) << (2 * layout.endswith("le"))
    source = encode_codes(folder / "a.mp4", yuv.transpose(2, 0, 1), layout, tags=tags)
    clip = probe(source)
    picture = read_first(source, clip)
    rgb, alpha = picture.rgb, to_depth(np.full(yuv.shape[:2], opacity, np.float32), picture.rgb.dtype)
    assert rgb.dtype == np.uint8 or 0 <= rgb.min() <= rgb.max() <= 1
    with open_writer(output, clip, folder / output) as writer:
        writer(OutputFrame("0", alpha, rgb, rgb, excursions=find_excursions(picture.coded, rgb, alpha)))
    return folder / output


@pytest.mark.parametrize("output", ["composite.mp4", "foreground.mov"])
@pytest.mark.parametrize(
    ("layout", "tags"),
    [("yuv420p", (1, 1, 1)), ("yuv444p", (6, 1, 1)), ("yuv422p10le", (1, 1, 1)), ("yuv420p10le", (9, 9, 18))],
)
def test_every_code_value_of_the_subject_is_kept(tmp_path, output, layout, tags):
    patches = PATCHES + np.random.default_rng(0).integers((1, 16, 16), (255, 241, 241), (12, 3)).tolist()
    assert abs(codes(write(tmp_path, output, patches, layout, tags))[CENTRES] - patches).max() <= 2


def test_exr_holds_them_as_light_above_one_and_below_zero(tmp_path):
    [file] = write(tmp_path, "exr", PATCHES).iterdir()
    green = OpenEXR.File(str(file)).channels()["RGBA"].pixels[CENTRES][:, 1]
    assert green[[1, 4]] == pytest.approx([((238 / 219 + 0.055) / 1.055) ** 2.4, -8 / 219 / 12.92], rel=0.002)


def test_a_translucent_pixel_is_not_given_what_may_be_the_screens(tmp_path):
    assert codes(write(tmp_path, "foreground.mov", PATCHES, opacity=0.5))[16, 48, 0] == pytest.approx(
        235, abs=1
    )
