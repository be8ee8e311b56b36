"""Peak memory along one long shot with no screen, from a click on its first frame. Linux only.

python -m benchmarks.long_shot [FRAMES]
"""

import math
import resource
import sys
import tempfile
from functools import cache
from pathlib import Path

from matting_core.media.probe import probe
from matting_core.pipeline.frames import matte_frames
from matting_core.pipeline.plan import plan
from matting_core.pipeline.shots import find_shots
from matting_core.settings import Settings
from matting_core.tracking.store import Folder
from tests.outdoors import RED, disc, film, overlaps, scene

PERIOD = 300  # frames


def centre(frame: int) -> tuple[int, int]:
    return round(128 + 60 * math.sin(math.tau * frame / PERIOD)), 72


def main(length: int, folder: Path) -> None:
    view = cache(lambda at: scene((RED, at)))
    source = film(folder / "long.mp4", (view(centre(frame)) for frame in range(length)))
    settings, store, peaks = Settings(point=((0, centre(0)),)), Folder(folder / "store"), {}
    planned = plan(clip := probe(source), settings)

    def note(activity: str, done: int, total: int) -> None:
        if done in (total // 10, total // 2, total):
            peaks[activity, done] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6

    shots, worst = find_shots(source, clip, settings, planned.frames, store, folder, note), 1.0
    for keyed in matte_frames(source, clip, planned, shots, store, planned.frames, settings):
        worst = min(worst, overlaps(keyed.matte.alpha.cpu().numpy() > 127, disc(centre(keyed.index))))
        note("matte", keyed.index + 1, length)
    for (activity, done), peak in peaks.items():
        print(f"{activity}, after {done} frames: {peak:.2f} GB")
    print(f"{len(shots)} shot; the worst frame's J is {worst:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 5000, Path(scratch))
