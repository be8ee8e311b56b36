import os

from tasks.storage import locate
from tasks.storage.working_folder import PREFIX, clear_dead_working_folders, working_folder


def test_only_what_dead_runs_left_is_cleared(tmp_path):
    out = locate(str(tmp_path))
    with working_folder(out) as live:
        for name in ("dead", "bare"):
            (tmp_path / f"{PREFIX}{name}").mkdir()
        for name in ("dead", "starting", "died starting"):
            (tmp_path / f"{PREFIX}{name}.lock").touch()
        os.utime(tmp_path / f"{PREFIX}died starting.lock", (0, 0))
        clear_dead_working_folders(out)
        assert set(os.listdir(tmp_path)) == {live.name, f"{live.name}.lock", f"{PREFIX}starting.lock"}
