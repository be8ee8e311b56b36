"""RGB gamuts, and the matrices between them.

A gamut is one of the names here, or else its eight chromaticities with spaces between.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

_D65, _ACES_WHITE = (0.3127, 0.3290), (0.32168, 0.33767)
# CIE xy of red, green, blue and white. EXR files state these, and OpenColorIO has only matrices.
_STANDARDS = {
    "bt709": (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, *_D65),
    "bt2020": (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, *_D65),
    "p3": (0.680, 0.320, 0.265, 0.690, 0.150, 0.060, *_D65),
    "adobe-rgb": (0.64, 0.33, 0.21, 0.71, 0.15, 0.06, *_D65),
    "ap0": (0.7347, 0.2653, 0.0, 1.0, 0.0001, -0.077, *_ACES_WHITE),
    "ap1": (0.713, 0.293, 0.165, 0.830, 0.128, 0.044, *_ACES_WHITE),
}
_CAMERAS = {
    "s-gamut3.cine": "ocio:lin_sgamut3cine_scene",
    "v-gamut": "ocio:lin_vgamut_scene",
    "awg3": "ocio:lin_awg3_scene",
    "awg4": "ocio:lin_awg4_scene",
    "cinema-gamut": "ocio:lin_cgamutd55_scene",
    "d-gamut": "ocio:lin_dgamut_scene",
}
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_SAME = 0.003  # in a matrix's entries; ICC profiles round their primaries


def gamut_matrix(source: str, target: str) -> np.ndarray:
    """The 3x3 matrix that takes linear RGB from one gamut to another, and white to white."""
    return np.linalg.solve(_to_xyz(target), _to_xyz(source))


def luminance_weights(gamut: str) -> np.ndarray:
    """The 1x3 matrix that takes linear RGB to luminance."""
    return _to_xyz(gamut)[1:2]


@cache
def chromaticities(gamut: str) -> tuple[float, ...]:
    """CIE xy of red, green, blue and white."""
    if gamut in _CAMERAS:
        from matting_core.color_spaces import to_linear_rec709  # a machine for training may lack OpenColorIO

        return _chromaticities_of(to_linear_rec709(_CAMERAS[gamut], np.eye(3)).T)
    return _STANDARDS.get(gamut) or tuple(map(float, gamut.split()))


def gamut_with(xy: Sequence[float]) -> str:
    """The gamut that has these chromaticities. Raises LinAlgError if they span no colours."""
    own = " ".join(f"{value:.5f}" for value in xy)
    known = (name for name in _STANDARDS | _CAMERAS if abs(gamut_matrix(name, own) - np.eye(3)).max() < _SAME)
    return next(known, own)


def gamut_from_matrix(to_rec709: np.ndarray) -> str:
    """The gamut that this matrix takes to linear Rec.709."""
    return gamut_with(_chromaticities_of(to_rec709))


def _chromaticities_of(to_rec709: np.ndarray) -> tuple[float, ...]:
    xyz = _to_xyz("bt709") @ to_rec709
    return (*(xyz[:2] / xyz.sum(0)).T.ravel().tolist(), *_D65)


@cache
def _to_xyz(gamut: str) -> np.ndarray:
    """Linear RGB to CIE XYZ, with its white adapted to D65 by Bradford's method."""
    x, y = np.reshape((*chromaticities(gamut), *_D65), (5, 2)).T
    xyz = np.array([x, y, 1 - x - y])
    primaries, white, d65 = xyz[:, :3], xyz[:, 3] / y[3], xyz[:, 4] / y[4]
    adaptation = np.linalg.solve(_BRADFORD, np.diag(_BRADFORD @ d65 / (_BRADFORD @ white)) @ _BRADFORD)
    return adaptation @ (primaries * np.linalg.solve(primaries, white))
