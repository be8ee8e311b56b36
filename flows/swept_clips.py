"""Render the clips of a sweep, several at once. Each is a run of its own."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context
from dataclasses import replace

from flows.clip import render
from flows.declare import named_flow
from tasks.job import Job
from tasks.options import Machine
from tasks.results.links import labelling_run
from tasks.results.outcome import Outcome, describe_flags, explain, printable
from tasks.results.server import is_server_outage
from tasks.steps.children import Sharing, sharing, stop_idle_children
from tasks.steps.cluster import cluster_at
from tasks.steps.isolation import ProcessDied
from tasks.sweep.capacity import clips_for_cluster, clips_for_machine, hardware
from tasks.sweep.failures import recording_failure


def render_clips(
    jobs: dict[str, Job], machine: Machine, at_once: int | None, on_outcome: Callable[[Outcome], None]
) -> None:
    """Begin the jobs in their order, and pass each outcome to `on_outcome` as it comes."""
    if not jobs:
        return
    with cluster_at(machine.dask) as cluster:
        if cluster:
            workers = cluster.workers()  # a wrong address fails the sweep here, and not each clip
            at_once = at_once or clips_for_cluster(workers)
        at_once = min(at_once or clips_for_machine(jobs.values(), machine.device), len(jobs))
        alone = list(jobs) if at_once == 1 else []

        def take(outcome: Outcome) -> None:
            if outcome.crashed and not cluster:  # the others may have left it too little memory
                alone.append(outcome.clip)
            else:
                on_outcome(outcome)

        if at_once > 1:
            _side_by_side(jobs, Sharing(at_once, () if cluster else hardware(machine.device).gpus), take)
            stop_idle_children()  # which frees their memory
        for clip in alone:
            on_outcome(_attempt(clip, jobs[clip]))


def _side_by_side(jobs: dict[str, Job], shared: Sharing, on_outcome: Callable[[Outcome], None]) -> None:
    """A thread for each clip in hand. It mostly waits, for a child process or for a Dask worker.

    Prefect's own pool takes only tasks, and a run within a task loses its logs and artifacts to that task.
    """
    pool, token = ThreadPoolExecutor(shared.clips), sharing.set(shared)
    try:
        futures = [pool.submit(copy_context().run, _attempt, clip, job) for clip, job in jobs.items()]
        for done, future in enumerate(as_completed(futures), 1):
            shared.clips = min(shared.clips, max(len(jobs) - done, 1))
            on_outcome(future.result())
    finally:
        sharing.reset(token)
        pool.shutdown(wait=False, cancel_futures=True)
        shared.stopped = True  # nothing can interrupt a thread, so each clip in hand stops itself
        pool.shutdown()


def _attempt(clip: str, job: Job) -> Outcome:
    """Render one clip as a run of its own, whose failure does not stop the others."""

    @named_flow("matte-clip", lambda: printable(clip))
    def swept_clip() -> Outcome:
        with labelling_run(job.source.place, job.destination, job.machine), recording_failure(job):
            return render(job)

    try:
        outcome = swept_clip()
    except Exception as error:
        if is_server_outage(error):  # no later clip could start either
            raise
        return Outcome(clip, "failed", explain(error), crashed=isinstance(error, ProcessDied))
    flags = describe_flags(outcome.manifest) if outcome.manifest else ""
    return replace(outcome, clip=clip, reason=outcome.reason or flags)
