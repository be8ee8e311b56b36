"""Pictures and outputs as HTTP responses."""

import base64
import io
import json
import zipfile
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from fastapi import HTTPException, Response
from fastapi.responses import StreamingResponse
from PIL import Image

from deployments.review.result import StoredResult
from matting_core.media.panels import Still
from matting_core.quality.contact_sheet import PANELS
from tasks.results.files import files_of
from tasks.storage.pinned import Pinned

_BLOCK = 2**23


def still_response(still: Still) -> Response:
    return Response(still.jpeg, media_type="image/jpeg", headers={"X-Layout": json.dumps(still.layout)})


def thumbnail_response(result: StoredResult, panel: str) -> Response:
    """One panel of the manifest's picture. The list's links to it change when the result does."""
    row = Image.open(
        io.BytesIO(base64.b64decode(result.manifest.picture.partition(",")[2])), formats=["JPEG"]
    )
    left, right = (row.width * (PANELS.index(panel) + side) // len(PANELS) for side in (0, 1))
    row.crop((left, 0, right, row.height)).save(jpeg := io.BytesIO(), "JPEG", quality=92)
    headers = {"Cache-Control": "private, max-age=86400"}
    return Response(jpeg.getvalue(), media_type="image/jpeg", headers=headers)


def download_response(result: StoredResult, kind: str) -> Response:
    """An output's file, or its folder of frames as a ZIP archive."""
    name = result.manifest.outputs.get(kind, "")
    if not name or not (files := files_of(result.job, name)):
        raise HTTPException(404, f"{result.name} has no such output.")
    output, headers = Pinned.now(result.job.destination / name), {}
    if isinstance(output.content, dict):
        name, blocks = f"{name}.zip", _archive({file: output / file.partition("/")[2] for file in files})
    else:
        headers["Content-Length"], blocks = str(output.content.size), _blocks(output)
    headers["Content-Disposition"] = f"attachment; filename*=utf-8''{quote(name, safe='')}"
    return StreamingResponse(blocks, media_type="application/octet-stream", headers=headers)


def _blocks(file: Pinned) -> Iterator[bytes]:
    with file.open() as reader:
        yield from iter(lambda: reader.read(_BLOCK), b"")


class _Pipe(io.RawIOBase):
    """Holds what is written to it until it is taken."""

    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, data: Any) -> int:
        self._written.append(bytes(data))
        return len(self._written[-1])

    def take(self) -> bytes:
        data, self._written = b"".join(self._written), []
        return data


def _archive(files: dict[str, Pinned]) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for name in sorted(files):
            archive.writestr(name, b"".join(_blocks(files[name])))
            yield pipe.take()
    yield pipe.take()
