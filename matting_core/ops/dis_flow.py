"""Optical flow by OpenCV's Dense Inverse Search (Kroeger et al., ECCV 2016), and warping masks by it. It
takes small uint8 arrays on the CPU; `lucas_kanade` is the flow for tensors on their device."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np


class DisFlow:
    """HxWx2: how far each pixel of one grey picture has moved in another. For one thread."""

    def __init__(self) -> None:
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._dis.setFinestScale(1)
        self._dis.setVariationalRefinementIterations(2)

    def __call__(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self._dis.calc(source, target, None)  # type: ignore[call-overload]


def quick_flow(source: np.ndarray, target: np.ndarray, halvings: int = 0) -> np.ndarray:
    """As `DisFlow`, unrefined, and found on pictures that were halved so many times. Slivers do not move."""
    if min(source.shape) < 32:
        return np.zeros((*source.shape, 2), np.float32)
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    dis.setFinestScale(halvings)
    return dis.calc(np.ascontiguousarray(source), np.ascontiguousarray(target), None)  # type: ignore[call-overload]


class FlowSequence:
    """Consecutive HxWx3 uint8 frames, in either order of time, with the flow between them."""

    def __init__(self, *pictures: np.ndarray) -> None:
        self.pictures: list[np.ndarray] = []
        self.backward: list[np.ndarray] = []  # HxWx2: where each pixel of frame i + 1 was in frame i
        self._greys: list[np.ndarray] = []
        self._between = DisFlow()
        for picture in pictures:
            self.add(picture)

    def add(self, picture: np.ndarray) -> None:
        self.pictures.append(picture)
        self._greys.append(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
        if len(self._greys) > 1:
            self.backward.append(self._between(self._greys[-1], self._greys[-2]))

    def forward(self) -> list[np.ndarray]:
        """Where each pixel of frame i goes in frame i + 1."""
        return [self._between(*pair) for pair in pairwise(self._greys)]


class Warped(NamedTuple):
    """Each is HxW float32."""

    mask: np.ndarray
    misfit: np.ndarray  # 0..1: how unlike this frame the mask's own picture is, warped the same way


class MaskWarper:
    """Warps one frame's mask to each later frame. Flows are chained and the mask is resampled only once, so
    it stays sharp."""

    def __init__(self, picture: np.ndarray, mask: np.ndarray) -> None:
        self.picture, self.mask = picture, mask
        self.here = self.origin = grid(mask.shape)

    def step(self, picture: np.ndarray, flow: np.ndarray) -> Warped:
        """The mask on the next `picture`. `flow` leads from that picture to the previous one."""
        self.origin = sample(self.origin, self.here + flow)
        difference = cv2.absdiff(sample(self.picture, self.origin), picture)
        misfit = cv2.transform(difference.astype(np.float32), np.full((1, 3), 1 / 765, np.float32))
        return Warped(sample(self.mask, self.origin), cv2.blur(misfit, (3, 3)))


def object_motion(flow: np.ndarray) -> np.ndarray:
    """HxWx3: the flow less the camera's, and its length, all scaled to about 1 at what moves most."""
    places = grid(flow.shape) / max(flow.shape) - 0.5
    terms = np.dstack([places, np.ones_like(places[..., 0])])
    some, moves = terms[4::8, 4::8].reshape(-1, 3), flow[4::8, 4::8].reshape(-1, 2)
    # The frame's rim is most likely background. From there, reweighting settles on the commonest motion.
    weights = 0.02 + np.abs(some[:, :2] - some[:, :2].mean(0)).max(1, keepdims=True) ** 2
    for _ in range(5):
        camera = np.linalg.solve((some * weights).T @ some + 1e-6 * np.eye(3), (some * weights).T @ moves)
        missed = np.linalg.norm(moves - some @ camera, axis=1, keepdims=True)
        weights = 1 / (missed**2 + (0.7 * np.median(missed) + 0.02) ** 2)
    own = (flow - terms @ camera.astype(np.float32)) / np.float32(np.quantile(missed, 0.98) + 0.15)
    return np.dstack([own, cv2.magnitude(*cv2.split(own))]).clip(-2, 2)


@lru_cache(maxsize=16)
def grid(shape: tuple[int, ...]) -> np.ndarray:
    """HxWx2 float32: each pixel's own x and y. Callers share it, so it must not be changed."""
    return np.dstack(np.meshgrid(*(np.arange(length, dtype=np.float32) for length in shape[1::-1])))


def sample(picture: np.ndarray, places: np.ndarray, method: int = cv2.INTER_LINEAR) -> np.ndarray:
    """`picture` read at the HxWx2 pixel coordinates `places`."""
    return cv2.remap(picture, places, None, method, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
