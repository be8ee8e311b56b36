"""Pixels and networks. Importing this package loads nothing heavy until a name is used."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matting_core.api import matte_image, matte_video

# Read when torch is first imported. Its threads would otherwise spin for milliseconds while they wait for
# each other, which on a busy machine makes a render several times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")

__all__ = ["matte_image", "matte_video"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("matting_core.api"), name)
