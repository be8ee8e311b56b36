"""The step that trains the matting network."""

import torch

from matting_core.models.matting_network import MattingNetwork
from matting_core.ops.device import precision
from matting_core.training.examples import Examples
from matting_core.training.losses import WEIGHTS, losses
from matting_core.training.optimiser import Optimiser

WARM_UP = 3  # steps run as usual before CUDA records one


class MatteOptimiser(Optimiser):
    """Takes the matting network's steps. The paper's layout learns wholly by Adam, as in the paper."""

    network: MattingNetwork

    def __init__(self, network: MattingNetwork, device: torch.device) -> None:
        super().__init__(network, device, lambda name: "head" not in name and network.layout != "paper")
        self.graph: torch.cuda.CUDAGraph | None = None
        self.stream = torch.cuda.Stream() if device.type == "cuda" else None
        self.steps = 0

    def step(self, on_screens: Examples, with_trimaps: Examples, rate: float, progress: float) -> None:
        """On CUDA the examples must be the same tensors each time, refilled: the step is replayed as a graph,
        on a stream of its own. Call `wait` before touching the examples or the network again."""
        self.set_rate(rate)
        self.steps += 1
        if self.stream is None or self.network.layout == "paper":  # its stages differ, so it is no one graph
            self._step(on_screens, with_trimaps, progress)
            return
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            if self.steps <= WARM_UP:
                self._step(on_screens, with_trimaps, progress)
                return
            if self.graph is None:
                self.graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(self.graph, stream=self.stream):
                    self._step(on_screens, with_trimaps, progress)
            self.graph.replay()

    def wait(self) -> None:
        if self.stream is not None:
            torch.cuda.current_stream().wait_stream(self.stream)

    def _step(self, on_screens: Examples, with_trimaps: Examples, progress: float) -> None:
        layout, half = self.network.layout, precision(self.device) != torch.float32
        self.network.zero_grad()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=half, cache_enabled=False):
            batches = None if layout == "paper" else on_screens, None if layout == "fast" else with_trimaps
            named = losses(self.network, *batches)
        weights = self._paper_stage(progress) if layout == "paper" else WEIGHTS
        torch.stack([weight * named[name] for name, weight in weights.items()]).sum().backward()
        if layout == "paper" and 0.6 <= progress < 0.75:
            self.network.coarse.zero_grad()
        self.update()
        self.losses = {name: loss.detach() for name, loss in named.items()}

    @staticmethod
    def _paper_stage(progress: float) -> dict[str, float]:
        """The encoder-decoder alone; then refinement, first alone and then with it."""
        return {"coarse": 0.5, "coarse composition": 0.5} if progress < 0.6 else {"alpha": 1.0}
