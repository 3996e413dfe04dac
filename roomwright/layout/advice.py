"""For an overlap that the relations force: which of them do, and a new number that would clear it."""

from collections.abc import Iterator

import numpy as np
import shapely

from roomwright.errors import listed
from roomwright.geometry.boxes import Array
from roomwright.geometry.lengths import compass
from roomwright.geometry.polygons import xy
from roomwright.layout.findings import escape
from roomwright.layout.verdict import WALLS, Clash, Verdict
from roomwright.relations.measures import Measure

STEPS = np.round(np.concatenate([np.arange(0.01, 0.3, 0.01), np.arange(0.3, 3, 0.05)]), 2)
NEAR_WALL = 0.3  # further out than this, a thing is no longer against its wall
EDITABLE = ("gap", "offset", "distance", "x", "y")


def _movers(verdict: Verdict, clash: Clash) -> list[str]:
    """The objects or units that would have to part: those just inside the innermost unit that holds both."""
    program = verdict.program
    names = [program.colliders.records[n].owner for n in (clash.first, clash.second)]
    scope = program.family.scope(names)
    chains = [[name, *program.family.ancestors(name), None] for name in names if name in program.objects]
    return [str(chain[chain.index(scope) - 1]) for chain in chains]


def _placing_rows(verdict: Verdict, mover: str) -> Array:
    """The stated rows that tie a thing to what is outside it."""
    program = verdict.program
    inside = [program.index[name] for name in (mover, *program.family.objects_in(mover))]
    stated = np.array([want.origin in ("relation", "tie") for want in program.wants], bool)[program.demand]
    placing = (program.measure < Measure.TURN) & (program.terms.low == program.terms.high) & stated
    placing &= np.isin(program.source, inside) & ~np.isin(program.target, inside)
    return np.flatnonzero(placing & (verdict.chosen[program.demand] == program.option))


def _clearing_distance(verdict: Verdict, mover: str, direction: complex) -> float | None:
    """How far along a direction a thing must go to overlap nothing."""
    program, colliders = verdict.program, verdict.program.colliders
    carried = np.isin(colliders.carrier, [program.index[name] for name in program.family.objects_in(mover)])
    solid = colliders.demand < 0
    others, steps = np.flatnonzero(solid & ~carried)[1:], STEPS
    in_room = mover not in program.family.parent
    if not in_room:
        unit = [program.index[name] for name in program.family.objects_in(program.family.parent[mover])]
        others = others[np.isin(colliders.carrier[others], unit)]
    tree = shapely.STRtree(verdict.shapes[others])
    shapely.prepare(verdict.shapes)
    for number in np.flatnonzero(solid & carried):
        ring = shapely.get_coordinates(verdict.shapes[number].buffer(-1e-4, join_style="mitre").convex_hull)
        tried = shapely.polygons(ring + xy(steps * direction)[:, None])
        free = shapely.contains(verdict.shapes[WALLS], tried) if in_room else np.ones(len(steps), bool)
        near = others[np.unique(tree.query(tried[free])[1])]
        for other in near[colliders.may_not_meet(np.full(len(near), number), near)]:
            free[free] = ~shapely.intersects(verdict.shapes[other], tried[free])
        if not len(steps := steps[free]):
            return None
    return float(steps[0])


def _changes(verdict: Verdict, mover: str, rows: Array) -> Iterator[tuple[float, str]]:
    program = verdict.program
    slopes = verdict.slope[rows] * verdict.boxes.heading[program.target[rows]]
    for row, slope in zip(rows, slopes, strict=True):
        field, relation = program.rows[row].what, program.wants[program.demand[row]].relation
        alone = (abs((slopes / slope).real) > 0.05).sum() == 1
        if not (alone and relation and field in EDITABLE and hasattr(relation, field)) or program.number[row]:
            continue
        for sign in (1, -1):
            far = _clearing_distance(verdict, mover, sign * slope)
            if far and far > NEAR_WALL and field == "gap" and relation.kind in ("against_wall", "corner"):
                continue
            if far and ((value := round(verdict.values[row] + sign * far, 3)) >= 0 or field not in ("gap", "distance")):
                yield far, f"setting {field} of {relation.id} to {value:g} clears it"


def advice(verdict: Verdict, clash: Clash) -> str:
    program = verdict.program
    rows = {mover: _placing_rows(verdict, mover) for mover in _movers(verdict, clash)}
    relations = (program.wants[program.demand[row]].relation for found in rows.values() for row in found)
    causes = listed(dict.fromkeys(str(relation.id) for relation in relations if relation), 6)
    way_out = f"it clears to the {compass(escape(verdict, clash))}" * (program.family.scope(rows) is None)
    changes = [change for mover, found in rows.items() for change in _changes(verdict, mover, found)]
    return "; ".join(
        filter(None, [f"placed by {causes}" if causes else "pinned there", min(changes)[1] if changes else way_out])
    )
