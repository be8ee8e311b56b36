"""Share a matte out among its objects."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from matting_core.matte.matte import Matte
from matting_core.matte.natural_matter import NaturalMatter
from matting_core.ops.levels import rounding, white
from matting_core.ops.regions import dilated, distance_to

TOUCHING = 4  # pixels of a mask: objects this near each other need a true edge between them
FAINT = 0.02  # the weight of being the nearest object, beside that of an object's own alpha


def split(matte: Matte, masks: Sequence[np.ndarray], matter: NaturalMatter) -> tuple[Tensor, ...]:
    """One HxW alpha for each of the masks, which are logits. They add up to the matte's alpha exactly.

    A pixel goes to the nearest object. Between objects that touch, `matter` finds the edge.
    """
    alpha, regions = matte.alpha, [mask > 0 for mask in masks]
    if len(masks) < 2:
        return (alpha,) * len(masks)
    nearest, weights = np.argmin([distance_to(region) for region in regions], 0), []
    for index, mask in enumerate(masks):
        others = np.max([*masks[:index], *masks[index + 1 :]], 0)
        own = cv2.resize((nearest == index).astype(np.float32), alpha.shape[::-1])
        weight = FAINT * torch.from_numpy(own).to(alpha.device)
        if (dilated(regions[index], TOUCHING) & (others > 0)).any():
            alone = matter.matte(matte.picture, np.minimum(mask, mask - others), others - mask.clip(0))
            weight += alone.alpha / white(alpha)
        weights.append(weight)
    # Rounding the running sums, and not each share, loses nothing.
    sums = torch.stack(weights).cumsum(0)
    sums = (sums / sums[-1] * alpha + rounding(alpha)).to(alpha.dtype)
    return sums[0], *sums.diff(dim=0)
