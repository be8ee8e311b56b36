"""One training example: a stage with its subjects, graphics on digital green, or a picture with no screen."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from matting_core.screen.detection import is_screen_paint, plain_color
from matting_core.training.salient_objects import Pair, read_pair
from matting_core.training.stages import backdrops, subjects
from matting_core.training.stages.canvas import Canvas, Layer, lit, mix, soften


class Example(NamedTuple):
    picture: np.ndarray  # HxWx3; the rest are HxW. All are in 0..1
    screen: np.ndarray  # the screen's cover, whatever hides it
    alpha: np.ndarray  # of all that must be kept
    drawn: np.ndarray  # the part of that which is graphics


class StageBuilder:
    """`pairs` are photographs with masks, and `figures` the SxS uint8 alphas of drawn hair, veils and
    twigs."""

    def __init__(self, canvas: Canvas, pairs: Sequence[Pair], figures: np.ndarray) -> None:
        self.canvas, self.pairs, self.figures = canvas, pairs, figures
        self.nothing = np.zeros((canvas.height, canvas.width), np.float32)

    def example(self) -> Example:
        kinds = (
            self._filmed_screen,
            self._digital_screen,
            self._photograph,
            self._plain_wall,
            self._hidden_screen,
        )
        return self._recorded(
            kinds[self.canvas.random.choice(len(kinds), p=(0.64, 0.08, 0.21, 0.04, 0.03))]()
        )

    def _filmed_screen(self) -> Example:
        canvas, colour = self.canvas, backdrops.screen_colour(self.canvas)
        extent, room, layers = self.nothing + 1, canvas.flat(colour), []
        if canvas.chance(0.5):
            extent = backdrops.screen_extent(canvas)
            if canvas.chance(0.15):  # a cloth that just fails to reach the floor
                hem = canvas.uniform(0.75, 0.97) + canvas.normal(0.06) * canvas.x + 0.01 * canvas.noise(20)
                extent, room = (
                    (60 * (hem - canvas.y) + 0.5).clip(0, 1),
                    backdrops.wall(canvas, canvas.tint(0.06) * canvas.uniform(0.1, 0.9)),
                )
            elif canvas.chance(0.3):  # the screen goes behind a photograph's own subject
                room, own = self._whole_photograph(self._pair())
                layers = [Layer(room, cv2.erode(own, np.ones((2, 2), np.uint8)))]
            else:
                room = self._studio() if canvas.chance(0.5) else self._room()
            if not layers and canvas.chance(0.2):  # curtains and racks
                pattern = np.exp(0.6 * canvas.noise(canvas.log_uniform(4, 25), canvas.log_uniform(0.5, 8)))
                room = lit(room, pattern)
            if not layers and canvas.chance(0.25):
                room = backdrops.with_screen_light(canvas, room, colour)
            bounce = canvas.chance(0.6) * canvas.log_uniform(0.02, 0.3)
            room = (
                room * canvas.log_uniform(0.3, 1.2) * (1 + bounce * (colour - colour.mean()) / colour.max())
            )
        elif canvas.chance(0.3):  # framed as a photographer would
            layers = [self._whole_photograph(self._pair())]
            layers = [
                Layer(layers[0].colour, soften(cv2.erode(layers[0].alpha, np.ones((2, 2), np.uint8)), 0.5))
            ]
        if not layers and canvas.chance(0.97):
            layers = self._subjects()
        layers = [subjects.with_spill(canvas, layer, colour) for layer in layers]
        shaded = np.max([self.nothing, *(layer.alpha for layer in layers)], 0)
        if canvas.chance(0.25):
            screen = backdrops.studio_screen(canvas, colour, shaded)
        else:
            screen = backdrops.screen(canvas, colour, shaded, self._room() if canvas.chance(0.35) else None)
        example = _stacked(Example(mix(room, screen, extent), extent, self.nothing, self.nothing), layers)
        if canvas.chance(0.05):
            example = _stacked(example, [subjects.graphic(canvas, 3)], drawn=True)
        if canvas.chance(0.15):
            inside, bars = backdrops.borders(canvas), canvas.flat(canvas.paint() * canvas.chance(0.25))
            example = Example(mix(bars, example.picture, inside), *(plane * inside for plane in example[1:]))
        return example

    def _digital_screen(self) -> Example:
        canvas, colour = self.canvas, backdrops.digital_colour(self.canvas)
        example = Example(canvas.flat(colour), self.nothing + 1, self.nothing, self.nothing)
        if canvas.chance(0.15):  # a television or a phone that shows green
            corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * canvas.random.uniform(0.12, 0.42, 2)
            extent = canvas.polygon(
                (0.5 + corners + canvas.random.normal(0, 0.08, 2) + canvas.random.normal(0, 0.01, (4, 2)))
                * canvas.size
            )
            return example._replace(picture=mix(self._room(), example.picture, extent), screen=extent)
        if filmed := canvas.chance(0.3):
            example = _stacked(
                example, [subjects.with_spill(canvas, layer, colour / 2) for layer in self._subjects()]
            )
        return _stacked(
            example, [subjects.graphic(canvas) for _ in canvas.count(0 if filmed else 1, 2)], drawn=True
        )

    def _photograph(self) -> Example:
        """Often the greenest or bluest of a few, since those are the ones that pass for screens. Half have
        other subjects pasted in, so that pasting is no sign of a screen."""
        canvas = self.canvas
        picture, alpha = self._whole_photograph(
            max((self._pair() for _ in canvas.count(1, 4)), key=_screenlike)
        )
        picture = picture * canvas.tint(0.2) if canvas.chance(0.2) else picture
        if is_screen_paint(plain_color(picture[alpha < 0.5])):  # it is as good as a screen
            return self._filmed_screen()
        example = Example(picture, self.nothing, alpha, self.nothing)
        return _stacked(example, self._subjects()) if canvas.chance(0.5) else example

    def _plain_wall(self) -> Example:
        wall = backdrops.wall(self.canvas, backdrops.wall_colour(self.canvas))
        wall = self._room() if self.canvas.chance(0.4) else wall
        return _stacked(Example(wall, *[self.nothing] * 3), self._subjects())

    def _hidden_screen(self) -> Example:
        """Someone passes close to the lens."""
        canvas, example = self.canvas, self._filmed_screen()
        near = subjects.cutout(canvas, self._pair(), canvas.log_uniform(1.5, 5), grounded=False)
        return _stacked(example, [Layer(*(soften(part, canvas.log_uniform(0.5, 4)) for part in near))])

    def _subjects(self) -> list[Layer]:
        """From the back to the front."""
        canvas, layers = self.canvas, []
        at_desk = canvas.chance(0.12)
        for _ in canvas.count(1, 3) if canvas.chance(0.12) else ():
            layers.append(subjects.stand(canvas))
        for _ in canvas.count(1, 2) if canvas.chance(0.15) else ():
            layers.append(self._figure())
        for index in canvas.count(2, 3) if canvas.chance(0.35) else range(1):
            small = canvas.chance(0.4 if index else 0.08)
            share = canvas.log_uniform(0.07, 0.4) if small else canvas.uniform(0.5, 1.3)
            layer = subjects.cutout(canvas, self._pair(), share, grounded=not small)
            layer = layer._replace(
                colour=layer.colour * canvas.tint(0.05) * min(canvas.log_uniform(0.35, 2), 1.15)
            )
            if canvas.chance(0.2):
                layer = subjects.in_plain_clothes(canvas, layer)
            if canvas.chance(0.06):
                layer = subjects.as_glass(canvas, layer)
            elif not small and canvas.chance(0.14):
                layer = subjects.with_flying_hair(canvas, layer)
            elif not small and canvas.chance(0.35):
                layer = subjects.with_hair(canvas, layer)
            layers.append(subjects.in_motion(canvas, layer) if canvas.chance(0.15) else layer)
        if canvas.chance(0.1):
            layers.insert(0, subjects.veil(canvas))
        if canvas.chance(0.14):
            layers.append(subjects.bystander(canvas))
        if at_desk:
            layers.append(
                Layer(
                    backdrops.wall(
                        canvas, backdrops.wall_colour(canvas) if canvas.chance(0.6) else canvas.paint()
                    ),
                    subjects.desk(canvas),
                )
            )
            if canvas.chance(0.5):
                layers.append(subjects.cutout(canvas, self._pair(), canvas.uniform(0.15, 0.4), grounded=True))
        return layers

    def _figure(self) -> Layer:
        """Drawn hair, a veil, twigs or glass, in one colour with a photograph's shading."""
        canvas, alpha = self.canvas, self.figures[self.canvas.random.integers(len(self.figures))]
        shading = cv2.resize(self._pair()[..., :3], alpha.shape) * np.float32(canvas.uniform(0, 0.6))
        paint = backdrops.wall_colour(canvas) if canvas.chance(0.7) else canvas.paint()
        rgba = cv2.merge([cv2.convertScaleAbs(shading + 190 * paint), alpha])
        side = canvas.uniform(0.5, 1.3) * canvas.height
        return subjects.placed(canvas, rgba, side / len(alpha), canvas.place() * (1, 0.5) - (side / 2, 0))

    def _studio(self) -> np.ndarray:
        """A room full of things, which the screen will hide in part and so show to be behind it."""
        canvas, room = self.canvas, self._room()
        for _ in canvas.count(1, 4):
            thing = (
                subjects.stand(canvas)
                if canvas.chance(0.6)
                else subjects.cutout(canvas, self._pair(), canvas.uniform(0.2, 0.6), False)
            )
            room = mix(room, thing.colour, thing.alpha)[:: canvas.random.choice([1, -1])].copy()
        rails = canvas.lines(
            [np.array([canvas.place(), canvas.place()]) * 2 - canvas.size / 2 for _ in canvas.count(0, 25)],
            canvas.log_uniform(0.5, 3),
        )
        return mix(room, canvas.flat(canvas.paint()), rails)

    def _room(self) -> np.ndarray:
        """A wall, or a photograph with a wall in place of its subject."""
        wall = backdrops.wall(self.canvas, backdrops.wall_colour(self.canvas))
        if self.canvas.chance(0.4):
            return wall
        picture, alpha = self._whole_photograph(self._pair())
        picture = mix(picture, wall, (3 * soften(alpha, 6)).clip(0, 1))
        if self.canvas.chance(0.35):  # seen from further away
            half = cv2.resize(picture, None, fx=0.5, fy=0.5)
            picture = cv2.copyMakeBorder(half, 0, len(half), 0, half.shape[1], cv2.BORDER_REFLECT)
        if self.canvas.chance(0.55):  # indoors, little is green or blue
            picture = (
                cv2.merge([picture.mean(2) ** self.canvas.uniform(1, 2.5)] * 3)
                * self.canvas.tint(0.08)
                * np.array([1, 0.9, 0.6], np.float32) ** self.canvas.uniform(0, 1.5)
            )
        return picture

    def _whole_photograph(self, rgba: np.ndarray) -> Layer:
        canvas = self.canvas
        scale = max(canvas.size / rgba.shape[1::-1]) * canvas.uniform(1.01, 1.25)
        spare = scale * np.array(rgba.shape[1::-1]) - canvas.size - 1
        return subjects.placed(canvas, rgba, scale, -spare * canvas.random.beta(3, 3, 2))

    def _pair(self) -> np.ndarray:
        rgba = read_pair(self.pairs[int(self.canvas.random.integers(len(self.pairs)))])
        return cv2.flip(rgba, 1) if self.canvas.chance(0.5) else rgba

    def _recorded(self, example: Example) -> Example:
        """With a camera's white balance, curve, exposure, focus and noise."""
        canvas = self.canvas
        exposure = canvas.log_uniform(0.06, 0.7) if canvas.chance(0.08) else 1
        picture = example.picture * canvas.tint(0.12 if canvas.chance(0.2) else 0.02)
        picture = cv2.pow(picture.clip(1e-4, 1), canvas.log_uniform(0.8, 1.25)) * exposure
        if canvas.chance(0.4):
            picture = soften(picture, canvas.uniform(0.3, 0.8))
        if canvas.chance(0.5):
            picture += (
                canvas.random.standard_normal(picture.shape, np.float32)
                * canvas.log_uniform(0.001, 0.015)
                * exposure
            )
        return example._replace(picture=(255 * picture.clip(0, 1)).round() / 255)


def _screenlike(rgba: np.ndarray) -> float:
    """How green or blue a photograph's background is, less how rough."""
    red, green, blue, mask = cv2.split(rgba[::8, ::8].astype(np.float32))
    rough = abs(green - soften(green, 1))
    return float(((np.maximum(green, blue) - red - 3 * rough).clip(0, 60) * (mask < 128)).mean())


def _stacked(example: Example, layers: Sequence[Layer], drawn: bool = False) -> Example:
    picture, screen, alpha, graphics = example
    for layer in layers:
        picture = mix(picture, layer.colour, layer.alpha)
        alpha, graphics = (
            (1 - layer.alpha) * alpha + layer.alpha,
            (1 - layer.alpha) * graphics + drawn * layer.alpha,
        )
    return Example(picture, screen, alpha, graphics)
