"""A validation in words: what is wrong, by how much, worst first, with like faults grouped."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from roomwright.constraints.measures import TOLERANCE, UNBOUNDED
from roomwright.errors import listed
from roomwright.geometry.lengths import compass, format_length
from roomwright.geometry.polygons import points_of
from roomwright.layout.colliders import Layer
from roomwright.layout.contradictions import label
from roomwright.layout.problem import Problem
from roomwright.layout.room import nearest_wall, walls_of
from roomwright.layout.routes import NarrowDoor, Route
from roomwright.layout.validation import WALLS, Clash, Validation, width_of

MOST_PINCHES = 3


class Finding(NamedTuple):
    """`kind` groups like faults, and `name` is the shortest way to point at this one."""

    kind: str
    name: str
    text: str


def length(problem: Problem, metres: float) -> str:
    return format_length(metres, problem.scene.room.display_units)


def quantity(problem: Problem, row: int, value: float) -> str:
    return f"{round(value, 1) + 0.0:g} deg" if problem.rows[row].period == 360 else length(problem, value)


def escape(validation: Validation, clash: Clash) -> complex:
    """The shortest move of the first of two overlapping things that parts them."""
    floor, mover = validation.problem.floor, validation.shapes[clash.first]
    points = points_of(shapely.get_coordinates(mover.convex_hull))
    if clash.second == WALLS:
        outside = shapely.points(shapely.get_coordinates(clash.region))
        links = points_of(shapely.get_coordinates(shapely.shortest_line(outside, floor)))
        return complex(max(links[1::2] - links[::2], key=abs)) or width_of(clash.region)
    other = validation.shapes[clash.second]
    convex = all(shape.convex_hull.area < shape.area * 1.001 for shape in (mover, other))
    fixed = points_of(shapely.get_coordinates((other if convex else clash.region).convex_hull))
    points = points if convex else fixed
    edges = np.concatenate([np.diff(points), np.diff(fixed)])
    normals = 1j * edges[abs(edges) > 1e-9] / abs(edges[abs(edges) > 1e-9])
    normals = np.concatenate([normals, -normals])
    depths = (fixed[:, None] / normals).real.max(0) - (points[:, None] / normals).real.min(0)
    return complex(normals[depths.argmin()] * depths.min())


def _obstruction(validation: Validation, clash: Clash) -> str:
    if clash.second != WALLS:
        record = validation.problem.colliders.records[clash.second]
        return f"the slope of {record.owner}" if record.layer == Layer.HEADROOM else record.owner
    walls, way_in = walls_of(validation.problem.scene.room), escape(validation, clash)
    # In a corner, the wall that the thing must move away from.
    facing = {name: wall for name, wall in walls.items() if (way_in / (1j * wall.heading)).real > 0.7 * abs(way_in)}
    middle = clash.region.representative_point()
    return nearest_wall(facing or walls, complex(middle.x, middle.y))


def clash_finding(validation: Validation, clash: Clash, with_direction: bool = True) -> Finding:
    problem, move = validation.problem, escape(validation, clash)
    first, second = (problem.colliders.records[number] for number in (clash.first, clash.second))
    kind, verb = {
        Layer.WALL: ("outside the room", "is outside the room past"),
        Layer.DOOR: ("blocking a door", "blocks"),
        Layer.WINDOW: ("over a window", "covers"),
        Layer.CEILING: ("under too low a ceiling", "is too tall for the slope of"),
    }.get(Layer(second.layer), ("overlapping", "overlaps"))
    other = _obstruction(validation, clash)
    text = f"{first.owner} {verb} {other} by {length(problem, abs(move))}"
    text += f" (clears to the {compass(move)})" * with_direction
    return Finding(kind, f"{first.owner}/{other}", text)


def worst_row(validation: Validation, constraint_id: int) -> int | None:
    rows = validation.problem.rows_of(constraint_id, validation.chosen[constraint_id])
    worst = max(rows, key=lambda row: abs(validation.residuals[row]), default=None)
    return worst if worst is not None and abs(validation.residuals[worst]) >= validation.errors[constraint_id] else None


def _stated(validation: Validation, row: int) -> str:
    problem = validation.problem
    low, high = (bound + validation.numbers[problem.number[row]] for bound in problem.rows[row].bounds)
    if low == high:
        return quantity(problem, row, low)
    if min(-low, high) > -UNBOUNDED / 2 and max(-low, high) > UNBOUNDED / 2:
        return f"at most {quantity(problem, row, high)}" if -low > high else f"at least {quantity(problem, row, low)}"
    return f"{quantity(problem, row, low)} to {quantity(problem, row, high)}"


def miss_finding(validation: Validation, constraint_id: int, conflicts: Sequence[str] = ()) -> Finding:
    problem = validation.problem
    constraint, row = problem.constraints[constraint_id], worst_row(validation, constraint_id)
    if row is not None:
        reached = quantity(problem, row, validation.values[row])
        detail = f"{problem.rows[row].what} stated {_stated(validation, row)}, reached {reached}"
    else:
        clashes = [
            clash for clash in validation.intrusions if problem.colliders.constraint[clash.first] == constraint_id
        ]
        space = problem.colliders.records[clashes[0].first].space
        assert space
        clashes = [clash for clash in clashes if space.to or problem.colliders.records[clash.first].space == space]
        intruders = listed(dict.fromkeys(_obstruction(validation, clash) for clash in clashes), 3)
        depth = length(problem, TOLERANCE + max(abs(escape(validation, clash)) for clash in clashes))
        size = [length(problem, side) for side in (space.size.real, space.size.imag) if side]
        detail = f"the {' x '.join(dict.fromkeys(size))} {space.what} is cut into by {intruders}, by {depth}"
    detail += f"; conflicts with {listed(conflicts, 3)}" if conflicts else ""
    if constraint.relation is None:
        return Finding(
            f"{constraint.name} clearances",
            constraint.source,
            f"{constraint.source} ({constraint.name} clearance): {detail}",
        )
    name = f"share {constraint.name}" if constraint.origin == "share" else str(constraint.relation.id)
    return Finding(f"{constraint.relation.kind} relations", name, f"{label(problem, constraint_id)}: {detail}")


def route_findings(problem: Problem, routes: Sequence[Route]) -> list[Finding]:
    findings, asked = [], {frozenset((route.start, route.end)) for route in routes if route.relation}
    routes = [route for route in routes if route.relation or frozenset((route.start, route.end)) not in asked]
    ends = Counter(space.carrier for record in problem.colliders.records if (space := record.whole_space))
    for number, route in enumerate(sorted(routes, key=lambda route: route.relation is None)):
        text = f"{route.relation.id}: " if route.relation else ""
        text += f"no {length(problem, route.width)} route from {route.start} to {route.end}"
        text += f", for the {route.place}" * (ends[route.end] > 1 and bool(route.place))
        if number < MOST_PINCHES:
            width, point, between = route.pinch
            where = f"between {' and '.join(between)}" if len(between) > 1 else f"by {between[0]}"
            text += f"; it narrows to {length(problem, width)} {where} at ({point.real:.2f}, {point.imag:.2f})"
        findings.append(Finding("blocked routes", route.end, text))
    return findings


def door_finding(problem: Problem, door: NarrowDoor) -> Finding:
    asked = f"{door.relation.id} ({door.relation.describe()})" if door.relation else "the doorway clearance"
    text = f"{door.door} is {length(problem, door.width)} wide, and {asked} needs {length(problem, door.required)}"
    return Finding("narrow doors", door.door, text)


def findings_of(
    validation: Validation, conflicts: Mapping[int, Sequence[str]] | None = None, routes: bool = True
) -> list[Finding]:
    return [
        *(clash_finding(validation, clash) for clash in validation.clashes),
        *(
            miss_finding(validation, constraint_id, (conflicts or {}).get(constraint_id, ()))
            for constraint_id in validation.broken
        ),
        *(door_finding(validation.problem, door) for door in validation.narrow_doors),
        *(route_findings(validation.problem, validation.blocked) if routes else []),
    ]


def grouped(findings: Iterable[Finding], characters: int) -> list[str]:
    """The first of each kind and then the rest, in full for as long as they fit; what is left as a line a kind."""
    findings = list(findings)
    leads = {finding.kind: number for number, finding in reversed(list(enumerate(findings)))}
    shown, rest = set[int](), dict[str, list[str]]()
    for number in sorted(range(len(findings)), key=lambda n: (n not in leads.values(), n)):
        characters -= len(findings[number].text)
        if characters >= 0 or not shown:
            shown.add(number)
        else:
            rest.setdefault(findings[number].kind, []).append(findings[number].name)
    more = [f"{len(names)} more {kind}: {listed(dict.fromkeys(names), 4)}" for kind, names in rest.items()]
    return [findings[number].text for number in sorted(shown)] + more[:5]
