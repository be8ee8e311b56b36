"""ICC profiles of pictures."""

import io
import warnings

import numpy as np
from PIL import Image, ImageCms

from matting_core.media.gamuts import gamut_with
from matting_core.media.source import Source, open_file


def read_profile(source: Source) -> bytes:
    """The picture file's profile, or nothing."""
    bomb = Image.DecompressionBombWarning  # no pixel is decoded here
    with open_file(source) as file, warnings.catch_warnings(action="ignore", category=bomb):
        try:
            return Image.open(file, formats=("PNG", "JPEG", "TIFF", "WEBP")).info.get("icc_profile") or b""
        except (Image.UnidentifiedImageError, ValueError):  # such as DPX, or a TIFF of floats
            return b""


def is_rgb(profile: bytes) -> bool:
    return profile[16:20] == b"RGB "


def gamut_of(profile: bytes) -> str | None:
    """The gamut of an RGB profile, unless it is damaged or is made of tables."""
    try:
        parsed = ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile
    except OSError:
        return None
    colorants = [c[0] for c in (parsed.red_colorant, parsed.green_colorant, parsed.blue_colorant) if c]
    if len(colorants) < 3 or np.linalg.matrix_rank(colorants) < 3:
        return None
    xyz = np.array([*colorants, np.sum(colorants, 0)])
    return gamut_with((xyz[:, :2] / xyz.sum(1, keepdims=True)).ravel().tolist())


def profile_chunk(deflated: bytes) -> dict[bytes, bytes]:
    """A profile as PNG holds it."""
    return {b"iCCP": b"ICC\0\0" + deflated}
