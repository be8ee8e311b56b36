"""From a batch of mattes on the device to what the outputs' writers take."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from matting_core.composite.bleed import bleed
from matting_core.composite.blend import over
from matting_core.composite.blur import blurred
from matting_core.matte.matte import Keyed
from matting_core.matte.transfer import download, download_video, upload
from matting_core.media.color import Encoding, to_depth
from matting_core.media.layers import Layers
from matting_core.settings import BACKGROUND_OUTPUTS


class Scene(NamedTuple):
    number: str
    keyed: Keyed
    background: Tensor | None  # None for the picture itself, blurred


def scenery(backgrounds: Iterable[np.ndarray | None], device: torch.device) -> Iterator[Tensor | None]:
    """On the device. One that stays is sent once."""
    last = sent = None
    for background in backgrounds:
        if background is not None and background is not last:
            last, (sent,) = background, upload([background], device)
        yield sent


def finish(outputs: Sequence[str], encoding: Encoding, scenes: Sequence[Scene]) -> list[Layers]:
    """`encoding` is that of composite.mp4."""
    wanted, keyed = {output.partition(".")[0] for output in outputs}, [scene.keyed for scene in scenes]
    alphas = download([frame.matte.alpha for frame in keyed])
    batch = [Layers(scene.number, alpha) for scene, alpha in zip(scenes, alphas, strict=True)]
    if wanted & {"foreground", "png", "exr"}:
        for layers, rgb in zip(batch, download([frame.foreground for frame in keyed]), strict=True):
            layers.foreground = bleed(rgb if "exr" in wanted else _compact(rgb), layers.alpha)
    if shown := BACKGROUND_OUTPUTS.intersection(outputs):
        composites = compose(scenes)
        fetched = download_video(composites, encoding) if shown == {"composite.mp4"} else download(composites)
        for layers, frame in zip(batch, fetched, strict=True):
            layers.composite = _compact(frame) if isinstance(frame, np.ndarray) else frame
    if "review" in wanted:
        for layers, rgb in zip(batch, download([frame.picture for frame in keyed]), strict=True):
            layers.source = _compact(rgb)
    if "trimap" in wanted:
        for layers, trimap in zip(batch, download([frame.matte.trimap() for frame in keyed]), strict=True):
            layers.trimap = trimap
    return batch


def compose(scenes: Sequence[Scene]) -> Tensor:
    """NxHxWx3."""
    alphas = [scene.keyed.matte.alpha for scene in scenes]
    backgrounds = [scene.background for scene in scenes if scene.background is not None]
    if not backgrounds:
        pictures = download([scene.keyed.picture for scene in scenes])
        backgrounds = upload([*map(blurred, pictures, download(alphas))], alphas[0].device)
    return over([scene.keyed.foreground for scene in scenes], alphas, backgrounds)


def _compact(rgb: np.ndarray) -> np.ndarray:
    return rgb if rgb.dtype == np.uint8 else to_depth(rgb, np.uint16)
