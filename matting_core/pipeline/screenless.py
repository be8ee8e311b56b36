"""The mattes of frames that show no screen, although the frames sampled around them do."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
import torch

from matting_core.matte.engine import MattingEngine
from matting_core.matte.matte import Matte
from matting_core.media.clip import Clip
from matting_core.media.color import to_depth
from matting_core.media.read import Footage
from matting_core.ops.masks import logit
from matting_core.screen.detection import is_blank
from matting_core.screen.segment import segment, thumbnail
from matting_core.screen.segmentation import Segmentation
from matting_core.screen.setups import Setup, is_in_view, setup_of
from matting_core.screen.survey import sample_frames
from matting_core.subject.shot import Shot

REACH = 2  # seconds on either side in which the screen is looked for
BLOCK = 12  # frames that are read at once
BLACK = 0.06  # no part of a faded frame is brighter
FADING = 0.5  # of the screen's usual brightness
HIDING = 0.5  # of its usual cover: with less screen than this on the nearest frame, something was covering it
SCENE = 0.2  # of the frame: with this much background, it shows a scene and not something close to the lens


@dataclass
class ScreenlessFrames:
    """The key leaves such a frame opaque. That is right only if something hides the screen."""

    source: Footage
    clip: Clip
    engine: MattingEngine
    _seen: dict[int, Segmentation] = field(default_factory=dict)

    def matte_without_screen(self, matte: Matte, index: int, shot: Shot) -> Matte:
        """The keyed `matte`, unless the screen is out of view. Then a black frame holds the last outline that
        was seen, and a cutaway has its subject matted."""
        seen = matte.segmentation
        if seen is None or is_in_view(setup_of(seen, index, shot.setups), seen):
            return matte
        black = seen.picture.max() < BLACK
        scene = (seen.foreground < 0.5).mean() > SCENE and not is_blank(seen.picture)
        if not black and not (
            scene and self.engine.screen.isolate and any(s.subject and not s.by_color for s in shot.setups)
        ):
            return matte
        setup, last = next(self._with_screen(index, shot), (None, None))
        if black:
            if setup and last and last.color and max(last.color) > FADING * max(setup.color):
                return matte
            cover = cv2.resize(last.foreground if last else 0 * seen.screen, matte.alpha.shape[::-1])
            alpha = to_depth(np.clip(3 * cover - 1, 0, 1), matte.alpha.cpu().numpy().dtype)
            return replace(matte, alpha=torch.from_numpy(alpha).to(matte.alpha.device), segmentation=None)
        if setup and last and last.screen.mean() < HIDING * setup.cover:
            return matte
        alone = self.engine.natural.matte(matte.picture.cpu().numpy(), logit(seen.foreground))
        return replace(alone, cutaway=True)

    def _with_screen(self, index: int, shot: Shot) -> Iterator[tuple[Setup, Segmentation]]:
        """The frames that show the screen, the nearest first."""
        reach = round(REACH * self.clip.rate)
        self._seen = {frame: seen for frame, seen in self._seen.items() if frame >= index - reach}
        near = range(max(0, index - reach), min(self.clip.frames, index + reach + 1))
        for frame in sorted(near, key=lambda frame: abs(frame - index))[1:]:
            if frame not in self._seen:
                block = range(frame - frame % BLOCK, min(frame - frame % BLOCK + BLOCK, self.clip.frames))
                for number, picture in sample_frames(self.source, self.clip, block):
                    self._seen[number] = segment(self.engine.networks, thumbnail(picture))
            if is_in_view(setup := setup_of(seen := self._seen[frame], frame, shot.setups), seen):
                yield setup, seen
