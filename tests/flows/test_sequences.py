"""Folders of frames and stills, through a sweep."""

import cv2
import pytest

from flows.clip import clip
from tasks.options import Options, SweepOptions
from tasks.storage import locate
from tests import footage
from tests.results import TINY, contents, manifest, put, statuses, sweep, sweep_summary, watching

pytestmark = pytest.mark.usefixtures("prefect_server")
PNG = Options(outputs=["png"])


def put_frame(place, index=0):
    put(place, cv2.imencode(".png", footage.screen_frame(index, TINY)[..., ::-1])[1].tobytes())


def test_a_plate_waits_for_its_frames_and_is_named_for_its_shot(s3):
    for number in (1001, 1003):
        put_frame(s3 / f"sh020/plate/sh020.{number}.png")
    put_frame(s3 / "portrait.png")
    assert sweep(s3, PNG)["sh020/plate"].startswith(
        f"skipped: still arriving: {s3}/sh020/plate lacks frame 1002"
    )

    put_frame(s3 / "sh020/plate/sh020.1002.png")
    stills = SweepOptions(stills=True)
    shown = set()
    with watching(lambda progress: shown.add(progress.name)):
        assert statuses(s3, PNG, sweep=stills) == {"portrait.png": "done", "sh020/plate": "done"}
    assert shown == {"portrait.png", "sh020"}
    frames = [f"sh020_png/sh020.{number}.png" for number in (1001, 1002, 1003)]
    assert sorted((s3 / "out/sh020/plate").files()) == ["sh020_manifest.json", *frames]
    assert (s3 / "out/portrait.png/portrait_foreground.png").stat()

    elsewhere = sweep_summary(s3, s3 / "other", PNG, dry_run=True, sweep=stills)
    assert [outcome.clip for outcome in elsewhere.outcomes] == ["portrait.png", "sh020/plate"]


def test_a_result_under_the_folders_name_stays_valid_and_keeps_that_name(tmp_path, monkeypatch):
    root = locate(str(tmp_path))
    source, out = root / "sh020/plate", root / "out/sh020/plate"
    for number in (1001, 1002, 1003):
        put_frame(source / f"sh020.{number}.png")
    with monkeypatch.context() as patch:  # as earlier releases named it
        patch.setattr("tasks.job.shot_name", lambda parent, folder, prefix: folder)
        clip(str(source), str(out), PNG)
    before = contents(out)
    assert sweep(root, PNG) == {"sh020/plate": "skipped: up to date"}
    assert clip(str(source), str(out), PNG).status == "skipped" and contents(out) == before

    put_frame(source / "sh020.1002.png", 1)
    assert statuses(root, PNG) == {"sh020/plate": "done"}
    assert manifest(out, "plate")["outputs"] == {"png": "plate_png"}
    assert contents(out / "plate_versions/v001") == before
