"""Look for the objects of hinted shots in another shot."""

from collections.abc import Sequence

from matting_core.models.sam import Prompt
from matting_core.ops.masks import to_levels, to_region
from matting_core.ops.regions import SMALLEST, colour_histogram, components, corners
from matting_core.subject.attention import saliency_at
from matting_core.tracking.propagator import Propagator
from matting_core.tracking.track import Keyframe

ALIKE, CERTAIN = 0.7, 0.85  # similarities of two colour histograms


def reidentify(propagator: Propagator, key: Keyframe, frames: Sequence[int]) -> Keyframe | None:
    """The one of `frames` that shows the key's object best, and its mask there.

    Asked about another scene, SAM nearly always offers something, so the colours must agree as well.
    """
    sam, (key_frame, key_mask) = propagator.networks.sam, key
    memory = propagator.encode_memory(key_frame, key_mask)
    colours = colour_histogram(propagator.picture(key_frame), to_region(key_mask))
    best, found = ALIKE, None
    for frame in frames:
        embedding, picture = propagator.embed(frame), propagator.picture(frame)
        salient = components(saliency_at(propagator, frame) > 0.5, SMALLEST)[:4]
        boxed = [sam.predict(embedding, Prompt(corners=corners(part)))[0] for part in salient]
        for prediction in (sam.track(embedding, memory, []), *boxed):
            region = prediction.logits > 0
            similarity = colours @ colour_histogram(picture, region)
            if region.mean() > SMALLEST and similarity > best:  # a later one has to be clearly better
                best, found = similarity + 0.03, (frame, to_levels(prediction.logits))
        if best > CERTAIN:
            break
    return found
