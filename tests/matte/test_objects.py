import numpy as np
import pytest
import torch

from matting_core.media.probe import probe
from matting_core.pipeline.frames import matte_frames
from matting_core.pipeline.plan import plan
from matting_core.pipeline.shots import find_shots
from matting_core.settings import Settings
from matting_core.tracking.store import Folder
from tests import studio
from tests.footage import save
from tests.outdoors import BLUE, RED, disc, film, overlaps, scene


def separate(source, **options):
    settings, clip, store = Settings(separate=True, **options), probe(source), Folder(source.parent / "store")
    planned = plan(clip, settings)
    shots = find_shots(source, clip, settings, planned.frames, store, store.path, sheets=False)
    return list(matte_frames(source, clip, planned, shots, store, planned.frames, settings))


@pytest.mark.parametrize("gap", [46, 110], ids=["touching", "apart"])
def test_objects_do_not_overlap_and_add_up_to_the_whole(tmp_path, gap):
    red, blue = (70, 70), (70 + gap, 74)
    source = film(tmp_path / "a.mp4", [scene((BLUE, blue), (RED, red))] * 2)
    for frame in separate(source, box=[(44, 44, 96, 96), (44 + gap, 48, 96 + gap, 100)], feather=1):
        assert torch.equal(sum(part.int() for part in frame.objects), frame.matte.alpha.int())
        found = np.array([part.numpy() > 127 for part in frame.objects])
        assert overlaps(found, np.array([disc(red), disc(blue) & ~disc(red)])).min() > 0.93


def test_two_people_on_a_screen_are_told_apart_and_the_key_stays_whole(tmp_path):
    frame, alpha = (np.hstack([layer, layer[:, ::-1]]) for layer in studio.shoot())
    [matted] = separate(save(tmp_path / "a.png", frame))
    assert overlaps(matted.matte.alpha.numpy() > 127, alpha > 0.5) > 0.97
    assert sorted(part[200, [160, 480]].tolist() for part in matted.objects) == [[0, 255], [255, 0]]
