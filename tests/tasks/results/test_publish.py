"""The replacement protocol, cut off at every step and raced against itself."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from uuid import uuid4

import pytest

from tasks.job import Job, engine
from tasks.options import Machine, Options
from tasks.results.manifest import Manifest
from tasks.results.publish import replace_result, settle
from tasks.storage.place import StorageError
from tests.results import put

CHANGES = ("write", "create", "take", "move", "remove", "move_folder")
VERSIONS = {
    1: {"alpha.mp4": ["take_alpha.mp4"], "png": ["take_png/take.1.png", "take_png/take.2.png"]},
    2: {"alpha.mp4": ["take_alpha.mp4"], "png": ["take_png/take.2.png"], "exr": ["take_exr/take.2.exr"]},
    3: {"alpha.mp4": ["take_alpha.mp4"], "alpha.mkv": ["take_alpha.mkv"]},
}


class Killed(BaseException):
    pass


def job_for(place, out, version):
    options = Options(choke=version, outputs=list(VERSIONS[version]))
    return Job.for_run(str(place / "take.mp4"), str(out), options, Machine(), overwrite=True)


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
    replace_result(job, manifest, folder, settle(job))


def whole_version(out):
    """The version that the manifest names, if any, having checked that exactly its files are there."""
    if not (manifest := Manifest.load(out / "take_manifest.json")):
        return None
    version = int(manifest.options["choke"])
    found = {name: (out / name).read() for name in out.files() if name[0] != "." and "manifest" not in name}
    assert found == dict.fromkeys(itertools.chain(*VERSIONS[version].values()), str(version).encode())
    return version


def before_each_change(patch, place, action):
    for name in CHANGES:
        method = getattr(type(place), name)
        patch.setattr(type(place), name, lambda *arguments, method=method: action() or method(*arguments))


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
        settle(job_for(place, out, 1))
        seen.append(whole_version(out))
        publish(job_for(place, out, 3), tmp_path)
        assert sorted(out.files()) == ["take_alpha.mkv", "take_alpha.mp4", "take_manifest.json"]
    assert seen == sorted(seen) and set(seen) == {1, 2}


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
        assert None not in winners or versions[0] != versions[1]
        assert not any(name.startswith(".") for name in out.files())
