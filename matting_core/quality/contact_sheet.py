"""Contact sheets: rows of source, trimap, alpha and composite."""

from collections.abc import Sequence

import cv2
import numpy as np

PANELS = ("source", "trimap", "alpha", "composite")
PANEL_SIDE = 320


def contact_row(panels: Sequence[np.ndarray], aspect: float) -> bytes:
    """One frame's uint8 panels side by side as a JPEG. `aspect` is the displayed width over the height."""
    size = max(round(PANEL_SIDE * min(aspect, 1)), 1), max(round(PANEL_SIDE / max(aspect, 1)), 1)
    small = [cv2.resize(panel, size, interpolation=cv2.INTER_AREA) for panel in panels]
    order = {2: cv2.COLOR_GRAY2BGR, 3: cv2.COLOR_RGB2BGR}
    return _encode(np.hstack([cv2.cvtColor(panel, order[panel.ndim]) for panel in small]), 88)


def contact_sheet(rows: Sequence[tuple[str, bytes]]) -> bytes:
    """Rows stacked under their captions and the panels' names, as a JPEG."""
    pictures = [(caption, _decode(row)) for caption, row in rows]
    width = pictures[0][1].shape[1]
    parts = [np.hstack([_caption(name, width // len(PANELS)) for name in PANELS])]
    for caption, picture in pictures:
        parts += [_caption(caption, width), picture]
    return _encode(np.vstack(parts), 85)


def thumbnail(row: bytes) -> bytes:
    """A row at half its size, light enough to keep in a manifest."""
    picture = _decode(row)
    size = (picture.shape[1] + 1) // 2, (picture.shape[0] + 1) // 2
    return _encode(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), 75)


def _caption(text: str, width: int) -> np.ndarray:
    strip = np.full((32, width, 3), 32, np.uint8)
    cv2.putText(strip, text, (6, 23), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (235, 235, 235), 1, cv2.LINE_AA)
    return strip


def _encode(picture: np.ndarray, quality: int) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _decode(jpeg: bytes) -> np.ndarray:
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert picture is not None
    return picture
