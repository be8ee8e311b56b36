"""The visual-memory network (Tokmakov et al., ICCV 2017): appearance, motion and a convolutional GRU.

Between two anchors it gives their object's mask on every frame. With none it segments what moves.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from matting_core.models.blocks import Level, conv, normalise
from matting_core.models.mobilenet import WIDTHS, Backbone
from matting_core.ops.fill import enlarge

STATE, KEY, FINE = 32, 24, 16


class MemoryInputs(NamedTuple):
    """Each is NxTxCxHxW, for N sequences of T frames."""

    pictures: Tensor
    motion: Tensor  # at half size: each pixel's own motion towards the frames before and after
    anchors: Tensor  # both anchors' masks warped here and blended; each alone with its misfit; colour odds

    def to(self, device: torch.device) -> "MemoryInputs":
        return MemoryInputs(*(part.to(device) for part in self))


class ConvGru(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.given = conv(width, 3 * width, gain=0.7)
        self.gates, self.candidate = conv(width, 2 * width, gain=0.5), conv(width, width, gain=0.5)

    def forward(self, x: Tensor, recurrent: bool) -> Tensor:
        """NxTxCxhxw in. Out come the states of a run forwards and a run backwards, side by side."""
        given = self.given(x.flatten(0, 1)).unflatten(0, x.shape[:2])
        states = [torch.zeros_like(x[:, 0]).repeat(2, 1, 1, 1)]
        for now in torch.cat([given, given.flip(1)]).unbind(1):
            state = states[-1 if recurrent else 0].contiguous(memory_format=torch.channels_last)
            reset, update = (now[:, x.shape[2] :] + self.gates(state)).sigmoid().chunk(2, 1)
            states.append(state.lerp((now[:, : x.shape[2]] + self.candidate(reset * state)).tanh(), update))
        forwards, backwards = torch.stack(states[1:], 1).chunk(2)
        return torch.cat([forwards, backwards.flip(1)], 2)


class MemoryNetwork(nn.Module):
    layout = "memory"

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone(4).requires_grad_(False)
        self.appearance = conv(WIDTHS[2] + WIDTHS[3], STATE + KEY, 1, gain=0.7)
        self.motion = nn.Sequential(conv(6, 16, stride=2), nn.ReLU(), conv(16, STATE, stride=2, gain=0.7))
        self.anchors = conv(6 * 4 + 4, STATE, gain=0.7)
        self.context = Level((STATE, 40, 48), light=True, finest=False)
        self.gru, self.fuse = ConvGru(STATE), conv(2 * STATE, STATE)
        self.to_quarter, self.quarter = conv(STATE, 24, 1), conv(WIDTHS[1] + 6 * 4 + 2, 24, 1)
        self.to_half, self.half_size = conv(24, FINE), conv(4 * 4 + 3, FINE, 1)
        self.fine, self.head = conv(FINE, FINE), conv(FINE, 4, 1, gain=0.2)

    def forward(self, inputs: MemoryInputs, recurrent: bool = True, moving: bool = True) -> Tensor:
        """NxTxHxW logits. The GRU's memory and the motion stream can be switched off, to measure them."""
        shape = inputs.pictures.shape[:2]
        flat = (part.flatten(0, 1).contiguous(memory_format=torch.channels_last) for part in inputs)
        pictures, motion, anchors = flat
        motion = motion * moving
        _, quarter, eighth, sixteenth = map(normalise, self.backbone(pictures))
        appearance = self.appearance(torch.cat([eighth, enlarge(sixteenth, eighth)], 1))
        features, keys = appearance.split([STATE, KEY], 1)
        halved = F.avg_pool2d(anchors, 2)
        quartered = F.avg_pool2d(halved, 2)
        masks = F.avg_pool2d(quartered[:, :1], 2)
        matched = _match_anchors(keys.unflatten(0, shape), masks.unflatten(0, shape))

        x = features + self.motion(motion) + self.anchors(torch.cat([_fold(quartered), matched], 1))
        x = normalise(self.context(x))
        x = self.fuse(self.gru(x.unflatten(0, shape), recurrent).flatten(0, 1)) + x
        detail = self.quarter(torch.cat([quarter, _fold(halved), F.avg_pool2d(motion[:, 2::3], 2)], 1))
        x = (enlarge(self.to_quarter(x.relu()), quarter) + detail).relu_()
        colours = 2 * F.avg_pool2d(pictures, 2) - 1
        detail = self.half_size(torch.cat([_fold(anchors[:, [0, 1, 3, 5]]), colours], 1))
        x = (enlarge(self.to_half(x), halved) + detail).relu_()
        logits = 3 * F.pixel_shuffle(self.head(self.fine(x).relu_() + x), 2) + 3 * anchors[:, :1]
        return logits[:, 0].unflatten(0, shape)


def _fold(planes: Tensor) -> Tensor:
    return F.pixel_unshuffle(planes, 2).contiguous(memory_format=torch.channels_last)


def _match_anchors(keys: Tensor, masks: Tensor) -> Tensor:
    """For each cell, the mask at the cells that look most like it in the first and in the last frame, and its
    distance in time from each. This finds the object where flow has lost it."""
    grid = keys.shape[3:]
    keys, masks = F.normalize(keys.flatten(3), dim=2), masks.flatten(2)
    weights = {end: (20 * keys.mT @ keys[:, end, None]).softmax(3) for end in (0, -1)}
    found = [(weight @ masks[:, end, None, :, None])[..., 0] for end, weight in weights.items()]
    time = torch.linspace(0, 1, keys.shape[1], device=keys.device)[:, None].expand_as(masks)
    anchored = (masks != 0).any(2, keepdim=True)
    return torch.stack([*found, time * anchored, (1 - time) * anchored], 2).flatten(0, 1).unflatten(2, grid)
