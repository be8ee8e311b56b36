"""Where a viewer would look in a frame: at what stands out, and at what moves."""

from typing import NamedTuple

import numpy as np

from matting_core.models.nldf import Saliency, salience
from matting_core.models.visual_memory import MemoryNetwork
from matting_core.ops.motion import Passage, shrink
from matting_core.tracking.interpolation import segment
from matting_core.tracking.propagator import Follower

GLANCE = 3  # frames on either side, over which motion is judged


class Attention(NamedTuple):
    """Of one frame, at the size of `motion.shrink`."""

    frame: int
    picture: np.ndarray
    salient: np.ndarray  # 0..1
    moving: np.ndarray  # 0..1


def salient_in(follower: Follower, frame: int) -> np.ndarray:
    return shrink(salience(follower.networks.get(Saliency), follower.proxies[frame]))


def moving_in(follower: Follower, frame: int, shot: range) -> np.ndarray:
    near = range(max(shot.start, frame - GLANCE), min(shot.stop, frame + GLANCE + 1))
    passage = Passage(*(shrink(follower.proxies[index]) for index in near))
    if len(near) == 1:
        return np.zeros(passage.pictures[0].shape[:2], np.float32)
    return 1 / (1 + np.exp(-segment(follower.networks.get(MemoryNetwork), passage, None)[near.index(frame)]))


def attend(follower: Follower, frame: int, shot: range) -> Attention:
    picture = shrink(follower.proxies[frame])
    return Attention(frame, picture, salient_in(follower, frame), moving_in(follower, frame, shot))
