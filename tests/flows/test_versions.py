"""Nothing that was finished, and nothing that a user made, is lost."""

import json
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from deployments.cli import cli
from flows.clip import clip
from matting_core.errors import InputError
from tasks.options import Options
from tasks.steps import chunks
from tasks.storage import locate
from tests import servers
from tests.results import clip_bytes, contents, manifest, pixels, put, statuses, sweep, sweep_summary

pytestmark = pytest.mark.usefixtures("prefect_server")
RELEASE = Path(__file__).with_name("release_0.1.0")


def alpha(**options):
    return Options(outputs=["alpha.mp4"], **options)


def test_another_clip_of_the_same_name_fails_and_both_are_named(place):
    first, second = put(place / "cardA/C0001.MP4"), put(place / "cardB/C0001.MP4", clip_bytes(7))
    put(place / "cardB/C0002.MP4")
    out = place / "out/C0001.MP4"
    sweep_summary(place / "cardA", place / "out")
    before = contents(out)
    (place / "cardA/C0001.MP4").remove()  # the card is ejected

    clash, other = sweep_summary(place / "cardB", place / "out").outcomes
    assert (clash.status, other.status) == ("failed", "done")
    assert first in clash.reason and second in clash.reason
    with pytest.raises(InputError, match=r"cardA/C0001\.MP4, not of .*cardB"):
        clip(second, str(out), alpha(frames="1-1"))
    assert contents(out) == before

    replaced, _ = sweep_summary(place / "cardB", place / "out", overwrite=True).outcomes
    assert replaced.deleted == [str(out / "C0001_alpha.mp4")]


def test_footage_that_has_moved_is_neither_redone_nor_taken_for_other_footage(tmp_path):
    old, new = locate(str(tmp_path / "old")), locate(str(tmp_path / "mounted/new"))
    put(old / "take.mp4")
    sweep(old)
    shutil.copytree(old.path, new.path)
    assert sweep(new) == {"take.mp4": "skipped: up to date"}
    assert clip(str(new / "take.mp4"), str(old / "out/take.mp4"), alpha()).status == "skipped"

    put(new / "take.mp4", clip_bytes(7))
    assert statuses(new) == {"take.mp4": "done"}
    (tmp_path / "link").symlink_to(new.path)
    put(new / "take.mp4", clip_bytes(8))
    assert sweep_summary(tmp_path / "link", new / "out").count("done") == 1


def test_a_part_never_replaces_the_whole(place):
    source, out = put(place / "take.mp4"), place / "out/take.mp4"
    sweep(place)
    whole = contents(out)

    assert statuses(place, alpha(frames="5-5")) == {"take.mp4": "done"}
    assert sweep(place, alpha(frames="5-5")) == {"take.mp4": "skipped: up to date"}
    preview = clip(source, str(out), alpha(frames="1-2", choke=1), overwrite=True)
    assert preview.outputs == [str(out / "take_frames_1-2/take_alpha.mp4")] and not preview.deleted
    assert len(pixels(out / "take_frames_5-5/take_alpha.mp4")) == 1
    assert contents(out).items() > whole.items()
    assert sweep(place) == {"take.mp4": "skipped: up to date"}


def test_a_part_never_stands_for_the_whole(place):
    source, out = put(place / "take.mp4"), place / "out/take.mp4"
    clip(source, str(out), alpha(frames="4-5", choke=1))
    assert sweep(place, alpha(frames="4-5")) == {"take.mp4": "skipped: redone by hand"}
    assert statuses(place) == {"take.mp4": "done"}
    assert len(pixels(out / "take_alpha.mp4")) == 6
    assert len(pixels(out / "take_versions/v001/take_alpha.mp4")) == 2


def test_what_a_user_saved_or_retouched_survives_a_new_version(place):
    options, out = Options(outputs=["alpha.mp4", "exr"]), place / "out/a.mp4"
    put(place / "a.mp4", clip_bytes(7))
    sweep(place, options)
    put(out / "a_alpha.mp4", "retouched")
    put(out / "a_exr/a.0006.exr", "retouched")
    earlier = contents(out)
    theirs = dict.fromkeys(["a_exr/a.nk", "a_exr/a.0001.fixed.exr", "a_exr/v2/a.0001.exr", "a.txt"], b"mine")
    for name, data in theirs.items():
        put(out / name, data)

    put(place / "a.mp4", clip_bytes(6))
    [outcome] = sweep_summary(place, place / "out", options).outcomes
    assert (outcome.earlier_version, outcome.deleted) == (str(out / "a_versions/v001"), [])
    assert contents(out / "a_versions/v001") == earlier
    assert contents(out).items() > theirs.items()
    assert len(pixels(out / "a_alpha.mp4")) == 6 and not (out / "a_exr/a.0006.exr").stat()
    assert sweep_summary(place / "out", place / "elsewhere").rows() == [
        (
            "a.mp4/a_exr/v2/a.0001.exr",
            "not taken",
            "stills need --stills; 'matteflow run' takes any folder of frames",
        )
    ]

    planned = sweep(place, alpha(choke=1), overwrite=True, dry_run=True)
    assert planned == {"a.mp4": "would render: the options changed; deletes a_alpha.mp4, a_exr"}
    [outcome] = sweep_summary(place, place / "out", alpha(choke=1), overwrite=True).outcomes
    assert outcome.deleted == [str(out / "a_alpha.mp4"), str(out / "a_exr")]
    assert contents(out).items() > theirs.items() and contents(out / "a_versions/v001") == earlier


def test_a_version_is_whole_even_if_only_the_background_changed(place):
    out = place / "out/take.mp4"
    put(place / "take.mp4")
    sweep(place, Options(background="#0000ff"))
    earlier = contents(out)
    sweep(place, Options(background="#ff0000"))
    if path := out.local():
        (path / "take_alpha.mp4").write_text("retouched in place")
    assert contents(out / "take_versions/v001") == earlier


def test_a_limit_deletes_the_oldest_versions_and_changes_no_recipe(place):
    put(place / "take.mp4")
    versions = place / "out/take.mp4/take_versions"
    for choke in (1, 2):
        sweep(place, alpha(choke=choke))
    put(versions / "v001/notes.txt", "mine")
    assert sweep(place, alpha(choke=2), max_versions=1) == {"take.mp4": "skipped: up to date"}
    [outcome] = sweep_summary(place, place / "out", alpha(choke=3), max_versions=1).outcomes
    assert outcome.deleted == [str(versions / "v001")]
    assert sorted(versions.files()) == ["v001/notes.txt", "v002/take_alpha.mp4", "v002/take_manifest.json"]
    assert manifest(versions / "v002")["options"] == {"choke": 2}
    sweep(place, alpha(choke=4), max_versions=0)
    assert list(versions.files()) == ["v001/notes.txt"]


def test_a_deleted_frame_is_made_again(place):
    options, source, out = Options(outputs=["png"]), put(place / "a.mp4"), place / "out/a.mp4"
    sweep(place, options)
    frames = contents(out / "a_png")
    for again in (
        lambda: clip(source, str(out), options, overwrite=True),
        lambda: sweep(place, options, overwrite=True),
        lambda: clip(source, str(out), options),
    ):
        (out / "a_png/a.0003.png").remove()
        again()
        assert contents(out / "a_png") == frames
    assert len((out / "a_versions/v001/a_png").files()) == 5


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_manifest_can_have_only_its_own_clips_outputs_replaced(place, overwrite):
    out = place / "out/take.mp4"
    put(place / "take.mp4")
    sweep(place)
    theirs = dict.fromkeys(["edit.prproj", "b_alpha.mkv", "cut/take.0001.png", "take_notes.txt"], b"mine")
    for name, data in theirs.items():
        put(out / name, data)
    listed = {"alpha.mp4": "take_alpha.mp4", "exr": "edit.prproj", "alpha.mkv": "b_alpha.mkv", "png": "cut"}
    listed |= {"notes.txt": "take_notes.txt", "review.mp4": "../../take.mp4"}
    put(out / "take_manifest.json", json.dumps(manifest(out) | {"outputs": listed}))
    assert statuses(place, alpha(choke=1), overwrite=overwrite) == {"take.mp4": "done"}
    assert contents(out).items() > theirs.items() and (place / "take.mp4").stat()


def test_a_file_saved_under_an_outputs_name_during_the_render_is_not_replaced(place, monkeypatch):
    theirs, render = place / "out/take_alpha.mp4", chunks.render
    monkeypatch.setattr(chunks, "render", lambda *arguments: put(theirs, "mine") and render(*arguments))
    with pytest.raises(InputError, match="already exists"):
        clip(put(place / "take.mp4"), str(place / "out"), alpha())
    assert theirs.read() == b"mine"


def test_the_command_names_what_it_deletes(s3):
    put(s3 / "take.mp4")
    for choke in (1, 2):
        sweep(s3, alpha(choke=choke))
    done = servers.matteflow("sweep", s3, s3 / "out", "--outputs", "alpha.mp4", "--max-versions", "1")
    assert f"Kept the earlier result in {s3}/out/take.mp4/take_versions/v002\n" in done.stdout
    assert f"Deleted the earlier {s3}/out/take.mp4/take_versions/v001\n" in done.stdout


def test_results_of_release_0_1_0_are_not_redone(place):
    """Its `sweep in out --choke 1` made these files, on a disk and in S3."""
    for folder, target in (("in", "in"), ("local" if place.local() else "s3", "out")):
        for name, data in contents(locate(str(RELEASE / folder))).items():
            put(place / target / name, data)
            if path := (place / target / name).local():
                os.utime(path, (1_700_000_000, 1_700_000_000))
    before = contents(place / "out/take.mp4")
    for _ in range(2):
        [outcome] = sweep_summary(place / "in", place / "out", Options(choke=1)).outcomes
        assert (outcome.status, outcome.reason) == ("skipped", "up to date")
    assert contents(place / "out/take.mp4") == before
    assert sweep_summary(place / "in", place / "out", Options(choke=2)).count("done") == 1
    assert contents(place / "out/take.mp4/take_versions/v001") == before


def test_run_with_revise_keeps_what_it_replaces(tmp_path):
    source, out = put(locate(str(tmp_path / "take.mp4"))), tmp_path / "out"
    clip(source, str(out), alpha())
    before = contents(locate(str(out)))
    done = CliRunner().invoke(cli, ["run", source, str(out), "--outputs=alpha.mp4", "--choke=1", "--revise"])
    assert "Kept the earlier result" in done.output
    assert contents(locate(str(out / "take_versions/v001"))) == before
