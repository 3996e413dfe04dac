"""For an overlap that the relations force: which of them do, and a new number that would clear it."""

from collections.abc import Iterator

import numpy as np
import shapely

from roomwright.constraints.measures import Measure
from roomwright.errors import listed
from roomwright.geometry.boxes import Array
from roomwright.geometry.lengths import compass
from roomwright.geometry.polygons import xy
from roomwright.layout.findings import escape
from roomwright.layout.validation import WALLS, Clash, Validation

STEPS = np.round(np.concatenate([np.arange(0.01, 0.3, 0.01), np.arange(0.3, 3, 0.05)]), 2)
NEAR_WALL = 0.3  # further out than this, a thing is no longer against its wall
EDITABLE = ("gap", "offset", "distance", "x", "y")


def _movers(validation: Validation, clash: Clash) -> list[str]:
    """The objects or units that would have to part: those just inside the innermost unit that holds both."""
    problem = validation.problem
    names = [problem.colliders.records[n].owner for n in (clash.first, clash.second)]
    scope = problem.hierarchy.scope(names)
    chains = [[name, *problem.hierarchy.ancestors(name), None] for name in names if name in problem.objects]
    return [str(chain[chain.index(scope) - 1]) for chain in chains]


def _placing_rows(validation: Validation, mover: str) -> Array:
    """The stated rows that tie a thing to what is outside it."""
    problem = validation.problem
    inside = [problem.index[name] for name in (mover, *problem.hierarchy.objects_in(mover))]
    stated = np.array([constraint.origin in ("relation", "tie") for constraint in problem.constraints], bool)[
        problem.constraint
    ]
    placing = (problem.measure < Measure.TURN) & (problem.terms.low == problem.terms.high) & stated
    placing &= np.isin(problem.source, inside) & ~np.isin(problem.target, inside)
    return np.flatnonzero(placing & (validation.chosen[problem.constraint] == problem.option))


def _clearing_distance(validation: Validation, mover: str, direction: complex) -> float | None:
    """How far along a direction a thing must go to overlap nothing."""
    problem, colliders = validation.problem, validation.problem.colliders
    carried = np.isin(colliders.carrier, [problem.index[name] for name in problem.hierarchy.objects_in(mover)])
    solid = colliders.constraint < 0
    others, steps = np.flatnonzero(solid & ~carried)[1:], STEPS
    in_room = mover not in problem.hierarchy.parent
    if not in_room:
        unit = [problem.index[name] for name in problem.hierarchy.objects_in(problem.hierarchy.parent[mover])]
        others = others[np.isin(colliders.carrier[others], unit)]
    tree = shapely.STRtree(validation.shapes[others])
    shapely.prepare(validation.shapes)
    for number in np.flatnonzero(solid & carried):
        ring = shapely.get_coordinates(validation.shapes[number].buffer(-1e-4, join_style="mitre").convex_hull)
        tried = shapely.polygons(ring + xy(steps * direction)[:, None])
        free = shapely.contains(validation.shapes[WALLS], tried) if in_room else np.ones(len(steps), bool)
        near = others[np.unique(tree.query(tried[free])[1])]
        for other in near[colliders.may_not_meet(np.full(len(near), number), near)]:
            free[free] = ~shapely.intersects(validation.shapes[other], tried[free])
        if not len(steps := steps[free]):
            return None
    return float(steps[0])


def _changes(validation: Validation, mover: str, rows: Array) -> Iterator[tuple[float, str]]:
    problem = validation.problem
    slopes = validation.slope[rows] * validation.boxes.heading[problem.target[rows]]
    for row, slope in zip(rows, slopes, strict=True):
        field, relation = problem.rows[row].what, problem.constraints[problem.constraint[row]].relation
        alone = (abs((slopes / slope).real) > 0.05).sum() == 1
        if not (alone and relation and field in EDITABLE and hasattr(relation, field)) or problem.number[row]:
            continue
        for sign in (1, -1):
            far = _clearing_distance(validation, mover, sign * slope)
            if far and far > NEAR_WALL and field == "gap" and relation.backed_sources():
                continue
            if far and (
                (value := round(validation.values[row] + sign * far, 3)) >= 0 or field not in ("gap", "distance")
            ):
                yield far, f"setting {field} of {relation.id} to {value:g} clears it"


def advice(validation: Validation, clash: Clash) -> str:
    problem = validation.problem
    rows = {mover: _placing_rows(validation, mover) for mover in _movers(validation, clash)}
    relations = (problem.constraints[problem.constraint[row]].relation for found in rows.values() for row in found)
    causes = listed(dict.fromkeys(str(relation.id) for relation in relations if relation), 6)
    way_out = f"it clears to the {compass(escape(validation, clash))}" * (problem.hierarchy.scope(rows) is None)
    changes = [change for mover, found in rows.items() for change in _changes(validation, mover, found)]
    return "; ".join(
        filter(None, [f"placed by {causes}" if causes else "pinned there", min(changes)[1] if changes else way_out])
    )
