"""The user's hints, checked against the clip and sorted by frame."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

import cv2
import numpy as np

from matting_core.errors import InputError
from matting_core.media.clip import Clip
from matting_core.media.masks import read_mask, read_trimap
from matting_core.ops.masks import to_mask_size
from matting_core.ops.regions import Position
from matting_core.ops.trimaps import mask_from_trimap
from matting_core.settings import HINTS, Painted, Settings

Reader = Callable[[Painted, Clip], np.ndarray]


@dataclass
class Hints:
    """The hints of one frame."""

    mask: np.ndarray | None = None  # cover in 0..1, at mask size: masks and trimaps together
    points: list[Position] = field(default_factory=list)
    not_points: list[Position] = field(default_factory=list)
    boxes: list[tuple[Position, Position]] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)

    @property
    def point_at_subject(self) -> bool:
        """Whether they show the subject, which not-points and candidate numbers do not do for other shots."""
        return self.mask is not None or bool(self.points or self.boxes)


def read_painted(read: Reader, given: Painted, clip: Clip) -> np.ndarray:
    """`read(given, clip)`, for a mask or a trimap. A file is decoded again only if it has changed."""
    if not (isinstance(given, Path) and given.is_file()):
        return read(given, clip)
    sizes = clip.width, clip.displayed_width, clip.height
    return _decode(_File(read, given, sha256(given.read_bytes()).digest(), sizes, clip)).copy()


@dataclass(frozen=True)
class _File:
    read: Reader
    path: Path
    digest: bytes
    sizes: tuple[int, ...]
    clip: Clip = field(compare=False)


@lru_cache(maxsize=8)
def _decode(file: _File) -> np.ndarray:
    return file.read(file.path, file.clip)


def read_hints(settings: Settings, clip: Clip) -> dict[int, Hints]:
    """The hints by frame, in rising order. One that does not fit the clip raises InputError."""
    for name in HINTS:
        for frame, _ in getattr(settings, name):
            if frame >= clip.frames:
                option, last = name.replace("_", "-"), clip.frames - 1
                raise InputError(f"--{option} is on frame {frame}, but {clip.name} has frames 0-{last}")
    width, height = clip.displayed_width, clip.height
    hints: dict[int, Hints] = defaultdict(Hints)

    def check(option: str, numbers: tuple[int, ...], inside: bool) -> None:
        if not inside:
            raise InputError(
                f"--{option} {','.join(map(str, numbers))} is outside the picture, which is {width}x{height}"
            )

    def add_mask(frame: int, mask: np.ndarray) -> None:
        small = cv2.normalize(to_mask_size(mask.astype(np.float32)), np.zeros(0), 1, norm_type=cv2.NORM_INF)
        earlier = hints[frame].mask
        hints[frame].mask = small if earlier is None else np.maximum(earlier, small)

    for frame, given in settings.mask:
        add_mask(frame, read_painted(read_mask, given, clip))
    for frame, given in settings.trimap:
        add_mask(frame, mask_from_trimap(read_painted(read_trimap, given, clip)))
    for name in ("point", "not_point"):
        for frame, (x, y) in getattr(settings, name):
            check(name.replace("_", "-"), (x, y), 0 <= x < width and 0 <= y < height)
            getattr(hints[frame], f"{name}s").append(((x + 0.5) / width, (y + 0.5) / height))
    for frame, (x0, y0, x1, y1) in settings.box:
        (left, right), (top, bottom) = sorted((x0, x1)), sorted((y0, y1))
        check("box", (x0, y0, x1, y1), min(left, top) >= 0 and right <= width and bottom <= height)
        hints[frame].boxes.append(((left / width, top / height), (right / width, bottom / height)))
    for frame, number in settings.subject:
        hints[frame].numbers.append(number)
    return dict(sorted(hints.items()))
