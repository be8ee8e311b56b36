"""Another render of a clip follows no subject again, and gives what a first render would."""

import shutil

import numpy as np
import pytest

from flows.clip import clip
from matting_core.models.encoder_decoder import EncoderDecoder
from matting_core.models.sam import Sam
from tasks.options import Options
from tests.footage import decode, screen_clip
from tests.outdoors import RED, film, scene

pytestmark = pytest.mark.usefixtures("prefect_server")
OUTPUTS = "alpha.mkv,composite.mp4"


def results(folder):
    return [decode(folder / f"take_{output}") for output in OUTPUTS.split(",")]


def ball(path):
    return str(film(path, [scene((RED, (70 + 3 * frame, 60))) for frame in range(6)]))


def presenter(path):
    return str(screen_clip(path, 3))


@pytest.mark.parametrize(
    ("make", "how"),
    [(ball, {"box": "40,30,100,90"}), (presenter, {"quality": "best"})],
    ids=["no screen", "best"],
)
def test_other_controls_run_no_matting_network_and_deleting_the_analysis_loses_nothing(
    tmp_path, monkeypatch, make, how
):
    source, out = make(tmp_path / "take.mp4"), tmp_path / "out"
    clip(source, str(out), Options(outputs=OUTPUTS, background="red", **how))
    revised = Options(outputs=OUTPUTS, background="blue", choke=-1, keep="0,0,9,9", **how)
    with monkeypatch.context() as patch:
        patch.delattr(Sam, "encode")
        patch.delattr(EncoderDecoder, "forward")
        clip(source, str(out), revised, overwrite=True)
    quick = results(out)
    shutil.rmtree(out / ".matteflow.analysis.take")
    assert clip(source, str(out), revised).status == "skipped"
    clip(source, str(tmp_path / "fresh"), revised)
    assert all(map(np.array_equal, quick, results(tmp_path / "fresh")))


def test_a_preview_and_another_despill_use_the_tracks_but_another_hint_does_not(tmp_path, monkeypatch):
    source, out, given = (
        ball(tmp_path / "take.mp4"),
        tmp_path / "out",
        {"outputs": OUTPUTS, "background": "red"},
    )
    clip(source, str(out), Options(point="70,60", **given))
    whole, [first] = results(out)[0], (out / ".matteflow.analysis.take").iterdir()
    with monkeypatch.context() as patch:
        patch.delattr(Sam, "encode")
        clip(source, str(out), Options(point="70,60", frames="3-4", **given))
        clip(source, str(out), Options(point="70,60", despill=0.5, **given), overwrite=True)
    assert np.array_equal(results(out / "take_frames_3-4")[0], whole[3:5])
    assert [path.name for path in first.glob("mattes-*")] == ["mattes-0.5-0-6.npz"]
    (first / "masks-0.npz").unlink()
    clip(source, str(out), Options(point="70,60", **given), overwrite=True)
    assert np.array_equal(results(out)[0], whole)
    clip(source, str(out), Options(point="72,60", **given), overwrite=True)
    [second] = (out / ".matteflow.analysis.take").iterdir()
    assert second != first


def test_a_fast_key_keeps_nothing(tmp_path):
    clip(str(screen_clip(tmp_path / "take.mp4", 2)), str(tmp_path / "out"))
    assert not list((tmp_path / "out").glob(".matteflow.analysis*"))
