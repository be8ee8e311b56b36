"""Look for the objects of hinted shots in another shot."""

from collections.abc import Sequence

from matting_core.models.sam import Prompt
from matting_core.ops.motion import shrink
from matting_core.ops.regions import SMALLEST, blobs, corners, palette
from matting_core.subject.attention import salient_in
from matting_core.tracking.propagator import Follower
from matting_core.tracking.store import to_levels
from matting_core.tracking.track import Key

ALIKE, CERTAIN = 0.7, 0.85  # likenesses of two palettes


def find_again(follower: Follower, key: Key, frames: Sequence[int]) -> Key | None:
    """The one of `frames` that shows the key's object best, and its mask there.

    Asked about another scene, SAM nearly always offers something, so the colours must agree as well.
    """
    sam, (key_frame, key_mask) = follower.networks.sam, key
    memory, colours = (
        follower.remember(key_frame, key_mask),
        palette(shrink(follower.proxies[key_frame]), key_mask >= 128),
    )
    best, found = ALIKE, None
    for frame in frames:
        sight, picture = follower.see(frame), shrink(follower.proxies[frame])
        prompts = [
            Prompt(corners=corners(blob)) for blob in blobs(salient_in(follower, frame) > 0.5, SMALLEST)[:4]
        ]
        for guess in (
            sam.follow(sight, memory, []),
            *(sam.outline(sight, prompt)[0] for prompt in prompts),
        ):
            region = guess.logits > 0
            if region.mean() > SMALLEST and (likeness := colours @ palette(picture, region)) > best:
                best, found = likeness + 0.03, (frame, to_levels(guess.logits))  # of equals, the earlier
        if best > CERTAIN:
            break
    return found
