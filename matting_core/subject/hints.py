"""The user's hints, checked against the clip and sorted by frame."""

from collections import defaultdict
from dataclasses import dataclass, field

import cv2
import numpy as np

from matting_core.errors import InputError
from matting_core.media.clip import Clip
from matting_core.media.masks import read_mask, read_trimap
from matting_core.ops.motion import shrink
from matting_core.ops.regions import Place
from matting_core.ops.trimaps import mask_from_trimap
from matting_core.settings import HINTS, Settings


@dataclass
class Hints:
    """Those of one frame."""

    mask: np.ndarray | None = (
        None  # float32 in 0..1, at the size of `motion.shrink`: masks and trimaps together
    )
    points: list[Place] = field(default_factory=list)
    not_points: list[Place] = field(default_factory=list)
    boxes: list[tuple[Place, Place]] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)

    @property
    def point_at_subject(self) -> bool:
        """Unlike a not-point, or a number, which means nothing outside its own shot."""
        return self.mask is not None or bool(self.points or self.boxes)


def read_hints(settings: Settings, clip: Clip) -> dict[int, Hints]:
    """By frame, in rising order."""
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
        small = cv2.normalize(shrink(mask.astype(np.float32)), np.zeros(0), 1, norm_type=cv2.NORM_INF)
        earlier = hints[frame].mask
        hints[frame].mask = small if earlier is None else np.maximum(earlier, small)

    for frame, given in settings.mask:
        add_mask(frame, read_mask(given, clip))
    for frame, given in settings.trimap:
        add_mask(frame, mask_from_trimap(read_trimap(given, clip)))
    for option, kept, points in (
        ("point", "points", settings.point),
        ("not-point", "not_points", settings.not_point),
    ):
        for frame, (x, y) in points:
            check(option, (x, y), 0 <= x < width and 0 <= y < height)
            getattr(hints[frame], kept).append(((x + 0.5) / width, (y + 0.5) / height))
    for frame, (x0, y0, x1, y1) in settings.box:
        check(
            "box",
            (x0, y0, x1, y1),
            min(x0, x1, y0, y1) >= 0 and max(x0, x1) <= width and max(y0, y1) <= height,
        )
        (left, right), (top, bottom) = sorted((x0, x1)), sorted((y0, y1))
        hints[frame].boxes.append(((left / width, top / height), (right / width, bottom / height)))
    for frame, number in settings.subject:
        hints[frame].numbers.append(number)
    return dict(sorted(hints.items()))
