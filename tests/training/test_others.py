"""The training of all networks but `fast` and `best`. Some fetch their pretrained backbone."""

import cv2
import numpy as np
import pytest
import torch
from click.testing import CliRunner

from deployments.cli import cli
from matting_core.errors import InputError
from matting_core.models.networks import BY_LAYOUT, Networks
from matting_core.training.salient_objects import salient_pairs
from matting_core.training.synthetic_video import ClipGenerator, load_photos
from matting_core.training.train_saliency import losses
from tests.outdoors import BLUE, RED, disc, scene


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("salient")
    for seed in range(4):
        at = (100 + 20 * seed, 70)
        for name, picture in (
            ("Images", scene(([RED, BLUE][seed % 2], at), seed=seed)),
            ("masks", 255 * np.uint8(disc(at))),
        ):
            (folder / name).mkdir(exist_ok=True)
            cv2.imwrite(str(folder / name / f"{seed}.png"), picture)
    return folder


@pytest.mark.parametrize("name", BY_LAYOUT)
def test_a_resumed_run_changes_the_weights_that_a_render_then_takes(name, data, tmp_path):
    photos, objects = ["--photos", data / "Images"], ["--data", data]
    material = {"trimap": photos, "natural": photos + objects}.get(name, objects)
    states = []
    for steps in (1, 3):
        arguments = ["train", name, tmp_path, *material, "--steps", steps, "--batch", 2, "--device", "cpu"]
        result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        assert f"step {steps}," in result.output
        network = Networks(torch.device("cpu"), tmp_path).get(BY_LAYOUT[name])
        states.append(torch.cat([weight.flatten() for weight in network.parameters()]))
    assert states[1].isfinite().all() and not torch.equal(*states)
    assert Networks(torch.device("cpu"), tmp_path / f"{name}.safetensors").matting("fast").layout == "fast"


def test_the_boundary_loss_sees_a_ragged_edge():
    true = torch.from_numpy(np.float32(disc((100, 70))))[None, None]
    exact, shifted = (losses(20 * mask - 10, true) for mask in (true, true.roll(4, 3)))
    assert shifted["boundary"] > exact["boundary"] + 0.1 > 0.1


def test_synthetic_clips_are_seeded_and_move(data):
    photos = load_photos(salient_pairs(data))
    (frames, masks), (again, _) = (
        ClipGenerator(photos, 6, np.random.default_rng(1)).generate(True) for _ in range(2)
    )
    assert np.array_equal(frames, again) and masks.shape == (6, 128, 128)
    assert 0 <= masks.min() < masks.max() <= 1.001 and np.abs(masks[0] - masks[-1]).sum() > 20


def test_a_folder_without_masks_fails(data):
    with pytest.raises(InputError, match="one folder of pictures and one of masks"):
        salient_pairs(data / "Images")
