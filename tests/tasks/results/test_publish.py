"""The replacement protocol, cut off at every step and raced against itself."""

import itertools
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from uuid import uuid4

import pytest

from matting_core.errors import InputError
from tasks.job import Job, engine
from tasks.options import Machine, Options
from tasks.results.manifest import Manifest
from tasks.results.publish import Commit, recover_result, replace_result
from tasks.storage import locate
from tasks.storage.place import StorageError
from tests.results import put

CHANGES = ("write", "create", "take", "move", "copy", "remove", "move_folder")
VERSIONS = {
    1: {"alpha.mp4": ["take_alpha.mp4"], "png": ["take_png/take.1.png", "take_png/take.2.png"]},
    2: {"alpha.mp4": ["take_alpha.mp4"], "png": ["take_png/take.2.png"], "exr": ["take_exr/take.2.exr"]},
    3: {"alpha.mp4": ["take_alpha.mp4"], "alpha.mkv": ["take_alpha.mkv"]},
}


class Killed(BaseException):
    pass


def job_for(place, out, version):
    options = Options(choke=version, outputs=list(VERSIONS[version]))
    return Job.for_run(str(place / "take.mp4"), str(out), options, Machine(), overwrite=False)


def publish(job, tmp_path):
    version, folder = int(job.options.choke), tmp_path / uuid4().hex
    for name in itertools.chain(*VERSIONS[version].values()):
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(str(version))
    manifest = Manifest(
        recipe=job.recipe, made_by="run", engine=engine(), still=False, source="", source_version="",
        outputs={kind: f"take_{kind}" for kind in VERSIONS[version]}, clip={}, options=job.options.given(),
        frames=(0, 0), screens=[], finished="", devices=[], seconds={}, flags=[], worth_checking=[],
        thumbnail="",
    )  # fmt: skip
    replace_result(job, manifest, folder, recover_result(job))


def kept_versions(out):
    """The earlier versions that have a manifest, each checked as `whole_version` does."""
    folders = sorted({name.partition("/")[0] for name in (out / "take_versions").files()})
    return [version for folder in folders if (version := whole_version(out / "take_versions" / folder))]


def whole_version(out):
    """The version that the manifest names, if any, having checked that exactly its files are there."""
    if not (manifest := Manifest.load(out / "take_manifest.json")):
        return None
    version = int(manifest.options["choke"])
    found = {
        name: (out / name).read()
        for name in out.files()
        if not re.match(r"\.|take_(manifest|versions)", name)
    }
    assert found == dict.fromkeys(itertools.chain(*VERSIONS[version].values()), str(version).encode())
    return version


def before_each_change(patch, place, action):
    for name in CHANGES:
        method = getattr(type(place), name)
        patch.setattr(type(place), name, lambda *a, method=method, **k: action() or method(*a, **k))


def test_a_replacement_cut_off_at_any_step_is_whole_after_the_next_run(place, tmp_path, monkeypatch):
    put(place / "take.mp4", "footage")
    monkeypatch.setattr("tasks.results.publish.GRACE_SECONDS", 0)
    seen = []
    for steps in itertools.count():
        out, count = place / f"out{steps}", itertools.count()
        publish(job_for(place, out, 1), tmp_path)

        def die(count=count, steps=steps):
            if next(count) >= steps:
                raise Killed

        with monkeypatch.context() as patch, suppress(Killed):
            before_each_change(patch, place, die)
            publish(job_for(place, out, 2), tmp_path)
            break
        whole_version(out)
        kept_versions(out)
        recover_result(job_for(place, out, 1))
        seen.append(whole_version(out))
        publish(job_for(place, out, 3), tmp_path)
        assert whole_version(out) == 3 and not any(name.startswith(".") for name in out.files())
        assert kept_versions(out) == list(range(1, seen[-1] + 1))
    assert seen == sorted(seen) and set(seen) == {1, 2}


@pytest.mark.parametrize("fields", [{"stale": ["take.mp4"]}, {"outputs": ["b_png"]}, {"version": "edit"}])
def test_a_commit_can_name_only_its_own_clips_files(tmp_path, fields):
    place = locate(str(tmp_path))
    put(place / "take.mp4", "footage")
    put(place / ".matteflow-take/stages/a/manifest.json", "{}")
    commit = Commit(**{"stage": "a", "outputs": [], "stale": []} | fields)
    put(place / ".matteflow-take/commit.json", commit.encode())
    with pytest.raises(InputError, match="not this clip's"):
        recover_result(job_for(place, place, 1), own=commit)
    assert (place / "take.mp4").read() == b"footage"


@pytest.mark.parametrize("versions", [(2, 2), (2, 3)])
def test_runs_that_race_leave_one_whole_result(place, versions, tmp_path, monkeypatch):
    put(place / "take.mp4", "footage")
    chance = random.Random(5)
    before_each_change(monkeypatch, place, lambda: time.sleep(chance.expovariate(300)))
    for attempt in range(5):
        out, start = place / f"out{attempt}", threading.Barrier(2)
        publish(job_for(place, out, 1), tmp_path)

        def race(version, out=out, start=start):
            job = job_for(place, out, version)
            start.wait()
            with suppress(StorageError):
                publish(job, tmp_path)
                return version

        with ThreadPoolExecutor() as pool:
            winners = list(pool.map(race, versions))
        assert whole_version(out) in filter(None, winners)
        kept = kept_versions(out)  # with both winners in it, if one came after the other
        assert kept[0] == 1 and {*kept, whole_version(out)} == {1, *filter(None, winners)}
        assert None not in winners or versions[0] != versions[1]
        assert not any(name.startswith(".") for name in out.files())
