"""A stored result, and the files that its manifest lists. The page can reach no others."""

import posixpath
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from deployments.review.listing import Entry, State
from matting_core.errors import InputError
from matting_core.settings import whole_output
from tasks.job import Job
from tasks.options import Machine
from tasks.results.approval import is_approved
from tasks.results.files import files_of
from tasks.results.links import result_id
from tasks.results.manifest import Manifest
from tasks.results.outcome import describe_flags
from tasks.results.report import run_name
from tasks.results.stored import load_result
from tasks.results.versions import list_versions, version_number
from tasks.storage import locate
from tasks.storage.pinned import Pinned


@dataclass(frozen=True)
class StoredResult:
    job: Job
    manifest: Manifest

    @classmethod
    def load(cls, folder: str, stem: str, machine: str) -> Self:
        """`machine` is a `Machine` in JSON."""
        settings = Machine.model_validate_json(machine)
        return cls(*load_result(locate(folder, settings.credentials), stem, settings))

    @property
    def id(self) -> str:
        return result_id(self.job.manifest)

    @property
    def name(self) -> str:
        return run_name(self.manifest.source)

    @property
    def frames(self) -> range:
        return range(self.manifest.frames[0], self.manifest.frames[1] + 1)

    @property
    def options(self) -> dict[str, Any]:
        """The options that would make this result again."""
        outputs = list(dict.fromkeys(map(whole_output, self.manifest.outputs)))
        return self.manifest.options | {"outputs": outputs}

    @property
    def chosen_subjects(self) -> list[str]:
        """Values of `subject` that pick what was chosen automatically."""
        shots = (shot for shot in self.manifest.shots if shot.subject == "automatic")
        return [f"{shot.first}:{number}" for shot in shots for number in shot.chosen]

    @cached_property
    def versions(self) -> dict[int, str]:
        """The folders of the earlier versions, by number."""
        return {version_number(folder): folder for folder in list_versions(self.job)}

    def version(self, number: int) -> "StoredResult":
        if number not in self.versions:
            raise InputError(f"{self.name} has no version {number}")
        job, manifest = load_result(
            self.job.destination / self.versions[number], self.job.stem, self.job.machine
        )
        if manifest.relative_source:  # it is from the folder where the version was made
            manifest.relative_source = f"../../{manifest.relative_source}"
        return StoredResult(job, manifest)

    def outputs(self) -> dict[str, Pinned]:
        """Those that are still there, by kind."""
        present = {kind: name for kind, name in self.manifest.outputs.items() if files_of(self.job, name)}
        return {kind: Pinned.now(self.job.destination / name) for kind, name in present.items()}

    def source(self) -> Pinned:
        """The footage, where it was or where it would be if it had been moved with the result."""
        scheme, slashes, folder = str(self.job.destination).replace("\\", "/").rpartition("://")
        moved = scheme + slashes + posixpath.normpath(f"{folder}/{self.manifest.relative_source}")
        faults = []
        for location in dict.fromkeys([self.manifest.source, moved]):
            try:
                source = Pinned.now(locate(location, self.job.machine.credentials))
            except InputError as error:
                faults.append(error)
                continue
            if source.version == self.manifest.source_version:
                return source
            faults.append(InputError(f"{location} has changed since this was rendered"))
        raise faults[0]

    def entry(self, stamp: str = "") -> Entry:
        """Its line in the list."""
        manifest, reason = self.manifest, describe_flags(self.manifest).removeprefix("check this: ")
        state: State = "approved" if is_approved(self.job, manifest) else "check" if reason else "done"
        return Entry(
            id=self.id,
            name=self.name,
            folder=str(self.job.destination),
            stem=self.job.stem,
            machine=self.job.machine.model_dump_json(exclude_defaults=True),
            state=state,
            reason=reason,
            score=manifest.score if state == "check" else 0,
            finished=manifest.finished,
            run=manifest.run,
            background=str(manifest.options.get("background", "")),
            stamp=stamp,
        )
