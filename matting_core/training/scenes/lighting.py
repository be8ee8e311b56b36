"""What makes a subject hard to tell from what is behind it. Subjects are premultiplied RGBA layers."""

import cv2
import numpy as np

from matting_core.training.stages.canvas import Canvas, lit, soften


def in_same_light(canvas: Canvas, behind: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """Subject and background often share a light, which brings their colours together."""
    if not canvas.chance(0.3):
        return behind
    *total, cover = cv2.mean(subject)
    gain = (np.divide(total, cover + 1e-4) + 0.03) / (np.array(cv2.mean(behind)[:3]) + 0.03)
    return cv2.transform(behind, np.diag(gain ** canvas.uniform(0.3, 0.9))).clip(0, 1)


def in_shadow(canvas: Canvas, cell: int, behind: np.ndarray, subject: np.ndarray) -> np.ndarray:
    alpha = cv2.extractChannel(subject, 3)
    cast = canvas.moved(alpha, canvas.normal(8 * cell), canvas.normal(4 * cell))
    return lit(behind, 1 - canvas.uniform(0.2, 0.85) * soften(cast, cell * canvas.log_uniform(0.5, 6)))


def camouflaged(canvas: Canvas, cell: int, subject: np.ndarray, behind: np.ndarray) -> np.ndarray:
    """With patches that are nearly the colour of the background, so that the mask has to be trusted."""
    alpha = cv2.extractChannel(subject, 3)
    like = cv2.merge([lit(soften(behind, cell * canvas.log_uniform(0.5, 5)), alpha), alpha])
    share = (3 * canvas.noise(cell * canvas.log_uniform(15, 50))).clip(0, canvas.uniform(0.7, 0.97))
    return cv2.blendLinear(subject, like, 1 - share, share)
