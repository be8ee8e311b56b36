"""One finished frame, as the writers take it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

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


Write = Callable[[OutputFrame], None]
