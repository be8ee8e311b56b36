"""Approving, revising and restoring a result, and the page that a sweep leaves."""

import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from flows.clip import clip
from matting_core.errors import InputError
from tasks.options import Machine, Options
from tasks.results.approval import approval_file, approve, is_approved
from tasks.results.publish import restore_version
from tasks.results.stored import load_result
from tasks.steps.progress import listener
from tasks.storage import locate
from tests.results import contents, put, statuses, sweep, sweep_summary

pytestmark = pytest.mark.usefixtures("prefect_server")
CHOKED = Options(outputs=["alpha.mp4"], choke=1)


@pytest.fixture
def root(tmp_path):
    """A folder that has been swept."""
    put((root := locate(str(tmp_path))) / "take.mp4")
    sweep(root)
    return root


def result(root):
    return load_result(root / "out/take.mp4", "take", Machine())


@pytest.mark.parametrize("stage", ["before", "matte"])
def test_no_sweep_replaces_an_approved_result_until_it_is_unmarked(root, stage):
    job, manifest = result(root)
    before = contents(job.destination)
    if stage == "before":
        approve(job, manifest)
    token = listener.set(lambda progress: progress.stage == stage and approve(job, manifest))
    try:
        assert sweep(root, CHOKED, overwrite=True) == {"take.mp4": "skipped: approved"}
    finally:
        listener.reset(token)
    approval_file(job).remove()
    assert contents(job.destination) == before
    assert sweep(root, CHOKED, dry_run=True) == {"take.mp4": "would render: the options changed"}


def test_a_revision_keeps_the_earlier_result_and_a_restored_one_is_not_swept_away(root):
    job, first = result(root)
    approve(job, first)
    alpha = (job.destination / "take_alpha.mp4").read()
    with pytest.raises(InputError, match="choose one"):
        clip(str(root / "take.mp4"), str(job.destination), CHOKED, overwrite=True, revise=True)
    revised = clip(
        str(root / "take.mp4"), str(job.destination), Options(outputs=["png"], choke=2), revise=True
    )
    assert revised.earlier_version.endswith("v001") and not is_approved(job, revised.manifest)

    restored = restore_version(job, "take_versions/v001")
    assert (job.destination / "take_alpha.mp4").read() == alpha and is_approved(job, restored.manifest)
    assert not (job.destination / "take_png").files()
    assert len((job.destination / "take_versions/v002/take_png").files()) == 6
    approval_file(job).remove()
    assert statuses(root, CHOKED) == {"take.mp4": "skipped"}

    (job.destination / "take_versions/v002/take_png/take.0003.png").remove()
    before = contents(job.destination)
    with pytest.raises(InputError, match="missing or incomplete"):
        restore_version(job, "take_versions/v002")
    assert contents(job.destination) == before


def test_a_sweeps_page_links_each_output_and_keeps_failures_apart(tmp_path):
    root = locate(str(tmp_path))
    put(root / "in/day #1/<i>50%.mp4")
    put(root / "in/bad.mp4", "not a clip")
    page = Path(sweep_summary(root / "in", root / "out").page)
    failed, rendered = page.read_text().split("<h2>New renders")
    [link] = re.findall('href="(.*?)"', rendered)
    assert (page.parent / unquote(link)).samefile(tmp_path / "out/day #1/<i>50%.mp4/<i>50%_alpha.mp4")
    assert "bad.mp4" in failed and "bad.mp4" not in rendered and "<i>" not in rendered
