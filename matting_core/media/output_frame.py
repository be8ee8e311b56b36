"""One finished frame, as the writers take it."""

from collections.abc import Callable, Sequence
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
    objects: Sequence[np.ndarray] = ()  # the alpha of each
    exr_layers: dict[str, np.ndarray] = field(default_factory=dict)  # by name: HxW mattes and HxWx3 pictures
    excursions: Excursions | None = None  # of the foreground
    as_shot: bool = True  # in the composite the subject is neither moved nor graded, so it has those too
    index: int = 0  # in the source
    attributes: dict[str, Any] = field(default_factory=dict)  # of the source's frame, if that is an EXR

    def object_alpha(self, number: int) -> np.ndarray:
        """An object's matte, counted from 1. It is empty if this frame's shot has no such object."""
        return self.objects[number - 1] if number <= len(self.objects) else np.zeros_like(self.alpha)

    def cropped(self, box: tuple[slice, slice]) -> "OutputFrame":
        """Every picture that has the source's size, cut to a box."""
        names = "alpha", "foreground", "composite", "source", "trimap"
        layers = {name: np.asarray(getattr(self, name)) for name in names}
        cut: dict[str, Any] = {
            name: it[box] for name, it in layers.items() if it.shape[:2] == self.alpha.shape
        }
        return replace(self, **cut, objects=[alpha[box] for alpha in self.objects])


Write = Callable[[OutputFrame], None]
