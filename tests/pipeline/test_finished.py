"""Laid-out and finished composites, and what else is handed over, through the whole pipeline."""

import shutil
from fractions import Fraction

import av
import numpy as np
import OpenEXR
import pytest

from matting_core.errors import InputError
from matting_core.media.color import DISPLAY, Encoding, convert, to_depth, to_linear, view
from matting_core.media.probe import probe
from matting_core.media.read import read_first
from matting_core.ops.device import PROFILES
from matting_core.pipeline import framing
from tests.footage import SHIRT, decode, encode, save, screen_clip, screen_frame, times
from tests.rendering import render
from tests.studio import clutter, shoot


def columns(frame):
    """The first and last column of the subject, before blue."""
    return np.flatnonzero((frame[..., 2] < 160).sum(0) > 2)[[0, -1]]


def test_a_vertical_canvas_holds_the_whole_subject_steadily_in_every_chunk_and_preview(tmp_path):
    source, options = screen_clip(tmp_path / "a.mp4", 12, gop=2), {"canvas": "9:16", "background": "blue"}
    movie, alpha, review = render(source, "composite.mov", "alpha.mp4", "composite.mp4", length=2, **options)
    frames = decode(movie)
    assert frames.shape == decode(review).shape == (12, 170, 96, 3) and decode(alpha).shape == (
        12,
        96,
        160,
        3,
    )
    left, right = columns(frames[0])
    assert np.ptp(frames[:, -4].astype(int), 0).max() < 16  # an edge that moved a pixel would change by 200
    assert 2 <= left <= 8 and 87 <= right <= 93
    assert abs(frames[:, -1, 20:76].astype(int) - SHIRT).max() < 12  # cut off at the bottom, as it was
    assert times(movie) == pytest.approx(times(source))
    with av.open(movie) as file:
        video = file.streams.video[0].codec_context
        assert (video.codec_tag, video.profile, video.pix_fmt) == ("apch", "HQ", "yuv422p10le")
        assert len(file.streams.audio) == 1
    [preview] = decode(*render(source, "composite.png", frames=(7, 7), **options))
    assert abs(preview.astype(int) - frames[7]).mean() < 2


def test_each_shot_of_a_keyed_clip_is_framed_for_itself_unless_it_is_too_long(tmp_path, monkeypatch):
    pictures = [shoot(shift=shift, seed=index)[0] for index, shift in enumerate([-70] * 6 + [60] * 6)]
    source, options = encode(tmp_path / "a.mp4", pictures, gop=3), {"canvas": "3:4", "background": "blue"}
    ends = np.array([columns(frame) for frame in decode(*render(source, "composite.mov", **options))])
    assert ends.mean(1) == pytest.approx(120, abs=4) and np.ptp(ends, 1).min() > 120
    monkeypatch.setattr(framing, "LONGEST", 10)
    ends = np.array([columns(frame) for frame in decode(*render(source, "composite.mov", **options))])
    assert ends[0, 0] == pytest.approx(10, abs=4) and ends[-1, 1] == pytest.approx(230, abs=4)


def test_a_brief_gesture_stays_on_the_canvas(tmp_path):
    pictures = [shoot(shift=50 * np.sin(np.pi * i / 14) ** 2 - 40, seed=i)[0] for i in range(15)]
    frames = decode(
        *render(encode(tmp_path / "a.mp4", pictures), "composite.mov", canvas="1:2", background="blue")
    )
    assert 225 < max(columns(frame)[1] for frame in frames) < 239


def test_the_grade_does_not_follow_a_background_that_flickers(tmp_path):
    dusk = [np.full((96, 160, 3), (150, 90, 50), np.uint8) // (1 + index % 2) for index in range(8)]
    source, background = screen_clip(tmp_path / "a.mp4", 8, gop=2), encode(tmp_path / "b.mp4", dusk)
    [result] = render(source, "composite.mov", background=background, finish=True, length=2)
    chest = decode(result)[:, 60:76, 52:92].mean((1, 2))
    assert np.ptp(chest, 0).max() < 1.5 and chest[0, 0] < 0.9 * SHIRT[0]


@pytest.mark.parametrize("background", ["a picture", "blur"])
def test_an_accelerators_way_gives_the_same_finished_composite(tmp_path, monkeypatch, background):
    source = screen_clip(tmp_path / "a.mp4", 3)
    background = "blur" if background == "blur" else save(tmp_path / "b.png", clutter())
    options = {"background": background, "finish": True, "canvas": "9:16"}
    plain = decode(*render(source, "composite.mp4", **options))
    monkeypatch.setitem(PROFILES, "cpu", PROFILES["cuda"])
    assert abs(decode(*render(source, "composite.mp4", **options)).astype(int) - plain).mean() < 2.5


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
@pytest.mark.parametrize("canvas", ["75x131", "1:1"])
def test_anamorphic_hdr_is_finished_on_square_pixels_and_letterboxed_in_the_review(tmp_path, canvas):
    def anamorphic(_, video):
        video.cctx.sample_aspect_ratio = Fraction(2)

    frame = to_depth(convert(screen_frame(0), DISPLAY, Encoding("hlg", "bt2020")), np.uint16)
    tags = {"layout": "yuv420p10le", "matrix": "BT2020", "tags": (9, 9, 18)}
    source = encode(tmp_path / "a.mov", [frame] * 2, prepare=anamorphic, **tags)
    options = {"background": save(tmp_path / "b.png", clutter()), "finish": True, "canvas": canvas}
    outputs = "composite.mov", "composite.mp4", "review.mp4", "exr"
    prores, hevc, review, _ = render(source, *outputs, exr_layers="plate", **options)
    for path in (prores, hevc):
        clip = probe(path)
        assert (clip.pixel_aspect, clip.encoding.transfer, clip.bits) == ("1", "hlg", 10)
        shirt = view(read_first(path, clip).rgb, clip.encoding)[-19, 30:45].mean(0)
        assert 255 * shirt == pytest.approx(SHIRT, abs=30)
    panel = decode(review)[0, :, -640:]
    assert panel[:, 8:200].max() < 8 and panel[:, 300:340].mean() > 60


def test_finishing_leaves_the_other_outputs_as_they_were(tmp_path):
    source = save(tmp_path / "a.png", screen_frame(0))
    plain, _, lit = render(source, "foreground.png") + render(
        source, "composite.png", "png", background="white", light_wrap=1
    )
    assert np.array_equal(decode(plain, "rgba"), decode(lit, "rgba"))


def test_composite_png_needs_a_single_frame(tmp_path):
    with pytest.raises(InputError, match="or of one frame such as --frames 0-0"):
        render(screen_clip(tmp_path / "a.mp4", 3), "composite.png", frames=(0, 1))


def test_exr_layers(tmp_path):
    picture = np.uint8(screen_frame(0) * np.linspace(1, 0.9, 160)[:, None])
    picture[70:, 112:135] //= 2
    [folder] = render(save(tmp_path / "a.png", picture), "exr", exr_layers="shadow,plate,core")
    [path] = folder.iterdir()
    layers = {
        name: it.pixels for name, it in OpenEXR.File(str(path), separate_channels=True).channels().items()
    }
    assert layers.keys() == {*"RGBA", "shadow.A", "core.A", "plate.R", "plate.G", "plate.B"}
    assert layers["shadow.A"][84, 122] > 0.3 and layers["shadow.A"][20, 140] == layers["A"][84, 122] == 0
    assert layers["core.A"][70, 70] == 1 and (layers["A"][layers["core.A"] > 0] == 1).all()
    red, green, blue = (layers[f"plate.{letter}"] for letter in "RGB")
    assert (red[70, 70], green[70, 70]) == (layers["R"][70, 70], layers["G"][70, 70])
    assert 0 < green[20, 140] < 0.5 * to_linear(picture, DISPLAY)[20, 140, 1] and blue[20, 140] > 0
    assert abs(decode(path, "rgba")[0, ..., 3] / 255 - layers["A"]).max() < 0.005  # as FFmpeg reads it
