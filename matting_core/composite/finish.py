"""How much of each finishing control a render has, and what was measured for them. No torch is imported."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from matting_core.composite.layout import Extent
from matting_core.composite.match import Tones
from matting_core.settings import Settings


class Finish(NamedTuple):
    match: float = 0.0
    light_wrap: float = 0.0
    defocus: float = 0.0


GOOD = Finish(match=0.75, light_wrap=0.4, defocus=0.35)


def finish_of(settings: Settings) -> Finish:
    """An amount that was given overrides --finish. Only a picture or a clip has light to match and detail to
    defocus, so with any other background only a --light-wrap that was given counts."""
    if not isinstance(settings.background, Path):
        return Finish(light_wrap=settings.light_wrap or 0)
    given = settings.match, settings.light_wrap, settings.defocus
    defaults = GOOD if settings.finish else Finish()
    return Finish(*(default if own is None else own for own, default in zip(given, defaults, strict=True)))


@dataclass(frozen=True)
class Framing:
    """A subject over all the frames between two cuts. With no subject, it is taken to be the whole frame."""

    last: int  # the frame before the next cut
    across: Extent = field(default_factory=Extent)
    down: Extent = field(default_factory=Extent)
    tones: Tones | None = None
