"""On a screen, coarse masks choose which keyed objects stay. Their edges remain the key's."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
import torch

from matting_core.matte.matte import Matte
from matting_core.ops.levels import ramp, rounding, white
from matting_core.ops.masks import logit
from matting_core.ops.regions import components, dilated, distance_to, joined_to, share_within
from matting_core.screen.core_and_garbage import RoughMattes

SIDE = 512  # of the picture on which objects are told apart, and in whose pixels the rest is measured
SLACK = 2.5  # how far off a mask's edge may be
REACH = 20  # a keyed part that stays this near the mask is part of it, such as a finger or a curl
HAZE = 50  # and a faint one, such as stray hair, this near
WELL_INSIDE = (0.008, 0.018)  # of the diagonal: the depth in a mask at which it starts to be solid, and is
NEAR_ROOM = (0.2, 0.12)  # of the longer side: the distance at which hair starts to be near the room, and is
OUTLINE = 2.2  # logits: the segmenter's foreground includes the whole of every pixel on its outline


def keep_object(keyed: Matte, logits: np.ndarray, without_screen: Callable[[], Matte]) -> Matte:
    """The matte with only the mask's object left. Where that touches another object, the edge between them is
    taken from `without_screen()`, a matte of the object that was made from its mask."""
    alpha, inside = _reduced(keyed, logits)
    owned, apart = _ownership(alpha, inside)
    share = _enlarged(owned, keyed)
    if (touching := np.clip(4 - apart / SLACK, 0, 1)).any():
        weight = _enlarged(cv2.dilate(touching, np.ones((5, 5), np.uint8)), keyed)
        return _limited(keyed, without_screen(), weight, weight, share)
    return _scaled(keyed, share)


def drop_object(keyed: Matte, logits: np.ndarray) -> Matte:
    """The matte without the mask's object."""
    alpha, inside = _reduced(keyed, logits)
    return _scaled(keyed, 1 - _enlarged(_ownership(alpha, _with_thin_parts(inside, alpha > 0.25))[0], keyed))


def drop_room(keyed: Matte, rough: RoughMattes, without_screen: Callable[[np.ndarray], Matte]) -> Matte:
    """Where the subject reaches the room, no key tells them apart, and the screen beside it is seldom well
    lit. So it has no more alpha than `without_screen(logits)`, a matte that is made from a mask; but far
    from the room, the subject's inside and its loose hair are left to the key."""
    beside = ramp(cv2.dilate(rough.room, np.ones((5, 5), np.uint8)), 0.3, 0.6) * (rough.garbage < 1)
    if not (beside * rough.kept).max() > 0.5:
        return keyed
    mask = logit(cv2.resize(rough.kept, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)) - OUTLINE
    near = ramp(distance_to(rough.room > 0.5) / max(rough.room.shape), *NEAR_ROOM)
    weight = np.maximum(near, (1 - rough.strays) * ramp(rough.kept, 0.99, 0.9))
    return _limited(keyed, without_screen(mask), _enlarged(weight, keyed), _enlarged(beside, keyed))


def fill_core(keyed: Matte, logits: np.ndarray) -> Matte:
    """The matte with all that lies well inside the mask solid, and in its own colour where the key took
    it."""
    depth = distance_to(logits <= 0) / np.hypot(*logits.shape)
    core, top = _enlarged(ramp(depth, *WELL_INSIDE), keyed), white(keyed.alpha)
    added, half = core * (top - keyed.alpha), rounding(keyed.alpha)
    alpha = keyed.alpha + added
    colour = keyed.foreground.float().lerp(keyed.picture.float(), (added / alpha.clamp(min=1e-6))[..., None])
    return replace(
        keyed,
        alpha=(alpha + half).to(keyed.alpha.dtype),
        foreground=(colour + half).to(keyed.alpha.dtype),
    )


def _limited(
    keyed: Matte, alone: Matte, weight: torch.Tensor, unkeyed: torch.Tensor, share: torch.Tensor | None = None
) -> Matte:
    """`keyed` times `share`; but as far as `weight` says, with no more alpha than `alone` has. Where
    `unkeyed` says that no screen is behind the edge, it takes that one's colour too. All three are HxW."""
    most = (alone.alpha / (keyed.alpha + 1e-3 * white(keyed.alpha))).clamp(max=1)
    share = (torch.ones_like(most) if share is None else share).lerp(most, weight)
    own_colour = ((unkeyed < 0.5) | (share > 0.9))[..., None]
    return _scaled(replace(keyed, foreground=keyed.foreground.where(own_colour, alone.foreground)), share)


def _reduced(keyed: Matte, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size = keyed.alpha.shape[::-1]
    small = [max(1, round(length * min(1, SIDE / max(size)))) for length in size]
    alpha = cv2.resize(keyed.alpha.cpu().numpy(), small, interpolation=cv2.INTER_AREA)
    return alpha / np.float32(white(keyed.alpha)), cv2.resize(logits, small) > 0


def _enlarged(plane: np.ndarray, keyed: Matte) -> torch.Tensor:
    full = cv2.resize(plane.astype(np.float32), keyed.alpha.shape[::-1])
    return torch.from_numpy(full).to(keyed.alpha.device)


def _ownership(alpha: np.ndarray, inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two HxW maps: each pixel's share in the mask's object, in 0..1; and the sum of its distances to the
    mask and to the nearest other object, which is small where the two touch."""
    away = distance_to(inside)
    thick = cv2.erode(alpha, np.ones((2, 2), np.uint8)) > 0.7  # unlike a hair
    from_others = distance_to(joined_to((alpha > 0.4) & (away > SLACK), thick & (away > REACH)))
    share = np.clip((from_others - away) / 2 + 0.5, 0, 1) * np.clip(3 - 3 * away / HAZE, 0, 1)
    return share, from_others + away


def _with_thin_parts(mask: np.ndarray, keyed: np.ndarray) -> np.ndarray:
    """The mask with the thin keyed parts joined to it, such as a stand's legs and cables."""
    for component in components(keyed, 1e-4):
        rest = component & ~dilated(mask, 2)
        if share_within(component, mask) > 0.2 and distance_to(~rest).max() < REACH / 4:
            mask = mask | component
    return mask


def _scaled(keyed: Matte, share: torch.Tensor) -> Matte:
    """The matte with its alpha multiplied by the HxW `share`, and its grid updated to match."""
    cells = torch.nn.functional.avg_pool2d(share[None], keyed.grid.cell, ceil_mode=True)[0]
    known = keyed.grid.known.clone()
    empty, solid = known[:, : cells.shape[0], : cells.shape[1]]
    empty.masked_fill_(cells == 0, 1)
    solid.masked_fill_(cells < 1, 0)
    alpha = keyed.alpha * share + rounding(keyed.alpha)
    return replace(keyed, alpha=alpha.to(keyed.alpha.dtype), grid=keyed.grid._replace(known=known))
