"""Where the `matteflow` command starts and ends."""

import atexit
import os
import sys
from contextlib import suppress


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

    from deployments.cli import run_command

    status = run_command()
