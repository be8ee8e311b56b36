"""Proxies of results, made when a page first asks for them, and single frames at full size."""

import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

from cachetools import LRUCache

from deployments.review.result import StoredResult
from deployments.review.worker import Worker
from matting_core.errors import InputError
from matting_core.media.panels import Still, to_still
from matting_core.media.proxy_movie import frame_times, proxy_layout, write_proxy
from matting_core.media.rendered import LAYOUT_OPTIONS, READING_OPTIONS, Rendered, open_rendered
from matting_core.settings import Settings
from tasks.job import engine
from tasks.results.outcome import explain
from tasks.storage.pinned import digest

MOST_BYTES = 2 * 2**30  # of all proxies together
UNWATCHED_SECONDS = 5  # a proxy that no page has asked after for this long gives way to one that waits


@dataclass(frozen=True)
class Media:
    key: str  # changes with any of the files
    rendered: Rendered
    notes: list[str]


@dataclass
class _Build:
    asked: float = field(default_factory=time.monotonic)
    done: int = 0
    future: Future[None] = field(init=False)


class _Unwatched(Exception):
    pass


class Playback:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder, self._lock = folder, Lock()
        self._frames, self._movies = Worker(), Worker()  # so that stepping does not wait for a proxy
        self._probed = LRUCache[str, Rendered](32)
        self._builds: dict[str, _Build] = {}
        self._queue = ThreadPoolExecutor(1)

    def open(self, result: StoredResult) -> Media:
        """The result's files as they now are."""
        manifest, outputs, source = result.manifest, result.outputs(), None
        notes = [f"{name} is missing." for kind, name in manifest.outputs.items() if kind not in outputs]
        try:
            source = result.source()
        except InputError as error:
            notes.append(f"The source cannot be shown. {explain(error)}.")
        files = [(str(file), file.version) for file in (source, *outputs.values()) if file]
        key = digest(files, manifest.recipe.model_dump(), engine())
        with self._lock:
            rendered = self._probed.get(key)
        if not rendered:
            names = *READING_OPTIONS, *LAYOUT_OPTIONS
            given = {name: value for name, value in manifest.options.items() if name in names}
            settings = replace(Settings(**given), fps=manifest.clip.get("rate"))
            size = manifest.clip.get("width"), manifest.clip.get("height")
            rendered = self._frames.call(open_rendered, source, outputs, result.frames, size, settings)
            with self._lock:
                self._probed[key] = rendered
        return Media(key, rendered, notes)

    def describe(self, result: StoredResult) -> dict[str, Any]:
        """All that the page's player needs to know."""
        media = self.open(result)
        rendered, timing = media.rendered, media.rendered.timing
        return {
            "key": media.key,
            "notes": media.notes,
            "first": result.frames.start,
            "times": [round(float(time), 6) for time in frame_times(rendered)],
            "timecodes": [timing.clip.timecode_at(timing.first + i) for i in range(rendered.frames)],
            "sizes": rendered.sizes(),
            "layout": proxy_layout(rendered),
            "colourFrom": rendered.colour_from,
        }

    def still(self, result: StoredResult, frame: int) -> Still:
        """`frame` is counted from the source's first."""
        return self._frames.call(_still, self.open(result).rendered, frame - result.frames.start)

    def path(self, media: Media) -> Path:
        return self._folder / f"{media.key}.mp4"

    def prepare(self, media: Media) -> float:
        """Start to make the proxy if need be, and return the share of it that is done."""
        with self._lock:
            if self.path(media).exists():
                os.utime(self.path(media))
                return 1
            if not (build := self._builds.get(media.key)):
                build = self._builds[media.key] = _Build()
                build.future = self._queue.submit(self._build, media, build)
            build.asked = time.monotonic()
            if build.future.done():  # it failed; the next request tries again
                self._builds.pop(media.key).future.result()
            return build.done / (media.rendered.frames + 1)

    def _build(self, media: Media, build: _Build) -> None:
        def on_frame(done: int) -> None:
            build.done = done
            latest = max(other.asked for other in list(self._builds.values()))
            if build.asked < latest - UNWATCHED_SECONDS:
                raise _Unwatched

        draft = self._folder / f"{uuid4().hex}.draft"
        try:
            on_frame(0)
            self._make_room()
            self._movies.call(write_proxy, media.rendered, draft, report=on_frame)
            draft.replace(self.path(media))
        except _Unwatched:
            pass
        finally:
            draft.unlink(missing_ok=True)
        with self._lock:
            del self._builds[media.key]

    def _make_room(self) -> None:
        """Delete the proxies that were watched longest ago."""
        total = 0
        for path in sorted(self._folder.iterdir(), key=lambda path: -path.stat().st_mtime):
            total += path.stat().st_size
            if total > MOST_BYTES:
                path.unlink()


def _still(rendered: Rendered, index: int) -> Still:
    [layers] = rendered.layers(range(index, index + 1))
    return to_still(layers)
