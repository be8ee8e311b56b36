"""What the analysis found out about a shot, for matting its frames."""

from dataclasses import dataclass
from typing import Literal

from matting_core.screen.setups import Setup

Origin = Literal["screen", "hint", "found again", "automatic", "own alpha", "none"]


@dataclass(frozen=True, kw_only=True)
class Shot:
    """Footage that is only keyed is one shot however it is cut, since a key never carries across a cut."""

    first: int
    last: int
    origin: Origin  # of its subject
    setups: tuple[Setup, ...] = ()  # none if it has no screen
    kept: bool = False  # masks of its subject are in the store
    painted: bool = False  # those follow a mask that the user gave
    dropped: bool = False  # masks of what to take out of its matte are in the store
    objects: int = 0  # with `separate`: how many have masks of their own in the store
    candidates: int = 0  # on its sheet
    chosen: tuple[int, ...] = ()
    doubt: str = ""  # why someone should check it

    @property
    def frames(self) -> range:
        return range(self.first, self.last + 1)

    @property
    def sheet(self) -> str:
        """The name of its sheet of candidates in the store."""
        return f"subjects-{self.first}.jpg"
