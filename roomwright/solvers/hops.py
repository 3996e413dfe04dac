"""Discrete moves: lift a body, alone or with its followers, and set it down at the best of many tried poses.

Gradients cannot reorder things along a wall, change walls or get past a pillar. Each tried pose is drawn at random
and then projected onto the mover's own relations, so that nearly all of them are poses that the caller allows.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from roomwright.constraints.measures import Batch, Measure
from roomwright.geometry.boxes import Boxes
from roomwright.solvers.contacts import bounds_of, box_depths, near_pairs_between, picked, round_overlap
from roomwright.solvers.stage import Poses, tensor
from roomwright.solvers.strain import LOST, SQUARENESS, Strain, crookedness, regret, severity

PASSES = 3


class Jobs(NamedTuple):
    """Each moves bodies `first` up to `end` in one layout. `price` is that of a metre of overlap."""

    layout: Tensor
    first: Tensor
    end: Tensor
    price: Tensor

    def move(self, body: Tensor) -> Tensor:
        """[bodies given, jobs]."""
        return (body[:, None] >= self.first) & (body[:, None] < self.end)


class Hops:
    """`tries` poses for each job; the first is where it stands. Bodies that are not `seen` do not count."""

    def __init__(self, strain: Strain, jobs: Jobs, tries: int, rng: np.random.Generator, seen: Tensor) -> None:
        self.stage, self.strain, self.jobs, self.tries, self.rng, self.seen = (
            strain.stage,
            strain,
            jobs,
            tries,
            rng,
            seen,
        )
        self.start = Poses(*(field[jobs.first, jobs.layout, None] for field in strain.poses))
        self.shape = len(jobs.first), tries
        self.centre, self.turn = self._draw()

    def _random(self, *shape: int) -> Tensor:
        return tensor(self.rng.random(shape))

    def _draw(self) -> tuple[Tensor, Tensor]:
        stage, first = self.stage, self.jobs.first
        x, y, kind, scale, quarter, style = self._random(6, *self.shape)
        x, y, half = 2 * x - 1, 2 * y - 1, stage.half[first, None]
        squares = stage.squares[:, first].T
        anywhere = stage.middle[first, None] + torch.complex(x * half.real, y * half.imag) * squares[:, :1]
        nearby = self.start.centre + torch.complex(x, y) * squares[:, :1] * (0.1 + 2 * scale.square())
        is_near = (kind < 0.35) & self.seen[first, None]
        square = squares.gather(1, (scale.square() * squares.shape[1]).long())
        heading = square * torch.exp(0.5j * math.pi * torch.where(style > 0.9, 4 * quarter, (4 * quarter).floor()))
        turn = torch.where(is_near & (style < 0.6), 1, heading * self.start.heading.conj())
        centre = torch.where(is_near, nearby, anywhere)
        stays = (torch.arange(self.tries) == 0) & self.seen[first, None]
        return torch.where(stays, self.start.centre, centre), torch.where(stays, 1, turn)

    def _moved(self, boxes: Boxes, job: Tensor, moves: Tensor | None = None) -> Boxes:
        turn = self.turn.index_select(0, job)
        centre = self.centre.index_select(0, job) + turn * (boxes.centre - self.start.centre.index_select(0, job))
        if moves is not None:
            centre, turn = torch.where(moves, centre, boxes.centre), torch.where(moves, turn, 1)
        return Boxes(centre, turn * boxes.heading, boxes.core, boxes.radius)

    def _standing(self, boxes: Boxes, item: Tensor, job: Tensor) -> Boxes:
        flat = item * self.strain.size + self.jobs.layout[job]
        return Boxes(*(field[:, None] for field in picked(boxes, item, flat)))

    def project(self, giving: float) -> Tensor:
        """Pull each tried pose onto the mover's demands, each let go with chance `giving`. Returns what is missed."""
        stage, strain, jobs, tries = self.stage, self.strain, self.jobs, self.tries
        sources, targets = jobs.move(stage.source.body), jobs.move(stage.target.body)
        known = (sources | self.seen[stage.source.body, None]) & (targets | self.seen[stage.target.body, None])
        # What merely looks at the mover can turn to follow it.
        crossing = known & (sources != targets) & (sources | (stage.measure != Measure.AIM)[:, None])
        involved = (
            torch.zeros(len(stage.constraints), len(jobs.first)).index_add_(0, stage.constraint, crossing.float()) > 0
        )
        constraint_id, owner = involved.nonzero().T
        missed = torch.zeros(self.shape, dtype=torch.float64)
        if not len(constraint_id):
            return missed
        row, job = (involved.index_select(0, stage.constraint) & known).nonzero().T
        entry = involved.ravel().cumsum(0).view_as(involved)[stage.constraint[row], job] - 1
        batch = Batch(torch, stage.measure[row].bincount(minlength=len(Measure)).tolist(), stage.terms.take(row))
        source, target = self._standing(strain.source, row, job), self._standing(strain.target, row, job)
        is_source, is_target = sources[row, job, None], targets[row, job, None]
        number = 0 if strain.numbers is None else strain.numbers[row, jobs.layout[job], None]

        rank, drop, pick = self._random(3, len(constraint_id), tries)
        weight = stage.weight[constraint_id]
        kept = (drop >= torch.where(stage.is_prior[constraint_id], 0.3, giving / (1 + weight) * 2)) * weight.square()
        kept[:, 0] *= ~self.seen[jobs.first[owner]]
        option = (pick * stage.options[constraint_id]).long()
        sign = is_source.double() - is_target.double()
        pull = (kept * torch.exp(4 * rank))[entry] * (option[entry] == stage.option[row]) * sign.abs()
        spin, exact = stage.spin[row] * stage.terms.scale[row], stage.exact[row]
        for step in range(PASSES + 1):
            against = self._moved(target, job, is_target)
            value, slope = batch.measure(self._moved(source, job, is_source), against)
            residual = batch.residual(value - number)
            if step < PASSES:
                stiffness = pull * (exact | (residual != 0)) / (residual.square() + 1e-3)
                self._settle(job, stiffness, residual * sign, slope * against.heading, spin)
        squares = stage.empty_slots.view(-1, stage.most_options)[constraint_id].view(-1, 1).expand(-1, tries)
        squares = squares.index_add(0, entry * stage.most_options + stage.option[row, 0], residual.square())
        errors = squares.view(-1, stage.most_options, tries).amin(1).sqrt()
        return missed.index_add_(0, owner, weight * (regret(errors, 0.03) if giving else severity(errors, 0.05)))

    def _settle(self, job: Tensor, stiffness: Tensor, residual: Tensor, slope: Tensor, spin: Tensor) -> None:
        """Least squares in closed form: yaw from the angles, position from the rest."""
        turning = stiffness * (spin > 0)
        sliding = stiffness - turning
        push = sliding * slope
        angles = torch.complex(turning * residual / spin.clamp(min=1e-9), turning)
        terms = torch.stack([sliding + 0j, push * slope, push * residual, angles], 1)
        totals = torch.zeros(self.shape[0], 4, self.tries, dtype=terms.dtype).index_add_(0, job, terms)
        trace, skew, force, angles = totals.unbind(1)
        trace = trace.real * (1 + 1e-9) + 1e-12
        self.centre = self.centre - 2 * (trace * force - skew * force.conj()) / (trace.square() - skew.abs().square())
        self.turn = self.turn * torch.exp(-1j * (angles.real / (angles.imag + 1e-30)))

    def crowding(self) -> Tensor:
        """The cost of what each tried pose overlaps."""
        stage, strain, jobs, tries = self.stage, self.strain, self.jobs, self.tries
        piece, job = jobs.move(stage.box.body).nonzero().T
        boxes = self._moved(self._standing(strain.boxes, piece, job), job)
        cost = torch.zeros(self.shape, dtype=torch.float64)
        cost.index_add_(
            0, job, (stage.outside(boxes.centre) & stage.stays_inside[piece]) * jobs.price[job, None] * LOST
        )
        lane = strain.lane[piece, jobs.layout[job], None]
        one, two = near_pairs_between(bounds_of(boxes, stage.axes, lane), strain.bounds)
        entry, other = one // tries, two // strain.size
        stands = ~jobs.move(stage.box.body) & self.seen[stage.box.body, None]
        counts = stands.take(other * len(jobs.first) + job[entry]) & stage.conflicts[piece[entry], other]
        one, two, entry, other = torch.stack([one, two, entry, other]).index_select(1, counts.nonzero()[:, 0])
        depths = box_depths(picked(boxes, entry, one), picked(strain.boxes, other, two))
        depth = depths.amin(0).clamp_(min=0)
        curved = ((stage.is_round[piece[entry]] | stage.is_round[other]) & (depth > 0)).nonzero()[:, 0]
        if len(curved):
            rounded = self._moved(self._standing(strain.rounded, piece, job), job)
            pair = picked(rounded, entry[curved], one[curved]), picked(strain.rounded, other[curved], two[curved])
            depth[curved] = torch.minimum(depth[curved], round_overlap(*pair)[0].clamp(min=0))
        # Between thin things the least depth soon stops growing, so their length in contact counts too.
        depth = depth * (0.4 + depths[2:].amax(0).clamp(max=1.5))
        depth = depth * (stage.stubbornness[other] / stage.stubbornness[piece[entry]]).clamp(max=1)
        most = torch.minimum(stage.piece_weight[piece[entry]], stage.piece_weight[other])
        amount = torch.minimum(jobs.price[job[entry]] * depth, most * depth / (depth + 0.2))
        return cost.view(-1).index_add_(0, job[entry] * tries + one % tries, amount).view(self.shape)

    def crooked(self) -> Tensor:
        stage, first = self.stage, self.jobs.first
        turn = crookedness(self.turn * self.start.heading, stage.squares[:, first, None])
        return SQUARENESS * severity(turn.abs(), 0.02) * stage.unturned[first]

    def applied(self, choice: Tensor) -> Poses:
        """The layouts with each job at its chosen try. A body in two jobs goes with the later."""
        poses, jobs = self.strain.poses, self.jobs
        body, job = (jobs.move(torch.arange(self.stage.count)) & ((choice > 0) | ~self.seen[jobs.first])).nonzero().T
        last = torch.full(poses.centre.shape, -1).view(-1)
        last = last.scatter_reduce_(0, body * self.strain.size + jobs.layout[job], job, "amax").view(poses.centre.shape)
        centre, turn = (field.gather(1, choice[:, None])[:, 0][last] for field in (self.centre, self.turn))
        moved = Poses(centre + turn * (poses.centre - self.start.centre[last, 0]), turn * poses.heading)
        return moved.where(last >= 0, poses)
