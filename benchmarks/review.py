"""How long the review page takes: its list with 5,000 clips, and the preview of a slider or a click.

    python -m benchmarks.review list
    python -m benchmarks.review preview CLIP FRAME X,Y X,Y

The two points are one to add and one to remove. Times are given by the clock and as CPU time, which a
busy machine changes less.
"""

import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tests import servers

CLIPS = 5000


@contextmanager
def timed(name):
    clock, cpu = time.perf_counter(), time.process_time()
    yield
    print(
        f"{name}: {time.perf_counter() - clock:.2f} s, {time.process_time() - cpu:.2f} s of CPU", flush=True
    )


def previews(folder, source, frame, added, removed):
    """What the server does for each edit, up to the JPEG that it sends."""
    from matting_core.media.panels import to_still
    from matting_core.pipeline.preview import Previewer
    from matting_core.settings import Settings

    previewer, settings, index = Previewer(Path(source), folder), Settings(background="#2040ff"), int(frame)
    with timed("opening"):
        previewer.layers(settings, index)
    with timed("getting ready for clicks"):
        previewer.prepare_for_hints(settings, index)
    shot, _ = previewer.subjects(settings, index)
    chosen = [(shot.first, number) for number in shot.chosen]  # as the page keeps them at the first point
    edits = {
        "clip black": {"clip_black": 0.1},
        "choke": {"choke": 3},
        "feather": {"feather": 4},
        "despill": {"despill": 0.5},
        "garbage box": {"garbage": [(0, 0, 200, 200)]},
        "place and finish": {"canvas": "9:16", "position": "left", "finish": True},
        "scale": {"canvas": "9:16", "position": "left", "finish": True, "scale": 0.8},
        "click to remove": {"not_point": f"{index}:{removed}"},
        "click to add": {"point": f"{index}:{added}", "subject": chosen},
    }
    for name, change in edits.items():
        with timed(name):
            to_still(previewer.layers(replace(settings, **change), index))


def long_list(folder):
    """One sweep's result is copied until there are CLIPS of them, and a dry run shows them to the server."""
    from tasks.storage import locate
    from tests.results import put

    put(locate(str(folder / "in/take.mp4")))
    with servers.serving(folder) as (process, api):
        site, env = (
            str(api.base_url).removesuffix("/api/"),
            {"PREFECT_API_URL": str(api.base_url).rstrip("/")},
        )
        servers.matteflow("sweep", folder / "in", folder / "out", env=env, check=True)
        manifest = (folder / "out/take.mp4/take_manifest.json").read_bytes()
        for number in range(CLIPS - 1):
            (copy := folder / f"out/{number}/take.mp4").mkdir(parents=True)
            (copy / "take_manifest.json").write_bytes(manifest)
        servers.matteflow("sweep", folder / "in", folder / "out", "--dry-run", env=env, check=True)

        @contextmanager
        def served(name):
            clock, cpu = time.perf_counter(), cpu_seconds(servers.server_of(process))
            yield
            cpu = cpu_seconds(servers.server_of(process)) - cpu
            print(f"{name}: {time.perf_counter() - clock:.2f} s, {cpu:.2f} s of the server's CPU", flush=True)

        servers.wait_for(lambda: f"All <b>{CLIPS}</b>" in api.get(f"{site}/review").text, 600, every=1)
        for number in (1, 50, 100):
            with served(f"page {number} of the list, over HTTP"):
                api.get(f"{site}/review?page={number}").raise_for_status()
        with servers.browser_page(site, 1440, 900) as page:
            page.goto(f"{site}/review?page=2")  # the browser is still starting
            with served("page 1 in Chromium, with its thumbnails"):
                page.goto(f"{site}/review")


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / 100


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        servers.isolate(scratch, servers.free_port())
        {"list": long_list, "preview": previews}[sys.argv[1]](Path(scratch), *sys.argv[2:])
