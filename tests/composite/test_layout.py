"""Where the subject goes on the canvas, and how it is scaled there."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from matting_core.composite.blend import over
from matting_core.composite.layout import MARGIN, Extent, canvas_of, place
from matting_core.composite.treatment import Treatment
from matting_core.media.color import to_depth, to_float
from matting_core.media.probe import probe
from matting_core.settings import Settings
from tests.footage import SHIRT, save, screen_frame, true_alpha
from tests.studio import clutter

NARROW, WAIST_UP = Extent(0.6, 0.8), Extent(0.1, 1, cut_stop=True)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return probe(save(tmp_path_factory.mktemp("layout") / "a.png", screen_frame(0)))


@pytest.fixture
def hd(small):
    return replace(small, width=1920, height=1080)


def on_canvas(across, down, clip, **options):
    """The subject's left, right, top and bottom, as shares of the canvas."""
    placement, ends = place(across, down, clip, Settings(**options)), []
    for extent, span, source, canvas in (
        (across, placement.columns, clip.width, placement.shape[1]),
        (down, placement.rows, clip.height, placement.shape[0]),
    ):
        scale = span.length / (span.source.stop - span.source.start)
        ends += [(span.offset + scale * (end * source - span.source.start)) / canvas for end in extent[:2]]
    return ends


@pytest.mark.parametrize(
    ("canvas", "size"),
    [("9:16", (1080, 1920)), ("1:1", (1080, 1080)), ("2.39:1", (2582, 1080)), ("641x480", (641, 480))],
)
def test_a_shape_keeps_the_shorter_side(hd, canvas, size):
    result = canvas_of(replace(hd, width=1440, pixel_aspect="4/3"), Settings(canvas=canvas))
    assert (result.width, result.height, result.pixel_aspect) == (*size, "1")


@pytest.mark.parametrize("seed", range(60))
def test_any_subject_is_whole_and_unstretched_and_its_cut_sides_do_not_show(hd, seed):
    rng = np.random.default_rng(seed)
    cuts = (rng.random(4) < 0.3).tolist()
    starts, stops = rng.uniform(0.02, 0.45, 2), rng.uniform(0.55, 0.98, 2)
    across, down = (
        Extent(0 if low else start, 1 if high else stop, low, high)
        for start, stop, low, high in zip(starts, stops, cuts[::2], cuts[1::2], strict=True)
    )
    width, height = rng.integers(300, 2000, 2)
    left, right, top, bottom = ends = on_canvas(across, down, hd, canvas=f"{width}x{height}")
    beyond = [-left, right - 1, -top, bottom - 1]
    assert all(over > -0.004 for over, cut in zip(beyond, cuts, strict=True) if cut)
    if not (all(cuts[:2]) or all(cuts[2:])):
        assert min(ends) > -0.004 and max(ends) < 1.004
    shape = (right - left) * width / ((bottom - top) * height)
    assert shape == pytest.approx(16 / 9 * (across.stop - across.start) / (down.stop - down.start), rel=0.01)


def test_a_canvas_of_the_sources_shape_moves_nothing(hd):
    assert on_canvas(Extent(0.02, 0.99), WAIST_UP, hd, canvas="1280x720") == pytest.approx(
        [0.02, 0.99, 0.1, 1]
    )


@pytest.mark.parametrize(
    ("options", "ends"),
    [
        ({"position": "left"}, (1 / 3 - 0.1, 1 / 3 + 0.1, 0.1, 1)),
        ({"position": "0,0.75"}, (-0.1, 0.1, 0.3, 1.2)),
        ({"scale": 0.5}, (0.65, 0.75, 0.55, 1)),
        ({"scale": 2}, (0.5, 0.9, MARGIN, MARGIN + 1.8)),
        ({"scale": 0.5, "position": "top right"}, (2 / 3 - 0.05, 2 / 3 + 0.05, MARGIN, MARGIN + 0.45)),
        ({"canvas": "9:16", "position": "left"}, (MARGIN, MARGIN + 0.632, 0.1, 1)),
    ],
)
def test_scale_and_position(hd, options, ends):
    assert on_canvas(NARROW, WAIST_UP, hd, **options) == pytest.approx(ends, abs=0.002)


def test_a_word_keeps_a_cut_side_at_the_edge_that_it_names(hd):
    assert on_canvas(Extent(0, 0.3, cut_start=True), WAIST_UP, hd, position="left")[0] == 0


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("scale", [0.37, 1.7])
def test_scaling_leaves_no_rim(small, dtype, scale):
    alpha = true_alpha(0)
    foreground = np.where(alpha[..., None] > 0, SHIRT, (0, 255, 0)).astype(np.uint8)
    treatment = Treatment(place(Extent(0.2, 0.7), WAIST_UP, small, Settings(scale=scale)))
    colour, cover = treatment.on_host(to_depth(foreground, dtype), to_depth(alpha, dtype), None)
    composite = over(colour, cover, to_depth(np.full((96, 160, 3), SHIRT, np.uint8), dtype))
    assert cover.any() and abs(to_float(composite) * 255 - SHIRT).max() <= 1.01


def test_a_subject_that_is_put_off_the_canvas_leaves_it_empty(small):
    treatment = Treatment(place(NARROW, WAIST_UP, small, Settings(position="-1,2")), np.ones((3, 2), "f"), 1)
    layers = screen_frame(0), true_alpha(0), screen_frame(0)
    assert not treatment.on_host(*layers)[1].any()
    assert not treatment.on_device(*map(torch.from_numpy, layers))[1].any()


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize(
    "options", [{"canvas": "9:16"}, {"scale": 0.6}, {"scale": 1.7}, {"position": "left"}]
)
def test_an_accelerators_way_gives_the_same_subject(small, dtype, options):
    settings = Settings(**options)
    canvas, grade = canvas_of(small, settings), np.float32([[0.9, 0.02], [0.8, 0], [0.7, -0.01]])
    treatment = Treatment(place(Extent(0.2, 0.7), WAIST_UP, small, settings), grade, 0.8)
    glow = clutter(size=(canvas.height, canvas.width))
    layers = [to_depth(layer, dtype) for layer in (screen_frame(0), true_alpha(0), glow)]
    white = 255 if dtype == np.uint8 else 1
    host = [layer / white for layer in treatment.on_host(*layers)]
    device = [layer.numpy() / white for layer in treatment.on_device(*map(torch.from_numpy, layers))]
    assert abs(host[1] - device[1]).mean() < 0.5 / 255
    assert abs(host[0] - device[0])[host[1] > 0.5].mean() < 1.5 / 255
