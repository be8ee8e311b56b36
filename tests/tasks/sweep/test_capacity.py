"""How many clips a sweep renders at once, and what each gets of the machine."""

import os
from types import SimpleNamespace

import pytest
import torch

from tasks.steps import children
from tasks.sweep import capacity
from tasks.sweep.capacity import Hardware

MB, GB = 2**20, 2**30


@pytest.mark.parametrize(
    ("clips", "size", "hardware", "memory", "expected"),
    [
        (1000, MB, Hardware(16), 256 * GB, 16),
        (1000, MB, Hardware(16), 13 * GB, 3),
        (1000, MB, Hardware(16), GB, 1),
        (1000, MB, Hardware(16, ("0", "1")), 256 * GB, 2),
        (3, GB, Hardware(16), 256 * GB, 3),
        (3, MB, None, 256 * GB, 1),  # too little to be worth a look at the hardware
    ],
)
def test_the_default_follows_the_machine_and_the_footage(
    clips, size, hardware, memory, expected, monkeypatch
):
    monkeypatch.setattr(capacity, "hardware", lambda device: hardware)
    monkeypatch.setattr(capacity, "free_memory", lambda: memory)
    jobs = [SimpleNamespace(source=SimpleNamespace(size=size))] * clips
    assert capacity.clips_for_machine(jobs, "auto") == expected


def test_a_containers_limit_bounds_the_memory(tmp_path, monkeypatch):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "some").write_text("1000\n")
    monkeypatch.setattr(capacity, "_MEMORY_LIMITS", [tmp_path / name for name in ("none", "some", "absent")])
    assert capacity.free_memory() == 1000


def test_only_the_visible_gpus_count(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr("matting_core.ops.device.pick_device", lambda name: torch.device(name))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    assert [capacity._find_hardware(name).gpus for name in ("cuda", "cpu")] == [("3", "5"), ()]


def test_a_child_keeps_to_the_gpu_of_its_number(monkeypatch):
    token = children.sharing.set(children.Sharing(gpus=("3", "5")))
    try:
        for number, gpu in enumerate(["3", "5", "3"]):
            monkeypatch.setattr(children, "_idle", [(number, children.Child())])
            assert children.call_in_child(os.getenv, "CUDA_VISIBLE_DEVICES") == gpu
            children.stop_idle_children()
    finally:
        children.sharing.reset(token)


def test_clips_divide_the_threads_and_the_last_gets_them_all(monkeypatch):
    monkeypatch.setattr(children, "all_threads", lambda: 4)
    threads = torch.get_num_threads()
    try:
        assert [children._on_share_of_cores(clips, torch.get_num_threads) for clips in (2, 9, 1)] == [2, 1, 4]
    finally:
        torch.set_num_threads(threads)
