"""What --finish and a canvas add to a render, in CPU time and without Prefect.

python -m benchmarks.finish CLIP BACKGROUND
"""

import sys
import tempfile
import time
from pathlib import Path

from tests.rendering import render

ROUNDS = 3
CASES = {
    "plain": {},
    "--finish": {"finish": True},
    "--finish --canvas 9:16": {"finish": True, "canvas": "9:16"},
    "--finish --canvas 16:9 --scale 0.8 --position left": {
        "finish": True, "canvas": "16:9", "scale": 0.8, "position": "left",
    },
}  # fmt: skip


def main(source: Path, background: Path) -> None:
    render(source, background=background, frames=(0, 0), device="cpu")  # which loads the networks
    seconds: dict[str, list[float]] = {name: [] for name in CASES}
    for _ in range(ROUNDS):
        for name, options in CASES.items():
            began = time.process_time()
            render(source, background=background, device="cpu", **options)
            seconds[name].append(time.process_time() - began)
    print("| Options | CPU seconds | Added |\n|---|---|---|")
    for name, taken in seconds.items():
        print(f"| `{name}` | {min(taken):.1f} | {min(taken) / min(seconds['plain']) - 1:.0%} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        link = Path(scratch, Path(sys.argv[1]).name)  # a render is written beside its source
        link.symlink_to(Path(sys.argv[1]).resolve())
        main(link, Path(sys.argv[2]))
