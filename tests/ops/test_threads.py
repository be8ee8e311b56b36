"""Queues are bounded, which is what keeps memory flat however long a clip is."""

import time

import pytest

from matting_core.ops.threads import DEPTH, in_background, prefetch


@pytest.mark.parametrize("lean", [False, True])
def test_no_stage_runs_far_ahead_of_a_slow_one(lean):
    made, written = [], []

    def make():
        for item in range(40):
            made.append(item)
            yield item

    def write(item):
        time.sleep(0.001)
        written.append(item)

    with in_background([write, lambda _: None], lean) as submit:
        for item in prefetch(make(), lean):
            submit(item)
            assert len(made) - len(written) <= 2 * DEPTH + 1
    assert written == list(range(40))


def test_an_error_in_the_last_write_is_raised():
    with pytest.raises(ZeroDivisionError), in_background([lambda item: 1 / item], False) as submit:
        submit(0)
