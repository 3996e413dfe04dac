"""Chooses the discrete moves: where each body starts, and which of those at fault hop."""

import math
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from roomwright.constraints.measures import Measure
from roomwright.solvers.budget import Budget
from roomwright.solvers.forest import waves_of
from roomwright.solvers.hops import Hops, Jobs
from roomwright.solvers.stage import Poses, Stage, tensor
from roomwright.solvers.strain import Strain

TRIES, FIRST_TRIES = 24, 6
STRAYING = 0.004  # the cost of each metre that a body moves from where it was, or stands from its anchor
MOST_ENTRIES = 4_000_000  # jobs times rows and pieces, in one batch of hops
A_REAL_MOVE = 0.15
AT_FAULT = 1e-4


class Mover:
    """With `compact`, a member that its relations leave free starts near its anchor."""

    def __init__(self, stage: Stage, budget: Budget, size: int, compact: bool = True) -> None:
        self.stage, self.budget, self.size = stage, budget, size
        self.movable = tensor(stage.movable)[:, None]
        self.was_placed = tensor(stage.placed & stage.movable)[:, None]
        self.gathers = self.movable & ~self.was_placed & (compact and bool(stage.level.anchors))
        self.warm = bool(self.was_placed.any())
        self.most_jobs = max(MOST_ENTRIES // (size * (len(stage.rows) + len(stage.collider) + 1)), 1)

    def random(self, *shape: int) -> Tensor:
        return tensor(self.budget.rng.random(shape))

    def straying(self, body: Tensor | slice, centre: Tensor, heading: Tensor) -> Tensor:
        stage = self.stage
        away = (centre - stage.home.centre[body]).abs() + (heading - stage.home.heading[body]).abs()
        apart = (centre - stage.middle[body, None]).abs()
        return STRAYING * ((away + 5 * away.clamp(max=0.1)) * self.was_placed[body] + apart * self.gathers[body])

    def _priced(self, hops: Hops, giving: float) -> tuple[Tensor, Tensor]:
        missed = hops.project(giving)
        straying = self.straying(hops.jobs.first, hops.centre, hops.turn * hops.start.heading)
        return missed, (missed + hops.crowding() + hops.crooked() + straying).nan_to_num_(math.inf)

    def start(self) -> Poses:
        """Bodies with a pose keep it. The others are placed in waves, each after whatever it is related to."""
        stage, seen = self.stage, tensor(self.stage.placed).clone()
        poses = stage.home.layouts(torch.zeros(self.size, dtype=torch.long))
        for wave in waves_of(np.flatnonzero(~stage.placed).tolist(), stage.links):
            for begin in range(0, len(wave), self.most_jobs):
                self.budget.report()
                bodies = tensor(wave[begin : begin + self.most_jobs])
                first, layout = bodies.repeat(self.size), torch.arange(self.size).repeat_interleave(len(bodies))
                jobs = Jobs(layout, first, first + 1, torch.full(first.shape, 0.3, dtype=torch.float64))
                tries = 2 * TRIES if self.warm else FIRST_TRIES
                hops = Hops(Strain(stage, self._parked(poses, seen)), jobs, tries, self.budget.rng, seen)
                poses = hops.applied(self._priced(hops, 0.0)[1].argmin(1))
                seen = seen.index_fill(0, bodies, True)
        return poses

    def _parked(self, poses: Poses, seen: Tensor) -> Poses:
        """Unplaced bodies wait in a line far away, where they overlap nothing."""
        waiting = self.stage.middle + (2e4 + 5 * torch.arange(self.stage.count)) / self.stage.axes
        return Poses(torch.where(seen[:, None], poses.centre, waiting[:, None]), poses.heading)

    def _jobs(self, blame: Tensor, firm: bool) -> tuple[Jobs, Tensor]:
        """Some of the bodies at fault in each layout: alone, with their followers, or with whatever they follow."""
        stage, at_fault = self.stage, blame > AT_FAULT
        keys = self.random(*blame.shape).log() / blame.clamp(1e-9, 3).sqrt() - 1e12 * ~at_fault
        counts = at_fault.sum(0)
        wanted = (counts / 2).clamp(min=3).pow(self.random(self.size)).long() + stage.regions - 1
        order = keys.argsort(dim=0, descending=True, stable=True)[: self.most_jobs]
        rank, layout = (torch.arange(len(order))[:, None] < torch.minimum(counts, wanted)).nonzero().T
        culprit, (kind, alone, price) = order[rank, layout], self.random(3, len(rank))
        first = torch.where(kind < 0.5, stage.parents[culprit], culprit)
        first = torch.where(kind < 0.3, stage.roots[culprit], first)
        end = torch.where(alone < (0.3 if firm else 0.1), first + 1, stage.ends[first])
        return Jobs(layout, first, end, 0.5 * 40**price if firm else torch.full_like(price, 0.3)), culprit

    @cached_property
    def _kin(self) -> Tensor:
        """[bodies, bodies]: leaders that could change places: they may stand at the same wall, or both at none."""
        stage, problem = self.stage, self.stage.problem
        rows = stage.rows[
            (stage.body_of[problem.target[stage.rows]] == 0) & (problem.measure[stage.rows] < Measure.TURN)
        ]
        things, column = np.unique(problem.target[rows], return_inverse=True)
        ties = np.zeros((stage.count, len(things) + 1), np.float32)
        ties[stage.body_of[problem.source[rows]], column] = problem.target[rows] > 0
        ties[:, -1] = 1
        ties[stage.body_of[problem.source[rows]], -1] = 0
        leads = self.movable[:, 0] & (stage.roots == torch.arange(stage.count))
        kin = tensor(ties @ ties.T > 0) & leads & leads[:, None] & (stage.region == stage.region[:, None])
        return kin.fill_diagonal_(False)

    def _swapped(self, poses: Poses, blame: Tensor) -> tuple[Poses, Tensor]:
        """In each layout, a body at fault and one of its kin change places. Also, in which layouts there was a pair."""
        stage, layouts = self.stage, torch.arange(self.size)
        one = stage.roots[(self.random(*blame.shape).log() / blame.clamp(1e-12, 3).sqrt()).argmax(0)]
        luck, two = (self._kin[one] * self.random(self.size, stage.count)).max(1)
        for mover, other, before in ((one, two, poses), (two, one, poses)):
            start, end = (Poses(*(field[body, layouts] for field in before)) for body in (mover, other))
            turn = end.heading * start.heading.conj()
            moved = Poses(end.centre + turn * (before.centre - start.centre), turn * before.heading)
            poses = moved.where(stage.roots[:, None] == mover, poses)
        return poses, (luck > 0) & (blame.amax(0) > AT_FAULT)

    def moved(self, strain: Strain, firm: bool, detours: Tensor, swapping: float) -> Poses:
        """`detours` is each layout's cost in blocked routes, for which any body may be to blame."""
        stage, blame = self.stage, strain.blame(firm)
        # A follower that chose badly, like a mirror on the wrong wall, holds its leader back and feels nothing itself.
        blame = (blame + 0.3 * blame[stage.parents] * stage.has_choice + 0.1 * detours) * self.movable
        if not swapping:
            return self._hopped(strain, blame, firm)
        swapped, swaps = self._swapped(strain.poses, blame)
        swaps &= self.random(self.size) < swapping
        return swapped.where(swaps, self._hopped(strain, blame * ~swaps, firm))

    def _hopped(self, strain: Strain, blame: Tensor, firm: bool) -> Poses:
        jobs, culprit = self._jobs(blame, firm)
        if not len(culprit):
            return strain.poses
        # What still overlaps after a squeeze is jammed, however slightly, and must leave whatever that breaks.
        jammed = strain.jammed()[culprit, jobs.layout, None] & firm
        jobs = jobs._replace(price=torch.where(jammed[:, 0], 30, jobs.price))
        hops = Hops(strain, jobs, TRIES, self.budget.rng, torch.ones(self.stage.count, dtype=torch.bool))
        missed, cost = self._priced(hops, 0.25 if firm else 0.0)
        moves = (hops.centre - hops.start.centre).abs() + (hops.turn - 1).abs() > A_REAL_MOVE
        # A pose that looks no better often is, once its new neighbours have made room.
        restless = (self.random(len(moves), 1) < 0.6) & (missed < missed[:, :1] + 0.15) & (cost < cost[:, :1] + 1)
        return hops.applied((cost - 1000 * (moves & (restless | jammed))).argmin(1))
