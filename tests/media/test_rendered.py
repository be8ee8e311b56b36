"""Outputs read back for the review page, and their proxy."""

from fractions import Fraction

import av
import numpy as np
import pytest

from matting_core.errors import InputError
from matting_core.media.proxy_movie import frame_times, proxy_layout, write_proxy
from matting_core.media.rendered import open_rendered
from matting_core.settings import Settings
from tests import footage
from tests.rendering import render

HLG = {"codec": "libx265", "layout": "yuv420p10le", "matrix": "BT2020", "tags": (9, 9, 18)}
SHIRT = 60, 70  # a row and a column


def opened(source, outputs, frames, size=footage.SIZE):
    return open_rendered(source, {path.name: path for path in outputs}, frames, size, Settings())


@pytest.mark.parametrize("encoding", [{}, HLG], ids=["sdr", "hlg"])
def test_every_kind_of_output_shows_the_subject_as_the_source_does(tmp_path, encoding):
    source = footage.screen_clip(tmp_path / "take.mp4", 6, sound=False, **encoding)
    kinds = "foreground.mov", "exr", "png", "foreground.webm", "alpha.mkv"
    composite, *mattes = render(source, "composite.mp4", *kinds, frames=(2, 5), despill=0)
    for matte in mattes:
        [layers] = opened(source, [composite, matte], range(2, 6)).layers(range(1, 2))
        assert np.abs(layers["alpha"] - footage.true_alpha(3).astype(int)).mean() < 6, matte.name
        for name in ("foreground", "composite"):
            assert np.abs(layers[name][SHIRT] - layers["source"][SHIRT].astype(int)).max() < 10, matte.name


def test_the_padding_of_an_odd_size_is_cut_off_and_a_short_output_is_refused(tmp_path):
    size = 65, 41
    source = footage.screen_clip(tmp_path / "take.mp4", 3, size, sound=False, layout="yuv444p")
    outputs = render(source, "alpha.mp4", "composite.mp4")
    [layers] = opened(None, outputs, range(3), size).layers(range(1))
    assert {pixels.shape[1::-1] for pixels in layers.values()} == {size}
    with pytest.raises(InputError, match="only 3 of its 4 frames"):
        opened(None, outputs, range(4), size)


@pytest.mark.parametrize(("sound", "heard"), [("pcm_s16le", "aac"), ("ac3", "opus")])
def test_a_proxy_has_the_frames_times_and_sound_of_its_part_of_the_source(tmp_path, sound, heard):
    stamps = [0, 40, 80, 100, 180, 220, 300, 340]
    source = footage.screen_clip(
        tmp_path / "take.mov", 8, sound=[sound], stamps=stamps, tick=Fraction(1, 1000)
    )
    rendered = opened(source, render(source, "exr", frames=(2, 7)), range(2, 8))
    write_proxy(rendered, proxy := tmp_path / "proxy.mp4", lambda _: None)

    expected = [(stamp - 80) / 1000 for stamp in stamps[2:]]
    assert footage.times(proxy) == pytest.approx(expected) == list(map(float, frame_times(rendered)[:-1]))
    left, top, width, height = proxy_layout(rendered)["foreground"]
    panels = footage.decode(proxy)[:, top : top + height, left : left + width]
    assert [footage.index_of(panel) for panel in panels] == list(range(2, 8))
    [layers] = rendered.layers(range(1))
    assert np.abs(panels[0] - layers["foreground"] * (layers["alpha"][..., None] / 255)).mean() < 4
    assert footage.click_time(proxy) == pytest.approx(footage.click_time(source) - 0.08, abs=0.01)
    with av.open(proxy) as file:
        assert file.streams.audio[0].cctx.codec.canonical_name == heard
