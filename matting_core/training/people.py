"""Which photographs show people. Most footage does, and most of DUTS-TR does not."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn import functional as F

from matting_core.models.hub import model_folder
from matting_core.models.mobilenet import PRETRAINED, WIDTHS, Backbone, FrozenConvNorm
from matting_core.training.salient_objects import Pair, read_pair

# ImageNet has no class for a person. These are its clothes, instruments and sports.
WORN_OR_PLAYED = (
    399, 400, 401, 402, 411, 416, 420, 422, 430, 432, 433, 445, 452, 457, 459, 465, 474, 486, 501, 513, 515,
    523, 543, 546, 558, 560, 566, 568, 578, 585, 593, 601, 602, 608, 610, 614, 617, 638, 639, 650, 652, 655,
    667, 678, 683, 689, 697, 735, 752, 768, 775, 776, 785, 793, 808, 824, 834, 836, 837, 838, 841, 842, 869,
    875, 887, 889, 890, 903, 906, 981, 982,
)  # fmt: skip
LIKELY, SIDE, BATCH = 0.25, 160, 16


@torch.inference_mode()
def showing_people(pairs: Sequence[Pair]) -> list[Pair]:
    """Those in which the pretrained MobileNetV3 sees something that people wear or play."""
    tensors = load_file(model_folder(PRETRAINED, "go online once") / "model.safetensors")
    backbone, last = Backbone(len(WIDTHS)), FrozenConvNorm(WIDTHS[-1], 960, 1)
    backbone.load_pretrained(tensors)
    last.load_pretrained(tensors, "blocks.6.0.conv", "blocks.6.0.bn1")
    odds: list[float] = []
    for first in range(0, len(pairs), BATCH):
        squares = [
            cv2.resize(read_pair(pair), (SIDE, SIDE))[..., :3] for pair in pairs[first : first + BATCH]
        ]
        *_, top = backbone(torch.from_numpy(np.stack(squares)).permute(0, 3, 1, 2) / 255)
        pooled = F.hardswish(last(top)).mean((2, 3))
        hidden = F.hardswish(
            F.linear(pooled, tensors["conv_head.weight"].flatten(1), tensors["conv_head.bias"])
        )
        classes = F.linear(hidden, tensors["classifier.weight"], tensors["classifier.bias"]).softmax(1)
        odds += classes[:, WORN_OR_PLAYED].sum(1).tolist()
    return [pair for pair, odd in zip(pairs, odds, strict=True) if odd > LIKELY]
