"""The optimiser that every network is trained with."""

from collections import defaultdict
from collections.abc import Callable

import torch
from torch import Tensor, nn

from matting_core.ops.device import precision


class Optimiser:
    """Hidden convolutions learn by Muon (momentum, orthogonalised; Jordan et al., 2024), the rest by Adam.

    torch.optim.Muon takes neither convolutions nor a rate that changes inside a CUDA graph, hence this one.
    """

    def __init__(
        self,
        network: nn.Module,
        device: torch.device,
        by_muon: Callable[[str], bool] = lambda name: "head" not in name,
        pretrained_share: float = 1,
    ) -> None:
        """Weights in a `backbone` learn at `pretrained_share` of the rate."""
        self.network, self.device = network.to(device, memory_format=torch.channels_last), device  # type: ignore[call-overload]
        self.rate, self.share = torch.zeros(2, device=device), pretrained_share
        self.groups: dict[tuple[torch.Size, int], list[Tensor]] = defaultdict(list)
        rest: tuple[list[Tensor], list[Tensor]] = [], []
        for name, weight in network.named_parameters():
            if weight.requires_grad:
                old = int(name.startswith("backbone."))
                muon = weight.ndim == 4 and by_muon(name)
                (self.groups[weight.shape, old] if muon else rest[old]).append(weight)
        shapes = ((len(group), shape[0], shape[1:].numel()) for (shape, _), group in self.groups.items())
        self.momenta = [torch.zeros(shape, device=device) for shape in shapes]
        parts = [{"params": part, "lr": rate} for part, rate in zip(rest, self.rate, strict=True) if part]
        self.adam = torch.optim.Adam(parts, betas=(0.9, 0.98), capturable=device.type == "cuda")
        self.losses: dict[str, Tensor] = {}

    def set_rate(self, rate: float) -> None:
        self.rate[0].fill_(rate)
        self.rate[1].fill_(rate * self.share)

    def learn(self, losses: dict[str, Tensor], rate: float) -> None:
        """Take one step on the sum of `losses`, at the learning rate `rate`."""
        self.set_rate(rate)
        self.network.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        self.update()
        # A running mean, since one small batch says little.
        for name, loss in losses.items():
            self.losses[name] = self.losses.get(name, loss).detach().lerp(loss.detach(), 0.02)

    def update(self) -> None:
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.adam.step()
        self._muon()

    def wait(self) -> None:
        """Block until the last step has changed the network."""

    def state(self) -> dict[str, Tensor]:
        tensors = {f"network.{name}": weight for name, weight in self.network.state_dict().items()}
        tensors |= {f"momentum.{index}": momentum for index, momentum in enumerate(self.momenta)}
        for index, moments in self.adam.state_dict()["state"].items():
            tensors |= {f"adam.{index}.{name}": moment for name, moment in moments.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        live, rates = self.state(), [group["lr"] for group in self.adam.param_groups]
        for name, tensor in tensors.items():
            if name.startswith("adam."):
                _, index, moment = name.split(".")
                moments[int(index)][moment] = tensor
            else:
                live[name].copy_(tensor)
        self.adam.load_state_dict(self.adam.state_dict() | {"state": moments})
        for group, rate in zip(self.adam.param_groups, rates, strict=True):
            group["lr"] = rate

    @torch.no_grad()
    def _muon(self) -> None:
        for ((_, old), group), momentum in zip(self.groups.items(), self.momenta, strict=True):
            gradients = torch.stack([weight.grad.flatten(1) for weight in group if weight.grad is not None])
            momentum.lerp_(gradients, 0.05)
            update = _orthogonalise(gradients.lerp(momentum, 0.95)) * (0.2 * max(momentum.shape[1:]) ** 0.5)
            for weight, change in zip(group, update, strict=True):
                weight.sub_(self.rate[old] * torch.add(change.view(weight.shape), weight, alpha=0.05))


def over_backbone(
    network: nn.Module, device: torch.device, tuned: tuple[str, ...] = ("scales.3", "scales.4")
) -> Optimiser:
    """For a decoder on a pretrained `backbone`, whose `tuned` parts are fine-tuned at a tenth of the
    rate. The finest scales and the filters on single channels cost most to train, and gain least."""
    for name, weight in network.get_submodule("backbone").named_parameters():
        weight.requires_grad_(name.startswith(tuned) and ".filter." not in name)
    return Optimiser(network, device, lambda name: "head" not in name and "backbone" not in name, 0.1)


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT.contiguous()
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x if precision(x.device) == torch.float32 else x.bfloat16()
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()
