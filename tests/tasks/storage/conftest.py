import os
from functools import cache

import pytest

from tasks.storage import s3 as connection
from tests.s3_proxy import s3_proxy


@pytest.fixture(scope="session")
def proxy_and_clients(s3_bucket):
    """The proxy, and a cache of its own for the clients that use it, which are slow to make."""
    with s3_proxy(os.environ["AWS_ENDPOINT_URL"]) as proxy:
        yield proxy, cache(connection._filesystem.__wrapped__)


@pytest.fixture
def proxy(proxy_and_clients, monkeypatch):
    """The proxy through which this test reaches S3, with no rules yet."""
    proxy, clients = proxy_and_clients
    proxy.rules, proxy.requests = [], []
    monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
    monkeypatch.setattr(connection, "_filesystem", clients)
    monkeypatch.setattr("tasks.storage.s3_create._support", {})
    return proxy


@pytest.fixture
def new_login(proxy, monkeypatch):
    """Lets a test log in with credentials of its own."""
    monkeypatch.setattr(connection, "_filesystem", cache(connection._filesystem.__wrapped__))
