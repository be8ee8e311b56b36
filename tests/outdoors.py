"""Small clips with no screen: patterned balls that roll over rough ground, with known masks."""

import cv2
import numpy as np

from matting_core import matte_video
from tests.footage import encode

SIZE = (144, 256)
RADIUS = 26
RED, BLUE = ((215, 40, 35), (245, 150, 40)), ((30, 70, 215), (150, 200, 250))


def ground(seed=0):
    rng = np.random.default_rng(seed)
    tint = rng.uniform(70, 150) * rng.uniform(0.9, 1.1, 3)
    layers = [cv2.resize(rng.normal(size=(SIZE[0] // s, SIZE[1] // s)), SIZE[::-1]) for s in (2, 6, 18)]
    return (tint + 14 * sum(layers)[..., None]).clip(0, 255).astype(np.uint8)


def disc(centre):
    rows, columns = np.indices(SIZE)
    return np.hypot(columns - centre[0], rows - centre[1]) < RADIUS


def scene(*balls, seed=0):
    """Each ball is its colours and its centre."""
    frame, (rows, columns) = ground(seed), np.indices(SIZE)
    for colours, (x, y) in balls:
        stripes = np.array(colours)[((columns - x + (rows - y) // 2) // 9 % 3 == 0).astype(int)]
        shade = 1.05 - 0.35 * np.hypot(columns - x + 9, rows - y + 9)[..., None] / RADIUS / 1.5
        frame[disc((x, y))] = (stripes * shade).clip(0, 255)[disc((x, y))]
    return frame


def film(path, frames):
    return encode(path, frames, options={"crf": "12"})


def masks(path, **options):
    return np.array([matte.alpha > 0.5 for matte in matte_video(path, **options)])


def overlaps(found, true):
    return (found & true).sum((-2, -1)) / np.maximum((found | true).sum((-2, -1)), 1)
