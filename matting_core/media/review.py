"""review.mp4: source, matte and composite side by side, encoded by the system's ffmpeg."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import cv2
import ffmpeg
import numpy as np

from matting_core.errors import Unavailable
from matting_core.media.clip import Clip
from matting_core.media.color import DISPLAY, convert, to_depth
from matting_core.media.output_frame import OutputFrame, Write
from matting_core.media.yuv import Frame, resized

_PANEL = 640  # the longer side


def require_ffmpeg() -> None:
    if not shutil.which("ffmpeg"):
        raise Unavailable(
            "review.mp4 needs the ffmpeg program, which is not on PATH: install it or drop that output"
        )


@contextmanager
def review_writer(clip: Clip, path: Path) -> Iterator[Write]:
    width, height = _panel_size(clip)
    tags = {"colorspace": "bt709", "color_primaries": "bt709", "color_trc": "bt709", "color_range": "tv"}
    x264 = {"vcodec": "libx264", "preset": "veryfast", "crf": 20, "x264-params": "stitchable=1:bframes=0"}
    process = (
        ffmpeg.input("pipe:", format="rawvideo", pix_fmt="rgb24", s=f"{3 * width}x{height}", r=str(clip.rate))
        .filter("scale", out_color_matrix="bt709", out_range="tv", out_h_chr_pos=0)
        .output(f"file:{path}", format="mp4", pix_fmt="yuv420p", **x264, **tags)
        .global_args("-loglevel", "error")
        .run_async(pipe_stdin=True, pipe_stderr=True, overwrite_output=True)
    )

    def write(finished: OutputFrame) -> None:
        with suppress(BrokenPipeError):  # ffmpeg's own words are reported below
            process.stdin.write(review_frame(clip, finished).data)

    try:
        yield write
    finally:
        complaint = process.communicate()[1].decode(errors="replace").strip()
    if os.strerror(errno.ENOSPC) in complaint:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
    if status := process.returncode:
        ending = f"it was killed by signal {-status}" if status < 0 else f"it ended with status {status}"
        raise Unavailable(f"ffmpeg could not make review.mp4: {complaint.partition(chr(10))[0] or ending}")


def review_frame(clip: Clip, finished: OutputFrame) -> np.ndarray:
    width, height = _panel_size(clip)
    source, alpha = (
        resized(it, (width, height), cv2.INTER_LINEAR) for it in (finished.source, finished.alpha)
    )
    on_canvas = finished.composite.shape[:2] != finished.alpha.shape
    fit = letterboxed if on_canvas else partial(resized, method=cv2.INTER_LINEAR)
    composite = fit(finished.composite, (width, height))
    source, composite = (convert(rgb, clip.encoding, DISPLAY) for rgb in (source, composite))
    sheet = np.hstack([to_depth(panel, np.uint8) for panel in (source, cv2.merge([alpha] * 3), composite)])
    (wide, high), _ = cv2.getTextSize(finished.number, cv2.FONT_HERSHEY_SIMPLEX, 0.8, 2)
    sheet[: high + 16, : wide + 16] = 0
    cv2.putText(
        sheet, finished.number, (8, high + 6), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255,) * 3, 2, cv2.LINE_AA
    )
    return sheet


def letterboxed(picture: Frame, size: tuple[int, int]) -> np.ndarray:
    """A picture with square pixels, whole and centred on black of this width and height."""
    scale = min(size[0] / picture.shape[1], size[1] / picture.shape[0])
    width, height = (max(round(side * scale), 1) for side in picture.shape[1::-1])
    left, top = (size[0] - width) // 2, (size[1] - height) // 2
    bars = top, size[1] - height - top, left, size[0] - width - left
    return cv2.copyMakeBorder(resized(picture, (width, height), cv2.INTER_LINEAR), *bars, cv2.BORDER_CONSTANT)


def _panel_size(clip: Clip) -> tuple[int, int]:
    scale = _PANEL / max(clip.displayed_width, clip.height)
    width, height = (2 * max(round(side * scale / 2), 1) for side in (clip.displayed_width, clip.height))
    return width, height
