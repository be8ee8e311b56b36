"""`serve` and work pools, as an editor and an administrator use them."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from tasks.storage import locate
from tests import footage, servers
from tests.results import clip_bytes, kept_chunks, pixels, put
from tests.servers import BIN, CHROMIUM, background, browser_page, deployment, serving, start_run, wait_for

PASSWORD = "edit:suite 4"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A database apart from the other tests', and a working folder with modules of our names in it."""
    folder = tmp_path_factory.mktemp("serve")
    for module in ("tasks.py", "flows.py"):
        (folder / module).write_text("raise SystemExit('the wrong module')")
    return folder


def state(api, run):
    return api.get(f"/flow_runs/{run}").json()["state"]


def final_state(api, run):
    ends = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")
    return wait_for(lambda: (now := state(api, run))["type"] in ends and now, every=0.25)


def runs(api, kind="flow", **wanted):
    return api.post(f"/{kind}_runs/filter", json={f"{kind}_runs": wanted}).raise_for_status().json()


def running(api, kind="flow"):
    return {run["id"] for run in runs(api, kind, state={"type": {"any_": ["RUNNING"]}})}


def edit(api, **changes):
    """Change the deployment `bucket`, as the UI's Edit does."""
    api.patch(f"/deployments/{deployment(api, 'bucket')['id']}", json=changes).raise_for_status()


def add_schedule(api):
    """As the UI does, with no slug."""
    url = f"/deployments/{deployment(api, 'bucket')['id']}/schedules"
    schedule = {"schedule": {"cron": "0 3 1 1 *"}, "parameters": {"source": "a", "destination": "b"}}
    return api.post(url, json=[schedule]).raise_for_status().json()[0]


def slow_clip():
    return clip_bytes(960, footage.SIZE, sound=False)


class TestWithAPassword:
    @pytest.fixture(scope="class")
    @classmethod
    def api(cls, home, s3_bucket):
        with serving(home, password=PASSWORD) as (_, api):
            yield api

    def test_the_api_needs_it(self, api):
        assert httpx.post(f"{api.base_url}deployments/filter").status_code == 401
        assert {found["name"] for found in api.post("/deployments/filter").json()} == {"clip", "bucket"}

    def test_a_number_out_of_range_starts_no_run(self, api):
        with pytest.raises(httpx.HTTPStatusError) as refused:
            start_run(api, "clip", source="a", destination="b", options={"despill": 80})
        assert re.search("despill.*80 is greater than the maximum", refused.value.response.text)

    def test_submit_works_while_others_write(self, api):
        url = f"/deployments/{deployment(api, 'clip')['id']}/create_flow_run"
        later = {"type": "SCHEDULED", "state_details": {"scheduled_time": "2999-01-01T00:00:00Z"}}
        run = {"parameters": {"source": "a", "destination": "b"}, "state": later}
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(lambda _: api.post(url, json=run).status_code, range(40))) == {201}

    @pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
    def test_an_editor_starts_a_run_from_the_form_and_finds_the_contact_sheet(self, api, s3, tmp_path):
        from playwright.sync_api import expect

        source = put(s3 / "take 7.mp4", clip_bytes(12, footage.SIZE))
        site, shots = str(api.base_url).removesuffix("/api/"), Path(os.environ.get("SCREENSHOTS", tmp_path))
        with browser_page(site) as page:
            page.goto(site)
            page.locator("input[type=password]").fill(PASSWORD)
            page.keyboard.press("Enter")
            page.wait_for_url(lambda url: "login" not in url)
            page.goto(f"{site}/deployments/deployment/{deployment(api, 'clip')['id']}/run")
            page.get_by_role("textbox", name="source").fill(f"{source}\n")
            page.get_by_role("textbox", name="destination").fill(str(s3 / "out"))
            page.get_by_role("textbox", name=re.compile("^Background(?! Transfer)")).fill("#2040ff")
            page.get_by_role("button", name="Select Outputs").click()
            page.get_by_role("option", name="composite.mp4").click()
            page.keyboard.press("Escape")
            page.get_by_role("spinbutton", name="Despill").fill("80")
            page.get_by_role("button", name="Submit").click()
            expect(page.locator("input:invalid")).to_have_value("80")
            assert not runs(api, state={"type": {"not_any_": ["SCHEDULED"]}})
            page.screenshot(path=shots / "form.png")
            page.get_by_role("spinbutton", name="Despill").fill("0.8")
            with page.expect_response(re.compile("create_flow_run")) as submitted:
                page.get_by_role("button", name="Submit").click()
            run = submitted.value.json()["id"]
            assert final_state(api, run)["type"] == "COMPLETED"

            page.goto(f"{site}/runs/flow-run/{run}")
            expect(page.get_by_role("navigation", name="breadcrumb")).to_contain_text(
                "take 7.mp4", timeout=60_000
            )
            page.get_by_role("tab", name="Artifacts").click()
            page.get_by_text("Contact sheet and outputs").wait_for()
            page.screenshot(path=shots / "run.png")
            page.get_by_text("Contact sheet and outputs").click()
            sheet = page.get_by_role("img", name="Contact sheet")
            expect(sheet).to_have_js_property("naturalWidth", 1280, timeout=60_000)
            expect(page.get_by_role("cell", name=str(s3 / "out/take 7_composite.mp4"))).to_be_visible()
            page.screenshot(path=shots / "sheet.png")
            link = page.get_by_role("link", name="review page").get_attribute("href")
            assert f"/runs/flow-run/{run}" in api.get(site + link).text  # which links back
        assert sorted((s3 / "out").files()) == ["take 7_composite.mp4", "take 7_manifest.json"]

    def test_cancel_stops_a_sweep_and_keeps_finished_chunks(self, api, s3, tmp_path):
        put(s3 / "a.mp4", slow_clip())
        put(s3 / "b.mp4")
        run, out = (
            start_run(api, "bucket", source=str(s3), destination=str(tmp_path)),
            locate(str(tmp_path / "a.mp4")),
        )
        wait_for(lambda: kept_chunks(out))
        api.post(f"/flow_runs/{run}/set_state", json={"state": {"type": "CANCELLING"}}).raise_for_status()
        assert final_state(api, run)["type"] == "CANCELLED"
        wait_for(lambda: not any(".work." in name for name in out.files()))
        assert out.files().keys() == kept_chunks(out).keys() and 0 < len(out.files()) < 4
        assert os.listdir(tmp_path) == ["a.mp4"]


def test_a_restart_keeps_what_users_saved_ends_dead_runs_and_sweeps_a_later_upload(home, s3):
    watch = ["--watch", s3 / "in", s3 / "out", "--outputs", "alpha.mp4", "--stills", "--jobs", "2", "--cron"]
    saved = {"parameters": {"dry_run": True, "options": {"choke": 2}}, "tags": ["night"]}
    with serving(home, *watch, "0 0 1 1 *") as (process, api):
        put(s3 / "slow/take.mp4", slow_clip())
        start_run(api, "bucket", source=str(s3 / "slow"), destination=str(s3 / "slow-out"))
        own = add_schedule(api)
        edit(api, **saved)
        flow = {"flow_id": deployment(api, "clip")["flow_id"], "state": {"type": "RUNNING"}}
        api.post("/flow_runs/", json=flow).raise_for_status()  # as a killed command leaves it

        bucket = f"/deployments/{deployment(api, 'bucket')['id']}/create_flow_run"
        for foreign in ({"Origin": "http://pages.example"}, {"Origin": "null"}, {"Host": "pages.example"}):
            assert api.post(bucket, content="{}", headers=foreign).status_code == 403
        dead = wait_for(lambda: running(api, "task") and len(found := running(api)) == 3 and found)
        servers.kill(process)

    with serving(home, *watch, "* * * * * */5") as (process, api):
        assert {state(api, run)["type"] for run in dead} == {"CRASHED"}
        assert not runs(api, "task", flow_run_id={"any_": list(dead)}, state={"type": {"any_": ["RUNNING"]}})
        found = deployment(api, "bucket")
        assert {name: found[name] for name in saved} == saved
        assert len(found["schedules"]) == 2 and own in found["schedules"]
        assert {"stills": True, "jobs": "2"} in [it["parameters"].get("sweep") for it in found["schedules"]]
        put(s3 / "in/late.mp4")
        wait_for((s3 / "out/late.mp4/late_manifest.json").stat, every=0.5)
        servers.kill_embedded_server(process)
        assert process.wait(120) == 1
    assert len(pixels(s3 / "out/late.mp4/late_alpha.mp4")) == 6


def test_a_process_worker_in_an_empty_folder_runs_the_deployment(prefect_server, s3, tmp_path):
    with httpx.Client(base_url=f"{prefect_server}/api", timeout=60) as api:
        from prefect.workers.process import ProcessWorker

        pool = {"name": "render", "type": "process"}
        template = ProcessWorker.get_default_base_job_template()
        api.post("/work_pools/", json=pool | {"base_job_template": template}).raise_for_status()
        done = servers.matteflow(
            "deploy", "--pool", "render", "--watch", s3, s3 / "out", "--cron", "0 0 1 1 *"
        )
        assert f"Scheduled a sweep of {s3} into {s3 / 'out'} at '0 0 1 1 *'" in done.stderr
        run = start_run(api, "clip", source=put(s3 / "take.mp4"), destination=str(s3 / "out"))
        with background(BIN / "prefect", "worker", "start", "--pool", "render", "--run-once", cwd=tmp_path):
            assert final_state(api, run)["type"] == "COMPLETED"
        assert api.get(f"/flow_runs/{run}").json()["name"] == "take.mp4"
    assert len(pixels(s3 / "out/take_foreground.mov")) == 6


def test_deploying_again_replaces_only_what_is_ours(prefect_server):
    from deployments.catalog import deploy

    def deployed(cron=""):
        deploy("farm", "", cron, {"source": "in", "destination": "out"} if cron else None)
        found = deployment(api, "bucket")
        return found, {schedule["slug"]: schedule for schedule in found["schedules"]}

    with httpx.Client(base_url=f"{prefect_server}/api", timeout=60) as api:
        template = {"job_configuration": {"env": "{{ env }}"}, "variables": {"properties": {"env": {}}}}
        pool = {"name": "farm", "type": "process", "base_job_template": template}
        api.post("/work_pools/", json=pool).raise_for_status()
        found, schedules = deployed("0 0 1 1 *")
        watch = f"/deployments/{found['id']}/schedules/{schedules['watch']['id']}"
        api.patch(watch, json={"active": False}).raise_for_status()
        own = add_schedule(api)
        saved = {"parameters": {"overwrite": True}, "paused": True, "job_variables": {"env": {"A": "1"}}}
        limit = {"concurrency_limit": 1, "concurrency_options": {"collision_strategy": "CANCEL_NEW"}}
        edit(api, **saved, **limit, version="5ac6")  # the limit and a version of release 0.1

        found, schedules = deployed("0 0 1 1 *")
        assert {name: found[name] for name in saved} == saved
        assert (found["global_concurrency_limit"], found["concurrency_options"]) == (None, None)
        assert schedules[None] == own and not schedules["watch"]["active"]

        edit(api, **limit)  # now the user's own
        found, schedules = deployed("0 0 2 2 *")
        assert schedules["watch"]["schedule"]["cron"] == "0 0 2 2 *" and schedules["watch"]["active"]
        assert found["global_concurrency_limit"]["limit"] == 1

        wrong = {"options": {"despill": 80}}  # release 0.1 let the UI save this
        edit(api, parameters=wrong, enforce_parameter_schema=False)
        found, schedules = deployed()
        assert schedules == {None: own} and found["parameters"] == wrong
        api.delete(f"/deployments/{found['id']}").raise_for_status()
