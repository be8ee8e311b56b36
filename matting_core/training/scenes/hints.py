"""What the network is told of a subject: a mask that errs as a tracker's does, and sometimes a trimap."""

import cv2
import numpy as np

from matting_core.ops.regions import dilated
from matting_core.training.stages.canvas import Canvas, soften


def spoilt_mask(canvas: Canvas, cover: np.ndarray) -> np.ndarray:
    """HxW in -1..1, from the true cover of each cell: coarse, out of place, with parts added and missing."""
    grain = canvas.log_uniform(0.8, 4)
    if canvas.chance(0.4):  # as a painted mask is, or a tracker's that is sure of itself even in hair
        cover = (soften(cover, 1.5) > canvas.uniform(0.25, 0.55)).astype(np.float32)
    slip = canvas.log_uniform(0.3, 1.5) * grain**0.5 * (2.5 if canvas.chance(0.15) else 1)
    places = (
        (axis + 1) * ((length - 1) / 2)
        + slip * (0.6 * canvas.noise(25) + 0.4 * canvas.noise(7) + canvas.normal(0.4))
        for axis, length in ((canvas.x, canvas.width), (canvas.y, canvas.height))
    )
    cover = soften(cv2.remap(cover, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), grain)  # type: ignore[call-overload]
    level = np.clip(0.45 + canvas.normal(0.08) + 0.06 * canvas.noise(20), 0.15, 0.85)
    logits = (cover - level) * canvas.log_uniform(6, 24)
    if canvas.chance(0.15):  # a hand, a foot or a tail is missing
        logits = np.minimum(logits, 10 - canvas.uniform(12, 19) * _extremity(canvas, cover > 0.25))
    edge = np.argwhere(abs(cover - 0.5) < 0.3)
    for _ in canvas.count(1, 3) if len(edge) and canvas.chance(0.4) else ():
        centre = edge[canvas.random.integers(len(edge)), ::-1] + canvas.random.normal(0, 4, 2)
        axes = int(canvas.log_uniform(2, 16)), int(canvas.log_uniform(2, 9))
        corners = cv2.ellipse2Poly(
            centre.astype(int).tolist(), axes, round(canvas.uniform(0, 180)), 0, 360, 30
        )
        # A tracker is seldom sure where it is wrong.
        wrong = canvas.random.choice([-1, -1, 1]).item() * canvas.log_uniform(0.3, 2.5) + 0.5 * canvas.noise(
            5
        )
        logits += (wrong - logits) * soften(canvas.polygon(corners), 1)
    return np.tanh(_less_sure(canvas, logits) / 2 if canvas.chance(0.6) else logits / 2)


def _less_sure(canvas: Canvas, logits: np.ndarray) -> np.ndarray:
    """A tracker also wavers where it is right, and all but loses a badge, a belt or a seam."""
    most = canvas.log_uniform(1.2, 6) * np.exp(0.5 * canvas.noise(canvas.log_uniform(3, 30)))
    paths = [
        canvas.place() + canvas.random.normal(0, canvas.log_uniform(1, 15), (3, 2))
        for _ in canvas.count(1, 3)
    ]
    seams = soften(canvas.lines(paths, canvas.log_uniform(1, 6)), 1)
    return np.minimum(logits, most + seams * (canvas.uniform(-1.2, 1) - most))


def _extremity(canvas: Canvas, inside: np.ndarray) -> np.ndarray:
    """HxW cover of the end of one thin part of a region, if it has any."""
    reach = round(canvas.uniform(3, 7))
    thin = np.argwhere(inside & ~dilated(~dilated(~inside, reach), reach + 2))
    if not len(thin):
        return np.zeros(inside.shape, np.float32)
    disc, centre = np.zeros(inside.shape[:2], np.float32), thin[canvas.random.integers(len(thin)), ::-1]
    cv2.circle(disc, centre.tolist(), round(canvas.uniform(4, 13)), (1,), -1)
    return soften(disc * ~dilated(~dilated(~inside, reach), reach), 1)


def painted_trimap(canvas: Canvas, alpha: np.ndarray) -> np.ndarray:
    """-1, 0 or 1 on the canvas's cells, for an alpha of any size: a band of uneven width around all that is
    not plainly solid or empty."""
    size, width = (canvas.width, canvas.height), canvas.log_uniform(0.7, 9)
    sides = (
        cv2.resize(side.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        for side in (alpha < 0.03, alpha > 0.97)
    )
    empty, solid = (
        cv2.distanceTransform((side > 0.999).view(np.uint8), cv2.DIST_L2, 3)
        > width * np.exp(0.5 * canvas.noise(30))
        for side in sides
    )
    return solid.astype(np.float32) - empty
