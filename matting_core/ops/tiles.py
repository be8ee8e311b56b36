"""Square tiles of a batch of frames: choosing some, cutting them out, putting them back."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.ops.device import PROFILES, power_of_two_within
from matting_core.ops.levels import white


class Tiles(NamedTuple):
    """Indices of the chosen tiles."""

    frame: Tensor
    row: Tensor
    column: Tensor

    @classmethod
    def where(cls, chosen: Tensor) -> "Tiles":
        return cls(*chosen.nonzero(as_tuple=True))

    def batches(self, tile: int) -> list["Tiles"]:
        """These tiles in batches that suit the device. On an accelerator, some repeat to fill the last."""
        profile, count = PROFILES[self.frame.device.type], len(self.frame)
        size = power_of_two_within(profile.tile_pixels, tile**2)
        spans = ((start, profile.rounded(min(size, count - start))) for start in range(0, count, size))
        picks = (torch.arange(start, start + n, device=self.frame.device) % count for start, n in spans)
        return [Tiles(*(indices[pick] for indices in self)) for pick in picks]

    def cut(self, frames: Tensor, tile: int, halo: int = 0) -> Tensor:
        """From NxHxWxC frames that have a margin of `halo`, the KxSxSxC tiles with that much around them."""
        side = tile + 2 * halo
        return _windows(frames, side, tile)[self].view(frames.dtype).unflatten(2, (side, -1))

    def paste(self, frames: Tensor, tiles: Tensor) -> None:
        """Write KxSxSxC tiles into NxHxWxC frames."""
        windows = _windows(frames, tiles.shape[1], tiles.shape[1])
        windows[self] = tiles.contiguous().flatten(2).view(windows.dtype)


def _windows(frames: Tensor, side: int, step: int) -> Tensor:
    """Indexing costs the same for each element whatever its size, so bytes are moved several at a time."""
    rows, channels = frames.flatten(2), frames.shape[3]
    starts = (*rows.stride()[:2], int(rows.storage_offset()))
    aligned = math.gcd(side * channels, step * channels, rows.shape[2], *starts)
    words = rows.view(torch.int32 if aligned * rows.element_size() % 8 else torch.int64)
    in_words = words.element_size() // rows.element_size()
    return words.unfold(1, side, step).unfold(2, side * channels // in_words, step * channels // in_words)


def any_in_tile(marked: Tensor, tile: int, ring: int = 0) -> Tensor:
    """Nx1xhxw bool cells to NxRxC tiles of `tile` cells, counting a `ring` of cells around each."""
    return F.max_pool2d(marked.float(), tile + 2 * ring, tile, ring)[:, 0] > 0


def pad(frames: Sequence[Tensor], tile: int, halo: int) -> Tensor:
    """HxWxC frames as one batch of whole tiles with a margin of `halo`, by repeating their border pixels."""
    height, width, channels = frames[0].shape
    rows, columns = (-(-length // tile) * tile + 2 * halo for length in (height, width))
    batch = frames[0].new_empty(len(frames), rows, columns, channels)
    bottom, right = halo + height, halo + width
    for slot, frame in zip(batch, frames, strict=True):
        slot[halo:bottom, halo:right] = frame
    batch[:, halo:bottom, :halo] = batch[:, halo:bottom, halo : halo + 1]
    batch[:, halo:bottom, right:] = batch[:, halo:bottom, right - 1 : right]
    batch[:, :halo] = batch[:, halo : halo + 1]
    batch[:, bottom:] = batch[:, bottom - 1 : bottom]
    return batch


def to_planes(tiles: Tensor, fold: int = 1) -> Tensor:
    """KxSxSxC pixels as KxCxFxsxs float32 in 0..1, where F runs over a block of `fold`² pixels."""
    blocks = tiles.unflatten(2, (-1, fold)).unflatten(1, (-1, fold)).permute(0, 5, 2, 4, 1, 3)
    planes = blocks.clone(memory_format=torch.contiguous_format).float().flatten(2, 3)
    return planes if tiles.is_floating_point() else planes.mul_(1 / white(tiles))


def to_pixels(planes: Tensor, dtype: torch.dtype) -> Tensor:
    """The reverse of `to_planes`. It overwrites `planes`. Float values above 1 are kept."""
    if dtype == torch.uint8:  # by way of int16, for which conversion and clamping are quicker
        planes = planes.mul_(255).add_(0.5).to(torch.int16).clamp_(0, 255)
    else:
        planes.clamp_(min=0)
    count, channels, area, rows, columns = planes.shape
    fold = math.isqrt(area)
    pixels = planes.new_empty(count, rows, fold, columns, fold, channels, dtype=dtype)
    # Written plane by plane: a copy that gathers from all planes for each pixel is six times slower.
    for index, plane in enumerate(planes.to(dtype).flatten(1, 2).unbind(1)):
        pixels[:, :, index // fold % fold, :, index % fold, index // area] = plane
    return pixels.view(count, rows * fold, columns * fold, channels)


def enlarge_tiles(cells: Tensor, factor: int, border: int) -> Tensor:
    """KxrxrxC tiles of cells, enlarged bilinearly by `factor` and trimmed by `border`, as KxCxsxs."""
    weights = _bilinear(cells.shape[1], factor, border, cells.device)
    return weights.T @ (cells.permute(0, 3, 1, 2).contiguous() @ weights)


@cache
@torch.inference_mode(False)  # training uses them too
def _bilinear(length: int, factor: int, border: int, device: torch.device) -> Tensor:
    """On planes this small, two matrix products are much faster than `interpolate`."""
    weights = F.interpolate(torch.eye(length)[None], scale_factor=float(factor), mode="linear")
    return weights[0, :, border : length * factor - border].contiguous().to(device)  # there for any stream
