import cv2
import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from matting_core.matte.engine import MattingEngine
from matting_core.matte.natural_matter import MaskedFrame
from matting_core.matte.trimap import predict_trimap
from matting_core.models.networks import Networks
from matting_core.models.tiramisu import ARCHITECTURES, Tiramisu, TrimapNetwork
from matting_core.models.visual_memory import ConvGru, MemoryNetwork
from matting_core.ops.dis_flow import FlowSequence
from matting_core.ops.masks import to_mask_size
from matting_core.tracking.interpolation import segment
from tests import studio
from tests.outdoors import BLUE, RED, disc, overlaps, scene

NETWORKS = Networks(torch.device("cpu"))


@pytest.mark.parametrize(("name", "millions"), [("56", 1.5), ("67", 3.5), ("103", 9.4)])
def test_the_builder_gives_the_papers_networks(name, millions):
    network = Tiramisu(ARCHITECTURES[f"FC-DenseNet{name}"], 3, 11)
    convolutions = [m for m in network.modules() if isinstance(m, torch.nn.Conv2d | torch.nn.ConvTranspose2d)]
    assert len(convolutions) == int(name)
    count = sum(tensor.numel() for tensor in network.state_dict().values()) / 1e6
    assert count == pytest.approx(millions, abs=0.11 if name == "56" else 0.05)


def test_the_gru_follows_the_papers_equations():
    torch.manual_seed(0)
    gru, x = ConvGru(4), torch.randn(1, 3, 4, 5, 6)

    def run(frames):
        state = torch.zeros(1, 4, 5, 6)
        for frame in frames:
            for_candidate, for_reset, for_update = gru.given(frame).chunk(3, 1)
            reset, update = (torch.cat([for_reset, for_update], 1) + gru.gates(state)).sigmoid().chunk(2, 1)
            state = (1 - update) * state + update * (for_candidate + gru.candidate(reset * state)).tanh()
        return state

    frames = x.unbind(1)
    assert torch.allclose(gru(x, True)[:, 1], torch.cat([run(frames[:2]), run(frames[:0:-1])], 1), atol=1e-5)


def test_the_memory_network_fills_in_behind_a_post():
    path = [(70 + 12 * frame, 70) for frame in range(9)]
    frames, true = np.array([scene((RED, at)) for at in path]), np.array(list(map(disc, path)))
    frames[:, :, 110:124], true[:, :, 110:124] = (40, 90, 50), False
    found = segment(
        NETWORKS.get(MemoryNetwork), FlowSequence(*frames), (np.float32(true[0]), np.float32(true[-1]))
    )
    assert overlaps(found > 0, true).min() > 0.85


def test_with_no_anchors_it_segments_what_moves_and_remembers_it_when_it_stops():
    path = [(50 + 5 * min(frame, 4), 50) for frame in range(7)]
    found = segment(
        NETWORKS.get(MemoryNetwork), FlowSequence(*(scene((RED, at), (BLUE, (190, 90))) for at in path)), None
    )
    assert overlaps(found > 0, np.array(list(map(disc, path)))).min() > 0.6


def test_the_band_is_wider_at_hair_than_at_a_hard_edge():
    alpha = np.zeros(studio.SIZE, np.float32)
    alpha[:, 100:220] = 1
    for y, length, drop in np.random.default_rng(0).integers((-20, 10, 5), (240, 30, 25), (60, 3)).tolist():
        alpha = np.maximum(
            alpha,
            cv2.line(np.zeros(studio.SIZE, np.uint8), (215, y), (215 + length, y + drop), 255, 1, cv2.LINE_AA)
            / 255,
        )
    frame = (alpha[..., None] * studio.SKIN + (1 - alpha[..., None]) * (40, 50, 70)).astype(np.uint8)
    mask = 16 * cv2.blur(np.float32(cv2.blur(alpha, (9, 9)) > 0.5), (5, 5)) - 8
    trimap = predict_trimap(Networks(torch.device("cpu")).get(TrimapNetwork), frame, mask)
    hard, soft = ((trimap[:, side] == 128).sum() / len(trimap) for side in (np.s_[:160], np.s_[160:]))
    assert 2 <= hard < soft / 1.5
    assert trimap[120, [20, 150, 300]].tolist() == [0, 255, 0]


def test_an_arm_that_is_nearly_the_colour_behind_it_stays():
    subject, frame = disc((90, 70)), scene((RED, (90, 70)))
    subject[66:74, 90:190] = True
    frame[66:74, 115:190] = frame[66:74, 115:190].mean((0, 1)) * 1.1
    matte = MattingEngine(device="cpu").natural.matte(frame, np.where(subject, 2.5, -8).astype(np.float32))
    assert matte.alpha[69:71, 130:185].min() > 240 and matte.alpha[:40, 130:].max() == 0


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(1, 70), st.sampled_from([1, 2, 37, 1000]), st.sampled_from(["u1", "f4"]), st.booleans())
@example(16, 16, "u1", False)
def test_any_shape_of_frame_gives_a_matte_of_that_shape(short, long, kind, upright):
    shape = (long, short) if upright else (short, long)
    frame = cv2.resize(scene((RED, (128, 72))), shape[::-1])
    mask = to_mask_size(cv2.resize(16 * np.float32(disc((128, 72))) - 8, shape[::-1]))
    assert len(FlowSequence(to_mask_size(frame), to_mask_size(frame)).backward) == 1
    frame = frame if kind == "u1" else np.float32(frame / 255)
    for matte in MattingEngine(device="cpu").natural.mattes([MaskedFrame(frame, mask)] * 3):
        assert matte.alpha.shape == matte.trimap().shape == shape and matte.alpha.dtype == matte.picture.dtype
        assert matte.foreground.float().isfinite().all()
