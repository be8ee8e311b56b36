"""Mattes a frame on any background from its trimap."""

from dataclasses import dataclass, replace

import numpy as np

from matting_core.errors import InputError
from matting_core.matte.averaging import average_with_mirrored
from matting_core.matte.matte import Matte
from matting_core.matte.passes import on_screen, with_trimap
from matting_core.media.transfer import upload
from matting_core.models.networks import Networks
from matting_core.screen.core_and_garbage import core_and_garbage
from matting_core.screen.segment import segment, thumbnail
from matting_core.screen.setups import find_setups
from matting_core.settings import Color


@dataclass(frozen=True)
class TrimapMatter:
    networks: Networks
    best: bool
    despill: float

    def matte(self, frame: np.ndarray, trimap: np.ndarray, screen: Color | None = None) -> Matte:
        """`solve`, with the foreground despilled if the frame shows a screen."""
        matte, network = self.solve(frame, trimap), self.networks.matting("best")
        seen = segment(self.networks, thumbnail(frame))
        setups = find_setups([(0, seen)], screen)
        if not setups or network.layout == "paper":
            return matte
        rough = core_and_garbage(seen, setups[0], isolate=False)
        # The trimap decides alpha, and the key gives the colour wherever it also finds the subject.
        (keyed,) = on_screen(network, [matte.picture], [rough], self.despill)
        agreed = (keyed.alpha > matte.alpha / 3)[..., None]
        return replace(matte, foreground=keyed.foreground.where(agreed, matte.foreground))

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
