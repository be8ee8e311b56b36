"""The part of a frame that holds all but the bare screen. The network need not see the rest."""

from typing import NamedTuple, Self

from torch import Tensor

BARE = 0.9  # a cell that is this surely screen by its colour and evenness holds nothing
MARGIN, SNAP = 5, 8  # cells. From this grid the network's strides fall as they do on the whole frame.


class Window(NamedTuple):
    """A rectangle of a frame, in cells."""

    rows: slice
    columns: slice

    @classmethod
    def whole(cls, cells: Tensor) -> Self:
        return cls(*(slice(0, length) for length in cells.shape[2:]))

    @classmethod
    def around(cls, empty: Tensor, tile: int) -> Self:
        """The window of whole tiles, of `tile` cells, around all that the Nx1xhxw seeds do not find bare."""
        marked = (empty < BARE).any(0)[0]

        def span(line: Tensor) -> slice:
            found = line.nonzero()[:, 0].tolist() or [0]
            start, stop = max(0, found[0] - MARGIN) // SNAP * SNAP, found[-1] + 1 + MARGIN
            return slice(start // tile * tile, min(-(-stop // tile) * tile, len(line)))

        return cls(span(marked.any(1)), span(marked.any(0)))

    def of(self, planes: Tensor) -> Tensor:
        return planes[..., self.rows, self.columns]

    def of_pixels(self, frames: Tensor, cell: int, halo: int = 0) -> Tensor:
        """The window's part of NxHxWxC frames that have a margin of `halo`, with that margin."""
        rows, columns = (slice(cell * side.start, cell * side.stop + 2 * halo) for side in self)
        return frames[:, rows, columns]

    def paste(self, whole: Tensor, planes: Tensor) -> Tensor:
        """A copy of `whole` with the window's `planes` in their place."""
        result = whole.clone()
        self.of(result).copy_(planes)
        return result
