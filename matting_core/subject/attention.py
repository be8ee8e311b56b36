"""Cues to a frame's subject: saliency and motion."""

from typing import NamedTuple

import numpy as np

from matting_core.models.nldf import SaliencyNetwork, saliency_map
from matting_core.models.visual_memory import MemoryNetwork
from matting_core.ops.dis_flow import FlowSequence
from matting_core.ops.masks import to_mask_size
from matting_core.tracking.interpolation import segment
from matting_core.tracking.propagator import Propagator

MOTION_RADIUS = 3  # frames on either side, over which motion is judged


class Attention(NamedTuple):
    """The cues of one frame, at mask size."""

    frame: int
    picture: np.ndarray
    salient: np.ndarray  # 0..1
    moving: np.ndarray  # 0..1


def saliency_at(propagator: Propagator, frame: int) -> np.ndarray:
    return to_mask_size(saliency_map(propagator.networks.get(SaliencyNetwork), propagator.proxies[frame]))


def motion_at(propagator: Propagator, frame: int, shot: range) -> np.ndarray:
    near = range(max(shot.start, frame - MOTION_RADIUS), min(shot.stop, frame + MOTION_RADIUS + 1))
    sequence = FlowSequence(*(propagator.picture(index) for index in near))
    if len(near) == 1:
        return np.zeros(sequence.pictures[0].shape[:2], np.float32)
    logits = segment(propagator.networks.get(MemoryNetwork), sequence, None)
    return 1 / (1 + np.exp(-logits[near.index(frame)]))


def attention_at(propagator: Propagator, frame: int, shot: range) -> Attention:
    picture = propagator.picture(frame)
    return Attention(frame, picture, saliency_at(propagator, frame), motion_at(propagator, frame, shot))
