"""Decide what a sweep must render, from two listings and as few other requests as possible."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from pydantic import Field

from matting_core.errors import InputError
from tasks.job import SCRATCH_PREFIX, Job, locate_folder, pin_inputs
from tasks.options import Machine, Options, named_files
from tasks.results.manifest import Failure, Manifest, Record, Result
from tasks.results.outcome import BadFootage, Outcome, Summary, explain
from tasks.results.publish import discard_chunks, settle
from tasks.results.report import report_sweep, thumbnail_page
from tasks.steps.clip import step
from tasks.storage import locate
from tasks.storage.pinned import Pinned
from tasks.storage.place import StorageError, in_parallel
from tasks.sweep.footage import find_clips, still_arriving
from tasks.sweep.sidecars import Sidecars

INDEX = ".matteflow.index.json"
PAGES = "sweeps"


class Index(Record):
    """The manifests that earlier sweeps have shown, so that 5,000 finished clips need not 5,000 reads.

    An entry counts only while its manifest has the same version; losing the index loses nothing.
    """

    results: dict[str, tuple[str, Result]] = Field(default_factory=dict)


class Sweep:
    """A source folder and a destination, as they were listed when the sweep began."""

    def __init__(
        self, source: str, destination: str, options: Options, machine: Machine, overwrite: bool
    ) -> None:
        options.settings(Path)
        self.options, self.machine, self.overwrite = options, machine, overwrite
        self.root, self.out = locate(source, machine.credentials), locate_folder(destination, machine)
        if (inner := self.out.within(self.root)) == "":
            raise InputError(
                "the destination must not be the swept folder itself; a folder inside it will do"
            )
        self._inputs = pin_inputs(options, machine)
        self._files = self.root.files()
        if not self._files and self.root.stat():
            raise InputError(f"{self.root} is a file; sweep takes a folder, and run takes a clip")
        if (path := self.root.local()) and not path.is_dir():
            raise InputError(f"{self.root}: there is no such folder")
        clips = find_clips(self._files, inner)
        self._sidecars = Sidecars(self.root, {name: entry.size for name, entry in self._files.items()}, clips)
        named = self._sidecars.named() | {file.place.within(self.root) for file in self._inputs.values()}
        named |= {(self.root / name).within(self.root) for name in named if name}  # what links point to
        self.clips = [clip for clip in clips if clip not in named]
        self._written = self.out.files()
        self._with_scratch = {name.partition(f"/{SCRATCH_PREFIX}")[0] for name in self._written}
        self._unshown: dict[str, tuple[str, Manifest]] = {}
        self._index = Index()
        with suppress(InputError):
            self._index = Index.load(self.out / INDEX) or Index()

    def triage(self, dry_run: bool) -> tuple[dict[str, Job], list[Outcome]]:
        """The jobs to render by their clips, and what became of the other clips."""
        decisions = dict(in_parallel(lambda clip: (clip, self._decide(clip, dry_run)), self.clips))
        due = [clip for clip, it in decisions.items() if isinstance(it, Job) or it.status == "would render"]
        for clip in still_arriving(self.root, {clip: self._files[clip] for clip in due}):
            decisions[clip] = Outcome(clip, "skipped", "still being copied")
        jobs = {clip: job for clip, job in decisions.items() if isinstance(job, Job)}
        return jobs, [outcome for outcome in decisions.values() if isinstance(outcome, Outcome)]

    def finish(self, outcomes: list[Outcome], jobs: dict[str, Job], dry_run: bool) -> Summary:
        """Show every render that no earlier sweep has shown, which includes those of a sweep that died."""
        summary = Summary(sorted(outcomes, key=lambda outcome: outcome.clip))
        for clip in [outcome.clip for outcome in outcomes if outcome.manifest]:
            if entry := jobs[clip].manifest.stat():
                self._result(clip, jobs[clip], entry.version)
        fresh = {} if dry_run else {clip: manifest for clip, (_, manifest) in self._unshown.items()}
        if fresh:
            now = datetime.now(UTC)
            page = self.out / PAGES / f"{now:%Y-%m-%d_%H%M%S}_{uuid4().hex[:4]}.html"
            page.write(thumbnail_page(f"{self.root.name}, {now:%Y-%m-%d %H:%M} UTC", summary, fresh))
            summary = Summary(summary.outcomes, str(page))
            known = self._index.results | self._unshown
            index = Index(results={clip: known[clip] for clip in self.clips if clip in known})
            (self.out / INDEX).write(index.model_dump_json().encode())  # as Results, without thumbnails
        report_sweep(summary, fresh)
        return summary

    def _decide(self, clip: str, dry_run: bool) -> Job | Outcome:
        try:
            job = self._job(clip)
            if unsettled := clip in self._with_scratch and not dry_run:
                settle(job)
            entry = job.manifest.stat() if unsettled else self._written.get(f"{clip}/{job.manifest.name}")
            earlier = self._result(clip, job, entry.version) if entry else None
            if reason := job.reason_to_skip(earlier):
                if unsettled:
                    discard_chunks(job)
                return Outcome(clip, "skipped", reason)
            if f"{clip}/{job.failure.name}" in self._written and not self.overwrite:
                failure = Failure.load(job.failure)
                if failure and (failure.recipe, failure.outputs) == (job.recipe, job.options.outputs):
                    return Outcome(clip, "failed", f"{failure.reason} (not tried again until it changes)")
            return Outcome(clip, "would render", _change(job, earlier)) if dry_run else job
        except (InputError, OSError) as error:
            return Outcome(clip, "failed", explain(error))

    def _job(self, clip: str) -> Job:
        source = Pinned(self.root / clip, self._files[clip])
        options = self._sidecars.options_for(clip, self.options)
        names = named_files(options.given())
        for name in names:
            if name not in self._inputs:
                self._inputs[name] = Pinned.now(
                    locate(name, self.machine.credentials), name == options.weights
                )
        inputs = {name: self._inputs[name] for name in names}
        return Job(source, self.out / clip, options, inputs, self.machine, "sweep", self.overwrite)

    def _result(self, clip: str, job: Job, version: str) -> Result | None:
        """The clip's manifest, which was last seen at `version`: from the index, or else read."""
        indexed, result = self._index.results.get(clip, ("", None))
        if indexed == version:
            return result
        if manifest := Manifest.load(job.manifest):
            self._unshown[clip] = version, manifest
        return manifest


def _change(job: Job, earlier: Result | None) -> str:
    if earlier is None:
        return "new"
    return "the source changed" if earlier.recipe.source != job.recipe.source else "the options changed"


@step
def list_footage(source: str, destination: str, options: Options, machine: Machine, overwrite: bool) -> Sweep:
    return Sweep(source, destination, options, machine, overwrite)


def note_failure(job: Job, error: Exception) -> None:
    """Remember a fault of the clip itself. One of the storage or the machine may be gone next time."""
    if isinstance(error, BadFootage):
        failure = Failure(recipe=job.recipe, outputs=list(job.options.outputs), reason=explain(error))
        with suppress(StorageError, OSError):
            job.failure.write(failure.encode())
