"""Where one shot ends and the next begins."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from scenedetect import AdaptiveDetector, FrameTimecode

from matting_core.ops.dis_flow import FlowSequence, MaskWarper

SIZE = (96, 64)
WINDOW = 2  # frames on either side, with whose changes a frame's change is compared
ALIKE = 0.72  # frames whose detail correlates this well once aligned show the same scene


def find_cuts(pictures: Iterable[np.ndarray]) -> Iterator[int]:
    """The index of the first frame after each cut, among consecutive HxWx3 uint8 frames."""
    detector = AdaptiveDetector(
        adaptive_threshold=2.2, min_scene_len=1, window_width=WINDOW, min_content_val=8
    )
    recent: list[np.ndarray] = []

    def padded() -> Iterator[np.ndarray]:
        """The detector is blind near the ends."""
        for index, picture in enumerate(pictures):
            reduced = cv2.resize(picture, (4 * SIZE[0], 4 * SIZE[1]))
            small = cv2.resize(reduced, SIZE, interpolation=cv2.INTER_AREA)
            yield from [small] * (1 if index else WINDOW + 1)
        yield from recent[-1:] * WINDOW

    for index, small in enumerate(padded()):
        recent = [*recent[-WINDOW - 1 :], small]
        sudden = detector.process_frame(FrameTimecode(index, fps=25.0), small[..., ::-1].copy())
        if sudden and not _same_scene(recent[0], recent[1]):
            yield index - 2 * WINDOW


def _same_scene(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether two frames have the same detail once aligned, as they do across a flash or a jolt."""
    details = []
    for picture in (before, after):
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
        details.append(cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 3))
    moved = MaskWarper(before, details[0]).step(after, FlowSequence(before, after).backward[0]).mask
    return bool((moved * details[1]).sum() > ALIKE * np.linalg.norm(moved) * np.linalg.norm(details[1]))
