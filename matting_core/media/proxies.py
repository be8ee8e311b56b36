"""Small copies of a clip's frames, on which subjects are found and followed."""

from collections.abc import Iterator
from contextlib import closing

import cv2
import numpy as np

from matting_core.media.clip import Clip
from matting_core.media.color import to_depth, view
from matting_core.media.read import Footage, read
from matting_core.media.yuv import resized
from matting_core.ops.threads import prefetch

SIDE = 512


def proxies(source: Footage, clip: Clip, frames: range) -> Iterator[np.ndarray]:
    """HxWx3 uint8, in the displayed shape."""
    scale = min(1, SIDE / max(clip.displayed_width, clip.height))
    size = max(1, round(scale * clip.displayed_width)), max(1, round(scale * clip.height))
    with closing(prefetch(read(source, clip, [frames]), clip.large)) as pictures:
        for picture in pictures:
            yield to_depth(view(resized(picture.frame, size, cv2.INTER_AREA), clip.encoding), np.uint8)
