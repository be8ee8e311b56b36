"""What a sweep takes for footage, and when that has arrived."""

import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from matting_core.errors import InputError
from tasks.options import Options, SweepOptions
from tasks.storage import locate
from tasks.storage.pinned import Pinned
from tasks.storage.place import Entry
from tasks.sweep import arrival
from tasks.sweep.footage import Footage
from tests.results import put

RESULT = Path(__file__).parents[2] / "flows/release_0.1.0/local/take.mp4"


def frames(pattern, numbers=(1001, 1002, 1003)):
    return dict.fromkeys((pattern.format(number) for number in numbers), "pixels")


def listed(folder, files, options=None, **sweep):
    root = locate(str(folder))
    for name, content in files.items():
        put(root / name, content)
    return Footage(root, root / "out", options or Options(), SweepOptions(**sweep))


def test_numbered_pictures_are_frames_unless_they_look_like_stills(tmp_path):
    stills = frames("card/IMG_{}.JPG") | frames("walls/wall{}.jpg", (1, 2)) | {"me.png": "pixels"}
    files = frames("sh020/plate/sh020.{}.exr") | frames("cels/{}.png", range(10)) | {"me.mask.png": "mask"}
    footage = listed(tmp_path, files | stills | {"sh020/plate/slate.jpg": "pixels"})
    assert footage.clips == ["cels", "sh020/plate"] and len(footage.not_taken) == 3
    assert footage.pinned("sh020/plate").version == Pinned.now(footage.root / "sh020/plate").version
    assert set(listed(tmp_path, {}, stills=True).clips) == {"cels", "sh020/plate", *stills}
    assert listed(tmp_path, {}, no_sequences=True).clips == []


@pytest.mark.parametrize("kind", ["webp", "avif"])
def test_an_animated_picture_is_a_clip_and_a_plain_one_a_still(tmp_path, kind):
    red, blue = (Image.new("RGBA", (16, 16), color) for color in ("#f008", "#00f8"))
    red.save(tmp_path / f"moving.{kind}", save_all=True, append_images=[blue])
    red.save(tmp_path / f"plain.{kind}")
    footage = listed(tmp_path, {})
    assert footage.clips == [f"moving.{kind}"] and list(footage.not_taken) == [f"plain.{kind}"]


def test_thumbnails_of_numbered_movies_are_no_frames(tmp_path):
    movies = frames("day/take{}.mov")
    assert listed(tmp_path, movies | frames("day/take{}.jpg") | frames("THMBNL/C{}T01.JPG")).clips == [
        *movies
    ]


def test_a_folders_sidecar_says_what_its_pictures_are_and_how_to_render_them(tmp_path):
    shoes = frames("shop/shoes/shoe_{}.png")
    sidecars = {
        "shop/matteflow.toml": "stills = true\nno-sequences = true",
        "shop/shoes/shoe_1002.toml": "choke = 2",
        "plate/matteflow.toml": "feather = 3",
        "plate.toml": "choke = 4",
    }
    footage = listed(tmp_path, shoes | frames("plate/a.{}.dpx") | sidecars)
    found = [footage.sidecars.options_for(clip, Options()).given() for clip in footage.clips]
    assert footage.clips == ["plate", *shoes] and found == [{"feather": 3, "choke": 4}, {}, {"choke": 2}, {}]


@pytest.mark.parametrize(
    "sidecar",
    [
        "garbage = 'roto'",
        "mask = ['5:roto/r.1002.png']",
        "background = './roto/'",
        "garbadge = 'roto'",
        "garbage = roto",
        'mask = "5:roto\\r.1002.png',
    ],
)
def test_what_a_sidecar_names_is_not_footage_even_if_it_has_a_slip(tmp_path, sidecar):
    footage = listed(tmp_path, frames("roto/r.{}.png") | {"a.mp4": "", "a.toml": sidecar}, stills=True)
    assert (footage.clips, list(footage.not_taken)) == (["a.mp4"], ["roto"])


def test_what_an_option_names_is_not_footage_but_a_clean_plate_may_be_a_clips_own_frame(tmp_path):
    files = frames("sky/{}.png") | frames("plate/a.{}.exr") | {"holdout.png": ""}
    named = {"background": "sky", "garbage": "holdout.png", "clean_plate": "plate/a.1001.exr"}
    options = Options(**{option: str(tmp_path / name) for option, name in named.items()})
    assert listed(tmp_path, files, options, stills=True).clips == ["plate"]


def test_results_are_not_footage_but_what_is_only_named_like_one_is(tmp_path):
    shutil.copytree(RESULT, tmp_path / "old")
    manifest = (RESULT / "take_manifest.json").read_text()
    with_frames = manifest.replace('"alpha.mp4": "take_alpha.mp4"', '"png": "take_png"')
    files = (
        {"old/take_foreground.mov": "", "new/take_manifest.json": with_frames, "new/take_alpha.mp4": ""}
        | frames("new/take_png/take.{}.png")
        | frames("new/take_versions/v001/take_exr/take.{}.exr")
        | frames("new/take_backgrounds/sky-{}.jpg")
        | frames("sheets/take_subjects_{}.jpg")
        | frames("cut/take_exr/take.{}.exr")
        | {"cut/.matteflow-take/commit.json": "{}"}
        | frames("out/plate/a_png/a.{}.png")
    )
    assert listed(tmp_path, files, stills=True).clips == ["new/take_alpha.mp4", "old/take_foreground.mov"]


def aged(folder, ages, numbers=None):
    """A folder whose frames came so many seconds ago."""
    names = [f"a.{number}.exr" for number in numbers or range(len(ages))]
    entries = {name: Entry(1, "1", time.time() - age) for name, age in zip(names, ages, strict=True)}
    return Pinned(locate(str(folder)), entries)


def test_frames_that_come_slowly_are_awaited_for_longer(tmp_path):
    sources = {
        "rendering": aged(tmp_path, [220, 160, 100, 40]),
        "rendered": aged(tmp_path, [420, 360, 300, 240]),
        "one frame mended": aged(tmp_path, [9002, 9001, 9000, 40]),
    }
    assert arrival.still_arriving(sources) == {"rendering"}


def test_a_frame_that_comes_while_the_folder_is_watched_makes_it_wait(place, monkeypatch):
    for name in ("growing/1.png", "whole/1.png"):
        put(place / name, "pixels")
    sources = {name: Pinned.now(place / name) for name in ("growing", "whole")}
    put(place / "growing/2.png", "pixels")
    monkeypatch.setattr(arrival, "time", SimpleNamespace(time=time.time, sleep=lambda _: None))
    assert arrival.still_arriving(sources) == {"growing"}
    assert (place / "whole").files()["1.png"].touched == pytest.approx(time.time(), abs=600)


def test_a_gap_is_awaited_for_an_hour_and_is_then_a_fault(tmp_path):
    assert "lacks frame 2" in arrival.awaited_frames(aged(tmp_path, [4000, 3000], [1, 3]))
    with pytest.raises(InputError, match="lacks frame 2"):
        arrival.awaited_frames(aged(tmp_path, [5000, 4000], [1, 3]))
