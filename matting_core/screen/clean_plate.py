"""Screen correction: with a picture of the empty set, make the screen behind the subject perfectly even."""

import cv2
import numpy as np

from matting_core.media.color import to_depth, to_float
from matting_core.ops.levels import ramp
from matting_core.screen.segmentation import Segmentation

UNCHANGED = (0.05, 0.025)  # the mean difference from the plate at which a patch starts to match it, and does


def even_out(frame: np.ndarray, plate: np.ndarray, seen: Segmentation) -> np.ndarray:
    """The frame, as if all that the plate shows had been screen of one colour.

    A pixel is aF + (1 - a)B. Adding (1 - a)(even - B) changes neither alpha nor F, and a colour-difference
    key against the plate gives a good enough alpha for that. A plate that does not line up with the frame is
    not used.
    """
    if seen.color is None:
        return frame
    even, picture, empty = np.array(seen.color, np.float32), to_float(frame), to_float(plate)
    small = cv2.resize(empty, seen.screen.shape[::-1], interpolation=cv2.INTER_AREA)
    empty = empty * np.median(seen.picture[seen.bare] / (small[seen.bare] + 1e-3), 0).clip(
        0.25, 4
    )  # exposure

    hue = (even - even.mean())[None]
    behind, there = cv2.transform(empty, hue), cv2.transform(picture, hue)
    is_screen = ramp(behind / float(hue[0] @ even), 0.1, 0.25)
    difference = cv2.blur(cv2.absdiff(cv2.blur(picture, (3, 3)), cv2.blur(empty, (3, 3))).max(2), (5, 5))
    # What the segmenter is sure is a solid subject may have the colour of the room behind it.
    subject = ramp(cv2.resize(seen.solid, difference.shape[::-1]), 0.5, 0.9)
    clear = np.maximum(
        (there / np.maximum(behind, 1e-4)).clip(0, 1) * is_screen,
        ramp(difference, *UNCHANGED) * (1 - is_screen) * (1 - subject),
    )
    corrected = picture + clear[..., None] * (even - empty)

    bare = cv2.resize(seen.bare.view(np.uint8), clear.shape[::-1], interpolation=cv2.INTER_NEAREST)
    before, after = (cv2.meanStdDev(rgb, mask=bare)[1].sum() for rgb in (picture, corrected))
    return to_depth(corrected.clip(0, None), frame.dtype) if after <= before else frame
