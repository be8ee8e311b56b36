"""One finished frame, as the writers take it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from matting_core.media.excursions import Excursions
from matting_core.media.yuv import Frame

_empty = partial(np.empty, 0)


@dataclass
class OutputFrame:
    """Arrays in the footage's own encoding. Those that no output needs are left empty."""

    number: str  # the frame's number, padded as in file names
    alpha: np.ndarray
    foreground: np.ndarray = field(default_factory=_empty)  # straight
    composite: Frame = field(default_factory=_empty)
    source: np.ndarray = field(default_factory=_empty)
    trimap: np.ndarray = field(default_factory=_empty)
    excursions: Excursions | None = None  # of the foreground and the composite
    index: int = 0  # in the source
    attributes: dict[str, Any] = field(default_factory=dict)  # of the source's frame, if that is an EXR

    def cropped(self, box: tuple[slice, slice]) -> "OutputFrame":
        names = "alpha", "foreground", "composite", "source", "trimap"
        layers: dict[str, Any] = {name: np.asarray(getattr(self, name)) for name in names}
        return replace(self, **{name: layer[box] if layer.size else layer for name, layer in layers.items()})


Write = Callable[[OutputFrame], None]
