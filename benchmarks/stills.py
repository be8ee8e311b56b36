"""Matting with a trimap: with and without refinement, beside pymatting, and as the trimap widens.

    python -m benchmarks.stills FOLDER

FOLDER holds image/, trimap/ and alpha/ with pictures of the same names. Needs pymatting.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, geometric_mean

import cv2
import numpy as np
import pymatting

from benchmarks.metrics import errors
from matting_core.matte.engine import MattingEngine

WIDTHS = (1, 4, 7, 10, 13, 16, 19)


def widened(truth: np.ndarray, width: int) -> np.ndarray:
    """The tightest trimap of a uint8 alpha, with its unknown part grown by `width` pixels."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * width + 1,) * 2)
    return np.select([cv2.dilate(truth, disc) == 0, cv2.erode(truth, disc) == 255], [0, 255], 128).astype(
        np.uint8
    )


def main(folder: Path) -> None:
    engine = MattingEngine(quality="best")
    methods: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
        "Matteflow": lambda rgb, trimap: engine.trimap.matte(rgb, trimap).alpha.cpu().numpy() / 255,
        "without refinement": lambda rgb, trimap: (
            engine.trimap.solve(rgb, trimap, refine=False).alpha.cpu().numpy() / 255
        ),
        "closed-form": lambda rgb, trimap: pymatting.estimate_alpha_cf(rgb / 255, trimap / 255),
        "KNN": lambda rgb, trimap: pymatting.estimate_alpha_knn(rgb / 255, trimap / 255),
    }
    scores: dict[str, list[dict[str, float]]] = {name: [] for name in methods}
    by_width: dict[int, list[float]] = {width: [] for width in WIDTHS}
    for path in sorted((folder / "image").iterdir()):
        rgb, trimap, truth = (
            _read(folder / part / path.name, part == "image") for part in ("image", "trimap", "alpha")
        )
        for name, method in methods.items():
            scores[name].append(errors(method(rgb, trimap), truth / 255, trimap == 128))
        for width, sads in by_width.items():
            sads.append(np.abs(methods["Matteflow"](rgb, widened(truth, width)) - truth / 255).sum() / 1000)

    print("| Method | SAD | MSE | Grad | Conn |\n|---|---|---|---|---|")
    for name, rows in scores.items():
        print(f"| {name} |", " | ".join(f"{fmean(row[key] for row in rows):.3g}" for key in rows[0]), "|")
    ours, _, *peers = ([row["SAD"] for row in rows] for rows in scores.values())
    ratio = geometric_mean(own / min(others) for own, *others in zip(ours, *peers, strict=True))
    print(f"\nSAD over the better peer's on each picture, geometric mean: {ratio:.3f}")
    print(
        "SAD by trimap width:", ", ".join(f"{width} px {fmean(sads):.2f}" for width, sads in by_width.items())
    )


def _read(path: Path, colour: bool) -> np.ndarray:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB if colour else cv2.IMREAD_GRAYSCALE))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
