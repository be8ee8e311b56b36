import numpy as np
import PyOpenColorIO as ocio
import pytest

from matting_core.color_spaces import to_linear_rec709
from matting_core.errors import InputError
from matting_core.media.color import DISPLAY, Encoding, carry_back, convert, to_float, to_linear, view
from matting_core.media.curves import CURVES, split_space
from matting_core.media.gamuts import chromaticities, gamut_matrix, gamut_with
from matting_core.media.probe import probe
from matting_core.media.read import read_first
from matting_core.settings import Settings
from tests.footage import encode, encode_codes, screen_frame

# The code value of 18% grey, from each curve's specification (ITU-R BT.2408 for HLG and PQ).
GREY = {
    "slog3": 420 / 1023, "vlog": 433 / 1023, "logc3": 400 / 1023, "logc4": 0.2784, "clog3": 0.3434,
    "flog": 470 / 1023, "nlog": 372 / 1023, "dlog": 408 / 1023, "applelog": 0.4883, "cineon": 468 / 1023,
}  # fmt: skip


def light(code, transfer):
    return to_linear(np.full((1, 1, 3), code, np.float32), Encoding(transfer))[0, 0, 0]


@pytest.mark.parametrize("transfer", GREY)
def test_mid_grey_of_each_log_curve(transfer):
    assert light(GREY[transfer], transfer) == pytest.approx(0.18, abs=0.003)


def test_canon_log_3_is_a_log_below_black_too():
    codes = np.linspace(0, 1, 1024)  # Canon's formula, version 1.2
    below = -(10 ** ((0.12783901 - codes) / 0.36726845) - 1) / 14.98325
    above = (10 ** ((codes - 0.12240537) / 0.36726845) - 1) / 14.98325
    scene = np.select(
        [codes < 0.097465473, codes > 0.15277891], [below, above], (codes - 0.12512219) / 1.9754798
    )
    assert CURVES["clog3"][0](codes) == pytest.approx(0.9 * scene, rel=2e-5, abs=1e-6)


@pytest.mark.parametrize(("transfer", "white"), [("hlg", 0.75), ("pq", 0.5807)])
def test_hdr_reference_white(transfer, white):
    assert light(white, transfer) == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("transfer", GREY)
def test_the_pieces_of_a_log_curve_meet(transfer):
    steps = np.diff(CURVES[transfer][0](np.linspace(0.01, 0.5, 2000)))
    assert steps.min() > -3e-4 and abs(np.diff(steps)).max() < 8e-4


def test_the_gamut_matrix_is_that_of_bt2087():
    assert gamut_matrix("bt709", "bt2020")[0] == pytest.approx([0.6274, 0.3293, 0.0433], abs=1e-4)


@pytest.mark.parametrize("transfer", CURVES)
def test_a_view_looks_like_video_and_only_its_changes_come_back(transfer):
    encoding, shown = Encoding(transfer, CURVES[transfer][1]), to_float(screen_frame(0))
    frame = convert(shown, DISPLAY, encoding)
    frame[0, 0] = 1
    before = view(frame, encoding)
    assert before.max() <= 1 and abs(before - shown)[1:].max() < 1 / 255
    after = before.copy()
    after[50:] = (0.5, 0.4, 0.3)
    result = carry_back(frame, before, after, np.ones(frame.shape[:2], np.float32), encoding)
    assert np.array_equal(result[:50], frame[:50])
    assert abs(view(result, encoding) - after).max() < 1 / 255


def test_hlgs_system_gamma_acts_on_luminance():
    codes = np.random.default_rng(0).uniform(0.02, 1, (1, 500, 3))
    a, b, c = 0.17883277, 0.28466892, 0.55991073  # ITU-R BT.2100, table 5
    scene = np.where(codes <= 0.5, codes**2 / 3, (np.exp((codes - c) / a) + b) / 12)
    nits = 1000 * (scene @ [0.2627, 0.6780, 0.0593])[..., None] ** 0.2 * scene
    assert to_linear(codes.astype(np.float32), Encoding("hlg", "bt2020")) == pytest.approx(
        nits / 203.15, rel=2e-3
    )


@pytest.mark.parametrize(
    ("transfer", "tags", "gamut"),
    [("hlg", (1, 1, 1), "bt2020"), ("pq", (1, 1, 1), "bt2020"), ("pq", (1, 12, 1), "p3"),
     ("hlg", (1, 1, 18), "bt709"), ("ACEScct", (9, 9, 1), "ap1")],
)  # fmt: skip
def test_the_gamut_that_goes_with_a_named_curve(tmp_path, transfer, tags, gamut):
    path = encode(tmp_path / "a.mp4", [screen_frame(0)], tags=tags)
    encoding = probe(path, Settings(input_transfer=transfer)).encoding
    assert (encoding.gamut, encoding.primaries_tag) == (
        gamut,
        {"bt2020": 9, "p3": 12, "bt709": 1}.get(gamut, 2),
    )


def test_full_range_can_be_declared_for_prores(tmp_path):
    grey = [np.full((32, 32), code, np.uint16) for code in (420, 512, 512)]  # 18% in S-Log3
    path = encode_codes(tmp_path / "a.mov", grey, "yuv422p10le", "prores_ks", {"profile": "3"}, (2, 2, 2))
    clip = probe(path, Settings(input_transfer="slog3", input_range="full"))
    assert to_linear(read_first(path, clip).rgb, clip.encoding) == pytest.approx(0.18, abs=0.002)


@pytest.mark.parametrize(
    "name", ["ACEScg", "ACES2065-1", "ACEScct", "S-Log3 S-Gamut3", "Log3G10 REDWideGamutRGB", "Apple Log 2"]
)
def test_a_colour_spaces_table_and_matrix_give_what_opencolorio_does(name):
    codes = np.random.default_rng(0).uniform(0, 1, (500, 3)).astype(np.float32)
    transfer, gamut = split_space(name)
    light = codes if transfer == "linear" else to_linear(codes[None], Encoding(transfer))[0]
    expected = to_linear_rec709(name, codes)
    error = abs(light @ gamut_matrix(gamut, "bt709").T - expected).max(1)
    assert (error < 1e-3 * abs(expected).max(1)).all()


def test_a_colour_space_comes_from_the_config_that_the_environment_names(tmp_path, monkeypatch):
    config = ocio.Config.CreateFromFile("ocio://cg-config-latest")
    config.addColorSpace(
        ocio.ColorSpace(name="Show plates", toReference=ocio.LogTransform(2, ocio.TRANSFORM_DIR_INVERSE))
    )
    config.serialize(str(tmp_path / "config.ocio"))
    monkeypatch.setenv("OCIO", str(tmp_path / "config.ocio"))
    assert split_space(Settings(input_transfer="show plates").input_transfer) == ("Show plates", "ap0")
    assert light(0.5, "Show plates") == pytest.approx(2**0.5, rel=1e-4)
    assert split_space("V-Log V-Gamut")[1] == "v-gamut"
    monkeypatch.setenv("OCIO", str(tmp_path / "missing.ocio"))
    with pytest.raises(InputError, match="OCIO is not a config"):
        Settings(input_transfer="ACEScg")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Raw", "not a colour space of light"),
        ("ADX10", "more than a curve"),
        ("Rec.2100-PQ - Display", "hlg or pq"),
    ],
)
def test_a_colour_space_that_is_no_curve_and_matrix_fails(name, message):
    with pytest.raises(InputError, match=message):
        split_space(name)


@pytest.mark.parametrize("gamut", ["bt709", "p3", "ap0", "ap1", "awg3", "s-gamut3.cine"])
def test_a_gamut_is_known_by_its_chromaticities(gamut):
    assert gamut_with(np.float32(chromaticities(gamut))) == gamut
