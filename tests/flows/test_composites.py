"""Canvases and separate mattes, through the flows."""

import numpy as np
import OpenEXR
import pytest

from flows.clip import clip
from tasks.options import Options
from tests.footage import decode, screen_clip
from tests.outdoors import BLUE, RED, disc, film, overlaps, scene

pytestmark = pytest.mark.usefixtures("prefect_server")
BALLS, CENTRES = scene((RED, (70, 60)), (BLUE, (190, 80))), [(70, 60), (190, 80)]


def test_another_layout_replaces_only_the_composite(tmp_path):
    source, out = str(screen_clip(tmp_path / "take.mp4", 3)), tmp_path / "out"
    clip(source, str(out), Options(background="blue"))
    matte = (out / "take_alpha.mp4").stat().st_mtime_ns
    clip(source, str(out), Options(background="blue", canvas="1:1"), overwrite=True)
    frames = decode(out / "take_composite.mp4")
    assert frames.shape == (3, 96, 96, 3) and (frames[:, 70, 12:84, 2] < 128).all()
    assert (out / "take_alpha.mp4").stat().st_mtime_ns == matte


def test_separate_mattes_are_outputs_like_any_other(tmp_path):
    source, out = str(film(tmp_path / "take.mp4", [BALLS] * 2)), tmp_path / "out"
    options = Options(outputs="alpha.mkv,exr", separate=True, box=["40,30,100,90", "160,50,220,110"])
    outcome = clip(source, str(out), options)
    assert outcome.manifest.outputs.keys() == {"alpha.mkv", "alpha_1.mkv", "alpha_2.mkv", "exr"}
    whole, *parts = (decode(out / f"take_alpha{name}.mkv", "gray").astype(int) for name in ("", "_1", "_2"))
    assert np.array_equal(sum(parts), whole)
    layers = OpenEXR.File(str(out / "take_exr/take.0001.exr"), separate_channels=True).channels()
    for number, (part, centre) in enumerate(zip(parts, CENTRES, strict=True), 1):
        assert overlaps(part > 127, disc(centre)).min() > 0.85
        assert abs(255 * layers[f"object{number}.A"].pixels - part[1]).max() < 0.3

    assert clip(source, str(out), options).status == "skipped"
    (out / "take_alpha_2.mkv").unlink()
    assert clip(source, str(out), options).manifest.outputs == outcome.manifest.outputs
    assert np.array_equal(decode(out / "take_alpha_2.mkv", "gray"), parts[1])
