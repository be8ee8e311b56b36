"""Cues to a frame's subject: saliency and motion."""

from typing import NamedTuple

import cv2
import numpy as np

from matting_core.models.nldf import SaliencyNetwork, saliency_map
from matting_core.models.visual_memory import MemoryNetwork
from matting_core.ops.dis_flow import FlowSequence
from matting_core.ops.masks import to_mask_size
from matting_core.tracking.interpolation import segment
from matting_core.tracking.propagator import Propagator

MOTION_RADIUS = 3  # frames on either side, over which motion is judged
NOISE = 8  # levels of 255 by which a pixel that stands still may change


class Attention(NamedTuple):
    """The cues of one frame, at mask size."""

    frame: int
    picture: np.ndarray
    salient: np.ndarray  # 0..1
    moving: np.ndarray  # 0..1
    unchanged: np.ndarray  # bool


def saliency_at(propagator: Propagator, frame: int) -> np.ndarray:
    return to_mask_size(saliency_map(propagator.networks.get(SaliencyNetwork), propagator.proxies[frame]))


def motion_at(propagator: Propagator, frame: int, shot: range) -> np.ndarray:
    near = range(max(shot.start, frame - MOTION_RADIUS), min(shot.stop, frame + MOTION_RADIUS + 1))
    sequence = FlowSequence(*(propagator.picture(index) for index in near))
    if len(near) == 1:
        return np.zeros(sequence.pictures[0].shape[:2], np.float32)
    logits = segment(propagator.networks.get(MemoryNetwork), sequence, None)
    return 1 / (1 + np.exp(-logits[near.index(frame)]))


def unchanged_at(propagator: Propagator, frame: int, shot: range) -> np.ndarray:
    """HxW bool: what is the same a few frames before or after. Optical flow drags such background along with
    a fast subject."""
    others = {max(shot.start, frame - MOTION_RADIUS), min(shot[-1], frame + MOTION_RADIUS)} - {frame}
    picture = propagator.picture(frame)
    same = [cv2.absdiff(picture, propagator.picture(other)).max(2) < NOISE for other in others]
    return np.any([np.zeros(picture.shape[:2], bool), *same], 0)


def attention_at(propagator: Propagator, frame: int, shot: range) -> Attention:
    picture = propagator.picture(frame)
    return Attention(
        frame,
        picture,
        saliency_at(propagator, frame),
        motion_at(propagator, frame, shot),
        unchanged_at(propagator, frame, shot),
    )
