"""Where things can rest on and under a triangle mesh: its tops, seats and shelves, and the free floor beneath it.

The mesh need not be closed or consistently wound. Each height at which it has level faces is examined as a plan: the
faces support, and whatever rises through a slab of air above them blocks. Lengths are metres, in the mesh's own frame.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely

from roomwright.geometry.boxes import Array

OPEN_SKY = 1000.0  # the headroom where nothing is overhead
LEVEL, SLOPING = 0.97, 0.6  # the least |normal z| of a face that sets a level, and of one that supports
SAME_LEVEL, SAG = 0.02, 0.035  # how far faces may lie above and below a level and still be part of it
SEAM = 0.04  # a gap this narrow, as between cushions, is bridged
LEAST_SIDE, LEAST_HEADROOM = 0.08, 0.08
MOST_OVERHANG = 0.15
WHOLE = 0.85  # a top that covers this share of the footprint is taken to be all of it
MOST_GRID_LINES, MOST_RECTANGLES = 48, 8


class Rectangle(NamedTuple):
    left: float
    back: float
    right: float
    front: float

    @property
    def size(self) -> complex:
        return complex(self.right - self.left, self.front - self.back)

    @property
    def centre(self) -> complex:
        return complex(self.right + self.left, self.front + self.back) / 2

    @property
    def area(self) -> float:
        return self.size.real * self.size.imag

    def holds(self, other: "Rectangle", slack: float = 0.0) -> bool:
        margins = other.left - self.left, other.back - self.back, self.right - other.right, self.front - other.front
        return min(margins) >= -slack


class Surface(NamedTuple):
    """A level rectangle at height `z` with `headroom` of air over it. At z = 0 it is floor under the object.

    Something larger may overhang as far as `free`. With no `rectangle`, the surface is the object's whole footprint.
    """

    z: float
    headroom: float = OPEN_SKY
    rectangle: Rectangle | None = None
    free: Rectangle | None = None


def _grid_lines(edges: Array, low: float, high: float) -> Array:
    """Lines through the given edges, which make rectangles exact; evenly spaced ones if there are too many."""
    lines = np.unique(np.clip([*edges.ravel(), low, high], low, high).round(3))
    return lines if len(lines) <= MOST_GRID_LINES else np.linspace(low, high, MOST_GRID_LINES)


def _covered(xs: Array, ys: Array, boxes: Array) -> Array:
    """Mask [x cells, y cells] of the cells that any of `boxes`, [n, 4] as rectangles, enters."""
    x0, y0 = (np.searchsorted(lines, boxes[:, axis] + 6e-4, "right") - 1 for axis, lines in enumerate((xs, ys)))
    x1, y1 = (np.searchsorted(lines, boxes[:, axis] - 6e-4) for axis, lines in enumerate((xs, ys), 2))
    x0, y0, x1, y1 = x0.clip(0), y0.clip(0), x1.clip(max=len(xs) - 1), y1.clip(max=len(ys) - 1)
    marks = np.zeros((len(xs), len(ys)), int)
    for x, y, sign in ((x0, y0, 1), (x1, y0, -1), (x0, y1, -1), (x1, y1, 1)):
        np.add.at(marks, (x, y), sign)
    return marks.cumsum(0).cumsum(1)[:-1, :-1] > 0


def _largest_rectangles(mask: Array, xs: Array, ys: Array) -> Iterator[Rectangle]:
    """Maximal rectangles within a mask of cells, each time the one that covers most of what is still uncovered."""
    found = []
    for first in range(len(mask)):
        bands = np.logical_and.accumulate(mask[first:])  # [last - first, y cells]
        last, edge = np.nonzero(np.diff(bands, axis=1, prepend=False, append=False))
        found.append(np.stack([np.full(len(last) // 2, first), edge[::2], first + 1 + last[::2], edge[1::2]]))
    x0, y0, x1, y1 = np.concatenate(found, 1)
    width, depth = xs[x1] - xs[x0], ys[y1] - ys[y0]
    uncovered = mask * np.outer(np.diff(xs), np.diff(ys))
    least = 0.02 * uncovered.sum()
    for _ in range(MOST_RECTANGLES if len(x0) else 0):
        sums = np.pad(uncovered.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
        gain = (sums[x1, y1] - sums[x0, y1] - sums[x1, y0] + sums[x0, y0]) * (np.minimum(width, depth) >= LEAST_SIDE)
        if gain[best := (gain + 1e-3 * width * depth * (gain > 0)).argmax()] <= least:
            return
        uncovered[x0[best] : x1[best], y0[best] : y1[best]] = 0
        yield Rectangle(*(round(float(line), 4) for line in (xs[x0[best]], ys[y0[best]], xs[x1[best]], ys[y1[best]])))


def _room_beside(rectangle: Rectangle, boxes: Array, side: int) -> float:
    """How far one of a rectangle's sides, numbered as its fields, can move out before it meets one of `boxes`."""
    axis, other = side % 2, 1 - side % 2
    abreast = (boxes[:, other] < rectangle[other + 2] - 1e-3) & (boxes[:, other + 2] > rectangle[other] + 1e-3)
    gaps = boxes[abreast, axis] - rectangle[side] if side >= 2 else rectangle[side] - boxes[abreast, axis + 2]
    return max(float(gaps[gaps > -2e-3].min(initial=np.inf)), 0.0)


def _grown(rectangle: Rectangle, boxes: Array) -> Rectangle:
    for side in (3, 1, 0, 2):
        moved = rectangle[side] + min(_room_beside(rectangle, boxes, side), MOST_OVERHANG) * (1 if side >= 2 else -1)
        rectangle = rectangle._replace(**{Rectangle._fields[side]: round(moved, 4)})
    return rectangle


class _Mesh:
    def __init__(self, triangles: Array) -> None:
        self.plan = triangles[..., :2]
        low, high = triangles.min(1), triangles.max(1)
        self.bottom, self.top = low[:, 2], high[:, 2]
        self.boxes = np.concatenate([low[:, :2] - 1e-3, high[:, :2] + 1e-3], 1)  # so that upright faces have an area
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        self.plan_area = abs(normals[:, 2]) / 2
        self.flatness = abs(normals[:, 2]) / (np.linalg.norm(normals, axis=1) + 1e-12)

    def levels(self) -> list[float]:
        """The heights that have a useful area of level faces, from the top down."""
        level = np.flatnonzero(self.flatness > LEVEL)
        level = level[np.argsort(-self.top[level], kind="stable")]
        heights, areas, levels = self.top[level], self.plan_area[level], []
        while len(heights) and heights[0] > SAME_LEVEL:
            near = heights > heights[0] - SAME_LEVEL
            if (total := areas[near].sum()) >= LEAST_SIDE**2:
                levels.append(float(heights[np.searchsorted(areas.cumsum(), total / 4)]))
                near = heights > levels[-1] - SAG
            heights, areas = heights[~near], areas[~near]
        return levels

    def seen_from_above(self, chosen: Array) -> shapely.Geometry:
        faces = shapely.polygons(np.unique(self.plan[chosen & (self.flatness > SLOPING)], axis=0))
        grown = shapely.buffer(shapely.union_all(faces, grid_size=1e-4), SEAM, join_style="mitre")
        return shapely.buffer(grown, -SEAM, join_style="mitre")

    def surfaces_at(self, z: float, support: shapely.Geometry, levels: list[float]) -> Iterator[Surface]:
        """For ever taller slabs of air over a level, the supported rectangles that the slab leaves free."""
        above, found = self.top > z + SAME_LEVEL * (1 if z else 0.1), list[Surface]()
        left, back, right, front = shapely.bounds(support)
        outline = shapely.get_coordinates(shapely.segmentize(support, 0.25))
        ceilings = sorted(level for level in levels if level > z + LEAST_HEADROOM)
        for ceiling in (z + LEAST_HEADROOM, *ceilings, OPEN_SKY):
            boxes = self.boxes[above & (self.bottom < ceiling)]
            xs = _grid_lines(np.append(boxes[:, ::2], outline[:, 0]), left, right)
            ys = _grid_lines(np.append(boxes[:, 1::2], outline[:, 1]), back, front)
            mask = shapely.contains_xy(support, (xs[1:] + xs[:-1])[:, None] / 2, (ys[1:] + ys[:-1]) / 2)
            rectangles = list(_largest_rectangles(mask & ~_covered(xs, ys, boxes), xs, ys))
            if not rectangles:
                break
            for rectangle in rectangles:
                gaps = np.maximum(self.boxes[:, :2] - rectangle[2:], rectangle[:2] - self.boxes[:, 2:]).max(1)
                headroom = min(float(self.bottom[above & (gaps < -1e-3)].min(initial=np.inf)) - z, OPEN_SKY)
                around = self.boxes[above & (self.bottom < z + headroom - 1e-3)]
                # The inside of a shut cupboard, or of a solid part, has no way in.
                is_open = headroom == OPEN_SKY or any(_room_beside(rectangle, around, n) == np.inf for n in range(4))
                known = (s.rectangle for s in found if s.rectangle and s.headroom >= headroom - SAME_LEVEL)
                if is_open and not any(other.holds(rectangle, SAME_LEVEL) for other in known):
                    found.append(Surface(round(z, 4), round(headroom, 4), rectangle, _grown(rectangle, around)))
        return iter(found)


def surfaces_of(triangles: Array, footprint_area: float) -> tuple[Surface, ...]:
    """All the surfaces of a mesh that stands on z = 0, from the top down. `triangles` is [faces, 3, 3]."""
    mesh, surfaces = _Mesh(triangles), list[Surface]()
    levels, height = mesh.levels(), float(mesh.top.max())
    for z in [*levels, 0.0]:
        # Floor counts as under the object wherever any of it is overhead.
        support = mesh.seen_from_above((abs(mesh.top - z) < SAG) & (mesh.top < z + SAME_LEVEL) if z else mesh.top > SAG)
        if z > height - SAME_LEVEL and shapely.area(support) > WHOLE * footprint_area:
            surfaces.append(Surface(round(height, 6)))
        elif not shapely.is_empty(support):
            surfaces += mesh.surfaces_at(z, support, levels)
    return tuple(surfaces)
