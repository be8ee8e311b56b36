"""With the real SAM 2.1, which is downloaded on first use."""

import numpy as np
import pytest

from matting_core import matte_image, matte_video
from matting_core.media.probe import probe
from matting_core.models.sam import Sam
from matting_core.pipeline.shots import find_shots
from matting_core.settings import Settings
from matting_core.tracking import propagator
from matting_core.tracking.store import Folder, read_masks
from tests import studio
from tests.outdoors import BLUE, RED, disc, film, masks, overlaps, scene

REDS = [(50 + 3 * frame, 40) for frame in range(16)]
BLUES = [(200 - 2 * frame, 104) for frame in range(16)]
RED_MASKS, BLUE_MASKS = (np.array(list(map(disc, path))) for path in (REDS, BLUES))


@pytest.fixture(scope="module")
def balls(tmp_path_factory):
    frames = (scene((RED, red), (BLUE, blue)) for red, blue in zip(REDS, BLUES, strict=True))
    return film(tmp_path_factory.mktemp("balls") / "balls.mp4", frames)


@pytest.mark.parametrize(
    "hint",
    [{"mask": RED_MASKS[0]}, {"point": {8: REDS[8]}}, {"box": {15: (123, 68, 67, 12)}}],
    ids=lambda hint: next(iter(hint)),
)
def test_one_hint_on_any_frame_mattes_the_whole_shot(balls, hint):
    assert overlaps(masks(balls, **hint), RED_MASKS).min() > 0.9


@pytest.mark.parametrize(("quality", "anchors"), [("fast", range(1, 2)), ("best", range(2, 9))])
def test_best_has_an_anchor_at_least_every_four_frames_and_fast_fewer(
    tmp_path, monkeypatch, quality, anchors
):
    asked, ask = [], Sam.track
    monkeypatch.setattr(Sam, "track", lambda *given: asked.append(given) or ask(*given))
    clip = film(tmp_path / "a.mp4", (scene((BLUE, centre)) for centre in BLUES[:9]))
    assert overlaps(masks(clip, mask=BLUE_MASKS[0], quality=quality), BLUE_MASKS[:9]).min() > 0.93
    assert len(asked) in anchors


def test_clicks_on_two_things_keep_both_throughout(balls):
    found = masks(balls, point={0: REDS[0], 15: BLUES[15]})
    assert overlaps(found, RED_MASKS | BLUE_MASKS).min() > 0.9


def test_a_not_point_takes_its_object_out_of_every_frame(balls):
    found = masks(balls, mask=RED_MASKS[0] | BLUE_MASKS[0], not_point={15: BLUES[15]})
    assert overlaps(found, RED_MASKS).min() > 0.88


def test_a_not_point_may_come_before_the_mask(balls):
    found = masks(balls, mask={4: RED_MASKS[4] | BLUE_MASKS[4]}, not_point=BLUES[0], frames=(0, 8))
    assert overlaps(found, RED_MASKS[:9]).min() > 0.88


def test_a_later_mask_corrects_the_frames_around_it(balls):
    found = masks(balls, mask={0: RED_MASKS[0], 14: BLUE_MASKS[14]})
    assert overlaps(found, RED_MASKS)[:7].min() > 0.9
    assert overlaps(found, BLUE_MASKS)[12:].min() > 0.9


def test_a_trimap_is_obeyed_on_its_frame_and_a_preview_matches(balls):
    trimap = np.where(RED_MASKS[5], 255, 0).astype(np.uint8)
    trimap[36:44, 60:70], trimap[:, 88:96] = 0, 128
    alphas = [matte.alpha for matte in matte_video(balls, trimap={5: trimap})]
    assert (alphas[5][trimap == 0] == 0).all() and (alphas[5][trimap == 255] == 1).all()
    assert overlaps(np.array(alphas) > 0.5, RED_MASKS).min() > 0.85
    [preview] = matte_video(balls, trimap={5: trimap}, frames=(9, 9))
    assert np.array_equal(preview.alpha, alphas[9])


def test_the_subject_is_found_again_after_a_cut_and_a_shot_without_it_is_named(tmp_path):
    first = [scene((RED, (60 + frame, 60))) for frame in range(4)]
    second = [scene((BLUE, (60, 60)), (RED, (190, 80 + frame)), seed=3) for frame in range(3)]
    third = [scene((BLUE, (120, 70)), seed=6)] * 2
    mattes = list(matte_video(film(tmp_path / "cuts.mp4", first + second + third), point=(60, 60)))
    true = [disc((60 + frame, 60)) for frame in range(4)] + [disc((190, 80 + frame)) for frame in range(3)]
    assert overlaps(np.array([matte.alpha > 0.5 for matte in mattes[:7]]), np.array(true)).min() > 0.9
    assert [bool(matte.doubt) for matte in mattes] == [False] * 7 + [True] * 2
    assert "no subject" in mattes[-1].doubt and not mattes[-1].alpha.any()


def test_propagation_goes_on_from_what_was_stored(balls, tmp_path, monkeypatch):
    monkeypatch.setattr(propagator, "BLOCK", 4)
    monkeypatch.setitem(propagator.SPACINGS, "fast", propagator.SPACINGS["fast"]._replace(longest_gap=4))
    asked, ask = [], Sam.track
    monkeypatch.setattr(Sam, "track", lambda *given: asked.append(len(given[3])) or ask(*given))

    def propagate(name, report=lambda *_: None):
        store, settings = Folder(tmp_path / name), Settings(mask=((0, RED_MASKS[0]),))
        asked.clear()
        find_shots(balls, probe(balls), settings, range(16), store, tmp_path / f"{name}-{id(report)}", report)
        return np.array(list(read_masks(store, 0, range(16))))

    def die(activity, done, total):
        if activity == "follow subjects" and done > 12:
            raise KeyboardInterrupt

    whole, anchors = propagate("whole"), len(asked)
    assert max(asked) == propagator.RECENT < anchors - 1
    with pytest.raises(KeyboardInterrupt):
        propagate("broken", die)
    assert np.array_equal(propagate("broken"), whole)
    assert 0 < len(asked) <= anchors / 2


@pytest.fixture(scope="module")
def stage():
    """A person on a screen, and a lamp on a stand."""
    frame, alpha = studio.shoot()
    frame[60:, 40:45], frame[30:62, 24:60] = (35, 35, 40), (200, 200, 210)
    return frame, alpha


@pytest.mark.parametrize(
    "hint", [{"box": (110, 50, 250, 240)}, {"not_point": (42, 46)}], ids=lambda hint: next(iter(hint))
)
def test_on_a_screen_a_hint_drops_the_stand_and_keeps_the_key(stage, hint):
    frame, _ = stage
    keyed, picked = matte_image(frame).alpha, matte_image(frame, **hint).alpha
    assert keyed[100:200, 42].min() > 0.9 and picked[:, :75].max() < 0.05
    assert np.abs(picked - keyed)[40:, 90:].max() < 0.02
    assert picked[studio.HAIR].max() > 0.5 * keyed[studio.HAIR].max() > 0.1


@pytest.mark.parametrize("hint", [{}, {"box": (110, 50, 250, 240)}], ids=["alone", "with a box"])
def test_a_not_point_takes_a_marker_beside_the_head_and_nothing_else(hint):
    frame, alpha = studio.shoot()
    frame[84:93, 110:119] = 240
    found = matte_image(frame, not_point=(114, 88), **hint).alpha
    assert found[84:93, 110:118].max() < 0.1 and found[alpha == 1].mean() > 0.99


def test_a_subject_that_vanishes_at_full_size_is_doubted(tmp_path):
    frames = [scene((RED, (60, 130)), (BLUE, (190, 60)))] * 3 + [scene((BLUE, (190, 60)))] * 2
    [*_, last] = matte_video(film(tmp_path / "a.mp4", frames), point=[(60, 125), (190, 60)])
    assert "lost or hidden" in last.doubt and overlaps(last.alpha > 0.5, disc((190, 60))) > 0.9


def test_a_not_point_beside_the_subject_changes_nothing_of_it(balls):
    alone, told = (
        masks(balls, point=REDS[0], frames=(0, 5), **more) for more in ({}, {"not_point": BLUES[0]})
    )
    assert overlaps(alone, told).min() > 0.99


def test_what_a_not_point_excluded_does_not_come_back_with_a_later_hint(balls):
    found = masks(
        balls, point=REDS[0], not_point=BLUES[0], mask={6: RED_MASKS[6] | BLUE_MASKS[6]}, frames=(4, 8)
    )
    assert overlaps(found, RED_MASKS[4:9]).min() > 0.9


def test_a_not_point_takes_one_of_the_automatic_subjects(balls):
    assert overlaps(masks(balls, not_point=BLUES[0], frames=(0, 8)), RED_MASKS[:9]).min() > 0.9
