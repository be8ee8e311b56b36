"""The empty set behind each frame, from the picture or clip that --clean-plate names."""

from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

import cv2
import numpy as np

from matting_core.errors import InputError
from matting_core.media.clip import Clip
from matting_core.media.color import to_float, view
from matting_core.media.probe import as_footage, probe
from matting_core.media.read import read
from matting_core.settings import Settings

AVERAGED = 12  # frames of a clip, to take its grain away


def probe_clean_plate(path: Path, clip: Clip, settings: Settings) -> Clip:
    """It comes from the footage's camera, so --input-transfer and --input-range hold for it too."""
    plate = probe(path, as_footage(clip, settings))
    if abs(plate.displayed_width * clip.height / (plate.height * clip.displayed_width) - 1) > 0.01:
        sizes = (f"{each.displayed_width}x{each.height}" for each in (plate, clip))
        raise InputError(
            "the clean plate {} is {}, which is not the shape of the footage, {}".format(plate.name, *sizes)
        )
    return plate


def clean_plates(
    path: Path | None, plate: Clip | None, clip: Clip, frames: range
) -> Iterator[np.ndarray | None]:
    """One display-referred plate for each frame. A clip as long as the footage, as a motion-control rig
    gives, is matched frame by frame. Of any other, the first frames are averaged."""
    if path is None or plate is None:
        return repeat(None)

    def pictures(span: range) -> Iterator[np.ndarray]:
        for picture in read(path, plate, [span]):
            shown = to_float(view(picture.rgb, plate.encoding))
            yield cv2.resize(shown, (clip.width, clip.height), interpolation=cv2.INTER_AREA)

    if plate.frames == clip.frames:
        return pictures(frames)
    opening = range(min(plate.frames, AVERAGED))
    return repeat(sum(pictures(opening), np.zeros((), np.float32)) / len(opening))
