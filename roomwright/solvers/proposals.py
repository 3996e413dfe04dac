"""Discrete moves: lift a body, alone or with its followers, and price many poses at which to set it down.

Gradients cannot reorder things along a wall, change walls or get past a pillar. Each pose is drawn at random and then
projected onto the mover's own constraints, so that nearly all of them are poses that the caller allows.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from roomwright.constraints.cost import regret, severity
from roomwright.constraints.measures import DEGREES, Measure
from roomwright.geometry.boxes import Array
from roomwright.solvers.arrays import Poses, ranges, sums, to_device, to_host
from roomwright.solvers.contacts import Penetration, bounds_of, near_pairs
from roomwright.solvers.evaluation import LOST
from roomwright.solvers.subproblem import Subproblem

NEARBY, ASKEW = 0.35, 0.1  # the shares of poses drawn near where the body stands, and at any angle
PRIOR_DROPPED = 0.3  # the chance that a pose is not projected onto a prior


class Jobs(NamedTuple):
    """Each moves bodies `first` up to `end` in one layout. `price` is the cost of a metre of overlap."""

    layout: Array
    first: Array
    end: Array
    price: Array

    def move(self, job: Array, body: Array) -> Array:
        return (body >= self.first[job]) & (body < self.end[job])


def _members(keys: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """For each i, the places of the keys from low[i] up to high[i]: the i of each, and the place."""
    order = keys.argsort(kind="stable")
    owner, place = ranges(keys.searchsorted(low, sorter=order), keys.searchsorted(high, sorter=order))
    return owner, order[place]


class Proposals:
    """Poses to try for each job's first body: `tried`, [jobs, tries]. The first is where it stands, if it is `seen`.

    Bodies that are not `seen` have no pose yet, and do not count.
    """

    def __init__(self, subproblem: Subproblem, poses: Poses, jobs: Jobs, seen: Array) -> None:
        self.subproblem, self.jobs, self.seen = subproblem, jobs, seen
        self.poses, self._shapes = subproblem.with_spans(poses)
        self.start = self.tried = Poses(*(field[jobs.first, jobs.layout, None] for field in self.poses))

    def draw(self, tries: int, rng: np.random.Generator) -> None:
        sub, first = self.subproblem, self.jobs.first
        x, y, kind, scale, quarter, style = rng.random((6, len(first), tries))
        x, y, half, squares = 2 * x - 1, 2 * y - 1, sub.half[first, None], sub.squares[:, first].T
        anywhere = sub.middle[first, None] + (x * half.real + 1j * y * half.imag) * squares[:, :1]
        nearby = self.start.centre + (x + 1j * y) * squares[:, :1] * (0.1 + 2 * scale**2)
        is_near = (kind < NEARBY) & self.seen[first, None]
        square = np.take_along_axis(squares, (scale**2 * squares.shape[1]).astype(int), 1)
        heading = square * np.exp(0.5j * math.pi * np.where(style > 1 - ASKEW, 4 * quarter, np.floor(4 * quarter)))
        drawn = Poses(
            np.where(is_near, nearby, anywhere), np.where(is_near & (style < 0.6), self.start.heading, heading)
        )
        self.tried = self.start.where((np.arange(tries) == 0) & self.seen[first, None], drawn)

    def _rows_involved(self) -> tuple[Array, Array, Array, Array]:
        """The constraints that tie each job's bodies to others, as a job and a constraint for each entry; and then
        those entries' rows that can be measured, in order, as an entry and a row for each."""
        sub, jobs, count = self.subproblem, self.jobs, len(self.subproblem.measure)
        job, end = _members(np.concatenate([sub.source.body, sub.target.body]), jobs.first, jobs.end)
        row, is_source = end % max(count, 1), end < count
        other = np.where(is_source, sub.target.body[row], sub.source.body[row])
        # What merely looks at the mover can turn to follow it.
        ties = self.seen[other] & ~jobs.move(job, other) & (is_source | (sub.measure[row] != Measure.AIM))
        job, constraint = np.divmod(np.unique(job[ties] * len(sub.weight) + sub.constraint[row[ties]]), len(sub.weight))
        entry, row = _members(sub.constraint, constraint, constraint + 1)
        ends = np.stack([sub.source.body[row], sub.target.body[row]])
        known = np.flatnonzero((self.seen[ends] | jobs.move(job[entry], ends)).all(0))
        known = known[row[known].argsort(kind="stable")]
        return job, constraint, entry[known], row[known]

    def project(self, steps: int, giving: float, rng: np.random.Generator) -> Array:
        """Pull each pose onto one option of each of the mover's constraints, some of which are let go.

        A `should` is let go with chance `giving`. Returns the cost, [jobs, tries], of what is then missed.
        """
        sub, jobs, (count, tries) = self.subproblem, self.jobs, self.tried.centre.shape
        owner, constraint, entry, row = self._rows_involved()
        if not len(row):
            return np.zeros((count, tries))
        job, layout, weight = owner[entry], jobs.layout[owner[entry]], sub.weight[constraint, None]
        rank, drop, pick = rng.random((3, len(constraint), tries))
        kept = (drop >= np.where(sub.is_prior[constraint, None], PRIOR_DROPPED, 2 * giving / (1 + weight))) * weight**2
        kept[:, 0] *= ~self.seen[jobs.first[owner]]
        moves = jobs.move(job, np.stack([sub.source.body[row], sub.target.body[row]]))
        sign = (1.0 * moves[0] - moves[1])[:, None]
        chosen = (pick * sub.options[constraint, None]).astype(int)[entry] == sub.option[row, None]
        pull, sign, exact = map(
            to_device, ((kept * np.exp(4 * rank))[entry] * chosen * abs(sign), sign, sub.is_exact[row, None])
        )

        # Each end of a row is held in the frame of its job's first body; or, if it stays, of an extra, still job.
        ends = np.array([[field[row, layout] for field in end.at(self.poses)] for end in (sub.source, sub.target)])
        origin = Poses(np.where(moves, self.start.centre[job, 0], 0), np.where(moves, self.start.heading[job, 0], 1))
        local = Poses(ends[:, 0], ends[:, 1]).moved(origin, Poses(0, 1))
        offset, turn, carrier = map(
            to_device, (local.centre[..., None], local.heading[..., None], np.where(moves, job, count))
        )
        tried = Poses(
            *(to_device(np.vstack([f, np.full(tries, still)])) for f, still in zip(self.tried, (0, 1), strict=True))
        )
        number = to_device(sub.number.at(self.poses).centre.real[row, layout, None]) if sub.number else None
        batch, angles = sub.batch_of(row), int(np.searchsorted(sub.measure[row], Measure.TURN))
        for step in range(steps + 1):
            heading = tried.heading[carrier]
            source, target = map(Poses, torch.addcmul(tried.centre[carrier], heading, offset), heading * turn)
            value, slope = batch.measure(source, target)
            residual = batch.residual(value if number is None else value - number)
            if step < steps:
                stiffness = pull * torch.logical_or(residual, exact) / (residual.square() + 1e-3)
                tried = _settled(tried, to_device(job), angles, stiffness, residual * sign, slope * target.heading)
        self.tried = Poses(*(to_host(field)[:-1] for field in tried))

        slots, shape = entry * sub.most_options + sub.option[row], (len(constraint) * sub.most_options, tries)
        squares = sums(slots[:, None], np.arange(tries), to_host(residual) ** 2, shape).reshape(
            len(constraint), -1, tries
        )
        errors = np.sqrt((squares + sub.empty_slots[constraint, :, None]).min(1))
        missed = weight * (regret(errors, 0.03) if giving else severity(errors, 0.05))
        return sums(owner[:, None], np.arange(tries), missed, (count, tries))

    def crowding(self) -> Array:
        """The cost, [jobs, tries], of what the moved pieces overlap at each pose."""
        sub, jobs, (count, tries) = self.subproblem, self.jobs, self.tried.centre.shape
        standing, size = sub.pieces.at(self.poses), self.poses.centre.shape[1]
        shapes = np.broadcast_to(self._shapes, (3, len(sub.collider), size))
        job, piece = ranges(sub.pieces.body.searchsorted(jobs.first), sub.pieces.body.searchsorted(jobs.end))
        layout, lane = jobs.layout[job], np.arange(size) * sub.regions + sub.piece_region[:, None]
        start, end = (Poses(*(field[job] for field in poses)) for poses in (self.start, self.tried))
        moved = Poses(*(field[piece, layout, None] for field in standing)).moved(start, end)
        lost = (sub.outside(moved.centre) & sub.stays_inside[piece, None]) * jobs.price[job, None] * LOST

        counted = np.flatnonzero(self.seen[sub.pieces.body])
        others = bounds_of(Poses(*(field[counted] for field in standing)), shapes[0, counted], sub.sweep, lane[counted])
        one, two = near_pairs(
            bounds_of(moved, shapes[0, piece, layout, None], sub.sweep, lane[piece, layout, None]), others
        )
        entry, other = one // tries, counted[two // size]
        meets = ~jobs.move(job[entry], sub.pieces.body[other]) & sub.may_not_meet(piece[entry], other)
        one, entry, other = one[meets], entry[meets], other[meets]
        own = np.concatenate([moved, shapes[:, piece, layout, None].repeat(tries, 2)]).reshape(5, -1)
        packed = to_device(np.hstack([own, np.concatenate([standing, shapes]).reshape(5, -1)]))
        pairs = np.stack([one, own.shape[1] + other * size + layout[entry]], 1)
        depths = to_host(Penetration(packed, pairs, sub.is_round[piece[entry]] | sub.is_round[other]).depths)

        # Between thin things the least depth soon stops growing, so their length in contact counts too.
        depth = depths.min(1).clip(min=0) * (0.4 + np.maximum(depths[:, 2], depths[:, 3]).clip(max=1.5))
        depth *= (sub.stubbornness[other] / sub.stubbornness[piece[entry]]).clip(max=1)
        most = np.minimum(sub.piece_weight[piece[entry]], sub.piece_weight[other])
        cost = np.minimum(jobs.price[job[entry]] * depth, most * depth / (depth + 0.2))
        return sums(job[entry], one % tries, cost, (count, tries)) + sums(
            job[:, None], np.arange(tries), lost, (count, tries)
        )

    def applied(self, choice: Array) -> Poses:
        """The layouts with each job at its chosen try. A body in two jobs goes with the later."""
        jobs, (centre, heading) = self.jobs, (field.copy() for field in self.poses)
        job, body = ranges(jobs.first, np.where((choice > 0) | ~self.seen[jobs.first], jobs.end, jobs.first))
        start, end = Poses(*(f[job, 0] for f in self.start)), Poses(*(f[job, choice[job]] for f in self.tried))
        cell = body, jobs.layout[job]
        centre[cell], heading[cell] = Poses(centre[cell], heading[cell]).moved(start, end)
        return Poses(centre, heading)


def _settled(poses: Poses, job: Tensor, angles: int, stiffness: Tensor, residual: Tensor, slope: Tensor) -> Poses:
    """Weighted least squares in closed form: each position from the rows before `angles`, and each yaw from the rest.

    With t = Σ k, b = Σ k n² and f = Σ k r n over the unit slopes n, the position moves by -2 (t f - b f̄) / (t² - |b|²).
    """
    pull, push = stiffness * residual, slope[:angles]
    sliding = torch.stack([stiffness[:angles] + 0j, stiffness[:angles] * push.square(), pull[:angles] * push])
    trace, skew, force = poses.centre.new_zeros(3, *poses.centre.shape).index_add_(1, job[:angles], sliding).unbind()
    trace = trace.real * (1 + 1e-9) + 1e-12
    shift = (trace * force - skew * force.conj()) / (trace.square() - (skew * skew.conj()).real)
    turning = torch.stack([pull[angles:], stiffness[angles:]])
    torque, total = turning.new_zeros(2, *poses.centre.shape).index_add_(1, job[angles:], turning).unbind()
    turn = torque / (total + 1e-30) * (-100 / DEGREES)  # residuals of angle are in hundreds of degrees
    return Poses(torch.add(poses.centre, shift, alpha=-2), poses.heading * torch.polar(torch.ones_like(turn), turn))
