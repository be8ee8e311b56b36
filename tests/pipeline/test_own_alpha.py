"""Footage that is already cut out."""

import numpy as np
import pytest

from matting_core.media.probe import probe
from tests.footage import decode, save, screen_clip, screen_frame, true_alpha
from tests.rendering import render


def test_a_foreground_movie_fed_back_in_gives_the_same_composite(tmp_path):
    outputs = "foreground.mov", "composite.mp4"
    first = render(screen_clip(tmp_path / "a.mp4", 5), *outputs, background="#143cc8")
    again = render(first[0], *outputs, background="#143cc8", length=2)
    before, after = (decode(paths[0], "rgba")[..., 3].astype(int) for paths in (first, again))
    assert abs(after - before).max() <= 1
    assert abs(decode(again[1]).astype(int) - decode(first[1])).mean() < 1


def test_the_controls_work_on_a_cut_outs_own_alpha(tmp_path):
    alpha = true_alpha(0)
    source = save(tmp_path / "a.png", np.dstack([screen_frame(0, screen=(0, 0, 0)), alpha]))
    assert np.array_equal(decode(*render(source, "alpha.png"), "gray")[0], alpha)
    grown = decode(*render(source, "alpha.png", choke=-2), "gray")[0]
    assert grown[64].sum() / 255 == pytest.approx(84, abs=0.02)


def test_footage_says_whether_it_has_an_alpha_channel(tmp_path):
    assert not probe(screen_clip(tmp_path / "a.mp4", 2)).alpha_channel
    assert probe(save(tmp_path / "a.png", np.full((8, 8, 4), 9, np.uint8))).alpha_channel
