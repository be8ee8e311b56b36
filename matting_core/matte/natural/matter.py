"""Mattes a masked subject on any background: mask, trimap, low-resolution matte, guided upsampling."""

from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from matting_core.matte.matte import Matte
from matting_core.matte.natural.keyframes import MaskedFrame, low_res_mattes
from matting_core.matte.natural.low_resolution import LowResMatte, reduced, solve_low_res, upsample
from matting_core.matte.natural.trimap import predict_trimap
from matting_core.matte.temporal_filter import filter_over_time
from matting_core.matte.trimap_matter import TrimapMatter
from matting_core.media.yuv import Frame
from matting_core.models.networks import Networks
from matting_core.models.tiramisu import TrimapNetwork
from matting_core.ops.threads import parallel_map, peek

STRIDE = 4  # the most that `NaturalMatter.stride` gives


class NaturalMatter:
    """Masks are logits at any size."""

    def __init__(self, networks: Networks, best: bool, solver: TrimapMatter) -> None:
        self.networks, self.device, self.best, self.solver = networks, networks.device, best, solver
        # About how long a frame's longer side is for the matting network, and for the trimap network.
        self.side, self.trimap_side = (2048, 512) if best else (600, 384)

    def mattes(
        self, frames: Iterable[Frame], masks: Iterable[np.ndarray], first: int = 0, workers: int = 1
    ) -> Iterator[Matte]:
        """The mattes of consecutive frames, of which the first has the index `first`."""
        head, masked = peek(map(MaskedFrame, count(first), frames, masks))
        if not head:
            return iter(())
        deep = isinstance(head[0].frame, np.ndarray) and head[0].frame.dtype != np.uint8
        small = low_res_mattes(masked, self._solve, self.side, self.stride(deep), workers)
        mattes = parallel_map(lambda pair: upsample(*pair, self.device), small, workers)
        return filter_over_time(mattes, self.best)

    def matte(self, frame: Frame, mask: np.ndarray) -> Matte:
        """The matte of one frame, with no regard to its neighbours."""
        return upsample(frame, self._solve(reduced(frame, self.side), mask), self.device)

    def stride(self, deep: bool) -> int:
        """The distance between keyframes, and so how many frames on each side a matte depends on. Frames
        of float32, which are `deep`, are too big to buffer."""
        return 1 if self.best or deep else STRIDE

    def trimap(self, frame: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return predict_trimap(self.networks.get(TrimapNetwork), frame, mask, self.trimap_side)

    def _solve(self, picture: np.ndarray, mask: np.ndarray) -> LowResMatte:
        return solve_low_res(self.solver.solve, picture, self.trimap(picture, mask), mask)
