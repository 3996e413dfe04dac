"""Faults that can be proved from the statements alone, wherever things end up."""

from collections.abc import Iterator

import numpy as np

from roomwright.constraints.entities import ROOM
from roomwright.constraints.measures import TOLERANCE, Measure
from roomwright.constraints.relations.placement import FLUSH
from roomwright.errors import listed
from roomwright.geometry.boxes import Boxes, extent
from roomwright.geometry.lengths import format_length, yaw_of
from roomwright.layout.colliders import Layer
from roomwright.layout.problem import Problem
from roomwright.layout.room import free_runs, wall_side


def label(problem: Problem, constraint_id: int) -> str:
    """A constraint as the caller knows it."""
    constraint = problem.constraints[constraint_id]
    if constraint.origin == "share":
        return f"share {constraint.name}"
    if not (relation := constraint.relation):
        return f"the clearance of {constraint.source}"
    return f"{relation.id} ({relation.describe(None if constraint.source[0] == '#' else constraint.source)})"


def _certain_rows(problem: Problem) -> list[int]:
    """Rows of stated relations that leave the solver no choice."""
    certain = (problem.origins == "relation") & (problem.option_counts == 1) & (problem.weights >= 1)
    return list(np.flatnonzero(certain[problem.constraint] & (problem.number == 0)).tolist())


def _clashing_numbers(problem: Problem) -> Iterator[str]:
    seen: dict[tuple[object, ...], int] = {}
    for n in _certain_rows(problem):
        row = problem.rows[n]
        first = seen.setdefault((row.measure, row.source, row.target, row.axis, row.own, row.other), n)
        (low, high), (other_low, other_high) = row.bounds, problem.rows[first].bounds
        if row.period > 1e6 and max(low - other_high, other_low - high) > 2 * TOLERANCE:
            pair = " and ".join(label(problem, problem.constraint[m]) for m in (first, n))
            yield f"{pair} contradict each other: they state different values of {row.what}."


def _clashing_turns(problem: Problem) -> Iterator[str]:
    """Yaws are tied together in trees; a relation that closes a loop must agree with the rest of it."""
    trees: dict[str, list[str]] = {}
    known: dict[str, tuple[str, float, frozenset[int]]] = {}  # root, yaw from it, and the constraints behind that

    def place(name: str) -> tuple[str, float, frozenset[int]]:
        entity = problem.entities.get(name)
        if name == ROOM or (entity and entity.role not in ("object", "unit")):
            return ROOM, yaw_of(entity.heading) if entity else 0.0, frozenset()
        name = entity.anchor or name if entity else name
        trees.setdefault(name, [name])
        return known.setdefault(name, (name, 0.0, frozenset()))

    for n in _certain_rows(problem):
        row, constraint_id = problem.rows[n], int(problem.constraint[n])
        if row.measure != Measure.TURN or row.bounds[0] != row.bounds[1]:
            continue
        (root, yaw, why), (other_root, other_yaw, other_why) = place(row.source), place(row.target)
        shift, loop = other_yaw + row.bounds[0] - yaw, (why ^ other_why) | {constraint_id}
        if root == other_root:
            if (apart := abs((shift + 180) % 360 - 180)) > len(loop):
                names = listed(label(problem, member) for member in sorted(loop))
                yield f"{names} contradict each other: they turn {row.source} two ways, {apart:.0f} degrees apart."
            continue
        if root == ROOM or (other_root != ROOM and len(trees[root]) > len(trees[other_root])):
            root, other_root, shift = other_root, root, -shift
        for member in trees[root]:
            known[member] = other_root, known[member][1] + shift, known[member][2] ^ loop
        trees.setdefault(other_root, []).extend(trees[root])


def _overfull_walls(problem: Problem, boxes: Boxes | None) -> Iterator[str]:
    loads: dict[str, dict[str, float]] = {}
    for relation in problem.scene.relations:
        wall = problem.entities.get(relation.named.get("target", ""))
        for source in relation.backed_sources() if wall and wall.role == "wall" else []:
            loads.setdefault(relation.named["target"], {})[source] = _width_on_wall(problem, boxes, source)
            if wall and (other := problem.entities.get(relation.named.get("other", ""))):
                side = other.heading / wall.heading
                if abs(side.real) < 1e-3:
                    loads.setdefault(relation.named["other"], {})[source] = _width_on_wall(problem, boxes, source, side)
    units = problem.scene.room.display_units
    for name, widths in loads.items():
        widths = {s: w for s, w in widths.items() if w and not widths.keys() & problem.hierarchy.ancestors(s)}
        if not widths:
            continue
        runs = [high - low for low, high in free_runs(name, problem.scene.room, problem.entities)] or [0.0]
        wall_name = f"{name} ({wall_side(problem.entities[name])})"
        widest = max(widths, key=widths.__getitem__)
        if sum(widths.values()) > sum(runs) + TOLERANCE:
            need, have = format_length(sum(widths.values()), units), format_length(sum(runs), units)
            yield f"{wall_name} cannot hold {listed(widths)}: they need {need} and it has {have} free."
        elif widths[widest] > max(runs) + TOLERANCE:
            need, have = format_length(widths[widest], units), format_length(max(runs), units)
            yield f"{wall_name} cannot hold {widest}: it needs {need} and the longest free run is {have}."


def _takes_its_whole_width(problem: Problem, name: str) -> bool:
    """Whether nothing can share this object's stretch of wall: it is a box on the floor, and under nothing."""
    record = problem.colliders.records[problem.colliders.body[name]]
    is_box = not record.radius and record.outline is None and min(record.size.real, record.size.imag) > FLUSH
    return is_box and bool(record.layer & Layer.SOLID) and not record.heights[0] and not record.ignores


def _has_one_shape(problem: Problem, unit: str) -> bool:
    """Whether the relations fix each standing member's place and turn within the unit, so that any layout shows it."""
    members = problem.hierarchy.objects_in(unit)
    inside = [problem.index[name] for name in (unit, *problem.hierarchy.inside(unit))]
    rows = np.array(_certain_rows(problem), int)
    rows = rows[np.isin(problem.target[rows], inside) & (problem.terms.low[rows] == problem.terms.high[rows])]
    for member in (name for name in members[1:] if not problem.entities[name].z and not problem.entities[name].flat):
        own = [problem.index[name] for name in (member, *problem.hierarchy.ancestors(member)) if name != unit]
        measures = problem.measure[rows[np.isin(problem.source[rows], own)]]
        if (measures == Measure.OFFSET).sum() < 2 or not (measures >= Measure.TURN).any():
            return False
    return True


def _width_on_wall(problem: Problem, boxes: Boxes | None, name: str, wall: complex = 1) -> float:
    """The least that a thing takes of a wall with this heading in its own frame.

    For a unit, that is the members that touch the wall, and is known only from `boxes`.
    """
    members = [m for m in problem.hierarchy.objects_in(name) if _takes_its_whole_width(problem, m)]
    if name in members:
        return problem.entities[name].size.real if wall == 1 else problem.entities[name].size.imag
    if not boxes or not members or not _has_one_shape(problem, name):
        return 0.0
    whole = boxes.take(problem.index[name])
    depth = whole.half.imag if wall == 1 else whole.half.real
    local = boxes.take(np.array([problem.index[m] for m in members])).seen_from(
        whole._replace(heading=whole.heading * wall)
    )
    along, across = extent(local)
    touching = (abs(local.heading**4 - 1) < 1e-3) & (local.centre.imag - across < FLUSH - depth)
    return float(2 * along[touching].sum())


def contradictions(problem: Problem, boxes: Boxes | None = None) -> list[str]:
    """Relations that cannot all hold. `boxes` supplies the shapes of units, where they are known."""
    found = [*_overfull_walls(problem, boxes), *_clashing_numbers(problem), *_clashing_turns(problem)]
    return list(dict.fromkeys(found))
