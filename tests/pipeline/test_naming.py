"""Which outputs are made, and their names."""

from typing import get_args

import pytest

from matting_core.pipeline.naming import choose_outputs, object_outputs, output_name, shot_name, split_name
from matting_core.settings import Output, Settings


@pytest.mark.parametrize("stem", ["take", "a_b", "take_alpha", "take_alpha_1", "_", "two\nlines"])
def test_a_name_gives_back_its_stem_and_its_output(stem):
    for output in (*get_args(Output), *object_outputs(get_args(Output), 11)):
        assert split_name(output_name(stem, output)) == (stem, output)


@pytest.mark.parametrize("name", ["alpha.mp4", "take_1.mp4", "take_alpha_0.mp4", "take_alpha_1.mov"])
def test_other_names_are_no_outputs(name):
    assert split_name(name) is None


@pytest.mark.parametrize(
    ("options", "outputs"),
    [
        ({"canvas": "9:16"}, ("alpha.mp4", "composite.mp4")),
        ({"outputs": "png", "separate": True}, ("png", "alpha.mp4")),
        ({"outputs": "exr", "separate": True}, ("exr",)),
        ({"outputs": "png", "exr_layers": "core"}, ("png", "exr")),
    ],
)
def test_an_option_brings_the_output_that_shows_it(options, outputs):
    assert choose_outputs(Settings(**options), still=False) == outputs


@pytest.mark.parametrize(
    ("frames", "stem"),
    [
        ("sh020/plate/sh020.", "sh020"),
        ("v002/2048x1152_EXR/sh020_bg01_v002.", "sh020_bg01_v002"),
        ("sh020/witness/sh020_witness_", "sh020_witness"),
        ("plates/shot010/frame_", "shot010"),
        ("plates/shot010/A001C003.", "shot010"),
        ("sh020/sh020_retime/sh020.", "sh020_retime"),
        ("sh020/plate/", "plate"),
        ("sh020/plate/img", "plate"),
    ],
)
def test_frames_are_named_for_their_shot(frames, stem):
    assert shot_name(*frames.split("/")) == stem
