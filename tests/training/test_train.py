import cv2
import numpy as np
import pytest
import torch

from matting_core import matte_image
from matting_core.errors import InputError
from matting_core.models import checkpoint
from matting_core.models.matting_network import MattingNetwork
from matting_core.training import train_matte as train
from matting_core.training import trainer
from matting_core.training.examples import make_examples
from matting_core.training.losses import losses
from matting_core.training.material import load_material
from matting_core.training.matte_step import MatteOptimiser
from matting_core.training.random_fields import RandomFields
from tests.studio import clutter, person, shoot

CPU = torch.device("cpu")
TINY = {"batch": 2, "crop": 64}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for seed in range(3):
        cv2.imwrite(str(folder / f"{seed}.JPG"), clutter(seed))
    return folder


@pytest.fixture(scope="module")
def material(photos):
    return load_material(photos, None, 40, 104, 0, CPU)


def run(out, steps, seed=0, **material):
    train.train_matte(trainer.Trainer(out, steps, seed=seed, device_name="cpu"), **material, **TINY)


def weights(folder):
    return torch.cat(
        [tensor.flatten() for tensor in checkpoint.read(folder / "fast.safetensors")[0].values()]
    )


@pytest.mark.parametrize("seed", range(4))
def test_scenes_are_composites_and_trimaps_tell_the_truth(material, seed):
    torch.manual_seed(seed)
    on_screens, with_trimaps = make_examples(RandomFields(8, 64, CPU), material, 8)
    for batch in (on_screens, with_trimaps):
        assert all(part.min() >= 0 and part.max() <= 1 for part in batch)
        assert (batch.background.lerp(batch.lit, batch.alpha) - batch.picture).abs().mean() < 0.03
    assert (on_screens.lit >= on_screens.foreground - 1e-5).all()
    assert ((with_trimaps.alpha - with_trimaps.hint).abs() * (with_trimaps.hint != 0.5)).max() < 0.02


@pytest.mark.parametrize(("layout", "steps"), [("fast", 30), ("paper", 12)])
def test_a_layout_learns_a_few_crops(material, layout, steps):
    torch.manual_seed(1)
    on_screens, with_trimaps = make_examples(RandomFields(4, 64, CPU), material, 2)
    optimiser = MatteOptimiser(MattingNetwork(layout), CPU)

    def error():
        return losses(
            optimiser.network, *((None, with_trimaps) if layout == "paper" else (on_screens, None))
        )["alpha"].item()

    before = error()
    for step in range(steps):
        optimiser.step(on_screens, with_trimaps, train.RATES[layout], step / steps)
    assert error() < 0.6 * before


def test_the_paper_layout_trains_in_three_stages_and_loads_as_weights(material, tmp_path):
    torch.manual_seed(1)
    batch, optimiser = (
        make_examples(RandomFields(2, 64, CPU), material, 1),
        MatteOptimiser(MattingNetwork("paper"), CPU),
    )
    stages = optimiser.network.coarse, optimiser.network.refine
    for progress, moving in ((0.1, [True, False]), (0.7, [False, True]), (0.9, [True, True])):
        before = [[weight.clone() for weight in stage.parameters()] for stage in stages]
        optimiser.step(*batch, 1e-4, progress)
        pairs = zip(before, stages, strict=True)
        assert [not all(map(torch.equal, old, stage.parameters())) for old, stage in pairs] == moving

    checkpoint.save(optimiser.network, tmp_path / "paper.safetensors")
    frame, trimap = (
        shoot()[0][60:124, 100:164],
        np.repeat(np.uint8([0, 128, 128, 255]), 16)[None].repeat(64, 0),
    )
    alpha = matte_image(frame, trimap=trimap, weights=tmp_path / "paper.safetensors").alpha
    assert (alpha[:, :16] == 0).all() and (alpha[:, 48:] == 1).all() and 0 < alpha[:, 16:48].mean() < 1


def test_a_run_that_was_cut_off_ends_as_an_unbroken_one(photos, tmp_path, monkeypatch):
    run(tmp_path / "whole", photos=photos, steps=4)
    save = trainer.Trainer._save

    def save_and_die(self, seconds):
        save(self, seconds)
        if self.step == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "REPORT_SECONDS", 0)
        patch.setattr(trainer.Trainer, "_save", save_and_die)
        run(tmp_path / "broken", photos=photos, steps=4)
    assert not torch.equal(weights(tmp_path / "whole"), weights(tmp_path / "broken"))
    run(tmp_path / "broken", photos=photos, steps=4)
    assert torch.equal(weights(tmp_path / "whole"), weights(tmp_path / "broken"))
    with pytest.raises(InputError, match="another run"):
        run(tmp_path / "broken", photos=photos, steps=4, seed=1)


@pytest.mark.parametrize("paired", [False, True])
def test_a_studios_cutouts_fine_tune_the_shipped_weights(photos, tmp_path, paired):
    colour, alpha = person()
    colour, alpha = colour.clip(0, 255)[..., ::-1].astype(np.uint8), (alpha * 255).astype(np.uint8)
    files = (
        {"fg/a.jpg": colour, "alpha/a.png": alpha}
        if paired
        else {"a.png": np.dstack([colour, alpha]) * np.uint16(257)}
    )
    for name, picture in files.items():
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(tmp_path / "data" / name), picture)
    cutouts = load_material(photos, tmp_path / "data", 2, 104, 0, CPU).cutouts
    red, _, blue, _ = cutouts.transpose(0, 1)[:, cutouts[:, 3] == 255].float().mean(1)
    assert red > blue + 30

    run(tmp_path / "out", photos=photos, data=tmp_path / "data", steps=3)
    assert 0 < (weights(tmp_path / "out") - weights(checkpoint.SHIPPED)).abs().max() < 0.01


def test_pictures_without_alpha_fail(photos, tmp_path):
    with pytest.raises(InputError, match="no alpha channel"):
        run(tmp_path, photos=photos, data=photos, steps=1)
