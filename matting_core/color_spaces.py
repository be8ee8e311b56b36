"""OpenColorIO's colour spaces: those of the config that $OCIO names, and of the built-in studio config."""

import os
from functools import cache

import numpy as np
import PyOpenColorIO as ocio

from matting_core.errors import InputError

_STUDIO = "ocio://studio-config-v5.0.0_aces-v2.1_ocio-v2.6"  # a later one might change results


def find_space(name: str) -> ocio.ColorSpace | None:
    """The colour space that has this name, alias or role."""
    return _config_with(name).getColorSpace(name)


def to_linear_rec709(name: str, rgb: np.ndarray) -> np.ndarray:
    """Nx3 values in a colour space as linear light with Rec.709 primaries."""
    try:
        processor = ocio.Config.GetProcessorToBuiltinColorSpace(
            _config_with(name), name, "Linear Rec.709 (sRGB)"
        )
    except (ocio.Exception, ocio.ExceptionMissingFile) as error:
        raise InputError(f"the colour space {name} cannot be used: {_first_line(error)}") from error
    light = np.array(rgb, np.float32, order="C")
    processor.getOptimizedCPUProcessor(ocio.OPTIMIZATION_LOSSLESS).applyRGB(light)
    return light


def _config_with(name: str) -> ocio.Config:
    """A name that begins with `ocio:` is an alias in the studio config, whatever $OCIO holds."""
    own = "" if name.startswith("ocio:") else os.environ.get("OCIO")
    return _load(own) if own and _load(own).getColorSpace(name) else _load(_STUDIO)


@cache
def _load(path: str) -> ocio.Config:
    try:
        return ocio.Config.CreateFromFile(path)
    except (ocio.Exception, ocio.ExceptionMissingFile) as error:
        raise InputError(f"$OCIO is not a config that can be read: {_first_line(error)}") from error


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]
