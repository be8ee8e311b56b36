"""Keeps the list up to date: whenever a run has ended, its destination's manifests are read."""

import logging
import posixpath
import time
from contextlib import suppress
from threading import Condition, Thread

from prefect.client.schemas.objects import FlowRun

from deployments.review.listing import Entry, Listing, Scan
from deployments.review.result import StoredResult
from deployments.review.runs import CLIP_FLOW, SWEEP_FLOW, Runs, locations_of
from matting_core.errors import InputError
from tasks.options import Machine
from tasks.results.approval import APPROVAL_SUFFIX
from tasks.results.links import SUBFOLDER_LABEL, result_id
from tasks.results.manifest import MANIFEST_SUFFIX
from tasks.results.outcome import explain, printable
from tasks.results.versions import VERSION_FOLDER
from tasks.storage import locate
from tasks.storage.pinned import digest
from tasks.storage.place import StorageError, in_parallel

IDLE_SECONDS = 60  # between looks, while no page asks for one
OVERLAP_SECONDS = 30  # runs are not stored in the very order in which they end
RETRY_SECONDS, MOST_FAILURES = 60, 10
BATCH = 100  # manifests that are read before the list shows them


class Indexer(Thread):
    def __init__(self, listing: Listing, runs: Runs) -> None:
        super().__init__(daemon=True)
        self._listing, self._runs = listing, runs
        self._changed, self._asked, self._answered = Condition(), 0, 0

    def catch_up(self, seconds: float) -> None:
        """Take in the runs that have ended by now, and wait at most this long for it."""
        with self._changed:
            self._asked = asked = self._asked + 1
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._answered >= asked, seconds)

    def run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._asked > self._answered, IDLE_SECONDS)
                asked = self._asked
            try:
                self._take_in_runs()
                for scan in self._listing.scans():
                    if scan.due <= time.time():
                        self._try(scan)
            except Exception:  # the next look begins where this one did
                logging.getLogger(__name__).exception("The review page could not update its list")
            with self._changed:
                self._answered = asked
                self._changed.notify_all()

    def _take_in_runs(self) -> None:
        known = self._listing.latest_runs()
        since = max(known.values(), default=OVERLAP_SECONDS) - OVERLAP_SECONDS
        ended = [
            (run.end_time.timestamp(), run, flow == SWEEP_FLOW)
            for flow in (CLIP_FLOW, SWEEP_FLOW)
            for run in self._runs.ended_since(since, flow)
            if run.end_time and str(run.id) not in known
        ]
        for end, run, sweep in sorted(ended, key=lambda it: it[0]):
            self._take_in(run, sweep)
            self._listing.add_run(str(run.id), end, 2 * OVERLAP_SECONDS)

    def _take_in(self, run: FlowRun, sweep: bool) -> None:
        """A failure stays listed until the same source is next rendered into the same destination."""
        if not (run.state and run.end_time and (where := locations_of(run))):
            return
        failure = digest(where.source, where.destination)
        if run.state.is_failed() or run.state.is_crashed():
            reason, ended = printable(run.state.message or ""), run.end_time.isoformat(timespec="seconds")
            self._listing.put(
                [Entry(failure, run.name, where.destination, "failed", reason, ended, str(run.id))]
            )
        elif run.state.is_completed():
            self._listing.remove([failure])
        if not run.parent_task_run_id or sweep:
            self._listing.add_destination(where.destination)
        if sweep or run.state.is_completed():
            folder = str(run.labels.get(SUBFOLDER_LABEL, where.destination))
            self._listing.add_scan(Scan(folder, sweep, where.machine.model_dump_json(exclude_defaults=True)))

    def _try(self, scan: Scan) -> None:
        try:
            self._scan(scan)
        except (InputError, OSError) as error:
            if scan.failures < MOST_FAILURES:
                again = {"failures": scan.failures + 1, "due": time.time() + RETRY_SECONDS}
                return self._listing.add_scan(scan._replace(**again, error=explain(error)))  # type: ignore[arg-type]
        self._listing.remove_scan(scan)

    def _scan(self, scan: Scan) -> None:
        """Read the manifests and approvals that have changed, and forget the results that are gone."""
        root = locate(scan.folder, Machine.model_validate_json(scan.machine).credentials)
        files, known = root.files(deep=scan.deep), self._listing.stamps(scan.folder, scan.deep)
        changed = []
        for name, file in files.items():
            folder = posixpath.dirname(name)
            if not name.endswith(MANIFEST_SUFFIX) or VERSION_FOLDER.fullmatch(
                "/".join(folder.split("/")[-2:])
            ):
                continue
            base = name.removesuffix(MANIFEST_SUFFIX)
            stamp = file.version + (it.version if (it := files.get(base + APPROVAL_SUFFIX)) else "")
            with suppress(InputError):  # a key such as ../x
                if known.pop(result_id(root / name), None) != stamp and "/.matteflow-" not in f"/{folder}":
                    changed.append((str(root / folder if folder else root), posixpath.basename(base), stamp))
        self._listing.remove(known)

        def read(found: tuple[str, str, str]) -> Entry | None:
            try:
                return StoredResult.load(found[0], found[1], scan.machine).entry(found[2])
            except StorageError:
                raise
            except InputError:  # another program's file, or one that a sweep reports as damaged
                return None

        for start in range(0, len(changed), BATCH):
            self._listing.put(filter(None, in_parallel(read, changed[start : start + BATCH])))
