"""Stills, folders of frames, masks and trimaps, as people save them."""

import struct
import zlib
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import OpenEXR
import pytest
from PIL import Image

from matting_core.errors import BadFile, InputError
from matting_core.media.color import DISPLAY, to_depth, to_float, to_linear
from matting_core.media.masks import read_mask, read_trimap
from matting_core.media.probe import probe
from matting_core.media.read import read, read_first
from matting_core.settings import Settings
from tests.footage import SIZE, index_of, save, screen_frame, true_alpha

FRAME = screen_frame(5)
MASK = true_alpha(5) > 127
TRIMAP = np.where(cv2.blur(MASK * 1.0, (9, 9)) % 1 > 0.01, 128, MASK * 255).astype(np.uint8)


def still(path):
    return read_first(path, probe(path)).rgb


def save_palette(path, indices, colours):
    palette = np.zeros((256, 4), np.uint8)
    palette[: len(colours)] = [(255, *colour) for colour in colours]
    av.VideoFrame.from_ndarray((indices.astype(np.uint8), palette), "pal8").save(path)
    return path


@pytest.mark.parametrize(
    ("name", "picture", "layout", "tolerance"),
    [
        ("a.png", FRAME, None, 0),
        ("a.PNG", FRAME.astype(np.uint16) * 257, None, 0),
        ("a.jpg", FRAME, None, 1.5),
        ("a.tif", FRAME, None, 0),
        ("a.tiff", FRAME.astype(np.uint16) * 257, "rgb48le", 0),
        ("a.dpx", FRAME.astype(np.uint16) * 257, "gbrp10le", 0.5),
        ("a.bmp", FRAME, "bgr24", 0),
        ("a.exr", to_linear(FRAME, DISPLAY), "gbrpf32le", 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_picture_format(tmp_path, name, picture, layout, tolerance):
    rgb = still(save(tmp_path / name, picture, layout))
    assert rgb.dtype == (np.uint8 if picture.dtype == np.uint8 else np.float32)
    assert abs(to_depth(rgb, np.uint8).astype(int) - FRAME).mean() <= tolerance


@pytest.mark.parametrize(
    ("name", "options", "tolerance"),
    [("a.tga", {}, 0), ("a.tga", {"rle": True, "orientation": 1}, 0), ("a.avif", {"quality": 95}, 3)],
)
def test_formats_that_pillow_reads_keep_their_alpha_and_report_damage(tmp_path, name, options, tolerance):
    rgba = np.dstack([FRAME, true_alpha(5)])
    Image.fromarray(rgba).save(path := tmp_path / name, **options)
    picture = read_first(path, probe(path))
    assert abs(np.dstack([picture.rgb, picture.alpha]).astype(int) - rgba).mean() <= tolerance
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(BadFile, match="cut short or damaged"):
        probe(path)


def test_heic_is_joined_from_its_tiles_set_upright_and_keeps_its_depth_and_tags():
    """Both files hold `FRAME`, encoded by libheif. The first is stored on its side, in 64 px tiles."""
    tiled, hlg = (Path(__file__).with_name(name) for name in ("tiled_and_turned.heic", "hlg.heic"))
    assert abs(still(tiled).astype(int) - FRAME).mean() < 3
    assert abs(still(hlg) * 255 - FRAME).mean() < 3
    assert (probe(hlg).encoding.transfer, probe(hlg).encoding.gamut) == ("hlg", "bt2020")


def write_exr(path, channels, **header):
    OpenEXR.File(header, {name: np.ascontiguousarray(c) for name, c in channels.items()}).write(str(path))
    return path


LIGHT = to_linear(FRAME, DISPLAY)


@pytest.mark.parametrize(
    ("header", "gamut"),
    [({"chromaticities": (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767)}, "ap1"),
     ({"colorInteropID": "lin_ap0_scene"}, "ap0"), ({"chromaticities": (0.0,) * 8}, "bt709"), ({}, "bt709")],
)  # fmt: skip
def test_an_exrs_gamut(tmp_path, header, gamut):
    assert probe(write_exr(tmp_path / "a.exr", {"RGB": LIGHT}, **header)).encoding.gamut == gamut


def test_an_exrs_colour_may_be_in_a_layer(tmp_path):
    layers = {"View.AO": LIGHT * 0, "View.Combined": LIGHT}
    channels = {f"{layer}.{c}": rgb[..., i] for layer, rgb in layers.items() for i, c in enumerate("RGB")}
    assert np.array_equal(to_depth(still(write_exr(tmp_path / "a.exr", channels)), np.uint8), FRAME)


def test_an_exrs_data_window_may_be_smaller_than_its_display_window(tmp_path):
    windows = {"displayWindow": ((0, 0), (159, 95)), "dataWindow": ((30, 10), (119, 95))}
    expected = np.pad(FRAME[10:, 30:120], ((10, 0), (30, 40), (0, 0)))
    rgb = still(write_exr(tmp_path / "a.exr", {"RGB": LIGHT[10:, 30:120]}, **windows))
    assert np.array_equal(to_depth(rgb, np.uint8), expected)


@pytest.mark.parametrize(("alphas", "unused"), [((0,), True), ((0, 0, 0), True), ((0, 128, 255), False)])
def test_an_alpha_that_is_zero_throughout_is_unused_but_a_fade_in_is_not(tmp_path, alphas, unused):
    for index, alpha in enumerate(alphas):
        save(tmp_path / f"{index}.png", np.dstack([FRAME, flat(alpha)]))
    assert (read_first(tmp_path, probe(tmp_path)).alpha is None) == unused


def test_sixteen_bits_are_all_kept(tmp_path):
    noise = np.random.default_rng(0).integers(0, 65536, (9, 7, 3), np.uint16)
    assert np.array_equal(to_depth(still(save(tmp_path / "a.png", noise)), np.uint16), noise)


def test_a_palette(tmp_path):
    colours = np.array([(40, 180, 70), (200, 40, 60)], np.uint8)
    assert np.array_equal(still(save_palette(tmp_path / "a.png", MASK, colours)), colours[MASK * 1])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["jpg", "png"])
def test_exif_orientation(tmp_path, kind, orientation):
    exif = b"MM\0*\0\0\0\x08" + struct.pack(">HHHIHHI", 1, 0x112, 3, 1, orientation, 0, 0)
    path = save(tmp_path / f"a.{kind}", FRAME)
    data = path.read_bytes()
    if kind == "jpg":
        data = data[:2] + b"\xff\xe1" + (len(exif) + 8).to_bytes(2) + b"Exif\0\0" + exif + data[2:]
    else:
        chunk = b"eXIf" + exif
        data = data[:33] + len(exif).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + data[33:]
    path.write_bytes(data)
    expected = cv2.imread(path)[..., ::-1]
    assert expected.shape[0] == SIZE[orientation < 5]
    assert abs(still(path).astype(int) - expected).mean() < 1


def folder_of(folder, names):
    for index, name in enumerate(names):
        save(folder / name, screen_frame(index))
    return folder


@pytest.mark.parametrize(
    "names",
    [
        [f"f{n}.png" for n in range(1, 13)],
        [f"take 2 [a]%d.{n:04}.jpg" for n in range(998, 1003)],
        ["8.tif", "09.TIF", "10.tif"],
        [f"v2_{n}_beauty.dpx" for n in (86400, 86401)],
        [f"{n:04}_cam1.png" for n in range(3)],
        [f"shot010.{n}.v2.png" for n in (999, 1000, 1001)],
        [f"frame_{n:02}_delay-0.04s.png" for n in range(3)],
    ],
)
def test_a_folder_is_read_in_the_order_of_its_numbers(tmp_path, names):
    folder = folder_of(tmp_path / "shot.v1", names)
    for stray in (".DS_Store", f"._{names[0]}", "notes1.txt", "poster.jpg"):
        (folder / stray).write_text("not a frame")
    clip = probe(folder, Settings(fps="29.97"))
    assert (clip.kind, clip.stem, clip.rate) == ("sequence", "shot.v1", Fraction(30000, 1001))
    assert [index_of(p.rgb) for p in read(folder, clip, [range(clip.frames)])] == list(range(len(names)))


def test_a_folders_rate_is_recorded_when_assumed(tmp_path):
    assert "24 frames a second" in probe(folder_of(tmp_path, ["1.png"])).describe()["assumed"][-1]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["f1.png", "f2.png", "f4.png"], "lacks frame 3, between f2.png and f4.png"),
        (["f1.png", "f10.png"], "lacks frames 2 to 9"),
        (["a1.png", "b2.png"], "more than one run of frames: a1.png and b2.png"),
        (["f1.png", "f01.png"], "more than one run"),
        (["1_cam1.png", "2_cam1.png", "3_cam1.png", "1_cam2.png"], "more than one run"),
        (["1_cam1.png", "3_cam1.png"], "lacks frame 2"),
        (["poster.png"], "no numbered pictures"),
    ],
)
def test_a_broken_folder_fails(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        probe(folder_of(tmp_path, names))


def test_a_frame_of_another_size_is_named(tmp_path):
    save(folder_of(tmp_path, ["1.png"]) / "2.png", FRAME[:50])
    with pytest.raises(InputError, match=r"2\.png is 160x50, but the first frame is 160x96"):
        list(read(tmp_path, probe(tmp_path), [range(2)]))


def flat(grey):
    return np.full_like(TRIMAP, grey)


WAYS = {
    "grey": lambda path, grey: save(path, grey),
    "rgb": lambda path, grey: save(path, np.dstack([grey] * 3)),
    "opaque rgba": lambda path, grey: save(path, np.dstack([grey, grey, grey, flat(255)])),
    "16-bit": lambda path, grey: save(path, grey.astype(np.uint16) * 257),
    "labels": lambda path, grey: save(path, np.unique(grey, return_inverse=True)[1].astype(np.uint8)),
    "16-bit labels": lambda path, grey: save(path, np.unique(grey, return_inverse=True)[1].astype(np.uint16)),
    "palette": lambda path, grey: save_palette(path, grey // 127, [(0, 0, 0), (128,) * 3, (255,) * 3]),
    "alpha of a cut-out": lambda path, grey: save(path, np.dstack([FRAME, grey])),
    "alpha of black paint": lambda path, grey: save(path, np.dstack([flat(0)] * 3 + [grey])),
    "grey and alpha": lambda path, grey: save(path, np.dstack([flat(255)] * 3 + [grey]), "ya8"),
    "paint on a clear layer": lambda path, grey: save(path, np.dstack([grey] * 3 + [flat(255) * (grey > 0)])),
    "exr": lambda path, grey: save(path.with_suffix(".exr"), to_float(grey), "grayf32le"),
    "jpeg": lambda path, grey: cv2.imwrite(jpg := path.with_suffix(".jpg"), grey, [1, 70]) and jpg,
    "half size": lambda path, grey: save(path, grey[::2, ::2]),
}


@pytest.mark.parametrize("way", WAYS)
def test_masks_and_trimaps_however_saved(tmp_path, way):
    clip = probe(save(tmp_path / "still.png", FRAME))
    allowed = {"jpeg": 0.005, "half size": 0.05}.get(way, 0)
    mask = read_mask(WAYS[way](tmp_path / "mask.png", MASK * np.uint8(255)), clip)
    assert (mask != MASK).mean() <= allowed
    assert (read_trimap(WAYS[way](tmp_path / "trimap.png", TRIMAP), clip) != TRIMAP).mean() <= allowed


def test_a_mask_of_1080_rows_fits_footage_that_was_padded_to_1088(tmp_path):
    clip = probe(save(tmp_path / "still.png", np.zeros((1088, 1920), np.uint8)))
    mask = np.zeros((1080, 1920), np.uint8)
    mask[900:, 500:700] = 255
    for step in (1, 2):
        assert np.array_equal(
            read_mask(mask[::step, ::step], clip), np.pad(mask, ((0, 8), (0, 0)), "edge") > 0
        )


def test_a_trimap_in_colours_is_ambiguous(tmp_path):
    path = save_palette(tmp_path / "a.png", TRIMAP // 127, [(0, 0, 0), (0, 255, 0), (255, 0, 0)])
    with pytest.raises(InputError, match="is in colour"):
        read_trimap(path, probe(path))


def test_masks_in_a_datasets_colours_or_one_bit(tmp_path):
    clip = probe(save(tmp_path / "still.png", FRAME))
    assert np.array_equal(
        read_mask(save_palette(tmp_path / "a.png", MASK, [(0, 0, 0), (128, 0, 0)]), clip), MASK
    )
    cv2.imwrite(tmp_path / "b.png", MASK * np.uint8(255), [cv2.IMWRITE_PNG_BILEVEL, 1])
    assert np.array_equal(read_mask(tmp_path / "b.png", clip), MASK)


@pytest.mark.parametrize(
    ("grey", "message"),
    [(TRIMAP[:, :96], r"mask\.png is 96x96, .* the footage, 160x96"), (flat(0), "is empty")],
)
def test_a_wrong_mask_fails(tmp_path, grey, message):
    with pytest.raises(InputError, match=message):
        read_mask(save(tmp_path / "mask.png", grey), probe(save(tmp_path / "still.png", FRAME)))
