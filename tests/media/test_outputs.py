"""Every output, encoded in chunks from a known matte and joined."""

import base64
import errno
import shutil
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import OpenEXR
import pytest
from av.video.reformatter import ChromaLocation
from playwright.sync_api import sync_playwright

from matting_core.media.color import to_depth
from matting_core.media.join import join
from matting_core.media.output_frame import OutputFrame
from matting_core.media.outputs import open_writer
from matting_core.media.probe import probe
from matting_core.media.read import read
from tests.footage import (
    ACCURATE,
    CLICK,
    SHIRT,
    SPOT,
    click_time,
    decode,
    encode,
    index_of,
    screen_clip,
    spot_centre,
    times,
    true_alpha,
)

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
REVIEW = pytest.param("review.mp4", marks=needs_ffmpeg)
MOVIES = [
    "alpha.mp4",
    "composite.mp4",
    "composite.mov",
    "foreground.mov",
    "foreground.webm",
    "alpha.mkv",
    "trimap.mkv",
]
TIMINGS = {
    "ntsc.mkv": {"rate": Fraction(30000, 1001), "sound": ["flac"]},
    "variable.mp4": {"tick": Fraction(1, 600), "stamps": [20 * i + i * i for i in range(14)]},
    "late.ts": {"stamps": list(range(250, 264)), "sound": ["mp2"]},
}


def layers_of(index, rgb):
    alpha = to_depth(true_alpha(index, rgb.shape[1::-1]), rgb.dtype)
    trimap = np.where(to_depth(alpha, np.uint8) % 255, 128, to_depth(alpha, np.uint8)).astype(np.uint8)
    return OutputFrame(
        f"{index:04}", alpha, foreground=rgb, composite=rgb, source=rgb, trimap=trimap, index=index
    )


def deliver(source, output, frames=None):
    """Encode in three chunks, of which the first has a single frame."""
    clip = probe(source)
    frames = frames or range(clip.frames)
    folders = []
    for chunk in filter(None, (frames[:1], frames[1:8], frames[8:])):
        folders.append(source.parent / f"chunk #{chunk.start}")
        folders[-1].mkdir(exist_ok=True)
        with open_writer(output, clip, folders[-1] / output) as write:
            for index, picture in zip(chunk, read(source, clip, [chunk]), strict=True):
                write(layers_of(index, picture.rgb))
    target = source.parent / f"-50% [a]_{output}"
    join(source, clip, frames, folders, output, target)
    return target


@pytest.mark.parametrize("name", TIMINGS)
@pytest.mark.parametrize("output", [*MOVIES, REVIEW])
def test_frames_times_and_sound_are_the_sources(tmp_path, output, name):
    source = screen_clip(tmp_path / name, 14, **TIMINGS[name])
    result = deliver(source, output)
    assert times(result) == pytest.approx(np.array(times(source)) - times(source)[0], abs=0.0011)
    assert click_time(result) == pytest.approx(click_time(source), abs=0.002)
    if output.startswith(("composite", "foreground")):
        assert [index_of(frame) for frame in decode(result)] == list(range(14))
    if name == "ntsc.mkv":
        assert probe(result).rate == Fraction(30000, 1001)


@pytest.mark.parametrize("sound", ["aac", "pcm_s16le"])
@pytest.mark.parametrize("output", ["composite.mp4", "foreground.mov", "foreground.webm", "alpha.mkv"])
def test_a_range_keeps_every_track_in_step_and_advances_the_timecode(tmp_path, output, sound):
    source = screen_clip(tmp_path / "a.mov", 30, sound=[sound] * 2, metadata={"timecode": "01:00:00:23"})
    result = deliver(source, output, range(3, 12))
    assert click_time(result, 1) == pytest.approx(CLICK - 3 / 25, abs=0.002)
    assert (probe(result).timecode, probe(result).frames) == ("01:00:01:01", 9)
    with av.open(result) as file:
        assert file.duration / av.time_base == pytest.approx(9 / 25, abs=0.03)
        changed = {"composite.mp4": "aac", "foreground.webm": "opus"}
        assert [s.cctx.name for s in file.streams.audio] == [changed.get(output, sound)] * 2


@pytest.mark.parametrize("layout", ["yuv420p", "yuv422p10le"])
@pytest.mark.parametrize("output", MOVIES)
def test_solid_and_empty_survive_and_colour_matches(tmp_path, output, layout):
    source = screen_clip(tmp_path / "a.mp4", 10, layout=layout, sound=False)
    result = deliver(source, output)
    if not output.startswith("composite"):
        alpha = decode(result, "rgba")[..., 3 if "foreground" in output else 0].astype(int)
        allowed = 0 if output.endswith(("mov", "mkv")) else 2
        assert 255 - alpha[:, 64:, 48:96].min() <= allowed and alpha[:, :, 128:].max() <= allowed
    if output.startswith(("composite", "foreground")):
        assert abs(decode(result).astype(int) - decode(source))[:, 52:78, 36:108].mean() < 2
        assert abs(decode(result)[:, 64, 72].astype(int) - SHIRT).max() <= 3


def test_lossless_and_prores_mattes_are_exact_at_full_depth(tmp_path):
    source = screen_clip(tmp_path / "a.mp4", 10, sound=False)
    truth = np.stack([true_alpha(index) for index in range(10)])
    assert np.array_equal(decode(deliver(source, "alpha.mkv"), "gray16le"), truth.astype(np.uint16) * 257)
    with av.open(deliver(source, "foreground.mov")) as file:
        assert file.streams.video[0].cctx.codec_tag == "ap4h"
        alpha = np.stack(
            [np.frombuffer(f.planes[3], np.uint16).reshape(96, -1) for f in file.decode(video=0)]
        )
    assert np.array_equal(alpha[..., :160] == 4095, truth == 255)
    assert np.array_equal(alpha[..., :160] == 0, truth == 0)


@pytest.mark.parametrize("output", MOVIES)
def test_shape_and_tags(tmp_path, output):
    def turned(_, video):
        video.cctx.sample_aspect_ratio = Fraction(2)
        video.set_display_rotation(90)

    source = screen_clip(
        tmp_path / "a.mov", 3, (161, 97), layout="yuv444p", tags=(2, 2, 2), matrix="ITU601", prepare=turned
    )
    with av.open(deliver(source, output)) as file:
        frame, padding = next(file.decode(video=0)), output.endswith("mp4")
        assert (frame.width, frame.height, frame.rotation) == (97 + padding, 161 + padding, 0)
        assert file.streams.video[0].sample_aspect_ratio == pytest.approx(0.5, abs=0.006)
        if output.startswith(("composite", "foreground")):
            assert (frame.colorspace in (5, 6), frame.color_primaries, frame.color_trc) == (True, 1, 1)
        assert frame.color_range == 1 + output.endswith("mkv")


@pytest.mark.parametrize("output", ["composite.mp4", "foreground.webm"])
@pytest.mark.parametrize("transfer", [1, 18])
def test_chroma_is_written_where_other_readers_expect_it(tmp_path, monkeypatch, output, transfer):
    monkeypatch.setattr(f"{__name__}.true_alpha", lambda *_: np.full(SPOT.shape[:2], 255, np.uint8))
    source = encode(tmp_path / "a.mp4", [SPOT] * 2, layout="yuv444p", tags=(1, 1, transfer))
    with av.open(deliver(source, output)) as file:
        frame = next(file.decode(video=0))
    assert frame.chroma_location == ChromaLocation.LEFT
    shown = frame.to_ndarray(format="rgb24", interpolation=ACCURATE)
    assert spot_centre(shown) == pytest.approx(spot_centre(SPOT), abs=0.2)  # the other siting is 0.5 off


@pytest.mark.parametrize("frames", [2, 3, 9, 10])
@pytest.mark.parametrize(
    ("output", "transfer"),
    [("composite.mp4", 1), ("composite.mp4", 18), pytest.param("review.mp4", 1, marks=needs_ffmpeg)],
)
def test_an_mp4_of_any_chunks_starts_at_once_without_its_edit_list(tmp_path, output, transfer, frames):
    result = deliver(screen_clip(tmp_path / "a.mp4", frames, tags=(1, 1, transfer), sound=False), output)
    with av.open(result, container_options={"ignore_editlist": "1"}) as file:
        stamps = [(packet.pts, packet.dts) for packet in file.demux(video=0) if packet.size]
    assert stamps == [(index * stamps[1][0],) * 2 for index in range(frames)]
    assert len(decode(result)) == frames


@pytest.mark.parametrize(("size", "transfer"), [((1, 40), 1), ((40, 1), 18), ((1, 1), 1), ((3, 5), 18)])
@pytest.mark.parametrize("output", MOVIES)
def test_the_smallest_frames_can_be_written(tmp_path, output, size, transfer):
    source = screen_clip(tmp_path / "a.mkv", 2, size, layout="yuv444p", tags=(1, 1, transfer), sound=False)
    assert len(decode(deliver(source, output))) == 2


@pytest.mark.parametrize("output", ["alpha.mp4", "foreground.mov", "foreground.webm", "alpha.mkv"])
def test_the_same_chunks_join_into_the_same_bytes(tmp_path, output):
    source = screen_clip(tmp_path / "a.mp4", 1)
    first = deliver(source, output).read_bytes()
    join(source, probe(source), range(1), [tmp_path / "chunk #0"], output, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == first


@pytest.mark.parametrize("output", ["composite.mp4", "composite.mov", "foreground.mov", "png"])
def test_hdr10_metadata_is_carried(tmp_path, output):
    hdr10 = {
        "master-display": "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)",
        "max-cll": "1000,400",
    }
    stated = {"x265-params": ":".join(["log-level=none", *map("=".join, hdr10.items())])}
    source = screen_clip(
        tmp_path / "a.mp4", 3, codec="libx265", layout="yuv420p10le", tags=(9, 9, 16), options=stated
    )
    clip = probe(result := deliver(source, output))
    assert probe(source).hdr10 == clip.hdr10 == hdr10
    assert [index_of(picture.rgb) for picture in read(result, clip, [range(3)])] == [0, 1, 2]


@pytest.mark.parametrize(
    ("rate", "timecode", "later"),
    [
        (25, "01:00:00:23", "01:00:01:01"),
        (50, "01:00:00:47", "01:00:01:00"),
        (Fraction(30000, 1001), "00:00:59;28", "00:01:00;03"),
    ],
)
def test_the_reel_timecode_and_rate_reach_prores_and_exr(tmp_path, rate, timecode, later):
    source = screen_clip(
        tmp_path / "a.mov", 5, rate=rate, metadata={"timecode": timecode},
        prepare=lambda _, video: video.metadata.update(reel_name="A001R2EC"),
    )  # fmt: skip
    for output in ("foreground.mov", "exr"):
        clip = probe(result := deliver(source, output, range(3, 5)))
        assert (clip.reel, clip.timecode, clip.rate) == ("A001R2EC", later, rate)
    chromaticities = OpenEXR.File(str(result / "a.0004.exr")).header()["chromaticities"]
    assert chromaticities == pytest.approx((0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329))


def test_a_wrong_set_of_chunks_is_not_joined(tmp_path):
    source = screen_clip(tmp_path / "a.mp4")
    deliver(source, "alpha.mp4")
    with pytest.raises(RuntimeError, match="hold 7 frames, not 12"):
        join(source, probe(source), range(12), [tmp_path / "chunk #1"], "alpha.mp4", tmp_path / "short.mp4")


@needs_ffmpeg
def test_the_review_has_three_panels_and_a_changing_number(tmp_path):
    frames = decode(deliver(screen_clip(tmp_path / "a.mp4", 3), "review.mp4")).astype(int)
    source, matte, composite = np.split(frames, 3, axis=2)
    assert [index_of(frame.astype(np.uint8)) for frame in source] == [0, 1, 2]
    assert abs(matte[1, ..., 0] - true_alpha(1, (640, 384))).mean() < 3
    assert abs(composite[0, 260, 280] - SHIRT).max() <= 4
    assert abs(source[1, :30, :80] - source[2, :30, :80]).max() > 150


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no always-full device")
@pytest.mark.parametrize("output", [*MOVIES, "alpha.png", REVIEW])
def test_a_full_disk_raises(tmp_path, output):
    source = screen_clip(tmp_path / "a.mp4", 2)
    (tmp_path / "chunk #0").mkdir()
    (tmp_path / "chunk #0" / output).symlink_to("/dev/full")
    with pytest.raises(OSError) as caught:
        deliver(source, output)
    assert caught.value.errno == errno.ENOSPC


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no always-full device")
@pytest.mark.parametrize("output", ["alpha.mp4", "foreground.mov", "foreground.webm"])
def test_a_full_disk_raises_while_joining(tmp_path, output):
    (tmp_path / f"-50% [a]_{output}").symlink_to("/dev/full")
    with pytest.raises(OSError) as caught:
        deliver(screen_clip(tmp_path / "a.mp4", 2), output)
    assert caught.value.errno == errno.ENOSPC


PAGE = """<video muted></video><canvas width=160 height=96></canvas><script>
const video = document.querySelector("video"), context = document.querySelector("canvas").getContext("2d");
window.sample = async (source, time) => {
  video.src = source;
  video.currentTime = time;
  // "seeked" can fire before there is a frame to draw.
  const nextFrame = () => new Promise((done, fail) => {
    video.requestVideoFrameCallback((_, frame) => done(frame));
    setTimeout(fail, 30000, "no frame was shown");
  });
  while ((await nextFrame()).mediaTime < time - 0.05);
  context.drawImage(video, 0, 0);
  return [[140, 20], [72, 64]].map(([x, y]) => [...context.getImageData(x, y, 1, 1).data]);
};
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_joined_webm_is_transparent_in_chromium(tmp_path):
    webm = base64.b64encode(deliver(screen_clip(tmp_path / "a.mp4"), "foreground.webm").read_bytes()).decode()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync",
                  "--disable-component-update", "--no-first-run"],
        )  # fmt: skip
        page = browser.new_page()
        page.set_content(PAGE)
        screen, shirt = page.evaluate("source => sample(source, 0.41)", f"data:video/webm;base64,{webm}")
        browser.close()
    assert screen[3] <= 2
    assert shirt == pytest.approx([*SHIRT, 255], abs=4)


def test_h264_repeats_exactly_whatever_was_encoded_before(tmp_path):
    clip, chance = probe(screen_clip(tmp_path / "take.mp4")), np.random.default_rng(0)

    def encoded(pictures):
        height, width = pictures[0].shape[:2]
        sized = replace(clip, width=width, height=height)
        with open_writer("composite.mp4", sized, tmp_path / "composite.mp4") as write:
            for index, picture in enumerate(pictures):
                write(layers_of(index, picture))
        return (tmp_path / "composite.mp4").read_bytes()

    def drifting_noise(*size):
        noise = chance.integers(0, 255, (*size, 3), np.uint8)
        return [np.roll(noise, index * chance.integers(3), 1) for index in range(14)]

    same = [
        cv2.circle(np.zeros((40, 64, 3), np.uint8), (20 + at % 24, 25), 12, SHIRT, -1) for at in range(60)
    ]
    results = set()
    for _ in range(40):
        encoded(drifting_noise(*16 * chance.integers(2, 9, 2)))
        results.add(encoded(same))
    assert len(results) == 1


def test_an_objects_matte_is_empty_where_its_shot_lacks_it(tmp_path):
    clip, alpha = probe(screen_clip(tmp_path / "a.mp4", 2)), true_alpha(0)
    with open_writer("alpha_2.mp4", clip, tmp_path / "alpha_2.mp4") as write:
        write(OutputFrame("0", alpha, objects=[0 * alpha, alpha]))
        write(OutputFrame("1", alpha, objects=[alpha]))
    there, lacking = decode(tmp_path / "alpha_2.mp4")[..., 1].astype(int)
    assert abs(there - alpha).mean() < 1 and lacking.max() <= 2
