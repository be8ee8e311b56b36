"""Find the run of numbered pictures in a folder."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

from matting_core.errors import InputError
from matting_core.media.clip import Numbering
from matting_core.media.source import Source
from matting_core.settings import PICTURE_SUFFIXES

_NUMBER = re.compile(r"[0-9]+")


class _Name(NamedTuple):
    """A file's name, split at its frame number."""

    prefix: str
    digits: str
    suffix: str

    def __str__(self) -> str:
        return "".join(self)


def find_frames(folder: Source) -> tuple[Numbering, int]:
    """How the frames are named, and how many there are. Hidden and unnumbered files are passed over."""
    names = sorted(e.name for e in folder.iterdir() if PurePath(e.name).suffix.lower() in PICTURE_SUFFIXES)
    files = sorted(_split([name for name in names if not name.startswith(".")]), key=lambda f: int(f.digits))
    if not files:
        raise InputError(f"{folder} holds no numbered pictures, such as frame_0001.png")
    for one, other in pairwise(files):
        start, end = int(one.digits) + 1, int(other.digits) - 1
        if (one.prefix + one.suffix).lower() != (other.prefix + other.suffix).lower() or end + 1 < start:
            raise InputError(f"{folder} holds more than one run of frames: {one} and {other}")
        if start <= end:
            missing = f"frame {start}" if start == end else f"frames {start} to {end}"
            raise InputError(f"{folder} lacks {missing}, between {one} and {other}")
    (prefix, suffix), _ = Counter((file.prefix, file.suffix) for file in files).most_common(1)[0]
    numbering = Numbering(
        first=int(files[0].digits), prefix=prefix, digits=len(files[0].digits), suffix=suffix
    )
    usual = map(numbering.name, range(len(files)))
    numbering.exceptions.update(
        {name: str(f) for name, f in zip(usual, files, strict=True) if name != str(f)}
    )
    return numbering, len(files)


def _split(names: list[str]) -> list[_Name]:
    """The names that have numbers, split at the one that takes the most values; of equals, at the last."""
    numbers = [found for name in names if (found := list(_NUMBER.finditer(name)))]

    def at(from_end: int) -> list[re.Match[str]]:
        return [found[max(len(found) - 1 - from_end, 0)] for found in numbers]

    choices = map(at, range(max(map(len, numbers), default=1)))
    chosen = max(choices, key=lambda matches: len({int(match[0]) for match in matches}))
    return [_Name(m.string[: m.start()], m[0], m.string[m.end() :]) for m in chosen]
