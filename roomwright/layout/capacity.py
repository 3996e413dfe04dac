"""What the floor can hold, whatever the relations say."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from roomwright.constraints.measures import TOLERANCE
from roomwright.errors import listed
from roomwright.geometry.boxes import Boxes, corners
from roomwright.geometry.lengths import format_length
from roomwright.geometry.polygons import points_of, xy
from roomwright.layout.colliders import Collider, Layer
from roomwright.layout.problem import Problem

TURN_STEP = math.radians(1.5)
MOST_EDGES = 150
LARGE_SHARE = 0.4


def _free_floor(problem: Problem) -> Any:
    taken = [record.outline for record in problem.colliders.records if record.layer & (Layer.OBSTACLE | Layer.DOOR)]
    return problem.floor.difference(shapely.union_all(taken))


def _standing(problem: Problem) -> list[Collider]:
    """The objects that need floor of their own."""
    return [r for r in problem.colliders.records if r.layer & Layer.SOLID and not r.heights[0] and not r.ignores]


def impossibilities(problem: Problem) -> Iterator[str]:
    """Proofs that no valid layout exists, whatever gives."""
    units, floor = problem.scene.room.display_units, problem.floor
    free, standing = _free_floor(problem), _standing(problem)
    areas = [r.outline.area if r.outline else r.size.real * r.size.imag - (4 - np.pi) * r.radius**2 for r in standing]
    if sum(areas) > free.area:
        yield f"The furniture covers {sum(areas):.1f} m2, and there is {free.area:.1f} m2 of free floor."
        return
    across = 2 * shapely.maximum_inscribed_circle(free, 0.002).length + 0.004
    diagonal = 2 * shapely.minimum_bounding_radius(floor)
    for record in (record for record in standing if record.outline is None):
        least, most = sorted((record.size.real, record.size.imag))
        if least > across + TOLERANCE:
            need, have = format_length(least, units), format_length(across, units)
            yield f"{record.owner} is {need} across; the widest circle clear of doors and obstacles is {have}."
        elif most > diagonal:
            yield f"{record.owner} is {format_length(most, units)} long, more than the room's diagonal."


def fits_nowhere(problem: Problem, name: str) -> Iterator[str]:
    """A proof for one box. Each turn tried is of a box so much smaller that it stands for all the turns near it."""
    record = next((r for r in _standing(problem) if r.owner == name and r.outline is None and not r.radius), None)
    free = _free_floor(problem).simplify(TOLERANCE / 2)
    rings = [points_of(shapely.get_coordinates(ring)) for ring in shapely.get_rings(shapely.get_parts(free))]
    if record is None or not 0 < sum(map(len, rings)) <= MOST_EDGES:
        return
    edges = np.concatenate([np.stack([ring[:-1], ring[1:]], 1) for ring in rings])
    half = record.size / 2 - (abs(record.size) / 2 * TURN_STEP / 2 + TOLERANCE) * (1 + 1j)
    for turn in np.arange(0, math.pi, TURN_STEP):
        box = corners(np, Boxes(0j, np.exp(1j * turn), np.complex128(half), 0.0))
        swept = shapely.convex_hull(shapely.multipoints(xy((edges[:, :, None] + box).reshape(len(edges), -1))))
        if min(half.real, half.imag) <= 0 or not free.difference(shapely.union_all(swept)).is_empty:
            return
    room = problem.scene.room
    kept = listed([door.id for door in room.doors if door.swing == "in"] + [obstacle.id for obstacle in room.obstacles])
    yield f"Even alone, {name} fits nowhere, at any angle" + f", without running into {kept}" * bool(kept) + "."


def is_impossible(problem: Problem) -> bool:
    """By the proofs that are quick: only a thing that covers much of the floor is tried at every angle."""
    large = (r.owner for r in _standing(problem) if r.size.real * r.size.imag > LARGE_SHARE * problem.floor.area)
    return any(impossibilities(problem)) or any(any(fits_nowhere(problem, name)) for name in large)


def floor_left(problem: Problem) -> str:
    """In a rectangular room, the strip that the largest thing leaves, if other things need more."""
    room, standing = problem.scene.room, sorted(_standing(problem), key=lambda r: -r.size.real * r.size.imag)
    envelope = shapely.oriented_envelope(problem.floor)
    if not standing or envelope.area > 1.001 * problem.floor.area:
        return ""
    width, depth = abs(np.diff(points_of(shapely.get_coordinates(envelope))[:3]))
    x, y = standing[0].size.real, standing[0].size.imag
    strips = [max(width - a, depth - b) for a, b in ((x, y), (y, x)) if a <= width and b <= depth]
    needs = {record.owner: min(record.size.real, record.size.imag) for record in standing[1:]}
    needs |= {f"the swing of {door.id}": door.width for door in room.doors if door.swing == "in"}
    short = [
        f"{name} {format_length(need, room.display_units)}"
        for name, need in needs.items()
        if need > max(strips, default=need)
    ]
    if not short:
        return ""
    strip = format_length(max(strips), room.display_units)
    return f"Square to the walls, {standing[0].owner} leaves a strip of at most {strip}. Needed: {listed(short)}."
