"""Ask the segmenter what each part of a frame is."""

import cv2
import numpy as np
import torch

from matting_core.media.color import to_float
from matting_core.media.transfer import download, upload
from matting_core.media.yuv import Frame, resized
from matting_core.models.networks import Networks
from matting_core.models.segmenter import Segmenter, input_size
from matting_core.ops.device import PROFILES
from matting_core.screen.corrections import correct_segmentation
from matting_core.screen.segmentation import Segmentation


def segment(networks: Networks, picture: np.ndarray) -> Segmentation:
    """`picture` is a frame's `thumbnail`."""
    return segment_batch(networks, [picture])[0]


@torch.inference_mode()
def segment_batch(networks: Networks, pictures: list[np.ndarray]) -> list[Segmentation]:
    spare = PROFILES[networks.device.type].rounded(len(pictures)) - len(pictures)
    batch = torch.stack(upload(pictures + pictures[-1:] * spare, networks.device))
    logits = networks.get(Segmenter)(batch.permute(0, 3, 1, 2).contiguous())
    others = torch.cat([logits.drawn, logits.present.expand_as(logits.drawn)], 1).sigmoid()
    found = []
    for picture, planes in zip(
        pictures, download(torch.cat([logits.classes.contiguous().softmax(1), others], 1)), strict=False
    ):
        screen, room, translucent, solid, drawn, present = planes
        seen = Segmentation(
            cv2.resize(picture, screen.shape[::-1]),
            screen,
            room,
            translucent,
            solid,
            drawn,
            float(present[0, 0]),
        )
        found.append(correct_segmentation(seen, picture, networks))
    return found


def thumbnail(frame: Frame) -> np.ndarray:
    """The frame as the segmenter sees it: HxWx3 float32 in 0..1."""
    return to_float(resized(frame, input_size(*frame.shape[:2]), cv2.INTER_AREA)).clip(0, 1)
