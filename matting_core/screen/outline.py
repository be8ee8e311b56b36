"""Where a screen ends, so that the walls and ceiling beyond it can go with it.

Dropping part of the subject is far worse than keeping a wall, so an edge needs evidence: a ceiling spans
the whole frame and a wall begins at a long straight line, which a person at the frame's side does not make.
Nothing but a letterbox is cut below the screen, where feet and desks are.
"""

import cv2
import numpy as np

Outline = tuple[
    tuple[float, float], ...
]  # a polygon in fractions of width and height; empty if nothing is cut
HEM = 1.5  # thumbnail pixels inside an edge that go too, with the seams and tape on them


def find_outline(screen: np.ndarray, picture: tuple[slice, slice]) -> Outline:
    """`screen` marks, on a thumbnail, wherever the screen was seen. Bars lie outside `picture`."""
    inside = np.zeros_like(screen)
    inside[picture] = _within_walls(_large_parts(screen[picture]))
    if inside.all() or not inside.any():
        return ()
    contours, _ = cv2.findContours(inside.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = cv2.approxPolyDP(max(contours, key=cv2.contourArea), 0.8, True)[:, 0]
    return tuple(
        (round(x, 4), round(y, 4)) for x, y in (corners / (np.array(screen.shape[::-1]) - 1)).tolist()
    )


def draw_outline(outline: Outline, height: int, width: int) -> np.ndarray:
    """True inside."""
    corners = np.rint(np.array(outline) * (width - 1, height - 1)).astype(np.int32)
    return cv2.fillPoly(np.zeros((height, width), np.uint8), [corners], (1,)) > 0


def outline_fits(outline: Outline, screen: np.ndarray) -> bool:
    """Whether the screen in this frame still ends at `outline`: it runs along it, and not beyond."""
    inside, brush = draw_outline(outline, *screen.shape).astype(np.uint8), np.ones((7, 7), np.uint8)
    rim = inside > cv2.erode(inside, brush)
    beyond = _large_parts(screen) & (cv2.dilate(inside, brush) == 0)
    return bool(beyond.mean() < 0.01 and rim.any() and screen[rim].mean() > 0.4)


def _within_walls(screen: np.ndarray) -> np.ndarray:
    inside = np.ones_like(screen)
    if not screen.any():
        return inside
    ceiling = _ceiling(screen)
    if ceiling is not None:
        inside &= np.arange(len(screen))[:, None] >= ceiling + HEM
    for side in (np.s_[:, :], np.s_[:, ::-1]):
        wall = _wall(screen[side], under_ceiling=ceiling is not None)
        if wall is not None:
            inside[side] &= np.arange(screen.shape[1]) >= wall[:, None] + HEM
    return inside


def _large_parts(screen: np.ndarray) -> np.ndarray:
    """Without the specks and streaks where a wall catches the screen's light."""
    opened = cv2.morphologyEx(screen.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    labels = cv2.connectedComponents(opened, connectivity=4)[1]
    broad = cv2.erode(opened, np.ones((9, 9), np.uint8), borderValue=(0,)) > 0
    return np.isin(labels, np.unique(labels[broad]))


def _ceiling(screen: np.ndarray) -> np.ndarray | None:
    """The row of the screen's top in each column, carried across heads and stands that hide it."""
    height, width = screen.shape
    seen = np.flatnonzero(screen.any(0))
    tops = np.interp(np.arange(width), seen, screen.argmax(0)[seen]).astype(np.float32)
    if (tops[seen] == 0).mean() > 0.15:
        return None
    bridged = cv2.morphologyEx(tops[None], cv2.MORPH_OPEN, np.ones((1, width // 3 | 1), np.uint8))[0]
    followed = np.abs(tops - bridged)[seen] < 0.03 * height
    sagging = tops - bridged < 0.06 * height  # a slack cloth or a studio's far corner, not a head
    return np.where(sagging, tops, bridged) if followed.mean() > 0.45 else None


def _wall(screen: np.ndarray, under_ceiling: bool) -> np.ndarray | None:
    """The column of the screen's left edge in each row."""
    height, width = screen.shape
    rows = np.flatnonzero(screen.any(1))
    lefts = screen.argmax(1)[rows]
    if (lefts == 0).mean() > 0.1:
        return None
    # Of the near-upright lines with no screen to their left, take the one that the screen follows furthest.
    slopes = np.linspace(-0.25, 0.25, 51)[:, None]
    offsets = lefts - slopes * rows
    starts = np.quantile(offsets, 0.04, axis=1, keepdims=True)
    support = (np.abs(offsets - starts) <= 1.2).sum(1)
    best = int(support.argmax())
    if (
        support[best] < (0.25 * len(rows) if under_ceiling else 0.6 * height)
        or starts[best, 0] > 0.45 * width
    ):
        return None
    return starts[best] + 1 + slopes[best] * np.arange(height)
