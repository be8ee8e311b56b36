"""Networks on disk: safetensors with a format version, so that nothing is ever unpickled."""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from matting_core.errors import InputError
from matting_core.models.matting_network import MattingNetwork

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "weights"


def write(path: Path, tensors: dict[str, Tensor], **metadata: str) -> None:
    """Replace `path` whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    save_file(packed, partial, {"matteflow_format": str(FORMAT), **metadata})
    partial.replace(path)


def read(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    try:
        with safe_open(path, "pt") as file:
            tensors, metadata = {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise InputError(f"cannot read {path.name} as a safetensors file: {error}") from error
    version = metadata.get("matteflow_format", "")
    if not version.isdigit():
        raise InputError(f"{path.name} is not a Matteflow checkpoint")
    if int(version) > FORMAT:
        raise InputError(f"{path.name} has format {version}, which needs a newer Matteflow")
    return tensors, metadata


def save(network: nn.Module, path: Path, **metadata: str) -> None:
    weights = {name: tensor.to(torch.float16) for name, tensor in network.state_dict().items()}
    write(path, weights, layout=str(network.layout), **metadata)


def load(path: Path, build: Callable[[str], nn.Module] = MattingNetwork) -> nn.Module:
    """The network in a file. `build` makes an untrained one from the name of its layout."""
    tensors, metadata = read(path)
    if "layout" not in metadata:
        raise InputError(
            f"{path.name} holds training state, not a network; use the file named after the layout"
        )
    network = build(metadata["layout"])
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        raise InputError(f"the weights in {path.name} do not fit the {network.layout} layout") from error
    return network
