"""A sweep's message, as a receiver on loopback gets it."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from uuid import uuid4

import pytest
from prefect.blocks.notifications import CustomWebhookNotificationBlock, MattermostWebhook

from matting_core.errors import InputError
from tasks.options import SweepOptions
from tasks.storage import locate
from tasks.sweep.message import compose
from tests.results import put, sweep_summary

pytestmark = pytest.mark.usefixtures("prefect_server")


class Receive(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.end_headers()


@pytest.fixture
def receiver():
    with HTTPServer(("127.0.0.1", 0), Receive) as server:
        server.messages, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def save_webhook(receiver, name):
    url, form = (
        f"http://127.0.0.1:{receiver.server_port}/hunter2",
        {"subject": "{{subject}}", "text": "{{body}}"},
    )
    CustomWebhookNotificationBlock(name="studio", url=url, json_data=form).save(name)


def test_each_piece_of_news_is_delivered_once(tmp_path, receiver):
    save_webhook(receiver, name := uuid4().hex)
    root = locate(str(tmp_path))

    def sweep(**parameters):
        receiver.messages.clear()
        return sweep_summary(root, root / "out", sweep=SweepOptions(notify=name), **parameters)

    put(root / "take.mp4")
    put(root / "bad.mp4", "not video")
    sweep(dry_run=True)
    assert receiver.messages == []

    receiver.status = 500
    lost = sweep()
    assert lost.count("done") == 1 and "not delivered" in lost.warning and "hunter2" not in lost.warning

    receiver.status = 200
    assert sweep().warning == ""
    [message] = receiver.messages
    assert (
        message["subject"]
        == f"Matteflow: 1 {'to check' if lost.fresh['take.mp4'] else 'ready'}, 1 newly failed"
    )
    assert "- `take.mp4`" in message["text"] and "- `bad.mp4`: `bad.mp4 is not a video" in message["text"]
    assert re.search(r"Review: http://127\.0\.0\.1:\d+/review\n", message["text"])

    assert sweep().count("failed") == 1 and receiver.messages == []
    put(root / "bad.mp4", "still not video")
    sweep()
    assert [message["subject"] for message in receiver.messages] == ["Matteflow: 1 newly failed"]


def test_a_block_is_found_by_its_name_and_type_before_any_work(tmp_path, receiver):
    name, root = uuid4().hex, locate(str(tmp_path))
    (tmp_path / "caf\udce9.mp4").touch()
    with pytest.raises(InputError, match="no notification block named"):
        sweep_summary(root, root / "out", sweep=SweepOptions(notify=name))
    save_webhook(receiver, name)
    MattermostWebhook(hostname="127.0.0.1", port=receiver.server_port, token="abc123").save(name)
    with pytest.raises(InputError, match=f"could be custom-webhook/{name} or mattermost-webhook/{name}"):
        sweep_summary(root, root / "out", sweep=SweepOptions(notify=name))
    assert not (root / "out").files()
    sweep_summary(root, root / "out", sweep=SweepOptions(notify=f"mattermost-webhook/{name}"))
    [message] = receiver.messages
    assert "1 newly failed" in message["text"] and "caf?.mp4" in message["text"]


def test_file_names_are_plain_text_and_a_long_list_is_cut():
    name = "<!channel> @all `[a](b)` {{token}}\n&lt;.mp4"
    clips = [f"{number} {'long ' * 30}" for number in range(50)]
    reasons = dict.fromkeys([name, *clips], name * 9)
    subject, body = compose(name, [name, *clips], reasons, reasons, "http://127.0.0.1:4200/review")
    assert subject == "Matteflow: 51 ready, 51 to check, 51 newly failed"
    assert not set(body) & set("<>@&{}[]") and len(body) < 2000 and body.count("- 46 more") == 3
    assert "channel" in body and "channel" not in re.sub("`[^`\n]*`", "", body)


def test_an_ordinary_reason_is_given_whole():
    flagged = "frames 0-249: haze is left on the background (haze 00:00:00:00 to 00:00:09:24)"
    damaged = "take3.mov is cut short or damaged: it ends at byte 9000 with no readable index"
    _, body = compose("in", [], {"day1/take2.mov": flagged}, {"day1/take3.mov": damaged}, "")
    assert f"- `day1/take2.mov`: `{flagged}`" in body and f"- `day1/take3.mov`: `{damaged}`" in body
