import os
import re
import threading
import time

import pytest
from prefect import get_client, tags
from prefect.runtime import flow_run
from prefect.states import Cancelling

from flows.bucket import bucket
from flows.clip import clip
from matting_core.errors import InputError
from tasks.options import Machine, Options
from tasks.results.outcome import SweepFailed
from tasks.steps.progress import listener
from tasks.storage import locate
from tasks.sweep import arrival
from tests import footage, servers
from tests.results import (
    artifacts,
    clip_bytes,
    is_kept,
    log_of,
    manifest,
    pixels,
    put,
    statuses,
    sweep,
    sweep_summary,
)

pytestmark = pytest.mark.usefixtures("prefect_server")
ALPHA = Options(outputs=["alpha.mp4"])


def test_only_new_or_changed_footage_is_rendered(place):
    for name in ("take.mp4", "day 2/take.MOV", ".hidden.mp4", "._take.mp4", ".trash/old.mp4", "a.mp4.part"):
        put(place / name)
    put(place / "old/x_alpha.mp4")
    put(place / "old/x_manifest.json", "{}")
    options = Options(background=put(place / "beach.mp4"))

    assert set(sweep(place, options, dry_run=True).items()) == {
        ("take.mp4", "would render: new"),
        ("day 2/take.MOV", "would render: new"),
    }
    assert (place / "out").files() == {}
    assert statuses(place, options) == {"take.mp4": "done", "day 2/take.MOV": "done"}
    assert len(pixels(place / "out/day 2/take.MOV/take_composite.mp4")) == 6

    before = (place / "out").files()
    assert set(sweep(place, options).values()) == {"skipped: up to date"}
    assert (place / "out").files() == before

    put(place / "take.mp4", clip_bytes(7))
    assert statuses(place, options) == {"take.mp4": "done", "day 2/take.MOV": "skipped"}
    assert len(pixels(place / "out/take.mp4/take_alpha.mp4")) == 7
    put(place / "beach.mp4", clip_bytes(7))
    assert set(sweep(place, options, dry_run=True).values()) == {"would render: the options changed"}


def test_an_upgrade_renders_nothing_again(s3, monkeypatch):
    put(s3 / "take.mp4")
    sweep(s3)
    monkeypatch.setattr("tasks.job.engine", lambda: "9.0.0+newer")
    assert sweep(s3) == {"take.mp4": "skipped: up to date"}
    assert statuses(s3, overwrite=True, dry_run=True) == {"take.mp4": "would render"}


def test_a_clip_redone_by_hand_is_left_until_its_source_changes(s3):
    source, out = put(s3 / "take.mp4"), s3 / "out/take.mp4"
    sweep(s3)
    clip(source, str(out), Options(choke=1, outputs=["alpha.mkv"]), overwrite=True)
    assert sweep(s3) == {"take.mp4": "skipped: redone by hand"}
    put(s3 / "take.mp4", clip_bytes(7))
    assert statuses(s3) == {"take.mp4": "done"}
    assert sorted(out.files(deep=False)) == ["take_alpha.mp4", "take_manifest.json"]
    assert sorted((out / "take_versions/v001").files()) == ["take_alpha.mkv", "take_manifest.json"]


def test_a_bad_clip_fails_the_run_but_not_the_others_and_is_not_read_again(place):
    put(place / "<b>bad|.mp4", "not video")
    put(place / "good.mp4")
    state = bucket(str(place), str(place / "out"), ALPHA, return_state=True)
    assert state.is_failed() and "1 done, 0 skipped, 1 failed" in state.message
    log = log_of(state.state_details.flow_run_id)
    assert "<b>bad|.mp4: failed: <b>bad|.mp4 is not a video" in log and "bad|.mp4 is not" in state.message
    assert f"Output: {place / 'out/good.mp4/good_alpha.mp4'}" in log
    assert not re.search("[A-Za-z0-9+/]{200}", log) and len(log) < 10_000
    report = artifacts(state.state_details.flow_run_id)["markdown"]
    assert r"| \<b\>bad\|.mp4 | failed | \<b\>bad\|.mp4 is not a video" in report
    assert "![Thumbnail](data:image/jpeg" in report
    (page,) = (place / "out/sweeps").files()
    assert "<h3>&lt;b&gt;bad|.mp4</h3>" in (place / "out/sweeps" / page).read().decode()

    assert re.match("failed: .* not a video .* not tried again", sweep(place)["<b>bad|.mp4"].replace("(", ""))
    put(place / "<b>bad|.mp4")
    assert statuses(place) == {"<b>bad|.mp4": "done", "good.mp4": "skipped"}
    assert not any(name.endswith("_failed.json") for name in (place / "out").files())


def test_a_fault_of_the_machine_is_not_held_against_the_clip(s3):
    import torch

    put(s3 / "take.mp4")
    absent = "mps" if torch.cuda.is_available() else "cuda"
    assert statuses(s3, machine=Machine(device=absent)) == {"take.mp4": "failed"}
    assert statuses(s3) == {"take.mp4": "done"}


def test_the_page_puts_the_worst_first_and_includes_what_a_dead_sweep_rendered(s3):
    put(s3 / "a.mp4", clip_bytes(6, footage.SIZE))
    put(s3 / "b.mp4", clip_bytes(6, footage.SIZE))
    put(s3 / "b.toml", "choke = -10")  # which spreads the matte over the screen
    clip(str(s3 / "a.mp4"), str(s3 / "out/a.mp4"), ALPHA)
    assert statuses(s3) == {"a.mp4": "skipped", "b.mp4": "done"}
    flag = next(flag for flag in manifest(s3 / "out/b.mp4", "b")["flags"] if flag["kind"] == "haze")
    assert (flag["start"], flag["end"]) == ("00:00:00:00", "00:00:00:05")
    (name,) = (s3 / "out/sweeps").files()
    page = (s3 / "out/sweeps" / name).read().decode()
    scores = {stem: manifest(s3 / f"out/{stem}.mp4", stem)["worth_checking"][:1] for stem in "ab"}
    worst_first = sorted("ab", key=lambda stem: -sum(moment["score"] for moment in scores[stem]))
    assert re.findall("<h3>(.*?).mp4</h3>", page) == worst_first


def test_sidecars_decide_the_options_and_their_files_are_not_footage(place):
    put(place / "take.mp4")
    put(place / "typo.mp4")
    put(place / "typo.toml", "backgrond = 'blur'\ngarbage = 'plates/matte.mp4'")
    put(place / "plates/matte.mp4")
    put(place / "plates/beach.mp4")
    put(place / "matteflow.toml", "background = 'plates\\beach.mp4'\noutputs = 'composite.mp4'")
    found = sweep(place)
    assert (
        found.pop("typo.mp4")
        == "failed: typo.toml: there is no option 'backgrond'; did you mean 'background'?"
    )
    assert list(found) == ["take.mp4"]
    assert manifest(place / "out/take.mp4")["outputs"] == {"composite.mp4": "take_composite.mp4"}


def test_a_file_still_being_copied_is_left_for_later(tmp_path, monkeypatch):
    monkeypatch.setattr(arrival, "QUIET_SECONDS", 1)
    data, finish = clip_bytes(), threading.Event()

    def copy():
        with (tmp_path / "take.mp4").open("wb", buffering=0) as file:
            while not finish.wait(0.05):
                file.write(data[file.tell() : file.tell() + 1])
                os.utime(tmp_path / "take.mp4", (0, 0))
            file.write(data[file.tell() :])

    (copier := threading.Thread(target=copy)).start()
    try:
        time.sleep(0.2)
        assert sweep(locate(str(tmp_path))) == {"take.mp4": "skipped: still being copied"}
    finally:
        finish.set()
        copier.join()
    assert statuses(locate(str(tmp_path))) == {"take.mp4": "done"}


def test_a_key_that_climbs_writes_nothing_outside(s3, tmp_path, monkeypatch):
    put(s3 / "take.mp4")
    files = type(s3).files  # SeaweedFS tidies such keys away, but AWS stores them
    monkeypatch.setattr(type(s3), "files", lambda self, deep=True: {"../x.mp4": files(self)["take.mp4"]})
    with pytest.raises(SweepFailed) as caught:
        bucket(str(s3), str(tmp_path / "a/out"))
    assert "not a plain path" in caught.value.summary.outcomes[0].reason
    assert os.listdir(tmp_path) == []


def test_cancelling_one_clips_run_stops_it_and_the_sweep_goes_on(s3):
    cancelled = []

    def cancel_the_first(progress):
        if progress.stage == "matte" and not cancelled:
            cancelled.append(flow_run.id)
            get_client(sync_client=True).set_flow_run_state(flow_run.id, Cancelling())

    put(s3 / "a.mp4")
    put(s3 / "b.mp4")
    token = listener.set(cancel_the_first)
    try:
        found = sweep(s3)
    finally:
        listener.reset(token)
    assert found["a.mp4"] == "failed: the run was cancelled in Prefect" and found["b.mp4"].startswith("done")
    assert get_client(sync_client=True).read_flow_run(cancelled[0]).state.is_final()
    assert all(map(is_kept, (s3 / "out/a.mp4").files()))


def test_wrong_folders_are_named(tmp_path):
    file = put(locate(str(tmp_path / "take.mp4")))
    for source, words in (
        (tmp_path / "gone", "no such folder"),
        (file, "is a file"),
        (tmp_path / "out", "itself"),
    ):
        with pytest.raises(InputError, match=words):
            bucket(str(source), str(tmp_path / "out"))


def test_a_prefix_with_nothing_under_it_is_named(s3):
    put(s3 / "in/take.mp4")
    with pytest.raises(InputError, match=f"{s3}/In: nothing is stored under this prefix"):
        sweep_summary(s3 / "In", s3 / "out")
    with tags("auto-scheduled"):  # a watched prefix may be waiting for its first upload
        assert list(sweep_summary(s3 / "inbox", s3 / "out").not_taken) == [f"{s3}/inbox"]
    sweep_summary(s3 / "in", s3 / "out")
    (s3 / "in/take.mp4").remove()
    assert sweep_summary(s3 / "in", s3 / "out").count("failed") == 0
    s3._call("put_object", Key=f"{s3.key}/made in a console/", Body=b"")
    assert sweep_summary(s3 / "made in a console", s3 / "out").rows() == []


def test_footage_that_is_not_taken_is_named(place):
    for name in (
        "a.braw",
        "b.R3D",
        "c.3gp",
        "shot/f1.exr",
        "shot/f2.exr",
        "beach.jpg",
        "notes.txt",
        "x.mask.png",
    ):
        put(place / name, "bytes")
    for name in ("old/x_manifest.json", "old/x_png/x.0001.png", "old/x_versions/v001/x_alpha.mp4"):
        put(place / name, "bytes")
    options = Options(background=str(place / "beach.jpg"), garbage=[put(place / "matte.mp4")])
    assert sweep_summary(place, place / "out", options).rows() == [
        ("a.braw and 1 more beside it", "not taken", "this format cannot be read; convert it first"),
        ("c.3gp", "not taken", "a sweep does not take this ending; try 'matteflow run'"),
        (
            "shot/f1.exr and 1 more beside it",
            "not taken",
            "stills need --stills; 'matteflow run' takes any folder of frames",
        ),
        ("matte.mp4", "not taken", "an option or a sidecar names it"),
    ]


def test_names_with_braces_and_percent_signs_are_rendered(place):
    names = ["take{final}.mp4", "{0}/{.mp4", "100%s %(x)d.mp4"]
    for name in names:
        put(place / "{in}" / name)
    assert statuses(place / "{in}") == dict.fromkeys(names, "done")
    assert clip(str(place / "{in}" / names[0]), str(place / "{run}"), ALPHA).status == "done"


def test_a_stray_file_fails_only_the_clips_that_it_concerns(tmp_path):
    root = locate(str(tmp_path))
    for name in ("good.mp4", "tied.mp4", "blocked.mp4"):
        put(root / name)
    put(root / "out/blocked.mp4", "a file where the results' folder belongs")
    links = {"loop.mp4": "loop.mp4", "loop": "loop", "out/loop": "loop", "tied.toml": "tied.toml"}
    for name, target in (links | {"gone.mp4": "nowhere", "again": "."}).items():
        (tmp_path / name).symlink_to(target)
    os.mkfifo(tmp_path / "pipe.mp4")
    (tmp_path / "caf\udce9.mp4").write_bytes(clip_bytes())

    summary = sweep_summary(root, root / "out")
    failed = {outcome.clip: outcome.reason for outcome in summary.outcomes if outcome.status == "failed"}
    causes = {
        "loop.mp4": "symbolic links",
        "tied.mp4": "tied.toml: ",
        "gone.mp4": "link to nothing",
        "pipe.mp4": "not a regular file",
        "caf\udce9.mp4": "not valid UTF-8",
        "blocked.mp4": "out/blocked.mp4",
    }
    assert failed.keys() == causes.keys() and all(causes[name] in failed[name] for name in causes)
    assert summary.count("done") == 1 and summary.not_taken.keys() == {"loop", "tied.toml", "again"}


def test_two_sweeps_at_once_give_one_whole_result_per_clip(s3):
    names = [f"take{number}" for number in range(4)]
    for name in names:
        put(s3 / f"{name}.mp4")
    command = [servers.BIN / "matteflow", "sweep", s3, s3 / "out", "--background", "#0000ff"]
    with servers.background(*command) as one, servers.background(*command) as other:
        assert (one.wait(), other.wait()) == (0, 0)
    for name in names:
        out = s3 / f"out/{name}.mp4"
        assert sorted(out.files()) == [
            f"{name}_{kind}" for kind in ("alpha.mp4", "composite.mp4", "manifest.json")
        ]
        assert len(pixels(out / f"{name}_composite.mp4")) == 6
