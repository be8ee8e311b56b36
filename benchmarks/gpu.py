"""Train on a GPU, check it against the CPU, and time it. Needs only torch, NumPy, OpenCV and safetensors.

python -m benchmarks.gpu [--train PHOTOS --out FOLDER --minutes 8 --seed 1 [--start FOLDER]]
"""

import argparse
import random
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch

from matting_core.composite.blend import over
from matting_core.matte.checkpoint import SHIPPED
from matting_core.matte.matter import QUALITIES, Matter
from matting_core.subject.setups import find_setups
from matting_core.training.figures import Pen
from matting_core.training.train_matte import train_matte


def footage(count: int, device: str) -> list[np.ndarray]:
    """1080p frames of a drawn head of hair that drifts over a grainy green screen."""
    random.seed(0)
    torch.manual_seed(0)
    alpha, shade, *_ = Pen(1080, torch.device(device)).hair()
    alpha, shade = (
        torch.nn.functional.pad(plane, (420, 420))[..., None] for plane in (alpha.clamp(0, 1), shade)
    )
    screen, hair = torch.tensor([[0.2, 0.7, 0.3], [0.6, 0.45, 0.3]], device=device)
    picture = screen.lerp(hair * shade, alpha)
    frames = (picture.roll(5 * index, 1) + 0.01 * torch.randn_like(picture) for index in range(count))
    return [(frame.clamp(0, 1) * 255).byte().cpu().numpy() for frame in frames]


def check(weights: Path, device: str, length: int) -> None:
    frames = footage(16, device)
    setups = find_setups([(0, frames[0])])
    for quality in QUALITIES:
        gpu, cpu = (
            Matter(quality=quality, device=d, weights=weights / f"{quality}.safetensors")
            for d in (device, "cpu")
        )
        pairs = list(zip(gpu.key(frames[:3], setups), cpu.key(frames[:3], setups), strict=True))
        gap = np.mean([(ours.alpha.cpu().float() - theirs.alpha).abs().mean() for ours, theirs in pairs])
        unknown = (pairs[0][1].trimap() == 128).float().mean()
        grey = torch.full_like(pairs[0][0].picture, 128)
        for count in (32, length):  # the first pass warms up
            began = time.perf_counter()
            for matte in gpu.key(islice(cycle(frames), count), setups):
                over(matte.foreground, matte.alpha, grey).cpu()
                matte.alpha.cpu()
        rate = length / (time.perf_counter() - began)
        print(
            f"{quality}: {rate:.0f} frames/s, {unknown:.0%} unknown, alpha within {gap:.3f}/255 of the CPU's",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--train", type=Path, metavar="PHOTOS")
    parser.add_argument("--out", type=Path, default=SHIPPED, help="the folder of weights to write and check")
    parser.add_argument("--start", type=Path)
    parser.add_argument("--minutes", type=float, default=8)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--frames", type=int, default=320)
    args = parser.parse_args()
    if args.train:
        if args.out == SHIPPED:
            parser.error("--train needs --out")
        options = {name: getattr(args, name) for name in ("start", "minutes", "seed", "device")}
        train_matte(args.out, photos=args.train, layouts=QUALITIES, steps=10**6, **options)
        torch.backends.cudnn.benchmark = False
    check(args.out, args.device, args.frames)
