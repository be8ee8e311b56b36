"""Any camera's movie gives the frames that a clean one would."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ChromaLocation
from PIL import Image
from pydantic import TypeAdapter

from matting_core.media.clip import Clip, Timeline, pack
from matting_core.media.color import to_depth
from matting_core.media.probe import probe
from matting_core.media.read import read, read_first
from matting_core.media.yuv import resized
from matting_core.pipeline.plan import chunk_ranges
from tests.footage import (
    GREEN,
    SHIRT,
    SPOT,
    encode,
    index_of,
    screen_clip,
    screen_frame,
    spot_centre,
    subject,
    true_alpha,
)

NTSC = Fraction(30000, 1001)
OPEN_GOP = {"x264-params": "open-gop=1:bframes=3:b-adapt=0:scenecut=0"}
SD = {"matrix": "ITU601", "tags": (2, 2, 2)}
MOVIES = {
    "h264.mp4": {},
    "open-gop.mp4": {"options": OPEN_GOP},
    "open-gop.mts": {"options": OPEN_GOP, "container": "mpegts", "sound": ["ac3"]},
    "open-gop.mkv": {"options": OPEN_GOP, "rate": NTSC},
    "open-gop.avi": {"options": OPEN_GOP, "sound": ["pcm_s16le"]},
    "b-frames.avi": {},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}, "sound": ["mp3"], "matrix": "ITU601"},
    "mjpeg.avi": {"codec": "mjpeg", "layout": "yuvj422p", "full_range": True, "matrix": "ITU601"},
    "full-range.mp4": {"full_range": True},
    "10-bit-422.mp4": {"layout": "yuv422p10le"},
    "444.mkv": {"layout": "yuv444p"},
    "hevc.mov": {"codec": "libx265"},
    "hevc-12-bit.mkv": {"codec": "libx265", "layout": "yuv444p12le"},
    "hevc-10-bit-full.mp4": {"codec": "libx265", "layout": "yuv420p10le", "full_range": True},
    "av1.mp4": {"codec": "libsvtav1"},
    "vp9.webm": {"codec": "libvpx-vp9", "sound": ["libopus"]},
    "odd.webm": {"codec": "libvpx-vp9", "size": (161, 97), "sound": False},
    "prores.mov": {"codec": "prores_ks", "layout": "yuv422p10le", "sound": ["pcm_s24le"] * 2},
    "dnxhr.mxf": {
        "codec": "dnxhd", "layout": "yuv422p", "options": {"profile": "dnxhr_hq"}, "size": (320, 192),
        "sound": ["pcm_s16le"],
    },
    "long-gop.mxf": {"codec": "mpeg2video", "layout": "yuv422p", "options": {"bf": "2"}, "sound": False},
    "h264.mxf": {"layout": "yuv422p10le", "sound": ["pcm_s24le"]},
    "rgb.mov": {"codec": "qtrle", "layout": "rgb24", "full_range": True},
    "packed.avi": {"codec": "rawvideo", "layout": "yuyv422", "matrix": "ITU601", "tags": (2, 2, 2)},
    "untagged-sd.mp4": {"matrix": "ITU601", "tags": (2, 2, 2)},
    "untagged-hd.mp4": {"size": (1280, 96), "tags": (2, 2, 2)},
    "mpeg1.mpg": {"codec": "mpeg1video", "options": {"b": "20M", "qmax": "2"}, "sound": ["mp2"], **SD},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}, "sound": ["mp2"]},
    "ntsc.vob": {"codec": "mpeg2video", "options": {"bf": "2"}, "sound": ["ac3"], "rate": NTSC},
    "wmv2.wmv": {"codec": "wmv2", "options": {"b": "20M", "qmax": "2"}, "sound": False, **SD},
    "h264.flv": {},
    "vp8.ogv": {"codec": "libvpx", "options": {"b": "20M", "qmax": "4"}, "sound": ["libopus"], **SD},
    "pal.dv": {"codec": "dvvideo", "size": (720, 576), "sound": False, **SD},
    "b-frames.wmv": {"codec": "mpeg4", "options": {"bf": "2"}, "sound": False, **SD},
    "small-packets.mpg": {
        "codec": "mpeg2video", "options": {"bf": "2", "b": "100k", "qmax": "4"}, "sound": ["mp2"],
    },
    "h264.mpg": {"sound": False},
    "late-start.mp4": {"stamps": list(range(250, 290))},
    "variable.mp4": {"tick": Fraction(1, 600), "stamps": [20 * i + i * i // 3 for i in range(40)]},
    "variable.mkv": {"tick": Fraction(1, 1000), "stamps": [40 * i + 200 * (i > 9) for i in range(40)]},
}  # fmt: skip


def frames_of(path, span=None):
    clip = probe(path)
    return [picture.rgb for picture in read(path, clip, [span or range(clip.frames)])]


def colour(rgb, x, y):
    return to_depth(rgb, np.uint8)[round(y * len(rgb)), round(x * rgb.shape[1])].astype(int)


@pytest.mark.parametrize("name", MOVIES)
def test_every_frame_has_its_colour_and_can_be_reached_from_anywhere(tmp_path, name):
    path = screen_clip(tmp_path / name, **{"frames": 40, "gop": 8} | MOVIES[name])
    clip = probe(path)
    frames = frames_of(path)
    assert [index_of(frame) for frame in frames] == list(range(40))
    assert frames[0].dtype == (np.float32 if "le" in MOVIES[name].get("layout", "") else np.uint8)
    assert abs(colour(frames[0], 0.9, 0.2) - GREEN).max() <= 2
    assert abs(colour(frames[0], 0.45, 0.7) - SHIRT).max() <= 2
    starts = np.random.default_rng(0).permutation(40).tolist()
    for start, picture in zip(starts, read(path, clip, [range(i, i + 1) for i in starts]), strict=True):
        assert np.array_equal(picture.rgb, frames[start]), start


def test_an_edit_list_hides_the_frames_before_it(tmp_path):
    path = screen_clip(tmp_path / "trimmed.mp4", 30, gop=12, sound=False, stamps=list(range(-5, 25)))
    assert [index_of(frame) for frame in frames_of(path)] == list(range(5, 30))
    assert [index_of(frame) for frame in frames_of(path, range(8, 10))] == [13, 14]


def test_reordered_frames_with_no_times_of_showing(tmp_path):
    with (
        av.open(screen_clip(tmp_path / "a.mp4", 60, gop=8)) as source,
        av.open(tmp_path / "b.mp4", "w") as target,
    ):
        video = target.add_stream_from_template(source.streams.video[0])
        for index, packet in enumerate(list(source.demux(video=0))[:-1]):
            packet.pts = packet.dts = index * packet.duration
            packet.stream = video
            target.mux(packet)
    assert [index_of(frame) for frame in frames_of(tmp_path / "b.mp4", range(43, 60))] == list(range(43, 60))


def test_a_stream_cut_in_the_middle_of_a_gop_starts_at_its_first_whole_frame(tmp_path):
    path = screen_clip(tmp_path / "cut.ts", 40, gop=8, sound=False, options=OPEN_GOP)
    with av.open(path) as file:
        third = [packet.pos for packet in file.demux(video=0)][3]
    data = path.read_bytes()
    path.write_bytes(data[: 3 * 188] + data[third:])
    assert [index_of(frame) for frame in frames_of(path)] == list(range(8, 40))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotations_and_flips_are_set_upright(tmp_path, turns, mirrored):
    upright = screen_frame(5)
    stored = np.rot90(upright[:, ::-1] if mirrored else upright, -turns)
    path = encode(
        tmp_path / "phone.mov",
        [stored],
        prepare=lambda _, video: video.set_display_rotation(90 * turns, mirrored),
    )
    assert abs(frames_of(path)[0].astype(int) - upright).mean() < 3


def test_pixel_aspect_turns_with_the_picture(tmp_path):
    def anamorphic(_, video):
        video.cctx.sample_aspect_ratio = Fraction(4, 3)
        video.set_display_rotation(90)

    clip = probe(screen_clip(tmp_path / "hdv.mp4", prepare=anamorphic))
    assert (clip.width, clip.height, clip.pixel_aspect, clip.displayed_width) == (96, 160, "3/4", 72)


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_interlaced_frames_lose_their_combs(tmp_path, order):
    def moment(time):
        return np.roll(screen_frame(0), 3 * time, axis=1)

    woven, second = [moment(2 * index) for index in range(6)], int(order == "tff")
    for index, frame in enumerate(woven):
        frame[second::2] = moment(2 * index + 1)[second::2]
    path = encode(tmp_path / "50i.ts", woven, layout="yuv422p", options={"x264-params": f"{order}=1"}, gop=3,
                  fields=order)  # fmt: skip
    frames = frames_of(path)
    assert len(frames) == 6
    combed, smooth = (
        abs(np.diff(rgb[52:78, :, 0].astype(int), axis=0)).sum() for rgb in (woven[3], frames[3])
    )
    assert smooth < combed / 10
    assert abs(frames[3].astype(int) - moment(6)).mean() < abs(frames[3].astype(int) - moment(7)).mean()
    for index in range(6):
        assert np.array_equal(frames_of(path, range(index, index + 1))[0], frames[index])


def test_cover_art_and_data_tracks_are_not_the_picture(tmp_path):
    def cover(file, _):
        art = file.add_stream("png", 25, width=400, height=400, pix_fmt="rgb24")
        art.disposition = av.stream.Disposition.attached_pic
        frame = av.VideoFrame(400, 400, "rgb24")
        frame.pts = 0
        return art.encode(frame) + art.encode(None)

    path = screen_clip(tmp_path / "art.mp4", prepare=cover, metadata={"timecode": "10:00:00:05"})
    with av.open(path) as file:
        assert len(file.streams.video) == 2 and file.streams.data
    clip = probe(path)
    assert (clip.frames, clip.width, clip.timecode_at(21)) == (12, 160, "10:00:01:01")


@pytest.mark.parametrize("name", ["a.mkv", "a.mov"])
def test_a_movie_track_is_taken_before_a_larger_still(tmp_path, name):
    def poster(file, _):
        track = file.add_stream("mjpeg", 25, width=400, height=400, pix_fmt="yuvj420p")
        frame = av.VideoFrame(400, 400, "yuvj420p")
        frame.pts = 0
        return track.encode(frame) + track.encode(None)

    frames = frames_of(screen_clip(tmp_path / name, prepare=poster))
    assert [index_of(frame) for frame in frames] == list(range(12))


@pytest.mark.parametrize("kind", ["webp", "avif"])
def test_an_animated_picture_is_a_movie(tmp_path, kind):
    first, *rest = (Image.fromarray(screen_frame(index)) for index in range(6))
    first.save(path := tmp_path / f"a.{kind}", save_all=True, append_images=rest, duration=40, quality=90)
    assert [index_of(frame) for frame in frames_of(path)] == list(range(6))
    assert [index_of(frame) for frame in frames_of(path, range(4, 6))] == [4, 5]
    assert abs(colour(frames_of(path)[3], 0.45, 0.7) - SHIRT).max() <= 3
    assert probe(path).rate == 25


def test_a_recording_whose_size_changes_keeps_its_first_size_and_every_shape(tmp_path):
    with av.open(tmp_path / "call.webm", "w") as target:
        for index, size in enumerate([(160, 96), (80, 48), (320, 192), (80, 96)]):
            part = encode(tmp_path / "part.webm", [screen_frame(index, size)], codec="libvpx-vp9")
            with av.open(part) as file:
                video = target.streams[0] if index else target.add_stream_from_template(file.streams[0])
                packet = next(file.demux())
                packet.stream, packet.pts, packet.dts = video, 40 * index, 40 * index
                target.mux(packet)
    *same_shape, narrow = read(tmp_path / "call.webm", probe(tmp_path / "call.webm"), [range(4)])
    for index, picture in enumerate(same_shape):
        assert picture.alpha is None and index_of(picture.rgb) == index
        assert abs(picture.rgb.astype(int) - screen_frame(index)).mean() < 5  # half the size is blurred
    assert np.flatnonzero(narrow.alpha[0]).tolist() == list(range(40, 120))
    assert abs(narrow.rgb[:, 40:120].astype(int) - screen_frame(3, (80, 96))).mean() < 4


@pytest.mark.parametrize("siting", [ChromaLocation.LEFT, ChromaLocation.CENTER, ChromaLocation.TOPLEFT])
@pytest.mark.parametrize(
    ("layout", "turns"), [("yuv420p", 0), ("yuv420p", 1), ("yuv420p", 2), ("yuv420p10le", 3)]
)
def test_chroma_is_read_where_its_tag_puts_it(tmp_path, siting, layout, turns):
    path = encode(
        tmp_path / "a.mp4", [np.rot90(SPOT, -turns)], layout=layout, siting=siting, options={"crf": "1"},
        prepare=lambda _, video: video.set_display_rotation(90 * turns),
    )  # fmt: skip
    picture = read_first(path, probe(path))
    assert spot_centre(picture.rgb) == pytest.approx(spot_centre(SPOT), abs=0.08)
    small = resized(picture.frame, (32, 24), cv2.INTER_AREA)
    assert 2 * spot_centre(small) + 0.5 == pytest.approx(spot_centre(SPOT), abs=0.12)


@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [("a.mov", "prores_ks", "yuva444p10le"), ("a.webm", "libvpx-vp9", "yuva420p")],
)
def test_a_sources_own_alpha_is_read(tmp_path, name, codec, layout):
    path = encode(tmp_path / name, [np.dstack([subject(0), true_alpha(0)])] * 2, codec=codec, layout=layout)
    alpha = read_first(path, probe(path)).alpha
    assert abs(to_depth(alpha, np.uint8).astype(int) - true_alpha(0)).mean() < 1


@pytest.mark.parametrize("name", ["-take 1 #2 [a].MP4", "prise %03d à 50%.Mov", "concat:x.mp4"])
def test_awkward_names(tmp_path, name):
    path = screen_clip(tmp_path / "a.mp4").rename(tmp_path / name)
    assert (probe(path).stem, len(frames_of(path))) == (name[:-4], 12)


def test_millisecond_stamps_do_not_make_a_steady_rate_jitter(tmp_path):
    clip = probe(screen_clip(tmp_path / "a.mkv", rate=NTSC))
    assert [clip.timeline.seconds(index) for index in range(12)] == [index / NTSC for index in range(12)]


def test_a_days_record_stays_small_and_survives_json(tmp_path):
    clip = probe(screen_clip(tmp_path / "a.mp4"))
    assert TypeAdapter(Clip).validate_json(TypeAdapter(Clip).dump_json(clip)) == clip
    assert len(pack(np.arange(24 * 3600 * 60) * 1001)) < 100_000


@pytest.mark.parametrize("seed", range(20))
def test_chunks_tile_any_range_on_one_grid(tmp_path, seed):
    dice = np.random.default_rng(seed)
    frames, length = int(dice.integers(1, 3000)), int(dice.integers(1, 200))
    keys = np.union1d([0], dice.integers(0, frames, dice.integers(0, 30)))
    clip = type(
        "Clip", (), {"frames": frames, "timeline": Timeline(frames=frames, rate="25", packed_keys=pack(keys))}
    )
    first, last = sorted(dice.integers(0, frames, 2).tolist())
    whole, part = (chunk_ranges(clip, span, length) for span in (range(frames), range(first, last + 1)))
    assert [index for chunk in part for index in chunk] == list(range(first, last + 1))
    assert {chunk.start for chunk in part[1:]} <= {chunk.start for chunk in whole}
    assert all(length <= len(chunk) <= 8 * length for chunk in whole[:-1])
