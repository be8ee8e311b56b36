"""From a source's frames to their final mattes."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import torch

from matting_core.composite.controls import adjust
from matting_core.composite.regions import regions
from matting_core.matte.matte import Matte
from matting_core.matte.matter import CONTEXT, Matter
from matting_core.media.clip import Clip
from matting_core.media.color import carry_back, view
from matting_core.media.masks import read_mask, read_trimap
from matting_core.media.read import Picture, read, widen
from matting_core.media.source import Source
from matting_core.overlap import ahead
from matting_core.plan import Plan
from matting_core.settings import Settings
from matting_core.subject.shots import Shot
from matting_core.trimap.mask import trimap_from_mask


@dataclass(frozen=True)
class Keyed:
    index: int
    matte: Matte  # display-referred
    picture: torch.Tensor  # this and the foreground are in the footage's own encoding
    foreground: torch.Tensor


def key_frames(
    source: Source,
    clip: Clip,
    plan: Plan,
    shots: Sequence[Shot],
    frames: range,
    settings: Settings,
    lanes: int = 1,
) -> Generator[Keyed, None, None]:
    """A frame's result does not depend on which range it is asked for in."""
    matter = make_matter(settings)
    wider = widen(frames, CONTEXT, clip)
    keeps = regions(settings.keep, plan.keep, clip, frames)
    garbages = regions(settings.garbage, plan.garbage, clip, frames)
    waiting: deque[Picture] = deque()
    pictures = read(source, clip, [wider])
    decoded = ahead(((picture, view(picture.rgb, clip.encoding)) for picture in pictures), clip.large)

    def views() -> Iterator[np.ndarray]:
        for picture, shown in decoded:
            waiting.append(picture)
            yield shown

    with closing(decoded):
        mattes = _mattes(matter, views(), clip, shots, wider.start, settings, lanes)
        for index, matte in zip(range(wider.start, frames.stop), mattes, strict=False):
            picture = waiting.popleft()
            if index < frames.start:
                continue
            matte = adjust(matte, settings, next(keeps), next(garbages))
            if picture.alpha is not None:  # what the source has already removed stays removed
                own = torch.from_numpy(picture.alpha).to(matter.device)
                matte = replace(matte, alpha=matte.alpha.minimum(own))
            yield _in_own_encoding(index, matte, picture, clip)
            del picture, matte


def make_matter(settings: Settings) -> Matter:
    return Matter(
        quality=settings.quality, device=settings.device, weights=settings.weights, despill=settings.despill
    )


def _mattes(
    matter: Matter,
    views: Iterator[np.ndarray],
    clip: Clip,
    shots: Sequence[Shot],
    first: int,
    settings: Settings,
    lanes: int,
) -> Iterator[Matte]:
    if settings.trimap:
        return iter([matter.solve(next(views), read_trimap(settings.trimap, clip))])
    if settings.mask:
        return iter([matter.solve(next(views), trimap_from_mask(read_mask(settings.mask, clip)))])
    return matter.key(views, shots, first, lanes)


def _in_own_encoding(index: int, matte: Matte, picture: Picture, clip: Clip) -> Keyed:
    if not clip.encoding.needs_view:
        return Keyed(index, matte, matte.picture, matte.foreground)
    before, after, alpha = (t.cpu().numpy() for t in (matte.picture, matte.foreground, matte.alpha))
    foreground = carry_back(picture.rgb, before, after, alpha, clip.encoding)
    own = (torch.from_numpy(rgb).to(matte.alpha.device) for rgb in (picture.rgb, foreground))
    return Keyed(index, matte, *own)
