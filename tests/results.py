"""Put footage into any storage, and look at what a flow left there."""

import json
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tests import footage

TINY = (64, 40)


@cache
def clip_bytes(frames=6, size=TINY, **options):
    with tempfile.TemporaryDirectory() as folder:
        return footage.screen_clip(Path(folder, "clip.mp4"), frames, size, **options).read_bytes()


def long_clip_bytes():
    """Four chunks."""
    return clip_bytes(400, gop=12)


def put(place, data=None):
    place.write(clip_bytes() if data is None else data.encode() if isinstance(data, str) else data)
    return str(place)


def sweep_summary(source, destination, options=None, **parameters):
    """A sweep's summary, whether or not it failed. By default it writes only mattes."""
    from flows.bucket import bucket
    from tasks.options import Options
    from tasks.results.outcome import SweepFailed

    try:
        return bucket(str(source), str(destination), options or Options(outputs=["alpha.mp4"]), **parameters)
    except SweepFailed as failure:
        return failure.summary


def sweep(root, *arguments, **parameters):
    """Each clip's status and reason, after a sweep into root/out."""
    summary = sweep_summary(root, root / "out", *arguments, **parameters)
    return {outcome.clip: f"{outcome.status}: {outcome.reason}" for outcome in summary.outcomes}


def statuses(root, *arguments, **parameters):
    return {clip: text.partition(":")[0] for clip, text in sweep(root, *arguments, **parameters).items()}


@contextmanager
def watching(action):
    """Call `action` with each clip's progress, whenever that changes."""
    from tasks.steps.progress import listener

    token = listener.set(action)
    try:
        yield
    finally:
        listener.reset(token)


def contents(folder):
    return {name: (folder / name).read() for name in folder.files()}


def pixels(place, layout="rgb24"):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, place.name)).write_bytes(place.read())
        return footage.decode(path, layout)


def manifest(folder, stem="take"):
    return json.loads((folder / f"{stem}_manifest.json").read())


def kept_chunks(folder):
    return {name: entry for name, entry in folder.files().items() if is_kept(name)}


def is_kept(name):
    return name.startswith(".matteflow-") and name.endswith(".tar")


def log_of(flow_run_id):
    from prefect import get_client
    from prefect.client.schemas.filters import LogFilter
    from prefect.logging.handlers import APILogHandler

    APILogHandler().flush()
    with get_client(sync_client=True) as client:
        return "\n".join(
            log.message for log in client.read_logs(LogFilter(flow_run_id={"any_": [flow_run_id]}))
        )


def artifacts(flow_run_id):
    from prefect import get_client
    from prefect.client.schemas.filters import ArtifactFilter

    with get_client(sync_client=True) as client:
        found = client.read_artifacts(artifact_filter=ArtifactFilter(flow_run_id={"any_": [flow_run_id]}))
    pages = "\n".join(artifact.data for artifact in found if artifact.type == "markdown")
    return {artifact.type: artifact.data for artifact in found} | {"markdown": pages}
