import pytest


@pytest.fixture(autouse=True)
def short_quiet_time(monkeypatch):
    monkeypatch.setattr("tasks.sweep.arrival.QUIET_SECONDS", 0.1)
