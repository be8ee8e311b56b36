"""Stand-ins for the work on pixels, which Dask workers and their children import by name."""

import shutil
import time
from functools import partial

import numpy as np

from matting_core.quality.contact_sheet import PANELS, contact_row
from matting_core.quality.faults import EMPTY
from matting_core.subject.shot import Shot
from tasks.steps import chunks


def install(seconds: float) -> None:
    """From now on, this process finds no subject and waits where it would render a chunk."""
    from tasks.steps import clip

    clip.find_shots, chunks.render = one_shot, partial(wait, seconds)


def one_shot(source, clip, *_) -> list[Shot]:
    return [Shot(first=0, last=clip.frames - 1, origin="own alpha")]


def wait(seconds, prepared, chunk, workspace, on_frames) -> chunks.ChunkRecord:
    """The source itself, which is one chunk long, stands for the matte."""
    time.sleep(seconds)
    (folder := workspace.folder_for(chunk)).mkdir(parents=True)
    shutil.copyfile(workspace.source, folder / "alpha.mp4")
    on_frames("cpu", len(chunk))
    row = contact_row([np.zeros((9, 16), np.uint8)] * len(PANELS), 16 / 9)
    return chunks.ChunkRecord(device="cpu", scores=[[0] * (EMPTY + 1)] * len(chunk), rows={0: row})
