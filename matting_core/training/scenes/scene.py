"""One example: a subject, what is around it, and what the network is told."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from matting_core.training.foregrounds import HAIR
from matting_core.training.scenes.hair import strands, wisps
from matting_core.training.scenes.hints import painted_trimap, spoilt_mask
from matting_core.training.scenes.lighting import camouflaged, in_same_light, in_shadow
from matting_core.training.scenes.recording import motion_kernel, random_grade, recorded
from matting_core.training.stages.canvas import Canvas, from_hsv, lit, soften

PHOTOGRAPHED = {2: 0.65, 4: 0.45}  # by the cell's size, the share of subjects left in their own surroundings


class Scene(NamedTuple):
    """All are float32. Pictures are in 0..1."""

    picture: np.ndarray  # HxWx3
    alpha: np.ndarray  # HxW
    hints: np.ndarray  # hxwx2 on cells: the mask and the trimap
    exact: bool  # it is a composite, so that the subject's edge is truly known


@dataclass
class SceneBuilder:
    """`pick` gives an HxWx4 uint8 photograph with its subject's alpha. `photos` are RGB backgrounds, and
    `figures` are drawn ones, as `FigureGenerator` packs them but with their channels last."""

    canvas: Canvas
    cell: int
    pick: Callable[[np.random.Generator], np.ndarray]
    photos: Sequence[np.ndarray]
    figures: Sequence[np.ndarray]

    def scene(self) -> Scene:
        canvas, other = self.canvas, None
        exact = not canvas.chance(PHOTOGRAPHED.get(self.cell, 0.25))
        if exact:
            subject, behind = self._subject(), self._background()
            if canvas.chance(0.3):
                other = self._cutout(centred=False)
                behind = _over(other, behind)
            behind = in_same_light(canvas, behind, subject)
            behind = in_shadow(canvas, self.cell, behind, subject) if canvas.chance(0.3) else behind
            subject = camouflaged(canvas, self.cell, subject, behind) if canvas.chance(0.12) else subject
        else:
            rgba, _ = self._view(self.pick(canvas.random), cv2.BORDER_REFLECT)
            behind, subject = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), _premultiplied(rgba)
            subject = self._with_hair(subject, 0.1)
        picture = _over(subject, behind)
        if not exact and canvas.chance(0.15):
            kernel = motion_kernel(canvas, self.cell, 3)
            picture, subject = cv2.filter2D(picture, -1, kernel), cv2.filter2D(subject, -1, kernel)
        picture, alpha = (
            recorded(canvas, cv2.transform(picture, random_grade(canvas))),
            cv2.extractChannel(subject, 3),
        )
        return Scene(picture, alpha, self._hints(alpha, other), exact)

    def _subject(self) -> np.ndarray:
        canvas = self.canvas
        drawn = canvas.chance(0.18)
        layer = self._figure() if drawn else self._cutout()
        layer = layer if drawn else self._with_hair(layer, 0.42)
        layer = self._with_gaps(layer) if not drawn and canvas.chance(0.35) else layer
        if canvas.chance(0.35):  # all of it moves, or one side does
            smeared = cv2.filter2D(layer, -1, motion_kernel(canvas, self.cell, 7))
            share = (3 * canvas.slope() + canvas.normal(1) + 0.7).clip(0, 1)
            layer = cv2.blendLinear(layer, smeared, 1 - share, share)
        return soften(layer, canvas.log_uniform(0.4, 0.5 + self.cell / 4)) if canvas.chance(0.4) else layer

    def _with_gaps(self, layer: np.ndarray) -> np.ndarray:
        """With narrow gaps just inside the outline, as between arm and body, which a mask mostly closes."""
        canvas, cell = self.canvas, self.cell
        depth = cv2.distanceTransform((layer[::cell, ::cell, 3] > 0.5).view(np.uint8), cv2.DIST_L2, 3)
        places, along = np.argwhere((depth > 4) & (depth < 14))[:, ::-1] * cell, np.linspace(-1, 1, 9)
        for _ in canvas.count(1, 2) if len(places) else ():
            side = cell * (canvas.log_uniform(0.7, 3.5) * (1 - along**2) + 1j * canvas.uniform(5, 18) * along)
            outline = np.r_[side, -side * canvas.uniform(0.8, 1)] * np.exp(1j * canvas.normal(0.4))
            gap = canvas.polygon(np.c_[outline.real, outline.imag] + canvas.random.choice(places))
            layer = layer * cv2.merge([1 - gap] * 4)
        return layer

    def _with_hair(self, layer: np.ndarray, chance: float) -> np.ndarray:
        canvas, scale = self.canvas, self.cell / 2
        if canvas.chance(chance):
            layer = _over(layer, wisps(canvas, layer, scale))
        return _over(strands(canvas, layer, scale), layer) if canvas.chance(chance) else layer

    def _cutout(self, centred: bool = True) -> np.ndarray:
        """The rim of a photograph's subject holds its old background, so it is cut off."""
        canvas, rgba = self.canvas, self.pick(self.canvas.random)
        alpha = cv2.erode(rgba[..., 3], cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
        rgba[..., 3] = cv2.GaussianBlur(alpha, (3, 3), 0.7)
        rgba, scale = self._view(rgba, cv2.BORDER_CONSTANT, centred)
        steepness = max(1, scale * canvas.uniform(0.7, 1.5))
        rgba[..., 3] = ((rgba[..., 3] - 0.5) * steepness + 0.5).clip(0, 1)
        return _premultiplied(rgba)

    def _figure(self) -> np.ndarray:
        canvas = self.canvas
        figure = self.figures[int(canvas.random.integers(len(self.figures)))]
        alpha, shade, dyed, tint = cv2.split(
            self._window(figure, canvas.log_uniform(0.6, 1.4) * (self.cell / 4) ** 0.7)
        )
        hair = canvas.random.choice(HAIR) if canvas.chance(0.7) else canvas.paint()
        body = self._window(self.pick(canvas.random)[..., :3], self.cell)
        colour = cv2.blendLinear(body, lit(canvas.flat(hair), 0.8 + 0.4 * tint), 1 - dyed, dyed)
        return _premultiplied(cv2.merge([lit(colour, 2 * shade).clip(0, 1), alpha]))

    def _background(self) -> np.ndarray:
        """Perhaps with creases, cracks or twigs, which are like hair but do not grow from the subject."""
        canvas, behind = self.canvas, self._surroundings()
        if not canvas.chance(0.3):
            return behind
        starts = canvas.random.random((round(canvas.log_uniform(3, 30)), 1, 2)) * canvas.size
        length = self.cell * canvas.log_uniform(1, 8)
        steps = canvas.random.normal(0, length, starts.shape) + canvas.random.normal(
            0, length / 4, (len(starts), 5, 2)
        )
        lines = canvas.lines(starts + steps.cumsum(1), self.cell * canvas.log_uniform(0.15, 0.8))
        return lit(behind, 1 + canvas.uniform(-0.8, 0.6) * soften(lines, canvas.log_uniform(0.4, 1.5)))

    def _surroundings(self) -> np.ndarray:
        canvas, scale = self.canvas, self.cell / 2
        if canvas.chance(0.12):  # a wall, or a screen
            screen = from_hsv(canvas.uniform(100, 230), canvas.uniform(0.4, 0.9), canvas.uniform(0.3, 0.9))
            wall = canvas.flat(screen if canvas.chance(0.3) else canvas.paint())
            return lit(wall, 1 + 0.1 * canvas.slope() + canvas.uniform(0, 0.1) * canvas.noise(40 * scale, 3))
        if canvas.chance(0.35):
            behind = self._window(self.pick(canvas.random)[..., :3], scale * canvas.log_uniform(0.7, 1.5))
        else:
            photo = self.photos[int(canvas.random.integers(len(self.photos)))]
            behind = self._window(photo, max(0.7, scale * canvas.log_uniform(0.4, 1.3)))
        return soften(behind, scale * canvas.log_uniform(0.4, 3)) if canvas.chance(0.4) else behind

    def _view(self, rgba: np.ndarray, border: int, centred: bool = True) -> tuple[np.ndarray, float]:
        """A float32 view of a photograph's subject, near its outline if `centred`, and the view's scale."""
        canvas = self.canvas
        scale = self.cell / 2 * canvas.log_uniform(0.65, 1.7)
        outline = np.argwhere(abs(rgba[::3, ::3, 3] - np.float32(128)) < 110)[:, ::-1] * 3
        middle = np.array(rgba.shape[1::-1]) / 2
        centre = outline[int(len(outline) * canvas.uniform(0, 1) ** 1.5)] if len(outline) else middle
        reach = canvas.size / scale / 2
        centre = centre + canvas.random.normal(0, 0.3 if centred else 0.7, 2) * reach
        slack = np.maximum(middle - 0.95 * reach, 0)
        centre = np.clip(centre, middle - slack, middle + slack) if centred else centre
        return self._warped(rgba, centre, scale, canvas.normal(7), border), scale

    def _window(self, picture: np.ndarray, scale: float) -> np.ndarray:
        centre = self.canvas.random.uniform(0.25, 0.75, 2) * picture.shape[1::-1]
        return self._warped(picture, centre, scale, self.canvas.normal(15), cv2.BORDER_REFLECT)

    def _warped(
        self, picture: np.ndarray, centre: np.ndarray, scale: float, degrees: float, border: int
    ) -> np.ndarray:
        canvas = self.canvas
        turn = cv2.getRotationMatrix2D((0, 0), degrees, scale)[:, :2] * np.array(
            [canvas.random.choice([-1, 1]), 1]
        )
        matrix = np.c_[turn, canvas.size / 2 - turn @ centre]
        warped = cv2.warpAffine(picture, matrix, (canvas.width, canvas.height), borderMode=border)
        return warped * np.float32(1 / 255)

    def _hints(self, alpha: np.ndarray, other: np.ndarray | None) -> np.ndarray:
        """A mask; a trimap in its place, as users paint; or both, where part of the picture is ruled out."""
        canvas = self.canvas
        cells = Canvas(canvas.width // self.cell, canvas.height // self.cell, canvas.random)
        size = cells.width, cells.height
        if canvas.chance(0.12):
            trimap = painted_trimap(cells, alpha)
            return cv2.merge([trimap, trimap])
        mask = spoilt_mask(cells, cv2.resize(alpha, size, interpolation=cv2.INTER_AREA))
        if other is not None and canvas.chance(0.4):
            ruled_out = spoilt_mask(
                cells, cv2.resize(other[..., 3] * (1 - alpha), size, interpolation=cv2.INTER_AREA)
            )
            return cv2.merge([mask, np.minimum(painted_trimap(cells, alpha), 0) * (ruled_out > 0.5)])
        if canvas.chance(0.1):
            return cv2.merge([mask, painted_trimap(cells, alpha) * (cells.noise(40) > 0)])
        return cv2.merge([mask, np.zeros_like(mask)])


def _premultiplied(rgba: np.ndarray) -> np.ndarray:
    alpha = cv2.extractChannel(rgba, 3)
    return rgba * cv2.merge([alpha, alpha, alpha, np.ones_like(alpha)])


def _over(layer: np.ndarray, behind: np.ndarray) -> np.ndarray:
    """`behind` is a picture or another layer."""
    channels, clear = behind.shape[2], 1 - cv2.extractChannel(layer, 3)
    return (layer if channels == 4 else cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB)) + behind * cv2.merge(
        [clear] * channels
    )
