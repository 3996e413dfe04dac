"""A batch of layouts, measured: every residual, every pair of pieces that is near, and what the faults cost."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from roomwright.constraints.cost import SETTLED, regret, severity
from roomwright.geometry.boxes import Array
from roomwright.solvers.arrays import Poses, sums, to_device, to_host
from roomwright.solvers.contacts import Penetration, bounds_of, near_pairs
from roomwright.solvers.subproblem import Subproblem

LOST = (
    5.0  # metres of overlap that stand for a piece whose centre is outside the room, where walls may not push it back
)


class Pairs(NamedTuple):
    """Near pieces, [pairs, 2], each in one layout. `constraint` is the clear space's, or 0 if both are solid."""

    pieces: Array
    layout: Array
    constraint: Array
    option: Array


class Score(NamedTuple):
    """Costs [regions, layouts] of faults, and of what is only against a prior or preference.

    `blame`, [bodies, layouts], is each body's part in both. `jammed` masks the bodies that overlap a solid by more than
    the last step's contacts could explain.
    """

    faults: Array
    minor: Array
    blame: Array
    jammed: Array


class Evaluation:
    """`poses` are on the host. Pairs within `margin` metres are found; with None, pieces are not looked at.

    `value` and `slope`, [rows, layouts], are on the device, and the slopes are in the room's frame. `errors`,
    [constraints, layouts] in metres, is the root of the summed squares of the residuals and intrusions of each
    constraint's `chosen` option, which is the one with the least.
    """

    def __init__(self, subproblem: Subproblem, poses: Poses, margin: float | None = 0.0) -> None:
        self.subproblem, (self.poses, shapes) = subproblem, subproblem.with_spans(poses)
        self.size, batch = self.poses.centre.shape[1], subproblem.batch
        self.on_device = Poses(*map(to_device, self.poses))
        frames = (field.split(subproblem.frame_counts) for field in subproblem.frames.at(self.on_device))
        self.source, target, pieces, *number = map(Poses, *frames)
        value, slope = batch.measure(self.source, target)
        self.value = batch.unwrap(value - number[0].centre.real if number else value)
        self.slope, self.residual = slope * target.heading, batch.excess(self.value)
        empty, slot = subproblem.slots
        squares = empty.expand(-1, self.size).index_add(0, slot, self.residual.square())

        self.pairs, self.depths = Pairs(np.zeros((0, 2), int), *np.zeros((3, 0), int)), np.zeros((0, 4))
        if margin is not None:
            self._find_pairs(pieces, shapes, margin)
        self.depth = self.depths.min(1)
        slots = self.pairs.constraint * subproblem.most_options + self.pairs.option
        intrusions = self.depth.clip(min=0) ** 2 * (self.pairs.constraint > 0)
        by_option = to_host(squares) + sums(slots, self.pairs.layout, intrusions, (len(squares), self.size))
        by_option = by_option.reshape(-1, subproblem.most_options, self.size)
        self.chosen, self.errors = by_option.argmin(1), np.sqrt(by_option.min(1))

    def _find_pairs(self, pieces: Poses, shapes: Array, margin: float) -> None:
        subproblem = self.subproblem
        packed = torch.cat([torch.stack(pieces), to_device(shapes).expand(-1, -1, self.size)])
        self.pieces = Poses(*to_host(packed[:2]))
        lane = np.arange(self.size) * subproblem.regions + subproblem.piece_region[:, None]
        flat = np.stack(near_pairs(bounds_of(self.pieces, shapes[0], subproblem.sweep, lane, margin)), 1)
        flat = flat[subproblem.may_not_meet(*(flat // self.size).T)]
        pair = flat // self.size
        constraint, option = subproblem.piece_constraint[pair].sum(1), subproblem.piece_option[pair].sum(1)
        self.pairs = Pairs(pair, flat[:, 0] % self.size, constraint, option)
        self.penetration = Penetration(packed.flatten(1), flat, subproblem.is_round[pair].any(1))
        self.depths = to_host(self.penetration.depths)

    @cached_property
    def acting_rows(self) -> Array:
        """Mask [rows, layouts] of the residuals of each constraint's chosen option."""
        return self.chosen[self.subproblem.constraint] == self.subproblem.option[:, None]

    @cached_property
    def acting_pairs(self) -> Array:
        return self.chosen[self.pairs.constraint, self.pairs.layout] == self.pairs.option

    def score(self, firm: bool, give: float = 2 * SETTLED) -> Score:
        """While the search is strict, an overlap costs by its depth, and so does a clear space that is entered.

        Once it is `firm`, any overlap deeper than `give` metres costs more than giving up several relations.
        """
        sub, pairs, layouts = self.subproblem, self.pairs, np.arange(self.size)
        depth, bodies = self.depth.clip(min=0) * (pairs.constraint == 0), sub.pieces.body[pairs.pieces]
        if firm:
            missed = sub.weight[:, None] * regret(self.errors)
            overlap = 5 * severity(depth / give * SETTLED, 0.004) + 20 * depth
        else:
            missed = sub.weight[:, None] * severity(self.errors, np.where(sub.has_space, 0.5, 0.03)[:, None])
            overlap = 0.7 * sub.stubbornness[pairs.pieces].min(1) * (depth - SETTLED / 4).clip(min=0)
        piece, where = np.nonzero(sub.outside(self.pieces.centre) & sub.stays_inside[:, None])

        def by_region(region: Array, layout: Array, cost: Array) -> Array:
            return sums(region, layout, cost, (sub.regions, self.size))

        def by_body(body: Array, layout: Array, cost: Array) -> Array:
            return sums(body, layout, cost, (sub.count, self.size))

        lost, minor = by_body(sub.pieces.body[piece], where, LOST), missed * sub.is_minor[:, None]
        faults = by_region(sub.constraint_region[:, None], layouts, missed - minor) + lost.sum(0) * (20 if firm else 1)
        faults += by_region(sub.piece_region[pairs.pieces[:, 0]], pairs.layout, overlap)
        share = overlap + missed[pairs.constraint, pairs.layout] * (self.acting_pairs & (self.depth > 0))
        blame = by_body(bodies, pairs.layout[:, None], share[:, None]) + by_body(sub.owner[:, None], layouts, missed)
        blame += by_body(sub.target.body[:, None], layouts, 0.2 * missed[sub.constraint] * self.acting_rows) + lost
        jammed = by_body(bodies, pairs.layout[:, None], depth[:, None] > give) + lost > 0
        return Score(faults, by_region(sub.constraint_region[:, None], layouts, minor), blame, jammed)
