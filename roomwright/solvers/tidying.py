"""A designer's last look at whatever is still free to move. Nothing here changes which constraints hold."""

import math

import numpy as np

from roomwright.constraints.measures import UNBOUNDED, Measure
from roomwright.geometry.boxes import Array
from roomwright.solvers.arrays import Poses
from roomwright.solvers.config import LOSS_SCALE, Config, Penalty
from roomwright.solvers.evaluation import Evaluation
from roomwright.solvers.gauss_newton import RIGID, Linearization, entries_of, relax
from roomwright.solvers.lattices import filled, new_lattices
from roomwright.solvers.subproblem import Subproblem

GENTLE = Penalty(30.0, LOSS_SCALE, 0.03)
REPULSION = 0.02  # the stiffness that shares out the spare floor
SPREADINGS, MOST_SPREAD_PIECES = 3, 1500
USELESS_GAP = 0.4  # metres between a cupboard and a wall
NEEDS_ELBOW_ROOM = ("toilet", "basin", "seat", "bed")


def _still(sub: Subproblem) -> Array:
    """Bodies that had a place, and those asked to stay near something, which spreading would take to the limit."""
    near = np.isin(sub.measure, (Measure.DISTANCE, Measure.GAP)) & ~sub.is_exact & (sub.terms.high < UNBOUNDED)
    return sub.placed | sub.frozen | np.isin(np.arange(sub.count), sub.source.body[near])


def _sprung(
    evaluation: Evaluation, stiffness: Array, low: float, high: float, penalty: Penalty, config: Config
) -> Poses:
    """The layouts once a spring of the given stiffness has drawn the gap of each near pair towards a range."""
    entries, ones = entries_of(evaluation, penalty), np.ones(len(stiffness))
    limits: dict[str, Array] = {"low": low * ones, "high": high * ones, "weight": RIGID * ones, "of_contact": 0 * ones}
    springs = [
        e._replace(constraint=0 * e.layout, most=stiffness * evaluation.acting_pairs, **limits) for e in entries[1:]
    ]
    return Linearization(evaluation, entries + springs, config, _still(evaluation.subproblem)).stepped([penalty] * 3)


def _spaced(sub: Subproblem, poses: Poses, config: Config) -> Poses:
    """The layouts with new things sharing out the spare floor, and storage closing a useless gap to a side wall."""
    if _still(sub).all() or len(sub.collider) > MOST_SPREAD_PIECES:
        return poses
    problem = sub.problem
    furniture = sum(item.size[0] * item.size[1] for item in problem.scene.objects)
    margin = float(np.clip(math.sqrt(max(problem.floor.area - furniture, 0) / sub.movable.sum()), 0.3, 3.0))
    ends = np.sort(np.stack([sub.source.body, sub.target.body], 1))
    related = ends[ends[:, 0] > 0] @ [sub.count, 1]
    for _ in range(SPREADINGS):
        near = Evaluation(sub, poses, margin)
        pair = np.sort(sub.pieces.body[near.pairs.pieces]) @ [sub.count, 1]
        # One spring's worth for each pair of movable bodies, however many pieces they have.
        group = np.unique(pair * near.size + near.pairs.layout, return_inverse=True)[1]
        share = np.where(pair < sub.count, 1, 1 / np.bincount(group, near.depth > -margin).clip(min=1)[group])
        poses = _sprung(near, REPULSION * share * ~np.isin(pair, related), margin, UNBOUNDED, GENTLE, config)

    owners = (problem.entities.get(problem.colliders.records[number].owner) for number in sub.collider)
    hugs = np.array(
        [bool(e and e.category and e.category.backs_wall and e.use not in NEEDS_ELBOW_ROOM) for e in owners]
    )
    near = Evaluation(sub, poses, USELESS_GAP)
    closes = hugs[near.pairs.pieces].any(1) & sub.is_wall[near.pairs.pieces].any(1) & (near.pairs.constraint == 0)
    closes &= (near.depth < -1e-3) & (near.depth > -USELESS_GAP)
    poses = _sprung(near, 3.0 * closes, 0.0, 0.0, GENTLE._replace(damping=1e-5), config) if closes.any() else poses
    return relax(sub, poses, ((GENTLE, GENTLE, GENTLE, Penalty(1e3, LOSS_SCALE, 1)), *config.finishing), config).poses


def tidied(sub: Subproblem, poses: Poses, config: Config, batch: bool) -> Poses:
    """The lattices of a `batch` are left as they are, or its layouts would all be alike."""
    for lattice, bodies in [] if batch else new_lattices(sub):
        poses = filled(sub, poses, lattice, bodies, np.ones(sub.count, bool))
    # Spacing is a prior, and those come with the clearances.
    return _spaced(sub, poses, config) if sub.problem.clearances.apply else poses
