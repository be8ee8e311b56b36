"""Draw a short green-screen clip, with hair and sound, and a background to put behind it."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from matting_core.media.color import to_depth
from matting_core.media.sample import SAMPLE_RATE, write_sample

WIDTH, HEIGHT, RATE, FRAMES = 960, 540, 24, 48
_SPILL = np.array((-0.05, 0.15, -0.02), np.float32)
_SKIN, _HAIR, _SHIRT = (226, 172, 140), (214, 168, 96), (178, 52, 58)


def draw_demo(folder: Path) -> tuple[Path, Path]:
    """Write the clip and the background into `folder`, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    clip, background = folder / "demo.mp4", folder / "sunset.png"
    background.write_bytes(cv2.imencode(".png", _sunset()[..., ::-1])[1].tobytes())
    write_sample(clip, _frames(), RATE, _tune())
    return clip, background


def _frames() -> Iterator[np.ndarray]:
    screen, noise = _screen(), np.random.default_rng(0)
    for index in range(FRAMES):
        figure = _figure(2 * np.pi * index / FRAMES)
        alpha = figure[..., 3:]
        spill = alpha * (1 - cv2.blur(alpha, (15, 15))[..., None]) * _SPILL
        grain = 0.006 * noise.standard_normal((HEIGHT, WIDTH, 1), np.float32)
        yield to_depth(figure[..., :3] + spill + (1 - alpha) * screen + grain, np.uint8)


def _screen() -> np.ndarray:
    """Green cloth, creased and lit from the middle."""
    y, x = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    light = 1 - 0.2 * x**2 - 0.1 * y**2 + 0.025 * np.sin(19 * x + 2 * np.sin(3 * y))
    return (light[..., None] * (0.16, 0.70, 0.28)).astype(np.float32)


def _figure(phase: float) -> np.ndarray:
    """Premultiplied RGBA of someone swaying in the wind, drawn at twice the size so that hairs are fine."""
    canvas = np.zeros((2 * HEIGHT, 2 * WIDTH, 4), np.uint8)
    x, y = WIDTH + 70 * np.sin(phase), 430.0

    def oval(
        dx: float, dy: float, axes: tuple[int, int], color: tuple[int, int, int], arc: int = 360
    ) -> None:
        centre = round(16 * (x + dx)), round(16 * (y + dy))
        cv2.ellipse(
            canvas, centre, (16 * axes[0], 16 * axes[1]), 0, 0, arc, (*color, 255), -1, cv2.LINE_AA, 4
        )

    def hair(count: int, spread: float, root: float, longest: float) -> None:
        along = np.linspace(0, 1, 12)
        angle, length, stray = random.uniform((-1, 0.35, -20), (1, 1, 70), (count, 3)).T[..., None]
        angle, length = spread * angle, longest * length * along
        wind = (55 * np.sin(2 * phase - 3 * along + angle) + stray) * (length / longest) ** 2
        xs = x + np.sin(angle) * (0.75 * root + 0.6 * length) + wind
        ys = y - np.cos(angle) * (root + 0.6 * length) + 0.55 * length * along
        for shade, strands in enumerate(np.split(np.rint(16 * np.dstack([xs, ys])).astype(np.int32), 20)):
            color = np.multiply(_HAIR, 0.6 + shade % 5 / 8).tolist()
            cv2.polylines(canvas, list(strands), False, (*color, 255), 1, cv2.LINE_AA, 4)

    random = np.random.default_rng(1)
    hair(1200, 1.9, 165, 380)
    oval(0, 640, (340, 410), _SHIRT)
    oval(0, 190, (58, 100), (204, 150, 120))
    oval(0, 0, (140, 178), _SKIN)
    for side in (-54, 54):
        oval(side, -10, (22, 12), (245, 242, 238))
        oval(side, -10, (11, 12), (70, 48, 36))
    oval(0, 78, (48, 24), (160, 70, 72), 180)
    oval(0, -140, (105, 48), (170, 130, 72))
    hair(900, 1.3, 135, 170)
    return cv2.resize(canvas, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def _sunset() -> np.ndarray:
    y, x = np.mgrid[0 : 1 : HEIGHT * 1j, 0 : 1 : WIDTH * 1j]
    sky = np.stack(
        [np.interp(y, (0, 0.4, 0.7), c) for c in ((40, 170, 255), (50, 100, 190), (120, 140, 110))], -1
    )
    sky += 130 * np.exp(-(((x - 0.8) * 16) ** 2 + ((y - 0.58) * 9) ** 2))[..., None]
    for level, color in ((0.68, (96, 70, 110)), (0.78, (58, 46, 84)), (0.9, (28, 26, 52))):
        ridge = level + 0.04 * np.sin(7 * x + 40 * level) + 0.012 * np.sin(23 * x + 9 * level)
        sky += np.clip((y - ridge) * HEIGHT, 0, 1)[..., None] * (color - sky)
    return sky.clip(0, 255).astype(np.uint8)


def _tune() -> np.ndarray:
    """Four plucked notes."""
    time = np.arange(SAMPLE_RATE * FRAMES // RATE // 4) / SAMPLE_RATE
    notes = [0.3 * np.exp(-7 * time) * np.sin(2 * np.pi * pitch * time) for pitch in (262, 330, 392, 523)]
    return np.concatenate(notes)
