"""SMPTE timecode. A `;` before the frames marks drop-frame counting."""

import re
from fractions import Fraction

TIMECODE = re.compile(r"(\d\d):(\d\d):(\d\d)([:;])(\d{2,3})")


def advance(timecode: str, frames: int, rate: Fraction) -> str:
    """The timecode so many frames later."""
    hour, minute, second, mark, frame = TIMECODE.findall(timecode)[0]
    base = max(round(rate), 1)
    # Drop-frame skips the first numbers of each minute, except every tenth.
    drop = base // 15 if mark == ";" and base % 30 == 0 else 0
    minutes = int(hour) * 60 + int(minute)
    count = (minutes * 60 + int(second)) * base + int(frame) - drop * (minutes - minutes // 10) + frames
    tens, rest = divmod(count, 600 * base - 9 * drop)
    count += drop * (9 * tens + max(rest - drop, 0) // (60 * base - drop))
    seconds, frames = divmod(count, base)
    clock = f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}{';' if drop else ':'}{frames:02}"
