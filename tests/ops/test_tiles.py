import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

from matting_core.composite.blend import over, over_batch, over_video
from matting_core.matte.engine import MattingEngine
from matting_core.matte.screen_matter import ScreenFrame
from matting_core.media.color import DISPLAY
from matting_core.media.yuv import from_rgb
from matting_core.ops.fill import fill
from matting_core.ops.lucas_kanade import lucas_kanade_flow
from matting_core.ops.tiles import enlarge_tiles, to_pixels, to_planes
from tests.studio import clutter, setups_of, shoot

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
sides = st.integers(1, 70)


@pytest.mark.parametrize("quality", ["fast", "best"])
def test_tiles_leave_no_seams(quality, monkeypatch):
    frame = shoot()[0][:192, :]
    frame = np.ascontiguousarray(frame[:, 64:256])
    engine, setups = MattingEngine(quality=quality, device="cpu"), setups_of([shoot()[0]])
    (tiled,) = engine.screen.mattes([ScreenFrame(0, frame)], setups)
    monkeypatch.setattr(engine.screen.network, "tile", 192)
    (whole,) = engine.screen.mattes([ScreenFrame(0, frame)], setups)
    assert (tiled.alpha.int() - whole.alpha).abs().max() <= 1
    assert (tiled.foreground.int() - whole.foreground).abs()[whole.alpha > 8].max() <= 2


@quick
@given(sides, sides, st.sampled_from([torch.uint8, torch.float32]))
def test_over_equals_the_plain_blend(height, width, dtype):
    torch.manual_seed(height * width)
    white = 255 if dtype == torch.uint8 else 1
    top, bottom = (torch.rand(2, height, width, 3) * white).to(dtype)
    alpha = (torch.linspace(-2, 3, width).clamp(0, 1).expand(height, -1) * white).to(dtype)
    expected = bottom.double().lerp(top.double(), alpha[..., None].double() / white)
    on_host = torch.from_numpy(over(top.numpy(), alpha.numpy(), bottom.numpy()))
    for result in (on_host, over_batch([top], [alpha], [bottom])[0]):
        assert (result - expected).abs().max() <= 0.505 * white / 255


@pytest.mark.parametrize("fold", [1, 2])
def test_pixels_survive_folding(fold):
    tiles = torch.arange(768).remainder(256).to(torch.uint8).view(4, 8, 8, 3)
    planes = to_planes(tiles, fold)
    assert torch.allclose(planes.flatten(1, 2), F.pixel_unshuffle(tiles.permute(0, 3, 1, 2) / 255, fold))
    assert torch.equal(to_pixels(planes, torch.uint8), tiles)


def test_spread_is_bilinear_enlargement():
    cells = torch.rand(3, 6, 6, 5)
    expected = F.interpolate(cells.permute(0, 3, 1, 2), scale_factor=4.0, mode="bilinear")[..., 2:-2, 2:-2]
    assert torch.allclose(enlarge_tiles(cells, 4, 2), expected, atol=1e-6)


@quick
@given(sides, sides)
def test_fill_spreads_only_what_is_weighted(height, width):
    values, weight = torch.full((1, 3, height, width), 9.0), torch.zeros(1, 1, height, width)
    values[..., height // 2, width // 3], weight[..., height // 2, width // 3] = 0.5, 1
    assert torch.allclose(fill(values, weight), torch.tensor(0.5), atol=0.005)


def test_flow_finds_a_shift():
    picture = torch.from_numpy(clutter()).permute(2, 0, 1)[None] / 255
    motion = lucas_kanade_flow(picture, picture.roll((-3, 7), (2, 3)))[0, :, 30:-30, 30:-30]
    assert (motion - torch.tensor([7, -3])[:, None, None]).abs().mean() < 0.1


@quick
@given(st.integers(1, 200), sides, st.floats(0, 1))
def test_a_composite_that_stays_in_yuv_equals_one_that_is_converted_whole(rows, columns, place):
    rng, size = np.random.default_rng(rows), (2 * rows, 2 * columns)
    top, bottom = rng.integers(0, 256, (2, *size, 3), np.uint8)
    y, x = np.indices(size)
    alpha = (20 * (40 - np.hypot(y - place * size[0], x - place * size[1]))).clip(0, 255).astype(np.uint8)
    ours = over_video(top, alpha, bottom, from_rgb(bottom, DISPLAY))
    for plane, whole in zip(ours.planes, from_rgb(over(top, alpha, bottom), DISPLAY).planes, strict=True):
        assert np.abs(plane.astype(int) - whole).max() <= 1
