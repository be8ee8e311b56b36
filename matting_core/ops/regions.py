"""Measures of regions in small pictures. A region is an HxW array, bool or in 0..1."""

import cv2
import numpy as np

Position = tuple[float, float]  # x and y, in fractions of the picture
Crop = tuple[slice, ...]
SMALLEST = 0.002  # of the frame: a lesser region is no object
LEVELS = 7  # of each primary, in a colour histogram


def iou(one: np.ndarray, other: np.ndarray) -> float:
    """Intersection over union."""
    return float(np.minimum(one, other).sum() / max(np.maximum(one, other).sum(), 1e-6))


def share_within(region: np.ndarray, other: np.ndarray) -> float:
    """The share of `region` that lies in `other`."""
    return float(np.minimum(region, other).sum() / max(region.sum(), 1e-6))


def components(region: np.ndarray, least: float) -> list[np.ndarray]:
    """The connected parts that cover at least this share of the picture, the largest first."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(region.astype(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    return [labels == i + 1 for i in np.argsort(-areas, kind="stable") if areas[i] >= least * region.size]


def joined_to(region: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The connected parts of a bool region that have a seed in them."""
    count, labels = cv2.connectedComponents(region.astype(np.uint8))
    numbers = labels.astype(np.intp)
    return (np.bincount(numbers[seeds & region], minlength=count) > 0).take(numbers)


def components_outside(region: np.ndarray, known: np.ndarray, least: float) -> list[np.ndarray]:
    """The connected parts of `region` that are left without `known` and the slivers along its edge."""
    return components(dilated(~dilated(~region | dilated(known, 1), 2), 2), least)


def dilated(region: np.ndarray, pixels: int) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * pixels + 1,) * 2)
    return cv2.dilate(region.astype(np.uint8), disc) > 0


def convex_hull(region: np.ndarray) -> np.ndarray:
    hull, points = np.zeros(region.shape, np.uint8), cv2.findNonZero(region.astype(np.uint8))
    return (hull if points is None else cv2.fillConvexPoly(hull, cv2.convexHull(points), (1,))) > 0


def distance_to(region: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~region).astype(np.uint8), cv2.DIST_L2, 3).clip(max=sum(region.shape))


def corners(region: np.ndarray) -> tuple[Position, Position]:
    """The top left and bottom right corners of a region's bounding box."""
    left, top, width, height = cv2.boundingRect(region.astype(np.uint8))
    rows, columns = region.shape
    return (left / columns, top / rows), ((left + width) / columns, (top + height) / rows)


def innermost_point(region: np.ndarray) -> Position:
    """The position in a region that is furthest from its edge."""
    return spread_points(region, 1)[0]


def spread_points(region: np.ndarray, count: int) -> list[Position]:
    """Positions that lie deep in a region and far from each other, the deepest first."""
    depth, (height, width) = distance_to(~np.pad(region, 1))[1:-1, 1:-1], region.shape
    chosen, points = np.zeros_like(region), []
    for _ in range(count):
        row, column = divmod(int((depth * distance_to(chosen) ** 2).argmax()), width)
        chosen[row, column] = True
        points.append(((column + 0.5) / width, (row + 0.5) / height))
    return points


def covers(region: np.ndarray, place: Position) -> bool:
    return bool(region[int(place[1] * region.shape[0]), int(place[0] * region.shape[1])])


def colour_histogram(picture: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The square root of the region's normalised histogram. The dot product of two is their Bhattacharyya
    coefficient: 1 for the same colours, 0 for none in common."""
    counts = np.bincount(colour_bins(picture, LEVELS).ravel(), region.ravel(), LEVELS**3).astype(float)
    return np.sqrt(counts / max(counts.sum(), 1e-6))


def colour_bins(pictures: np.ndarray, levels: int) -> np.ndarray:
    """One of `levels`³ numbers for each uint8 RGB pixel."""
    red, green, blue = np.moveaxis((pictures.astype(np.uint16) * levels) >> 8, -1, 0)
    return (red * levels + green) * levels + blue


def around(mask: np.ndarray, margin: int, snap: int) -> Crop:
    """The rows and columns in which a mask is not 0, with a margin, out to multiples of `snap`."""
    left, top, width, height = cv2.boundingRect(mask if mask.dtype == np.uint8 else (mask > 0).view(np.uint8))
    spans = (top - margin, top + height + margin), (left - margin, left + width + margin)
    return tuple(slice(max(0, start) // snap * snap, -(-stop // snap) * snap) for start, stop in spans)
