import pytest
import torch
from safetensors.torch import save_file

from matting_core.errors import InputError
from matting_core.models import checkpoint
from matting_core.models.matting_network import MattingNetwork


@pytest.mark.parametrize("layout", ["fast", "best"])
def test_shipped_weights_are_format_1_and_have_a_card(layout):
    path = checkpoint.SHIPPED / f"{layout}.safetensors"
    assert checkpoint.read(path)[1]["matteflow_format"] == "1"
    assert checkpoint.load(path).layout == layout
    assert "matteflow train matte" in path.with_suffix(".md").read_text()


def test_the_paper_layout_has_the_papers_layers():
    network = MattingNetwork("paper")
    convolutions = [m for m in network.coarse.modules() if isinstance(m, torch.nn.Conv2d)]
    assert len(convolutions) == 14 + 6 + 1
    assert [layer.in_channels for layer in (*network.refine.body, network.refine.head)] == [4, 64, 64, 64]


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({}, "not a Matteflow checkpoint"),
        ({"matteflow_format": "2", "layout": "fast"}, "newer Matteflow"),
        ({"matteflow_format": "1"}, "training state"),
        ({"matteflow_format": "1", "layout": "fast"}, "do not fit"),
    ],
)
def test_other_files_fail(tmp_path, metadata, message):
    save_file({"weight": torch.zeros(1)}, tmp_path / "w.safetensors", metadata or None)
    with pytest.raises(InputError, match=message):
        checkpoint.load(tmp_path / "w.safetensors")


def test_a_pickle_is_not_opened(tmp_path):
    torch.save(MattingNetwork("fast").state_dict(), tmp_path / "w.pt")
    with pytest.raises(InputError, match="safetensors"):
        checkpoint.load(tmp_path / "w.pt")
