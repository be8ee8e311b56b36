"""The layers that an EXR carries beside its RGBA."""

import numpy as np

from matting_core.matte.matte import MattedFrame
from matting_core.media.color import Encoding, carry_back


def exr_layers(matted: MattedFrame, encoding: Encoding) -> dict[str, np.ndarray]:
    """Those that --exr-layers named, in host memory. The plate is in the footage's own encoding."""
    layers = {name: layer.cpu().numpy() for name, layer in matted.matte.layers.items()}
    if "plate" in layers and encoding.needs_view:
        own, shown = (picture.cpu().numpy() for picture in (matted.picture, matted.matte.picture))
        layers["plate"] = carry_back(own, shown, layers["plate"], np.ones_like(shown[..., 0]), encoding)
    return layers
