import dataclasses
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from matting_core.settings import Settings
from tests import footage, servers
from tests.results import clip_bytes, put
from tests.servers import matteflow

ROOT = Path(__file__).parents[2]


def assert_one_line(done, words):
    assert done.returncode != 0
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1, done.stderr
    assert words in done.stderr


def test_help_names_every_setting_and_imports_nothing_heavy():
    done = matteflow("run", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    for field in dataclasses.fields(Settings):
        assert f"--{field.name.replace('_', '-')} " in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"torch", "prefect", "av", "numpy", "s3fs", "cv2"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run gone.mp4 out", "gone.mp4: there is no such file"),
        ("run take.mp4 out --backgruond blur", "Did you mean one of: '--background'"),
        ("run take.mp4 out --background beach.jpg", "beach.jpg: there is no such file"),
        ("run take.mp4 out --background #12", "--background must be a path, 'blur' or a colour"),
        ("run take.mp4 out --outputs alpha.mp4,matte.mov", "--outputs must be alpha.mp4, "),
        ("run take.mp4 out --despill 3", "--despill must be from 0 to 2"),
        ("run take.mp4 out --frames last", "--frames must be FIRST-LAST"),
        ("run take.mp4 take.mp4", "must be a folder"),
        ("run caf\udce9.mp4 out", "not valid UTF-8"),
        ("run take.mp4", "Missing argument 'OUT'"),
        ("run gs://a/b.mp4 out", "gs:// is not supported"),
        ("sweep s3://key:hunter2@bucket/in out", "no credentials in it"),
        ("serve --host 0.0.0.0", "set MATTEFLOW_PASSWORD"),
        ("serve --cron hourly", "need --watch"),
        ("serve --notify studio", "need --watch"),
        ("sweep . out --jobs 0", "--jobs must be a whole number from 1"),
        ("train matte out --photos gone", "does not exist"),
    ],
)
def test_a_mistake_gets_one_line(arguments, words, tmp_path):
    (tmp_path / "take.mp4").write_bytes(clip_bytes())
    done = matteflow(*arguments.split(), cwd=tmp_path)
    assert_one_line(done, words)
    assert "hunter2" not in done.stderr
    assert os.listdir(tmp_path) == ["take.mp4"]


def test_ctrl_c_during_the_first_imports_gives_no_traceback(tmp_path):
    (tmp_path / "click.py").write_text("raise KeyboardInterrupt")
    done = matteflow("--version", env={"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])})
    assert done.stderr.strip() == "matteflow: stopped; the same command goes on from here"
    assert done.returncode == 130


def test_a_file_that_is_not_video_gets_one_line(prefect_server, tmp_path):
    (tmp_path / "notes.mp4").write_text("shot list\n" * 20)
    assert_one_line(matteflow("run", "notes.mp4", "out", cwd=tmp_path), "notes.mp4 is not a video")
    assert os.listdir(tmp_path / "out") == []


def test_a_wrong_bucket_endpoint_or_key_gets_one_line(s3):
    source = put(s3 / "take.mp4")
    assert_one_line(matteflow("run", "s3://stodio/take.mp4", s3 / "out"), "no such bucket")
    assert_one_line(matteflow("run", source, "s3://stodio/out"), "no such bucket")
    closed = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{servers.free_port()}"}
    assert_one_line(matteflow("run", source, s3 / "out", env=closed), "does not answer")
    if servers.WEED:  # moto takes any credentials
        done = matteflow("run", source, s3 / "out", env={"AWS_SECRET_ACCESS_KEY": "wrong"})
        assert_one_line(done, "check the credentials")


def test_a_prefect_server_that_is_down_gets_one_line(tmp_path):
    closed = {"PREFECT_API_URL": f"http://127.0.0.1:{servers.free_port()}/api"}
    assert_one_line(matteflow("sweep", tmp_path, tmp_path / "out", env=closed), "no Prefect server answers")


def test_the_wheel_runs_the_demo_on_an_embedded_server_among_modules_of_the_same_names(tmp_path):
    source, site, work = tmp_path / "source", tmp_path / "site", tmp_path / "work"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "matteflow-demo")
    )
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    wheel = next(tmp_path.glob("*.whl"))
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel]
    subprocess.run(install, check=True, capture_output=True)
    shipped = {path.name for path in (site / "matting_core/weights").iterdir()}
    assert shipped >= {path.name for path in (ROOT / "matting_core/weights").glob("*.*")}

    (work / "flows").mkdir(parents=True)
    for module in ("flows/__init__.py", "tasks.py", "deployments.py"):
        (work / module).write_text("raise SystemExit('the wrong module')")
    env = os.environ | {"PYTHONPATH": str(site), "PREFECT_HOME": str(tmp_path / "home")}
    for name in ("PREFECT_API_URL", "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"):
        del env[name]
    done = subprocess.run([site / "bin/matteflow", "demo"], cwd=work, env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "frames on " in done.stderr and "frames/s" in done.stderr and "Flow run" not in done.stderr
    frames = json.loads((work / "matteflow-demo/demo_manifest.json").read_text())["clip"]["frames"]
    assert [len(footage.times(path)) for path in done.stdout.splitlines()] == [frames, frames]
