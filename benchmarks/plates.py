"""Matte quality on plates with known truth, as a ratio to the best peer on each.

    python -m benchmarks.plates YARDSTICK PLATES RVM.onnx [--quality best] [--only 'natural-*']

YARDSTICK is the folder with score.py, and PLATES what its plates.py rendered. Each plate goes through the
command line with default settings, and its ProRes foreground is scored. A natural plate is given its first
mask, which the peer is not.
"""

import argparse
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

METRICS = ("mad", "dtssd", "fringe")


def main(yardstick: Path, plates: Path, rvm: Path, quality: str, only: str) -> None:
    sys.path.insert(0, str(yardstick))
    compare = importlib.import_module("score").compare
    print("| Plate | MAD | dtSSD | Fringe |\n|---|---|---|---|")
    ratios = []
    for plate in sorted(plates.glob(only)):
        with tempfile.TemporaryDirectory() as out:
            command = [str(Path(sys.executable).with_name("matteflow")), "run", str(plate / "plate.mp4"), out]
            command += ["--mask", str(plate / "mask.png")] * plate.name.startswith("natural")
            subprocess.run([*command, "--quality", quality], check=True, stdout=subprocess.DEVNULL)
            rows = compare(plate, Path(out, "plate_foreground.mov"), rvm)
        ours = rows.pop("result")
        ratios.append({name: ours[name] / min(peer[name] for peer in rows.values()) for name in METRICS})
        cells = (f"{ours[name]:.2f} ({ratios[-1][name]:.2f})" for name in METRICS)
        print("|", " | ".join([plate.name, *cells]), "|", flush=True)
    means = (f"{geometric_mean(ratio[name] for ratio in ratios):.3f}" for name in METRICS)
    print("| Geometric mean of ratios |", " | ".join(means), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("yardstick", "plates", "rvm"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--quality", default="fast")
    parser.add_argument("--only", default="screen-*")
    main(**vars(parser.parse_args()))
