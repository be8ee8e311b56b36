import pytest

from matting_core.errors import InputError
from tasks.options import Options
from tasks.storage import locate
from tasks.sweep.sidecars import Sidecars
from tests.results import put

CLIP = "day/take.mov"


@pytest.fixture
def root(tmp_path):
    return locate(str(tmp_path / "in"))


def options(root, files, **command):
    for name, content in files.items():
        put(root / name, content)
    sizes = {name: entry.size for name, entry in root.files().items()}
    return Sidecars(root, sizes, [CLIP]).options_for(CLIP, Options(**command)).given()


def test_the_clip_beats_the_folder_which_beats_the_command(root):
    files = {
        "matteflow.toml": "choke = 2\nfeather = 2\nshadows = 0.2",
        "day/matteflow.toml": "feather = 3\nshadows = 0.3\nquality = 'fast'",
        "day/take.toml": "shadows = 0.4",
        "day/take.mov.mask.png": "",
        "day/other.toml": "choke = 9",
    }
    found = options(root, files, despill=0.1, choke=1, quality="best", trimap=["x.png"])
    mask = [str(root / "day/take.mov.mask.png")]
    assert found == {"despill": 0.1, "choke": 2, "feather": 3, "shadows": 0.4, "mask": mask}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("name", ["day/take.mov.toml", "day/Matteflow.TOML.txt"])
def test_notepads_files_work(root, encoding, name):
    text = "# plage\r\nBackground = '..\\fonds\\été.jpg'\r\nscreen-color = \"#00ff00\"\r\n"
    text += "start_frame = 1001\r\nkeep = ''"
    data = (("\ufeff" if encoding == "utf-16-be" else "") + text).encode(encoding)
    expected = {"background": str(root / "fonds/été.jpg"), "screen_color": "#00ff00", "start_frame": "1001"}
    assert options(root, {name: data}) == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("despil = 0", "no option 'despil'; did you mean 'despill'"),
        ("dask = 'tcp://127.0.0.1:1'", "no option 'dask'"),
        ("despill = 5", "must be from 0 to 2"),
        ("quality = 'good'", "--quality must be fast or best"),
        ("choke = 1\nbackground = #00ff00", "line 2"),
        ('background = "plates\\beach.jpg"', "single quotes"),
        ("background = 'été.jpg'".encode("cp1252"), "save it as UTF-8"),
        ("clip-black = 0.1\nclip_black = 0.2", "given twice"),
        ("format = 2", "newer Matteflow"),
        ("#" * 2**21, "at most 1 MB"),
        ("choke = " + "9" * 5000, "line 1 .* too long"),
        ("\nchoke = 0x" + "f" * 5000, "line 2 .* too long"),
        ("choke = " + "9" * 900, "--choke must be from -100 to 100"),
        ("a" + ".a" * 30_000 + " = 1", "too long"),
        ("[a" + " . 'a'" * 30_000 + "]", "too long"),
        ("x = {a" + '."\\""' * 30_000 + " = 1}", "too long"),
        ("keep = " + "[" * 30_000, "nested too deeply"),
        ("keep = " + "[" * 200 + "]" * 200, "--keep must be"),
        ("keep = '" + "a/" * 30_000 + "'", "too long for a path"),
        ("frames = 10:00:00", "--frames must be"),
        ("mask = {30 = '../../a.png'}", "--mask must be"),
        ("mask = [[30, '../../a.png']]", "--mask must be"),
        ("garbage = [0, 0, 20]", "--garbage must be a path, or a box"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_named_with_its_file(root, content, words):
    with pytest.raises(InputError, match=f"^day/take.toml: .*{words}") as error:
        options(root, {"day/take.toml": content})
    assert len(str(error.value)) < 250


def test_a_faulty_sidecar_fails_only_its_own_clip(root):
    put(root / "a.toml", "choke = " + "9" * 5000)
    put(root / "b.toml", "despil = 0\nbackground = 'beach.mp4'")
    put(root / "c.toml", "choke = 2")
    sidecars = Sidecars(root, {n: e.size for n, e in root.files().items()}, ["a.mov", "b.mov", "c.mov"])
    assert sidecars.options_for("c.mov", Options()).given() == {"choke": 2}
    assert sidecars.named() == {"beach.mp4"}


def test_values_as_people_write_them(root):
    text = """quality = 'BEST'\nbackground = [255, 0, 0]\nframes = [5, 9]\nmask = '30:"b c.png"'\n"""
    assert options(root, {"day/take.toml": text + "--despill = '80%'"}) == {
        "quality": "best",
        "background": "255,0,0",
        "frames": "5-9",
        "mask": [f"30:{root / 'day/b c.png'}"],
        "despill": 0.8,
    }


def test_a_folder_beside_the_sidecar_beats_the_colour_of_its_name(root):
    assert options(root, {"day/take.toml": "background = 'snow'"}) == {"background": "snow"}
    assert options(root, {"day/snow/1.png": ""}) == {"background": str(root / "day/snow")}


def test_numbers_are_a_box_or_a_name_beside_the_sidecar(root):
    text = "background = 2024\ngarbage = [0, 0, 20, 90]\nkeep = [[1, 2, 3, 4], 10]"
    assert options(root, {"day/take.toml": text}) == {
        "background": str(root / "day/2024"),
        "garbage": ["0,0,20,90"],
        "keep": ["1,2,3,4", str(root / "day/10")],
    }


def test_two_sidecars_for_one_clip_are_refused(root):
    with pytest.raises(InputError, match="both apply"):
        options(root, {"day/take.toml": "", "day/take.mov.toml": ""})


@pytest.mark.parametrize("option", ["background", "weights", "keep", "garbage", "mask", "trimap"])
def test_a_sidecar_reaches_only_files_under_the_swept_prefix(place, option, tmp_path):
    root, private = place / "in", tmp_path / "private.png"
    outside = [
        "../../private.png",
        "..\\..\\private.png",
        private,
        "s3://other/x.png",
        f"{root}2/x.png",
        f"{root}/../x",
        f'"{private}"',
        f' " "{private}" " ',
    ]
    if root.local():
        (root.local() / "day").mkdir(parents=True)
        (root.local() / "day/link.png").symlink_to(private)
        outside.append("link.png")
    for path in outside:
        with pytest.raises(InputError, match="outside the swept folder"):
            options(root, {"day/take.toml": f"{option} = '{path}'"})
    for path, meant in ((root / "x.png", "x.png"), ("../x.png", "x.png"), ("~/x.png", "day/~/x.png")):
        assert str(root / meant) in str(options(root, {"day/take.toml": f"{option} = '{path}'"})[option])


def test_hints_may_be_toml_numbers_and_join_the_first_mask(root):
    text = "point = [[1, 2], '7:3,4']\nnot-point = [5, 6]\nbox = [0, 0, 9, 9]\nsubject = 2\nmask = '30:b.png'"
    found = options(root, {"day/take.toml": text, "day/take.mask.png": ""})
    assert found.pop("mask") == [str(root / "day/take.mask.png"), f"30:{root / 'day/b.png'}"]
    assert found == {"point": ["1,2", "7:3,4"], "not_point": ["5,6"], "box": ["0,0,9,9"], "subject": ["2"]}
