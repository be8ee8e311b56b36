"""Overlap (J) of the final alpha with DAVIS masks, from the first mask, from its box, or with no hint.

    python -m benchmarks.davis DAVIS [--hint mask|box|point|none] [--quality best] [--cues motion,proposals]

DAVIS holds NAME.mp4 and NAME.masks.mkv for each clip.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from matting_core import matte_video
from matting_core.media.probe import probe
from matting_core.media.read import read
from matting_core.ops.regions import innermost_point, iou
from matting_core.subject import chooser as choice


def clips(folder: Path) -> Iterator[tuple[Path, list[np.ndarray]]]:
    """Each clip with its true masks."""
    for path in sorted(folder.glob("*.mp4")):
        clip = probe(masks := path.with_suffix(".masks.mkv"))
        yield path, [picture.rgb[..., 0] > 127 for picture in read(masks, clip, [range(clip.frames)])]


def jaccard(found: np.ndarray, true: np.ndarray) -> float:
    return iou(found, true) if true.any() or found.any() else 1.0


def hint_from(mask: np.ndarray, kind: str) -> dict[str, object]:
    (left, top, width, height), (x, y) = cv2.boundingRect(mask.astype(np.uint8)), innermost_point(mask)
    point = int(x * mask.shape[1]), int(y * mask.shape[0])
    hints = {"mask": mask, "box": (left, top, left + width, top + height), "point": point}
    return {kind: hints[kind]} if kind in hints else {}


def main(davis: Path, hint: str, quality: str, cues: str | None) -> None:
    if cues is not None:
        choice.CUES = choice.Cues("motion" in cues, "proposals" in cues)
    scores = []
    for path, truth in clips(davis):
        mattes = matte_video(path, quality=quality, **hint_from(truth[0], hint))
        pairs = [(jaccard(m.alpha > 0.5, true), m.doubt) for m, true in zip(mattes, truth, strict=True)]
        scores.append(np.mean([score for score, _ in pairs]))
        print(f"{path.stem}: {scores[-1]:.3f}", *{doubt for _, doubt in pairs}, flush=True)
    print(f"J at {quality}, hint {hint}: {np.mean(scores):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("davis", type=Path)
    parser.add_argument("--hint", choices=["mask", "box", "point", "none"], default="mask")
    parser.add_argument("--quality", default="fast")
    parser.add_argument("--cues", help="beside saliency, with no hint")
    main(**vars(parser.parse_args()))
