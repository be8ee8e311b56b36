"""Draw the numbered sheets from which a subject can be picked."""

from flows.declare import named_flow
from tasks.job import Job
from tasks.options import Location, Machine, Options
from tasks.steps.clip import fetch
from tasks.steps.progress import Progress
from tasks.steps.subjects import Sheet, draw_sheets
from tasks.storage.working_folder import working_folder


@named_flow("list-subjects")
def subjects(
    source: Location, destination: Location, options: Options = Options(), machine: Machine = Machine()
) -> list[Sheet]:
    """Write a sheet for each shot, with up to nine numbered objects and a pixel grid."""
    job = Job.for_run(source, destination, options, machine, overwrite=False)
    with working_folder(job.destination) as folder:
        progress = Progress(job.name)
        sheets = draw_sheets(job, fetch(job, folder), progress)
    progress.finish()
    return sheets
