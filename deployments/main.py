"""Where the `matteflow` command starts and ends."""

import atexit
import os
import sys
from contextlib import suppress

STOPPED, INTERRUPTED = "matteflow: stopped; the same command goes on from here", 130


def main() -> None:
    os.environ.setdefault("DO_NOT_TRACK", "1")  # Prefect reports usage unless told not to
    os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
    status = 1

    @atexit.register  # before anything is imported, so that it runs after every other handler
    def exit_at_once() -> None:
        """Taking torch apart would cost a second, and Triton would report what `gc.freeze` keeps."""
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)

    try:
        from deployments.cli import run_command

        status = run_command()
    except KeyboardInterrupt:  # before click was there to catch it
        print(f"\n{STOPPED}", file=sys.stderr)
        status = INTERRUPTED
