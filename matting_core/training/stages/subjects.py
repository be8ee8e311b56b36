"""What stands before a screen: photographed subjects with drawn hair and blur, stands, desks and graphics."""

import math
import string

import cv2
import numpy as np

from matting_core.training.stages.canvas import Canvas, Layer, from_hsv, lit, mix, soften


def cutout(canvas: Canvas, rgba: np.ndarray, share: float, grounded: bool) -> Layer:
    """A photograph's masked object, scaled to about `share` of the picture's height.

    If `grounded`, a side at which the photograph cuts the object off lies outside the picture.
    """
    left, top, width, height = cv2.boundingRect((rgba[..., 3] > 127).view(np.uint8))
    scale = share * min(canvas.height / max(height, 8), 1.2 * canvas.width / max(width, 8))
    extent = scale * np.array([width, height])
    corner = canvas.size * (0.5 + canvas.random.normal(0, (0.2, 0.1 if share > 0.4 else 0.22))) - extent / 2
    if grounded:
        if top + height > len(rgba) - 3 or canvas.chance(0.3):
            corner[1] = max(corner[1], canvas.height - extent[1] * canvas.uniform(0.7, 0.98))
        if left < 3:
            corner[0] = min(corner[0], -1)
        elif left + width > rgba.shape[1] - 3:
            corner[0] = max(corner[0], canvas.width + 1 - extent[0])
    layer = rgba.copy()
    layer[..., 3] = cv2.erode(
        rgba[..., 3], np.ones((3, 3), np.uint8)
    )  # the mask's edge holds the old background
    return placed(canvas, layer, scale, corner - scale * np.array([left, top]))


def placed(canvas: Canvas, rgba: np.ndarray, scale: float, corner: np.ndarray) -> Layer:
    """An HxWx4 uint8 picture, scaled, with its top left at `corner`."""
    if scale < 0.8:
        rgba, scale = (
            cv2.resize(
                rgba, [max(2, round(scale * n)) for n in rgba.shape[1::-1]], interpolation=cv2.INTER_AREA
            ),
            1,
        )
    matrix = np.array([[scale, 0, round(corner[0])], [0, scale, round(corner[1])]], np.float32)
    *colour, alpha = cv2.split(cv2.warpAffine(rgba, matrix, (canvas.width, canvas.height)) / np.float32(255))
    return Layer(cv2.merge(colour), alpha)


def with_hair(canvas: Canvas, layer: Layer) -> Layer:
    """With loose strands or wisps growing from part of its outline."""
    outline = np.argwhere(cv2.Canny((layer.alpha * 255).astype(np.uint8), 200, 400))[:, ::-1]
    if len(outline) < 20:
        return layer
    centre, root = outline.mean(0), outline[int(len(outline) * canvas.uniform(0, 1) ** 3)]
    near = outline[np.hypot(*(outline - root).T) < canvas.log_uniform(10, 90)]
    count, length = round(canvas.log_uniform(4, 160)), canvas.log_uniform(3, 45)
    roots = near[canvas.random.integers(len(near), size=count)]
    turns = canvas.random.normal(0, canvas.log_uniform(0.08, 0.8), (count, 8)).cumsum(1) + canvas.normal(0.7)
    angles = np.arctan2(*(roots - centre).T[::-1])[:, None] + turns
    steps = np.dstack([np.cos(angles), np.sin(angles)]) * length / 8 * canvas.random.random((count, 1, 1))
    hair = soften(
        canvas.lines(roots[:, None] + steps.cumsum(1) - steps, canvas.log_uniform(0.15, 0.7)),
        canvas.uniform(0.3, 0.9),
    )
    return _before_hair(canvas, layer, hair, root)


def with_flying_hair(canvas: Canvas, layer: Layer) -> Layer:
    """With long locks that a wind or a turn of the head throws to one side. They thin out towards their ends,
    and there dark hair has the very colour of a shadow."""
    inside = np.argwhere(layer.alpha > 0.5)[:, ::-1]
    if len(inside) < 20:
        return layer
    wind, length = math.pi * canvas.chance(0.5) + canvas.normal(0.5), canvas.log_uniform(45, 140)
    upper = inside[: int(len(inside) * canvas.uniform(0.1, 0.4))]
    root = upper[np.argsort(upper[:, 0] * math.cos(wind))[int(0.85 * len(upper))]]
    clear, along = np.ones_like(layer.alpha), np.linspace(0, 1, 12)
    for _ in canvas.count(3, 14):
        bend = canvas.normal(0.7) * along + canvas.uniform(0, 0.6) * np.sin(7 * along + canvas.normal(2))
        count, fan = round(canvas.log_uniform(4, 30)), canvas.log_uniform(0.02, 0.12)
        angles = wind + canvas.normal(0.6) + bend + canvas.random.normal(0, fan, (count, 12)).cumsum(1)
        steps = np.dstack([np.cos(angles), np.sin(angles)]) * canvas.random.uniform(0.4, 1, (count, 1, 1))
        starts = root + canvas.random.normal(0, 5, 2) + canvas.random.normal(0, 2.5, (count, 1, 2))
        clear *= 1 - canvas.lines(starts + steps.cumsum(1) * length / 12, canvas.log_uniform(0.15, 0.6))
    return _before_hair(canvas, layer, soften(1 - clear, canvas.uniform(0.4, 1.1)), root)


def _before_hair(canvas: Canvas, layer: Layer, hair: np.ndarray, root: np.ndarray) -> Layer:
    """`hair` is an HxW cover. It has a hair's colour, or the layer's at `root`."""
    paint = from_hsv(canvas.uniform(15, 45), canvas.uniform(0, 0.6), canvas.log_uniform(0.03, 0.9))
    colour = layer.colour[root[1], root[0]] if canvas.chance(0.35) else paint
    return Layer(mix(canvas.flat(colour), layer.colour, layer.alpha), layer.alpha + (1 - layer.alpha) * hair)


def in_motion(canvas: Canvas, layer: Layer) -> Layer:
    """With one side of it, or all of it, smeared."""
    kernel, angle = np.zeros((21, 21), np.float32), canvas.uniform(0, math.pi)
    reach = canvas.log_uniform(1.5, 10) * np.array([math.cos(angle), math.sin(angle)])
    cv2.line(
        kernel, (10 - reach).round().astype(int).tolist(), (10 + reach).round().astype(int).tolist(), (1,)
    )
    sharp = cv2.merge([lit(layer.colour, layer.alpha), layer.alpha])
    smeared = cv2.filter2D(sharp, -1, kernel / kernel.sum())
    *colour, alpha = cv2.split(mix(sharp, smeared, (4 * canvas.slope() + canvas.normal(1)).clip(0, 1)))
    return Layer(lit(cv2.merge(colour), 1 / (alpha + 1e-4)), alpha.clip(0, 1))


def with_spill(canvas: Canvas, layer: Layer, screen: np.ndarray) -> Layer:
    """With the screen's light on it, and perhaps mirrored in glossy patches."""
    rim = 1 - soften(layer.alpha, canvas.log_uniform(0.8, 8))
    bounce = canvas.chance(0.8) * canvas.uniform(0, 0.5) * rim + canvas.chance(0.7) * canvas.log_uniform(
        0.01, 0.2
    ) * (1 + 0.6 * canvas.noise(40))
    colour = layer.colour
    if canvas.chance(0.85):  # people seldom wear the screen's colour, though photographs are full of it
        hue = screen - screen.mean()
        along, across = cv2.split(
            cv2.transform(colour, np.stack([hue, np.cross(hue, (1, 1, 1)) / 2]) / (hue @ hue + 1e-4))
        )
        colour = colour - lit(canvas.flat(hue), (along - abs(across)).clip(0, None))
    colour = colour + lit(canvas.flat(screen - screen.min()), bounce)
    if canvas.chance(0.15):
        detail = (layer.colour[..., 1] - soften(layer.colour[..., 1], 5)) * canvas.normal(5)
        gloss = (
            canvas.noise(canvas.log_uniform(12, 120), canvas.log_uniform(0.15, 3))
            + detail
            - canvas.uniform(0.2, 1.2)
        ) * canvas.log_uniform(1, 6)
        colour = mix(
            colour, canvas.flat(screen * canvas.uniform(0.3, 1)), gloss.clip(0, 1) * canvas.uniform(0.2, 0.6)
        )
    return Layer(colour, layer.alpha)


def in_plain_clothes(canvas: Canvas, layer: Layer) -> Layer:
    """With its lower part of one colour, and so as featureless as a wall."""
    shade = (layer.colour.mean(2) + 0.3) ** canvas.uniform(0, 0.5)
    below = (20 * (canvas.y + 0.1 * canvas.noise(60) - canvas.uniform(-0.2, 0.7))).clip(0, 1)
    return Layer(mix(layer.colour, lit(canvas.flat(canvas.paint()), shade), below), layer.alpha)


def as_glass(canvas: Canvas, layer: Layer) -> Layer:
    """Clear but for its rim and its highlights. Dark glass could not be told from a shadow, so there is
    none."""
    grey = layer.colour.mean(2)
    detail = abs(grey - soften(grey, canvas.log_uniform(1, 6))) * canvas.log_uniform(0.5, 5)
    rim = (1 - soften(layer.alpha, canvas.log_uniform(0.8, 5))) * canvas.uniform(0.5, 2)
    opacity = (canvas.log_uniform(0.06, 0.4) + detail + rim).clip(0, 1)
    return Layer(cv2.merge([0.5 + 0.5 * grey] * 3) * canvas.tint(0.1), layer.alpha * opacity)


def veil(canvas: Canvas) -> Layer:
    """Sheer cloth that hangs from a point, in folds and with a hem."""
    top, alpha = canvas.place() * (1, 0.5), np.zeros((canvas.height, canvas.width), np.float32)
    sheer = canvas.log_uniform(0.08, 0.5)
    for _ in canvas.count(1, 4):
        angles = np.linspace(-1, 1, 7) * canvas.uniform(0.15, 0.7) + canvas.normal(0.4)
        reach = canvas.uniform(0.4, 1) * canvas.height * np.exp(canvas.random.normal(0, 0.1, (7, 1)))
        hem = top + np.stack([np.sin(angles), np.cos(angles)], 1) * reach
        folds = canvas.lines(
            [np.array([top, end]) for end in hem if canvas.chance(0.6)] + [hem], canvas.log_uniform(0.5, 3)
        )
        layer = canvas.polygon([top, *hem]) * np.exp(0.3 * canvas.noise(canvas.log_uniform(5, 30), 5))
        alpha += (1 - alpha) * (sheer * (layer + canvas.uniform(0.3, 1.5) * soften(folds, 0.7))).clip(0, 0.9)
    paint = from_hsv(canvas.uniform(190, 410), canvas.uniform(0, 0.6), canvas.uniform(0.5, 1))
    return Layer(lit(canvas.flat(paint), np.exp(0.1 * canvas.noise(10, 3))), alpha)


def stand(canvas: Canvas) -> Layer:
    """A lamp or a camera on a tripod, with its cable."""
    (x, _), top, foot = (
        canvas.place(),
        canvas.uniform(0, 0.5) * canvas.height,
        canvas.uniform(0.75, 1.2) * canvas.height,
    )
    hub, spread = np.array([x, foot - canvas.uniform(8, 50)]), canvas.uniform(6, 25)
    legs = [
        np.array([hub, (x + spread * side, foot + canvas.normal(3))]) for side in (-1, canvas.normal(0.3), 1)
    ]
    poles = canvas.lines([np.array([(x, top), hub]), *legs], canvas.log_uniform(0.6, 3))
    head = canvas.polygon(
        (x, top)
        + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * canvas.random.uniform(3, 18, 2)
        + canvas.random.normal(0, 2, (4, 2))
    )
    return Layer(
        lit(canvas.flat(canvas.paint() * canvas.uniform(0.1, 1)), np.exp(0.4 * canvas.noise(5))),
        np.maximum(poles, head),
    )


def bystander(canvas: Canvas) -> Layer:
    """The plain back or shoulder of someone who is mostly beyond the picture's side."""
    x = (canvas.x * canvas.random.choice([-1, 1]).item() - canvas.uniform(0.9, 1.15)) / canvas.uniform(
        0.2, 0.6
    )
    y = (canvas.y - canvas.uniform(-0.3, 0.8)) / canvas.uniform(0.9, 2)
    alpha = (30 * (1 - np.hypot(x, y) + canvas.log_uniform(0.003, 0.08) * canvas.noise(35)) + 0.5).clip(0, 1)
    folds = canvas.chance(0.6) * canvas.uniform(0, 0.25) * canvas.noise(14, 3)
    return Layer(lit(canvas.flat(canvas.paint()), np.exp(folds)), alpha)


def desk(canvas: Canvas) -> np.ndarray:
    """HxW cover of a table or a counter at the foot of the picture."""
    top, half = canvas.uniform(0.25, 0.8), canvas.uniform(0.3, 1) if canvas.chance(0.6) else 5
    x, y = (
        (canvas.x - canvas.normal(0.15)) / half,
        (canvas.y - top + canvas.normal(0.02) * canvas.x) / canvas.uniform(0.15, 0.4),
    )
    inside = (
        1 - np.hypot(x, np.minimum(y - 1, 0) if canvas.chance(0.6) else y - 1)
        if canvas.chance(0.4)
        else np.minimum(y / 3, 1 - abs(x) + canvas.uniform(0, 0.3) * np.minimum(y - 1, 0))
    )
    return (80 * inside + 0.5).clip(0, 1)


def graphic(canvas: Canvas, kinds: int = 6) -> Layer:
    """A title, a banner, a shape or a puff of smoke, as an editor would draw it. The first 3 `kinds` are
    small."""
    colour, kind = (
        canvas.flat(
            canvas.paint()
            if canvas.chance(0.6)
            else from_hsv(canvas.uniform(-150, 95), canvas.uniform(0.5, 1), canvas.uniform(0.8, 1))
        ),
        canvas.random.integers(kinds),
    )
    if canvas.chance(0.3):
        colour = lit(
            colour, np.exp(0.3 * canvas.noise(canvas.log_uniform(3, 60), canvas.log_uniform(0.2, 30)))
        )
    centre, reach = canvas.place(), canvas.log_uniform(5, 70)
    if kind < 2:
        cover, size = np.zeros((2 * canvas.height, 2 * canvas.width), np.uint8), canvas.log_uniform(0.5, 3)
        words = "".join(
            canvas.random.choice(list(string.ascii_letters + "0123   "), canvas.random.integers(2, 20))
        )
        cv2.putText(
            cover,
            words,
            (int(centre[0]), int(2 * centre[1])),
            int(canvas.random.integers(5)),
            size,
            (255,),
            round(size * canvas.uniform(1, 4) + 0.5),
            cv2.LINE_AA,
        )
        return Layer(colour, cv2.resize(cover, (canvas.width, canvas.height)) / np.float32(255))
    if kind == 2:
        angles = (
            np.linspace(0, math.tau, canvas.random.choice([3, 4, 5, 10, 40, 40]), endpoint=False)
            + math.pi / 4
        )
        return Layer(
            colour,
            canvas.polygon(
                centre
                + np.stack([np.cos(angles), np.sin(angles)], 1)
                * (reach * canvas.random.choice([1, 1, 3]), reach)
            ),
        )
    if kind == 3:  # banners, curtains and frames
        sides = [
            side for side in (canvas.x, -canvas.x, canvas.y, -canvas.y, canvas.slope()) if canvas.chance(0.4)
        ] or [canvas.y]
        return Layer(
            colour,
            (
                100
                * (np.max(np.broadcast_arrays(*sides, 0 * canvas.x * canvas.y), 0) - canvas.uniform(0.3, 0.9))
            ).clip(0, 1),
        )
    billows = sum(canvas.noise(period) * period / 60 for period in (60, 25, 10, 4))
    plume = np.exp(
        -(((canvas.x - canvas.normal(0.3)) * canvas.uniform(0.7, 4)) ** 2)
        - ((canvas.y - canvas.normal(0.3)) * canvas.uniform(0.7, 4)) ** 2
    )
    return Layer(colour, (plume * (1 + 0.4 * billows) * canvas.log_uniform(0.3, 2) - 0.04).clip(0, 1))
