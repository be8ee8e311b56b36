"""Drawn subjects, as yet without colour: hair and fur, hard shapes, foliage, mesh, veils and glass."""

import math
import random
from typing import NamedTuple

import torch
from torch import Tensor

from matting_core.ops.fill import fill
from matting_core.training.random_fields import RandomFields, blur
from matting_core.training.strokes import STEP, Drawing, curves, paint


class Figure(NamedTuple):
    """Each is HxW."""

    alpha: Tensor
    shade: Tensor  # 0..2, multiplies the colour
    dyed: Tensor  # 1 where the colour is that of hair or leaves, 0 where it is the body's
    tint: Tensor


class Mix(NamedTuple):
    """How often each kind of figure is drawn."""

    hair: float
    fur: float
    hard: float
    foliage: float
    mesh: float
    veil: float
    glass: float


INTRICATE = Mix(hair=8, fur=4, hard=8, foliage=3, mesh=1, veil=3, glass=0.5)
EVERYDAY = Mix(hair=5, fur=4, hard=14, foliage=0.5, mesh=0, veil=0.3, glass=0)


def log_uniform(low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


class FigureGenerator:
    """Draws figures of `size` pixels square."""

    def __init__(self, size: int, device: torch.device) -> None:
        self.size, self.device, self.rng = size, device, RandomFields(1, size, device)
        self.area = (size / 640) ** 2

    def figure(self, mix: Mix = INTRICATE) -> Tensor:
        """A random figure, packed as 4xHxW uint8."""
        kinds = [self.hair, self.fur, self.hard, self.foliage, self.mesh, self.veil, self.glass]
        alpha, shade, dyed, tint = random.choices(kinds, mix)[0]()
        alpha = alpha.clamp(0, 1)
        # Colours go on a little way past the figure, or resampling would darken its edge.
        looks, seen = torch.stack([shade / 2, dyed, tint]), alpha > 0.003
        looks = torch.where(seen, looks, fill(looks[None], seen.float()[None, None])[0])
        return (torch.cat([alpha[None], looks]).clamp(0, 1) * 255).round().to(torch.uint8)

    def hard(self) -> Figure:
        alpha = (self._body(random.random() < 0.35) + 0.5).clamp(0, 1)
        if random.random() < 0.2:  # pinholes and slits
            field = self._noise(log_uniform(4, 16)) + 0.5 * self._noise(80)
            holes = self._distance(field - random.uniform(1.3, 2.3))
            alpha = alpha * (0.5 - holes).clamp(0, 1)
        ones = torch.ones_like(alpha)
        figure = Figure(alpha, ones, 0 * ones, 0 * ones)
        thick = log_uniform(6, 60), random.randint(0, 10)
        for width, count in (thick, (log_uniform(1, 6), random.randint(-12, 16))):
            if count > 0:  # limbs and fingers, then rods and cables
                roots, angles = self._roots(alpha, count), self._rand(count) * math.tau
                points = curves(roots, angles, log_uniform(60, 350), random.choice([0, 0.5, 1]), 0, 1)
                taper = self._along(points).mul(-1).add(1).mul(12).clamp(0, 1).sqrt()
                widths = width * (0.6 + 0.4 * self._rand(count, 1)) * taper
                shades = 0.8 + 0.4 * self._rand(count, 1)
                limbs = paint(points, widths, shades, self._rand(count, 1), self.size, 0.5)
                figure = self._over(limbs, 1.05 * limbs.density, figure, dyed=float(random.random() < 0.4))
        return figure

    def hair(self) -> Figure:
        return self._coat(log_uniform(45, 320), log_uniform(0.8, 12), log_uniform(4, 80), stray=True)

    def fur(self) -> Figure:
        return self._coat(log_uniform(6, 45), log_uniform(1.5, 8), log_uniform(2, 20), random.random() < 0.5)

    def foliage(self) -> Figure:
        body, length = self._body(), log_uniform(6, 110)
        crown = torch.sigmoid(body / log_uniform(4, 30))
        width = length * random.uniform(0.08, 0.6)
        count = int(min(6000, log_uniform(0.8, 5) * float(crown.sum()) / (length * width))) + 2
        twigs = curves(self._roots(crown, 30), self._rand(30) * math.tau, log_uniform(40, 200), 0.8, 0.3, 40)
        widths = log_uniform(1, 6) * (1.1 - self._along(twigs))
        wood = paint(twigs, widths, 0.6 * self._rand(30, 1), self._rand(30, 1), self.size)
        core = (body - log_uniform(25, 300)).clamp(0, 1)
        figure = self._over(wood, wood.density, Figure(core, 0.4 + 0 * core, 1 + 0 * core, 0 * core), dyed=0)
        points = curves(self._roots(crown, count), self._rand(count) * math.tau, length, 0.4, 0, 1)
        outline = (self._along(points) * math.pi).sin().clamp(min=0) ** random.uniform(0.4, 1)
        shades = (0.5 * self._randn(count, 1)).exp() * (0.8 + 0.4 * self._along(points))
        widths = width * outline * (0.4 + 0.6 * self._rand(count, 1))
        leaves = paint(points, widths, shades, self._rand(count, 1), self.size, 0.5)
        return self._over(leaves, 1.1 * leaves.density, figure, dyed=1)

    def mesh(self) -> Figure:
        region = self._body(random.random() < 0.5)
        period = log_uniform(4, 40)
        width, wires = max(0.7, period * random.uniform(0.08, 0.45)), []
        for _ in range(random.choice([1, 2, 2, 2, 3])):
            phase = self.rng.slope()[0, 0] * self.size / 2 + log_uniform(1, 15) * self._noise(200)
            wires.append((width / 2 + 0.5 - (phase % period - period / 2).abs()).clamp(0, min(1, width)))
        if random.random() < 0.25:  # lace, wicker or a sponge
            wires = [self._distance(self._noise(period + 3) + random.uniform(-0.3, 0.8)).add(0.5).clamp(0, 1)]
        net = 1 - (1 - torch.stack(wires)).prod(0)
        frame = (log_uniform(1, 12) - region).clamp(0, 1)
        alpha = torch.maximum(net, frame) * (region + 0.5).clamp(0, 1)
        shade = 1 + 0.25 * self._noise(log_uniform(3, 30))
        return Figure(alpha, shade, 0 * alpha + random.choice([0, 1, 1]), torch.sigmoid(self._noise(90)))

    def veil(self) -> Figure:
        thickness, shade = torch.zeros(2, self.size, self.size, device=self.device)
        for _ in range(random.randint(1, 3)):
            sheet = self._body()
            folds = self.rng.noise(log_uniform(8, 60), stretch=log_uniform(4, 20))
            folds = self.rng.shift(folds, 25 * self.rng.noise(200), 25 * self.rng.noise(200))[0, 0]
            hem = random.uniform(0, 2.5) * (log_uniform(1, 5) - sheet).clamp(0, 1)
            pleats = random.uniform(0.2, 0.7) * folds + random.uniform(0, 1) * (-6 * folds.abs()).exp()
            thickness = thickness + (sheet + 0.5).clamp(0, 1) * log_uniform(0.2, 1.1) * (pleats.exp() + hem)
            shade = shade + 0.08 * folds
        weave = 1 + random.uniform(0, 0.15) * self._noise(2)
        alpha = 1 - (-thickness * weave).exp()
        return Figure(alpha, 1 + shade, 1 + 0 * shade, 0.2 * torch.sigmoid(self._noise(150)))

    def glass(self) -> Figure:
        body = self._body(random.random() < 0.4)
        rim = (log_uniform(1.5, 14) - body).clamp(0, 1) * random.choice([1, 1, 0.6])
        glints = (self._noise(log_uniform(15, 70)) - 1) * log_uniform(0.5, 6)
        glints = glints.clamp(0, random.uniform(0.3, 1))
        pane = log_uniform(0.05, 0.2) + 0.4 * (-body.clamp(min=0) / log_uniform(2, 15)).exp() + glints
        alpha = torch.maximum(rim, pane.clamp(max=1)) * (body + 0.5).clamp(0, 1)
        return Figure(alpha, 1 + 0.5 * (1 - rim), 1 - rim, 0 * rim)

    def _coat(self, length: float, plies: float, strands: float, stray: bool) -> Figure:
        """Locks of `strands` that follow a flow field, lying `plies` deep over a soft body."""
        body = self._body(small=length > 80)
        patch = torch.sigmoid(4 * self._noise(300) + random.uniform(1, 10))  # elsewhere the body is bare
        alpha = (body + 0.5).clamp(0, 1)
        alpha = alpha.lerp((2 * self._blur(alpha, log_uniform(1, 2 + length / 50)) - 1).clamp(0, 1), patch)
        figure = Figure(alpha, 1 - 0.35 * patch, patch * random.choice([1, 1, 0.3]), 0.5 + 0 * alpha)

        dy, dx = torch.gradient(self._blur(alpha, 14))
        outward = -torch.complex(dx, dy).sgn()
        parting = random.uniform(0, math.tau) + log_uniform(0.1, 1) * self._noise(180)
        flow = outward * complex(random.uniform(0.1, 1), random.choice([0, 1, 3]))
        flow = flow + log_uniform(0.2, 5) * torch.polar(torch.ones_like(dx), parting)
        near_edge = patch * alpha * ((-body.clamp(min=0) / (0.6 * length)).exp() + 0.06)
        style = (log_uniform(0.1, 1), random.choice([0, 0.15, 0.4, 0.8, 1.6]), log_uniform(15, 160))
        gauge, contrast, gloss = log_uniform(0.4, 2), log_uniform(0.06, 0.45), random.uniform(0, 0.4)

        cover = log_uniform(1.02, 1.6)  # strands that lie side by side hide more than as many that cross
        ink = min(plies * float(near_edge.sum()) / (0.35 * gauge), 3e6 * self.area * STEP)
        coats = [(length, ink / length / int(strands), int(strands), log_uniform(0.04, 0.4))]
        if stray:
            coats.append((length * log_uniform(0.7, 2) + 15, log_uniform(8, 200) * self.area, 1, 1.0))
        for reach, locks, each, scatter in coats:
            count = int(locks) + 2
            roots = self._roots(near_edge, count)
            angles = flow[roots.imag.long(), roots.real.long()].angle() + scatter * self._randn(count)
            guides = curves(roots, angles, reach, *style).repeat_interleave(each, 0)
            total, along = len(guides), self._along(guides)
            offsets = torch.complex(self._randn(total, 1), self._randn(total, 1))
            offsets = offsets * log_uniform(0.02, 0.12) * (reach + 25)
            frizz = curves(0 * guides[:, 0], self._rand(total) * math.tau, reach, 1.5, 0.5, 50)
            frizz = frizz * log_uniform(0.03, 0.3)
            points = guides + offsets * (1 - random.uniform(0, 0.95) * along) + frizz

            def by_lock(values: Tensor, each: int = each) -> Tensor:
                return values.repeat_interleave(each, 0)

            ends = (0.5 + 0.5 * by_lock(self._rand(count, 1))) * (1 - 0.6 * self._rand(total, 1) ** 2)
            widths = gauge * (0.4 + 0.6 * self._rand(total, 1))
            widths = widths * ((ends - along) * 4).clamp(0, 1) * (along * 12).clamp(max=1)
            shine = gloss * (along * reach / log_uniform(8, 50) + by_lock(2 * self._randn(count, 1))).sin()
            shades = (contrast * (self._randn(total, 1) + 0.7 * by_lock(self._randn(count, 1))) + shine).exp()
            depth = 0.5 * by_lock(self._rand(count, 1)) + 0.3 * self._rand(total, 1) + 0.2 * along
            drawn = paint(points, widths, shades, depth, self.size)
            figure = self._over(drawn, cover * (1 - (-1.25 / cover * drawn.density).exp()), figure, dyed=1)
        return figure

    def _over(self, top: Drawing, alpha: Tensor, below: Figure, dyed: float) -> Figure:
        """Lay strokes on a figure; those that lie deep among others are in shadow."""
        alpha = alpha.clamp(0, 1)
        buried = (self._blur(top.depth * alpha, 4) - top.depth).clamp(min=0)
        shade = top.shade * (-random.uniform(0, 3) * buried).exp()
        total = alpha + (1 - alpha) * below.alpha
        share = alpha / (total + 1e-6)
        dye = below.dyed + share * (dyed - below.dyed)
        return Figure(total, below.shade.lerp(shade, share), dye, below.tint.lerp(top.tint, share))

    def _body(self, angular: bool = False, small: bool = False) -> Tensor:
        """Roughly the distance in pixels to the edge of a large shape, positive inside."""
        if angular:
            boxes = []
            for _ in range(random.randint(1, 4)):
                sides = [self.rng.slope()[0] + random.uniform(0.05, 0.5) for _ in range(random.randint(3, 6))]
                shift = random.randrange(self.size), random.randrange(self.size)
                boxes.append(torch.cat(sides).amin(0).roll(shift, (0, 1)))
            return self._distance(torch.stack(boxes).amax(0))
        period = log_uniform(250 if small else 120, 500)
        field = self._noise(period) + random.uniform(0, 0.35) * self._noise(period / 3)
        field = field + log_uniform(0.002, 0.08) * self._noise(period / 12)
        field = field + log_uniform(0.001, 0.02) * self._noise(4)
        return self._distance(field - field.mean() - field.std() * (random.uniform(0, 0.7) + 0.3 * small))

    def _distance(self, field: Tensor) -> Tensor:
        return (field / (torch.hypot(*torch.gradient(field)) + 1e-6)).clamp(-300, 300)

    def _roots(self, likelihood: Tensor, count: int) -> Tensor:
        index = torch.multinomial(likelihood.flatten() + 1e-7, count, replacement=True)
        return torch.complex((index % self.size).float(), (index // self.size).float())

    def _blur(self, plane: Tensor, sigma: float) -> Tensor:
        return blur(plane[None, None], plane.new_full((1, 1, 1, 1), sigma), 8, 4)[0, 0]

    def _along(self, points: Tensor) -> Tensor:
        return torch.linspace(0, 1, points.shape[1], device=self.device).expand(points.shape)

    def _noise(self, period: float) -> Tensor:
        return self.rng.noise(period)[0, 0]

    def _rand(self, *shape: int) -> Tensor:
        return torch.rand(shape, device=self.device)

    def _randn(self, *shape: int) -> Tensor:
        return torch.randn(shape, device=self.device)
