"""Object proposals on COCO: mean best overlap by object size, with and without the geodesic bias.

    python -m benchmarks.proposals FOLDER

FOLDER holds images/SPLIT/NAME.jpg and, as YOLO polygons, instance_segmentation/labels/SPLIT/NAME.txt.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

from matting_core.subject.proposals.poise import Proposals, propose

LONGER_SIDE = 512
COUNTS = (100, 1000)
SIZES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf), "all": (0, np.inf)}


def read_masks(path: Path, height: int, width: int) -> list[np.ndarray]:
    """A bool mask for each line of a file: a class, then x y x y ... in 0..1."""
    masks = []
    for line in path.read_text().splitlines():
        corners = np.array(line.split()[1:], float).reshape(-1, 2) * (width, height)
        masks.append(cv2.fillPoly(np.zeros((height, width), np.uint8), [corners.round().astype(int)], 1) > 0)
    return masks


def overlaps(proposals: Proposals, masks: list[np.ndarray]) -> np.ndarray:
    """Intersection over union, masks by proposals, at the size of the masks."""
    labels = cv2.resize(proposals.labels, masks[0].shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    members = proposals.members.T.astype(float)
    areas = np.bincount(labels.ravel(), minlength=len(members))
    covered = np.stack([np.bincount(labels[mask], minlength=len(members)) for mask in masks])
    shared = covered @ members
    return shared / (covered.sum(1, keepdims=True) + areas @ members - shared)


def main(folder: Path) -> None:
    cv2.setNumThreads(1)
    areas, sources, seconds, kept = [], [], [], []
    best: dict[tuple[int, bool], list[float]] = {(n, bias): [] for n in COUNTS for bias in (False, True)}
    for path in sorted((folder / "instance_segmentation" / "labels").glob("*/*.txt")):
        picture = cv2.imread(str(folder / "images" / path.parent.name / f"{path.stem}.jpg"))[..., ::-1]
        if not (masks := read_masks(path, *picture.shape[:2])):
            continue
        scale = LONGER_SIDE / max(picture.shape)
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        start = time.process_time()
        found = {True: propose(picture, max(COUNTS))}
        seconds.append(time.process_time() - start)
        found[False] = propose(picture, max(COUNTS), geodesic=False)
        kept.append(min(len(proposals.members) for proposals in found.values()))
        for bias, proposals in found.items():
            table = overlaps(proposals, masks)[:, : kept[-1]]
            for count in COUNTS:
                best[count, bias].extend(table[:, :count].max(1))
        areas += [mask.sum() for mask in masks]
        sources += [len(kept) - 1] * len(masks)

    groups = {
        name: (np.array(areas) >= low) & (np.array(areas) < high) for name, (low, high) in SIZES.items()
    }
    print(
        "| Proposals | Bias |", " | ".join(f"{name} ({group.sum()})" for name, group in groups.items()), "|"
    )
    print("|---" * (2 + len(groups)) + "|")
    for (count, bias), values in best.items():
        means = " | ".join(f"{np.array(values)[group].mean():.3f}" for group in groups.values())
        print(f"| {count} | {'geodesic' if bias else 'none'} | {means} |")

    # Objects in one picture are not independent, so the error is that of sums over pictures.
    gains = np.subtract(best[max(COUNTS), True], best[max(COUNTS), False])[groups["medium"]]
    error = np.linalg.norm(np.bincount(np.array(sources)[groups["medium"]], gains - gains.mean())) / len(
        gains
    )
    print(f"\nGain on medium objects at {max(COUNTS)}: {gains.mean():+.3f}, standard error {error:.3f}")
    print(f"{len(kept)} pictures, both lists cut to the shorter: mean {np.mean(kept):.0f}, least {min(kept)}")
    print(f"CPU seconds a picture with the bias: mean {np.mean(seconds):.2f}, most {max(seconds):.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
