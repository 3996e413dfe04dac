"""Tape-measure questions about a layout."""

from collections.abc import Iterator

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from roomwright.constraints.entities import BODY_HEIGHT, SIDES
from roomwright.constraints.measures import TOLERANCE
from roomwright.fields import MOST_EXTENT
from roomwright.geometry.boxes import Array
from roomwright.geometry.polygons import points_of, polygons_of, rectangle
from roomwright.layout.colliders import Layer
from roomwright.layout.routes import wall_segments
from roomwright.layout.validation import Validation

GRAZE = 0.005


def shape_of(validation: Validation, name: str) -> BaseGeometry:
    """The real footprint of an object, unit or obstacle; the line, area or point of anything else."""
    problem = validation.problem
    parts, solid = set(problem.hierarchy.objects_in(name)), Layer.SOLID | Layer.FLAT | Layer.OBSTACLE
    own = [n for n, record in enumerate(problem.colliders.records) if record.owner in parts and record.layer & solid]
    if own:
        return shapely.union_all(list(validation.shapes[own]))
    shape: BaseGeometry = polygons_of(validation.boxes.take([problem.index[name]]))[0]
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


def _blockers(validation: Validation, owner: str, level: Array) -> tuple[list[str], Array]:
    """The names and shapes of the walls, and of the other solid things among the colliders that `level` masks."""
    problem, colliders = validation.problem, validation.problem.colliders
    solid = (colliders.layer & (Layer.SOLID | Layer.OBSTACLE) > 0) & validation.placed[colliders.carrier]
    others, walls = np.flatnonzero(level & solid & (colliders.owner != problem.index[owner])), wall_segments(problem)
    names = [*(colliders.records[number].owner for number in others), *walls]
    return names, np.array([*validation.shapes[others], *walls.values()], object)


def clear_around(validation: Validation, name: str) -> Iterator[tuple[str, float, str]]:
    """For each of an object's own sides, how far it is to the first thing at its height, and what that is."""
    problem, box = validation.problem, validation.boxes.take(validation.problem.index[name])
    colliders, entity = problem.colliders, problem.entities[name]
    level = (colliders.bottom < (BODY_HEIGHT if entity.flat else entity.top) - GRAZE) & (
        colliders.top > entity.z + GRAZE
    )
    names, blockers = _blockers(validation, name, level)
    for side, outward in SIDES.items():
        (across, along), direction = _across_and_along(box.half, outward), box.heading * outward
        if found := _first_ahead(blockers, box.centre + direction * across, direction, along):
            yield side, found[0], names[found[1]]


def room_for(validation: Validation, number: int) -> tuple[float, str] | None:
    """How deep a clear strip could be, or how wide a clear circle, and what it would then meet.

    Everything at its height counts, whether or not it is allowed there. Other spaces have no one measure.
    """
    colliders = validation.problem.colliders
    space = colliders.records[number].space
    if not (space and (space.outward or space.what == "circle")):
        return None
    level = (colliders.bottom < space.heights[1] - GRAZE) & (colliders.top > space.heights[0] + GRAZE)
    names, blockers = _blockers(validation, space.carrier, level)
    box = colliders.local.take(number).carried_by(validation.boxes.take(colliders.carrier[number]))
    if not space.outward:
        distances = shapely.distance(shapely.Point(box.centre.real, box.centre.imag), blockers)
        return 2 * float(distances.min()), names[distances.argmin()]
    # The tape starts just off the owner's face, which may be a wall, and a space may graze things by the tolerance.
    direction = box.heading * space.outward
    start = box.centre - direction * (space.depth / 2 - 2 * GRAZE)
    if not (found := _first_ahead(blockers, start, direction, space.length / 2 - TOLERANCE)):
        return None
    return found[0] + 2 * GRAZE if found[0] else 0.0, names[found[1]]
