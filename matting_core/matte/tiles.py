"""Square tiles of a batch of frames: choosing some, cutting them out, putting them back."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F


class Tiles(NamedTuple):
    """Indices of the chosen tiles."""

    frame: Tensor
    row: Tensor
    column: Tensor

    @classmethod
    def where(cls, chosen: Tensor) -> "Tiles":
        return cls(*chosen.nonzero(as_tuple=True))

    def batches(self, size: int) -> list["Tiles"]:
        return [Tiles(*parts) for parts in zip(*(i.split(size) for i in self), strict=True) if len(parts[0])]

    def cut(self, frames: Tensor, tile: int, halo: int = 0) -> Tensor:
        """From NxHxWxC frames that have a margin of `halo`, the KxSxSxC tiles with that much around them."""
        side = tile + 2 * halo
        return _windows(frames, side, tile)[self].view(frames.dtype).unflatten(2, (side, -1))

    def paste(self, frames: Tensor, tiles: Tensor) -> None:
        tile = tiles.shape[1]
        _windows(frames, tile, tile)[self] = tiles.contiguous().flatten(2).view(torch.int32)


def _windows(frames: Tensor, side: int, step: int) -> Tensor:
    """Indexing costs the same for each element whatever its size, so bytes are moved four at a time."""
    pixel = frames.shape[3] * frames.element_size()
    words = frames.flatten(2).view(torch.int32)
    return words.unfold(1, side, step).unfold(2, side * pixel // 4, step * pixel // 4)


def any_in_tile(marked: Tensor, tile: int) -> Tensor:
    """Nx1xhxw bool cells to NxRxC tiles of `tile` cells, counting the ring of cells that bleeds into each."""
    return F.max_pool2d(marked.float(), tile + 2, tile, 1)[:, 0] > 0


def pad(frames: list[Tensor], tile: int, halo: int) -> Tensor:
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


def to_unit(tiles: Tensor) -> Tensor:
    """KxSxSxC pixels as KxCxSxS float32 in 0..1."""
    planes = tiles.permute(0, 3, 1, 2).to(torch.float32, memory_format=torch.contiguous_format, copy=True)
    return planes.div_(255) if tiles.dtype == torch.uint8 else planes


def from_unit(planes: Tensor, dtype: torch.dtype) -> Tensor:
    """The reverse of `to_unit`. Float values above 1 are kept."""
    planes = (planes * 255).add_(0.5).clamp_(0, 255) if dtype == torch.uint8 else planes.clamp(min=0)
    return planes.to(dtype).permute(0, 2, 3, 1)
