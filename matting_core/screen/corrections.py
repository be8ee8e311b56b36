"""Where the segmenter hesitates, colour, geometry and saliency decide."""

from dataclasses import replace

import cv2
import numpy as np
import torch

from matting_core.media.color import to_depth
from matting_core.models.networks import Networks
from matting_core.models.nldf import SaliencyNetwork, saliency_map
from matting_core.ops.levels import compare_chroma, ramp
from matting_core.ops.regions import convex_hull, dilated, joined_to
from matting_core.screen.detection import painted_wall
from matting_core.screen.segmentation import POSSIBLE, SURE, Segmentation
from matting_core.settings import Color

ODDS = (8, 0.02)  # on the room against the foreground, where nothing is salient and where all is
HESITANT = 0.002  # of the frame
HIDDEN = 0.6  # of a subject's greatest width: more than feet ever cover of a floor
BLACK = 0.04  # a letterbox is darker


def correct_segmentation(seen: Segmentation, picture: np.ndarray, networks: Networks) -> Segmentation:
    """Correct the labels of painted walls, shadows, the room and desks. `picture` is the thumbnail."""
    color = seen.color
    if seen.present < SURE and (plain := painted_wall(seen)):
        seen, color = replace(seen, present=SURE), plain
    if color is None or seen.present < POSSIBLE:
        return seen
    seen = _shadows_are_screen(seen, color)
    hull = convex_hull((seen.screen > 0.5) & (seen.picture.max(2) > max(color) / 2)).astype(np.float32)
    within = cv2.erode(hull, np.ones((5, 5), np.uint8))  # with screen on both sides
    seen = _weigh_room(_detached_is_room(seen, hull, within), within, picture, networks)
    return _desk_stays(_unsure_room_stays(seen))


def _shadows_are_screen(seen: Segmentation, color: Color) -> Segmentation:
    """What has the screen's very hue and saturation is not room."""
    planes, reference = (
        torch.from_numpy(seen.picture).permute(2, 0, 1)[None],
        torch.tensor(color).view(1, 3, 1, 1),
    )
    along, across = (part[0, 0].numpy() for part in compare_chroma(planes, reference))
    paint = ramp(along, 0.6, 0.85) * ramp(np.abs(across), 0.35, 0.2)
    return replace(seen, screen=seen.screen + seen.room * paint, room=seen.room * (1 - paint))


def _detached_is_room(seen: Segmentation, hull: np.ndarray, within: np.ndarray) -> Segmentation:
    """What may be room is, if it is joined to nothing that stands before the screen."""
    other = seen.screen < np.where(hull, 0.5, 0.95)
    apart = joined_to(other, seen.room > 0.03) & ~joined_to(other, (within > 0) & (seen.foreground > 0.5))
    room = np.where(apart, 1 - seen.screen, seen.room)
    return replace(seen, room=room, translucent=seen.translucent * ~apart, solid=seen.solid * ~apart)


def _weigh_room(
    seen: Segmentation, within: np.ndarray, picture: np.ndarray, networks: Networks
) -> Segmentation:
    """A plain jacket can look like a wall, and a cluttered ceiling like a prop. So the odds on the room fall
    for what is salient or stands low before the screen, and rise elsewhere."""
    room, rows = seen.room, np.linspace(0, 1, len(seen.room), dtype=np.float32)[:, None]
    before = cv2.blur(within, (5, 5)) * ramp(rows, 0.4, 0.6)
    hesitant = (
        cv2.erode(np.minimum(room, np.maximum(seen.foreground, before)), np.ones((2, 2), np.uint8)) > 0.05
    )
    salient = np.full_like(room, 0.3)
    if hesitant.mean() > HESITANT:
        small = to_depth(picture, np.uint8)
        salient = cv2.resize(saliency_map(networks.get(SaliencyNetwork), small), room.shape[::-1])
    weighted = room * ODDS[0] * (ODDS[1] / ODDS[0]) ** np.maximum(before, salient)
    scale = (room + seen.foreground) / (weighted + seen.foreground + 1e-9)
    return replace(
        seen, room=weighted * scale, translucent=seen.translucent * scale, solid=seen.solid * scale
    )


def _unsure_room_stays(seen: Segmentation) -> Segmentation:
    """Unless it joins what is surely room."""
    unsure = seen.room * ~dilated(joined_to(seen.room > 0.15, seen.room > SURE), 1)
    return replace(seen, room=seen.room - unsure, solid=seen.solid + unsure)


def _desk_stays(seen: Segmentation) -> Segmentation:
    """The room lies behind the subject, so what cuts the subject off from below is not room."""
    subject, room = seen.solid > 0.5, (seen.room > 0.5) & (seen.picture.max(2) > BLACK)
    across = np.flatnonzero(room.mean(1) <= 0.5)
    top = across[-1] + 1 if across.size else 0  # of the lowest rows that are mostly room
    if not 3 < top < len(room) - 1:
        return seen
    widths = subject.sum(1)
    if not widths[-1] < HIDDEN * widths[: top - 2].max() < widths[top - 3]:
        return seen
    desk = seen.room * (np.arange(len(room)) >= top - 2)[:, None]
    return replace(seen, room=seen.room - desk, solid=seen.solid + desk)
