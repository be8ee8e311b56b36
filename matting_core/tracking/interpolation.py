"""Masks for the frames between two anchors, from the visual-memory network."""

import cv2
import numpy as np
import torch

from matting_core.models.visual_memory import MemoryInputs, MemoryNetwork
from matting_core.ops.dis_flow import FlowSequence, MaskWarper, object_motion
from matting_core.ops.masks import logit
from matting_core.ops.regions import colour_bins

LEVELS = 12  # of each primary, in a colour histogram


def memory_inputs(sequence: FlowSequence, ends: tuple[np.ndarray, np.ndarray] | None) -> MemoryInputs:
    """The memory network's pictures, motion and anchors. `ends` are the first and last frames' masks in 0..1.

    The anchors' six channels are both masks blended by time; each one warped to the frame, with the warp's
    misfit; and the odds of a pixel's colour. Without `ends` they are all 0.
    """
    pictures, backward, forward = sequence.pictures, sequence.backward, sequence.forward()
    before, after = ([object_motion(f[::2, ::2].copy()) for f in flows] for flows in (backward, forward))
    motion = np.concatenate([[after[0] * (-1, -1, 1), *before], [*after, before[-1] * (-1, -1, 1)]], 3)
    anchors = np.zeros((len(pictures), 6, *pictures[0].shape[:2]), np.float32)
    if ends is not None:
        anchors[:, 1:3] = _warp(pictures, backward, ends[0])
        anchors[::-1, 3:5] = _warp(pictures[::-1], forward[::-1], ends[1])
        time = np.linspace(0, 1, len(pictures), dtype=np.float32)[:, None, None]
        anchors[:, 0] = (1 - time) * anchors[:, 1] + time * anchors[:, 3]
        anchors[:, 5] = _colour_odds(pictures, ends)
    rgb, moves = (torch.from_numpy(x).permute(0, 3, 1, 2)[None] for x in (np.stack(pictures), motion))
    return MemoryInputs(rgb / 255, moves.float(), torch.from_numpy(anchors)[None])


def _warp(pictures: list[np.ndarray], flows: list[np.ndarray], mask: np.ndarray) -> np.ndarray:
    """Tx2xHxW: the first picture's mask warped to each picture, in -1..1, and the warp's misfit."""
    warper = MaskWarper(pictures[0], 2 * mask - 1)
    warped = np.array([(warper.mask, 0 * mask), *map(warper.step, pictures[1:], flows)])
    warped[:, 1] = np.sqrt(8 * warped[:, 1])
    return warped


def _colour_odds(pictures: list[np.ndarray], ends: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """TxHxW in -1..1: whether a pixel's colour was commoner on the object or around it."""
    bins = colour_bins(np.stack(pictures), LEVELS)
    masks = np.stack(ends)
    around = (np.stack([cv2.blur(mask, (31, 31)) for mask in ends]) > 0.02) * 0.9 + 0.1
    on = np.bincount(bins[[0, -1]].ravel(), masks.ravel(), LEVELS**3)
    off = np.bincount(bins[[0, -1]].ravel(), (around * (1 - masks)).ravel(), LEVELS**3)
    return ((on - off) / (on + off + 2)).astype(np.float32)[bins]


@torch.inference_mode()
def segment(
    network: MemoryNetwork, sequence: FlowSequence, ends: tuple[np.ndarray, np.ndarray] | None
) -> np.ndarray:
    """TxHxW logits of the object whose masks on the first and last frames are `ends`, or of what moves."""
    inputs = memory_inputs(sequence, ends)
    logits = network(inputs.to(network.head.weight.device))[0].cpu().numpy()
    return logits if ends is None else _no_surer_than(logits, inputs.anchors[0, :, [1, 3]].numpy())


def _no_surer_than(logits: np.ndarray, warped: np.ndarray) -> np.ndarray:
    """TxHxW `logits`, held to the certainty of the Tx2xHxW warped anchors in -1..1.

    The network draws a hard edge even through hair, whereas SAM's doubt there tells the matting network
    where to look for soft alpha.
    """
    certainty = np.stack([cv2.GaussianBlur(plane, (0, 0), 1) for plane in np.abs(warped).min(1)])
    bound = logit((1 + certainty) / 2)
    return logits.clip(-bound, bound)
