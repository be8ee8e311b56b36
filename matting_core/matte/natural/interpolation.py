"""The mattes between two keyframes, warped from both wherever the subject's motion explains them."""

from collections.abc import Callable, Sequence
from itertools import permutations

import cv2
import numpy as np

from matting_core.matte.natural.low_resolution import LowResMatte
from matting_core.ops.blur import weighted_blur
from matting_core.ops.dis_flow import DisFlow, grid, sample
from matting_core.ops.regions import Crop, around, dilated
from matting_core.ops.trimaps import UNKNOWN

# A matte is warped only if it fits in every window along the subject's edge.
WINDOW, LEAST_WINDOW = 0.1, 15  # a window's side, of that of a square as large as the subject; and in pixels
MAX_MISFIT = 0.08  # the picture that is warped with the matte differs from the frame by less than this
MAX_DISAGREEMENT = 0.15  # the frame's own mask is sure of the opposite on less than this share of the window
SLACK = 6  # and nothing that one mask is sure of, however small, is this many pixels from the other

View = tuple[np.ndarray, np.ndarray]  # a uint8 picture, and its subject's mask as logits at any size


def interpolate(
    before: LowResMatte,
    views: Sequence[View],
    after: LowResMatte,
    solve: Callable[[np.ndarray, np.ndarray], LowResMatte],
) -> list[LowResMatte]:
    """The mattes of the `views` between two solved frames. The middle one is warped from both if that fits,
    and is otherwise solved and becomes a keyframe for those on each side of it."""
    if not views:
        return []
    half = len(views) // 2
    times = [(index + 1) / (len(views) + 1) for index in range(len(views))]
    if middle := _between(before, *views[half], after, times[half]):
        return [
            middle if index == half else _between(before, *view, after, times[index]) or solve(*view)
            for index, view in enumerate(views)
        ]
    middle = solve(*views[half])
    earlier, later = views[:half], views[half + 1 :]
    return [*interpolate(before, earlier, middle, solve), middle, *interpolate(middle, later, after, solve)]


def _between(
    before: LowResMatte, picture: np.ndarray, mask: np.ndarray, after: LowResMatte, time: float
) -> LowResMatte | None:
    """The blend of both keyframes' mattes, warped to a picture at `time` in 0..1; None if either misfits."""
    inside = cv2.resize(mask, picture.shape[1::-1])
    subjects = [inside > 0, before.alpha > 0, after.alpha > 0]
    crop = around(subjects[0] | subjects[1] | subjects[2], LEAST_WINDOW, 1)
    if not all(subject.any() for subject in subjects) or min(picture[crop].shape[:2]) < 64:
        return None
    if (earlier := _warp(before, crop, picture[crop], inside[crop])) is None:
        return None
    if (later := _warp(after, crop, picture[crop], inside[crop])) is None:
        return None

    alpha, colours = np.zeros_like(before.alpha), picture.copy()
    shares = earlier[..., 3] * np.float32(1 - time), later[..., 3] * np.float32(time)
    alpha[crop] = shares[0] + shares[1] + 0.5
    mixed = cv2.cvtColor(cv2.blendLinear(earlier, later, *shares), cv2.COLOR_RGBA2RGB)
    # Nearly solid pixels keep their own colour, or the subject's rim would be softer on these frames.
    own = np.square(np.square(alpha[crop] * np.float32(1 / 255)))
    colours[crop] = cv2.blendLinear(picture[crop], mixed, own, 1 - own)
    band = cv2.dilate(((alpha > 0) & (alpha < 255)).view(np.uint8), np.ones((7, 7), np.uint8))
    return LowResMatte(picture, mask, np.where(band, np.uint8(UNKNOWN), alpha), alpha, colours)


def _warp(key: LowResMatte, crop: Crop, picture: np.ndarray, inside: np.ndarray) -> np.ndarray | None:
    """HxWx4 uint8: a keyframe's colour and alpha warped onto the picture; None if they do not fit it."""
    size, their_inside = picture.shape[1::-1], cv2.resize(key.mask, key.alpha.shape[::-1])[crop]
    ours, theirs = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (picture, key.picture[crop]))
    quartered = [length // 4 for length in size]
    motion = 2 * cv2.resize(DisFlow()(_on_grey(ours, inside), _on_grey(theirs, their_inside)), quartered)
    # At the edge, flow would follow the masks' own errors. There it is taken from further in.
    core = cv2.erode((cv2.resize(inside, quartered) > 0).astype(np.float32), np.ones((3, 3), np.uint8))
    places = cv2.resize(weighted_blur(motion, core + 1e-5, 2.5), size) + grid(inside.shape)

    window = (max(LEAST_WINDOW, round(WINDOW * np.count_nonzero(inside > 0) ** 0.5)),) * 2
    warped = sample(their_inside, places)
    if cv2.blur((warped * inside < -4).astype(np.float32), window).max() > MAX_DISAGREEMENT:
        return None
    if any((~dilated(one > 0, SLACK) & (other > 2)).any() for one, other in permutations((warped, inside))):
        return None
    layers = sample(cv2.merge([key.colours[crop], key.alpha[crop]]), places, cv2.INTER_CUBIC)
    solid = (layers[..., 3] > 240).view(np.uint8)
    rim = solid - cv2.erode(solid, np.ones(window, np.uint8))
    difference = cv2.absdiff(cv2.blur(sample(theirs, places), (3, 3)), cv2.blur(ours, (3, 3)))
    return layers if cv2.blur(difference * rim, window).max() < 255 * MAX_MISFIT else None


def _on_grey(grey: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The subject at half size on plain grey, so that the background's motion does not count."""
    size = [length // 2 for length in grey.shape[::-1]]
    cover = cv2.GaussianBlur((cv2.resize(inside, size) > 0).astype(np.float32), (0, 0), 2)
    return (cv2.resize(grey, size) * cover + 128 * (1 - cover)).astype(np.uint8)
