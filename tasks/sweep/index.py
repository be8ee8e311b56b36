"""The manifests that earlier sweeps have seen, so that 5,000 finished clips need not 5,000 reads."""

from collections.abc import Collection
from contextlib import suppress

from pydantic import Field, ValidationError

from matting_core.errors import InputError
from tasks.job import Job
from tasks.results.files import load_manifest
from tasks.results.manifest import Manifest, Record, Result
from tasks.storage.place import Place

INDEX = ".matteflow.index.json"


class _Stored(Record):
    results: dict[str, tuple[str, dict]] = Field(default_factory=dict)  # a manifest's version and Result


class Index:
    """Results by their folders below the destination.

    An entry counts only while its manifest has the same version, so losing the index loses nothing.
    """

    def __init__(self, destination: Place) -> None:
        self._place, self._changed = destination / INDEX, False
        self._stored = _Stored()
        with suppress(InputError):
            self._stored = _Stored.load(self._place) or _Stored()
        self.unseen: dict[str, Manifest] = {}  # those that no earlier sweep has shown

    def result(self, folder: str, job: Job, version: str) -> Result | None:
        """The job's manifest, which was last listed at `version`: from the index, or else read."""
        indexed, fields = self._stored.results.get(folder, ("", {}))
        if indexed == version:
            with suppress(ValidationError):
                return Result.model_validate(fields)
        if manifest := load_manifest(job):
            self._stored.results[folder] = version, manifest.model_dump(include=set(Result.model_fields))
            self._changed = True
            if indexed != version:
                self.unseen[folder] = manifest
        return manifest

    def has_source_in(self, root: Place) -> bool:
        """Whether any result was made from footage below `root`."""
        sources = (str(fields.get("source")) for _, fields in self._stored.results.values())
        return any(source.startswith(f"{root}/") for source in sources)

    def save(self, folders: Collection[str]) -> None:
        """Write the index if it has changed, less the results whose folders are not among `folders`."""
        if self._changed:
            kept = {
                name: it
                for name, it in self._stored.results.items()
                if name in self.unseen or name in folders
            }
            self._place.write(_Stored(results=kept).model_dump_json().encode())
