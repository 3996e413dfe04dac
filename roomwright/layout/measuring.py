"""Tape-measure questions about a layout."""

from collections.abc import Iterator

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from roomwright.geometry.boxes import Array
from roomwright.geometry.polygons import points_of, polygons_of, rectangle
from roomwright.layout.colliders import Layer
from roomwright.layout.routes import wall_segments
from roomwright.layout.verdict import Verdict
from roomwright.relations.demands import BODY_HEIGHT, SIDES
from roomwright.relations.fields import MOST_EXTENT
from roomwright.relations.measures import TOLERANCE

GRAZE = 0.005


def shape_of(verdict: Verdict, name: str) -> BaseGeometry:
    """The real footprint of an object, unit or obstacle; the line, area or point of anything else."""
    program = verdict.program
    parts, solid = set(program.family.objects_in(name)), Layer.SOLID | Layer.FLAT | Layer.OBSTACLE
    own = [n for n, record in enumerate(program.colliders.records) if record.owner in parts and record.layer & solid]
    if own:
        return shapely.union_all(list(verdict.shapes[own]))
    shape: BaseGeometry = polygons_of(verdict.boxes.take([program.index[name]]))[0]
    return shape.convex_hull


def _first_ahead(blockers: Array, start: complex, direction: complex, half_width: float) -> tuple[float, int] | None:
    """How far a strip can run from `start` before it meets one of `blockers`, and which."""
    start -= direction * GRAZE
    beam = rectangle(start + direction * MOST_EXTENT, direction, complex(MOST_EXTENT, max(half_width - GRAZE, 1e-4)))
    points, owners = shapely.get_coordinates(shapely.intersection(blockers, beam), return_index=True)
    ahead = ((points_of(points) - start) / direction).real - GRAZE
    return (max(float(ahead.min()), 0.0), int(owners[ahead.argmin()])) if len(points) else None


def _across_and_along(half: complex, outward: complex) -> tuple[float, float]:
    return (half.imag, half.real) if outward.imag else (half.real, half.imag)


def clear_around(verdict: Verdict, name: str) -> Iterator[tuple[str, float, str]]:
    """For each of an object's own sides, how far it is to the first thing at its height, and what that is."""
    program, box = verdict.program, verdict.boxes.take(verdict.program.index[name])
    colliders, fact = program.colliders, program.facts[name]
    level = (colliders.bottom < (BODY_HEIGHT if fact.flat else fact.top) - GRAZE) & (colliders.top > fact.z + GRAZE)
    solid = (colliders.layer & (Layer.SOLID | Layer.OBSTACLE) > 0) & verdict.placed[colliders.carrier]
    others = np.flatnonzero(level & solid & (colliders.owner != program.index[name]))
    walls = wall_segments(program)
    names = [*(colliders.records[number].owner for number in others), *walls]
    blockers = np.array([*verdict.shapes[others], *walls.values()], object)
    for side, outward in SIDES.items():
        (across, along), direction = _across_and_along(box.half, outward), box.heading * outward
        if found := _first_ahead(blockers, box.centre + direction * across, direction, along):
            yield side, found[0], names[found[1]]


def room_for(verdict: Verdict, space: int) -> float | None:
    """How deep a clear strip beside a thing could be, or how wide a clear circle. Other spaces have no one measure."""
    program, colliders = verdict.program, verdict.program.colliders
    record, everything = colliders.records[space], np.arange(1, len(colliders.records))
    meets = colliders.may_not_meet(np.full_like(everything, space), everything)
    others = everything[meets & verdict.placed[colliders.carrier[everything]]]
    blockers = np.array([*verdict.shapes[others], *wall_segments(program).values()], object)
    box = colliders.local.take(space).carried_by(verdict.boxes.take(colliders.carrier[space]))
    if record.what == "circle":
        return 2 * float(shapely.distance(shapely.Point(box.centre.real, box.centre.imag), blockers).min())
    if (outward := SIDES.get(record.what.rpartition(" ")[2])) is None:
        return None
    (across, along), direction = _across_and_along(box.half, outward), box.heading * outward
    # A space that holds may graze things by the tolerance.
    found = _first_ahead(blockers, box.centre - direction * (across - 4 * GRAZE), direction, along - TOLERANCE)
    return found[0] + 4 * GRAZE if found else None
