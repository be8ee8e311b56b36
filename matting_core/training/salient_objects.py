"""For the networks that learn from photographs with masks of their salient objects, such as DUTS-TR."""

from pathlib import Path

import cv2
import numpy as np
from torch import Tensor

from matting_core.errors import InputError
from matting_core.training.material import pictures_in, read_picture

Pair = tuple[Path, Path]


def salient_pairs(data: Path) -> list[Pair]:
    """`data` has one folder with "image" in its name and one with "mask", whose files share their stems."""
    folders = [sorted(data.glob(f"*{word}*/")) for word in ("[Ii]mage", "[Mm]ask")]
    if list(map(len, folders)) != [1, 1]:
        raise InputError(
            f"{data} must hold one folder of pictures and one of masks, such as images/ and masks/"
        )
    pictures, masks = (pictures_in(folder) for [folder] in folders)
    by_stem = {mask.stem: mask for mask in masks}
    if lone := [picture for picture in pictures if picture.stem not in by_stem]:
        raise InputError(f"{lone[0]} has no mask of the same name")
    return [(picture, by_stem[picture.stem]) for picture in pictures]


def read_pair(pair: Pair) -> np.ndarray:
    """HxWx4 uint8: RGB and the mask."""
    picture = read_picture(pair[0], cv2.IMREAD_COLOR_RGB)
    return np.dstack([picture, cv2.resize(read_picture(pair[1], cv2.IMREAD_GRAYSCALE), picture.shape[1::-1])])


def dice_loss(found: Tensor, true: Tensor) -> Tensor:
    """1 less the mean Dice coefficient of two NxCxHxW batches of masks in 0..1."""
    return 1 - ((2 * (found * true).sum((1, 2, 3)) + 1) / ((found + true).sum((1, 2, 3)) + 1)).mean()
