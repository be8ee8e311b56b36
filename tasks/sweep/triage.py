"""Decide what a sweep must render, from two listings and as few other requests as possible."""

import os
import posixpath
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from prefect.runtime import flow_run

from matting_core.errors import InputError
from tasks.job import SCRATCH_PREFIX, Job, locate_folder, pin_inputs
from tasks.options import Machine, Options, SweepOptions, named_files
from tasks.results.approval import APPROVED, approval_file, is_protected
from tasks.results.files import is_complete
from tasks.results.manifest import Result, worst_first
from tasks.results.outcome import Outcome, Summary, describe_flags, explain
from tasks.results.publish import discard_chunks, recover_result
from tasks.results.report import report_sweep
from tasks.results.sweep_page import sweep_page
from tasks.steps.step import as_task
from tasks.storage import locate
from tasks.storage.pinned import Pinned
from tasks.storage.place import in_parallel
from tasks.sweep.arrival import awaited_frames, still_arriving
from tasks.sweep.failures import load_attempts, reason_to_pause, remembered_fault
from tasks.sweep.footage import Footage
from tasks.sweep.index import Index

PAGES = "sweeps"


class _Due(NamedTuple):
    """A clip that must be rendered."""

    job: Job
    change: str
    unfinished: int  # earlier renders of it that were killed


class Sweep:
    """A source folder and a destination, as they were listed when the sweep began."""

    def __init__(
        self,
        source: str,
        destination: str,
        options: Options,
        machine: Machine,
        overwrite: bool,
        max_versions: int | None,
        sweep: SweepOptions,
    ) -> None:
        options.settings(Path)
        self.options, self.machine = options, machine
        self.overwrite, self.max_versions = overwrite, max_versions
        self.root, self.out = locate(source, machine.credentials), locate_folder(destination, machine)
        if self.out.within(self.root) == "":
            raise InputError(
                "the destination must not be the swept folder itself; a folder inside it will do"
            )
        self._inputs = pin_inputs(options, machine)
        self._written = self.out.files()
        self._with_scratch = {name.partition(f"/{SCRATCH_PREFIX}")[0] for name in self._written}
        self._index = Index(self.out)
        self.footage = Footage(self.root, self.out, options, sweep)
        if not self.footage.files and not self.root.is_folder():
            self._report_missing_source()

    def triage(self, dry_run: bool) -> tuple[dict[str, Job], list[Outcome]]:
        """The jobs by their clips, in the order to render them, and what became of everything else.

        Clips whose renders were killed come last, in case they take the whole sweep down again.
        """
        clips = self.footage.clips
        decisions = dict(zip(clips, in_parallel(partial(self._decide, dry_run), clips), strict=True))
        due = {clip: decision for clip, decision in decisions.items() if isinstance(decision, _Due)}
        outcomes = [Outcome(name, "failed", cause) for name, cause in self.footage.unreadable.items()]
        outcomes += [it for it in decisions.values() if isinstance(it, Outcome)]
        for clip in still_arriving({clip: it.job.source for clip, it in due.items()}):
            reason = "still arriving" if due[clip].job.source.is_dir() else "still being copied"
            outcomes.append(Outcome(clip, "skipped", reason))
            del due[clip]
        if dry_run:
            return {}, outcomes + [Outcome(clip, "would render", it.change) for clip, it in due.items()]
        return {clip: due[clip].job for clip in sorted(due, key=lambda clip: due[clip].unfinished)}, outcomes

    def finish(self, outcomes: list[Outcome], jobs: dict[str, Job], dry_run: bool) -> Summary:
        """Show every render that no earlier sweep has shown, which includes those of a sweep that died."""
        summary = Summary(sorted(outcomes, key=lambda outcome: outcome.clip), self.footage.not_taken)
        for job in [jobs[outcome.clip] for outcome in outcomes if outcome.manifest]:
            if entry := job.manifest.stat():
                self._index.result(self._folder(job), job, entry.version)
        fresh = {} if dry_run else self._index.unseen
        if fresh:
            now = datetime.now(UTC)
            page = self.out / PAGES / f"{now:%Y-%m-%d_%H%M%S}_{uuid4().hex[:4]}.html"
            page.write(sweep_page(f"{self.root.name}, {now:%Y-%m-%d %H:%M} UTC", summary, fresh))
            flags = {folder: describe_flags(manifest) for folder, manifest in worst_first(fresh)}
            summary = replace(summary, page=str(page), fresh=flags)
        if not dry_run:
            self._index.save({posixpath.dirname(name) for name in self._written})
        report_sweep(summary, fresh)
        return summary

    def _report_missing_source(self) -> None:
        """A prefix exists only while it holds objects, so one that is watched or was swept may be empty."""
        if self.root.stat():
            raise InputError(f"{self.root} is a file; sweep takes a folder, and run takes a clip")
        if self.root.local():
            raise InputError(f"{self.root}: there is no such folder")
        reason = "nothing is stored under this prefix; check its spelling and case"
        if "auto-scheduled" not in flow_run.tags and not self._index.has_source_in(self.root):
            raise InputError(f"{self.root}: {reason}")
        self.footage.not_taken[str(self.root)] = reason

    def _decide(self, dry_run: bool, clip: str) -> _Due | Outcome:
        try:
            job = self._job(clip).keeping_its_name(lambda former: self._earlier_result(former, dry_run))
            earlier = self._earlier_result(job, dry_run)
            job.check_same_footage(earlier)
            if beside := job.beside(earlier):
                job, earlier = beside, self._earlier_result(beside, dry_run)
                job.check_same_footage(earlier)
            return self._compare(clip, job, earlier, dry_run)
        except Exception as error:  # whatever is wrong with one clip must not stop the others
            return Outcome(clip, "failed", explain(error))

    def _compare(self, clip: str, job: Job, earlier: Result | None, dry_run: bool) -> _Due | Outcome:
        folder = self._folder(job)
        has_scratch = folder in self._with_scratch
        exists = partial(is_complete, job, earlier) if earlier and self.overwrite else bool
        reason = job.reason_to_skip(earlier, exists)
        if (
            not reason
            and f"{folder}/{approval_file(job).name}" in self._written
            and is_protected(job, earlier)
        ):
            reason = APPROVED
        if reason:
            if has_scratch and not dry_run:
                discard_chunks(job)
            return Outcome(clip, "skipped", reason)
        if job.source.is_dir() and (reason := awaited_frames(job.source)):
            return Outcome(clip, "skipped", reason)
        attempts = load_attempts(job) if has_scratch else None
        if not self.overwrite:
            if f"{folder}/{job.failure.name}" in self._written and (reason := remembered_fault(job)):
                return Outcome(clip, "failed", reason)
            if attempts and (reason := reason_to_pause(attempts)):
                return Outcome(clip, "failed", reason)
        return _Due(job, _change(job, earlier), attempts.unfinished if attempts else 0)

    def _job(self, clip: str) -> Job:
        source = self.footage.pinned(clip)
        options = self.footage.sidecars.options_for(clip, self.options)
        names = named_files(options.given())
        for name in names:
            if name not in self._inputs:
                self._inputs[name] = Pinned.now(
                    locate(name, self.machine.credentials), name == options.weights
                )
        inputs = {name: self._inputs[name] for name in names}
        return Job(
            source, self.out / clip, options, inputs, self.machine, "sweep", self.overwrite, self.max_versions
        )

    def _folder(self, job: Job) -> str:
        """The job's destination, as a path below the sweep's."""
        return str(job.destination)[len(str(self.out).rstrip("/")) + 1 :].replace(os.sep, "/")

    def _earlier_result(self, job: Job, dry_run: bool) -> Result | None:
        folder = self._folder(job)
        entry = self._written.get(f"{folder}/{job.manifest.name}")
        if folder in self._with_scratch and not dry_run:
            recover_result(job)
            entry = job.manifest.stat()
        return self._index.result(folder, job, entry.version) if entry else None


def _change(job: Job, earlier: Result | None) -> str:
    """Why a clip is to be rendered, and what that would delete."""
    if earlier is None:
        return "new"
    if earlier.recipe.source != job.recipe.source:
        cause = "the source changed"
    elif job.reason_to_skip(earlier):
        cause = "an output is incomplete"
    else:
        cause = "the options changed" if earlier.recipe != job.recipe else "other outputs or another release"
    lost = [name for kind, name in earlier.outputs.items() if kind not in job.reusable(earlier)]
    return f"{cause}; deletes {', '.join(lost)}" if lost and not job.keeps_versions else cause


@as_task
def list_footage(
    source: str,
    destination: str,
    options: Options,
    machine: Machine,
    overwrite: bool,
    max_versions: int | None,
    sweep: SweepOptions,
) -> Sweep:
    return Sweep(source, destination, options, machine, overwrite, max_versions, sweep)
