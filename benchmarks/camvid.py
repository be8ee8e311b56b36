"""A check of the Tiramisu: train it on CamVid's 11 classes, and give its mean IoU on the test frames.

    python -m benchmarks.camvid CAMVID OUT [--architecture FC-DenseNet56] [--minutes 60] [--reduce 2]

CAMVID has the folders train, trainannot, test and testannot. Labels are scored at their full size.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional as F

from matting_core.models.tiramisu import ARCHITECTURES, Tiramisu
from matting_core.ops.device import pick_device
from matting_core.training.optimiser import Optimiser
from matting_core.training.trainer import Trainer

CLASSES, BATCH, RATE = 11, 4, 5e-3  # label 11 is "unlabelled"


def load(folder: Path, part: str, reduce: int) -> tuple[torch.Tensor, torch.Tensor]:
    paths = sorted((folder / part).glob("*.png"))
    pictures = [
        cv2.resize(cv2.imread(str(p)), None, fx=1 / reduce, fy=1 / reduce, interpolation=cv2.INTER_AREA)
        for p in paths
    ]
    labels = [cv2.imread(str(folder / f"{part}annot" / p.name), cv2.IMREAD_GRAYSCALE) for p in paths]
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 64 - 1.7, torch.from_numpy(
        np.stack(labels)
    )


def main(camvid: Path, out: Path, architecture: str, steps: int, minutes: float, reduce: int) -> None:
    device, crop = pick_device("auto"), 224 // reduce
    torch.manual_seed(0)
    network = Tiramisu(ARCHITECTURES[architecture], 3, CLASSES)
    network.layout = "camvid"
    optimiser, (pictures, labels) = Optimiser(network, device), load(camvid, "train", reduce)
    weights = labels.flatten().bincount()[:CLASSES].float().pow(-0.4).to(device)
    labels = labels[:, reduce // 2 :: reduce, reduce // 2 :: reduce]
    for step in Trainer(out, steps, minutes).schedule({"camvid": optimiser}, f"{architecture} / {reduce}"):
        crops = []
        for index in torch.randint(len(pictures), (BATCH,)):
            top, left = (int(torch.randint(length - crop + 1, ())) for length in labels.shape[1:])
            both = torch.cat([pictures[index] * (1 + 0.2 * torch.randn(())), labels[index, None]])
            crops.append(both[:, top : top + crop, left : left + crop].flip([2] * int(torch.randint(2, ()))))
        batch = torch.stack(crops).to(device)
        loss = F.cross_entropy(network(batch[:, :3]), batch[:, 3].long(), weights, ignore_index=CLASSES)
        optimiser.learn({"entropy": loss}, RATE * step.rate)

    confusion = torch.zeros((CLASSES + 1) * CLASSES)
    for picture, true in zip(*load(camvid, "test", reduce), strict=True):
        with torch.no_grad():
            logits = F.interpolate(network.eval()(picture[None].to(device)), true.shape, mode="bilinear")
        confusion += (
            (true.long() * CLASSES + logits[0].argmax(0).cpu()).flatten().bincount(minlength=len(confusion))
        )
    confusion = confusion.view(-1, CLASSES)[:CLASSES]
    overlaps = confusion.diag() / (confusion.sum(0) + confusion.sum(1) - confusion.diag())
    print(
        f"{architecture}: mean IoU {overlaps.mean():.1%}, accuracy {confusion.trace() / confusion.sum():.1%}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("camvid", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--architecture", choices=list(ARCHITECTURES), default="FC-DenseNet56")
    parser.add_argument("--steps", type=int, default=10**6)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--reduce", type=int, default=2)
    main(**vars(parser.parse_args()))
