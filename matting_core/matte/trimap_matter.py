"""Mattes a frame on any background from its trimap."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.errors import InputError
from matting_core.matte.averaging import average_with_mirrored, premultiplied, with_premultiplied
from matting_core.matte.matte import Matte
from matting_core.matte.passes import on_screen, with_trimap
from matting_core.media.transfer import upload
from matting_core.models.networks import Networks
from matting_core.ops.trimaps import UNKNOWN
from matting_core.screen.core_and_garbage import core_and_garbage
from matting_core.screen.segment import segment, thumbnail
from matting_core.screen.setups import find_setups
from matting_core.settings import Color

ENLARGED = (1.5, 2)  # the factors of the other views at `best`
LARGEST = 5_600_000  # pixels: no view is enlarged beyond this, for the sake of memory


@dataclass(frozen=True)
class TrimapMatter:
    networks: Networks
    best: bool
    despill: float

    def matte(self, frame: np.ndarray, trimap: np.ndarray, screen: Color | None = None) -> Matte:
        """`solve`, with the foreground despilled if the frame shows a screen."""
        matte, network = self.solve(frame, trimap), self.networks.matting("best")
        if self.best:
            matte = self._with_other_views(matte, frame, trimap)
        seen = segment(self.networks, thumbnail(frame))
        setups = find_setups([(0, seen)], screen)
        if not setups or network.layout == "paper":
            return matte
        rough = core_and_garbage(seen, setups[0], isolate=False)
        # The trimap decides alpha, and the key gives the colour wherever it also finds the subject.
        (keyed,) = on_screen(network, [matte.picture], [rough], self.despill)
        agreed = (keyed.alpha > matte.alpha / 3)[..., None]
        return replace(matte, foreground=keyed.foreground.where(agreed, matte.foreground))

    def _with_other_views(self, matte: Matte, frame: np.ndarray, trimap: np.ndarray) -> Matte:
        """The mean with the mattes of two enlargements, the second of them transposed."""
        unknown = torch.from_numpy(trimap == UNKNOWN).to(matte.alpha.device)
        own, room = premultiplied(matte), max(1, (LARGEST / trimap.size) ** 0.5)
        first, second = (min(factor, room) for factor in ENLARGED)
        upright = self._enlarged(frame, trimap, first) if first > 1 else own
        transposed = self._enlarged(frame.swapaxes(0, 1), trimap.T, second).mT
        return with_premultiplied(matte, ((own + upright + transposed) / 3).where(unknown, own))

    def _enlarged(self, frame: np.ndarray, trimap: np.ndarray, factor: float) -> Tensor:
        """The premultiplied matte of the enlarged frame, at the frame's own size."""
        size = [round(factor * length) for length in trimap.shape[::-1]]
        picture = cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC)
        matte = self.solve(picture, cv2.resize(trimap, size, interpolation=cv2.INTER_NEAREST_EXACT))
        return F.interpolate(premultiplied(matte), trimap.shape, mode="bilinear")

    def solve(self, frame: np.ndarray, trimap: np.ndarray, refine: bool = True) -> Matte:
        """The network's matte for an HxW uint8 trimap. Without `refine`, alpha is its first stage's."""
        network, device = self.networks.matting("best"), self.networks.device  # `fast` knows only screens
        if network.layout == "fast":
            raise InputError(
                "weights in the fast layout only key screens; any other background needs the best layout"
            )
        (picture,), (given,) = upload([frame], device), upload([trimap], device)
        matte = with_trimap(network, picture, given, refine)
        if self.best:
            matte = average_with_mirrored(matte, with_trimap(network, picture.flip(1), given.flip(1), refine))
        return matte
