"""The core's whole pipeline, without Prefect."""

import tempfile
from dataclasses import replace
from pathlib import Path

from matting_core.media.join import join
from matting_core.media.probe import probe
from matting_core.pipeline.framing import measure_framings
from matting_core.pipeline.naming import object_outputs
from matting_core.pipeline.plan import chunk_ranges, needs_framings, plan
from matting_core.pipeline.render import render_chunk
from matting_core.pipeline.shots import find_shots
from matting_core.settings import Settings
from matting_core.tracking.store import Folder


def render(source, *outputs, length=120, on_frame=None, on_pulse=None, **options):
    """The paths of the outputs, in a new folder beside the source."""
    settings = Settings(outputs=outputs, **options)
    clip = probe(source, settings)
    planned = plan(clip, settings)
    folder = Path(tempfile.mkdtemp(dir=source.parent))
    store = Folder(folder / "store")
    shots = find_shots(source, clip, settings, planned.frames, store, folder / "scratch")
    objects = object_outputs(planned.outputs, max(shot.objects for shot in shots))
    planned = replace(planned, outputs=planned.outputs + objects)
    if needs_framings(planned, settings):
        planned = replace(planned, framings=measure_framings(source, clip, planned, shots, store, settings))
    chunks = {folder / str(chunk.start): chunk for chunk in chunk_ranges(clip, planned.frames, length)}
    for part, chunk in chunks.items():
        render_chunk(source, clip, planned, shots, store, chunk, settings, part, on_frame, on_pulse)
    for output in planned.outputs:
        join(source, clip, planned.frames, list(chunks), output, folder / output)
    return [folder / output for output in planned.outputs]
