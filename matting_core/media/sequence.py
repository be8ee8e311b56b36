"""Find the run of numbered pictures in a folder."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

from matting_core.errors import InputError
from matting_core.media.clip import Numbering
from matting_core.media.source import Source
from matting_core.settings import PICTURE_SUFFIXES

_NUMBER = re.compile(r"[0-9]+")


class MissingFrames(InputError):
    """There is a gap in the frames' numbers."""


class FrameName(NamedTuple):
    """A file's name, split at its frame number."""

    prefix: str
    digits: str
    suffix: str

    def __str__(self) -> str:
        return "".join(self)


def find_frames(folder: Source) -> tuple[Numbering, int]:
    """How the frames are named, and how many there are. Hidden and unnumbered files are passed over."""
    files = _numbered(entry.name for entry in folder.iterdir())
    if not files:
        raise InputError(f"{folder} holds no numbered pictures, such as frame_0001.png")
    for one, other in pairwise(files):
        start, end = int(one.digits) + 1, int(other.digits) - 1
        if (one.prefix + one.suffix).lower() != (other.prefix + other.suffix).lower() or end + 1 < start:
            raise InputError(f"{folder} holds more than one run of frames: {one} and {other}")
        if start <= end:
            missing = f"frame {start}" if start == end else f"frames {start} to {end}"
            raise MissingFrames(f"{folder} lacks {missing}, between {one} and {other}")
    prefix, _, suffix = _commonest(files)[0]
    numbering = Numbering(
        first=int(files[0].digits), prefix=prefix, digits=len(files[0].digits), suffix=suffix
    )
    usual = map(numbering.name, range(len(files)))
    numbering.exceptions.update(
        {name: str(f) for name, f in zip(usual, files, strict=True) if name != str(f)}
    )
    return numbering, len(files)


def longest_run(names: Iterable[str]) -> list[FrameName]:
    """The most pictures among `names` that differ only in a number, in order. The numbers may have gaps."""
    return _commonest(files) if (files := _numbered(names)) else []


def _numbered(names: Iterable[str]) -> list[FrameName]:
    pictures = [name for name in sorted(names) if PurePath(name).suffix.lower() in PICTURE_SUFFIXES]
    files = _split([name for name in pictures if not name.startswith(".")])
    return sorted(files, key=lambda file: int(file.digits))


def _commonest(files: list[FrameName]) -> list[FrameName]:
    form, _ = Counter((file.prefix, file.suffix) for file in files).most_common(1)[0]
    return [file for file in files if (file.prefix, file.suffix) == form]


def _split(names: list[str]) -> list[FrameName]:
    """The names that have numbers, split at the one that takes the most values; of equals, at the last."""
    numbers = [found for name in names if (found := list(_NUMBER.finditer(name)))]

    def at(from_end: int) -> list[re.Match[str]]:
        return [found[max(len(found) - 1 - from_end, 0)] for found in numbers]

    choices = map(at, range(max(map(len, numbers), default=1)))
    chosen = max(choices, key=lambda matches: len({int(match[0]) for match in matches}))
    return [FrameName(m.string[: m.start()], m[0], m.string[m.end() :]) for m in chosen]
