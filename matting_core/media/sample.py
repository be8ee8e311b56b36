"""Encode drawn frames and sound as an ordinary MP4."""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np

from matting_core.media.color import Encoding
from matting_core.media.pixels import pack_yuv
from matting_core.media.source import create_container

SAMPLE_RATE = 48000


def write_sample(path: Path, frames: Iterable[np.ndarray], rate: int, mono: np.ndarray) -> None:
    with create_container(path, "mp4") as container:
        video = container.add_stream("libx264", rate, {"crf": "16", "preset": "veryfast"})
        video.cctx.colorspace = video.cctx.color_range = video.cctx.color_primaries = video.cctx.color_trc = 1
        sound = container.add_stream("aac", SAMPLE_RATE, layout="mono")
        for index, rgb in enumerate(frames):
            if not index:
                video.cctx.height, video.cctx.width = rgb.shape[:2]
            frame = pack_yuv(rgb, None, "yuv420p", Encoding(transfer_tag=1))
            frame.pts = index
            container.mux(video.encode(frame))
        samples = av.AudioFrame.from_ndarray(mono[None].astype(np.float32), "fltp", "mono")
        samples.sample_rate, samples.pts = SAMPLE_RATE, 0
        container.mux(video.encode(None) + sound.encode(samples) + sound.encode(None))
