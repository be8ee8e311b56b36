"""A preview of one frame against the render of the whole clip."""

import numpy as np

from matting_core import matte_video
from matting_core.pipeline.preview import Previewer
from matting_core.settings import Settings
from tests import footage
from tests.outdoors import BLUE, RED, film, scene
from tests.rendering import render
from tests.studio import clutter


def test_each_change_on_a_screen_gives_the_renders_own_pixels(tmp_path):
    source = footage.screen_clip(tmp_path / "take.mp4", 8, sound=False)
    previewer, options = Previewer(source, tmp_path), {}
    for change in ({}, {"choke": 2, "feather": 1, "garbage": [(0, 0, 50, 90)]}, {"despill": 2, "shadows": 1}):
        options |= change
        layers = previewer.layers(Settings(**options), 5)
        [frames] = render(source, "png", **options)
        [rgba] = footage.decode(frames / "take.0005.png", "rgba")
        assert np.array_equal(layers["alpha"], rgba[..., 3])
        assert np.array_equal(layers["foreground"][rgba[..., 3] > 0], rgba[rgba[..., 3] > 0, :3])


def test_a_laid_out_and_finished_preview_is_the_renders_composite(tmp_path):
    source = footage.screen_clip(tmp_path / "take.mp4", 8, sound=False)
    dusk = footage.save(tmp_path / "dusk.png", clutter() // 2)
    options = {"background": dusk, "canvas": "1:1", "position": "left", "finish": True}
    [rendered] = footage.decode(*render(source, "composite.png", frames=(5, 5), **options))
    assert np.array_equal(Previewer(source, tmp_path).layers(Settings(**options), 5)["composite"], rendered)


def test_a_sources_own_alpha_counts_as_in_a_render(tmp_path):
    own = np.full(footage.SIZE[::-1], 255, np.uint8)
    own[:, :60] = 0
    source = footage.save(tmp_path / "cut.png", np.dstack([footage.screen_frame(0), own]))
    alpha = Previewer(source, tmp_path).layers(Settings(choke=-4), 0)["alpha"]
    [matte] = matte_video(source, choke=-4)
    assert not alpha[:, :50].any() and np.array_equal(alpha, np.rint(255 * matte.alpha))


def test_a_click_is_previewed_as_it_renders_and_is_carried_to_other_frames(tmp_path):
    source = film(
        tmp_path / "balls.mp4", [scene((RED, (60 + 2 * i, 70)), (BLUE, (190, 70))) for i in range(6)]
    )
    previewer = Previewer(source, tmp_path)
    hints = {"point": [(2, (64, 70)), (2, (190, 70))]}
    assert previewer.layers(Settings(point=hints["point"][:1]), 2)["alpha"][70, 190] == 0
    rendered = [matte.alpha for matte in matte_video(source, **hints)]
    for index, most in ((2, 0.002), (4, 1e-6)):  # on the click's frame, the neighbours' masks are held still
        alpha = previewer.layers(Settings(**hints), index)["alpha"] / 255
        assert alpha[70, 190] > 0.9 and np.abs(alpha - rendered[index]).mean() < most
