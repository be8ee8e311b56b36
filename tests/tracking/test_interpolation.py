"""Masks between anchors."""

import numpy as np
import torch

from matting_core.models.networks import Networks
from matting_core.models.visual_memory import MemoryNetwork
from matting_core.ops.dis_flow import FlowSequence
from matting_core.tracking.interpolation import segment
from tests.outdoors import RED, disc, overlaps, scene


def test_what_the_anchors_are_unsure_of_stays_unsure_between_them():
    centres = [(100 + 3 * index, 70) for index in range(5)]
    balls, upper = np.array([disc(centre) for centre in centres]), np.arange(144)[:, None] < 65
    first, last = np.float32(balls[[0, -1]] * np.where(upper, 0.7, 1))
    network = Networks(torch.device("cpu")).get(MemoryNetwork)
    logits = segment(network, FlowSequence(*(scene((RED, centre)) for centre in centres)), (first, last))
    assert overlaps(logits > 0, balls).min() > 0.9
    assert 0 < logits[2, 52:60, 100:112].min() <= logits[2, 52:60, 100:112].max() < 1
    assert logits[2, 76:86, 100:112].min() > 4
