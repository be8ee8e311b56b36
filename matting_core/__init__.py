"""Pixels and networks. Importing this package loads nothing heavy until a name is used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matting_core.api import matte_image, matte_video

__all__ = ["matte_image", "matte_video"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("matting_core.api"), name)
