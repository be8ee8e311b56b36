"""A shot's numbered candidates as one picture, under the frame with a grid to read hints from."""

from collections.abc import Sequence

import cv2
import numpy as np

from matting_core.ops.masks import to_cover

WIDTH, TALLEST, GAP = 960, 720, 6
PAPER, INK, CHOSEN = (24, 24, 24), (255, 255, 255), (255, 200, 0)


def draw_sheet(
    picture: np.ndarray, frame: int, masks: Sequence[np.ndarray], chosen: Sequence[int], size: tuple[int, int]
) -> bytes:
    """A JPEG. `size` is the footage's displayed width and height, and `chosen` counts from 1."""
    scale = min(WIDTH / size[0], TALLEST / size[1])
    shown = [max(8, round(scale * length)) for length in size]
    large = cv2.resize(picture, shown, interpolation=cv2.INTER_CUBIC)
    small = cv2.resize(large, [length // 3 for length in large.shape[1::-1]], interpolation=cv2.INTER_AREA)
    cards = [_card(small, mask, number, number in chosen) for number, mask in enumerate(masks, 1)]
    across = min(WIDTH // max(small.shape[1], 100), 9)
    title = np.full((30, WIDTH, 3), PAPER, np.uint8)
    usage = f"frame {frame}: --subject {frame}:N, --point {frame}:X,Y, --box {frame}:X0,Y0,X1,Y1"
    _write(title, usage, (4, 21), 0.55)
    rows = [title, _with_grid(large, size)]
    rows += [np.hstack(cards[i : i + across]) for i in range(0, len(cards), across)]
    width = max(row.shape[1] for row in rows)
    sheet = np.vstack([_framed(row, width - row.shape[1], GAP) for row in rows])
    return cv2.imencode(".jpg", sheet[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def _with_grid(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    step = next(s * 10**power for power in range(6) for s in (1, 2, 5) if 12 * s * 10**power >= max(size))
    height, width = picture.shape[:2]
    columns = [(x, x * width // size[0]) for x in range(step, size[0], step)]
    rows = [(y, y * height // size[1]) for y in range(step, size[1], step)]
    lines = np.zeros((height, width), bool)
    lines[:, [at for _, at in columns]] = lines[[at for _, at in rows]] = True
    picture = picture.copy()
    picture[lines] = np.where(picture[lines].mean(1, keepdims=True) > 150, 60, 220)
    for x, at in columns:
        _write(picture, str(x), (at + 3, 15), 0.45)
    for y, at in rows:
        _write(picture, str(y), (3, at - 4), 0.45)
    return picture


def _card(picture: np.ndarray, mask: np.ndarray, number: int, chosen: bool) -> np.ndarray:
    cover, colour = cv2.resize(to_cover(mask), picture.shape[1::-1]), CHOSEN if chosen else INK
    card = (picture * (0.3 + 0.7 * cover[..., None])).astype(np.uint8)
    outlines, _ = cv2.findContours((cover > 0.5).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    cv2.drawContours(card, outlines, -1, colour, 1, cv2.LINE_AA)
    card = _framed(card, max(0, 100 - card.shape[1]), max(0, 32 - len(card)))
    cv2.rectangle(card, (0, 0), (card.shape[1] - 1, len(card) - 1), CHOSEN if chosen else PAPER, 3)
    _write(card, f"{number} kept" if chosen else str(number), (7, 25), 0.75, colour)
    return card


def _framed(picture: np.ndarray, right: int, below: int) -> np.ndarray:
    return cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_CONSTANT, value=PAPER)


def _write(
    picture: np.ndarray, text: str, at: tuple[int, int], size: float, colour: tuple[int, int, int] = INK
) -> None:
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    cv2.rectangle(picture, (at[0] - 2, at[1] - height), (at[0] + width + 2, at[1] + below), PAPER, cv2.FILLED)
    cv2.putText(picture, text, at, cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)
