"""What lies behind the subjects: a screen as badly hung and lit as real ones, and the room around it."""

import colorsys
import math

import cv2
import numpy as np

from matting_core.screen.detection import PAINTS
from matting_core.training.stages.canvas import Canvas, from_hsv, lit, mix, soften

SHARES = (0.5, 0.2, 0.25, 0.05)  # how often each of PAINTS is drawn
DIGITAL = ((0, 1, 0), (0, 1, 0), (0, 0.69, 0.25), (0.05, 0.85, 0.03), (0, 0, 1), (0, 0.28, 0.73), (1, 0, 1))


def screen_colour(canvas: Canvas) -> np.ndarray:
    low, high, palest = PAINTS[canvas.random.choice(len(PAINTS), p=SHARES)]
    value = canvas.uniform(0.18, 0.45) if canvas.chance(0.15) else canvas.uniform(0.45, 1.1)
    return from_hsv(canvas.uniform(low, high), canvas.uniform(palest, 1.1), value)


def digital_colour(canvas: Canvas) -> np.ndarray:
    colour = np.array(DIGITAL[canvas.random.integers(len(DIGITAL))], np.float32)
    return (
        colour * canvas.uniform(0.85, 1.1) + canvas.chance(0.4) * canvas.random.random(3, np.float32) * 0.12
    ).clip(0, 1)


def screen(canvas: Canvas, colour: np.ndarray, subjects: np.ndarray, photo: np.ndarray | None) -> np.ndarray:
    """A screen that fills the picture, with the shadows of the HxW alpha `subjects`. A `photo` lends it its
    light and shade, which are more varied than drawn creases."""
    hue, saturation, value = colorsys.rgb_to_hsv(*colour)
    cloth, light = canvas.flat(colour), _uneven_light(canvas)
    for side in (
        canvas.y + 0.15 * canvas.normal(1) * canvas.x - canvas.uniform(0.1, 0.8),
        canvas.slope() - 0.5,
    ):
        if canvas.chance(0.3):  # a floor, or a second sheet
            other = from_hsv(
                360 * hue + canvas.normal(20),
                saturation * math.exp(canvas.normal(0.2)),
                value * math.exp(canvas.normal(0.4) - 0.2),
            )
            cloth = mix(cloth, canvas.flat(other), (side * canvas.log_uniform(5, 300) + 0.5).clip(0, 1))
    for _ in canvas.count(0, 3):
        light += _creases(canvas)
    if canvas.chance(0.25):  # the ridges of a sheet that was folded, lit from one side
        rows = [
            np.array([(0, y), (canvas.width, y + canvas.normal(12))])
            for y in canvas.random.uniform(0, canvas.height, 9)
        ]
        columns = [
            np.array([(x, 0), (x + canvas.normal(6), canvas.height)])
            for x in canvas.random.uniform(0, canvas.width, 9)
        ]
        ridges = canvas.lines(rows + columns, canvas.log_uniform(0.5, 2.5)) * (canvas.noise(15) + 0.5).clip(
            0, 1
        )
        light += canvas.log_uniform(0.1, 0.9) * (0.6 * canvas.moved(ridges, 1.5, 1.5) - ridges)
    light += canvas.chance(0.15) * canvas.log_uniform(0.01, 0.1) * canvas.noise(canvas.log_uniform(1, 5))
    light -= _shadows(canvas, subjects)
    if photo is not None:
        shade = np.log(photo.mean(2) + 0.08)
        light += (shade - soften(shade, canvas.log_uniform(2, 60))) * canvas.log_uniform(0.05, 0.55)

    # Dim parts are lit by the screen's own bounce and so are purer, and bright parts wash out.
    purity = 1 + (1 - colour / colour.max()) * canvas.uniform(-0.25, 1)
    cloth = cloth * cv2.exp(cv2.merge([light * gain for gain in purity * canvas.tint(0.06)]))
    if canvas.chance(0.5):
        glare = 1 / (1 + np.exp(1.5 - 2 * canvas.slope() - canvas.noise(canvas.log_uniform(20, 200))))
        lamp = canvas.flat(np.minimum(1.2 * value * canvas.tint(0.1), 1))
        cloth = mix(cloth, lamp, glare * canvas.log_uniform(0.05, 0.75))
    return _with_markers(canvas, cloth, colour)


def _with_markers(canvas: Canvas, cloth: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """Perhaps with tracking markers, of any colour or of a shade of the screen's own `colour`."""
    if canvas.chance(0.35):
        tape = (
            canvas.paint()
            if canvas.chance(0.65)
            else np.minimum(colour * canvas.log_uniform(0.4, 1.7) + canvas.uniform(0, 0.2), 1)
        )
        cloth = mix(cloth, canvas.flat(tape), soften(_markers(canvas), canvas.log_uniform(0.2, 1.2)))
    return cloth.clip(0, 1)


def studio_screen(canvas: Canvas, colour: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """A smooth, painted screen, washed out where it is brightest."""
    light = (
        _uneven_light(canvas) * canvas.uniform(0.2, 1) - canvas.chance(0.4) * _shadows(canvas, subjects) / 2
    )
    purity = 1 + (1 - colour / colour.max()) * canvas.uniform(0, 2.5)
    paint = canvas.flat(colour) * cv2.exp(cv2.merge([light * gain for gain in purity]))
    return _with_markers(canvas, paint, colour)


def wall(canvas: Canvas, colour: np.ndarray) -> np.ndarray:
    """A plain wall or floor, perhaps with boards and rails on it."""
    picture = canvas.flat(colour)
    for _ in canvas.count(0, 4) if canvas.chance(0.5) else ():
        (left, top), (right, bottom) = (canvas.place() * 1.6 - 0.3 * canvas.size for _ in range(2))
        corners = np.array(
            [(left, top), (right, top), (right, bottom), (left, bottom)]
        ) + canvas.random.normal(0, 3, (4, 2))
        cover = (
            canvas.polygon(corners)
            if canvas.chance(0.6)
            else canvas.lines([corners], canvas.log_uniform(0.5, 4))
        )
        picture = mix(
            picture,
            canvas.flat(colour * canvas.log_uniform(0.4, 1.6) if canvas.chance(0.6) else canvas.paint()),
            cover,
        )
    return lit(picture, np.exp(_uneven_light(canvas) + canvas.chance(0.3) * _creases(canvas))).clip(0, 1)


def with_screen_light(canvas: Canvas, room: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """A room with a panel or a patch that catches the light of a screen of this colour."""
    (left, top), (right, bottom) = (canvas.place() * 1.3 - 0.15 * canvas.size for _ in range(2))
    top = top if canvas.chance(0.5) else -5
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    patch = canvas.polygon(corners + canvas.random.normal(0, canvas.log_uniform(0.3, 40), (4, 2)))
    return mix(room, wall(canvas, colour * canvas.uniform(0.3, 0.6)), patch)


def wall_colour(canvas: Canvas) -> np.ndarray:
    """One that no screen has: neutral, warm, or a pale tint."""
    hue, most = (
        (canvas.uniform(-40, 45), 1),
        (canvas.uniform(0, 360), 0.1),
        (canvas.uniform(175, 260), 0.35),
    )[canvas.random.choice(3, p=(0.4, 0.4, 0.2))]
    return from_hsv(
        hue,
        canvas.uniform(0, most),
        canvas.log_uniform(0.03, 0.3) if canvas.chance(0.25) else canvas.uniform(0.3, 1),
    )


def screen_extent(canvas: Canvas) -> np.ndarray:
    """HxW cover of a screen that ends before some of the picture's sides, along sagging lines."""
    cover = np.ones((canvas.height, canvas.width), np.float32)
    often, sag = canvas.uniform(0.25, 0.9), canvas.log_uniform(0.002, 0.04)
    for along, across, deepest in (
        (canvas.y, canvas.x, 0.7),
        (canvas.y, -canvas.x, 0.7),
        (canvas.x, -canvas.y, 0.6),
        (canvas.x, canvas.y, 0.6),
    ):
        if canvas.chance(often):
            edge = (
                1
                - canvas.uniform(0, 1) ** 1.5 * deepest
                + canvas.normal(0.08) * along
                + canvas.chance(0.3) * canvas.normal(0.2) * abs(along - canvas.normal(0.5))
            )
            cover *= ((edge - across + sag * canvas.noise(40)) * canvas.log_uniform(30, 150) + 0.5).clip(0, 1)
    return cover


def borders(canvas: Canvas) -> np.ndarray:
    """HxW cover of the picture inside a letterbox, a pillarbox, or the dark lines along a frame's sides."""
    if canvas.chance(0.6):
        left, top, right, bottom = canvas.random.uniform(-0.7, 2, 4).tolist()
    elif canvas.chance(0.5):
        left, top = right, bottom = canvas.uniform(0.03, 0.33) * canvas.width, 0
    else:
        left, top = right, bottom = 0, canvas.uniform(0.03, 0.2) * canvas.height

    def between(length: int, first: float, last: float) -> np.ndarray:
        steps = np.arange(length, dtype=np.float32)
        return np.minimum(steps + 1 - float(first), length - steps - float(last)).clip(0, 1)

    return between(canvas.height, top, bottom)[:, None] * between(canvas.width, left, right)


def _uneven_light(canvas: Canvas) -> np.ndarray:
    """HxW, as the logarithm of a gain."""
    vignette = (
        canvas.chance(0.4)
        * canvas.log_uniform(0.05, 0.8)
        * ((canvas.x - canvas.normal(0.3)) ** 2 + canvas.y**2 - 0.3)
    )
    return (
        canvas.log_uniform(0.02, 0.45) * (canvas.slope() + 0.5 * canvas.noise(130) + 0.1 * canvas.noise(35))
        - vignette
    )


def _creases(canvas: Canvas) -> np.ndarray:
    """HxW, as the logarithm of a gain: hanging folds, the grid of a folded sheet, or crumples."""
    kind = canvas.random.integers(3)
    folds = canvas.noise(canvas.log_uniform(5, 45), canvas.log_uniform(4, 40) if kind < 2 else 1.5)
    if kind == 1:
        folds = folds * canvas.noise(400, canvas.log_uniform(0.02, 0.1))
    folds = cv2.warpAffine(
        folds,
        np.array([[1, canvas.normal(0.25), 0], [0, 1, 0]]),
        (canvas.width, canvas.height),
        borderMode=cv2.BORDER_REFLECT,
    )
    sharp = folds * canvas.log_uniform(2, 25)
    crease = np.exp(-abs(sharp)) * (canvas.normal(0.8) - 0.5 + canvas.normal(1) * sharp.clip(-1, 1))
    return canvas.log_uniform(0.04, 0.6) * (
        crease * (canvas.noise(40) + 0.6).clip(0, 1.5) + canvas.uniform(0, 0.5) * folds
    )


def _shadows(canvas: Canvas, subjects: np.ndarray) -> np.ndarray:
    """HxW, as the logarithm of the light that is lost."""
    shadow = (
        canvas.chance(0.15)
        * canvas.uniform(0, 1)
        * (canvas.noise(canvas.log_uniform(12, 60)) - 0.6).clip(0, 1)
    )
    for _ in canvas.count(0, 2):
        cast = canvas.moved(
            subjects, canvas.normal(18), canvas.normal(8), canvas.chance(0.3) * canvas.normal(0.4)
        )
        shadow += soften(cast, canvas.log_uniform(0.8, 12)) * canvas.log_uniform(0.1, 1.2)
    if canvas.chance(0.35):  # where feet meet the floor
        contact = soften(canvas.moved(subjects, 0, canvas.uniform(0, 4)), canvas.log_uniform(1.5, 8))
        shadow += contact * (canvas.y + 0.2).clip(0, 1) * canvas.uniform(0.5, 3)
    return shadow


def _markers(canvas: Canvas) -> np.ndarray:
    """HxW cover of tracking markers: crosses, corners or dots, on a grid or scattered."""
    if canvas.chance(0.4):
        step = canvas.random.uniform(28, 90, 2)
        places = np.mgrid[:12, :12].reshape(2, -1).T * step + canvas.random.random(2) * step
        places = places[(places < canvas.size).all(1)]
    else:
        places = np.array([canvas.place() for _ in canvas.count(1, 7)])
    places = places + canvas.random.normal(0, canvas.log_uniform(0.1, 5), places.shape)
    reach, kind = canvas.log_uniform(1.5, 7), min(int(canvas.random.integers(5)), 3)
    strokes = (
        [[(-1, 0), (1, 0)], [(0, -1), (0, 1)]],
        [[(-1, -1), (1, 1)], [(1, -1), (-1, 1)]],
        [[(-1, 1), (0, -1), (1, 1), (-1, 1)]],
        [[(0, 0), (0.1, 0)]],
    )[kind]
    paths = [place + reach * np.array(stroke) for place in places for stroke in strokes]
    return canvas.lines(paths, reach * (canvas.uniform(0.6, 1.1) if kind == 3 else canvas.uniform(0.2, 0.5)))
