import threading

from prefect import flow, get_client
from prefect.client.schemas.filters import LogFilter
from prefect.runtime import flow_run

from tasks.steps import progress as module
from tasks.steps.progress import Progress
from tests.servers import wait_for


def test_frames_go_on_while_the_server_does_not_answer_and_progress_reaches_the_log(
    prefect_server, monkeypatch
):
    monkeypatch.setattr(module, "ARTIFACT_SECONDS", 0)
    monkeypatch.setattr(module, "LOG_SECONDS", 0)
    monkeypatch.setattr("tasks.results.server.ANSWER_SECONDS", 0.1)
    asked, answer, answered = threading.Event(), threading.Event(), threading.Event()

    def stall(_request):
        if not asked.is_set():
            asked.set()
            answer.wait(30)
            answered.set()

    @flow
    def render():
        get_client(sync_client=True)._client.event_hooks["request"].append(stall)
        progress = Progress("take.mp4")
        progress.total = 3
        assert asked.wait(30)
        for _ in range(3):
            progress.advance(1)
        assert not answered.is_set()
        answer.set()
        return flow_run.id

    of_run = LogFilter.model_validate({"flow_run_id": {"any_": [render()]}})
    with get_client(sync_client=True) as client:
        expected = {f"{done}/3 frames matted" for done in (1, 2, 3)}
        wait_for(lambda: expected <= {log.message for log in client.read_logs(of_run)})
