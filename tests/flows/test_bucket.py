import os
import re
import threading
import time

import pytest
from prefect import get_client
from prefect.runtime import flow_run
from prefect.states import Cancelling

from flows.bucket import bucket
from flows.clip import clip
from matting_core.errors import InputError
from tasks.options import Machine, Options
from tasks.results.outcome import SweepFailed
from tasks.steps.progress import listener
from tasks.storage import locate
from tasks.sweep import footage as listing
from tests import footage, servers
from tests.results import artifacts, clip_bytes, manifest, pixels, put

pytestmark = pytest.mark.usefixtures("prefect_server")
ALPHA = Options(outputs=["alpha.mp4"])


@pytest.fixture(autouse=True)
def short_quiet_time(monkeypatch):
    monkeypatch.setattr(listing, "QUIET_SECONDS", 0.1)


def sweep(root, options=ALPHA, **parameters):
    """Each clip's status and reason, after a sweep into root/out."""
    try:
        summary = bucket(str(root), str(root / "out"), options, **parameters)
    except SweepFailed as failure:
        summary = failure.summary
    return {outcome.clip: f"{outcome.status}: {outcome.reason}" for outcome in summary.outcomes}


def statuses(root, *arguments, **parameters):
    return {clip: text.partition(":")[0] for clip, text in sweep(root, *arguments, **parameters).items()}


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
    assert sorted(out.files()) == ["take_alpha.mp4", "take_manifest.json"]


def test_a_bad_clip_fails_the_run_but_not_the_others_and_is_not_read_again(place):
    put(place / "<b>bad|.mp4", "not video")
    put(place / "good.mp4")
    state = bucket(str(place), str(place / "out"), ALPHA, return_state=True)
    assert state.is_failed() and "1 done, 0 skipped, 1 failed" in state.message
    report = artifacts(state.state_details.flow_run_id)["markdown"]
    assert r"| \<b\>bad\|.mp4 | failed | \<b\>bad\|.mp4 is not a video" in report
    assert "![Thumbnail](data:image/jpeg" in report
    (page,) = (place / "out/sweeps").files()
    assert "<b>&lt;b&gt;bad|.mp4</b>" in (place / "out/sweeps" / page).read().decode()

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
    put(s3 / "b.toml", "keep = '140,4,152,16'")
    clip(str(s3 / "a.mp4"), str(s3 / "out/a.mp4"), ALPHA)
    assert statuses(s3) == {"a.mp4": "skipped", "b.mp4": "done"}
    flag = next(flag for flag in manifest(s3 / "out/b.mp4", "b")["flags"] if flag["kind"] == "loose objects")
    assert (flag["start"], flag["end"]) == ("00:00:00:00", "00:00:00:05")
    (name,) = (s3 / "out/sweeps").files()
    page = (s3 / "out/sweeps" / name).read().decode()
    scores = {stem: manifest(s3 / f"out/{stem}.mp4", stem)["worth_checking"][:1] for stem in "ab"}
    worst_first = sorted("ab", key=lambda stem: -sum(moment["score"] for moment in scores[stem]))
    assert re.findall("<b>(.*?).mp4</b>", page) == worst_first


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
    monkeypatch.setattr(listing, "QUIET_SECONDS", 1)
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
    assert (s3 / "out/a.mp4").files() == {}


def test_wrong_folders_are_named(tmp_path):
    file = put(locate(str(tmp_path / "take.mp4")))
    for source, words in (
        (tmp_path / "gone", "no such folder"),
        (file, "is a file"),
        (tmp_path / "out", "itself"),
    ):
        with pytest.raises(InputError, match=words):
            bucket(str(source), str(tmp_path / "out"))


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
