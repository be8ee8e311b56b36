"""Ask the segmenter what each part of a frame is. Where it hesitates, colour and saliency decide."""

from dataclasses import replace

import cv2
import numpy as np
import torch

from matting_core.media.color import to_depth, to_float
from matting_core.media.transfer import download, upload
from matting_core.media.yuv import Frame, resized
from matting_core.models.networks import Networks
from matting_core.models.nldf import SaliencyNetwork, saliency_map
from matting_core.models.segmenter import Segmenter, input_size
from matting_core.ops.device import PROFILES
from matting_core.ops.levels import compare_chroma, ramp
from matting_core.ops.regions import convex_hull, dilated, distance_to, joined_to
from matting_core.screen.detection import painted_wall
from matting_core.screen.segmentation import POSSIBLE, SURE, Segmentation

HAIR = (
    1.5,
    4.5,
)  # pixels from a solid subject: within which what is darker than the screen may be hair, and not
ODDS = (8, 0.02)  # on the room against the foreground, where nothing is salient and where all is
HESITANT = 0.002  # of the frame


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
        found.append(_with_second_opinion(seen, picture, networks))
    return found


def thumbnail(frame: Frame) -> np.ndarray:
    """The frame as the segmenter sees it: HxWx3 float32 in 0..1."""
    return to_float(resized(frame, input_size(*frame.shape[:2]), cv2.INTER_AREA)).clip(0, 1)


def _with_second_opinion(seen: Segmentation, picture: np.ndarray, networks: Networks) -> Segmentation:
    """`picture` is the thumbnail that was segmented."""
    color = seen.color
    if seen.present < SURE and (plain := painted_wall(seen)):
        seen, color = replace(seen, present=SURE), plain
    if color is None or seen.present < POSSIBLE:
        return seen
    # What has the screen's very hue and saturation is screen in shadow, and neither room nor a veil.
    planes = torch.from_numpy(seen.picture).permute(2, 0, 1)[None]
    along, across = (
        part[0, 0].numpy() for part in compare_chroma(planes, torch.tensor(color).view(1, 3, 1, 1))
    )
    paint = ramp(along, 0.6, 0.85) * ramp(np.abs(across), 0.35, 0.2)
    darker = ramp(seen.picture[..., np.argmin(color)] - min(color), 0.06, 0.02)  # a veil is paler
    shadow = seen.translucent * paint * darker * ramp(distance_to(seen.solid > 0.5), *HAIR)
    screen, room, translucent = (
        seen.screen + seen.room * paint + shadow,
        seen.room * (1 - paint),
        seen.translucent - shadow,
    )

    # What is joined to nothing that has screen on both sides of it does not stand before the screen.
    lit = (screen > 0.5) & (seen.picture.max(2) > max(color) / 2)
    hull = convex_hull(lit).astype(np.float32)
    within, other = cv2.erode(hull, np.ones((5, 5), np.uint8)), screen < np.where(hull, 0.5, 0.95)
    apart = joined_to(other, room > 0.1) & ~joined_to(other, (within > 0) & (translucent + seen.solid > 0.5))
    room, translucent, solid = np.where(apart, 1 - screen, room), translucent * ~apart, seen.solid * ~apart

    # A plain jacket can look like a wall, and a cluttered ceiling like a prop.
    foreground, rows = translucent + solid, np.linspace(0, 1, len(room), dtype=np.float32)[:, None]
    before = cv2.blur(within, (5, 5)) * ramp(rows, 0.4, 0.6)
    hesitant = cv2.erode(np.minimum(room, np.maximum(foreground, before)), np.ones((2, 2), np.uint8)) > 0.05
    salient = np.full_like(room, 0.3)
    if hesitant.mean() > HESITANT:
        small = to_depth(picture, np.uint8)
        salient = cv2.resize(saliency_map(networks.get(SaliencyNetwork), small), room.shape[::-1])
    weighted = room * ODDS[0] * (ODDS[1] / ODDS[0]) ** np.maximum(before, salient)
    scale = (room + foreground) / (weighted + foreground + 1e-9)
    room, translucent, solid = weighted * scale, translucent * scale, solid * scale

    # What is only perhaps room stays, unless it joins what surely is.
    unsure = room * ~dilated(joined_to(room > 0.15, room > SURE), 1)
    return replace(seen, screen=screen, room=room - unsure, translucent=translucent, solid=solid + unsure)
