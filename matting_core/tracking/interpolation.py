"""What the visual-memory network is shown of a passage."""

import cv2
import numpy as np
import torch

from matting_core.models.visual_memory import Evidence, MemoryNetwork
from matting_core.ops.motion import Carrier, Passage, own_motion
from matting_core.ops.regions import colour_bins

LEVELS = 12  # of each primary, in a colour histogram


def gather(passage: Passage, ends: tuple[np.ndarray, np.ndarray] | None) -> Evidence:
    """`ends` are the masks of the first and last frames, in 0..1. Without them, `anchors` is all 0."""
    pictures, backward, forward = passage.pictures, passage.backward, passage.forward()
    before, after = ([own_motion(flow[::2, ::2].copy()) for flow in flows] for flows in (backward, forward))
    motion = np.concatenate([[after[0] * (-1, -1, 1), *before], [*after, before[-1] * (-1, -1, 1)]], 3)
    anchors = np.zeros((len(pictures), 6, *pictures[0].shape[:2]), np.float32)
    if ends is not None:
        anchors[:, 1:3] = _carry(pictures, backward, ends[0])
        anchors[::-1, 3:5] = _carry(pictures[::-1], forward[::-1], ends[1])
        time = np.linspace(0, 1, len(pictures), dtype=np.float32)[:, None, None]
        anchors[:, 0] = (1 - time) * anchors[:, 1] + time * anchors[:, 3]
        anchors[:, 5] = _colour_odds(pictures, ends)
    return Evidence(
        torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2)[None] / 255,
        torch.from_numpy(motion).float().permute(0, 3, 1, 2)[None],
        torch.from_numpy(anchors)[None],
    )


def _carry(pictures: list[np.ndarray], flows: list[np.ndarray], mask: np.ndarray) -> np.ndarray:
    """Tx2xHxW: the mask in -1..1, and the misfit."""
    carrier = Carrier(pictures[0], 2 * mask - 1)
    carried = np.array([(carrier.mask, 0 * mask), *map(carrier.step, pictures[1:], flows)])
    carried[:, 1] = np.sqrt(8 * carried[:, 1])
    return carried


def _colour_odds(pictures: list[np.ndarray], ends: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """TxHxW in -1..1: whether a pixel's colour was commoner on the object or around it."""
    bins = colour_bins(np.stack(pictures), LEVELS)
    masks = np.stack(ends)
    around = (np.stack([cv2.blur(mask, (31, 31)) for mask in ends]) > 0.02) * 0.9 + 0.1
    on, off = (
        np.bincount(bins[[0, -1]].ravel(), weights.ravel(), LEVELS**3)
        for weights in (masks, around * (1 - masks))
    )
    return ((on - off) / (on + off + 2)).astype(np.float32)[bins]


@torch.inference_mode()
def segment(
    network: MemoryNetwork, passage: Passage, ends: tuple[np.ndarray, np.ndarray] | None
) -> np.ndarray:
    """TxHxW logits of the object whose masks on the first and last frames are `ends`, or of what moves."""
    return network(gather(passage, ends).to(network.head.weight.device))[0].cpu().numpy()
