from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matting_core.errors import InputError
from tasks.options import Options

NUMBER = st.integers(0, 99999)


@settings(max_examples=50, derandomize=True)
@given(
    NUMBER,
    NUMBER,
    NUMBER,
    st.sampled_from(["{}:{},{}", " {} : {}, {} ", "{}:({}, {})", "{}:{} {}", "{}:{}.0,{}"]),
)
def test_a_point_is_the_same_however_it_is_typed(frame, x, y, form):
    assert Options(point=[form.format(frame, x, y)]).settings(Path).point == ((frame, (x, y)),)


def test_hints_are_on_frame_0_unless_they_say():
    found = Options(subject=["1,3", "90:2"], mask=["a.png", "4:C:\\b.png"]).settings(Path)
    assert found.subject == ((0, 1), (0, 3), (90, 2))
    assert found.mask == ((0, Path("a.png")), (4, Path("C:\\b.png")))


@pytest.mark.parametrize(
    "values",
    [{"point": "3"}, {"point": "0.5,0.5"}, {"box": "1,2,3"}, {"subject": "two"}, {"point": "0:01:02:3,4"}],
)
def test_a_malformed_hint_fails(values):
    with pytest.raises(InputError, match="or FRAME:"):
        Options.parse(values)
