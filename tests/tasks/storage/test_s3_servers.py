"""Servers that lack a feature, logins that lack a right, and refusals that must name their cause."""

import math
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tasks.storage.pinned import Pinned
from tasks.storage.place import StorageError
from tests import servers
from tests.s3_proxy import (
    error,
    ignores_conditions,
    rejects_checksums,
    rejects_conditions,
    scoped_to,
)
from tests.tasks.results.test_publish import job_for, kept_versions, publish, whole_version

NO_CONDITIONS = pytest.mark.parametrize("rule", [rejects_conditions, ignores_conditions])


def writes(proxy, place):
    return [it for it in proxy.requests if (it.method, it.key) == ("PUT", place.key)]


@NO_CONDITIONS
def test_a_result_is_replaced_with_no_conditions_no_checksums_and_a_scoped_login(s3, proxy, rule, tmp_path):
    (s3 / "in/take.mp4").write(b"footage")
    proxy.rules = [rule, rejects_checksums, scoped_to(proxy, s3 / "in", s3 / "out")]
    for version in (1, 2):
        publish(job_for(s3 / "in", s3 / "out", version), tmp_path)
    assert whole_version(s3 / "out") == 2 and kept_versions(s3 / "out") == [1]
    assert not any(name.startswith(".") for name in (s3 / "out").files())


@NO_CONDITIONS
def test_one_of_several_writers_creates_a_file_with_no_conditions(s3, proxy, rule, monkeypatch):
    monkeypatch.setattr("tasks.storage.s3_create.LONGEST_PAUSE", 0.2)
    names, commit = [b"a", b"b", b"c"], s3 / "commit.json"
    together, held = threading.Barrier(len(names)), []

    def all_find_it_missing(request):
        if request.method == "HEAD" and len(held) < len(names):
            held.append(reply := proxy.forward(request))
            together.wait(30)
            return reply

    proxy.rules = [rule, all_find_it_missing]
    with ThreadPoolExecutor() as pool:
        list(pool.map(commit.create, names))
    commit.create(b"late")
    [winner] = writes(proxy, commit)
    assert commit.read() == winner.body in names and list(s3.files()) == ["commit.json"]


def test_a_dead_writers_claim_is_waited_for_and_then_cleared(s3, proxy, monkeypatch):
    (s3 / "commit.json.claim-dead").write(b"")
    pauses = []
    clock = SimpleNamespace(sleep=pauses.append, monotonic=lambda: 8 * len(pauses))
    monkeypatch.setattr("tasks.storage.s3_create.time", clock)
    proxy.rules = [rejects_conditions]
    (s3 / "commit.json").create(b"mine")
    assert len(pauses) == 4  # it is seen at 0, 8, 16 and 24 s
    assert list(s3.files()) == ["commit.json"]


def test_a_server_with_conditions_is_probed_once_and_needs_no_claims(s3, proxy):
    (s3 / "first").create(b"")
    proxy.requests.clear()
    (s3 / "second").create(b"")
    assert proxy.requests == writes(proxy, s3 / "second") and len(proxy.requests) == 1
    assert sorted(s3.files()) == ["first", "second"]


@pytest.mark.skipif(not servers.WEED, reason="moto does not check a body's MD5")
def test_bytes_that_are_damaged_on_the_way_are_not_stored(s3, proxy, monkeypatch):
    monkeypatch.setattr("random.random", lambda: 0)  # botocore's pauses
    proxy.rules = [lambda request: setattr(request, "body", request.body.upper())]
    with pytest.raises(StorageError, match=r"(?i)md5"):
        (s3 / "file").write(b"data")
    assert s3.files() == {}


def test_a_scoped_login_reads_its_own_folder_and_is_denied_the_rest(s3, proxy):
    for name in ("in/f.1.png", "in/secret.mp4", "other/take.mp4"):
        (s3 / name).write(b"data")
    proxy.rules = [
        lambda request: request.key.endswith("secret.mp4") and error(403, "AccessDenied"),
        scoped_to(proxy, s3 / "in"),
    ]
    assert [frame.name for frame in Pinned.now(s3 / "in").iterdir()] == ["f.1.png"]
    assert (s3 / "in/f").stat() is None and (s3 / "in/f").read() is None
    for name in ("in/secret.mp4", "other/take.mp4", "other"):
        for look in ((s3 / name).stat, (s3 / name).read):
            with pytest.raises(StorageError, match=f"{s3 / name}: access was denied") as caught:
                look()
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_an_archived_object_is_named(s3, proxy):
    (clip := s3 / "take.mp4").write(b"data")

    def archived(request):
        if request.copies or (request.method, request.key) == ("GET", clip.key):
            return error(403, "InvalidObjectState")

    proxy.rules = [archived]
    for use in (clip.read, Pinned.now(clip).open().read, lambda: clip.move(s3 / "moved.mp4")):
        with pytest.raises(StorageError, match=f"{clip}.*: the object is archived; restore it"):
            use()
    assert list(s3.files()) == ["take.mp4"]


def test_an_expired_token_is_named_even_when_the_reply_has_no_body(s3, proxy, monkeypatch):
    monkeypatch.setattr("tasks.storage.s3.RENEWAL_SECONDS", math.inf)
    proxy.rules = [lambda request: error(400, "ExpiredToken")]
    for use in (s3.stat, s3.read, s3.files, lambda: s3.write(b"")):
        with pytest.raises(StorageError, match=f"{s3}: the login's token has expired"):
            use()


def test_a_token_past_its_stated_expiry_is_named(s3, new_login, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "old")
    monkeypatch.setenv("AWS_CREDENTIAL_EXPIRATION", "2020-01-01T00:00:00Z")
    with pytest.raises(StorageError, match="the login's token has expired"):
        s3.stat()


def test_a_token_renewed_in_the_credentials_file_is_picked_up(s3, proxy, new_login, monkeypatch, tmp_path):
    login = "[default]\naws_access_key_id = a\naws_secret_access_key = b\naws_session_token = {}\n"
    (tmp_path / "credentials").write_text(login.format("old"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.setattr("tasks.storage.s3.RENEWAL_SECONDS", 0)
    proxy.rules = [lambda request: request.headers.pop("x-amz-security-token") in expired and refusal]
    expired, refusal = [], error(400, "ExpiredToken")
    (s3 / "file").write(b"data")
    expired.append("old")
    (tmp_path / "credentials").write_text(login.format("new"))
    assert (s3 / "file").read() == b"data"
