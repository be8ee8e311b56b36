"""The child processes that handle a sweep's footage, and how several at once share this machine."""

import atexit
import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

from tasks.steps.isolation import Child


@dataclass
class Sharing:
    """What the clips that a sweep renders side by side know of each other."""

    clips: int = 1  # in hand at present
    gpus: tuple[str, ...] = ()  # as CUDA_VISIBLE_DEVICES names them
    stopped: bool = False  # the sweep was cancelled or interrupted


sharing: ContextVar[Sharing | None] = ContextVar("sharing", default=None)

_idle: list[tuple[int, Child]] = []  # a child's number picks its GPU
_numbers = count()


def call_in_child[T](
    function: Callable[..., T],
    *arguments: Any,
    report: Callable[..., None] | None = None,
    env: dict[str, str] | None = None,
) -> T:
    """`Child.call`, in a child that is idle or else in a new one, on its share of the cores and GPUs."""
    number, child = _take()
    shared, env = sharing.get() or Sharing(), dict(env or {})
    if shared.gpus:
        env["CUDA_VISIBLE_DEVICES"] = shared.gpus[number % len(shared.gpus)]
    try:
        return child.call(_on_share_of_cores, shared.clips, function, *arguments, report=report, env=env)
    finally:
        _idle.append((number, child))


def prestart_child(*modules: str) -> None:
    """Start the child for the next call now, and have it import `modules` meanwhile."""
    number, child = _take()
    child.start(*modules)
    _idle.append((number, child))


@atexit.register
def stop_idle_children() -> None:
    for _, child in _idle:
        child.stop()


@cache
def all_threads() -> int:
    """How many threads torch uses when it has the machine to itself."""
    import torch

    return torch.get_num_threads()


def _take() -> tuple[int, Child]:
    try:
        return _idle.pop()
    except IndexError:
        return next(_numbers), Child()


def _on_share_of_cores[T](clips: int, function: Callable[..., T], *arguments: Any) -> T:
    """The share is set anew for each call, so a sweep's last clip gets the cores that the others leave."""
    if clips > 1 or "torch" in sys.modules:
        import cv2
        import torch

        torch.set_num_threads(share := max(all_threads() // clips, 1))
        cv2.setNumThreads(share)
    return function(*arguments)
