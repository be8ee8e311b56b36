"""What a clip's frames are composited with: their backgrounds, and each shot's treatment of its subject."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field

import torch

from matting_core.composite.background import backgrounds, fill_canvas
from matting_core.composite.blur import blurred
from matting_core.composite.finish import Framing, finish_of
from matting_core.composite.layers import Background, CompositeInput, cached_backgrounds
from matting_core.composite.layout import canvas_of, place
from matting_core.composite.match import grade
from matting_core.composite.treatment import Treatment
from matting_core.matte.matte import MattedFrame
from matting_core.media.clip import Clip
from matting_core.media.color import Encoding
from matting_core.pipeline.plan import Plan
from matting_core.settings import Settings


@dataclass(frozen=True)
class Scene:
    clip: Clip
    plan: Plan
    settings: Settings
    encoding: Encoding  # of the frames that are composited
    video_encoding: Encoding
    device: torch.device
    _treatments: dict[Framing, Treatment] = field(default_factory=dict)

    def backgrounds(self, frames: range) -> Iterator[Background | None]:
        """None where the background is the frame itself, blurred."""
        settings, canvas = self.settings, canvas_of(self.clip, self.settings)
        blur = finish_of(settings).defocus
        pictures = backgrounds(settings.background, self.plan.background, canvas, frames, self.encoding, blur)
        return cached_backgrounds(pictures, self.device, self.video_encoding)

    def composite_input(
        self, number: str, matted: MattedFrame, background: Background | None
    ) -> CompositeInput:
        if background is None:
            rgb = blurred(matted.picture.cpu().numpy(), matted.matte.alpha.cpu().numpy())
            rgb = fill_canvas(rgb, self.clip, canvas_of(self.clip, self.settings))
            background = Background(rgb, self.device, self.video_encoding)
        framings = self.plan.framings or (Framing(self.plan.last),)
        framing = framings[bisect_left(framings, matted.index, key=lambda each: each.last)]
        if framing not in self._treatments:
            self._treatments[framing] = self._treatment(framing)
        return CompositeInput(number, matted, background, self._treatments[framing])

    def _treatment(self, framing: Framing) -> Treatment:
        settings, finish, light = self.settings, finish_of(self.settings), self.plan.background_tones
        return Treatment(
            place(framing.across, framing.down, self.clip, settings) if settings.laid_out else None,
            grade(framing.tones, light, finish.match, self.encoding) if framing.tones and light else None,
            finish.light_wrap,
        )
