"""The picture of an imported scan, from which an agent can correct it.

A large plan shows the scan in its own colours, with a grid and each instance's box. Beside it are a view from above a
corner, coloured by instance, and two from the side.
"""

import colorsys
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image

from roomwright.render.drawing import BLUE, GREY, INK, PAPER, Drawing, Style, Text, View
from roomwright.render.png import PIXELS_PER_POINT, encoded, painted
from roomwright.scans.frame import Array, Mask
from roomwright.scans.rooms.boxes import Box
from roomwright.scans.rooms.classes import CEILING, CLUTTER, FLOOR
from roomwright.scans.rooms.imported import ScanPoints
from roomwright.schemas.scan import RoomScan

# In points: the plan's square, the width of the other views, the height of a side view, and the room for labels.
PLAN, ASIDE, SIDE_VIEW, MARGIN, HEADING = 520, 330, 132, 24, 16
CUT = 1.9  # from above, what is higher is left out unless it is part of a piece that stands on the floor
# The colours of heights, for a scan with no colours of its own.
HEIGHTS = {
    0.0: (232, 229, 222),
    0.08: (150, 160, 215),
    0.45: (105, 190, 215),
    0.75: (150, 205, 120),
    1.0: (240, 215, 100),
    1.4: (235, 150, 95),
    1.9: (175, 105, 130),
}
# Each camera's rows are right, up and towards the viewer.
_SWING, _DIP = math.radians(25), math.radians(45)
OBLIQUE = np.array([[1, 0, 0], [0, math.sin(_DIP), math.cos(_DIP)], [0, -math.cos(_DIP), math.sin(_DIP)]]) @ np.array(
    [[math.cos(_SWING), -math.sin(_SWING), 0], [math.sin(_SWING), math.cos(_SWING), 0], [0, 0, 1]]
)
FROM_SOUTH, FROM_EAST = np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)]), np.array([(0, 1, 0), (0, 0, 1), (1, 0, 0)])


def _colour(number: int, lightness: float = 0.58) -> tuple[int, ...]:
    """Hues a golden angle apart, so that neighbouring numbers differ most."""
    return tuple(round(255 * part) for part in colorsys.hls_to_rgb((0.58 + 0.382 * number) % 1, lightness, 0.8))


def _ink(number: int) -> str:
    return "#{:02x}{:02x}{:02x}".format(*_colour(number, 0.36))


def _by_height(heights: Array) -> Array:
    return np.column_stack(
        [np.interp(heights, list(HEIGHTS), channel) for channel in zip(*HEIGHTS.values(), strict=True)]
    )


@dataclass
class Panel:
    """One view of the region from `low` to `high`, drawn on a shared page over shared pixels."""

    page: Drawing
    pixels: NDArray[np.uint8]
    camera: Array
    corner: complex
    size: complex
    low: Array
    high: Array

    def __post_init__(self) -> None:
        seen = np.array(np.meshgrid(*zip(self.low, self.high, strict=True))).reshape(3, -1).T @ self.camera[:2].T
        room, sides = self.size - complex(1.4 * MARGIN, MARGIN + HEADING), np.ptp(seen, axis=0)
        middle = self.corner + complex(MARGIN, HEADING + 0.2 * MARGIN) + room / 2
        self.view = View(complex(*seen.min(0) + sides / 2), middle, min(room.real / sides[0], room.imag / sides[1]))
        self._tags = list[complex]()

    def at(self, points: Array) -> NDArray[np.complexfloating]:
        return np.asarray(self.view.at(points @ self.camera[:2].T @ (1, 1j)))

    def title(self, text: str) -> None:
        self.page.texts.append(Text(text, self.corner + 8 + 9j, 8.5, INK, "start"))

    def splat(self, points: Array, colours: Array, spacing: float) -> None:
        """Paints the nearest point at each pixel, darker where the surface falls away, which outlines every part."""
        if not len(points):
            return
        places, depths = self.at(points) * PIXELS_PER_POINT, points @ self.camera[2]
        dot = int(np.clip(round(spacing * self.view.scale * PIXELS_PER_POINT), 2, 16))
        rows, columns = ((part - dot / 2).astype(int).clip(0) for part in (places.imag, places.real))
        canvas = self.pixels[rows.min() : rows.max() + dot, columns.min() : columns.max() + dot]
        order, ranks = np.argsort(depths), np.full((np.ptp(rows) + dot, np.ptp(columns) + dot), -1, np.int32)
        np.maximum.at(
            ranks, ((rows - rows.min())[order], (columns - columns.min())[order]), np.arange(len(order), dtype=np.int32)
        )
        for axis in (0, 1):
            ranks = np.max([np.roll(ranks, step, axis) for step in range(dot)], axis=0)
        ranks = ranks[: canvas.shape[0], : canvas.shape[1]]
        depth, covered = np.append(depths[order], -1e3)[ranks], ranks >= 0
        drop = sum((depth - np.roll(depth, step, axis) - 0.01).clip(0, 0.12) for step in (-2, 2) for axis in (0, 1))
        canvas[covered] = colours[order[ranks[covered]]] * (1 - 1.3 * np.asarray(drop)[covered, None])

    def grid(self) -> None:
        """Lines at round metres along the view's two axes, numbered at its edges."""
        step = next(step for step in (0.25, 0.5, 1, 2, 5, 10, 20, 50, 100) if step * self.view.scale > 26)
        right, up = (int(np.abs(row).argmax()) for row in self.camera[:2])
        for axis, other, outwards in ((right, up, 8j), (up, right, -11 + 0j)):
            for metres in step * np.arange(math.ceil(self.low[axis] / step), math.floor(self.high[axis] / step) + 1):
                ends = np.array([self.low, self.low])
                ends[:, axis], ends[1, other] = metres, self.high[other]
                self.page.line(self.at(ends), Style(stroke=GREY, width=0.2 if metres % 1 else 0.35))
                self.page.texts.append(Text(f"{metres + 0:g}", complex(self.at(ends)[0]) + outwards, 7.5, GREY))

    def trace(self, shape: shapely.Geometry, style: Style) -> None:
        """Lines on the floor, as far as they lie in the region."""
        for part in shapely.get_parts(shapely.intersection(shape, shapely.box(*self.low[:2], *self.high[:2]))):
            if part.length:
                self.page.line(self.at(np.pad(shapely.get_coordinates(part), ((0, 0), (0, 1)))), style)

    def tag(self, number: int, place: Array, name: str = "") -> None:
        """The number on a piece, or as near as is free."""
        at = complex(self.at(place))
        spots = (at + 2.5 * math.sqrt(step) * np.exp(2.4j * step) for step in range(60))
        spot = next((spot for spot in spots if all(abs(spot - other) > 13 for other in self._tags)), at)
        self._tags.append(spot)
        self.page.polygon(spot + 6 * np.exp(2j * np.pi * np.arange(24) / 24), Style(PAPER, _ink(number), 1.1))
        self.page.texts.append(Text(str(number), spot, 7.5 if number < 100 else 5.5, INK, bold=True))
        if name:
            half = complex(1.75 * len(name) + 1, 3.8)
            self.page.box(spot + 10.5j - half, spot + 10.5j + half, Style(PAPER, opacity=0.75))
            self.page.texts.append(Text(name, spot + 10.5j, 6.5, INK))
            self._tags.append(spot + 9j)


def _spacing(points: Array) -> float:
    """How wide a dot must be to close the gaps between points, from how many share each 10 cm cell."""
    cells = len(np.unique(np.floor(points / 0.1).astype(np.int64) @ (2**40, 2**20, 1)))
    return float(np.clip(0.17 * np.sqrt(cells / max(len(points), 1)), 0.034, 0.08))


def _exposed(colours: NDArray[np.uint8]) -> Array:
    """A dark scan is brightened until its median is mid-grey."""
    median = float(np.median(colours[::5])) / 255 if len(colours) else 0.5
    return np.asarray(255 * (colours / 255) ** min(np.log(0.55) / np.log(np.clip(median, 0.05, 0.55)), 1))


def _plan(panel: Panel, scan: RoomScan, boxes: dict[int, Box]) -> None:
    panel.grid()
    ring = shapely.LinearRing(scan.room.outline)
    for shape in (ring, *(shapely.LinearRing(pillar.outline) for pillar in scan.room.obstacles)):
        panel.trace(shape, Style(stroke=INK, width=1.6))
    for kind, colour, listed in (("door", "#c26a00", scan.room.doors), ("window", BLUE, scan.room.windows)):
        for opening in listed:
            reach = shapely.Point(opening.center).buffer(opening.width / 2)
            panel.trace(ring.intersection(reach), Style(stroke=colour, width=3.5))
            if ((opening.center > panel.low[:2]) & (opening.center < panel.high[:2])).all():
                place = complex(panel.at(np.array([*opening.center, 0])))
                panel.page.texts.append(Text(kind, place - 6j, 7, colour, bold=True))
    categories = {found.number: found.category for found in scan.instances}
    for number, box in boxes.items():
        front = box.base[:2] + box.size[1] / 2 * np.array([-np.sin(box.yaw), np.cos(box.yaw)])
        strokes = shapely.MultiLineString([box.footprint.exterior.coords, [box.base[:2], front]])
        panel.trace(strokes, Style(stroke=PAPER, width=2.2))
        panel.trace(strokes, Style(stroke=_ink(number), width=1.1, dash=3 * int(box.low[2] > 0)))
    for number, box in boxes.items():
        panel.tag(number, box.base, categories[number].replace("_", " ") if panel.view.scale > 40 else "")


def _behind_near_walls(scan: RoomScan, arrays: ScanPoints, towards_viewer: Array) -> Mask:
    """False for the building's points that stand between the room and a viewer outside it."""
    building = np.flatnonzero((arrays.owners == 0) & ~np.isin(arrays.classes, (FLOOR, CLUTTER)))
    stepped = arrays.points[building, :2] + 0.4 * towards_viewer[:2] / np.linalg.norm(towards_viewer[:2])
    shown = np.ones(len(arrays.points), bool)
    shown[building] = shapely.contains_xy(shapely.Polygon(scan.room.outline), *stepped.T)
    return shown


def draw_scan(scan: RoomScan, arrays: ScanPoints, zoom: Sequence[float] | None = None) -> bytes:
    """A PNG of the whole scan, or of the rectangle x0, y0, x1, y1."""
    boxes = {found.number: Box.of(found) for found in scan.instances}
    corners = np.vstack([scan.room.outline, *(box.footprint.exterior.coords for box in boxes.values())])
    standing = np.vstack([corners, arrays.points[arrays.classes != FLOOR][::7, :2]])
    corners = np.vstack(
        [corners, np.percentile(standing, [1, 99], axis=0).clip(corners.min(0) - 3, corners.max(0) + 3)]
    )
    ends = np.sort(np.reshape(zoom, (2, 2)), axis=0) if zoom else (corners.min(0) - 0.15, corners.max(0) + 0.15)
    low, high = np.append(ends[0], -0.05), np.append(ends[1], min(scan.room.height, 2.5))
    boxes = {number: box for number, box in boxes.items() if ((box.base > low) & (box.base < high))[:2].all()}

    inside = np.flatnonzero(
        ((arrays.points > low - (0, 0, 0.1)) & (arrays.points < high)).all(1) & (arrays.classes != CEILING)
    )
    points, owners, classes = arrays.points[inside], arrays.owners[inside], arrays.classes[inside]
    arrays, spacing = (
        ScanPoints(points, owners, classes, None if arrays.colours is None else arrays.colours[inside]),
        _spacing(points),
    )
    own = _by_height(points[:, 2]) if arrays.colours is None else _exposed(arrays.colours)
    if arrays.colours is None:
        building = (classes != CLUTTER) & (owners == 0)
        own[building] = 0.3 * own[building] + 0.7 * np.array([205, 205, 210])
        own[classes == FLOOR] = HEIGHTS[0.0]
    palette = np.array([(190, 192, 198), *map(_colour, range(1, owners.max(initial=0) + 1))], float)
    by_instance = np.where(((owners == 0) & (classes != CLUTTER))[:, None], 238, palette[owners])
    hung = np.isin(owners, [number for number, box in boxes.items() if box.low[2] > 1.2])
    from_above = ((points[:, 2] < CUT) | (owners > 0)) & ~hung

    page = Drawing(complex(PLAN + ASIDE, PLAN))
    pixels = np.full((PIXELS_PER_POINT * PLAN, PIXELS_PER_POINT * (PLAN + ASIDE), 3), 255, np.uint8)
    plan = Panel(page, pixels, np.eye(3), 0j, complex(PLAN, PLAN), low, high)
    key = "" if arrays.colours is not None else " Blue is 0.4 m high, green 0.75, yellow 1, red 1.8."
    plan.title(f"{scan.name[:20]}: x east, y north, in metres. A stroke points to each front.{key}")
    plan.splat(points[from_above], own[from_above], spacing)
    _plan(plan, scan, boxes)

    top = PLAN - 2 * SIDE_VIEW
    oblique = Panel(
        page, pixels, OBLIQUE, complex(PLAN, 0), complex(ASIDE, top), low, np.minimum(high, (np.inf, np.inf, CUT))
    )
    oblique.title("From the south-west, by instance. Grey points are in none.")
    shown = (points[:, 2] < CUT) & _behind_near_walls(scan, arrays, OBLIQUE[2])
    oblique.splat(points[shown], by_instance[shown], spacing)
    for number, box in boxes.items():
        oblique.tag(number, np.append(box.base[:2], min(box.high[2] + 0.1, CUT)))
    for row, (camera, title) in enumerate(((FROM_SOUTH, "From the south: x, z"), (FROM_EAST, "From the east: y, z"))):
        side = Panel(page, pixels, camera, complex(PLAN, top + row * SIDE_VIEW), complex(ASIDE, SIDE_VIEW), low, high)
        side.title(title)
        shown = _behind_near_walls(scan, arrays, camera[2])
        side.splat(points[shown], (by_instance if arrays.colours is None else own)[shown], spacing)
        side.grid()
    return encoded(painted(page, (Image.fromarray(pixels), 0j)))
