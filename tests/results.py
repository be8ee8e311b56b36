"""Put footage into any storage, and look at what a flow left there."""

import json
import tempfile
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


def artifacts(flow_run_id):
    from prefect import get_client
    from prefect.client.schemas.filters import ArtifactFilter

    with get_client(sync_client=True) as client:
        found = client.read_artifacts(artifact_filter=ArtifactFilter(flow_run_id={"any_": [flow_run_id]}))
    pages = "\n".join(artifact.data for artifact in found if artifact.type == "markdown")
    return {artifact.type: artifact.data for artifact in found} | {"markdown": pages}
