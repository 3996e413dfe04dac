"""Chooses the discrete moves: where each body starts, and which of those at fault are moved or swapped."""

from functools import cached_property

import numpy as np

from roomwright.geometry.boxes import Array
from roomwright.solvers.arrays import Poses
from roomwright.solvers.budget import Budget
from roomwright.solvers.evaluation import Score
from roomwright.solvers.forest import waves_of
from roomwright.solvers.lattices import filled, new_lattices
from roomwright.solvers.proposals import Jobs, Proposals
from roomwright.solvers.subproblem import Subproblem

SOFT_PRICE, JAMMED_PRICE = 0.3, 30.0  # of a metre of overlap
A_REAL_MOVE = 0.15  # metres, plus radians
AT_FAULT = 1e-4
MOST_TRIED_PIECES = 100_000  # in one batch of proposals


class Moves:
    """For `size` layouts at once. With `compact`, a unit's member that is free to move stays near its anchor."""

    def __init__(self, subproblem: Subproblem, budget: Budget, size: int, compact: bool = True) -> None:
        self.subproblem, self.budget, self.config, self.rng, self.size = (
            subproblem,
            budget,
            budget.config,
            budget.rng,
            size,
        )
        self._was_placed = (subproblem.placed & subproblem.movable)[:, None]
        self._gathers = subproblem.movable[:, None] & ~self._was_placed & (compact and bool(subproblem.level.anchors))
        self.is_warm = bool(self._was_placed.any())
        pieces_a_job = size * self.config.tries * (len(subproblem.collider) / subproblem.count + 1)
        self._most_jobs = max(int(MOST_TRIED_PIECES / pieces_a_job), 1)

    def straying(self, body: Array, poses: Poses) -> Array:
        """The cost of these bodies' standing away from where they were, or, if they are new, from their anchors."""
        sub = self.subproblem
        away = abs(poses.centre - sub.home.centre[body]) + abs(poses.heading - sub.home.heading[body])
        apart = abs(poses.centre - sub.middle[body, None]) * self._gathers[body]
        return self.config.straying * ((away + 5 * away.clip(max=0.1)) * self._was_placed[body] + apart)

    def _priced(self, proposals: Proposals, tries: int, giving: float) -> tuple[Array, Array]:
        """[jobs, tries]: the cost of the constraints that are missed, and the whole cost."""
        proposals.draw(tries, self.rng)
        missed = proposals.project(self.config.projection_steps, giving, self.rng)
        cost = missed + proposals.crowding() + self.straying(proposals.jobs.first, proposals.tried)
        return missed, np.nan_to_num(cost, nan=np.inf)

    def start(self) -> Poses:
        """Bodies with a pose keep it. The others are placed in waves, each after whatever it is related to."""
        sub, seen = self.subproblem, self.subproblem.placed.copy()
        poses, tries = (
            sub.home.layouts([0] * self.size),
            2 * self.config.tries if self.is_warm else self.config.first_tries,
        )
        lattices, at_once = new_lattices(sub), max(self._most_jobs * self.config.tries // tries, 1)
        for wave in waves_of(np.flatnonzero(~seen).tolist(), sub.links):
            for bodies in np.split(np.array(wave), range(at_once, len(wave), at_once)):
                self.budget.report()
                first, layout = np.tile(bodies, self.size), np.arange(self.size).repeat(len(bodies))
                proposals = Proposals(sub, poses, Jobs(layout, first, first + 1, np.full(len(first), SOFT_PRICE)), seen)
                poses = proposals.applied(self._priced(proposals, tries, 0.0)[1].argmin(1))
                seen[bodies] = True
            for lattice, bodies in [entry for entry in lattices if seen[entry[1]].all()]:
                poses, lattices = (
                    filled(sub, poses, lattice, bodies, seen),
                    [e for e in lattices if e[0] is not lattice],
                )
        return poses

    def _in_order_of_blame(self, blame: Array) -> Array:
        """Each layout's bodies in a random order, weighted by the root of their blame, with the blameless last."""
        keys = np.log(self.rng.random(blame.shape)) / np.sqrt(blame.clip(1e-9, 3)) - 1e12 * (blame <= AT_FAULT)
        return (-keys).argsort(0, kind="stable")

    def _relocated(self, poses: Poses, blame: Array, jammed: Array, firm: bool) -> Poses:
        """Some bodies at fault in each layout move: alone, with their followers, or with whatever they follow."""
        sub, counts = self.subproblem, (blame > AT_FAULT).sum(0)
        # A strict search explores with a few moves. A firm one makes many, most of them greedy.
        share = self.rng.uniform(0.7 * firm, 1, self.size)
        wanted = ((counts / 2).clip(min=3) ** share).astype(int) + sub.regions - 1
        rank, layout = np.nonzero(np.arange(min(sub.count, self._most_jobs))[:, None] < np.minimum(counts, wanted))
        if not len(rank):
            return poses
        culprit, (kind, alone, price, restless) = (
            self._in_order_of_blame(blame)[rank, layout],
            self.rng.random((4, len(rank))),
        )
        first = np.where(kind < 0.3, sub.roots[culprit], np.where(kind < 0.5, sub.parents[culprit], culprit))
        end = np.where(alone < (0.3 if firm else 0.1), first + 1, sub.ends[first])
        # What still overlaps after a squeeze is jammed, however slightly, and must leave whatever that breaks.
        is_jammed = jammed[culprit, layout] & firm
        price = np.where(is_jammed, JAMMED_PRICE, JAMMED_PRICE / 10**price if firm else SOFT_PRICE)
        proposals = Proposals(sub, poses, Jobs(layout, first, end, price), np.ones(sub.count, bool))
        missed, cost = self._priced(proposals, self.config.tries, 0.25 if firm else 0.0)
        moves = sum(abs(new - old) for new, old in zip(proposals.tried, proposals.start, strict=True)) > A_REAL_MOVE
        # A pose that looks no better often is, once its new neighbours have made room.
        hopeful = (
            (restless[:, None] < (0.15 if firm else 0.6)) & (missed < missed[:, :1] + 0.15) & (cost < cost[:, :1] + 1)
        )
        return proposals.applied((cost - 1000 * (moves & (hopeful | is_jammed[:, None]))).argmin(1))

    @cached_property
    def _fixtures(self) -> Array:
        """Mask [bodies, fixtures] of the walls and the like that each body may stand at. The last column is none."""
        sub = self.subproblem
        rows = (sub.target.body == 0) & ~sub.is_angle
        things, column = np.unique(sub.target_frame[rows], return_inverse=True)
        ties = np.zeros((sub.count, len(things) + 1), bool)
        ties[sub.source.body[rows], column] = sub.target_frame[rows] > 0
        ties[:, -1] = ~np.isin(np.arange(sub.count), sub.source.body[rows])
        return ties & (sub.movable & (sub.roots == np.arange(sub.count)))[:, None]

    def _swapped(self, poses: Poses, blame: Array) -> tuple[Poses, Array]:
        """In each layout, a body at fault changes places with another of its wall. Also, which had such a pair."""
        sub, layouts, one = (
            self.subproblem,
            np.arange(self.size),
            self.subproblem.roots[self._in_order_of_blame(blame)[0]],
        )
        kin = (self._fixtures[one] @ self._fixtures.T) & (sub.region == sub.region[one, None])
        kin[layouts, one] = False
        two, before = (kin * self.rng.random(kin.shape)).argmax(1), poses
        for mover, other in ((one, two), (two, one)):
            start, end = (Poses(*(field[body, layouts] for field in before)) for body in (mover, other))
            poses = before.moved(start, end).where(sub.roots[:, None] == mover, poses)
        return poses, kin.any(1) & (blame.max(0) > AT_FAULT)

    def proposed(self, poses: Poses, score: Score, detours: Array, firm: bool, swapping: float) -> Poses:
        """New layouts to relax. `detours`, [layouts], is the cost of blocked routes, which any body may cause."""
        sub = self.subproblem
        # A follower that chose badly, like a mirror on the wrong wall, holds its leader back and feels nothing itself.
        blame = (score.blame + 0.3 * score.blame[sub.parents] * sub.has_choice[:, None] + 0.1 * detours) * sub.movable[
            :, None
        ]
        if not swapping:
            return self._relocated(poses, blame, score.jammed, firm)
        swapped, swaps = self._swapped(poses, blame)
        swaps &= self.rng.random(self.size) < swapping
        return swapped.where(swaps, self._relocated(poses, blame * ~swaps, score.jammed, firm))
