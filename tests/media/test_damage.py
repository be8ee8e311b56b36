"""Damaged, disguised and oversized files are refused, never rendered short."""

import re
import struct
import subprocess
import sys
import zlib
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from matting_core.errors import BadFile, InputError
from matting_core.media.probe import probe
from matting_core.media.read import read
from tests.footage import encode, save, screen_clip, screen_frame

NOISY = [
    screen_frame(i) + np.random.default_rng(i).integers(0, 24, (96, 160, 3), np.uint8) for i in range(40)
]
MOVIES = {
    "a.mp4": {"sound": ["aac"]},
    "hevc.mp4": {"codec": "libx265"},
    "a.mov": {"codec": "prores_ks", "layout": "yuv422p10le"},
    "a.mkv": {"sound": ["aac"]},
    "a.webm": {"codec": "libvpx-vp9"},
    "a.ts": {},
    "a.avi": {"codec": "mpeg4"},
    "a.mxf": {"codec": "mpeg2video"},
}


def movie(folder, name):
    def index_first(file, _):
        file.container_options.update({"movflags": "faststart"} if name.endswith(("mp4", "mov")) else {})

    return encode(folder / name, NOISY, gop=10, prepare=index_first, **MOVIES[name])


def packet_positions(path):
    with av.open(path) as file:
        return [packet.pos for packet in file.demux(video=0) if packet.size]


def read_all(path):
    clip = probe(path)
    return list(read(path, clip, [range(clip.frames)]))


def reported_frame(path):
    with pytest.raises(BadFile, match=f"{path.name} is (cut short|damaged)") as caught:
        read_all(path)
    return int(re.search(r"frame (\d+) \(\d+\.\d\d s\)", str(caught.value))[1])


@pytest.mark.parametrize("name", MOVIES)
@pytest.mark.parametrize("into_packet", [0, 100])
def test_a_truncated_movie_fails_with_the_place(tmp_path, name, into_packet):
    path = movie(tmp_path, name)
    # MPEG-TS states no length, so a cut exactly between its frames leaves a valid shorter stream.
    cut = packet_positions(path)[24] + (into_packet or 376 * (name == "a.ts"))
    path.write_bytes(path.read_bytes()[:cut])
    assert 19 <= reported_frame(path) <= 28


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mpg", "mpeg2video"),
        ("a.wmv", "wmv2"),
        ("a.flv", "libx264"),
        ("a.ogv", "libvpx"),
        ("a.dv", "dvvideo"),
    ],
)
def test_an_older_format_that_is_cut_anywhere_fails(tmp_path, name, codec):
    frames = [cv2.resize(frame, (720, 576)) for frame in NOISY[:4]] if name == "a.dv" else NOISY
    data = encode(path := tmp_path / name, frames, codec=codec, gop=10).read_bytes()
    assert len(read_all(path)) == len(frames)
    for share in np.random.default_rng(0).uniform(0.4, 0.9, 6):
        path.write_bytes(data[: int(share * len(data))])
        with pytest.raises(BadFile, match=f"{name} is (cut short|damaged)"):
            read_all(path)


@pytest.mark.parametrize("b_frames", ["0", "3"])
def test_damaged_h264_is_noticed_every_time_on_many_cores(tmp_path, monkeypatch, b_frames):
    monkeypatch.setattr("matting_core.media.decode.THREADS", 16)
    path = encode(tmp_path / "a.ts", NOISY, gop=10, options={"bf": b_frames})
    path.write_bytes(path.read_bytes()[: packet_positions(path)[24] + 376])
    clip = probe(path)
    for _ in range(50):
        with pytest.raises(BadFile, match="damaged near frame"):
            list(read(path, clip, [range(20, clip.frames)]))


def test_an_h264_frame_that_lacks_a_slice_is_noticed(tmp_path):
    path = encode(tmp_path / "a.ts", NOISY, gop=10, options={"slices": "3"})
    with av.open(path) as whole, av.open(tmp_path / "b.ts", "w") as cut:
        stream = cut.add_stream_from_template(whole.streams.video[0])
        for index, packet in enumerate(packet for packet in whole.demux(video=0) if packet.size):
            data = bytes(packet)
            copy = av.Packet(data[: data.rindex(b"\0\0\1")] if index == 24 else data)
            copy.pts, copy.dts, copy.time_base, copy.stream = packet.pts, packet.dts, packet.time_base, stream
            cut.mux(copy)
    assert 19 <= reported_frame(tmp_path / "b.ts") <= 28


@pytest.mark.parametrize("name", MOVIES)
def test_a_hole_in_a_movie_fails_with_the_place(tmp_path, name):
    path = movie(tmp_path, name)
    positions, data = packet_positions(path), bytearray(path.read_bytes())
    start, end = positions[22] + 200, positions[25] + 200
    data[start:end] = bytes(end - start)
    path.write_bytes(data)
    assert 17 <= reported_frame(path) <= 28


def test_an_mp4_without_its_index_fails(tmp_path):
    path = encode(tmp_path / "a.mp4", NOISY)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(BadFile, match="cut short or damaged: it ends at byte 9000"):
        probe(path)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.dpx", "a.exr"])
def test_a_truncated_picture_fails(tmp_path, name):
    path = save(tmp_path / name, NOISY[0], "gbrpf32le" if name == "a.exr" else None)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(BadFile, match=f"{name} is .*damaged"):
        read_all(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"Dear editor,\n" * 50, "is not a video"),
        (b"ffconcat version 1.0\nfile real.ts\n", "is not a video"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.ts\n#EXT-X-ENDLIST\n", "is not a video"),
        (b"\0\0\0\x18ftypheic" + bytes(64), "cut short or damaged"),
    ],
)
def test_other_files_named_as_video_fail(tmp_path, monkeypatch, content, message):
    monkeypatch.chdir(tmp_path)
    screen_clip(tmp_path / "real.ts")
    (tmp_path / "take.mp4").write_bytes(content)
    with pytest.raises(BadFile, match=message):
        probe(tmp_path / "take.mp4")


def test_a_missing_file_fails(tmp_path):
    with pytest.raises(InputError, match=r"take\.mp4 does not exist") as caught:
        probe(tmp_path / "take.mp4")
    assert not isinstance(caught.value, BadFile)


def test_a_file_of_only_sound_fails(tmp_path):
    with av.open(screen_clip(tmp_path / "a.mp4")) as source, av.open(tmp_path / "b.mp4", "w") as target:
        track = target.add_stream_from_template(source.streams.audio[0])
        for packet in list(source.demux(audio=0))[:-1]:
            packet.stream = track
            target.mux(packet)
    with pytest.raises(BadFile, match="has no video track"):
        probe(tmp_path / "b.mp4")


@pytest.mark.parametrize("size", [(16386, 8), (60000, 60000)])
def test_a_picture_past_the_limit_fails(tmp_path, size):
    path = save(tmp_path / "a.png", np.zeros((8, 16386, 3), np.uint8))
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", *size) + data[24:29]
    path.write_bytes(data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:])
    with pytest.raises(BadFile, match="16384 pixels a side"):
        probe(path)


def claim_size(path, width, height):
    """Rewrite the size that a 160x96 Motion JPEG states, in its frames and in its container."""
    data = path.read_bytes().replace(
        b"\x08" + struct.pack(">HH", 96, 160), struct.pack(">BHH", 8, height, width)
    )
    for form in (">HH", "<II"):
        data = data.replace(struct.pack(form, 160, 96), struct.pack(form, width, height))
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("name", ["a.mov", "a.avi", "a.jpg"])
def test_too_many_pixels_are_refused_before_any_is_decoded(tmp_path, name):
    path = tmp_path / name
    save(path, NOISY[0]) if name == "a.jpg" else encode(path, NOISY[:2], codec="mjpeg", layout="yuvj420p")
    size = "" if name == "a.jpg" else "is 16000x16000; the limit is "  # only a JPEG's decoder knows its size
    with pytest.raises(BadFile, match=f"{size}16384 pixels a side and 134 megapixels"):
        probe(claim_size(path, 16000, 16000))


def test_12k_is_within_the_limit(tmp_path):
    cv2.imwrite(str(tmp_path / "a.jpg"), np.zeros((8040, 12288), np.uint8))
    assert probe(tmp_path / "a.jpg").width == 12288


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_a_lack_of_memory_is_not_called_damage(tmp_path):
    path = encode(tmp_path / "a.mov", [np.zeros((4000, 6000, 3), np.uint8)], codec="mjpeg", layout="yuvj444p")
    code = """
import pathlib, resource, sys
from matting_core.media.probe import probe
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**25,) * 2)
probe(pathlib.Path(sys.argv[1]))
"""
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    assert done.stderr.splitlines()[-1] == "MemoryError"


def test_a_movie_past_the_limit_fails(tmp_path):
    path = screen_clip(tmp_path / "a.mkv", 3, sound=False, tick=Fraction(1), stamps=[0, 1, 25 * 3600])
    with pytest.raises(BadFile, match=r"lasts 25\.0 hours; the limit is 24"):
        probe(path)


@pytest.mark.parametrize("after", [1, 3, 5])
def test_a_sources_own_errors_pass_through(tmp_path, after):
    """A dropped connection is for the caller to retry; it must not be mistaken for damage."""
    path = movie(tmp_path, "a.mkv")
    clip = probe(path)

    class Flaky(type(path)):
        def open(self, mode):
            file, calls = super().open(mode), iter(range(after))

            def read_some(size, read=file.read):
                if next(calls, None) is None:
                    raise ConnectionResetError
                return read(min(size, 4096))

            file.read = read_some
            return file

    with pytest.raises(ConnectionResetError):
        list(read(Flaky(path), clip, [range(40)]))
