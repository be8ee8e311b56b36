import cv2
import numpy as np
import pytest
import torch

from matting_core import matte_image, matte_video
from matting_core.errors import InputError
from matting_core.media.probe import probe
from matting_core.models.networks import Networks
from matting_core.models.nldf import SaliencyNetwork, saliency_map
from matting_core.pipeline.shot_analysis import ShotAnalyser
from matting_core.settings import Settings
from matting_core.tracking.store import Folder
from tests import studio
from tests.footage import save
from tests.outdoors import BLUE, RED, disc, film, ground, masks, overlaps, scene


def test_what_stands_out_is_salient():
    found = saliency_map(Networks(torch.device("cpu")).get(SaliencyNetwork), scene((RED, (170, 60))))
    assert overlaps(found > 0.5, disc((170, 60))) > 0.85


def test_a_still_needs_no_hint():
    matte = matte_image(scene((BLUE, (100, 80))))
    assert overlaps(matte.alpha > 0.5, disc((100, 80))) > 0.9 and not matte.doubt


def test_a_picture_of_nothing_is_doubted():
    assert matte_image(ground()).doubt


def test_one_who_comes_in_later_is_kept_too(tmp_path, monkeypatch):
    monkeypatch.setattr("matting_core.subject.selection.OPENING", 5)
    monkeypatch.setattr("matting_core.subject.new_objects.PERIOD", 16)
    paths = [((50 + frame, 45), (310 - 6 * frame, 100)) for frame in range(26)]
    found = masks(film(tmp_path / "a.mp4", (scene((RED, red), (BLUE, blue)) for red, blue in paths)))
    assert overlaps(found, np.array([disc(red) | disc(blue) for red, blue in paths])).min() > 0.8


def test_a_screen_shot_and_a_natural_one_are_told_apart(tmp_path):
    screen, alpha = (cv2.resize(layer, (256, 144)) for layer in studio.shoot())
    found = masks(film(tmp_path / "a.mp4", [screen] * 25 + [scene((RED, (99, 70)))] * 2))
    assert overlaps(found, np.array([alpha > 0.5] * 25 + [disc((99, 70))] * 2)).min() > 0.9


def test_numbers_are_the_same_each_time_and_a_stand_has_one(tmp_path):
    frame, _ = studio.shoot()
    frame[60:, 40:45], frame[30:62, 24:60] = (35, 35, 40), (200, 200, 210)
    source, sheets = save(tmp_path / "a.png", frame), []
    for name in "ab":
        store = Folder(tmp_path / name)
        [shot] = ShotAnalyser(
            source, probe(source), Settings(), range(1), store, store.path, lambda *_: None
        ).sheets()
        sheets.append(store.read(shot.sheet))
    assert sheets[0] == sheets[1] and 2 <= shot.candidates <= 9 and shot.origin == "screen"
    kept = [
        next(matte_video(source, subject=number)).alpha[[45, 200], [42, 160]].round().tolist()
        for number in (1, 2)
    ]
    assert sorted(kept) == [[0, 1], [1, 0]]


def test_a_number_that_is_not_on_the_sheet_fails():
    with pytest.raises(InputError, match="no subject 9: the shot from frame 0 has only"):
        matte_image(np.full((64, 64, 3), 90, np.uint8), subject=9)


def test_the_sheet_offers_each_of_two_that_touch_as_well_as_both():
    frame, red, blue = scene((BLUE, (150, 76)), (RED, (104, 70))), disc((104, 70)), disc((150, 76))
    offered = np.array([matte_image(frame, subject=number).alpha > 0.5 for number in (1, 2, 3)])
    assert overlaps(matte_image(frame).alpha > 0.5, red | blue) > 0.9
    assert overlaps(offered, red).max() > 0.9 and overlaps(offered, blue & ~red).max() > 0.9


def test_a_fast_subject_drags_no_background_along(tmp_path):
    path = [(40 + 34 * frame, 72) for frame in range(6)]
    found = masks(film(tmp_path / "a.mp4", (scene((RED, at)) for at in path)))
    assert overlaps(found, np.array(list(map(disc, path)))).min() > 0.9
