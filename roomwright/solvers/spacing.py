"""A designer's last pass over whatever is still free to move: share out the spare floor, and close useless gaps."""

import math

import numpy as np
import torch

from roomwright.catalog.categories import category_of
from roomwright.constraints.measures import UNBOUNDED, Measure
from roomwright.solvers.newton import Firmness, Springs, contact_springs, relax, stepped
from roomwright.solvers.search import FINISH, GRIP
from roomwright.solvers.stage import Poses, Stage, tensor
from roomwright.solvers.strain import Strain

GENTLE = Firmness(30.0, GRIP, 0.03)
REPULSION = 0.02
SPREADING_STEPS, CLOSING_STEPS = 7, 2
USELESS_GAP = 0.4  # between a cupboard and a wall
NEEDS_ELBOW_ROOM = ("toilet", "basin", "seat", "bed")


def _still(stage: Stage) -> torch.Tensor:
    """Bodies that had a place, and those asked to stay near something, which spreading would take to the limit."""
    problem, rows = stage.problem, stage.rows
    low, high = problem.terms.low[rows], problem.terms.high[rows]
    near = np.isin(problem.measure[rows], (Measure.DISTANCE, Measure.GAP)) & (low < high) & (high < UNBOUNDED)
    still = stage.placed.copy()
    still[stage.body_of[problem.source[rows[near]]]] = True
    return tensor(still)[:, None] | stage.frozen


def _nearby(stage: Stage, poses: Poses, margin: float) -> tuple[Strain, Springs]:
    """A spring of unit stiffness, as long as `margin`, between each pair that is nearer than that."""
    strain = Strain(stage, poses, margin)
    slack = torch.zeros_like(strain.residual)
    return strain, contact_springs(strain, slack, stage.weight[:0], Firmness(1.0, GRIP, 0))


def spaced(stage: Stage, poses: Poses) -> Poses:
    problem, still = stage.problem, _still(stage)
    if still.all():
        return poses
    furniture = sum(item.size[0] * item.size[1] for item in problem.scene.objects)
    margin = float(np.clip(math.sqrt(max(problem.floor.area - furniture, 0) / stage.movable.sum()), 0.3, 3.0))
    related = torch.zeros(stage.count, stage.count, dtype=torch.bool)
    related[stage.source.body, stage.target.body] = (stage.source.body > 0) & (stage.target.body > 0)
    related |= related.T.clone()
    for _ in range(SPREADING_STEPS):
        near, springs = _nearby(stage, poses, margin)
        one, two = stage.box.body[near.contacts.first], stage.box.body[near.contacts.second]
        # One spring's worth for each pair of bodies, however many pieces they have.
        pair = (torch.minimum(one, two) * stage.count + torch.maximum(one, two)) * near.size + near.contacts.layout
        _, group, counts = torch.unique(pair, return_inverse=True, return_counts=True)
        share = torch.where((one == 0) | (two == 0), 1.0, 1 / counts[group])
        springs = springs._replace(stiffness=springs.stiffness * REPULSION * share * ~related[one, two])
        poses = stepped(Strain(stage, poses), stage.weight, GENTLE, springs, still)

    records, categories = problem.colliders.records, {i.id: category_of(i.category) for i in problem.scene.objects}
    kinds = (categories.get(records[n].owner) if records[n].constraint < 0 else None for n in stage.collider)
    hugs = torch.tensor([bool(kind and kind.backs_wall and kind.use not in NEEDS_ELBOW_ROOM) for kind in kinds])
    for _ in range(CLOSING_STEPS):
        near, springs = _nearby(stage, poses, USELESS_GAP)
        pieces, gap = torch.stack([near.contacts.first, near.contacts.second]), springs.residual + USELESS_GAP
        closes = hugs[pieces].any(0) & stage.is_wall[pieces].any(0) & (gap > 1e-3)
        springs = springs._replace(residual=gap, stiffness=springs.stiffness * closes * 3)
        poses = stepped(Strain(stage, poses), stage.weight, GENTLE._replace(damping=1e-5), springs, still)
    return relax(stage, poses, [*[GENTLE] * 3, Firmness(1e3, GRIP, 1), *FINISH]).poses
