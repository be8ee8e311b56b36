import inspect
import subprocess
import sys

import cv2
import numpy as np
import pytest

from matting_core import matte_image, matte_video
from matting_core.errors import InputError
from matting_core.settings import COMPOSITE_OPTIONS, OPTIONS, Settings
from tests.footage import index_of, save, screen_clip, screen_frame, true_alpha
from tests.outdoors import BLUE, RED, scene

FRAME, ALPHA = screen_frame(0), true_alpha(0)


@pytest.mark.parametrize(
    "hint",
    [{}, {"mask": ALPHA > 127}, {"mask": (ALPHA > 127) * 1}, {"trimap": cv2.blur(ALPHA, (7, 7))}],
    ids=["screen", "bool mask", "0/1 mask", "trimap"],
)
@pytest.mark.parametrize("picture", [FRAME, FRAME / 255], ids=["uint8", "float64"])
def test_matte_image(picture, hint):
    matte = matte_image(picture, **hint)
    assert (matte.alpha.dtype, matte.foreground.dtype) == (np.float32, np.float32)
    assert abs(matte.alpha - ALPHA / 255).mean() < 0.02
    assert abs(matte.foreground - FRAME / 255)[60:76, 52:92].mean() < 2 / 255


@pytest.mark.parametrize(
    ("picture", "hint", "message"),
    [
        (ALPHA, {}, "must be HxWx3"),
        (FRAME * 1.0, {}, "must lie in 0..1"),
        (FRAME, {"mask": ALPHA[:, :90]}, "the mask is 90x96"),
        (FRAME, {"mask": ALPHA, "trimap": ALPHA}, "has a --trimap"),
        (FRAME, {"mask": 3}, "--mask must be a path, or in Python a NumPy array"),
        (FRAME, {"weights": "missing.safetensors"}, "cannot read missing"),
        (FRAME, {"garbage": [(0, 0, 9)]}, "--garbage must be a path, or a box"),
        (FRAME * 0, {"mode": "screen"}, "no screen found"),
    ],
)
def test_matte_image_fails(picture, hint, message):
    with pytest.raises(InputError, match=message):
        matte_image(picture, **hint)


def test_matte_video_of_a_clip_and_of_a_folder(tmp_path):
    for index in range(6):
        save(tmp_path / "frames" / f"{index}.png", screen_frame(index))
    for source in (str(screen_clip(tmp_path / "a.mp4")), tmp_path / "frames"):
        mattes = list(matte_video(source, frames=(2, 4)))
        assert [index_of(matte.foreground) for matte in mattes] == [2, 3, 4]
        assert abs(mattes[2].alpha - true_alpha(4) / 255).mean() < 0.03


def test_matte_video_takes_paths_as_text_and_a_rate_as_a_number(tmp_path):
    save(tmp_path / "frames" / "0.png", FRAME)
    save(tmp_path / "all.png", np.full_like(FRAME, 255))
    [matte] = matte_video(tmp_path / "frames", fps=29.97, garbage=[str(tmp_path / "all.png")])
    assert not matte.alpha.any()


def test_matte_video_fails_at_the_call(tmp_path):
    with pytest.raises(InputError, match="past the end"):
        matte_video(screen_clip(tmp_path / "a.mp4"), frames=(0, 99))


@pytest.mark.parametrize(
    ("function", "of_clips"),
    [(matte_video, set()), (matte_image, {"frames", "fps", "input_transfer", "input_range"})],
)
def test_the_keywords_are_the_options_that_shape_a_matte(function, of_clips):
    of_files = {
        "background",
        "background_transfer",
        "outputs",
        "exr_layers",
        "start_frame",
        *COMPOSITE_OPTIONS,
    }
    _, *keywords = inspect.signature(function).parameters.values()
    assert {keyword.name for keyword in keywords} == OPTIONS.keys() - of_files - of_clips
    assert {keyword.kind for keyword in keywords} == {inspect.Parameter.KEYWORD_ONLY}
    assert Settings(**{keyword.name: keyword.default for keyword in keywords}) == Settings()
    with pytest.raises(TypeError, match="background"):
        function(FRAME, background="blur")


def test_a_keyword_reaches_the_matte_however_it_is_typed():
    alpha = matte_image(FRAME, garbage="(0, 0, 80, 96)", quality="FAST").alpha
    assert not alpha[:, :80].any() and alpha[:, 80:].max() == 1


def test_imports_stay_light():
    script = """
import sys, matting_core, matting_core.pipeline.naming
assert not {"numpy", "av", "torch"} & set(sys.modules)
import matting_core.pipeline.plan, matting_core.media.join
assert "torch" not in sys.modules
matting_core.matte_video
print(sorted({"prefect", "pydantic", "s3fs"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_separate_objects_add_up_to_the_matte():
    balls = scene((RED, (70, 60)), (BLUE, (190, 80)))
    matte = matte_image(balls, separate=True, box=[(40, 30, 100, 90), (160, 50, 220, 110)])
    assert [alpha[60, 70] for alpha in matte.objects] == [1, 0]
    assert sum(matte.objects) == pytest.approx(matte.alpha, abs=1e-6)
