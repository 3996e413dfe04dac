"""What a relation that gave is in conflict with: force it, and see what has to bend."""

from collections.abc import Sequence

import numpy as np
import torch

from roomwright.layout.contradictions import label
from roomwright.layout.room import nearest_wall, walls_of
from roomwright.layout.validation import WALLS, Validation
from roomwright.solvers.config import Config, Penalty
from roomwright.solvers.evaluation import Evaluation
from roomwright.solvers.gauss_newton import relax
from roomwright.solvers.levels import levels_of
from roomwright.solvers.pieces import pieces_of
from roomwright.solvers.subproblem import Subproblem

# With so wide a loss scale nothing gives, and least squares shares the strain along the whole chain of causes.
ELASTIC = Penalty(1.0, 30.0, 1e-3)
FORCED = 100.0
NOTICEABLE = 0.25  # of the largest strain
MOST_EXPLAINED, MOST_NAMED = 10, 3
MOST_PIECES = 20_000  # in all the layouts together


def _strained(validation: Validation, evaluation: Evaluation, layout: int, forced: int) -> list[str]:
    """The relations that bend most in one layout, and the things that are pressed on hardest."""
    sub, problem, pairs = evaluation.subproblem, validation.problem, evaluation.pairs
    counts = np.append(~np.isin(problem.origins, ("prior", "tie")), False)
    counts[validation.broken] = False
    errors = evaluation.errors[:, layout] * counts[sub.constraints]
    found = {label(problem, sub.constraints[n]): errors[n] for n in np.flatnonzero(errors > 1e-3)}
    own = problem.hierarchy.objects_in(problem.constraints[forced].source)
    for n in np.flatnonzero((pairs.layout == layout) & (pairs.constraint == 0) & (evaluation.depth > 1e-3)):
        for piece, other in (pairs.pieces[n], pairs.pieces[n, ::-1]):
            name = problem.colliders.records[sub.collider[piece]].owner
            if sub.collider[piece] == WALLS:
                name = nearest_wall(walls_of(problem.scene.room), evaluation.pieces.centre[other, layout])
            if name not in own:
                found[name] = max(found.get(name, 0), 1.01 * evaluation.depth[n])
    ranked = sorted(found, key=lambda name: -found[name])
    return [name for name in ranked if found[name] > NOTICEABLE * found[ranked[0]]][:MOST_NAMED]


@torch.inference_mode()
def conflicts_of(validation: Validation, config: Config) -> dict[int, Sequence[str]]:
    """For the worst of the relations that gave, the relations and things that stand in their way."""
    problem, conflicts = validation.problem, dict[int, Sequence[str]]()
    waiting = [
        n
        for n in validation.broken[: 10 * MOST_EXPLAINED]
        if problem.constraints[n].relation and n in problem.constraint
    ]
    if not (waiting := waiting[: min(MOST_EXPLAINED, MOST_PIECES // len(problem.colliders.records))]):
        return conflicts
    pieces, placed = pieces_of(problem), np.ones(len(problem.names), bool)
    for level in reversed(levels_of(problem)):
        sub = Subproblem(problem, level, pieces, validation.starting_boxes, placed)
        if forced := [number for number in waiting if number in sub.constraints]:
            holds = ~np.isin(sub.constraints, validation.broken) & ~sub.is_prior
            weight = np.where(sub.constraints[:, None] == forced, FORCED, holds[:, None]) * ELASTIC.loss_scale**2
            bent = relax(sub, sub.home.layouts([0] * len(forced)), ((ELASTIC, ELASTIC),) * 2, config, weight)
            conflicts |= {number: _strained(validation, bent, layout, number) for layout, number in enumerate(forced)}
        if not (waiting := [number for number in waiting if number not in conflicts]):
            break
    return conflicts
