import io
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matting_core.errors import InputError
from tasks.storage import locate
from tasks.storage.pinned import Pinned
from tasks.storage.place import Replaced
from tasks.storage.working_folder import PREFIX, working_folder


def test_names_are_literal(place, tmp_path):
    names = ["take1.mp4", "take[1].mp4", "take*.mp4", "take?.mp4", "a#b::c %41+é.mp4", "-x/y.mp4"]
    for name in names:
        (tmp_path / "upload").write_text(name)
        (place / "in" / name).take(tmp_path / "upload")
    for name in names[1:]:
        (place / "in" / name).move(place / "out" / name)
        assert locate(str(place / "out" / name)).read() == name.encode()
        (place / "out" / name).remove()
    assert list(place.files()) == ["in/take1.mp4"]


def test_only_the_first_to_create_a_file_wins(place):
    (place / "a/other").write(b"")
    for data in (b"first", b"second"):
        (place / "a/commit.json").create(data)
    assert (place / "a/commit.json").read() == b"first"


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["..", ".", "", "a", "..a", "\\", "C:"]), max_size=4).map("/".join))
def test_no_name_leads_outside_its_folder(name):
    for folder in (locate("/footage/out"), locate("s3://studio/out")):
        try:
            below = folder / name
        except InputError:
            assert {"", ".", ".."} & set(name.split("/"))
        else:
            assert below.within(folder) == name


def test_ranged_reads_match_the_object_and_refuse_a_replaced_one(s3, s3_server):
    chance = random.Random(1)
    data, place = chance.randbytes(5 * 2**20 + 17), s3 / "clip"
    place.write(data)
    pinned, before = Pinned.now(place), s3_server.downloaded
    with pinned.open() as file:
        assert file.seek(0, io.SEEK_END) == len(data) and file.read(1) == b""
        for _ in range(50):
            start, length = chance.randrange(2**21), chance.randrange(2**19)
            file.seek(start)
            assert file.read(length) == data[start : start + length]
        assert s3_server.downloaded - before < 3.1 * 2**20
        place.write(data[::-1])
        file.seek(-10, io.SEEK_END)
        with pytest.raises(Replaced):
            file.read(10)


def test_a_dead_runs_working_folder_is_cleared_and_a_live_ones_is_not(tmp_path):
    (tmp_path / f"{PREFIX}dead/chunks").mkdir(parents=True)
    with working_folder(locate(str(tmp_path))) as live, working_folder(locate(str(tmp_path))):
        assert live.exists() and not (tmp_path / f"{PREFIX}dead").exists()
    assert list(tmp_path.iterdir()) == []
