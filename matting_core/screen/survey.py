"""Whether footage has screens, from a few of its frames."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

import numpy as np

from matting_core.errors import InputError
from matting_core.media.clip import Clip
from matting_core.media.color import view
from matting_core.media.read import Footage, read
from matting_core.media.yuv import Frame
from matting_core.models.networks import Networks
from matting_core.ops.device import pick_device
from matting_core.screen.detection import is_blank
from matting_core.screen.segment import segment, thumbnail
from matting_core.screen.setups import Setup, find_setups, is_in_view, nearest_setups
from matting_core.settings import Settings, parse_color

MAX_SAMPLES = 600
_DENSE_SAMPLES = 24


def survey(source: Footage, clip: Clip, settings: Settings) -> list[Setup]:
    """The screens of the whole clip, whatever frames are rendered, so that a preview matches the render.

    There are none if part of the clip has no screen, unless the settings insist on one.
    """
    for indices in _samplings(clip):
        setups, share = screens_in(sample_frames(source, clip, indices), settings)
        if setups and (share == 1 or insists_on_screen(settings)):
            return setups
        if share < 1 and not insists_on_screen(settings):
            return []
    if not insists_on_screen(settings):
        return []
    raise InputError(
        f"no screen found in {clip.name}: name its colour with --screen-color, or try --mode subject"
        if settings.screen_color is None
        else f"no screen of the colour {settings.screen_color} found in {clip.name}"
    )


def insists_on_screen(settings: Settings) -> bool:
    return settings.mode in ("screen", "key") or settings.screen_color is not None


def screens_in(samples: Iterable[tuple[int, Frame]], settings: Settings) -> tuple[list[Setup], float]:
    """The set-ups among (index, frame) samples, and the share of those that are not blank that show one."""
    networks = Networks(pick_device(settings.device), settings.weights)
    segmented = [(index, segment(networks, thumbnail(frame))) for index, frame in samples]
    given = parse_color(settings.screen_color) if settings.screen_color else None
    setups = find_setups(segmented, given, insists_on_screen(settings))
    # A subject can hide too much of a screen for it to be found, and still leave it to be recognised.
    shown = [
        any(is_in_view(setup, seen) for setup in nearest_setups(index, setups))
        for index, seen in segmented
        if not is_blank(seen.picture)
    ]
    return setups, float(np.mean(shown or [True]))


def sample_frames(source: Footage, clip: Clip, indices: Sequence[int]) -> Iterator[tuple[int, Frame]]:
    """The display-referred frames of these rising indices. Those that follow one key frame are decoded in one
    go."""
    keys, wanted = clip.timeline.keys, set(indices)
    runs = (list(run) for _, run in groupby(indices, lambda index: np.searchsorted(keys, index, "right")))
    spans = [range(run[0], run[-1] + 1) for run in runs]
    for index, picture in zip(chain(*spans), read(source, clip, spans), strict=True):
        if index in wanted:
            yield index, view(picture.rgb, clip.encoding) if clip.deep else picture.frame


def _samplings(clip: Clip) -> Iterator[Sequence[int]]:
    """Key frames about a second apart, which cost one decoded frame each; then frames spread evenly."""
    keys = clip.timeline.keys
    spacing = max(round(clip.rate), -(-clip.frames // MAX_SAMPLES), 1)
    sparse = keys[np.unique(keys // spacing, return_index=True)[1]].tolist()
    yield sparse
    dense = np.union1d(sparse, np.linspace(0, clip.frames - 1, _DENSE_SAMPLES).astype(int)).tolist()
    if dense != sparse:
        yield dense
