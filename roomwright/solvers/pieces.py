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
    """Boxes in their colliders' carriers' frames, whose `core` is the whole half extent.

    One with a radius is what the box has in common with a rounded box about `rounding_centre`, in its own frame.
    For a door's swing, that is a square and a disc about the hinge.
    """

    collider: Array
    box: Boxes
    rounding_centre: Array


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
    records = problem.colliders.records
    table = [(number, *box) for number, record in enumerate(records) for box in _boxes_of(record, problem)]
    numbers, centre, heading, half = np.array(table, complex).T
    collider = numbers.real.astype(int)
    radius = np.array([0 if r.outline and r.hinge is None else r.radius for r in records], float)[collider]
    hinge = np.array([np.nan if record.hinge is None else record.hinge for record in records], complex)[collider]
    return Pieces(collider, Boxes(centre, heading, half, radius), np.nan_to_num((hinge - centre) * heading.conj()))
