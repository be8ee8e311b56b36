"""From a batch of mattes on the device to what the outputs' writers take."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from matting_core.composite.bleed import BLOCK, bleed
from matting_core.composite.blend import over, over_batch, over_video
from matting_core.composite.blur import blurred
from matting_core.matte.matte import MattedFrame
from matting_core.media.color import Encoding, to_depth
from matting_core.media.excursions import find_excursions
from matting_core.media.output_frame import OutputFrame
from matting_core.media.transfer import download, download_video, upload
from matting_core.media.yuv import Frame, Yuv, from_rgb
from matting_core.ops.device import PROFILES
from matting_core.ops.regions import around
from matting_core.settings import BACKGROUND_OUTPUTS

_WITH_EXCURSIONS = frozenset({"composite.mp4", "foreground.mov", "foreground.webm", "exr"})


@dataclass
class Background:
    """A background picture, which is uploaded or converted only once however many frames it is used for."""

    rgb: np.ndarray
    device: torch.device
    encoding: Encoding  # of composite.mp4

    @cached_property
    def on_device(self) -> Tensor:
        return upload([self.rgb], self.device)[0]

    @cached_property
    def coded(self) -> Yuv:
        return from_rgb(self.rgb, self.encoding)


class CompositeInput(NamedTuple):
    number: str
    matted: MattedFrame
    background: Background | None  # None for the picture itself, blurred


def cached_backgrounds(
    backgrounds: Iterable[np.ndarray | None], device: torch.device, encoding: Encoding
) -> Iterator[Background | None]:
    """A `Background` for each picture, and the same one while the picture stays the same."""
    background = None
    for rgb in backgrounds:
        if rgb is not None and not (background and background.rgb is rgb):
            background = Background(rgb, device, encoding)
        yield background


def to_layers(outputs: Sequence[str], frames: Sequence[CompositeInput]) -> list[OutputFrame]:
    """For each frame, the pictures in host memory that the writers of `outputs` need."""
    wanted, matted = {output.partition(".")[0] for output in outputs}, [frame.matted for frame in frames]
    alphas = download([frame.matte.alpha for frame in matted])
    batch = [
        OutputFrame(frame.number, alpha, index=frame.matted.index)
        for frame, alpha in zip(frames, alphas, strict=True)
    ]
    if _WITH_EXCURSIONS.intersection(outputs) and any(frame.coded for frame in matted):
        for layers, frame, rgb in zip(batch, matted, download([m.picture for m in matted]), strict=True):
            if frame.coded:
                layers.excursions = find_excursions(frame.coded, rgb, layers.alpha)
    if wanted & {"foreground", "png", "exr"}:
        for layers, rgb in zip(batch, download([frame.foreground for frame in matted]), strict=True):
            layers.foreground = _bled(rgb, layers.alpha, compact="exr" not in wanted)
    if shown := BACKGROUND_OUTPUTS.intersection(outputs):
        for layers, mixed in zip(batch, compose(frames, "composite.png" not in shown), strict=True):
            layers.composite = _compact(mixed) if isinstance(mixed, np.ndarray) else mixed
    if "review" in wanted:
        for layers, rgb in zip(batch, download([frame.picture for frame in matted]), strict=True):
            layers.source = _compact(rgb)
    if "trimap" in wanted:
        for layers, trimap in zip(batch, download([frame.matte.trimap() for frame in matted]), strict=True):
            layers.trimap = trimap
    return batch


def compose(frames: Sequence[CompositeInput], for_video: bool) -> Sequence[Frame]:
    """The composites in host memory. If `for_video`, they are 4:2:0 YUV where the frames allow it."""
    colours = [frame.matted.foreground for frame in frames]
    alphas = [frame.matted.matte.alpha for frame in frames]
    backgrounds, (height, width) = [frame.background for frame in frames if frame.background], alphas[0].shape
    for_video = for_video and not (height % 2 or width % 2)
    if backgrounds and PROFILES[alphas[0].device.type].accelerator:
        composites = over_batch(colours, alphas, [background.on_device for background in backgrounds])
        for_video = for_video and composites.dtype == torch.uint8
        return download_video(composites, backgrounds[0].encoding) if for_video else download(composites)
    fronts = download(colours), download(alphas)
    if not backgrounds:
        pictures = download([frame.matted.picture for frame in frames])
        return [*map(over, *fronts, map(blurred, pictures, fronts[1]))]
    if for_video and (alphas[0].dtype == torch.uint8 or backgrounds[0].encoding.wide):
        return [*map(over_video, *fronts, (b.rgb for b in backgrounds), (b.coded for b in backgrounds))]
    return [*map(over, *fronts, (background.rgb for background in backgrounds))]


def _bled(rgb: np.ndarray, alpha: np.ndarray, compact: bool) -> np.ndarray:
    """`bleed`, with no work spent outside the subject's box."""
    box = around(alpha, 1, BLOCK)
    part = bleed(_compact(rgb[box]) if compact else rgb[box], alpha[box])
    whole = np.zeros(rgb.shape, part.dtype)
    whole[box] = part
    return whole


def _compact(rgb: np.ndarray) -> np.ndarray:
    return rgb if rgb.dtype == np.uint8 else to_depth(rgb, np.uint16)
