"""Max F (β² = 0.3) and MAE of the saliency network on ECSSD, and its time for a picture.

python -m benchmarks.saliency ECSSD [--weights FILE] [--every N]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from matting_core.models.networks import Networks
from matting_core.models.nldf import SaliencyNetwork, saliency_map
from matting_core.training.salient_objects import read_pair, salient_pairs


def main(ecssd: Path, weights: Path | None, every: int) -> None:
    network = Networks(torch.device("cpu"), weights).get(SaliencyNetwork)
    curves, errors, seconds = [], [], []
    for pair in salient_pairs(ecssd)[::every]:
        rgba, began = read_pair(pair), time.process_time()
        found, true = saliency_map(network, np.ascontiguousarray(rgba[..., :3])), rgba[..., 3] > 127
        seconds.append(time.process_time() - began)
        levels = (255 * found).astype(np.uint8)
        hits, predictions = (
            np.bincount(part.ravel(), minlength=256)[::-1].cumsum() for part in (levels[true], levels)
        )
        curves.append([hits / np.maximum(predictions, 1), hits / max(true.sum(), 1)])
        errors.append(np.abs(found - true).mean())
    precision, recall = np.mean(curves, 0)
    best = np.max(1.3 * precision * recall / (0.3 * precision + recall + 1e-9))
    print(f"Max F {best:.3f}, MAE {np.mean(errors):.3f}, {np.mean(seconds):.3f} CPU s each")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ecssd", type=Path)
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--every", type=int, default=1)
    main(**vars(parser.parse_args()))
