"""What a camera does to a scene. Pictures are float32 in 0..1, and `cell` is a cell's side in pixels."""

import math

import cv2
import numpy as np

from matting_core.training.stages.canvas import Canvas, soften


def motion_kernel(canvas: Canvas, cell: int, most: float) -> np.ndarray:
    """A kernel of motion blur, up to `most` cells long."""
    reach, angle = canvas.log_uniform(0.7, most) * cell / 2, canvas.uniform(0, math.pi)
    half = math.ceil(reach)
    end = np.round(reach * np.array([math.cos(angle), math.sin(angle)])).astype(int)
    kernel = cv2.line(
        np.zeros((2 * half + 1,) * 2, np.float32), (half - end).tolist(), (half + end).tolist(), (1,)
    )
    return kernel / kernel.sum()


def random_grade(canvas: Canvas) -> np.ndarray:
    """A 3x4 affine map of RGB that changes exposure, white balance, saturation and black."""
    grade = np.eye(3, 4)
    saturation = canvas.uniform(0, 0.7) if canvas.chance(0.12) else canvas.uniform(0.8, 1.2)
    exposure = canvas.log_uniform(0.25, 0.8) if canvas.chance(0.1) else canvas.uniform(0.8, 1.05)
    tint = canvas.tint(0.2 if canvas.chance(0.2) else 0.04)
    grade[:, :3] = (saturation * np.eye(3) + (1 - saturation) / 3) * exposure * (tint / tint.max())[:, None]
    grade[:, 3] = canvas.chance(0.2) * canvas.uniform(0, 0.15)
    return grade


def recorded(canvas: Canvas, picture: np.ndarray) -> np.ndarray:
    """With a camera's sharpening and noise, and compressed."""
    pixels = cv2.convertScaleAbs(cv2.max(picture, np.zeros_like(picture)), alpha=255)
    if canvas.chance(0.3):
        amount = canvas.uniform(0.2, 1)
        pixels = cv2.addWeighted(pixels, 1 + amount, soften(pixels, canvas.uniform(0.7, 1.5)), -amount, 0)
    noise, amount = (
        np.asarray(canvas.random.integers(256, size=pixels.shape, dtype=np.uint8)),
        canvas.log_uniform(0.005, 0.08),
    )
    pixels = cv2.addWeighted(pixels, 1, noise, amount, -127.5 * amount)
    if canvas.chance(0.85):
        coded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, round(canvas.uniform(55, 98))])[1]
        pixels = np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR))
    return pixels * np.float32(1 / 255)
