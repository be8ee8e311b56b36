"""Photographs whose masks, which people drew as polygons, are fitted to the pictures' own edges."""

import os
from pathlib import Path

import cv2
import numpy as np
import torch

from matting_core.matte.passes import with_trimap
from matting_core.models.matting_network import MattingNetwork
from matting_core.ops.regions import around, dilated
from matting_core.ops.trimaps import EMPTY, SOLID, UNKNOWN, core_of
from matting_core.training.material import read_picture
from matting_core.training.salient_objects import Pair, read_pair

BAND = 3  # pixels on each side of a mask's edge in which it may be wrong


def soft_labelled(pair: Pair, network: MattingNetwork, cache: Path) -> np.ndarray:
    """HxWx4 uint8: RGB, and the alpha that `network` finds along the mask's edge, kept in `cache`."""
    path = cache / f"{pair[0].stem}.png"
    if path.exists():
        alpha = read_picture(path, cv2.IMREAD_GRAYSCALE)
        return cv2.merge([read_picture(pair[0], cv2.IMREAD_COLOR_RGB), alpha])
    rgba = read_pair(pair)
    inside = rgba[..., 3] > 127
    trimap = np.full(inside.shape, UNKNOWN, np.uint8)
    for side, level in ((inside, SOLID), (~inside, EMPTY)):
        trimap[~dilated(~side, BAND) | core_of(side, BAND, 1.5)] = level
    box, device = around(inside, 4 * BAND, 1), next(network.parameters()).device
    picture, given = (torch.from_numpy(plane[box].copy()).to(device) for plane in (rgba[..., :3], trimap))
    rgba[box][..., 3] = with_trimap(network, picture, given).alpha.cpu().numpy()
    cache.mkdir(parents=True, exist_ok=True)
    cv2.imencode(".png", rgba[..., 3])[1].tofile(partial := path.with_suffix(f".{os.getpid()}.partial"))
    partial.replace(path)
    return rgba
