"""Hair and fur that grow from the outline of a photographed subject.

Layers are HxWx4 premultiplied float32. `scale` is how many pixels stand for one of the photograph's.
"""

import math

import cv2
import numpy as np

from matting_core.training.foregrounds import HAIR
from matting_core.training.stages.canvas import Canvas, soften

SEGMENTS, TONES = 8, 6


def strands(canvas: Canvas, layer: np.ndarray, scale: float) -> np.ndarray:
    """A layer to go before the subject: locks of hair or fur along part of its outline."""
    small = cv2.resize(layer, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    inside = (small[..., 3] > 0.9).view(np.uint8)
    rim = cv2.findNonZero(inside - cv2.erode(inside, np.ones((3, 3), np.uint8)))
    if rim is None or len(rim) < 12:
        return np.zeros_like(layer)
    rim, fur = rim.reshape(-1, 2), canvas.chance(0.35)
    centre = rim[int(len(rim) * canvas.uniform(0, 1) ** 3)]  # the top is likeliest
    rim = rim[np.hypot(*(rim - centre).T) < scale * canvas.log_uniform(8, 60 if fur else 30)]
    length = scale * (canvas.log_uniform(4, 14) if fur else canvas.log_uniform(10, 80))
    locks = min(260, round(len(rim) * canvas.log_uniform(*((1, 6) if fur else (0.2, 2.5)))) + 2)
    x, y = rim[canvas.random.integers(len(rim), size=locks)].T

    soft = cv2.blur(small[..., 3], (7, 7))
    outward = -(cv2.Sobel(soft, -1, 1, 0)[y, x] + 1j * cv2.Sobel(soft, -1, 0, 1)[y, x])
    outward = outward / (abs(outward) + 1e-6)
    flow = outward * (1 + 1j * canvas.normal(1.5)) + 1j * canvas.uniform(0, 0 if fur else 2)
    along = np.linspace(0, 1, SEGMENTS)
    turns = canvas.random.normal(0, canvas.log_uniform(0.05, 0.7), (locks, SEGMENTS)).cumsum(1)
    steps = np.exp(1j * (np.angle(flow)[:, None] + turns + canvas.normal(0.8) * along))
    steps *= length / SEGMENTS * canvas.random.uniform(0.3, 1, (locks, 1))
    guides = (
        (4 * (x + 1j * y) + 2 + 2j - scale * canvas.uniform(0, 3) * outward)[:, None]
        + steps.cumsum(1)
        - steps
    )

    each = min(round(canvas.log_uniform(1, 16)), 1 + 600 // locks)
    spread = canvas.random.normal(0, scale * canvas.log_uniform(0.6, 3), (2, locks * each, 2)) @ (1, 1j)
    curves = guides.repeat(each, 0) + spread[0, :, None] + spread[1, :, None] * along
    points = (16 * np.dstack([curves.real, curves.imag])).astype(np.int32)

    # Strands are drawn as cover and shade, and take the colour of their roots or else of some hair.
    drawn = np.zeros((*layer.shape[:2], 3), np.uint8)
    contrast, width = canvas.log_uniform(0.05, 0.4), 1 + (scale > 2 and canvas.chance(0.3))
    for group in np.array_split(canvas.random.permutation(points), TONES):
        shade = min(255, 110 * np.exp(canvas.normal(contrast)))
        cv2.polylines(drawn, list(group), False, (255, shade, 0), width, cv2.LINE_AA, 4)
    cover, shaded, _ = cv2.split(cv2.GaussianBlur(drawn, (3, 3), canvas.uniform(0.3, 0.8)).astype(np.float32))
    opacity = 1 - np.exp(-cover * np.float32(canvas.log_uniform(0.12, 1.2) * scale / 255))
    spread_out = cv2.blur(cv2.blur(small, (9, 9)), (9, 9)) + np.float32(1e-4) * small[y, x].mean(0)
    colour = cv2.resize(spread_out / spread_out[..., 3:], layer.shape[1::-1])
    if not fur and canvas.chance(0.4):
        colour[..., :3] = canvas.random.choice(HAIR)
    tone = (opacity * shaded / (cover + 1) * np.float32(255 / 110)).clip(0, opacity * 2)
    return colour * cv2.merge([tone, tone, tone, opacity])


def wisps(canvas: Canvas, layer: np.ndarray, scale: float) -> np.ndarray:
    """A layer to go behind the subject: the top of it, enlarged and thinned into streaks, as loose hair is.
    It keeps the photograph's texture, so that a real texture does not always mean a hard edge."""
    inside = (cv2.extractChannel(layer, 3) > 0.5).view(np.uint8)
    if (places := cv2.findNonZero(inside)) is None or inside.all():
        return np.zeros_like(layer)
    reach, places = scale * canvas.log_uniform(45, 130), places.reshape(-1, 2)
    top = places[int(len(places) * canvas.uniform(0, 0.6) ** 3)]
    centre = places[np.hypot(*(places - top).T) < 0.7 * reach].mean(0)
    growth = np.exp(canvas.random.uniform((0.2, 0.05), (0.8, 0.3)))
    enlarged = cv2.warpAffine(layer, np.c_[np.diag(growth), centre * (1 - growth)], inside.shape[::-1])
    x, y = (canvas.x + 1) * (canvas.width / 2), (canvas.y + 1) * (canvas.height / 2)
    near = (3 - 2.5 * np.hypot(x - float(centre[0]), y - float(centre[1])) / reach).clip(0, 1)
    away = cv2.distanceTransform(1 - inside, cv2.DIST_L2, 3)
    rim = cv2.distanceTransform((enlarged[..., 3] > 0.5).view(np.uint8), cv2.DIST_L2, 3).clip(0, 999)

    # Streaks follow the outline, or hang down.
    follow, angle = canvas.uniform(0, 1), canvas.normal(0.3)
    across = follow * soften(away, 2 * scale) + (1 - follow) * (x * math.cos(angle) + y * math.sin(angle))
    across += scale * canvas.log_uniform(0.5, 4) * canvas.noise(scale * canvas.log_uniform(12, 50))
    along = x * math.sin(angle) - y * math.cos(angle)
    fine, locks = (
        cv2.remap(
            canvas.random.standard_normal((32, 128), np.float32),
            across / period,
            along / (scale * canvas.log_uniform(12, 60)),
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_WRAP,
        )
        for period in (canvas.log_uniform(1, 2.5), scale * canvas.log_uniform(2, 7))
    )
    density = canvas.log_uniform(1, 5) * near * (rim / (rim + away + 1e-3)) ** canvas.uniform(0.6, 1.6)
    streaks = (
        canvas.uniform(0.2, 0.9) * fine + canvas.uniform(0.2, 1) * locks + 0.5 * canvas.noise(30 * scale)
    )
    opacity = 1 - np.exp(-density * np.exp(streaks))
    tone = opacity * (
        canvas.log_uniform(0.85, 1.3) + canvas.uniform(0, 0.2) * fine + canvas.normal(0.1) * locks
    )
    if canvas.chance(0.65):  # or faces and lettering would mostly show twice
        cover = cv2.merge([enlarged[..., 3]] * 4)
        blurred = soften(layer, scale * canvas.log_uniform(5, 14)) + np.float32(1e-3) * enlarged + 1e-9
        enlarged = blurred / cv2.merge([blurred[..., 3]] * 4) * cover
    return enlarged * cv2.merge([tone, tone, tone, opacity])
