"""What the visual-memory network adds between the anchors of `fast`, as J of the masks on DAVIS.

    python -m benchmarks.propagation DAVIS

Every row has the same anchors, tracked from the first mask. Those with "No anchors" segment what
moves, on every eighth frame.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.davis import clips, jaccard
from matting_core.media.probe import probe
from matting_core.media.proxies import proxies
from matting_core.models.networks import Networks
from matting_core.models.visual_memory import MemoryNetwork
from matting_core.ops.device import pick_device
from matting_core.ops.dis_flow import FlowSequence
from matting_core.ops.masks import from_cover, to_cover, to_logits, to_mask_size
from matting_core.subject.attention import MOTION_RADIUS
from matting_core.tracking.interpolation import memory_inputs
from matting_core.tracking.propagator import SPACINGS, Propagator
from matting_core.tracking.store import Folder, FrameCache


class Comparer(Propagator):
    """Notes what each way of filling gives, in the order of the frames after the first."""

    rows: dict[str, list[np.ndarray]]
    anchors: list[bool]

    @torch.no_grad()
    def between(self, sequence: FlowSequence, first: np.ndarray, last: np.ndarray) -> list[np.ndarray]:
        network = self.networks.get(MemoryNetwork)
        inputs = memory_inputs(sequence, (to_cover(first), to_cover(last))).to(self.networks.device)
        ways = {
            "Flow from the anchor before": inputs.anchors[:, :, 1],
            "Flow from both anchors": inputs.anchors[:, :, 0],
            "Network without the GRU's memory": network(inputs, recurrent=False),
            "Network without the motion stream": network(inputs, moving=False),
            "Network": network(inputs),
        }
        for name, logits in ways.items():
            self.rows[name] += [*logits[0, 1:-1].cpu().numpy(), to_logits(last)]
        self.anchors += [False] * (len(sequence.pictures) - 2) + [True]
        return [last] * (len(sequence.pictures) - 2)


def compare(path: Path, truth: list[np.ndarray], folder: Path) -> dict[str, float]:
    cache, frames = FrameCache(folder / "proxies", ".jpg"), range(len(truth))
    for frame, picture in enumerate(proxies(path, probe(path), frames)):
        cache[frame] = picture
    propagator = Comparer(
        Networks(pick_device("auto")), cache, Folder(folder), SPACINGS["fast"], lambda: None
    )
    propagator.rows, propagator.anchors = defaultdict(list), []
    list(
        propagator.propagate("object", (0, from_cover(to_mask_size(truth[0].astype(np.float32)))), frames[-1])
    )

    def scores(masks: list[np.ndarray], true: list[np.ndarray]) -> np.ndarray:
        return np.array(
            [jaccard(cv2.resize(m, t.shape[::-1]) > 0, t) for m, t in zip(masks, true, strict=True)]
        )

    by_frame = {name: scores(masks, truth[1:]) for name, masks in propagator.rows.items()}
    windows = [
        frames[frame - MOTION_RADIUS : frame + MOTION_RADIUS + 1]
        for frame in frames[MOTION_RADIUS:-MOTION_RADIUS:8]
    ]
    shown = [
        memory_inputs(FlowSequence(*(to_mask_size(cache[frame]) for frame in window)), None)
        for window in windows
    ]
    network = propagator.networks.get(MemoryNetwork)
    for name, switches in {
        "": {},
        ", no GRU memory": {"recurrent": False},
        ", no motion": {"moving": False},
    }.items():
        moving = [
            network(each.to(propagator.networks.device), **switches)[0, MOTION_RADIUS].cpu().numpy()
            for each in shown
        ]
        by_frame[f"No anchors{name}"] = scores(moving, truth[MOTION_RADIUS:-MOTION_RADIUS:8])
    return {name: each.mean() for name, each in by_frame.items()} | {
        "The anchors alone": by_frame["Network"][propagator.anchors].mean(),
        "Share of frames that are anchors": float(np.mean(propagator.anchors)),
    }


if __name__ == "__main__":
    results = []
    for path, truth in clips(Path(sys.argv[1])):
        with tempfile.TemporaryDirectory() as scratch:
            results.append(compare(path, truth, Path(scratch)))
        print(path.stem, *(f"{score:.3f}" for score in results[-1].values()), flush=True)
    for name in results[0]:
        print(f"| {name} | {np.mean([result[name] for result in results]):.3f} |")
