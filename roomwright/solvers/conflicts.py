"""What a relation that gave is in conflict with: force it, and see what has to bend."""

from collections.abc import Sequence

import numpy as np
import torch

from roomwright.layout.contradictions import label
from roomwright.layout.room import nearest_wall, walls_of
from roomwright.layout.verdict import WALLS, Verdict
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


def _strained(verdict: Verdict, strain: Strain, layout: int, forced: int) -> list[str]:
    stage, program, contacts = strain.stage, verdict.program, strain.contacts
    errors = strain.squared[:, layout].sqrt().cpu().numpy() * ~np.isin(stage.demands, verdict.broken)
    errors *= [program.wants[demand].origin not in ("taste", "tie") for demand in stage.demands]
    found = {label(program, stage.demands[n]): errors[n] for n in np.flatnonzero(errors > 1e-3)}
    own = {*program.family.objects_in(program.wants[forced].source)}
    for n in ((contacts.layout == layout) & (contacts.demand < 0) & (contacts.depth > 1e-3)).nonzero()[:, 0]:
        for piece, other in ((contacts.first[n], contacts.second[n]), (contacts.second[n], contacts.first[n])):
            name = program.colliders.records[stage.collider[piece]].owner
            if stage.collider[piece] == WALLS:
                name = nearest_wall(walls_of(program.scene.room), complex(strain.boxes.centre[other, layout]))
            if name not in own:
                found[name] = max(found.get(name, 0), 1.01 * float(contacts.depth[n]))
    ranked = sorted(found, key=lambda name: -found[name])
    return [name for name in ranked if found[name] > NOTICEABLE * found[ranked[0]]][:MOST_NAMED]


@torch.inference_mode()
def conflicts_of(verdict: Verdict) -> dict[int, Sequence[str]]:
    """For the worst of the relations that gave, the relations and things that stand in their way."""
    program, conflicts = verdict.program, dict[int, Sequence[str]]()
    waiting = [n for n in verdict.broken if program.wants[n].relation and n in program.demand][:MOST_EXPLAINED]
    pieces, placed = pieces_of(program) if waiting else None, np.ones(len(program.names), bool)
    boxes = verdict.boxes._replace(centre=np.where(verdict.numbers != 0, verdict.numbers, verdict.boxes.centre))
    for level in reversed(levels_of(program)):
        if not waiting or pieces is None:
            break
        stage = Stage(program, level, pieces, boxes, placed)
        if forced := [demand for demand in waiting if demand in stage.demands]:
            holds = ~np.isin(stage.demands, verdict.broken)[:, None] & ~stage.is_taste.cpu().numpy()
            weight = np.where(stage.demands[:, None] == forced, FORCED, holds) * ELASTIC[0].grip ** 2
            strain = relax(
                stage, stage.home.layouts(torch.zeros(len(forced), dtype=torch.long)), ELASTIC, tensor(weight)
            )
            conflicts |= {demand: _strained(verdict, strain, n, demand) for n, demand in enumerate(forced)}
            waiting = [demand for demand in waiting if demand not in conflicts]
    return conflicts
