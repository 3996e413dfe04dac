"""Faults that can be proved from the statements alone, wherever things end up."""

from collections.abc import Iterator

import numpy as np

from roomwright.errors import listed
from roomwright.geometry.boxes import Boxes, extent
from roomwright.geometry.lengths import format_length, yaw_of
from roomwright.layout.program import Program
from roomwright.layout.room import free_runs, wall_side
from roomwright.relations.demands import BODY_HEIGHT, ROOM
from roomwright.relations.measures import TOLERANCE, Measure


def label(program: Program, demand: int) -> str:
    """A demand as the caller knows it."""
    want = program.wants[demand]
    if want.origin == "share":
        return f"share {want.name}"
    if want.relation is None:
        return f"the clearance of {want.source}"
    return f"{want.relation.id} ({want.relation.describe(None if want.source[0] == '#' else want.source)})"


def _certain_rows(program: Program) -> list[int]:
    """Rows of stated relations that leave the solver no choice."""
    certain = [want.origin == "relation" and want.options == 1 and want.weight >= 1 for want in program.wants]
    return [n for n, demand in enumerate(program.demand.tolist()) if certain[demand] and not program.number[n]]


def _clashing_numbers(program: Program) -> Iterator[str]:
    seen: dict[tuple[object, ...], int] = {}
    for n in _certain_rows(program):
        row = program.rows[n]
        first = seen.setdefault((row.measure, row.source, row.target, row.axis, row.own, row.other), n)
        (low, high), (other_low, other_high) = row.bounds, program.rows[first].bounds
        if row.period > 1e6 and max(low - other_high, other_low - high) > 2 * TOLERANCE:
            pair = " and ".join(label(program, program.demand[m]) for m in (first, n))
            yield f"{pair} contradict each other: they state different values of {row.what}."


def _clashing_turns(program: Program) -> Iterator[str]:
    """Yaws are tied together in trees; a relation that closes a loop must agree with the rest of it."""
    trees: dict[str, list[str]] = {}
    known: dict[str, tuple[str, float, frozenset[int]]] = {}  # root, yaw from the root's, and the demands that say so

    def place(name: str) -> tuple[str, float, frozenset[int]]:
        fact = program.facts.get(name)
        if name == ROOM or (fact and fact.role not in ("object", "unit")):
            return ROOM, yaw_of(fact.heading) if fact else 0.0, frozenset()
        name = fact.anchor or name if fact else name
        trees.setdefault(name, [name])
        return known.setdefault(name, (name, 0.0, frozenset()))

    for n in _certain_rows(program):
        row, demand = program.rows[n], int(program.demand[n])
        if row.measure != Measure.TURN or row.bounds[0] != row.bounds[1]:
            continue
        (root, yaw, why), (other_root, other_yaw, other_why) = place(row.source), place(row.target)
        shift, loop = other_yaw + row.bounds[0] - yaw, (why ^ other_why) | {demand}
        if root == other_root:
            if (apart := abs((shift + 180) % 360 - 180)) > len(loop):
                names = listed(label(program, member) for member in sorted(loop))
                yield f"{names} contradict each other: they turn {row.source} two ways, {apart:.0f} degrees apart."
            continue
        if root == ROOM or (other_root != ROOM and len(trees[root]) > len(trees[other_root])):
            root, other_root, shift = other_root, root, -shift
        for member in trees[root]:
            known[member] = other_root, known[member][1] + shift, known[member][2] ^ loop
        trees.setdefault(other_root, []).extend(trees[root])


def _overfull_walls(program: Program, boxes: Boxes | None) -> Iterator[str]:
    loads: dict[str, dict[str, float]] = {}
    for relation in program.scene.relations:
        wall = program.facts.get(relation.named.get("target", ""))
        flush = relation.kind == "row" or (relation.kind in ("against_wall", "corner") and relation.bounds[1] < 0.05)
        if not (flush and wall and wall.role == "wall"):
            continue
        for source in relation.sources[: min(getattr(relation, "bends", None) or [len(relation.sources)])]:
            anchor = program.facts[program.facts[source].anchor or source]
            if not anchor.flat and anchor.z < BODY_HEIGHT / 10:
                width = _width_on_wall(program, boxes, source) if boxes else program.facts[source].size.real
                loads.setdefault(relation.named["target"], {})[source] = width
                if boxes and relation.kind == "corner" and (other := program.facts.get(relation.named["other"])):
                    side = other.heading / wall.heading
                    if abs(side.real) < 1e-3:
                        depth = _width_on_wall(program, boxes, source, side)
                        loads.setdefault(relation.named["other"], {})[source] = depth
    units = program.scene.room.display_units
    for name, widths in loads.items():
        widths = {source: w for source, w in widths.items() if not widths.keys() & program.family.ancestors(source)}
        runs = [high - low for low, high in free_runs(name, program.scene.room, program.facts)] or [0.0]
        wall_name = f"{name} ({wall_side(program.facts[name])})"
        widest = max(widths, key=widths.__getitem__)
        if sum(widths.values()) > sum(runs) + TOLERANCE:
            need, have = format_length(sum(widths.values()), units), format_length(sum(runs), units)
            yield f"{wall_name} cannot hold {listed(widths)}: they need {need} and it has {have} free."
        elif widths[widest] > max(runs) + TOLERANCE:
            need, have = format_length(widths[widest], units), format_length(max(runs), units)
            yield f"{wall_name} cannot hold {widest}: it needs {need} and the longest free run is {have}."


def _width_on_wall(program: Program, boxes: Boxes, name: str, wall: complex = 1) -> float:
    """How much it takes of a wall with this heading in its own frame: for a unit, only the members that touch it."""
    whole = boxes.take(program.index[name])
    depth = whole.half.imag if wall == 1 else whole.half.real
    members = [program.index[m] for m in program.family.objects_in(name) if not program.facts[m].z]
    local = boxes.take(np.array(members, int)).seen_from(whole._replace(heading=whole.heading * wall))
    along, across = extent(local)
    touching = (abs(local.heading**4 - 1) < 1e-3) & (local.centre.imag - across < 0.1 - depth) & (local.radius == 0)
    return float(2 * along[touching].sum())


def contradictions(program: Program, boxes: Boxes | None = None) -> list[str]:
    """Relations that cannot all hold. `boxes` supplies the shapes of units, where they are known."""
    found = [*_overfull_walls(program, boxes), *_clashing_numbers(program), *_clashing_turns(program)]
    return list(dict.fromkeys(found))
