"""What furniture looks like on a plan. A symbol is in its object's own frame, in metres, facing +y."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from roomwright.catalog.categories import L_ARM, category_of
from roomwright.constraints.clearances import DOUBLE_BED
from roomwright.geometry.boxes import Array
from roomwright.geometry.polygons import points_of
from roomwright.meshes.footprints import arc, footprint, rounded_rectangle
from roomwright.schemas.scene import Item

Tone = Literal["body", "light", "dark", "line"]


class Stroke(NamedTuple):
    """An open `line`, or a closed ring filled in the object's colour or a lighter or darker one."""

    points: Array
    tone: Tone


Strokes = Iterator[Stroke]


def circle(centre: complex, radius: float) -> Array:
    return arc(centre, radius, 2 * math.pi, 32)[:-1]


def _box(left: float, back: float, right: float, front: float, tone: Tone = "body", radius: float = 0) -> Stroke:
    return Stroke(rounded_rectangle(left, back, right, front, radius), tone)


def _oval(centre: complex, x: float, y: float, tone: Tone) -> Stroke:
    unit = circle(0, 1)
    return Stroke(centre + unit.real * x + 1j * unit.imag * y, tone)


def _line(*points: complex) -> Stroke:
    return Stroke(np.array(points), "line")


def _spans(low: float, high: float, usual: float) -> Iterator[tuple[float, float]]:
    """Equal parts of a stretch, each near the usual length."""
    cuts = np.linspace(low, high, min(max(round((high - low) / usual), 1), 24) + 1).tolist()
    return pairwise(cuts)


# Each family's function takes the half width and half depth.


def _chair(x: float, y: float) -> Strokes:
    yield _box(-x, -0.8 * y, x, y, "body", 0.3 * min(x, y))
    yield _box(-x, -y, x, -0.68 * y, "dark", 0.12 * y)


def _office_chair(x: float, y: float) -> Strokes:
    yield _box(-0.8 * x, -0.75 * y, 0.8 * x, y, "body", 0.45 * min(x, y))
    for side in (-1, 1):
        yield _box(side * 0.78 * x, -0.45 * y, side * x, 0.5 * y, "dark", 0.1 * x)
    yield _box(-0.75 * x, -y, 0.75 * x, -0.66 * y, "dark", 0.17 * y)


def _sofa(x: float, y: float, seat: float = 0.68) -> Strokes:
    arm, back = min(0.16, 0.3 * x), min(0.22, 0.5 * y)
    yield _box(-x, -y, x, y, "body", 0.06)
    for left, right in _spans(arm - x, x - arm, seat):
        yield _box(left, back - y, right, y, "light", 0.04)


def _armchair(x: float, y: float) -> Strokes:
    yield from _sofa(x, y, seat=4 * x)


def _corner_sofa(x: float, y: float, run: float | None = None) -> Strokes:
    """With its long end on its right."""
    run = run or min(0.92, 1.3 * y, 0.9 * x)
    arm, back = min(0.16, 0.2 * run), min(0.22, 0.25 * run)
    corners = [(-x, -y), (x, -y), (x, y), (x - run, y), (x - run, run - y), (-x, run - y)]
    yield Stroke(points_of(corners), "body")
    for left, right in _spans(arm - x, x - run, 0.68):
        yield _box(left, back - y, right, run - y, "light", 0.04)
    yield _box(x - run, back - y, x - arm, y, "light", 0.04)


def _banquette(x: float, y: float) -> Strokes:
    yield _box(-x, -y, x, y, "body", 0.03)
    yield _box(-x, -0.5 * y, x, y, "light", 0.03)


def _cushion(x: float, y: float) -> Strokes:
    yield _box(-x, -y, x, y, "body", 0.25 * min(x, y))


def _bed(x: float, y: float) -> Strokes:
    head, edge = min(0.07, 0.1 * y), min(0.07, 0.1 * x)
    pillow = min(0.36, 0.36 * y)
    fold = head + pillow + 0.14 * y - y
    yield _box(-x, -y, x, y, "light", 0.04)
    yield _box(-x, -y, x, head - y, "dark")
    for left, right in [(-x, edge / 2), (-edge / 2, x)] if 2 * x >= DOUBLE_BED else [(-x, x)]:
        yield _box(left + edge, head + 0.05 * y - y, right - edge, head + 0.05 * y + pillow - y, "light", 0.07)
    yield _box(-x, fold, x, y, "body", 0.04)
    yield _box(-x, fold, x, fold + 0.2 * y, "light")


def _rimmed(x: float, y: float) -> Strokes:
    rim = min(0.06, 0.2 * min(x, y))
    yield _box(-x, -y, x, y)
    yield _box(rim - x, rim - y, x - rim, y - rim, "light")


def _cabinet(x: float, y: float) -> Strokes:
    face = y - min(0.04, 0.2 * y)
    yield _box(-x, -y, x, y)
    for left, right in _spans(-x, x, 0.5):
        yield _box(left, face, right, y, "light")


def _shelves(x: float, y: float) -> Strokes:
    board = min(0.025, 0.15 * min(x, y))
    yield _box(-x, -y, x, y)
    for left, right in _spans(board / 2 - x, x - board / 2, 0.9):
        yield _box(left + board / 2, board - y, right - board / 2, y, "light")


def _rail(x: float, y: float) -> Strokes:
    yield _box(-x, -y, x, y, "light")
    yield _line(-x, x)
    for left, right in _spans(-0.9 * x, 0.9 * x, 0.12):
        yield _line(complex((left + right) / 2, -0.75 * y), complex((left + right) / 2, 0.75 * y))


def _sink(x: float, y: float) -> Strokes:
    bowl = min(0.28, 0.75 * x)
    yield _box(-x, -y, x, y)
    yield _box(-bowl, -0.55 * y, bowl, 0.7 * y, "light", 0.06)
    yield _box(-0.05 * y, -0.82 * y, 0.05 * y, -0.3 * y, "dark", 0.01)


def _cooker(x: float, y: float) -> Strokes:
    yield _box(-x, -y, x, y)
    for left, right in _spans(-0.9 * x, 0.9 * x, 0.28):
        for row, share in ((-0.47, 0.3), (0.35, 0.37)):
            radius = share * min(right - left, 0.9 * y)
            yield _oval(complex((left + right) / 2, row * y), radius, radius, "dark")


def _appliance(x: float, y: float) -> Strokes:
    yield _box(-x, -y, x, y)
    yield _box(-x, 0.8 * y, x, y, "light")


def _washer(x: float, y: float) -> Strokes:
    yield from _appliance(x, y)
    yield _oval(-0.1j * y, 0.72 * min(x, y), 0.72 * min(x, y), "light")


def _toilet(x: float, y: float) -> Strokes:
    yield _box(-0.62 * x, -0.6 * y, 0.62 * x, 0, "body")
    yield _oval(0.28j * y, 0.97 * x, 0.72 * y, "body")
    yield _oval(0.32j * y, 0.66 * x, 0.5 * y, "light")
    yield _box(-x, -y, x, -0.48 * y, "body", 0.03)


def _basin(x: float, y: float) -> Strokes:
    yield _box(-x, -y, x, y, "body", 0.3 * min(x, y))
    yield _oval(0.15j * y, 0.78 * x, 0.66 * y, "light")
    yield _box(-0.06 * y, -0.82 * y, 0.06 * y, -0.3 * y, "dark", 0.01)


def _bathtub(x: float, y: float) -> Strokes:
    short = min(x, y)
    rim = 0.2 * short
    yield _box(-x, -y, x, y, "body", 0.03)
    yield _box(rim - x, rim - y, x - rim, y - rim, "light", 0.6 * short)
    yield _oval(0.6 * short - x if x > y else 1j * (0.6 * short - y), 0.07 * short, 0.07 * short, "dark")


def _shower(x: float, y: float) -> Strokes:
    yield from _rimmed(x, y)
    drain = 0.09 * min(x, y)
    yield _oval(complex(-0.6 * x, -0.6 * y), drain, drain, "dark")


def _plant(x: float, y: float) -> Strokes:
    leaf = np.array([0, 0.35 + 0.17j, 0.7 + 0.18j, 1, 0.7 - 0.18j, 0.35 - 0.17j])
    for count, reach, turn in ((9, 1.0, 0.0), (6, 0.62, 0.3)):
        for number in range(count):
            points = reach * leaf * np.exp(1j * (turn + 2 * math.pi * number / count))
            yield Stroke(points.real * x + 1j * points.imag * y, "body" if reach == 1 else "light")


def _lamp(x: float, y: float) -> Strokes:
    yield _oval(0, x, y, "body")
    yield _line(complex(-x, -y) * 0.7, complex(x, y) * 0.7)
    yield _line(complex(-x, y) * 0.7, complex(x, -y) * 0.7)
    yield _oval(0, 0.35 * x, 0.35 * y, "light")


def _screen(x: float, y: float) -> Strokes:
    yield _box(-0.35 * x, -y, 0.35 * x, y, "body", 0.03)
    yield _box(-x, -min(0.025, y), x, min(0.025, y), "dark")


def _keys(x: float, back: float, front: float) -> Strokes:
    yield _box(-0.9 * x, back, 0.9 * x, front, "light")
    for _, right in _spans(-0.9 * x, 0.9 * x, 0.07):
        yield _line(complex(right, back), complex(right, (back + 2 * front) / 3))


def _upright_piano(x: float, y: float) -> Strokes:
    yield _box(-x, -y, x, y)
    yield from _keys(x, 0.45 * y, y)


def _grand_piano(x: float, y: float) -> Strokes:
    tail, waist = arc(0.45 - 0.45j, -0.55, math.pi), arc(-0.55 - 0.4j, 0.45j, -math.pi / 2, 8)
    outline = np.concatenate([[1 + 1j, -1 + 1j], arc(-0.6 + 0.45j, -0.4, math.pi / 2, 8), waist, tail])
    yield Stroke(outline.real * x + 1j * outline.imag * y, "body")
    yield from _keys(x, 0.8 * y, y)


def _drum_kit(x: float, y: float) -> Strokes:
    unit = min(x, y)
    yield _box(-0.3 * x, -y, 0.3 * x, -0.2 * y, "dark")
    for across, along, share in ((-0.6, 0.5, 0.33), (0.5, 0.55, 0.3), (-0.28, -0.15, 0.25), (0.28, -0.15, 0.25)):
        yield _oval(complex(across * x, along * y), share * unit, share * unit, "body")
    for side in (-1, 1):
        yield _oval(complex(side * (x - 0.33 * unit), -0.5 * y), 0.33 * unit, 0.33 * unit, "light")


def _pool_table(x: float, y: float) -> Strokes:
    yield from _rimmed(x, y)
    pocket = 0.08 * min(x, y)
    for across, along in [(a, b) for a in (-1, 1) for b in (-1, 1)] + ([(0, -1), (0, 1)] if x > y else []):
        yield _oval(complex(across * (x - 1.3 * pocket), along * (y - 1.3 * pocket)), pocket, pocket, "dark")


def _fireplace(x: float, y: float) -> Strokes:
    yield _box(-x, -y, x, y)
    yield Stroke(points_of([(-0.6 * x, y), (-0.45 * x, -0.5 * y), (0.45 * x, -0.5 * y), (0.6 * x, y)]), "light")


def _radiator(x: float, y: float) -> Strokes:
    for left, right in _spans(-x, x, 0.08):
        yield _box(left, -y, right, y)


FAMILIES: dict[str, Callable[[float, float], Strokes]] = {
    family: draw
    for draw, families in {
        _chair: "chair",
        _office_chair: "office_chair",
        _sofa: "sofa",
        _armchair: "armchair",
        _corner_sofa: "corner_sofa",
        _banquette: "banquette",
        _cushion: "ottoman bench weight_bench",
        _bed: "bed bunk_bed",
        _rimmed: "crib rug dance_floor stage treadmill foosball table_tennis",
        _cabinet: "cabinet counter",
        _shelves: "shelves",
        _rail: "clothes_rack",
        _sink: "sink_unit",
        _cooker: "cooker",
        _appliance: "fridge dishwasher microwave vending_machine service_counter printer",
        _washer: "washer",
        _toilet: "toilet bidet",
        _basin: "basin",
        _bathtub: "bathtub",
        _shower: "shower wet_floor",
        _plant: "plant",
        _lamp: "lamp pendant chandelier ceiling_light wall_lamp",
        _screen: "screen",
        _upright_piano: "upright_piano",
        _grand_piano: "grand_piano",
        _drum_kit: "drum_kit",
        _pool_table: "pool_table",
        _fireplace: "fireplace",
        _radiator: "radiator",
    }.items()
    for family in families.split()
}
ROUND_ALREADY = (_plant, _lamp)


def family_of(item: Item) -> str:
    category = category_of(item.category)
    return category.family if category else "box"


@lru_cache(maxsize=1024)
def _drawn(family: str, x: float, y: float) -> list[Stroke]:
    """Details keep their usual sizes, so on an object of odd proportions they are trimmed to its box."""
    strokes = FAMILIES[family](x, y)
    return [Stroke(points.real.clip(-x, x) + 1j * points.imag.clip(-y, y), tone) for points, tone in strokes]


def symbol(item: Item) -> list[Stroke]:
    """The object from above, in the order of painting. It stays inside the object's box."""
    family, x, y = family_of(item), item.size[0] / 2, item.size[1] / 2
    if item.shape.startswith("l_") and not item.outline and family in ("sofa", "corner_sofa"):
        strokes = _corner_sofa(x, y, L_ARM * 2 * min(x, y))
        return [p._replace(points=-p.points.conj()) if item.shape == "l_left" else p for p in strokes]
    fits = item.shape == "box" or (item.shape == "round" and FAMILIES.get(family) in ROUND_ALREADY)
    if family in FAMILIES and fits and not item.outline:
        return _drawn(family, x, y)
    return [Stroke(footprint(item), "body")]
