"""Footage with no screen, through the flows."""

import cv2
import numpy as np
import pytest

from flows.bucket import bucket
from flows.clip import clip
from flows.subjects import subjects
from matting_core.models.sam import Sam
from tasks.options import Machine, Options
from tasks.results.outcome import SweepFailed
from tasks.steps import chunks
from tests import servers
from tests.outdoors import BLUE, RED, disc, film, ground, overlaps, scene
from tests.results import artifacts, manifest, pixels, put

pytestmark = pytest.mark.usefixtures("prefect_server")
ALPHA = ["alpha.mp4"]


@pytest.fixture(scope="module")
def balls(tmp_path_factory):
    frames = [scene((RED, (70 + 3 * frame, 60)), (BLUE, (190, 80))) for frame in range(2)]
    return film(tmp_path_factory.mktemp("balls") / "take.mp4", frames).read_bytes()


def first_mask(folder):
    return pixels(folder / "take_alpha.mp4")[0, ..., 1] > 127


def test_a_sweep_takes_hints_from_sidecars_and_marks_what_to_check(s3, balls, tmp_path):
    put(s3 / "in/masked/take.mp4", balls)
    put(s3 / "in/masked/take.mask.png", cv2.imencode(".png", 255 * np.uint8(disc((70, 60))))[1].tobytes())
    put(s3 / "in/clicked/take.mp4", balls)
    put(s3 / "in/clicked/take.toml", "point = [190, 80]")
    put(s3 / "in/nothing/take.mp4", film(tmp_path / "a.mp4", [ground()]).read_bytes())
    summary = bucket(str(s3 / "in"), str(s3 / "out"), Options(outputs=ALPHA))

    assert overlaps(first_mask(s3 / "out/masked/take.mp4"), disc((70, 60))) > 0.9
    assert overlaps(first_mask(s3 / "out/clicked/take.mp4"), disc((190, 80))) > 0.9
    assert ["check this" in reason for _, _, reason in summary.rows()] == [False, False, True]
    assert manifest(s3 / "out/nothing/take.mp4")["shots"][0]["status"] == "check this"
    kept = {name.rpartition("/")[2] for name in (s3 / "out").files() if name.endswith(".npz")}
    assert kept == {"masks-0.npz", "mattes-1-0-2.npz"}


def test_a_run_shows_its_choice_and_a_number_mends_it(s3, balls, monkeypatch):
    source = put(s3 / "take.mp4", balls)
    [sheet] = subjects(source, str(s3 / "sheets"))
    assert (
        cv2.imdecode(np.frombuffer((s3 / "sheets/take_subjects_0.jpg").read(), np.uint8), 1).shape[1] >= 960
    )
    assert sheet.shot.chosen and sheet.shot.candidates >= 2

    options = Options(outputs=ALPHA, subject=["2"])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(chunks, "render", lambda *_: 1 / 0)
        clip(source, str(s3 / "out"), options)
    monkeypatch.delattr(Sam, "encode")  # the masks were kept
    state = clip(source, str(s3 / "out"), options, return_state=True)
    assert max(overlaps(first_mask(s3 / "out"), disc(at)) for at in ((70, 60), (190, 80))) > 0.9
    assert manifest(s3 / "out")["shots"][0]["chosen"] == [2]
    assert (
        "![Candidates](data:image/jpeg;base64,/9j/" in artifacts(state.state_details.flow_run_id)["markdown"]
    )


def test_a_missing_model_is_not_held_against_the_clip(s3, balls, tmp_path):
    put(s3 / "in/take.mp4", balls)
    with pytest.raises(SweepFailed) as failure:
        bucket(str(s3 / "in"), str(s3 / "out"), machine=Machine(sam=str(tmp_path)))
    assert "--sam" in failure.value.summary.outcomes[0].reason and not (s3 / "out").files()


def test_a_dask_worker_reads_the_masks_from_the_bucket(s3, balls, tmp_path):
    with servers.dask_cluster(tmp_path, workers=1) as (address, _):
        options = Options(outputs=ALPHA, box=["42,32,98,88"])
        clip(put(s3 / "take.mp4", balls), str(s3 / "out"), options, Machine(dask=address))
    assert overlaps(first_mask(s3 / "out"), disc((70, 60))) > 0.9
