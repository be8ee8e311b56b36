"""A trimap from a mask. The trimap network makes its band wide at hair and blur, and narrow at hard edges."""

import cv2
import numpy as np
import torch

from matting_core.models.tiramisu import TrimapNetwork
from matting_core.ops.levels import white
from matting_core.ops.regions import around, distance_to
from matting_core.ops.trimaps import EMPTY, SOLID, UNKNOWN, core_of

SIDE = 384
KNOWN = 0.8  # the confidence at which a pixel is known
NARROWEST, WIDEST = 0.008, 0.06  # the band on each side of the mask's edge, of the picture's longer side
THIN, CERTAIN = 0.025, 3.0  # half the width of what is thin, in the same measure; a logit


@torch.inference_mode()
def predict_trimap(network: TrimapNetwork, picture: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """HxW uint8 of 0, 128 and 255 for an HxWx3 picture, which the network sees at most SIDE long.

    `logits` are the subject's mask at any size. The network sets the band's width, and never moves the edge.
    """
    size = picture.shape[1::-1]
    halves = [max(1, round(length / 2 * min(1, SIDE / max(size)))) for length in size]
    small = cv2.resize(picture, [2 * half for half in halves], interpolation=cv2.INTER_AREA)
    planes = np.dstack([small / np.float32(white(small)), cv2.resize(logits, small.shape[1::-1])])
    certainty = cv2.resize(logits, halves)
    inside = certainty > 0
    depth = np.maximum(distance_to(inside), distance_to(~inside)) / max(halves)
    near = depth <= WIDEST
    crop = around(near, 0, 16) if near.any() else (slice(0, 16),) * 2
    doubled = tuple(slice(2 * side.start, 2 * side.stop) for side in crop)
    seen = torch.from_numpy(planes[doubled]).to(network.tiramisu.head.weight.device).permute(2, 0, 1)[None]
    empty, _, solid = confidences = np.ones((3, *inside.shape), np.float32)
    confidences[:, *crop] = network(seen[:, :3], seen[:, 3:].sigmoid()).softmax(1)[0].cpu().numpy()
    confidence = np.select([depth <= NARROWEST, depth > WIDEST, inside], [0, 1, solid], empty)
    # A ragged band would flicker.
    confidence = cv2.GaussianBlur(confidence.astype(np.float32), (0, 0), 1)
    # A limb or a gap with no known core would give the matting network nothing to go by.
    thin = [core_of(s, round(THIN * max(halves)), NARROWEST * max(halves) / 2) for s in (inside, ~inside)]
    confidence[np.any(thin, 0) & (np.abs(certainty) > CERTAIN)] = 1
    confidence = confidence * np.where(inside, 127, -127) + UNKNOWN
    signed = (np.arange(256) - UNKNOWN) / 127
    table = np.select([signed < -KNOWN, signed > KNOWN], [EMPTY, SOLID], UNKNOWN).astype(np.uint8)
    return cv2.LUT(cv2.resize(confidence.astype(np.uint8), size), table)
