"""Which outputs are made, and their names."""

from typing import get_args

import pytest

from matting_core.pipeline.naming import choose_outputs, object_outputs, output_name, split_name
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
