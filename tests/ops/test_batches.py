"""The way that frames take through an accelerator, run on the CPU's tensors."""

from collections import Counter
from functools import partial
from threading import current_thread

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from matting_core.composite.layers import Background, CompositeInput, to_layers
from matting_core.errors import Unavailable
from matting_core.matte.matte import MattedFrame
from matting_core.matte.workers import matte_batches
from matting_core.media import transfer
from matting_core.media.color import DISPLAY, Encoding
from matting_core.media.yuv import Yuv, from_rgb
from matting_core.ops.batches import Batcher
from matting_core.ops.device import PROFILES
from tests.studio import clutter, key, setups_of, shoot

CPU = torch.device("cpu")
OUTPUTS = ["alpha.mp4", "composite.mp4", "foreground.mov", "trimap.mkv"]


@pytest.fixture
def accelerate(monkeypatch):
    return lambda: monkeypatch.setitem(PROFILES, "cpu", PROFILES["cuda"])


def render(count, quality="fast"):
    frames = [from_rgb(shoot(shift=index / 8, seed=index)[0], DISPLAY) for index in range(count)]
    mattes = key(frames, quality, setups_of(frames[:1]))
    behind = Background(clutter(), CPU, DISPLAY)
    scenes = (
        CompositeInput("", MattedFrame(0, matte, matte.picture, matte.foreground), behind) for matte in mattes
    )
    return list(Batcher(CPU, frames[0].shape).map(partial(to_layers, OUTPUTS), scenes))


def gap(one, other):
    return np.abs(np.asarray(one).astype(int) - np.asarray(other))


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts, self.batches = Counter(), set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.counts[name := operation.overloadpacket.__name__] += 1
        if name in ("conv2d", "convolution"):
            self.batches.add(len(args[0]))
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("quality", ["fast", "best"])
def test_an_accelerators_way_gives_the_same_layers(accelerate, quality):
    plain = render(3, quality)
    accelerate()
    for ours, theirs in zip(render(3, quality), plain, strict=True):
        assert isinstance(ours.composite, Yuv)
        assert gap(ours.alpha, theirs.alpha).mean() < 0.1 and gap(ours.trimap, theirs.trimap).mean() < 1
        assert gap(ours.composite, theirs.composite).mean() < 1
        assert gap(ours.foreground, theirs.foreground)[theirs.alpha > 128].mean() < 1


@pytest.mark.parametrize("encoding", [DISPLAY, Encoding(matrix="bt601", full_range=True)])
def test_torch_converts_colour_as_opencv_does(accelerate, encoding):
    accelerate()
    frames = [Yuv(from_rgb(rgb, encoding).planes, encoding) for rgb in (clutter(), shoot()[0])]
    pictures = transfer.upload(frames, CPU)
    for frame, picture, back in zip(
        frames, pictures, transfer.download_video(torch.stack(pictures), encoding), strict=True
    ):
        assert gap(frame, picture).max() <= 2
        assert all(
            gap(*pair).max() <= 1
            for pair in zip(back.planes, from_rgb(picture.numpy(), encoding).planes, strict=True)
        )


def test_an_accelerator_is_not_waited_for_on_each_frame_and_sees_few_shapes(accelerate, monkeypatch):
    accelerate()
    transfers, staged = [], transfer._staged
    monkeypatch.setattr(transfer, "_staged", lambda *args: transfers.append(args) or staged(*args))
    waits = []
    for count in (3, 13):
        with Operations() as seen:
            render(count)
        named = ("nonzero", "nonzero_numpy", "item", "_local_scalar_dense", "is_nonzero")
        waits.append((sum(seen.counts[name] for name in named), len(transfers)))
        transfers.clear()
        assert seen.batches and all(size.bit_count() == 1 for size in seen.batches)
    assert waits[0] == waits[1] and min(waits[0]) > 0


def test_an_accelerators_workers_keep_their_threads(accelerate):
    accelerate()
    threads = set()

    def double(batch):
        threads.add(current_thread())
        return [2 * item for item in batch]

    for _ in range(4):
        assert list(matte_batches(double, range(90), Batcher(CPU, (64, 64)), 3)) == list(range(0, 180, 2))
    assert len(threads) <= 3 and current_thread() not in threads


@pytest.mark.parametrize("workers", [1, 3])
def test_a_batch_is_halved_until_it_fits(workers):
    def double(batch):
        if len(batch) > 3:
            raise torch.OutOfMemoryError
        return [2 * item for item in batch]

    batcher = Batcher(CPU, (64, 64))
    assert batcher.size == 16
    assert list(batcher.map(double, range(45), workers)) == list(range(0, 90, 2))
    assert batcher.size == 2


def test_a_frame_that_never_fits_is_a_clear_error():
    def full(batch):
        raise torch.OutOfMemoryError

    with pytest.raises(Unavailable, match="--device cpu"):
        list(Batcher(CPU, (64, 64)).map(full, range(5)))
