import errno
import json

import numpy as np
import pytest

from flows.bucket import bucket
from flows.clip import clip
from matting_core.errors import InputError
from matting_core.models import checkpoint
from matting_core.models.segmenter import Segmenter
from tasks.options import Machine, Options
from tasks.results.outcome import explain
from tasks.steps import chunks
from tasks.storage import locate
from tasks.storage.credentials import MatteflowS3
from tests import footage, servers
from tests.results import artifacts, clip_bytes, log_of, manifest, pixels, put

pytestmark = pytest.mark.usefixtures("prefect_server")
BLUE = Options(background="#0000ff")


@pytest.fixture
def local(tmp_path):
    return locate(str(tmp_path))


def test_a_clip_gets_a_matte_and_a_composite_with_sound(place, tmp_path):
    data = clip_bytes(8, footage.SIZE)
    source, out = place / "in/tâke [1] #2 %20.MP4", place / "out [a]"
    picture = footage.save(tmp_path / "blue.png", np.full((20, 30, 3), (0, 0, 255), np.uint8))
    options = Options(background=put(place / "blue*.png", picture.read_bytes()))
    state = clip(put(source, data), str(out), options, return_state=True)

    stem = "tâke [1] #2 %20"
    assert sorted(out.files()) == [
        f"{stem}_{kind}" for kind in ("alpha.mp4", "composite.mp4", "manifest.json")
    ]
    truth = np.stack([footage.true_alpha(index) for index in range(8)])
    assert np.abs(pixels(out / f"{stem}_alpha.mp4")[..., 1] - truth.astype(int)).mean() < 6
    composite = pixels(out / f"{stem}_composite.mp4")
    assert [footage.index_of(frame) for frame in composite] == list(range(8))
    assert np.abs(composite[:, :8, -20:].mean(axis=(0, 1, 2)) - (0, 0, 255)).max() < 6
    (tmp_path / "heard.mp4").write_bytes((out / f"{stem}_composite.mp4").read())
    assert footage.click_time(tmp_path / "heard.mp4") == pytest.approx(footage.CLICK, abs=0.005)
    assert source.read() == data
    assert manifest(out, stem)["clip"]["frames"] == 8

    assert f"Output: {out / f'{stem}_alpha.mp4'}" in log_of(state.state_details.flow_run_id)
    shown = artifacts(state.state_details.flow_run_id)
    assert shown["progress"] == 100
    for part in ("![Contact sheet](data:image/jpeg;base64,/9j/", r"out \[a\]", "| matte |", "worth checking"):
        assert part in shown["markdown"]


def test_a_folder_of_frames_and_a_masked_still(place, tmp_path):
    for index in range(3):
        frame = footage.save(tmp_path / "frame.png", footage.screen_frame(index))
        put(place / f"shot/f{9 + index}.png", frame.read_bytes())
    clip(str(place / "shot"), str(place / "out"), Options(outputs=["png"], fps="25"))
    assert sorted((place / "out/shot_png").files()) == [f"shot.{number:04}.png" for number in (9, 10, 11)]

    mask = put(place / "mask.png", footage.save(tmp_path / "mask.png", footage.true_alpha(0)).read_bytes())
    outcome = clip(str(place / "shot/f9.png"), str(place / "out"), Options(mask=[f"0:{mask}"]))
    assert set(outcome.manifest.outputs.values()) == {"f9_alpha.png", "f9_foreground.png", "f9_composite.png"}


def test_a_finished_result_is_skipped_added_to_or_replaced(place):
    source, out = put(place / "take.mp4"), place / "out"

    def run(overwrite=False, **options):
        return clip(source, str(out), Options(**options), overwrite=overwrite).status

    assert run(outputs=["alpha.mp4", "png"]) == "done"
    first = out.files()
    assert run(outputs=["png"]) == "skipped"
    assert out.files() == first

    assert run(background="#0000ff") == "done"  # one more output, and the first to show a background
    assert out.files()["take_alpha.mp4"] == first["take_alpha.mp4"]
    assert set(manifest(out)["outputs"]) == {"alpha.mp4", "png", "composite.mp4"}
    assert run(outputs=["alpha.mkv"]) == "done"
    assert manifest(out)["options"] == {"background": "#0000ff"}

    before = out.files()
    for different in ({"background": "#ff0000"}, {"choke": 1}):
        with pytest.raises(InputError, match=r"other options; --overwrite .* --revise also keeps it"):
            run(**different)
    assert out.files() == before

    assert run(overwrite=True, start_frame="3", outputs=["png"]) == "done"
    assert sorted(out.files()) == ["take_manifest.json", *(f"take_png/take.000{n}.png" for n in range(3, 9))]


def test_a_deleted_output_is_made_again(local):
    source, out = put(local / "take.mp4"), local / "out"
    clip(source, str(out), BLUE)
    (out / "take_alpha.mp4").remove()
    assert clip(source, str(out), BLUE).status == "done"
    assert len(pixels(out / "take_alpha.mp4")) == 6


def test_files_that_are_not_ours_are_not_replaced(local):
    source, theirs = put(local / "take.mp4"), local / "take_composite.mp4"
    put(theirs)
    with pytest.raises(InputError, match="already exists; --overwrite"):
        clip(source, str(local), BLUE)
    with pytest.raises(InputError, match="is read by this run"):
        clip(source, str(local), Options(background=str(theirs)), overwrite=True)
    assert theirs.read() == clip_bytes()


def test_a_first_release_manifest_still_counts_and_a_newer_one_is_named(local):
    source, out = put(local / "take.mp4"), local / "out"
    clip(source, str(out), BLUE)
    stored = manifest(out) | {"engine": "0.0.1+older", "added_later": 1}
    put(out / "take_manifest.json", json.dumps(stored))
    assert clip(source, str(out), BLUE).status == "skipped"
    assert clip(source, str(out), BLUE, overwrite=True).status == "done"
    put(out / "take_manifest.json", json.dumps({"format": 2}))
    with pytest.raises(InputError, match="newer Matteflow"):
        clip(source, str(out), BLUE)


def test_a_full_disk_leaves_no_output(local, monkeypatch):
    def fill(*arguments):
        arguments[-1].write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tasks.steps.clip.join", fill)
    with pytest.raises(OSError) as caught:
        clip(put(local / "take.mp4"), str(local / "out"))
    assert explain(caught.value) == "No space left on device"
    assert all(name.startswith(".matteflow-take/chunks/") for name in (local / "out").files())


def test_a_source_replaced_mid_run_is_not_published(place, monkeypatch):
    source, out, render = place / "take.mp4", place / "out", chunks.render

    def replace_and_render(*arguments):
        put(source, clip_bytes(7))
        return render(*arguments)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="changed during the run"):
        patch.setattr(chunks, "render", replace_and_render)
        clip(put(source), str(out), BLUE)
    assert out.files() == {}
    clip(str(source), str(out), BLUE)
    assert len(pixels(out / "take_alpha.mp4")) == 7


@pytest.mark.skipif(not servers.WEED, reason="moto takes any credentials")
def test_credentials_come_from_a_block_and_reach_no_record(s3, prefect_server):
    import httpx

    MatteflowS3(access_key_id=servers.KEY, secret_access_key=servers.SECRET).save("studio", overwrite=True)
    source, out = put(s3 / "take.mp4"), s3 / "out"
    wrong = {"AWS_ACCESS_KEY_ID": "nobody", "AWS_SECRET_ACCESS_KEY": "nothing"}
    done = servers.matteflow("run", source, out, "--credentials", "studio", env=wrong)
    assert done.returncode == 0, done.stderr

    swept = servers.matteflow("sweep", s3, s3 / "swept", "--credentials", "studio", env=wrong)
    assert swept.returncode == 0 and "1 done" in swept.stdout, swept.stderr

    records = [
        swept.stdout,
        swept.stderr,
        done.stdout,
        done.stderr,
        (out / "take_manifest.json").read().decode(),
    ]
    for kind in ("flow_runs", "task_runs", "logs", "artifacts"):
        records.append(httpx.post(f"{prefect_server}/api/{kind}/filter", json={}).raise_for_status().text)
    assert not any(secret in text for text in records for secret in (servers.KEY, servers.SECRET))
    with pytest.raises(InputError, match="no 'Matteflow S3' block named 'other'"):
        clip(source, str(out), machine=Machine(credentials="other"))


def test_weights_may_be_a_folder_of_checkpoints(place, tmp_path):
    network = checkpoint.load(checkpoint.SHIPPED / "fast.safetensors")
    network.coarse.head.bias.data[2] += 100  # every cell is solid
    checkpoint.save(network, tmp_path / "solid.safetensors")
    put(place / "tuned/fast.safetensors", (tmp_path / "solid.safetensors").read_bytes())
    segmenter = checkpoint.load(checkpoint.SHIPPED / "segmenter.safetensors", lambda _: Segmenter())
    segmenter.head.bias.data[2] += 100  # and nothing is garbage
    checkpoint.save(segmenter, tmp_path / "unsure.safetensors")
    put(place / "tuned/segmenter.safetensors", (tmp_path / "unsure.safetensors").read_bytes())
    options = Options(weights=str(place / "tuned"), screen_color="40,180,70", outputs=["alpha.mp4"])
    source = put(place / "in/take.mp4", clip_bytes(2, footage.SIZE))
    clip(source, str(place / "out"), options)
    bucket(str(place / "in"), str(place / "swept"), options)
    for folder in ("out", "swept/take.mp4"):
        assert pixels(place / folder / "take_alpha.mp4").min() > 250
    with pytest.raises(InputError, match="folder of checkpoints"):
        clip(source, str(place / "other"), Options(weights=str(place / "in")))
