"""Transfer curves, from code value (0..1) to linear light where 1 is diffuse white.

OpenColorIO defines all that it knows. They are sampled into tables, which are several times quicker than
its processors.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from matting_core.errors import InputError
from matting_core.media.gamuts import gamut_from_matrix

Curve = Callable[[np.ndarray], np.ndarray]


def _of_space(name: str, v: np.ndarray) -> np.ndarray:
    """The curve of an OpenColorIO colour space, which is what it does to greys."""
    from matting_core.color_spaces import to_linear_rec709  # a machine for training may lack OpenColorIO

    return to_linear_rec709(name, np.repeat(v[:, None], 3, 1))[:, 1]


def _pq(v: np.ndarray) -> np.ndarray:
    """SMPTE ST 2084, with white at the 203 cd/m2 of ITU-R BT.2408."""
    root = np.maximum(v, 0) ** (1 / 78.84375)
    return (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610) * 10000 / 203


def _hlg(v: np.ndarray) -> np.ndarray:
    """ITU-R BT.2100 scene light, with white at 75%. The system gamma acts on luminance, so is not here."""
    scene = np.where(v <= 0.5, v * abs(v) / 3, (np.exp((v - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return scene / 0.26496256


def _flog(v: np.ndarray) -> np.ndarray:
    toe = (v - 0.092864) / 8.735631
    return np.where(v < 0.100538, toe, (10 ** ((v - 0.790453) / 0.344676) - 0.009468) / 0.555556)


def _nlog(v: np.ndarray) -> np.ndarray:
    return np.where(v < 452 / 1023, (v * 1023 / 650) ** 3 - 0.0075, np.exp((v * 1023 - 619) / 150))


def _cineon(v: np.ndarray) -> np.ndarray:
    black = 10 ** ((95 - 685) / 300)
    return (10 ** ((v * 1023 - 685) / 300) - black) / (1 - black)


# Each curve that has a short name, with the gamut that its cameras record by default.
CURVES: dict[str, tuple[Curve, str]] = {
    "pq": (_pq, "bt2020"),
    "hlg": (_hlg, "bt2020"),
    "slog3": (partial(_of_space, "ocio:slog3_sgamut3cine_scene"), "s-gamut3.cine"),
    "vlog": (partial(_of_space, "ocio:vlog_vgamut_scene"), "v-gamut"),
    "logc3": (partial(_of_space, "ocio:arrilogc3_awg3_scene"), "awg3"),
    "logc4": (partial(_of_space, "ocio:arrilogc4_awg4_scene"), "awg4"),
    "clog3": (partial(_of_space, "ocio:canonlog3_cgamutd55_scene"), "cinema-gamut"),
    "dlog": (partial(_of_space, "ocio:djilog_dgamut_scene"), "d-gamut"),
    "applelog": (partial(_of_space, "ocio:applelog_rec2020_scene"), "bt2020"),
    "flog": (_flog, "bt2020"),
    "nlog": (_nlog, "bt2020"),
    "cineon": (_cineon, "bt709"),
}


def curve_of(transfer: str) -> Curve:
    """The curve that has this short name, or that of the OpenColorIO colour space of this name."""
    return CURVES[transfer][0] if transfer in CURVES else partial(_of_space, transfer)


@cache
def split_space(name: str) -> tuple[str, str]:
    """An OpenColorIO colour space as a transfer and a gamut. It must be a curve followed by a matrix."""
    from matting_core.color_spaces import find_space, to_linear_rec709

    space = find_space(name)
    if space is None or space.isData():
        raise InputError(f"{name} is not a colour space of light")
    if space.getEncoding() == "hdr-video":
        raise InputError(f"{name} is HDR video: name its curve as hlg or pq")
    codes = np.random.default_rng(0).uniform(0.1, 0.9, (64, 3))
    own, light = _of_space(name, codes.ravel()).reshape(-1, 3), to_linear_rec709(name, codes)
    matrix = np.linalg.lstsq(own, light)[0]
    if (abs(own @ matrix - light).max(1) > 0.005 * abs(light).max(1)).any():
        raise InputError(f"{name} is more than a curve and a matrix: convert the footage to ACEScg first")
    linear = np.allclose(own, codes, atol=1e-3)
    transfer = "linear" if linear else "srgb" if space.getEncoding() == "sdr-video" else name
    return transfer, gamut_from_matrix(matrix.T)
