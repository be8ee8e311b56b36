"""A picture as a graph of superpixels, and the larger regions that they merge into."""

from typing import NamedTuple

import cv2
import numpy as np
from skimage.segmentation import watershed

SUPERPIXELS = 1000  # at most, about
CHROMA = 2.0  # against lightness, which changes with every fold and shadow
COMPACTNESS = 0.02  # keeps superpixels square where the picture is flat
HALF_STRENGTH = 20.0  # the Lab contrast of a boundary of strength 0.5


class Superpixels(NamedTuple):
    """S superpixels and the E boundaries between them. Lengths and areas are in pixels."""

    labels: np.ndarray  # HxW int32
    areas: np.ndarray  # S
    colors: np.ndarray  # Sx3, mean Lab
    frame: np.ndarray  # S, the length along the picture's edge
    pairs: np.ndarray  # 2xE, the superpixels on either side
    lengths: np.ndarray  # E
    strengths: np.ndarray  # E, in 0..1


def find_superpixels(picture: np.ndarray) -> Superpixels:
    """A compact watershed of the colour gradient of a uint8 RGB picture."""
    lab: np.ndarray = cv2.cvtColor(picture.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    lab[..., 1:] *= CHROMA
    smooth = cv2.GaussianBlur(lab, (0, 0), 1)
    across, down = (cv2.Sobel(smooth, cv2.CV_32F, *axis, scale=0.5) for axis in ((1, 0), (0, 1)))
    gradient = np.sqrt((across**2 + down**2) @ np.ones(3, np.float32))
    labels = watershed(gradient, _markers(gradient), compactness=COMPACTNESS).astype(np.int32) - 1

    areas = np.bincount(labels.ravel()).astype(float)
    total = len(areas)
    colors = np.stack([np.bincount(labels.ravel(), part.ravel()) / areas for part in cv2.split(lab)], 1)
    frame = np.bincount(np.concatenate([*labels[[0, -1]], *labels.T[[0, -1]]]), minlength=total)

    keys, slopes = [], []
    for index, slope in (labels, gradient), (labels.T, gradient.T):
        apart = index[1:] != index[:-1]
        one, other = index[1:][apart], index[:-1][apart]
        keys.append(np.minimum(one, other) * total + np.maximum(one, other))
        slopes.append(np.maximum(slope[1:][apart], slope[:-1][apart]))
    unique, boundary, lengths = np.unique(np.concatenate(keys), return_inverse=True, return_counts=True)
    pairs = np.stack(np.divmod(unique, total))
    # Texture has a gradient without a step in mean colour, and shading has a step without a gradient.
    step = np.linalg.norm(colors[pairs[0]] - colors[pairs[1]], axis=1)
    contrast = np.sqrt(step * np.bincount(boundary, np.concatenate(slopes)) / lengths)
    return Superpixels(labels, areas, colors, frame, pairs, lengths, saturate(contrast, HALF_STRENGTH))


def merge(graph: Superpixels, tolerance: float) -> np.ndarray:
    """The region, numbered from 0, of each superpixel (Felzenszwalb and Huttenlocher, IJCV 2004).

    A region takes a neighbour over a boundary no stronger than its own strongest one, plus `tolerance`
    divided by its number of superpixels. So even surfaces give few regions, and varied ones many.
    """
    parents = list(range(len(graph.areas)))
    sizes, limits = [1] * len(parents), [tolerance] * len(parents)

    def root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    order = np.argsort(graph.strengths, kind="stable")
    for one, other, strength in zip(*graph.pairs[:, order].tolist(), graph.strengths[order], strict=True):
        one, other = root(one), root(other)
        if one != other and strength <= min(limits[one], limits[other]):
            parents[other] = one
            sizes[one] += sizes[other]
            limits[one] = strength + tolerance / sizes[one]
    return np.unique([root(node) for node in range(len(parents))], return_inverse=True)[1]


def saturate(distance: np.ndarray, half: float) -> np.ndarray:
    """Distances squeezed into 0..1, with `half` at 0.5."""
    return distance / (distance + half)


def _markers(gradient: np.ndarray) -> np.ndarray:
    """One numbered pixel in each cell of a grid, where the cell is flattest."""
    height, width = gradient.shape
    side = max(2, round((height * width / SUPERPIXELS) ** 0.5))
    rows, columns = -(-height // side), -(-width // side)
    padded = np.pad(gradient, ((0, -height % side), (0, -width % side)), constant_values=np.inf)
    cells = padded.reshape(rows, side, columns, side).swapaxes(1, 2).reshape(rows, columns, -1)
    y, x = np.divmod(cells.argmin(2), side)
    row, column = np.indices(y.shape)
    markers = np.zeros(gradient.shape, np.int32)
    markers[row * side + y, column * side + x] = row * columns + column + 1
    return markers
