"""From a batch of mattes on the device to what the outputs' writers take."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from matting_core.composite import light_wrap
from matting_core.composite.bleed import BLOCK, bleed
from matting_core.composite.blend import over, over_batch, over_video
from matting_core.composite.treatment import Treatment
from matting_core.matte.matte import MattedFrame
from matting_core.media.color import Encoding, to_depth
from matting_core.media.excursions import find_excursions
from matting_core.media.output_frame import OutputFrame
from matting_core.media.transfer import download, download_video, upload
from matting_core.media.yuv import Frame, Yuv, from_rgb
from matting_core.ops.device import PROFILES
from matting_core.ops.regions import around
from matting_core.settings import BACKGROUND_OUTPUTS, object_number

_WITH_EXCURSIONS = frozenset({"composite.mp4", "composite.mov", "foreground.mov", "foreground.webm", "exr"})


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

    @cached_property
    def glow(self) -> np.ndarray:
        return light_wrap.glow(self.rgb)

    @cached_property
    def glow_on_device(self) -> Tensor:
        return upload([self.glow], self.device)[0]


class CompositeInput(NamedTuple):
    number: str
    matted: MattedFrame
    background: Background
    treatment: Treatment = Treatment()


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
        for_video = shown <= {"composite.mp4", "review.mp4"}
        for layers, given, mixed in zip(batch, frames, compose(frames, for_video), strict=True):
            layers.as_shot = given.treatment.placement is None and given.treatment.grade is None
            layers.composite = _compact(mixed) if isinstance(mixed, np.ndarray) else mixed
    if "exr" in wanted or any(map(object_number, outputs)):
        for layers, frame in zip(batch, matted, strict=True):
            layers.objects = download(frame.objects) if frame.objects else []
    if "review" in wanted:
        for layers, rgb in zip(batch, download([frame.picture for frame in matted]), strict=True):
            layers.source = _compact(rgb)
    if "trimap" in wanted:
        for layers, trimap in zip(batch, download([frame.matte.trimap() for frame in matted]), strict=True):
            layers.trimap = trimap
    return batch


def compose(frames: Sequence[CompositeInput], for_video: bool) -> Sequence[Frame]:
    """The composites in host memory. If `for_video`, they are 4:2:0 YUV where the frames allow it."""
    first, backgrounds = frames[0].matted.matte.alpha, [frame.background for frame in frames]
    height, width = backgrounds[0].rgb.shape[:2]
    for_video, encoding = for_video and not (height % 2 or width % 2), backgrounds[0].encoding
    if PROFILES[first.device.type].accelerator:
        colours, alphas = zip(*map(_on_device, frames), strict=True)
        composites = over_batch(colours, alphas, [background.on_device for background in backgrounds])
        for_video = for_video and composites.dtype == torch.uint8
        return download_video(composites, encoding) if for_video else download(composites)
    if for_video and (first.dtype == torch.uint8 or encoding.wide):
        return [over_video(*_on_host(f), f.background.rgb, f.background.coded) for f in frames]
    return [over(*_on_host(frame), frame.background.rgb) for frame in frames]


def _on_host(frame: CompositeInput) -> tuple[np.ndarray, np.ndarray]:
    """The subject's straight colour and alpha on the canvas."""
    glow = frame.background.glow if frame.treatment.light_wrap else None
    return frame.treatment.on_host(frame.matted.foreground.numpy(), frame.matted.matte.alpha.numpy(), glow)


def _on_device(frame: CompositeInput) -> tuple[Tensor, Tensor]:
    glow = frame.background.glow_on_device if frame.treatment.light_wrap else None
    return frame.treatment.on_device(frame.matted.foreground, frame.matted.matte.alpha, glow)


def _bled(rgb: np.ndarray, alpha: np.ndarray, compact: bool) -> np.ndarray:
    """`bleed`, with no work spent outside the subject's box."""
    box = around(alpha, 1, BLOCK)
    part = bleed(_compact(rgb[box]) if compact else rgb[box], alpha[box])
    whole = np.zeros(rgb.shape, part.dtype)
    whole[box] = part
    return whole


def _compact(rgb: np.ndarray) -> np.ndarray:
    return rgb if rgb.dtype == np.uint8 else to_depth(rgb, np.uint16)
