"""Transfer curves, from code value (0..1) to linear light where 1 is diffuse white, and gamuts."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]


def _pq(v: Values) -> Values:
    """SMPTE ST 2084, with white at the 203 cd/m2 of ITU-R BT.2408."""
    root = v ** (1 / 78.84375)
    return (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610) * 10000 / 203


def _hlg(v: Values) -> Values:
    """ITU-R BT.2100, with white at 75% and the system gamma of 1.2 applied to each channel."""
    scene = np.where(v <= 0.5, v * v / 3, (np.exp((v - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return (scene / 0.26496256) ** 1.2


def _log(
    cut: float, a: float, b: float, c: float, d: float, e: float, f: float
) -> Callable[[Values], Values]:
    """The inverse of `c * log10(a * x + b) + d`, and of `e * x + f` for code values below `cut`."""
    return lambda v: np.where(v >= cut, (10 ** ((v - d) / c) - b) / a, (v - f) / e)


def _logc4(v: Values) -> Values:
    a, b, c = (2**18 - 16) / 117.45, 928 / 1023, 95 / 1023
    return (2 ** (14 * (v - c) / b + 6) - 64) / a


def _nlog(v: Values) -> Values:
    return np.where(v < 452 / 1023, (v * 1023 / 650) ** 3 - 0.0075, np.exp((v * 1023 - 619) / 150))


def _apple_log(v: Values) -> Values:
    toe = np.sqrt(v / 47.28711236) - 0.05641088
    return np.where(v < 0.20855532, toe, 2 ** ((v - 0.69336945) / 0.08550479) - 0.00964052)


def _cineon(v: Values) -> Values:
    black = 10 ** ((95 - 685) / 300)
    return (10 ** ((v * 1023 - 685) / 300) - black) / (1 - black)


# Each curve with the gamut that its cameras record by default.
CURVES: dict[str, tuple[Callable[[Values], Values], str]] = {
    "pq": (_pq, "bt2020"),
    "hlg": (_hlg, "bt2020"),
    "slog3": (_log(0.167361, 1 / 0.19, 0.01 / 0.19, 0.255621, 0.410557, 6.621944, 0.092864), "s-gamut3.cine"),
    "vlog": (_log(0.181, 1, 0.00873, 0.241514, 0.598206, 5.6, 0.125), "v-gamut"),
    "logc3": (_log(0.149658, 5.555556, 0.052272, 0.247190, 0.385537, 5.367655, 0.092809), "awg3"),
    "logc4": (_logc4, "awg4"),
    "clog3": (_log(0.152779, 14.98325 / 0.9, 1, 0.367268, 0.122405, 1.97548 / 0.9, 0.125122), "cinema-gamut"),
    "flog": (_log(0.100538, 0.555556, 0.009468, 0.344676, 0.790453, 8.735631, 0.092864), "bt2020"),
    "nlog": (_nlog, "bt2020"),
    "dlog": (_log(0.14, 0.9892, 0.0108, 0.256663, 0.584555, 6.025, 0.0929), "d-gamut"),
    "applelog": (_apple_log, "bt2020"),
    "cineon": (_cineon, "bt709"),
}

# CIE xy of red, green and blue. All have the D65 white.
GAMUTS = {
    "bt709": ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06)),
    "bt2020": ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    "p3": ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),
    "adobe-rgb": ((0.64, 0.33), (0.21, 0.71), (0.15, 0.06)),
    "s-gamut3.cine": ((0.766, 0.275), (0.225, 0.800), (0.089, -0.087)),
    "v-gamut": ((0.730, 0.280), (0.165, 0.840), (0.100, -0.030)),
    "awg3": ((0.684, 0.313), (0.221, 0.848), (0.0861, -0.102)),
    "awg4": ((0.7347, 0.2653), (0.1424, 0.8576), (0.0991, -0.0308)),
    "cinema-gamut": ((0.74, 0.27), (0.17, 1.14), (0.08, -0.10)),
    "d-gamut": ((0.71, 0.31), (0.21, 0.88), (0.09, -0.08)),
}


def gamut_matrix(source: str, target: str) -> Values:
    """The 3x3 matrix that takes linear RGB from one gamut to another."""
    return np.linalg.inv(_to_xyz(target)) @ _to_xyz(source)


def _to_xyz(gamut: str) -> Values:
    primaries = np.array([(x, y, 1 - x - y) for x, y in GAMUTS[gamut]]).T
    return primaries * np.linalg.solve(primaries, np.array([0.3127, 0.3290, 0.3583]) / 0.3290)
