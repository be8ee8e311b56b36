"""The pictures that training composites are made from, held on the training device."""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from matting_core.errors import InputError
from matting_core.media.color import to_depth
from matting_core.training.figures import INTRICATE, FigureGenerator, Mix

PICTURES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp"}
MOST_PHOTOS = 2000


class Material(NamedTuple):
    """Each is NxCxSxS, uint8."""

    photos: Tensor  # RGB
    figures: Tensor  # alpha, shade, dyed, tint
    cutouts: Tensor | None  # a studio's own: straight RGB and alpha


def load_material(
    photos: Path,
    data: Path | None,
    figures: int,
    size: int,
    seed: int,
    device: torch.device,
    mix: Mix = INTRICATE,
) -> Material:
    """Load the `photos` and the cut-outs in `data`, and draw `figures` subjects, all as squares of `size`
    pixels. It seeds `random` and torch."""
    random.seed(seed)
    torch.manual_seed(seed)

    def stack(pictures: list[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.stack(pictures)).to(device).permute(0, 3, 1, 2).contiguous()

    cutouts = None if data is None else stack(_cutouts(data, size, figures))
    with ThreadPoolExecutor() as pool:
        squares = [*pool.map(lambda path: _square(path, min(size, 512)), pictures_in(photos)[:MOST_PHOTOS])]
    generator = FigureGenerator(size, device)
    return Material(stack(squares), torch.stack([generator.figure(mix) for _ in range(figures)]), cutouts)


def pictures_in(folder: Path) -> list[Path]:
    found = sorted(p for p in folder.glob("*") if p.suffix.lower() in PICTURES and not p.name.startswith("."))
    if not found:
        raise InputError(f"no pictures in {folder}")
    return found


def read_picture(path: Path, flags: int) -> np.ndarray:
    picture = cv2.imdecode(np.fromfile(path, np.uint8), flags) if path.stat().st_size else None
    if picture is None:
        raise InputError(f"cannot read {path} as a picture")
    return picture


def _square(path: Path, size: int) -> np.ndarray:
    photo = read_picture(path, cv2.IMREAD_COLOR)[..., ::-1]
    side = min(photo.shape[:2])
    top, left = ((length - side) // 2 for length in photo.shape[:2])
    return cv2.resize(photo[top : top + side, left : left + side], (size, size), interpolation=cv2.INTER_AREA)


def _cutouts(folder: Path, size: int, count: int) -> list[np.ndarray]:
    """Squares around the edges of RGBA pictures in `folder`, or of pairs in its fg/ and alpha/."""
    paired = (folder / "fg").is_dir()
    paths = pictures_in(folder / "fg" if paired else folder)
    alphas = {path.stem: path for path in pictures_in(folder / "alpha")} if paired else {}
    squares = []
    for path in random.sample(paths, min(count, len(paths))):
        rgba = _paired(path, alphas) if paired else _transparent(path)
        rgba = np.pad(rgba, [(0, max(0, size - length)) for length in rgba.shape[:2]] + [(0, 0)], "symmetric")
        edges = np.argwhere(cv2.morphologyEx(rgba[..., 3], cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
        if not len(edges):
            raise InputError(f"the alpha of {path} is the same everywhere, so there is no edge to learn from")
        for _ in range(min(8, max(1, count // len(paths)))):
            top, left = np.clip(random.choice(edges) - size // 2, 0, np.array(rgba.shape[:2]) - size)
            squares.append(rgba[top : top + size, left : left + size].copy())
    return squares


def _transparent(path: Path) -> np.ndarray:
    picture = read_picture(path, cv2.IMREAD_UNCHANGED)
    if picture.shape[2:] != (4,):
        raise InputError(f"{path} has no alpha channel; give RGBA pictures, or the folders fg/ and alpha/")
    return cv2.cvtColor(to_depth(picture, np.uint8), cv2.COLOR_BGRA2RGBA)


def _paired(path: Path, alphas: dict[str, Path]) -> np.ndarray:
    if path.stem not in alphas:
        raise InputError(f"{path} has no picture of the same name in alpha/")
    rgb = read_picture(path, cv2.IMREAD_COLOR)[..., ::-1]
    alpha = read_picture(alphas[path.stem], cv2.IMREAD_GRAYSCALE)
    if rgb.shape[:2] != alpha.shape:
        sizes = " and ".join(f"{picture.shape[1]}x{picture.shape[0]}" for picture in (rgb, alpha))
        raise InputError(f"{path} and its alpha differ in size: {sizes}")
    return np.dstack([rgb, alpha])
