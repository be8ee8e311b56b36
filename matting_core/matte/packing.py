"""A matte as a few small arrays. Alpha and colour lose nothing. The picture is left out, and so of the
foreground only its difference from that is kept."""

import json

import cv2
import numpy as np
import torch
from torch import Tensor

from matting_core.matte.matte import Grid, Matte, empty_matte
from matting_core.ops.regions import around
from matting_core.screen.core_and_garbage import RoughMattes

Packed = dict[str, np.ndarray]
RUN, ROW = 8, 1024  # pixels in a run, and in a row of the picture that the runs are stored as


def pack(matte: Matte) -> Packed:
    """For a matte of 8 bits."""
    alpha = np.ascontiguousarray(matte.alpha.cpu().numpy())
    box = around(alpha, 1, 1)
    change = (matte.foreground[box] - matte.picture[box]).cpu().numpy()  # which wraps around, and so back
    change = cv2.copyTo(change, alpha[box], np.zeros_like(change))
    facts = {"corner": [side.start for side in box], "cell": matte.grid.cell, "cutaway": matte.cutaway}
    packed = _pack_runs(cv2.merge([change, alpha[box]])) | {"known": _png_planes(matte.grid.known)}
    if matte.plate is not None:
        packed["plate"] = _png_planes(matte.plate)
    if matte.rough:
        facts |= {"color": matte.rough.color, "flat": matte.rough.flat}
        packed["rough"] = _png_planes(torch.from_numpy(np.stack(matte.rough[2:])))
    return packed | {"facts": np.array(json.dumps(facts))}


def unpack(packed: Packed, picture: Tensor) -> Matte:
    """The matte that was packed, given its picture."""
    facts, device = json.loads(str(packed["facts"])), picture.device
    layers = torch.from_numpy(_unpack_runs(packed)).to(device)
    box = tuple(
        slice(start, start + length) for start, length in zip(facts["corner"], layers.shape, strict=False)
    )
    alpha, foreground = empty_matte(picture).alpha, picture.clone()
    alpha[box] = layers[..., 3]
    foreground[box] += layers[..., :3]
    plate = _planes(packed["plate"], 3).to(device) if "plate" in packed else None
    rough = None
    if "rough" in packed:
        planes = _planes(packed["rough"], len(RoughMattes._fields) - 2).numpy()
        rough = RoughMattes(tuple(facts["color"]), facts["flat"], *planes)
    grid = Grid(facts["cell"], _planes(packed["known"], 2).to(device))
    return Matte(picture, alpha, foreground, grid, plate, rough=rough, cutaway=facts["cutaway"])


def _pack_runs(layers: np.ndarray) -> Packed:
    """HxWx4 uint8. Most runs of its pixels repeat the run before, and only the others are worth encoding."""
    runs = _in_rows(layers.view(np.uint32), RUN)
    new = np.append(True, (runs[1:] != runs[:-1]).view(f"u{RUN}") > 0)
    picture = _in_rows(runs[new], ROW)[..., None].view(np.uint8)
    return {"runs": _png(picture), "new": np.packbits(new), "shape": np.array(layers.shape)}


def _unpack_runs(packed: Packed) -> np.ndarray:
    runs, shape = _decoded(packed["runs"]).reshape(-1, RUN * 4), packed["shape"]
    return runs.take(np.unpackbits(packed["new"]).cumsum() - 1, 0).ravel()[: shape.prod()].reshape(shape)


def _in_rows(values: np.ndarray, length: int) -> np.ndarray:
    """In rows of that length, the last one padded."""
    return np.pad(values.ravel(), (0, -values.size % length)).reshape(-1, length)


def _png(pixels: np.ndarray) -> np.ndarray:
    return cv2.imencode(".png", pixels)[1]


def _decoded(png: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.imdecode(png, cv2.IMREAD_UNCHANGED))


def _png_planes(planes: Tensor) -> np.ndarray:
    """Cxhxw in 0..1, to the nearest of 256 levels."""
    return _png((255 * planes.clamp(0, 1)).round().byte().flatten(0, 1).cpu().numpy())


def _planes(png: np.ndarray, count: int) -> Tensor:
    return torch.from_numpy(_decoded(png)).unflatten(0, (count, -1)) / 255
