"""The trimap network against fixed bands and against the screen's own trimap, by the final MAD at `best`.

    python -m benchmarks.trimaps PLATES

Single frames are matted, with no steadying. On natural plates every column has the same masks, from SAM.
"""

import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import cv2
import numpy as np

from matting_core.matte.engine import MattingEngine
from matting_core.matte.matte import Matte
from matting_core.matte.screen_matter import ScreenFrame
from matting_core.media.probe import probe
from matting_core.media.read import read
from matting_core.ops.masks import to_mask_size
from matting_core.ops.regions import distance_to
from matting_core.pipeline.shots import find_shots
from matting_core.screen.detection import has_color
from matting_core.screen.survey import screens_in
from matting_core.settings import Settings
from matting_core.tracking.store import Folder, read_masks

FRAMES = (8, 24, 40)
REACHES = (0.005, 0.01, 0.015, 0.025)  # on each side of the mask's edge, of the frame's longer side


class FixedBand(MattingEngine):
    def __init__(self, reach: float) -> None:
        super().__init__(quality="best")
        self.reach, self.natural.trimap = reach, self._trimap

    def _trimap(self, frame: np.ndarray, mask: np.ndarray) -> np.ndarray:
        inside, pixels = cv2.resize(mask, frame.shape[1::-1]) > 0, self.reach * max(frame.shape)
        return np.select([distance_to(inside) > pixels, distance_to(~inside) > pixels], [0, 255], 128).astype(
            np.uint8
        )


def load(plate: Path) -> list[np.ndarray]:
    clip = probe(plate / "plate.mp4")
    return [picture.rgb for picture in read(plate / "plate.mp4", clip, [range(i, i + 1) for i in FRAMES])]


def mad(plate: Path, mattes: list[Matte]) -> float:
    truth = np.load(plate / "truth.npy", mmap_mode="r")[list(FRAMES), ..., 3]
    return float(
        np.abs(np.array([matte.alpha.cpu().numpy() for matte in mattes], float) - truth).mean() / 0.255
    )


def cut_out(engine: MattingEngine, frames: list[np.ndarray], masks: list[np.ndarray]) -> list[Matte]:
    return [next(engine.natural.mattes([frame], [mask])) for frame, mask in zip(frames, masks, strict=True)]


def natural(plate: Path) -> list[float]:
    source, span, frames = plate / "plate.mp4", range(FRAMES[-1] + 1), load(plate)
    settings = Settings(mask=((0, plate / "mask.png"),), quality="best")
    with tempfile.TemporaryDirectory() as folder:
        find_shots(source, probe(source), settings, span, Folder(Path(folder)), Path(folder))
        masks = [
            mask for index, mask in enumerate(read_masks(Folder(Path(folder)), 0, span)) if index in FRAMES
        ]
    return [
        mad(plate, cut_out(engine, frames, masks))
        for engine in (MattingEngine(quality="best"), *map(FixedBand, REACHES))
    ]


def screen(plate: Path) -> list[float]:
    frames, engine = load(plate), MattingEngine(quality="best")
    setups = screens_in([(0, frames[0])], Settings())[0]
    seen = [has_color(to_mask_size(frame) / np.float32(255), setups[0].color) for frame in frames]
    masks = [8 - 16 * cv2.blur(np.float32(mask), (2, 2)) for mask in seen]
    keyed = [next(engine.screen.mattes([ScreenFrame(0, frame)], setups)) for frame in frames]
    return [mad(plate, cut_out(engine, frames, masks)), mad(plate, keyed)]


if __name__ == "__main__":
    for measure, others in ((natural, [f"{reach:.1%}" for reach in REACHES]), (screen, ["The screen's own"])):
        print("| Plate | Network |", " | ".join(others), "|")
        rows = []
        for plate in sorted(Path(sys.argv[1]).glob(f"{measure.__name__}-*")):
            rows.append(measure(plate))
            print("|", plate.name, "|", " | ".join(f"{error:.2f}" for error in rows[-1]), "|", flush=True)
        print(
            "| Geometric mean |", " | ".join(f"{geometric_mean(c):.2f}" for c in zip(*rows, strict=True)), "|"
        )
