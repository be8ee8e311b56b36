"""Where the results of propagation are kept, so that it resumes after a kill and any worker can read them."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from matting_core.ops.masks import to_logits

BLOCK = 120  # frames whose masks are kept together


class Store(Protocol):
    """Named blobs, each there whole or not at all. A store serves one analysis of one source."""

    lasting: bool  # it outlasts the render, so that a later one can use what is in it

    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, data: bytes) -> None: ...


class Folder:
    """A store on this machine, for one process."""

    lasting = False

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self, name: str) -> bytes | None:
        return (self.path / name).read_bytes() if (self.path / name).exists() else None

    def write(self, name: str, data: bytes) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(data)


class FrameCache:
    """Small pictures by frame, in a folder of their own, so that memory does not grow with the clip."""

    def __init__(self, path: Path, suffix: str = ".png") -> None:
        self.folder, self.suffix = Folder(path), suffix

    def __setitem__(self, frame: int, picture: np.ndarray) -> None:
        whole_chroma = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
        encoded = cv2.imencode(self.suffix, picture, whole_chroma if self.suffix == ".jpg" else [])[1]
        self.folder.write(str(frame), encoded.tobytes())

    def __getitem__(self, frame: int) -> np.ndarray:
        picture = cv2.imdecode(np.fromfile(self.folder.path / str(frame), np.uint8), cv2.IMREAD_UNCHANGED)
        assert picture is not None
        return picture

    def __contains__(self, frame: int) -> bool:
        return (self.folder.path / str(frame)).exists()


def write_arrays(store: Store, name: str, arrays: Mapping[str, np.ndarray], compress: bool = True) -> None:
    (np.savez_compressed if compress else np.savez)(packed := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    store.write(f"{name}.npz", packed.getvalue())


def read_arrays(store: Store, name: str) -> dict[str, np.ndarray] | None:
    data = store.read(f"{name}.npz")
    return None if data is None else dict(np.load(io.BytesIO(data)))


def block_name(first: int, frame: int) -> str:
    """The name of the block that holds `frame`, in a shot whose masks begin at `first`."""
    return f"masks-{frame - (frame - first) % BLOCK}"


def mattes_name(despill: float) -> str:
    """How the names of the stored mattes with this despill begin."""
    return f"mattes-{despill:g}-"


def read_masks(store: Store, first: int, frames: range, kind: str = "kept") -> Iterator[np.ndarray]:
    """The logits of the final masks on `frames`: those "kept", those "dropped", or all "objects" in turn."""
    for frame in frames:
        if frame == frames.start or (frame - first) % BLOCK == 0:
            block = read_arrays(store, block_name(first, frame))
            if block is None:
                raise FileNotFoundError(f"the masks around frame {frame} were removed while in use")
        assert block is not None
        yield to_logits(block[kind][(frame - first) % BLOCK])
