"""The records kept beside the outputs. Later releases must go on reading them, so fields are only added."""

import math
import re
from fractions import Fraction
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from matting_core.errors import InputError
from tasks.storage.place import Place

FORMAT = 1
MANIFEST_SUFFIX = "_manifest.json"


class Record(BaseModel):
    format: int = FORMAT

    @classmethod
    def load(cls, place: Place) -> Self | None:
        """The record stored at `place`, if there is one."""
        if (data := place.read()) is None:
            return None
        try:
            if Record.model_validate_json(data).format > FORMAT:
                raise InputError(f"{place} was written by a newer Matteflow; upgrade to use it")
            return cls.model_validate_json(data)
        except ValidationError:
            raise InputError(f"{place} is damaged or is not Matteflow's; move it away") from None

    def encode(self) -> bytes:
        return self.model_dump_json(indent=1).encode()


class Recipe(BaseModel):
    """Digests of all that decides a result. The release is not among them: an upgrade renders nothing."""

    source: str
    matte: str  # the options and the files they name, but for the background
    background: str


class Result(Record):
    """The part of a manifest that decides whether its clip is rendered again."""

    recipe: Recipe
    made_by: Literal["run", "sweep"]
    engine: str  # the release, its code and its shipped weights
    still: bool
    outputs: dict[str, str]  # from an output's kind to its file or folder
    source: str
    relative_source: str = ""  # the way to the source from the manifest's folder
    clip: dict[str, Any]
    frames: tuple[int, int]  # the first and last that were rendered

    @property
    def whole(self) -> bool:
        """Whether every frame of the clip was rendered."""
        return self.frames[1] - self.frames[0] + 1 == self.clip.get("frames")


class Flag(BaseModel):
    """A stretch of frames with one kind of fault."""

    kind: str
    first: int
    last: int
    worst: int
    start: str
    end: str
    score: float  # 1 is where flagging begins


class Moment(BaseModel):
    frame: int
    timecode: str
    kind: str
    score: float


class ShotNote(BaseModel):
    first: int
    last: int
    subject: str  # where it came from
    screen: bool
    chosen: list[int]  # numbers on the shot's sheet
    status: Literal["ok", "check this"]
    doubt: str


class Manifest(Result):
    """Written last: a result is finished exactly when this exists."""

    source_version: str
    options: dict[str, Any]
    screens: list[str]
    shots: list[ShotNote] = []
    finished: str
    devices: list[str]
    seconds: dict[str, float]
    flags: list[Flag]
    worth_checking: list[Moment]
    thumbnail: str  # a data: URL of the worst frame's source, trimap, alpha and composite, in a row
    large_thumbnail: str = ""  # the same at twice the size
    run: str = ""  # the id of the Prefect run that made it

    @property
    def score(self) -> float:
        worst = max((moment.score for moment in self.worth_checking), default=0.0)
        return math.inf if any(shot.doubt for shot in self.shots) else worst

    @property
    def picture(self) -> str:
        """The largest thumbnail."""
        return checked_picture(self.large_thumbnail or self.thumbnail)

    @property
    def aspect(self) -> float:
        """The source's displayed width over its height."""
        try:
            return float(self.clip["width"] * Fraction(self.clip["pixel_aspect"]) / self.clip["height"])
        except (KeyError, TypeError, ValueError, ZeroDivisionError):  # someone has edited it
            return 16 / 9


def checked_picture(url: str) -> str:
    """Manifests come from the bucket, so what they call a thumbnail is shown only if it is one."""
    return url if re.fullmatch(r"data:image/jpeg;base64,[A-Za-z0-9+/=]*", url) else ""


def worst_first(manifests: dict[str, Manifest]) -> list[tuple[str, Manifest]]:
    return sorted(manifests.items(), key=lambda item: -item[1].score)


class Failure(Record):
    """A sweep's note that a clip has a bad file, so that it is not tried again until something changes."""

    recipe: Recipe
    outputs: list[str]
    engine: str = ""
    reason: str
