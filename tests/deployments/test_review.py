"""The review page, in Chromium and over HTTP, on one `serve` that has a password."""

import io
import json
import os
import re
import shlex
import tomllib
import zipfile
from pathlib import Path

import httpx
import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

from deployments import cli
from flows.clip import clip
from tasks.options import RENDER_OPTIONS, Options
from tasks.results.links import clip_path
from tasks.storage import locate
from tests import footage
from tests.results import clip_bytes, manifest, pixels, put, sweep_summary
from tests.servers import CHROMIUM, browser_page, serving

PASSWORD = "suite:4 b"
HOSTILE = "<img src=x onerror=alert(1)> #1 'é'.mp4"
SHIRT, SCREEN = (70, 60), (140, 20)  # pixels of the footage
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory, s3_bucket):
    """The server's address. Flows that the tests call run on it, as a command's do."""
    with serving(tmp_path_factory.mktemp("review"), password=PASSWORD) as (_, api):
        url = str(api.base_url).rstrip("/")
        with temporary_settings({PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: PASSWORD}):
            yield url.removesuffix("/api")
            EventsWorker.drain_all(timeout=10)
            APILogWorker.drain_all(timeout=10)


@pytest.fixture(scope="module")
def http(site):
    with httpx.Client(base_url=site, auth=tuple(PASSWORD.split(":")), timeout=120) as client:
        yield client


@pytest.fixture(scope="module")
def browser(site):
    if not CHROMIUM:
        pytest.skip("needs chromium")
    with browser_page(site, 1200, 800) as page:
        page.request.post(f"{site}/review/login", data={"password": PASSWORD})
        page.on("dialog", lambda dialog: dialog.dismiss() if dialog.type == "alert" else dialog.accept())
        yield page


@pytest.fixture
def page(browser, request):
    """No script may fail. With SCREENSHOTS set to a folder, each test leaves its last state there."""
    earlier = len(browser.page_errors())
    browser.set_viewport_size({"width": 1200, "height": 800})
    yield browser
    if folder := os.environ.get("SCREENSHOTS"):
        browser.screenshot(path=Path(folder, f"{request.node.name}.png"))
    assert not browser.page_errors()[earlier:]


def rendered(folder, name="take.mp4", **options):
    """The path of a new result's page."""
    source = put(folder / name, clip_bytes(12, footage.SIZE))
    clip(source, str(folder / "out"), Options(**options))
    return clip_path(folder / f"out/{Path(name).stem}_manifest.json")


def shown(page, kind="still"):
    """The picture on the canvas once it is of that kind, at the footage's size."""
    expect(page.locator("canvas")).to_have_attribute("data-shows", kind)
    script = """(canvas, [width, height]) => {
        const scale = Math.min(canvas.width / width, canvas.height / height);
        const [left, top] = [(canvas.width - scale * width) / 2, (canvas.height - scale * height) / 2];
        const small = new OffscreenCanvas(width, height).getContext("2d");
        small.drawImage(canvas, left, top, scale * width, scale * height, 0, 0, width, height);
        return [...small.getImageData(0, 0, width, height).data];
    }"""
    values = page.locator("canvas").evaluate(script, footage.SIZE)
    return np.reshape(values, (*footage.SIZE[::-1], 4))[..., :3]


def previewed(page, command):
    """The preview of the options whose command has this text."""
    expect(page.locator("#command")).to_contain_text(command)
    expect(page.locator("#showing")).to_have_text("Preview")
    return shown(page, "preview")


def on_screen(page, pixel):
    box, size = page.locator("canvas").bounding_box(), np.array(footage.SIZE)
    corner, room = np.array([box["x"], box["y"]]), np.array([box["width"], box["height"]])
    return corner + room / 2 + (np.add(pixel, 0.1) - size / 2) * min(room / size)


def is_near(picture, pixel, colour):
    return np.abs(picture[pixel[::-1]] - colour).max() < 16


def test_a_newcomer_signs_in_starts_a_render_and_sees_it_arrive(site, page, tmp_path):
    page.context.clear_cookies()
    page.goto(f"{site}/review")
    for password, answer in (("wrong", "not this server's password"), (PASSWORD, "No results yet")):
        page.get_by_label("password").fill(password)
        page.keyboard.press("Enter")
        expect(page.get_by_text(answer)).to_be_visible()

    page.wait_for_load_state()  # of its script
    page.get_by_role("button", name="Render a clip").click()
    page.get_by_label("Footage").fill(str(tmp_path / HOSTILE))
    page.get_by_label("Folder for the results").fill(str(tmp_path / "out"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("there is no such file")
    put(locate(str(tmp_path / HOSTILE)))
    page.get_by_label("Footage").press("Enter")
    expect(page.get_by_role("progressbar", name=HOSTILE)).to_be_visible()
    expect(page.locator(".card h2")).to_have_text(HOSTILE)
    expect(page.locator(".card img")).to_have_js_property("naturalWidth", 320)
    page.locator(".card a").click()
    expect(page.locator("h1")).to_have_text(HOSTILE)


def test_a_result_in_s3_plays_with_sound_and_steps_by_frame_in_every_view(site, page, s3):
    page.goto(site + rendered(s3, background="#0000ff", outputs=["composite.mp4", "foreground.mov"]))
    assert is_near(shown(page), SCREEN, (0, 0, 255))
    for key, frame in (("Shift+ArrowRight", 10), ("ArrowLeft", 9)):
        page.keyboard.press(key)
        expect(page.locator("#position")).to_have_text(f"00:00:00:{frame:02} · frame {frame}")
        assert footage.index_of(shown(page)) == frame
    views = {"Alpha": ((255,) * 3, 0), "Black": (footage.SHIRT, 0), "White": (footage.SHIRT, 255)}
    for view, (subject, around) in views.items():
        page.get_by_role("button", name=view, exact=True).click()
        assert is_near(picture := shown(page), SHIRT, subject) and is_near(picture, SCREEN, around)
    page.keyboard.press("w")
    assert is_near(picture := shown(page), (10, 20), footage.GREEN) and is_near(picture, SCREEN, 255)

    page.get_by_role("button", name="Play").click()
    assert is_near(picture := shown(page, "proxy"), SHIRT, footage.SHIRT) and is_near(picture, SCREEN, 255)
    expect(page.locator("video")).not_to_have_js_property("webkitAudioDecodedByteCount", 0)
    expect(page.locator("#position")).not_to_contain_text("frame 9")
    page.keyboard.press("Space")
    assert footage.index_of(shown(page)) == int(page.locator("#timeline").input_value())

    with page.expect_download() as download:
        page.get_by_role("link", name="take_foreground.mov").click()
    assert download.value.path().read_bytes() == (s3 / "out/take_foreground.mov").read()
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_fix_is_previewed_undone_rendered_compared_and_taken_back(site, page, tmp_path):
    folder = locate(str(tmp_path))
    page.goto(site + rendered(folder, outputs=["alpha.mp4"]))
    first = (folder / "out/take_alpha.mp4").read()
    shown(page)
    page.get_by_role("button", name="Fix").click()
    assert page.locator("[data-option]").count() == len(RENDER_OPTIONS)
    picture = footage.save(tmp_path / "blue sky.png", np.full((20, 30, 3), (0, 0, 255), np.uint8))
    page.locator("#picture").set_input_files(picture)
    assert is_near(previewed(page, "take_backgrounds/blue-sky"), SCREEN, (0, 0, 255))

    page.get_by_role("button", name="Place the subject").click()
    page.mouse.click(*on_screen(page, (40, 72)))
    placed = previewed(page, "--position=0.25,0.75")
    assert is_near(placed, (40, 85), footage.SHIRT) and is_near(placed, (100, 70), (0, 0, 255))
    page.get_by_role("button", name="Undo").click()

    page.get_by_role("button", name="Garbage region").click()
    page.mouse.move(*on_screen(page, (50, 50)))
    page.mouse.down()
    page.mouse.move(*on_screen(page, (90, 70)), steps=2)
    page.mouse.up()
    assert is_near(previewed(page, "--garbage=50,50,90,70"), SHIRT, (0, 0, 255))
    page.get_by_role("slider", name="Choke").press("End")
    assert is_near(previewed(page, "--choke=100"), (60, 34), (0, 0, 255))
    page.keyboard.press("Control+z")
    expect(page.locator("#command")).not_to_contain_text("--choke")
    page.get_by_role("slider", name="Clip black").press("End")
    expect(page.locator("#error")).to_have_text("--clip-black must be below --clip-white")
    page.get_by_role("button", name="Garbage region").click()
    preview = previewed(page, "--garbage")

    with page.expect_navigation(timeout=180_000):
        page.get_by_role("button", name="Render").click()
    page.get_by_role("button", name="Compare").click()
    difference = np.abs(pixels(folder / "out/take_composite.mp4")[0] - preview)
    assert np.median(difference) <= 2 and np.percentile(difference, 90) < 16
    page.get_by_role("button", name="Alpha").click()
    expect(page.locator("canvas")).to_have_attribute("data-left", "still")
    picture = shown(page)
    assert is_near(picture, (60, 60), 255) and is_near(picture, (85, 60), 0)
    assert picture[0].max() < 8  # nothing of the panel above the alpha

    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("button", name="Restore")).to_have_count(2)
    assert (folder / "out/take_alpha.mp4").read() == first
    assert manifest(folder / "out/take_versions/v002")["options"]["garbage"] == ["50,50,90,70"]


def test_a_click_on_a_later_frame_becomes_a_hint_there(site, page, tmp_path):
    page.goto(site + rendered(locate(str(tmp_path)), outputs=["alpha.mp4"]) + "?frame=3")
    page.get_by_role("button", name="Fix").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    assert is_near(previewed(page, "--outputs"), SHIRT, footage.SHIRT)
    page.mouse.click(*on_screen(page, SHIRT))
    assert is_near(previewed(page, "--not-point=3:70,60"), (90, 60), 128)
    page.get_by_role("button", name="Not point 3:70,60").click()
    expect(page.get_by_role("button", name="Render")).to_be_disabled()


def test_a_sweep_is_listed_worst_first_and_spares_what_is_approved(site, page, s3):
    for name in "ab":
        put(s3 / f"in/{name}.mp4")
    put(s3 / "in/bad.mp4", "not a clip")
    sweep_summary(s3 / "in", s3 / "out")
    doubted = manifest(s3 / "out/b.mp4", "b")
    doubted["shots"][0]["doubt"] = "<b>two people</b>"
    put(s3 / "out/b.mp4/b_manifest.json", json.dumps(doubted))
    sweep_summary(s3 / "in", s3 / "out", dry_run=True)

    page.goto(f"{site}/review")
    expect(page.get_by_text("<b>two people</b>")).to_be_visible()
    page.get_by_label("Destination").select_option(label=str(s3 / "out"))
    expect(page.locator(".card h2")).to_have_text(["b.mp4", "bad.mp4", "a.mp4"])
    page.get_by_role("link", name="Failed 1").click()
    expect(page.locator(".card")).to_contain_text("is not a video")
    page.get_by_role("button", name="Dismiss").click()
    page.get_by_role("link", name="Check this 1").click()
    page.get_by_role("link", name="b.mp4").click()
    shown(page)
    assert page.locator(".marks .shot").bounding_box()["width"] > 800

    page.keyboard.press("a")
    expect(page.get_by_role("button", name="Unapprove")).to_be_visible()
    choked = Options(outputs=["alpha.mp4"], choke=1)
    summary = sweep_summary(s3 / "in", s3 / "out", choked, overwrite=True, dry_run=True)
    assert [it.clip for it in summary.outcomes if it.reason == "approved"] == ["b.mp4"]
    page.get_by_role("button", name="Unapprove").click()
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_visible()
    assert sorted((s3 / "out/b.mp4").files()) == ["b_alpha.mp4", "b_manifest.json"]


def test_a_result_whose_files_go_missing_says_so(site, page, tmp_path):
    folder = locate(str(tmp_path))
    path = rendered(folder)
    (folder / "take.mp4").remove()
    page.goto(site + path)
    expect(page.locator("#notes")).to_contain_text("The source cannot be shown")
    assert is_near(shown(page), SHIRT, footage.SHIRT)
    (folder / "out").remove_folder()
    page.reload()
    expect(page.get_by_text("no longer holds take_manifest.json")).to_be_visible()
    page.get_by_role("button", name="Take it off the list").click()
    page.wait_for_url(f"{site}/review")
    assert path not in page.content()


class TestOverHttp:
    @pytest.fixture(scope="class")
    @classmethod
    def folder(cls, site, tmp_path_factory):
        return locate(str(tmp_path_factory.mktemp("http")))

    @pytest.fixture(scope="class")
    @classmethod
    def path(cls, folder):
        return rendered(folder, HOSTILE, outputs=["png"], feather=1)

    def test_every_route_needs_the_password_and_the_same_origin(self, site, http, path):
        from deployments.review import clip_routes, fix_routes, list_routes

        for route in (it for module in (clip_routes, fix_routes, list_routes) for it in module.router.routes):
            url = "/review" + re.sub(r"{\w+}", "1", route.path.replace("/clips/{clip}", path[7:]))
            [method] = route.methods
            assert httpx.request(method, site + url, auth=("suite", "4")).status_code == 401, url
            assert http.request(method, url, headers={"Origin": "http://pages.example"}).status_code == 403

    def test_only_files_that_a_manifest_lists_are_served(self, http, folder, path):
        archive = zipfile.ZipFile(io.BytesIO(http.get(f"{path}/outputs/png").content))
        assert len(archive.namelist()) == 12
        assert all(archive.read(name) == (folder / "out" / name).read() for name in archive.namelist())

        private = footage.save(folder.path / "private.png", footage.screen_frame(0))
        stem = Path(HOSTILE).stem
        edited = manifest(folder / "out", stem)
        edited["outputs"]["alpha.png"] = "../private.png"
        put(folder / f"out/{stem}_manifest.json", json.dumps(edited))
        for kind in ("alpha.png", "..%2Fprivate.png", "manifest.json"):
            assert http.get(f"{path}/outputs/{kind}").status_code == 404
        for option in ("background", "mask", "clean_plate"):
            refusal = http.post(f"{path}/preview/0", json={option: str(private)}).json()["error"]
            assert "cannot be previewed" in refusal

    def test_bad_input_gets_its_cause(self, http, folder, path):
        def error(method, route, **options):
            return http.request(method, f"{path}/{route}", **options).json()["error"]

        assert "has frames 0-11, not 12" in error("GET", "frames/12")
        assert "has no version 3" in error("POST", "versions/3/restore")
        assert "has been replaced" in error("PUT", "approval?finished=2001")
        assert "--despill must be from 0 to 2" in error("POST", "render", json={"despill": 80})
        assert "is not a picture" in error("POST", "backgrounds?name=../a.py", content=b"text")
        assert "is not a video or picture" in error("POST", "backgrounds?name=../a.png", content=b"text")
        assert not any("backgrounds" in name for name in folder.files())

    def test_the_command_and_the_sidecar_give_the_same_options(self, http, folder, path, monkeypatch):
        given = {
            "choke": -1.5,
            "point": ["3:70,60"],
            "garbage": ["0,0,9,9,0,9~2"],
            "background": "it's $(a).png",
        }
        given |= {"finish": True, "match": "0.0"}
        answer = http.post(f"{path}/options", json=given).json()
        assert answer["marks"][0] == {"option": "point", "frame": 3, "shape": [70, 60]}
        assert answer["marks"][1]["shape"] == [[0, 0], [9, 9], [0, 9]]
        sidecar = tomllib.loads(answer["sidecar"])
        assert Options.parse(sidecar).given() == given and sidecar["feather"] == 0

        calls = []
        monkeypatch.setattr(cli, "_run_clip", lambda *places, options, **_: calls.append((*places, options)))
        CliRunner().invoke(cli.cli, shlex.split(answer["command"].replace("\\\n", ""))[1:])
        assert calls == [(str(folder / HOSTILE), str(folder / "out"), Options.parse(given))]
