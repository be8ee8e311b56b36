"""The colour limit on a block of cells that stands in the middle of a frame."""

import pytest
import torch

from matting_core.screen.despill import edge_limit, limit_axes, limit_colour

GREEN, BLUE = (0.1, 0.7, 0.2), (0.1, 0.2, 0.8)


def limited(screen, inner, rim):
    """What becomes of the block's middle, and of its rim three cells in."""
    colour, solid = torch.empty(1, 3, 100, 100), torch.zeros(1, 1, 100, 100)
    colour[:], solid[..., 20:80, 20:80] = torch.tensor(rim).view(3, 1, 1), 1
    colour[..., 25:75, 25:75] = torch.tensor(inner).view(3, 1, 1)
    axes = limit_axes(torch.tensor(screen).view(1, 3, 1, 1))
    result = limit_colour(colour, axes, *edge_limit(colour, axes, solid, 100))[0]
    return result[:, 50, 50].tolist(), result[:, 50, 22].tolist()


def test_red_hair_does_not_end_in_olive():
    inner, (red, green, _) = limited(GREEN, (0.5, 0.25, 0.12), (0.3, 0.33, 0.1))
    assert inner == pytest.approx((0.5, 0.25, 0.12)) and green < 0.85 * red


def test_flare_in_black_hair_goes():
    (red, green, blue), _ = limited(GREEN, (0.08, 0.14, 0.09), (0.08, 0.14, 0.09))
    assert green < max(red, blue) + 0.01


@pytest.mark.parametrize(
    ("screen", "own"),
    [
        (GREEN, (0.1, 0.5, 0.25)),
        (GREEN, (0.08, 0.26, 0.12)),
        (GREEN, (0.9, 0.85, 0.1)),
        (BLUE, (0.08, 0.1, 0.16)),
    ],
    ids=["green shirt", "forest green", "yellow", "dark denim"],
)
def test_a_garments_own_colour_stays(screen, own):
    assert all(part == pytest.approx(own, abs=0.005) for part in limited(screen, own, own))
