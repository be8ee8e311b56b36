"""One network with its optimiser, and the step that trains it."""

from collections import defaultdict

import torch
from torch import Tensor

from matting_core.matte.device import precision
from matting_core.matte.network import Network
from matting_core.training.losses import WEIGHTS, losses
from matting_core.training.scenes import Scenes

WARM_UP = 3  # steps run as usual before CUDA records one


class Learner:
    """Hidden convolutions learn by Muon (momentum, orthogonalised; Jordan et al., 2024), the rest by Adam.
    The paper's layout learns wholly by Adam, as in the paper.

    torch.optim.Muon takes neither convolutions nor a rate that changes inside a CUDA graph, hence this one.
    """

    def __init__(self, network: Network, device: torch.device) -> None:
        self.network, self.device = network.to(device, memory_format=torch.channels_last), device  # type: ignore[call-overload]
        self.rate = torch.zeros((), device=device)
        self.groups: dict[torch.Size, list[Tensor]] = defaultdict(list)
        rest: list[Tensor] = []
        for name, weight in network.named_parameters():
            hidden = weight.ndim == 4 and "head" not in name and network.layout != "paper"
            (self.groups[weight.shape] if hidden else rest).append(weight)
        self.momenta = [
            torch.zeros(len(group), shape[0], shape[1:].numel(), device=device)
            for shape, group in self.groups.items()
        ]
        self.adam = torch.optim.Adam(rest, self.rate, (0.9, 0.98), capturable=device.type == "cuda")
        self.graph: torch.cuda.CUDAGraph | None = None
        self.stream = torch.cuda.Stream() if device.type == "cuda" else None
        self.steps = 0
        self.losses: dict[str, Tensor] = {}

    def step(self, keyed: Scenes, hinted: Scenes, rate: float, progress: float) -> None:
        """On CUDA the scenes must be the same tensors each time, refilled: the step is replayed as a graph,
        on a stream of its own. Call `wait` before touching the scenes or the network again."""
        self.rate.fill_(rate)
        self.steps += 1
        if self.stream is None or self.network.layout == "paper":  # its stages differ, so it is no one graph
            self._step(keyed, hinted, progress)
            return
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            if self.steps <= WARM_UP:
                self._step(keyed, hinted, progress)
                return
            if self.graph is None:
                self.graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(self.graph, stream=self.stream):
                    self._step(keyed, hinted, progress)
            self.graph.replay()

    def wait(self) -> None:
        if self.stream is not None:
            torch.cuda.current_stream().wait_stream(self.stream)

    def state(self) -> dict[str, Tensor]:
        tensors = {f"network.{name}": weight for name, weight in self.network.state_dict().items()}
        tensors |= {f"momentum.{index}": momentum for index, momentum in enumerate(self.momenta)}
        for index, moments in self.adam.state_dict()["state"].items():
            tensors |= {f"adam.{index}.{name}": moment for name, moment in moments.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        live = self.state()
        for name, tensor in tensors.items():
            if name.startswith("adam."):
                _, index, moment = name.split(".")
                moments[int(index)][moment] = tensor
            else:
                live[name].copy_(tensor)
        self.adam.load_state_dict(self.adam.state_dict() | {"state": moments})
        self.adam.param_groups[0]["lr"] = self.rate

    def _step(self, keyed: Scenes, hinted: Scenes, progress: float) -> None:
        layout, half = self.network.layout, precision(self.device) != torch.float32
        self.network.zero_grad()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=half, cache_enabled=False):
            named = losses(
                self.network, None if layout == "paper" else keyed, None if layout == "fast" else hinted
            )
        weights = self._paper_stage(progress) if layout == "paper" else WEIGHTS
        torch.stack([weight * named[name] for name, weight in weights.items()]).sum().backward()
        if layout == "paper" and 0.6 <= progress < 0.75:
            self.network.coarse.zero_grad()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.adam.step()
        self._muon()
        self.losses = {name: loss.detach() for name, loss in named.items()}

    @staticmethod
    def _paper_stage(progress: float) -> dict[str, float]:
        """The encoder-decoder alone; then refinement, first alone and then with it."""
        return {"coarse": 0.5, "coarse composition": 0.5} if progress < 0.6 else {"alpha": 1.0}

    @torch.no_grad()
    def _muon(self) -> None:
        for group, momentum in zip(self.groups.values(), self.momenta, strict=True):
            gradients = torch.stack([weight.grad.flatten(1) for weight in group if weight.grad is not None])
            momentum.lerp_(gradients, 0.05)
            update = _orthogonalise(gradients.lerp(momentum, 0.95)) * (0.2 * max(momentum.shape[1:]) ** 0.5)
            for weight, change in zip(group, update, strict=True):
                weight.sub_(self.rate * torch.add(change.view(weight.shape), weight, alpha=0.05))


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.bfloat16() if x.is_cuda else x
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()
