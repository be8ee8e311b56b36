from pathlib import Path

import click
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deployments.parameters import parse, render_options
from matting_core.errors import InputError
from matting_core.parsing import Polygon, parse_position
from matting_core.settings import Settings, parse_color
from tasks.options import Machine, Options, SweepOptions, named_files
from tasks.storage import locate
from tasks.storage.pinned import digest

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
    with pytest.raises(InputError, match="alone or after FRAME:"):
        Options.parse(values)


def from_command(name, text):
    """The settings that the command line makes of one option."""
    command = click.command()(render_options(lambda **values: parse(values)))
    parsed = command([f"--{name.replace('_', '-')}={text}"], standalone_mode=False)
    return parsed["options"].settings(Path, parsed["machine"])


def from_form(name, text):
    return Options.model_validate(Options(**{name: text}).model_dump(mode="json")).settings(Path)


def from_python(name, text):
    return Settings(**{name: text})


each_way = pytest.mark.parametrize("settings_from", [from_command, from_form, from_python])


@pytest.mark.parametrize("text", ["#000000", "white", "grey", "2,3,1"])
def test_a_screen_colour_with_no_hue_is_refused(text):
    with pytest.raises(InputError, match="has no hue to key"):
        Options.parse({"screen_color": text})


def test_a_curve_is_recorded_by_its_own_name_and_not_at_its_default():
    given = {"input_transfer": "S-Log3", "input_range": "AUTO", "background_transfer": ""}
    assert Options.parse(given).given() == {"input_transfer": "slog3"}


@each_way
@pytest.mark.parametrize("name", ["background", "screen_color"])
@pytest.mark.parametrize(
    "text", ["red", "Red", "F00", "#f00", "'#FF0000'", "255,0,0", "(255, 0, 0)", "255 0 0", "rgb(255, 0, 0)"]
)
def test_a_colour_is_the_same_however_it_is_typed(settings_from, name, text):
    assert parse_color(getattr(settings_from(name, text), name)) == (1, 0, 0)


@each_way
@pytest.mark.parametrize(
    ("name", "text", "meant"),
    [
        ("background", "white", "white"),
        ("background", "Blur", "blur"),
        ("background", "./white", Path("white")),
        ("background", "red.jpg", Path("red.jpg")),
        ("background", '"my beach.jpg"\n', Path("my beach.jpg")),
        ("weights", "'tuned'", Path("tuned")),
        ("keep", "\u201cAnn's.png\u201d", (Path("Ann's.png"),)),
        ("mask", '30:"C:\\a b.png"', ((30, Path("C:\\a b.png")),)),
        ("trimap", '"30:a.png"', ((30, Path("a.png")),)),
        ("garbage", "(0,0,20,90)", ((0, 0, 20, 90),)),
        ("garbage", "[0 0 20 90]", ((0, 0, 20, 90),)),
        ("garbage", "0,0 20,0 5,9", (Polygon(((0, 0), (20, 0), (5, 9))),)),
        ("keep", "1,2,3,4 ~ 8px", (Polygon(((1, 2), (3, 2), (3, 4), (1, 4)), 8),)),
        ("keep", "take~1.png", (Path("take~1.png"),)),
        ("point", "7:640.4, 299.6", ((7, (640, 300)),)),
        ("quality", "BEST", "best"),
        ("input_transfer", "S-Log3", "slog3"),
        ("input_transfer", "acescg", "ACEScg"),
        ("background_transfer", "slog3_sgamut3", "S-Log3 S-Gamut3"),
        ("outputs", "Alpha.MP4, png,png", ("alpha.mp4", "png")),
        ("despill", "80%", 0.8),
        ("despill", "0,8", 0.8),
        ("choke", "-2 px", -2),
        ("frames", "100 \u2013 199", (100, 199)),
        ("frames", "5", (5, 5)),
        ("start_frame", "0", 0),
        ("match", "0", 0),
        ("light_wrap", "40%", 0.4),
        ("canvas", "9:16", "9:16"),
    ],
)
def test_a_value_as_people_type_it(settings_from, name, text, meant):
    assert getattr(settings_from(name, text), name) == meant


@each_way
@pytest.mark.parametrize(
    ("name", "text", "takes"),
    [
        ("despill", "80", "from 0 to 2"),
        ("despill", "lots", "from 0 to 2"),
        ("choke", "1,000", "from -100 to 100"),
        ("background", "300,0,0", "a path, 'blur' or a colour such as .*"),
        ("background", "0,1,0", "a path, 'blur' or a colour such as .*"),
        ("screen_color", "chroma", "a colour such as .*"),
        ("garbage", "0,0,20", "a path, or a box X0,Y0,X1,Y1 in pixels, or a polygon .*"),
        ("garbage", "0,0,20,20,5", "a path, or a box X0,Y0,X1,Y1 in pixels, or a polygon .*"),
        ("garbage", "0,0,20,20~soft", "a path, or a box X0,Y0,X1,Y1 in pixels, or a polygon .*"),
        ("garbage", "0,0,0.5,1", "a path, or a box X0,Y0,X1,Y1 in pixels, or a polygon .*"),
        ("mask", "30:", "a path, .*"),
        ("frames", "1,5", "FIRST-LAST.*"),
        ("frames", "9-5", "FIRST-LAST.*"),
        ("fps", "0", "a rate .*"),
        ("match", "2", "from 0 to 1"),
        ("canvas", "9x16", "WxH, .*"),
        ("canvas", "9:0", "WxH, .*"),
        ("position", "left,right", "left, centre, .*"),
        ("position", "640,360", "left, centre, .*"),
        ("subject", "10", "a whole number from 1 to 9.*"),
    ],
)
def test_a_message_names_the_option_and_what_it_takes(settings_from, name, text, takes):
    with pytest.raises(InputError, match=f"^--{name.replace('_', '-')} must be {takes}; got '{text}'$"):
        settings_from(name, text)


def test_a_switch_is_recorded_only_when_it_is_on():
    command = click.command()(render_options(lambda **values: parse(values)["options"].given()))
    assert command([], standalone_mode=False) == {}
    assert command(["--finish", "--match=0"], standalone_mode=False) == {"finish": True, "match": "0.0"}
    assert Options.parse({"finish": False, "separate": "yes"}).given() == {"separate": True}
    with pytest.raises(InputError, match="--finish must be true or false"):
        Options.parse({"finish": "very"})


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Left", (1 / 3, None)),
        ("top", (None, 0)),
        ("bottom-right", (2 / 3, 1)),
        ("center", (0.5, None)),
        ("25%, 0.9", (0.25, 0.9)),
        ("-0.1 top", (-0.1, 0)),
    ],
)
def test_a_position_is_words_or_numbers(text, meant):
    assert tuple(found and found.share for found in parse_position(text)) == meant


def test_python_gives_hints_as_numbers_and_arrays():
    mask = np.ones((4, 4))
    found = Settings(
        point={np.int64(3): np.array([[1, 2], [3.2, 4]]), 5: None},
        box=(0, 0, 9, 9),
        subject=(1, 3),
        mask={2: [mask, "a.png"]},
        screen_color=(0, 177, 64),
    )
    assert (found.point, found.box) == (((3, (1, 2)), (3, (3, 4))), ((0, (0, 0, 9, 9)),))
    assert (found.subject, found.screen_color) == (((0, 1), (0, 3)), "0,177,64")
    assert found.mask == ((2, mask), (2, Path("a.png")))
    for wrong in ({-1: (1, 2)}, {"first": (1, 2)}, (1, float("nan"))):
        with pytest.raises(InputError, match=r"--point (must be|takes frame numbers)"):
            Settings(point=wrong)


def test_a_file_beats_the_colour_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("snow", "blur"):
        (tmp_path / name).mkdir()
    assert [from_command("background", name).background for name in ("snow", "blur")] == [
        Path("snow"),
        "blur",
    ]


def test_the_form_has_plain_fields_and_knows_their_ranges():
    fields = Options.model_json_schema()["properties"] | Machine.model_json_schema()["properties"]
    fields |= SweepOptions.model_json_schema()["properties"]
    assert {field.get("items", field)["type"] for field in fields.values()} == {"string", "number", "boolean"}
    assert (fields["shadows"]["minimum"], fields["shadows"]["maximum"]) == (0, 1)


def test_options_keep_the_digest_that_release_0_1_gave_them():
    typed = {
        "background": "#F00", "quality": "best", "point": [" 7 : (1, 2)", "3;4", ""], "subject": ["1,3", 2],
        "frames": 5, "screen_color": "00FF00", "despill": 0, "choke": "1", "clip_white": 1, "fps": 25.0,
        "keep": "1, 2,3,4", "mask": ["30: s3://a/b.png"], "start_frame": 0, "outputs": "PNG, exr",
    }  # fmt: skip
    given = Options.parse(typed).given()
    assert digest(given) == "c9d7c14afc976a5023d0"
    assert named_files(given) == ["s3://a/b.png"]


def test_a_location_may_be_quoted(tmp_path):
    assert locate(f'"{tmp_path}"').local() == locate(f"'{tmp_path}'\n").local() == tmp_path


@pytest.mark.parametrize(
    "text", ["s3:/footage/out", "S3:footage", "s3//footage", "s3:\\\\footage", "s3:///a"]
)
def test_a_mistyped_s3_url_is_no_local_folder(text):
    with pytest.raises(InputError, match="must read s3://BUCKET/KEY"):
        locate(text)
