"""Between boxes and exact shapely polygons."""

from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
import shapely
from shapely import Polygon

from roomwright.geometry.boxes import Array, Boxes, corners

ARC_SEGMENTS = 16
MOST_SLABS = 12
HAIR = 2e-6  # keeps a rounded cut from catching a sliver of the next slab


def points_of(outline: Sequence[Sequence[float]] | Array) -> Array:
    return np.asarray(outline, float) @ np.array([1, 1j])


def xy(points: Array) -> Array:
    return np.stack([np.real(points), np.imag(points)], -1)


def polygons_of(boxes: Boxes) -> Array:
    """One polygon for each box of a flat list."""
    rings = xy(corners(np, boxes).T)
    shapes = np.asarray(shapely.polygons(rings), object)
    if (rounded := boxes.radius > 0).any():
        cores = shapely.convex_hull(shapely.multipoints(rings[rounded]))
        shapes[rounded] = shapely.buffer(cores, boxes.radius[rounded], quad_segs=ARC_SEGMENTS)
    return shapes


def rectangle(centre: complex, heading: complex, half: complex) -> Polygon:
    points = [centre + heading * corner for corner in (half, -half.conjugate(), -half, half.conjugate())]
    return Polygon([(point.real, point.imag) for point in points])


def bounds_in(points: Array, heading: complex) -> tuple[complex, complex]:
    """Centre and half extents of the smallest box with this heading that holds the points."""
    local = points / heading
    low, high = complex(local.real.min(), local.imag.min()), complex(local.real.max(), local.imag.max())
    return heading * (low + high) / 2, (high - low) / 2


def slab_cover(outline: Polygon) -> list[tuple[complex, complex]]:
    """Centres and half extents of upright boxes that cover a polygon: exactly, if its edges are upright too."""
    left, bottom, right, top = outline.bounds
    ring = shapely.get_coordinates(outline)
    cuts = np.unique(ring[:, 0].round(6))
    if len(cuts) > MOST_SLABS or np.abs(np.diff(ring, axis=0)).min(1).max() > 1e-6:
        cuts = np.linspace(left, right, MOST_SLABS + 1)
    slabs = [outline.intersection(shapely.box(a + HAIR, bottom, b - HAIR, top)) for a, b in pairwise(cuts)]
    pieces = [piece for piece in shapely.get_parts(slabs) if piece.area > 1e-7]
    return [bounds_in(points_of(shapely.get_coordinates(piece)), 1) for piece in pieces]


def edge_boxes(floor: Polygon, thickest: float) -> list[tuple[complex, complex, complex]]:
    """Centre, heading and half extents of a box behind each edge, as large as it can be without entering the floor."""
    boxes = []
    shapely.prepare(inner := floor.buffer(-1e-6))
    for start, end in pairwise(points_of(shapely.get_coordinates(shapely.orient_polygons(floor).simplify(1e-7)))):
        length = abs(end - start)
        heading, most = (end - start) / length, min(thickest, 10 * length)
        for share, (before, after) in product((1, 1 / 4, 1 / 20, 0), ((1, 1), (1, 0), (0, 1), (0, 0))):
            depth = most * share
            centre = (start + end + heading * depth * (after - before - 1j)) / 2
            box = (centre, heading, complex(length + depth * (before + after), depth) / 2)
            if not depth or not inner.intersects(rectangle(*box)):
                break
        boxes.append(box)
    return boxes
