"""Train on a GPU, check it against the CPU, and time it. Needs only torch, NumPy, OpenCV and safetensors.

python -m benchmarks.gpu [--train PHOTOS] [--objects DATA] [--out FOLDER --minutes 8 --seed 1 --start FOLDER]

The minutes are shared among the networks: PHOTOS trains the matting and trimap ones, DATA the other two.
With --sam FOLDER, which needs transformers too, SAM 2.1 is checked as well.
"""

import argparse
import random
import shutil
import time
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import cycle, islice, starmap
from pathlib import Path

import cv2
import numpy as np
import torch

from matting_core.composite.controls import adjust
from matting_core.composite.layers import Background, CompositeInput, to_layers
from matting_core.matte.engine import QUALITIES, MattingEngine
from matting_core.matte.matte import MattedFrame
from matting_core.matte.screen_matter import ScreenFrame
from matting_core.media.color import DISPLAY
from matting_core.media.output_frame import OutputFrame
from matting_core.media.yuv import Yuv, from_rgb
from matting_core.models.checkpoint import SHIPPED
from matting_core.models.networks import Networks
from matting_core.models.nldf import SaliencyNetwork, saliency_map
from matting_core.models.sam import Prompt, Sam, load_sam
from matting_core.models.visual_memory import MemoryNetwork
from matting_core.ops.batches import Batcher
from matting_core.ops.cores import divide_threads
from matting_core.ops.device import PROFILES
from matting_core.ops.dis_flow import FlowSequence
from matting_core.ops.heap import keep_freed_memory
from matting_core.ops.masks import to_mask_size
from matting_core.ops.regions import innermost_point
from matting_core.screen.keyframes import STRIDE
from matting_core.screen.segment import segment as segment_screen
from matting_core.screen.segment import thumbnail
from matting_core.screen.setups import find_setups
from matting_core.settings import Settings
from matting_core.tracking.interpolation import segment
from matting_core.training.figures import FigureGenerator
from matting_core.training.train_matte import train_matte
from matting_core.training.train_memory import train_memory
from matting_core.training.train_natural import train_natural
from matting_core.training.train_saliency import train_saliency
from matting_core.training.train_segmenter import train_segmenter
from matting_core.training.train_trimap import train_trimap
from matting_core.training.trainer import Trainer


def footage(count: int, device: str) -> list[np.ndarray]:
    """1080p frames of a drawn head of hair that drifts over a grainy green screen."""
    random.seed(0)
    torch.manual_seed(0)
    alpha, shade, *_ = FigureGenerator(1080, torch.device(device)).hair()
    alpha, shade = (
        torch.nn.functional.pad(plane, (420, 420))[..., None] for plane in (alpha.clamp(0, 1), shade)
    )
    screen, hair = torch.tensor([[0.2, 0.7, 0.3], [0.6, 0.45, 0.3]], device=device)
    picture = screen.lerp(hair * shade, alpha)
    frames = (picture.roll(5 * index, 1) + 0.01 * torch.randn_like(picture) for index in range(count))
    return [(frame.clamp(0, 1) * 255).byte().cpu().numpy() for frame in frames]


def check(weights: Path, device: str, length: int) -> None:
    """From YUV frames in host memory to mattes and YUV composites in host memory, as in a render."""
    frames = [from_rgb(frame, DISPLAY) for frame in footage(16, device)]
    setups = find_setups([(0, segment_screen(Networks(torch.device("cpu"), weights), thumbnail(frames[0])))])

    def render(engine: MattingEngine, given: Iterable[Yuv], workers: int = 1) -> Iterator[OutputFrame]:
        grey = Background(np.full(frames[0].shape, 128, np.uint8), engine.device, DISPLAY)
        scenes = (
            CompositeInput("", MattedFrame(0, m, m.picture, m.foreground), grey)
            for m in engine.screen.mattes(starmap(ScreenFrame, enumerate(given)), setups, STRIDE, workers)
        )
        return Batcher(engine.device, grey.rgb.shape).map(
            partial(to_layers, ["alpha.mp4", "composite.mp4"]), scenes
        )

    keep_freed_memory()
    for quality in QUALITIES:
        gpu, cpu = (MattingEngine(quality=quality, device=d, weights=weights) for d in (device, "cpu"))
        pairs = list(zip(render(gpu, frames[:3]), render(cpu, frames[:3]), strict=True))
        gaps = [
            np.mean([cv2.absdiff(*(np.asarray(getattr(side, name)) for side in pair)) for pair in pairs])
            for name in ("alpha", "composite")
        ]
        soft = np.mean((pairs[0][1].alpha > 0) & (pairs[0][1].alpha < 255))
        with divide_threads(1 if quality == "best" else PROFILES[gpu.device.type].workers) as workers:
            together, singly = (list(render(gpu, frames * 4, count)) for count in (workers, 1))
            apart = max(cv2.absdiff(a.alpha, b.alpha).mean() for a, b in zip(together, singly, strict=True))
            for count in (length // 5, length if quality == "fast" else length // 5):  # the first warms up
                began = time.perf_counter()
                done = sum(1 for _ in render(gpu, islice(cycle(frames), count), workers))
        print(
            f"{quality}: {done / (time.perf_counter() - began):.0f} frames/s with {soft:.0%} soft pixels;",
            f"alpha within {gaps[0]:.3f}/255 of the CPU's, the composite within {gaps[1]:.3f}/255;",
            f"with {workers} workers within {apart:.3f}/255 of one's",
            flush=True,
        )


def check_subjects(weights: Path, device: str, sam: Path | None) -> None:
    """The networks that find, follow and matte a subject with no screen, and the controls."""
    frames = [frame[::3, ::3].copy() for frame in footage(5, device)]
    masks = [np.float32(frame[..., 0] > frame[..., 1]) for frame in map(to_mask_size, frames)]

    def results(where: str) -> dict[str, np.ndarray]:
        engine = MattingEngine(device=where, weights=weights)
        filled = segment(
            engine.networks.get(MemoryNetwork),
            FlowSequence(*map(to_mask_size, frames)),
            (masks[0], masks[-1]),
        )
        matte = engine.natural.matte(frames[0], 16 * masks[0] - 8)
        best = MattingEngine("best", where, weights).natural.matte(frames[0], 16 * masks[0] - 8)
        adjusted = adjust(matte, Settings(clip_black=0.1, choke=-2.5, feather=3), None, None)
        alphas = {"alpha": matte.alpha, "alpha at best": best.alpha, "controls": adjusted.alpha}
        return (
            {"saliency": 255 * saliency_map(engine.networks.get(SaliencyNetwork), frames[0])}
            | {"memory": 255.0 * (filled > 0)}
            | {name: alpha.float().cpu().numpy() for name, alpha in alphas.items()}
            | ({"SAM's masks": tracked(load_sam(sam, engine.device))} if sam else {})
        )

    def tracked(model: Sam) -> np.ndarray:
        first = model.encode(frames[0])
        clicked = model.predict(first, Prompt([innermost_point(masks[0] > 0)]))[0]
        key = model.encode_memory(first, clicked.logits)
        return 255.0 * (np.stack([clicked.logits, model.track(model.encode(frames[-1]), key, []).logits]) > 0)

    ours, theirs = results(device), results("cpu")
    print(
        "no screen:", *(f"{name} within {np.abs(ours[name] - theirs[name]).mean():.3f}/255;" for name in ours)
    )


def train(args: argparse.Namespace) -> None:
    """Each network into a folder of its own below --out, and its weights into --out."""
    runs = {}
    if args.train:
        runs["matte"] = 4, partial(train_matte, photos=args.train, layouts=QUALITIES)
        runs["trimap"] = 1, partial(train_trimap, photos=args.train, batch=128)
    if args.objects:
        runs["memory"] = 1, partial(train_memory, data=args.objects)
        runs["segmenter"] = 2, partial(train_segmenter, data=args.objects)
        runs["saliency"] = 1, partial(train_saliency, data=args.objects)
    if args.train and args.objects:
        runs["natural"] = 4, partial(train_natural, data=args.objects, photos=args.train)
    for name, (share, run) in runs.items():
        minutes = args.minutes * share / sum(share for share, _ in runs.values())
        run(Trainer(args.out / name, 10**6, minutes, args.start, args.seed, args.device))
        for path in (args.out / name).glob("*.safetensors"):
            if path.stem != "state":
                shutil.copy(path, args.out)
    torch.backends.cudnn.benchmark = False


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--train", type=Path, metavar="PHOTOS")
    parser.add_argument("--objects", type=Path, metavar="DATA")
    parser.add_argument("--out", type=Path, default=SHIPPED, help="the folder of weights to write and check")
    parser.add_argument("--sam", type=Path, metavar="FOLDER")
    parser.add_argument("--start", type=Path)
    parser.add_argument("--minutes", type=float, default=8)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--frames", type=int, default=960)
    args = parser.parse_args()
    if (args.train or args.objects) and args.out == SHIPPED:
        parser.error("training needs --out")
    train(args)
    check(args.out, args.device, args.frames)
    check_subjects(args.out, args.device, args.sam)
