"""Large files, which are sent and copied in parts."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tasks.results.publish import recover_result, replace_result
from tasks.storage import s3_multipart
from tasks.storage.place import Replaced, StorageError
from tests.s3_proxy import error, ignores_part_copies, rejects_checksums, rejects_part_copies, scoped_to
from tests.tasks.results import test_publish
from tests.tasks.results.test_publish import job_for, publish

DENIED = error(403, "AccessDenied")
PART = 5 * 2**20  # the smallest that S3 allows


@pytest.fixture
def large(monkeypatch):
    """Bytes that take two parts."""
    monkeypatch.setattr(s3_multipart, "PART_BYTES", PART)
    monkeypatch.setattr(s3_multipart, "WHOLE_BYTES", PART)
    return random.Random(1).randbytes(PART + 17)


@pytest.fixture
def source(s3, large):
    (s3 / "source.mov").call("put_object", Body=large, ContentType="video/quicktime")
    return s3 / "source.mov"


@pytest.fixture
def publish_large(s3, large, tmp_path, monkeypatch):
    """Publishes a result whose matte is `large`, or else the bytes given, into `out`."""

    def publish_with(matte=large):
        def with_matte(job, manifest, folder, earlier):
            (folder / "take_alpha.mp4").write_bytes(matte)
            replace_result(job, manifest, folder, earlier)

        monkeypatch.setattr(test_publish, "replace_result", with_matte)
        publish(job_for(s3 / "in", s3 / "out", 3), tmp_path)

    (s3 / "in/take.mp4").write(b"footage")
    monkeypatch.setattr("tasks.results.publish.GRACE_SECONDS", 0)
    return publish_with


def parts_sent(proxy):
    return sorted(request.part for request in proxy.requests if request.part)


def cut_off(proxy, action):
    """Run `action`, with the last part failing."""
    proxy.rules.insert(0, lambda request: request.part == 2 and request.copies and DENIED)
    with pytest.raises(StorageError, match="denied"):
        action()
    del proxy.rules[0], proxy.requests[:]


def assert_only(proxy, folder, files):
    assert {name: (folder / name).read() for name in folder.files()} == files
    assert proxy.unfinished_uploads(folder) == 0


def assert_published(proxy, out, large):
    assert sorted(out.files()) == ["take_alpha.mkv", "take_alpha.mp4", "take_manifest.json"]
    assert (out / "take_alpha.mp4").read() == large and proxy.unfinished_uploads(out) == 0


@pytest.mark.parametrize("size", [2**26 + 1, 10 * 2**30, 10_000 * 2**25 + 1, 5 * 2**40, 10_000 * 5 * 2**30])
def test_any_size_is_split_within_the_limits_of_s3(size):
    spans = s3_multipart.split(size)
    assert list(spans) == list(range(1, len(spans) + 1)) and len(spans) <= 10_000
    starts, stops = zip(*((span.start, span.stop) for span in spans.values()), strict=True)
    assert (*starts, size) == (0, *stops)
    assert all(5 * 2**20 <= len(span) <= 5 * 2**30 for span in list(spans.values())[:-1])


def test_parts_are_uploaded_and_copied_at_the_same_time(s3, proxy, large, tmp_path):
    together = threading.Barrier(2)
    proxy.rules = [rejects_checksums, lambda request: request.part and together.wait(30) < 0]
    (tmp_path / "a.mov").write_bytes(large)
    (s3 / "a #[1]+é.mov").take(tmp_path / "a.mov")
    (s3 / "a #[1]+é.mov").move(s3 / "b.mov")
    assert parts_sent(proxy) == [1, 1, 2, 2] and not together.broken
    assert sum(request.copies for request in proxy.requests) == 2
    assert (s3 / "b.mov").head()["ContentType"] == "video/quicktime"
    assert_only(proxy, s3, {"b.mov": large})


@pytest.mark.parametrize("rule", [rejects_part_copies, ignores_part_copies])
def test_a_server_that_cannot_copy_parts_gets_them_from_here(s3, proxy, source, large, rule):
    proxy.rules = [rule]
    source.move(s3 / "moved.mov")
    assert_only(proxy, s3, {"moved.mov": large})


def test_a_server_that_copies_the_wrong_bytes_does_not_cost_the_source(s3, proxy, source, large):
    proxy.rules = [lambda request: request.headers.pop("x-amz-copy-source-range", None) and None]
    with pytest.raises(StorageError, match=f"stored {2 * len(large)} bytes"):
        source.move(s3 / "moved.mov")
    assert source.read() == large


def test_an_outage_costs_only_the_parts_that_it_hit(s3, proxy, large, tmp_path, monkeypatch):
    monkeypatch.setattr("random.random", lambda: 0)  # botocore's pauses
    faults = [error(500, "InternalError") for _ in range(7)]
    proxy.rules = [lambda request: request.part == 2 and faults and faults.pop()]
    (tmp_path / "a.mov").write_bytes(large)
    (s3 / "a.mov").take(tmp_path / "a.mov")
    assert parts_sent(proxy) == [1, *[2] * 8]
    assert_only(proxy, s3, {"a.mov": large})


def test_the_next_run_goes_on_with_a_copy_that_was_cut_off(s3, proxy, large, publish_large):
    proxy.rules = [scoped_to(proxy, s3 / "in", s3 / "out")]
    cut_off(proxy, publish_large)
    assert recover_result(job_for(s3 / "in", s3 / "out", 3)) and parts_sent(proxy) == [2]
    assert_published(proxy, s3 / "out", large)


def die_while_uploading(proxy, publish_large):
    """The second part never arrives, and the run cannot clear up."""
    proxy.rules = [lambda request: (request.part == 2 or request.method == "DELETE") and DENIED]
    with pytest.raises(StorageError):
        publish_large()
    del proxy.rules[:], proxy.requests[:]


def parts_uploaded(proxy):
    return sorted(request.part for request in proxy.requests if request.part and not request.copies)


def test_the_next_run_goes_on_with_the_upload_of_a_dead_one(s3, proxy, large, publish_large):
    die_while_uploading(proxy, publish_large)
    die_while_uploading(proxy, publish_large)
    assert proxy.unfinished_uploads(s3) == 1
    proxy.rules = [scoped_to(proxy, s3 / "in", s3 / "out")]
    publish_large()
    assert parts_uploaded(proxy) == [2]
    assert_published(proxy, s3 / "out", large)


def test_a_file_that_a_dead_run_had_uploaded_is_not_sent_again(s3, proxy, large, publish_large):
    proxy.rules = [lambda request: "commit.json" in request.key and request.method == "PUT" and DENIED]
    with pytest.raises(StorageError):
        publish_large()
    del proxy.rules[:], proxy.requests[:]
    publish_large()
    assert parts_uploaded(proxy) == []
    assert_published(proxy, s3 / "out", large)


def test_the_next_run_aborts_a_dead_ones_upload_of_other_bytes(s3, proxy, large, publish_large):
    die_while_uploading(proxy, publish_large)
    assert proxy.unfinished_uploads(s3) == 1
    proxy.rules = [scoped_to(proxy, s3 / "in", s3 / "out")]
    publish_large(large[::-1])
    assert_published(proxy, s3 / "out", large[::-1])


def test_a_run_uploads_anew_if_the_upload_that_it_finished_is_taken_away(s3, proxy, large, publish_large):
    def clear_the_source(request):
        if request.copies:
            proxy.rules.clear()
            scratch = job_for(s3 / "in", s3 / "out", 3).scratch
            [(scratch / name).remove() for name in scratch.files() if name.endswith(".mp4")]

    die_while_uploading(proxy, publish_large)
    proxy.rules = [clear_the_source]
    publish_large()
    assert parts_uploaded(proxy) == [1, 2, 2]
    assert_published(proxy, s3 / "out", large)


def test_a_copy_that_no_run_would_resume_is_aborted_when_it_fails(s3, proxy, source, large):
    cut_off(proxy, lambda: source.copy(s3 / "copy.mov"))
    assert_only(proxy, s3, {"source.mov": large})


def test_parts_of_other_bytes_are_never_reused(s3, proxy, source, large):
    cut_off(proxy, lambda: source.move(s3 / "moved.mov"))
    source.write(large[::-1])
    source.move(s3 / "moved.mov")
    assert (s3 / "moved.mov").read() == large[::-1]
    s3.remove_folder()
    assert_only(proxy, s3, {})


def test_a_move_starts_again_if_its_upload_has_expired(s3, proxy, source, large):
    def expire(request):
        if request.completes:
            proxy.rules.clear()
            proxy.forward(type(request)("DELETE", request.path, {}, b""))
            return error(404, "NoSuchUpload")

    proxy.rules = [expire]
    source.move(s3 / "moved.mov")
    assert_only(proxy, s3, {"moved.mov": large})


def test_a_move_that_the_server_keeps_losing_fails_and_keeps_its_source(s3, proxy, source, large):
    proxy.rules = [lambda request: request.part and error(404, "NoSuchUpload")]
    with pytest.raises(StorageError, match="keeps losing"):
        source.move(s3 / "moved.mov")
    assert source.read() == large


def test_a_completion_whose_answer_was_lost_is_not_done_again(s3, proxy, source, large):
    proxy.rules = [
        lambda request: request.completes and proxy.forward(request) and error(404, "NoSuchUpload")
    ]
    source.move(s3 / "moved.mov")
    assert parts_sent(proxy) == [1, 2]
    assert_only(proxy, s3, {"moved.mov": large})


def test_a_source_that_is_replaced_during_a_copy_gives_no_mixture(s3, proxy, source, large):
    proxy.rules = [lambda request: request.part == 2 and source.write(large[::-1])]
    with pytest.raises(Replaced):
        source.move(s3 / "moved.mov")
    assert_only(proxy, s3, {"source.mov": large[::-1]})


def test_two_runs_can_finish_the_same_move(s3, proxy, source, large):
    cut_off(proxy, lambda: source.move(s3 / "moved.mov"))
    with ThreadPoolExecutor() as pool:
        list(pool.map(source.move, [s3 / "moved.mov"] * 2))
    assert_only(proxy, s3, {"moved.mov": large})


def test_a_move_does_nothing_if_another_run_takes_its_source_meanwhile(s3, proxy):
    (s3 / "small").write(b"data")
    proxy.rules = [lambda request: request.copies and (s3 / "small").remove()]
    (s3 / "small").move(s3 / "moved")
    assert_only(proxy, s3, {})
