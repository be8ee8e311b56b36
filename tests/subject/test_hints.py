import numpy as np
import pytest
from huggingface_hub import constants

from matting_core import matte_video
from matting_core.errors import InputError, Unavailable
from matting_core.models import hub
from matting_core.models.sam import MODEL, load_sam
from tests.outdoors import RED, SIZE, disc, film, scene


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return film(tmp_path_factory.mktemp("hints") / "a.mp4", [scene((RED, (90, 70)))] * 3)


@pytest.mark.parametrize(
    ("hint", "message"),
    [
        ({"point": (256, 10)}, "--point 256,10 is outside the picture, which is 256x144"),
        ({"not_point": (5, -1)}, "--not-point 5,-1 is outside"),
        ({"box": (0, 0, 300, 100)}, "--box 0,0,300,100 is outside"),
        ({"box": (9, 9, 9, 50)}, "is empty"),
        ({"point": {3: (5, 5)}}, r"--point is on frame 3, but a\.mp4 has frames 0-2"),
        ({"point": {-1: (5, 5)}}, "cannot be negative"),
        ({"point": (5, 5), "not_point": (5, 5)}, "is both"),
        ({"point": (1, 2, 3)}, "point must be X,Y"),
        ({"point": {"first": (1, 2)}}, "frame numbers"),
        ({"mask": np.zeros(SIZE, bool)}, "the mask is empty"),
        ({"mask": np.ones((50, 50), bool)}, "not the shape of the footage"),
        ({"mask": disc((90, 70)), "trimap": disc((90, 70))}, "has a --trimap"),
        ({"subject": 10}, "--subject must be a whole number from 1 to 9"),
        ({"mode": "screen"}, r"no screen found in a\.mp4"),
    ],
)
def test_a_wrong_hint_fails_before_any_model_is_needed(clip, tmp_path, hint, message):
    with pytest.raises(InputError, match=message):
        matte_video(clip, sam=tmp_path, **hint)


@pytest.mark.parametrize("hint", [{"point": (90, 70)}, {}], ids=["hinted", "automatic"])
def test_offline_the_error_says_what_to_do(clip, tmp_path, monkeypatch, hint):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr("matting_core.models.sam.load_sam", load_sam.__wrapped__)
    with pytest.raises(Unavailable, match=r"sam2\.1-hiera-tiny could not be downloaded.*--sam"):
        matte_video(clip, **hint)


def test_a_model_downloads_with_the_endless_timeout_that_mirrors_ask_for(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    monkeypatch.setattr(hub, "FILES", ["config.json"])
    assert hub.model_folder(MODEL, "").is_relative_to(tmp_path)


def test_a_folder_without_the_model_is_named(clip, tmp_path):
    with pytest.raises(Unavailable, match=r"has no config\.json"):
        matte_video(clip, point=(90, 70), sam=tmp_path)
