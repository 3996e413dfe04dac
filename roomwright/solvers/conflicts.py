"""What a relation that gave is in conflict with: force it, and see what has to bend."""

from collections.abc import Sequence

import numpy as np
import torch

from roomwright.layout.contradictions import label
from roomwright.layout.room import nearest_wall, walls_of
from roomwright.layout.validation import WALLS, Validation
from roomwright.solvers.levels import levels_of
from roomwright.solvers.newton import Firmness, relax
from roomwright.solvers.pieces import pieces_of
from roomwright.solvers.stage import Stage, tensor
from roomwright.solvers.strain import Strain

# With so wide a grip no row gives, and least squares shares the strain along the whole chain of causes.
ELASTIC = [Firmness(1.0, 30.0, 1e-3)] * 4
FORCED = 100.0
NOTICEABLE = 0.25  # of the largest strain
MOST_EXPLAINED = 10
MOST_NAMED = 3


def _strained(validation: Validation, strain: Strain, layout: int, forced: int) -> list[str]:
    stage, problem, contacts = strain.stage, validation.problem, strain.contacts
    errors = strain.squared[:, layout].sqrt().cpu().numpy() * ~np.isin(stage.constraints, validation.broken)
    errors *= [problem.constraints[constraint_id].origin not in ("prior", "tie") for constraint_id in stage.constraints]
    found = {label(problem, stage.constraints[n]): errors[n] for n in np.flatnonzero(errors > 1e-3)}
    own = {*problem.hierarchy.objects_in(problem.constraints[forced].source)}
    for n in ((contacts.layout == layout) & (contacts.constraint < 0) & (contacts.depth > 1e-3)).nonzero()[:, 0]:
        for piece, other in ((contacts.first[n], contacts.second[n]), (contacts.second[n], contacts.first[n])):
            name = problem.colliders.records[stage.collider[piece]].owner
            if stage.collider[piece] == WALLS:
                name = nearest_wall(walls_of(problem.scene.room), complex(strain.boxes.centre[other, layout]))
            if name not in own:
                found[name] = max(found.get(name, 0), 1.01 * float(contacts.depth[n]))
    ranked = sorted(found, key=lambda name: -found[name])
    return [name for name in ranked if found[name] > NOTICEABLE * found[ranked[0]]][:MOST_NAMED]


@torch.inference_mode()
def conflicts_of(validation: Validation) -> dict[int, Sequence[str]]:
    """For the worst of the relations that gave, the relations and things that stand in their way."""
    problem, conflicts = validation.problem, dict[int, Sequence[str]]()
    waiting = [n for n in validation.broken if problem.constraints[n].relation and n in problem.constraint][
        :MOST_EXPLAINED
    ]
    pieces, placed = pieces_of(problem) if waiting else None, np.ones(len(problem.names), bool)
    boxes = validation.boxes._replace(
        centre=np.where(validation.numbers != 0, validation.numbers, validation.boxes.centre)
    )
    for level in reversed(levels_of(problem)):
        if not waiting or pieces is None:
            break
        stage = Stage(problem, level, pieces, boxes, placed)
        if forced := [constraint_id for constraint_id in waiting if constraint_id in stage.constraints]:
            holds = ~np.isin(stage.constraints, validation.broken)[:, None] & ~stage.is_prior.cpu().numpy()
            weight = np.where(stage.constraints[:, None] == forced, FORCED, holds) * ELASTIC[0].grip ** 2
            strain = relax(
                stage, stage.home.layouts(torch.zeros(len(forced), dtype=torch.long)), ELASTIC, tensor(weight)
            )
            conflicts |= {
                constraint_id: _strained(validation, strain, n, constraint_id) for n, constraint_id in enumerate(forced)
            }
            waiting = [constraint_id for constraint_id in waiting if constraint_id not in conflicts]
    return conflicts
