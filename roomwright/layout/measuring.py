"""Tape-measure questions about a layout."""

from collections.abc import Iterator

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from roomwright.geometry.polygons import points_of, polygons_of, rectangle
from roomwright.layout.colliders import Layer
from roomwright.layout.routes import Floor
from roomwright.layout.verdict import Verdict
from roomwright.relations.demands import SIDES
from roomwright.relations.fields import MOST_EXTENT


def shape_of(verdict: Verdict, name: str) -> BaseGeometry:
    """The real footprint of an object, unit or obstacle; the line, area or point of anything else."""
    program = verdict.program
    parts, solid = set(program.family.objects_in(name)), Layer.SOLID | Layer.FLAT | Layer.OBSTACLE
    own = [n for n, record in enumerate(program.colliders.records) if record.owner in parts and record.layer & solid]
    if own:
        return shapely.union_all(list(verdict.shapes[own]))
    shape: BaseGeometry = polygons_of(verdict.boxes.take([program.index[name]]))[0]
    return shape.convex_hull


def clear_around(verdict: Verdict, name: str) -> Iterator[tuple[str, float, str]]:
    """For each of an object's own sides, how far it is to the first thing on the floor, and what that is."""
    floor, box = Floor(verdict.program, verdict.shapes, verdict.placed), verdict.boxes.take(verdict.program.index[name])
    others = np.flatnonzero(np.array(floor.names) != name)
    for side, outward in SIDES.items():
        across, along = (box.half.imag, box.half.real) if outward.imag else (box.half.real, box.half.imag)
        direction = box.heading * outward
        edge = box.centre + direction * (across - 0.005)
        beam = rectangle(edge + direction * MOST_EXTENT, direction, complex(MOST_EXTENT, max(along - 0.005, 1e-4)))
        points, owners = shapely.get_coordinates(shapely.intersection(floor.blockers[others], beam), return_index=True)
        if len(points):
            ahead = ((points_of(points) - edge) / direction).real - 0.005
            yield side, max(float(ahead.min()), 0.0), floor.names[others[owners[ahead.argmin()]]]
