"""Synthetic clips: cut-out objects that move, bend, stop and get hidden, before a moving photograph."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from matting_core.training.salient_objects import Pair, read_pair

SIZE = 128
STORED = 176  # the side of a photograph in memory


def load_photos(pairs: Sequence[Pair]) -> np.ndarray:
    """NxSxSx4 uint8: photographs with their objects' masks."""
    return np.stack([cv2.resize(read_pair(p), (STORED, STORED), interpolation=cv2.INTER_AREA) for p in pairs])


@dataclass(frozen=True)
class ClipGenerator:
    """Makes one clip of `length` frames."""

    photos: np.ndarray
    length: int
    random: np.random.Generator

    def generate(self, anchored: bool) -> tuple[list[np.ndarray], np.ndarray]:
        """The frames, and the TxSxS mask of one object or, if not `anchored`, of all that moves.

        The photograph behind has a salient object of its own, so looks alone do not give the answer.
        """
        random, speed = self.random, self._log_uniform(1, 9)
        pan = speed * self._log_uniform(0.1, 1.2) * (random.random() < 0.8)
        camera = self._path(pan, 0.15, self._time(0))
        scenery = camera + self._bend(speed * self._log_uniform(0.02, 0.3), 3, self._time(0))
        frames = self._layer(scenery, self._log_uniform(0.85, 1.6), cv2.BORDER_REFLECT)[..., :3]
        mask = np.zeros_like(frames[..., :1])

        def lay(layer: np.ndarray, wanted: bool) -> None:
            colour, alpha = layer[..., :3], layer[..., 3:]
            if random.random() < 0.35:  # in the same light and colours as what lies behind it
                own = (colour[0] * alpha[0]).sum((0, 1)) / (alpha[0].sum() + 1)
                colour = colour + self._log_uniform(0.3, 0.9) * (frames[0].mean((0, 1)) - own)
            frames[...] += alpha * (colour - frames)
            mask[...] += alpha * (wanted - mask)

        if random.random() < (0.4 if anchored else 0.1):
            lay(self._moving_object(speed, scenery), not anchored)
        subject = self._moving_object(speed, scenery)
        if random.random() < 0.3:  # its shadow
            depth = self._log_uniform(0.15, 0.6)
            frames *= 1 - depth * np.roll(subject[..., 3:], random.integers(-12, 13, 2).tolist(), (1, 2))
        if random.random() < 0.4:  # a part that swings out from behind it
            lay(self._moving_object(1.5 * speed, scenery, 0.5), True)
        lay(subject, True)
        if random.random() < 0.12:
            lay(self._moving_object(speed, scenery, 0.7), not anchored)
        if random.random() < 0.3:
            lay(self._prop(scenery), False)
        exposure = np.exp(0.015 * random.normal(size=(self.length, 1, 1, 1)).cumsum(0))
        frames = frames * exposure.astype(np.float32)
        frames += self._log_uniform(0.002, 0.015) * random.standard_normal(frames.shape, np.float32)
        return list((255 * frames).clip(0, 255).astype(np.uint8)), mask[..., 0]

    def _moving_object(self, speed: float, scenery: np.ndarray, size: float = 1) -> np.ndarray:
        time = self._time(0.3)
        moves = self._path(speed * self._log_uniform(0.3, 1), 1, time)
        moves += self._bend(speed * self._log_uniform(0.15, 0.8), self.random.integers(4, 9), time)
        followed = self.random.random() < 0.4  # by the camera, so that it is the scenery that moves
        zoom = size * self._log_uniform(0.4, 1.15)
        layer = self._layer(moves if followed else moves + scenery, zoom, cv2.BORDER_CONSTANT)
        light = np.exp(self.random.normal(0, 0.012, 3) * time[:, None])
        layer[..., :3] *= light.astype(np.float32)[:, None, None]
        return layer

    def _prop(self, scenery: np.ndarray) -> np.ndarray:
        """Part of the scenery, but in front: an object, or bars."""
        moves = scenery * self.random.uniform(1, 1.3)
        layer = self._layer(moves, self._log_uniform(0.3, 0.7), cv2.BORDER_CONSTANT, 40)
        if self.random.random() < 0.5:
            layer = self._layer(scenery, 1.5, cv2.BORDER_REFLECT)
            across = (self._places() - scenery) @ np.array([1, self.random.normal(0, 0.3)], np.float32)
            period, width = self._log_uniform(25, 200), self._log_uniform(2, 14)
            from_middle = np.abs((across + self.random.uniform(0, 200)) % period - period / 2)
            layer[..., 3] = (width / 2 - from_middle).clip(0, 1)
        return layer

    def _layer(self, moves: np.ndarray, zoom: float, border: int, scatter: float = 18) -> np.ndarray:
        """TxSxSx4 in 0..1: a photograph whose points are displaced by the TxSxSx2 `moves`."""
        photo = self.photos[self.random.integers(len(self.photos))]
        photo = cv2.GaussianBlur(photo, (0, 0), 0.35 / zoom).astype(np.float32) / 255
        scale = (np.array([self.random.choice([-1, 1]), self._log_uniform(0.75, 1.33)]) / zoom).astype("f4")
        offset = self.random.normal(0, scatter, 2).astype(np.float32)
        places = (self._places() - moves - offset) * scale + STORED / 2
        tall = cv2.remap(photo, places.reshape(-1, SIZE, 2), None, cv2.INTER_LINEAR, borderMode=border)  # type: ignore[call-overload]
        return tall.reshape(-1, SIZE, SIZE, 4)

    def _time(self, pause_chance: float) -> np.ndarray:
        """Each frame's time, which is 0 in the middle of the clip and may stand still for part of it."""
        ticks = np.ones(self.length)
        if self.random.random() < pause_chance:
            ticks[self.random.integers(self.length) :][: self.length // 2] = 0
        return ticks.cumsum() - ticks.cumsum().mean()

    def _path(self, speed: float, turning: float, time: np.ndarray) -> np.ndarray:
        """Shifts along a curve, with some turn, growth and shear."""
        velocity, pull = self.random.normal(0, speed, (2, 2)) * (1, 0.6)
        shifts = time[:, None] * velocity + 0.12 * time[:, None] ** 2 * pull
        turn, growth, shear = self.random.normal(0, 0.008 * speed * turning, 3)
        strain = self._places() @ np.array([[growth + shear, turn], [-turn, growth - shear]], np.float32)
        return shifts[:, None, None].astype("f4") + time[:, None, None, None].astype("f4") * strain

    def _bend(self, speed: float, knots: int | np.integer, time: np.ndarray) -> np.ndarray:
        """Parts that swing to and fro, each in its own phase, as limbs do."""
        rate = self._log_uniform(0.15, 0.6)
        fields = self.random.normal(0, speed / rate, (knots, knots, 4)).astype(np.float32)
        first, second = np.split(cv2.resize(fields, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC), 2, 2)
        phase = (rate * time)[:, None, None, None].astype(np.float32)
        return np.sin(phase) * first + 0.7 * (np.cos(phase) - 1) * second

    def _log_uniform(self, low: float, high: float) -> float:
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))

    @staticmethod
    def _places() -> np.ndarray:
        return np.dstack(np.meshgrid(*[np.arange(SIZE, dtype=np.float32) - SIZE / 2] * 2))
