"""Find the run of numbered pictures in a folder."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import PurePath

from matting_core.errors import InputError
from matting_core.media.clip import Numbering
from matting_core.media.source import Source
from matting_core.settings import PICTURE_SUFFIXES

_NUMBERED = re.compile(r"(?!\.)(.*?)([0-9]+)([^0-9]*\.\w+)", re.DOTALL)


def find_frames(folder: Source) -> tuple[Numbering, int]:
    """How the frames are named, and how many there are. Hidden and unnumbered files are passed over."""
    names = sorted(e.name for e in folder.iterdir() if PurePath(e.name).suffix.lower() in PICTURE_SUFFIXES)
    files = sorted(filter(None, map(_NUMBERED.fullmatch, names)), key=lambda file: int(file[2]))
    if not files:
        raise InputError(f"{folder} holds no numbered pictures, such as frame_0001.png")
    for one, other in pairwise(files):
        start, end = int(one[2]) + 1, int(other[2]) - 1
        if (one[1] + one[3]).lower() != (other[1] + other[3]).lower() or end + 1 < start:
            raise InputError(f"{folder} holds more than one run of frames: {one[0]} and {other[0]}")
        if start <= end:
            missing = f"frame {start}" if start == end else f"frames {start} to {end}"
            raise InputError(f"{folder} lacks {missing}, between {one[0]} and {other[0]}")
    (prefix, suffix), _ = Counter((file[1], file[3]) for file in files).most_common(1)[0]
    numbering = Numbering(first=int(files[0][2]), prefix=prefix, digits=len(files[0][2]), suffix=suffix)
    usual = map(numbering.name, range(len(files)))
    numbering.exceptions.update({name: f[0] for name, f in zip(usual, files, strict=True) if name != f[0]})
    return numbering, len(files)
