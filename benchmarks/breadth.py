"""Every feature through every interface, each beside Robust Video Matting (RVM) on the same file.

    python -m benchmarks.breadth YARDSTICK PLATES RVM.onnx [WORD ...]

Only rows with one of the words in their name are run. The footage is the woman's two plates, scaled and
played to and fro. Times are of whole processes, but the UI's, which runs from the trigger to the manifest.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from tasks.options import Options
from tests import servers

SHORT, LONG = 48, 2880
IN_PYTHON = "import sys, matting_core; all(matting_core.matte_video(sys.argv[1], mask=sys.argv[2:]))"


class Row(NamedTuple):
    plate: str
    what: str = ""
    options: dict[str, Any] | None = None
    interface: str = "CLI"
    height: int = 720
    frames: int = SHORT

    def __str__(self) -> str:
        length = {1: "still", SHORT: "2 seconds", LONG: "2 minutes"}[self.frames]
        return ", ".join(filter(None, [self.plate, f"{self.height}p", length, self.what, self.interface]))


def rows(mask: Path, empty_set: Path) -> list[Row]:
    screen, natural = partial(Row, "screen"), partial(Row, "natural", "mask", {"mask": str(mask)})
    hints = {"point": "640,420", "box": "400,20,880,720", "trimap": str(mask), "subject": "1"}
    outputs = ["foreground.mov", "foreground.webm", "alpha.mkv", "trimap.mkv", "review.mp4", "png", "exr"]
    shapes = [{"frames": 1}, {"height": 360}, {"height": 2160}, {"height": 360, "frames": LONG}]
    return [
        *(kind(interface=name) for kind in (screen, natural) for name in ("CLI", "Python", "UI", "S3")),
        screen(interface="sweep"),
        *(Row("natural", name, {name: value}) for name, value in hints.items()),
        Row("natural", "no hint"),
        Row("natural", interface="subjects"),
        screen("box", {"box": hints["box"]}),
        screen("mode key", {"mode": "key"}),
        screen("clean plate", {"clean-plate": str(empty_set)}),
        screen("controls", {"despill": 2, "choke": 1, "feather": 2}),
        screen("finish", {"finish": True, "canvas": "9:16", "background": str(empty_set)}),
        Row("natural", "mask, separate", {"mask": str(mask), "separate": True}),
        screen("best", {"quality": "best"}, height=360),
        Row("natural", "mask, best", {"mask": str(mask), "quality": "best"}, height=360),
        *(screen(output, {"outputs": output}) for output in outputs),
        *(kind(**shape) for shape in shapes for kind in (screen, natural)),
    ]


def timed(action: Callable[[], Any]) -> float:
    began = time.perf_counter()
    done = action()
    assert not getattr(done, "returncode", 0), done.stderr
    return time.perf_counter() - began


def main(yardstick: Path, plates: Path, rvm: Path, words: list[str], folder: Path) -> None:
    def scratch() -> Path:
        return Path(tempfile.mkdtemp(dir=folder))

    @cache
    def footage(plate: str, height: int, frames: int) -> tuple[Path, float]:
        """The file, and RVM's time on it."""
        path = scratch() / ("take.png" if frames == 1 else "take.mp4")
        graph = f"split[a][b];[b]reverse[r];[a][r]concat,loop=-1:96,setpts=N/24/TB,scale=-2:{height}"
        command = [
            "ffmpeg",
            "-v",
            "error",
            "-i",
            plates / f"{plate}-woman/plate.mp4",
            "-filter_complex",
            graph,
        ]
        subprocess.run(
            [*command, "-frames:v", str(frames), "-crf", "18", "-preset", "veryfast", path], check=True
        )
        peer = [sys.executable, yardstick / "race.py", "--peer", path, rvm, scratch()]
        return path, timed(partial(subprocess.run, peer, capture_output=True))

    def empty_set() -> Path:
        """The screen's plate, with the woman painted over from both sides."""
        picture = cv2.imread(str(footage("screen", 720, 1)[0]))
        cv2.imwrite(
            str(path := folder / "empty.png"), cv2.resize(picture[:, [40, -40]], picture.shape[1::-1])
        )
        return path

    def measure(row: Row, source: Path) -> float:
        options, out = {"background": "#808080"} | (row.options or {}), scratch()
        flags = [f"--{name}" + f"={value}" * (value is not True) for name, value in options.items()]
        embedded = partial(servers.matteflow, env={"PREFECT_API_URL": ""}, timeout=3600)
        if row.interface == "Python":
            command = [sys.executable, "-c", IN_PYTHON, source, *filter(None, [options.get("mask")])]
            return timed(partial(subprocess.run, command, capture_output=True))
        if row.interface == "UI":
            typed = Options.parse(options).given()
            with servers.serving(scratch()) as (_, api):
                trigger = partial(servers.start_run, api, "clip", source=str(source), destination=str(out))
                return timed(
                    lambda: trigger(options=typed) and servers.wait_for((out / "take_manifest.json").exists)
                )
        if row.interface == "S3":
            (remote := bucket / out.name / source.name).write(source.read_bytes())
            return timed(partial(embedded, "run", remote, bucket / out.name, *flags))
        commands = {"sweep": ["sweep", source.parent, out, *flags], "subjects": ["subjects", source, out]}
        return timed(partial(embedded, *commands.get(row.interface, ["run", source, out, *flags])))

    servers.isolate(folder / "prefect", servers.free_port())
    os.environ["PREFECT_API_URL"] = ""
    with servers.s3_server(folder):
        bucket = servers.make_bucket("breadth")
        measure(Row("screen"), footage("screen", 720, 1)[0])  # makes Prefect's database
        print("| What | Seconds | RVM's | Speed over RVM's |\n|---|---|---|---|")
        for row in rows(plates / "natural-woman/mask.png", empty_set()):
            if not words or any(word in str(row) for word in words):
                source, theirs = footage(row.plate, row.height, row.frames)
                ours = measure(row, source)
                print(f"| {row} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.2f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(*(Path(path).resolve() for path in sys.argv[1:4]), sys.argv[4:], Path(name))
