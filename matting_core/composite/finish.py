"""From a batch of mattes on the device to what the outputs' writers take."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from matting_core.composite.bleed import bleed
from matting_core.composite.blend import over, over_batch, over_video
from matting_core.composite.blur import blurred
from matting_core.matte.matte import Keyed
from matting_core.media.color import Encoding, to_depth
from matting_core.media.output_frame import Layers
from matting_core.media.transfer import download, download_video, upload
from matting_core.media.yuv import Frame, Yuv, from_rgb
from matting_core.ops.device import PACES
from matting_core.settings import BACKGROUND_OUTPUTS


@dataclass
class Backdrop:
    """A background, which is sent to the device or converted once however long it stays."""

    rgb: np.ndarray
    device: torch.device
    encoding: Encoding  # of composite.mp4

    @cached_property
    def sent(self) -> Tensor:
        return upload([self.rgb], self.device)[0]

    @cached_property
    def coded(self) -> Yuv:
        return from_rgb(self.rgb, self.encoding)


class Scene(NamedTuple):
    number: str
    keyed: Keyed
    backdrop: Backdrop | None  # None for the picture itself, blurred


def backdrops(
    backgrounds: Iterable[np.ndarray | None], device: torch.device, encoding: Encoding
) -> Iterator[Backdrop | None]:
    backdrop = None
    for rgb in backgrounds:
        if rgb is not None and not (backdrop and backdrop.rgb is rgb):
            backdrop = Backdrop(rgb, device, encoding)
        yield backdrop


def finish(outputs: Sequence[str], scenes: Sequence[Scene]) -> list[Layers]:
    wanted, keyed = {output.partition(".")[0] for output in outputs}, [scene.keyed for scene in scenes]
    alphas = download([frame.matte.alpha for frame in keyed])
    batch = [Layers(scene.number, alpha) for scene, alpha in zip(scenes, alphas, strict=True)]
    if wanted & {"foreground", "png", "exr"}:
        for layers, rgb in zip(batch, download([frame.foreground for frame in keyed]), strict=True):
            layers.foreground = bleed(rgb if "exr" in wanted else _compact(rgb), layers.alpha)
    if shown := BACKGROUND_OUTPUTS.intersection(outputs):
        for layers, frame in zip(batch, compose(scenes, "composite.png" not in shown), strict=True):
            layers.composite = _compact(frame) if isinstance(frame, np.ndarray) else frame
    if "review" in wanted:
        for layers, rgb in zip(batch, download([frame.picture for frame in keyed]), strict=True):
            layers.source = _compact(rgb)
    if "trimap" in wanted:
        for layers, trimap in zip(batch, download([frame.matte.trimap() for frame in keyed]), strict=True):
            layers.trimap = trimap
    return batch


def compose(scenes: Sequence[Scene], for_video: bool) -> Sequence[Frame]:
    """The composites in host memory. If `for_video`, those that a 4:2:0 encoder can take as they are."""
    colours, alphas = (
        [scene.keyed.foreground for scene in scenes],
        [scene.keyed.matte.alpha for scene in scenes],
    )
    behind, (height, width) = [scene.backdrop for scene in scenes if scene.backdrop], alphas[0].shape
    for_video = for_video and alphas[0].dtype == torch.uint8 and not (height % 2 or width % 2)
    if behind and PACES[alphas[0].device.type].apart:
        composites = over_batch(colours, alphas, [backdrop.sent for backdrop in behind])
        return download_video(composites, behind[0].encoding) if for_video else download(composites)
    fronts = download(colours), download(alphas)
    if not behind:
        return [
            *map(over, *fronts, map(blurred, download([scene.keyed.picture for scene in scenes]), fronts[1]))
        ]
    if for_video:
        return [*map(over_video, *fronts, (b.rgb for b in behind), (b.coded for b in behind))]
    return [*map(over, *fronts, (backdrop.rgb for backdrop in behind))]


def _compact(rgb: np.ndarray) -> np.ndarray:
    return rgb if rgb.dtype == np.uint8 else to_depth(rgb, np.uint16)
