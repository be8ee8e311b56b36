"""Real servers on loopback, started when a test first needs one."""

import os
import shutil
import tempfile
from uuid import uuid4

import pytest

from tests import servers

HOME = tempfile.mkdtemp(prefix="matteflow-tests-")
PREFECT_PORT = servers.free_port()
servers.isolate(HOME, PREFECT_PORT)  # before anything imports Prefect, which reads its settings once
os.environ.setdefault("OMP_NUM_THREADS", "1")  # test frames are tiny, and the servers need the other core


def pytest_unconfigure():
    shutil.rmtree(HOME, ignore_errors=True)


@pytest.fixture(scope="session")
def prefect_server():
    with servers.prefect_server(PREFECT_PORT) as address:
        yield address


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """The relay through which everything reaches S3."""
    with servers.s3_server(tmp_path_factory.mktemp("s3")) as relay:
        yield relay


@pytest.fixture(scope="session")
def s3_bucket(s3_server):
    return servers.make_bucket("studio")


@pytest.fixture
def s3(s3_bucket):
    """An empty prefix."""
    return s3_bucket / uuid4().hex[:8]


@pytest.fixture(params=["local", "s3"])
def place(request, tmp_path):
    """An empty folder in each kind of storage."""
    from tasks.storage import locate

    return request.getfixturevalue("s3") if request.param == "s3" else locate(str(tmp_path / "place"))
