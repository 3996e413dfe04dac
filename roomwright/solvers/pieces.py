"""Colliders cut into convex pieces, which is the form that the solvers can push apart."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Polygon

from roomwright.geometry.boxes import Array, Boxes
from roomwright.geometry.polygons import bounds_in, edge_boxes, points_of, slab_cover, xy
from roomwright.layout.colliders import Collider, Layer
from roomwright.layout.problem import Problem

WALL_THICKNESS = 4.0  # so that a thing stated to be well outside is still pushed inwards


class Pieces(NamedTuple):
    """Each piece is what its `box` and its `rounded` box have in common: for a door's swing, a square and a disc."""

    collider: Array
    box: Boxes
    rounded: Boxes


def _cover(outline: Polygon, heading: complex) -> Iterator[tuple[complex, complex, complex]]:
    upright = Polygon(xy(points_of(shapely.get_coordinates(outline.exterior)) / heading))
    return ((centre * heading, heading, half) for centre, half in slab_cover(upright))


def _boxes_of(record: Collider, problem: Problem) -> Iterator[tuple[complex, complex, complex]]:
    if record.outline is None:
        return iter([(record.centre, 1, record.size / 2)])
    if record.layer == Layer.WALL:
        return iter(edge_boxes(record.outline, WALL_THICKNESS))
    heading = problem.entities[record.owner].heading
    if record.hinge is None:
        return _cover(record.outline, heading)
    centre, half = bounds_in(points_of(shapely.get_coordinates(record.outline)), heading)
    return iter([(centre, heading, half)])


def pieces_of(problem: Problem) -> Pieces:
    """In each collider's carrier's frame."""
    records = problem.colliders.records
    table = [(number, *box) for number, record in enumerate(records) for box in _boxes_of(record, problem)]
    numbers, centre, heading, half = np.array(table, complex).T
    collider = numbers.real.astype(int)
    radius = np.array([0 if r.outline and r.hinge is None else r.radius for r in records], float)[collider]
    swings = np.array([record.hinge is not None for record in records])[collider]
    hinge = np.array([record.hinge or 0 for record in records], complex)[collider]
    rounded = Boxes(np.where(swings, hinge, centre), heading, np.where(swings, 0, half - radius * (1 + 1j)), radius)
    return Pieces(collider, Boxes(centre, heading, half, np.zeros_like(radius)), rounded)
