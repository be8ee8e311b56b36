"""A GPU that cannot be used, or that is full."""

import pytest
import torch

from matting_core import matte_image
from matting_core.errors import Unavailable
from matting_core.models.natural import NaturalNetwork
from matting_core.models.refinement import Refinement
from matting_core.models.sam import Sam
from matting_core.models.segmenter import Segmenter
from matting_core.ops import device
from tests.outdoors import RED, disc, scene
from tests.studio import shoot


@pytest.fixture
def card_without_kernels(monkeypatch):
    def fail(*_, **__):
        raise torch.AcceleratorError("CUDA error: no kernel image is available\nFor debugging consider")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    yield
    device._cuda_fault.cache_clear()
    device._automatic_device.cache_clear()


def test_auto_falls_back_to_the_cpu_and_says_so_once(card_without_kernels, caplog):
    assert [device.pick_device("auto").type for _ in range(3)] == ["cpu"] * 3
    assert caplog.messages == [
        "Using the CPU, since PyTorch cannot run on this GPU (CUDA error: no kernel image is available)"
    ]


def test_a_card_that_was_asked_for_is_refused_with_the_cause(card_without_kernels):
    with pytest.raises(Unavailable, match="no kernel image"):
        device.pick_device("cuda")


@pytest.mark.parametrize(
    ("owner", "step", "hints"),
    [
        (Segmenter, "forward", {}),
        (Refinement, "forward", {}),
        (Refinement, "forward", {"trimap": disc((120, 70)).astype("u1") * 255}),
        (NaturalNetwork, "forward", {"mask": disc((120, 70))}),
        (Sam, "encode", {"point": (120, 70)}),
    ],
)
def test_running_out_of_memory_is_a_clear_error_on_every_path(monkeypatch, owner, step, hints):
    def full(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(owner, step, full)
    with pytest.raises(Unavailable, match="--device cpu"):
        matte_image(scene((RED, (120, 70))) if hints else shoot()[0], **hints)
