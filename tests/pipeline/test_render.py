"""From a file to outputs, through the shipped network."""

import threading
from fractions import Fraction

import av
import cv2
import numpy as np
import OpenEXR
import pytest
from PIL import Image, ImageCms

from matting_core.demo import draw_demo
from matting_core.errors import InputError
from matting_core.media.clip import Clip
from matting_core.media.color import DISPLAY, Encoding, convert, to_depth, to_float, to_linear
from matting_core.media.gamuts import gamut_matrix
from matting_core.media.probe import probe
from matting_core.media.read import read_first
from matting_core.pipeline.plan import plan
from matting_core.screen.survey import survey
from matting_core.settings import Settings
from tests.footage import (
    GREEN,
    SHIRT,
    codes,
    decode,
    encode,
    encode_codes,
    index_of,
    save,
    screen_clip,
    screen_frame,
    true_alpha,
)
from tests.rendering import render

BLUE = (20, 60, 200)
SCREEN, CHEST = np.s_[8:40, 128:152], np.s_[60:76, 52:92]


def pngs(folder, layout="rgba"):
    return np.concatenate([decode(file, layout) for file in sorted(folder.iterdir())])


def only_exr(folder):
    """Read plane by plane, as swscale would clip at 1."""
    [path] = folder.iterdir()
    with av.open(path) as file:
        green, blue, red, alpha = (
            np.frombuffer(p, "<f2").reshape(96, -1) for p in next(file.decode()).planes
        )
    return np.dstack([red, green, blue, alpha])[:, :160].astype(np.float32)


def clean_alpha(folder):
    return decode(*render(save(folder / "clean.png", screen_frame(0)), "alpha.png"), "gray")[0]


def test_the_composite_is_the_foreground_over_the_background(tmp_path):
    source = screen_clip(tmp_path / "a.mp4")
    composite, foreground = map(
        decode, render(source, "composite.mp4", "foreground.mov", background="#143cc8"), ("rgb24", "rgba")
    )
    alpha = foreground[..., 3:] / 255
    assert abs(alpha[..., 0] * 255 - [true_alpha(index) for index in range(12)]).mean() < 6
    assert abs(foreground[..., :3] * alpha + BLUE * (1 - alpha) - composite).mean() < 2
    assert abs(composite[:, *CHEST].astype(int) - decode(source)[:, *CHEST]).mean() < 2
    assert foreground[:, *SCREEN].max() <= 1


def test_chunks_and_previews_match_the_whole_render(tmp_path):
    source = screen_clip(tmp_path / "a.mp4", 24, gop=4)
    whole, chunked, preview = (
        pngs(*render(source, "png", **options), "rgba").astype(int)
        for options in ({}, {"length": 4}, {"frames": (9, 9)})
    )
    for one, other in ((whole, chunked), (whole[9:10], preview)):
        assert abs(one - other)[..., 3].max() <= 1
        assert abs(one - other)[one[..., 3] > 8].max() <= 1


def test_large_frames_take_passes_when_many_outputs_are_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr(Clip, "large", True)
    source, seen, pulses = screen_clip(tmp_path / "a.mp4", 5, layout="yuv420p10le"), [], []
    results = render(
        source, "composite.mp4", "foreground.webm", "foreground.mov", length=1,
        on_frame=lambda index, _: seen.append(index), on_pulse=lambda: pulses.append(1),
    )  # fmt: skip
    assert (seen, len(pulses)) == ([0, 1, 2, 3, 4], 5)
    assert all([index_of(frame) for frame in decode(path)] == seen for path in results)


def test_frame_numbers_are_kept(tmp_path):
    for number in (998, 999, 1000):
        save(tmp_path / "setup" / f"plate_{number:06}.png", screen_frame(0))
    [folder] = render(tmp_path / "setup", "exr", frames=(1, 2))
    assert sorted(file.name for file in folder.iterdir()) == ["setup.000999.exr", "setup.001000.exr"]
    [folder] = render(screen_clip(tmp_path / "a.mp4"), "png", frames=(4, 4), start_frame=1001)
    assert [file.name for file in folder.iterdir()] == ["a.1005.png"]


@pytest.mark.parametrize(("transfer", "tag", "white"), [("hlg", 18, 0.75), ("pq", 16, 0.58)])
def test_hdr_keeps_its_encoding_and_the_background_joins_it(tmp_path, transfer, tag, white):
    frame = to_depth(convert(screen_frame(0), DISPLAY, Encoding(transfer, "bt2020")), np.uint16)
    source = encode(
        tmp_path / "a.mov", [frame] * 14, codec="libx265", layout="yuv420p10le", matrix="BT2020",
        tags=(9, 9, tag), gop=4,
    )  # fmt: skip
    *deep, web = render(
        source, "composite.mp4", "foreground.mov", "foreground.webm", background="#fff", length=4
    )
    for path in deep:
        with av.open(path) as file:
            frames = list(file.decode(video=0))
        assert (len(frames), frames[9].color_trc, frames[9].color_primaries, frames[9].colorspace) == (
            14,
            tag,
            9,
            9,
        )
        assert frames[9].format.components[0].bits >= 10
        assert abs(decode(path).astype(int) - decode(source))[:, *CHEST].mean() < 2
    assert read_first(deep[0], probe(deep[0])).rgb[SCREEN] == pytest.approx(white, abs=0.005)
    assert abs(decode(web)[:, *CHEST].astype(int) - SHIRT).mean() < 3


def test_log_footage_is_keyed_through_its_curve_and_stays_log(tmp_path):
    lit = np.uint8(screen_frame(0) * np.linspace(1, 0.9, 160)[:, None])  # or it would be a graphic
    clean = decode(*render(save(tmp_path / "clean.png", lit), "alpha.png"), "gray")[0]
    frame = convert(lit, DISPLAY, Encoding("slog3", "s-gamut3.cine"))
    source = encode(tmp_path / "a.mp4", [to_depth(frame, np.uint16)], layout="yuv422p10le", full_range=True)
    described = probe(source, Settings(input_transfer="slog3")).describe()
    assert described["assumed"] == ["transfer slog3, from --input-transfer", "gamut s-gamut3.cine"]
    png, exr = render(source, "png", "exr", input_transfer="slog3")
    rgba = to_float(pngs(png, "rgba64le")[0])
    assert abs(rgba[..., 3] * 255 - clean).mean() < 2
    assert abs(rgba[..., :3] - frame)[CHEST].mean() < 2 / 255
    light = to_linear(frame, Encoding("slog3"))
    assert only_exr(exr)[*CHEST, :3] == pytest.approx(light[CHEST], abs=0.01)


@pytest.mark.parametrize(
    ("log", "layout", "option"),
    [(True, "yuv422p10le", "auto"), (False, "yuv422p10le", "auto"), (False, "yuv420p", "auto"),
     (True, "yuv420p", "slog3"), (False, "yuv422p10le", "bt709")],
)  # fmt: skip
def test_a_background_behind_log_footage_is_log_encoded_once(tmp_path, log, layout, option):
    slog3, scenery = Encoding("slog3", "s-gamut3.cine"), np.full((96, 160, 3), BLUE, np.uint8)
    scenery[80:] = 0
    in_log = [to_depth(convert(rgb, DISPLAY, slog3), np.uint16) for rgb in (screen_frame(0), scenery)]
    source = encode(tmp_path / "a.mp4", in_log[:1], layout="yuv422p10le")
    behind = encode(tmp_path / "b.mp4", [in_log[1] if log else scenery], layout=layout)
    [composite] = render(source, background=behind, input_transfer="slog3", background_transfer=option)[1:]
    assert abs(read_first(composite, probe(composite)).rgb - to_float(in_log[1]))[SCREEN].max() < 0.01


def test_aces_plates_are_keyed_in_their_gamut_and_movies_of_them_are_rec709(tmp_path):
    lit = np.uint8(screen_frame(0) * np.linspace(1, 0.9, 160)[:, None])
    light = to_linear(lit, DISPLAY) @ gamut_matrix("bt709", "ap0").T.astype(np.float32)
    source = save(tmp_path / "shot" / "1.exr", light, "gbrpf32le").parent
    exr, composite, png = render(
        source, "exr", "composite.mp4", "png", background="#143cc8", input_transfer="ACES2065-1"
    )
    assert probe(exr).encoding.gamut == "ap0"
    assert only_exr(exr)[*CHEST, :3] == pytest.approx(light[CHEST], abs=0.01)
    assert abs(decode(composite)[0, *SCREEN].astype(int) - BLUE).max() <= 3
    for shown in (decode(composite), pngs(png, "rgb24")):
        assert abs(shown[0, *CHEST].astype(int) - lit[CHEST]).mean() < 2


def test_an_exrs_overscan_and_attributes_reach_the_exr_and_movies_show_its_display_window(tmp_path):
    display, data = ((0, 0), (143, 87)), ((-10, -6), (149, 89))
    (tmp_path / "shot").mkdir()
    for index in range(2):
        header = {"displayWindow": display, "dataWindow": data, "focus": 2.0 + index, "owner": "Ana"}
        rgba = np.dstack([to_linear(screen_frame(index), DISPLAY), np.zeros((96, 160), np.float32)])
        OpenEXR.File(header, {"RGBA": rgba}).write(str(tmp_path / "shot" / f"{index}.exr"))
    exr, alpha = render(tmp_path / "shot", "exr", "alpha.mkv")
    last = OpenEXR.File(str(exr / "shot.0001.exr"))
    assert np.array_equal([last.header()[name] for name in ("displayWindow", "dataWindow")], [display, data])
    assert (last.header()["focus"], last.header()["owner"]) == (3, "Ana")
    cover = last.channels()["RGBA"].pixels[..., 3]
    assert abs(255 * cover - true_alpha(1)).mean() < 6  # although the plates' own alpha is all zero
    assert abs(255 * cover[6:94, 10:154] - decode(alpha, "gray")[1]).max() <= 1


@pytest.mark.parametrize(("layout", "transfer"), [("yuv420p", 1), ("yuv422p10le", 1), ("yuv420p10le", 18)])
def test_the_subject_keeps_values_above_white_and_below_black(tmp_path, layout, transfer):
    yuv = np.rint(codes(screen_clip(tmp_path / "plain.mp4", 1))).astype(np.uint16)
    for left, luma in ((40, 245), (56, 254), (72, 6)):
        yuv[64:80, left : left + 16] = luma, 128, 128
    planes = yuv.transpose(2, 0, 1) << (2 * layout.endswith("le"))
    source = encode_codes(tmp_path / "a.mp4", planes, layout, tags=(1, 1, transfer))
    for output in render(source, "foreground.mov", "composite.mp4", despill=0):
        assert codes(output)[72, [48, 64, 80], 0] == pytest.approx([245, 254, 6], abs=2)


def test_ten_bits_never_pass_through_eight(tmp_path):
    frame = screen_frame(0).astype(np.uint16) * 257
    frame[56:80, 40:104, 0] = 50000 + 64 * np.arange(64)
    source = save(tmp_path / "setup" / "1.dpx", frame, "gbrp10le")
    png, mov = render(source.parent, "png", "foreground.mov", despill=0)
    for red in (pngs(png, "rgba64le")[0, 68, 44:100, 0], decode(mov, "rgb48le")[0, 68, 44:100, 0]):
        assert len(np.unique(red)) > 28  # 8 bits would leave 15 levels


def test_exr_keeps_values_above_one_and_is_premultiplied(tmp_path):
    light = to_linear(screen_frame(0), DISPLAY)
    light[64:72, 60:80] = (12, 0.5, 1.5)
    source = save(tmp_path / "shot" / "1.exr", light, "gbrpf32le").parent
    rgba, with_spill = (only_exr(*render(source, "exr", feather=3, despill=despill)) for despill in (1, 0))
    assert with_spill[68, 70] == pytest.approx((12, 0.5, 1.5, 1), rel=0.002)
    assert rgba[68, 70, [0, 2, 3]] == pytest.approx((12, 1.5, 1), rel=0.002)
    assert rgba[68, 70, 1] == pytest.approx(0.5, rel=0.08)  # despill takes a little green from any colour
    assert not rgba[SCREEN].any()
    soft = rgba[64, 104:120]
    assert (soft[:, 0] <= 1.01 * soft[:, 3]).all() and ((soft[:, 3] > 0.1) & (soft[:, 3] < 0.5)).any()


def test_what_the_source_has_removed_stays_removed(tmp_path):
    own = np.full((96, 160), 255, np.uint8)
    own[:, :72] = 0
    [alpha] = render(save(tmp_path / "a.png", np.dstack([screen_frame(0), own])), "alpha.png")
    assert decode(alpha, "gray")[0, 64, [60, 90, 140]].tolist() == [0, 255, 0]


def test_a_still_keeps_its_colour_profile(tmp_path):
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    display_p3 = {b"rXYZ": (33759, 15807, -69), b"gXYZ": (19135, 45367, 2745), b"bXYZ": (10296, 4363, 51385)}
    for tag, xyz in display_p3.items():
        start = int.from_bytes(profile[profile.index(tag) + 4 :][:4]) + 8
        profile[start : start + 12] = np.array(xyz, ">i4").tobytes()
    Image.fromarray(screen_frame(0)).save(tmp_path / "a.png", icc_profile=bytes(profile))
    [composite] = render(tmp_path / "a.png", "composite.png", background="#ff0000")
    assert probe(composite).icc_profile == probe(tmp_path / "a.png").icc_profile != ""
    assert decode(composite)[0, 20, 140] == pytest.approx((234, 51, 35), abs=1)  # sRGB's red in Display P3


@pytest.mark.parametrize("hint", ["mask", "trimap"])
def test_a_hinted_still_needs_no_screen(tmp_path, hint):
    source = save(tmp_path / "a.png", screen_frame(0, screen=(90, 90, 90)))
    given = save(tmp_path / "hint.png", cv2.blur(true_alpha(0), (7, 7)))
    alpha, foreground, composite = render(source, **{hint: ((0, given),)})
    assert abs(decode(alpha, "gray")[0].astype(int) - true_alpha(0)).mean() < 8
    assert np.array_equal(decode(foreground, "rgba")[..., 3], decode(alpha, "gray"))
    assert (decode(composite)[0, *SCREEN] == 128).all()


def test_a_background_picture_fills_the_frame_unstretched(tmp_path):
    def anamorphic(_, video):
        video.cctx.sample_aspect_ratio = Fraction(2)

    tall = cv2.circle(np.zeros((2000, 640, 3), np.uint8), (560, 1000), 40, (255, 255, 255), -1)
    source = screen_clip(tmp_path / "a.mp4", 1, prepare=anamorphic)
    [composite] = render(source, "composite.mp4", background=save(tmp_path / "tall.png", tall))
    rows, columns = np.nonzero(decode(composite)[0, :, 120:, 1] > 128)
    assert (rows.mean(), np.ptp(rows), np.ptp(columns)) == pytest.approx((47.5, 40, 20), abs=1.5)


@pytest.mark.parametrize("rate", [10, 25, 60])
def test_a_background_clip_is_looped_and_matched_by_time(tmp_path, rate):
    source = screen_clip(tmp_path / "a.mp4", 30, gop=4)
    scenery = screen_clip(tmp_path / "b.mkv", rate // 2, gop=3, rate=rate)
    [composite] = render(source, "composite.mp4", background=scenery, garbage=((0, 0, 160, 96),), length=8)
    assert [index_of(frame) for frame in decode(composite)] == [
        i * rate // 25 % (rate // 2) for i in range(30)
    ]


def test_a_black_opening_with_the_only_key_frame_is_looked_past(tmp_path):
    frames = [screen_frame(index) * (index > 5) for index in range(12)]
    source = encode(tmp_path / "a.mp4", frames, options={"x264-params": "scenecut=0"})
    assert probe(source).timeline.keys.tolist() == [0]
    assert survey(source, probe(source), Settings())[0].first == 6


def test_each_shot_is_keyed_against_its_own_screen(tmp_path):
    frames = [screen_frame(index, screen=BLUE if index >= 30 else GREEN) for index in range(40)]
    alpha = decode(*render(encode(tmp_path / "a.mp4", frames, gop=10), "alpha.mkv"), "gray")
    assert alpha[:, *SCREEN].max() == 0 and alpha[:, *CHEST].min() == 255


def test_in_screen_mode_footage_with_no_screen_fails(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (3, 96, 160, 1), np.uint8).repeat(3, 3)
    with pytest.raises(InputError, match=r"no screen found in a\.mp4"):
        render(encode(tmp_path / "a.mp4", noise), mode="screen")


def test_settings_that_do_not_suit_the_clip_fail_before_work(tmp_path, monkeypatch):
    clip = probe(screen_clip(tmp_path / "a.mp4"))
    monkeypatch.setenv("PATH", "")
    for message, options in {
        "needs the ffmpeg program": {"outputs": ("review.mp4",)},
        "an output of stills": {"outputs": ("alpha.png",)},
        "has frames 0-11": {"frames": (5, 12)},
        "is on frame 12": {"mask": ((12, save(tmp_path / "mask.png", true_alpha(0))),)},
        "beach.jpg does not exist": {"background": tmp_path / "beach.jpg"},
        "covers none of the 160x96 picture": {"keep": ((200, 0, 300, 50),)},
        "short.mp4 ends after 0.20 s": {"garbage": (screen_clip(tmp_path / "short.mp4", 5),)},
        "is 96x96": {"keep": (save(tmp_path / "square.png", true_alpha(0, (96, 96))),)},
    }.items():
        with pytest.raises(InputError, match=message):
            plan(clip, Settings(**options))


def test_raising_from_on_frame_stops_every_thread(tmp_path):
    source, seen, before = screen_clip(tmp_path / "a.mp4", 60), [], set(threading.enumerate())

    def cancel(index, _):
        seen.append(index)
        if index == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        render(source, on_frame=cancel)
    assert seen == list(range(6))
    assert set(threading.enumerate()) <= before


def test_the_demo_has_sound_and_soft_hair(tmp_path):
    clip, background = draw_demo(tmp_path)
    assert probe(clip).sound_tracks == 1
    alpha = decode(render(clip, "alpha.mkv", background=background, frames=(9, 9))[0], "gray")[0]
    assert alpha[500, 480] == 255 and alpha[:, :200].max() == 0
    assert ((alpha > 20) & (alpha < 235)).sum() > 5000
