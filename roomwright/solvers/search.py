"""The search at one level: construct starts, insist on every relation, then let the fewest give, and finish exactly."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from roomwright.solvers.forest import waves_of
from roomwright.solvers.freedom import Freedom
from roomwright.solvers.hops import Hops, Jobs
from roomwright.solvers.newton import Firmness, relax
from roomwright.solvers.stage import Poses, Stage, tensor
from roomwright.solvers.strain import Strain

GRIP = 0.01
LITERAL = [Firmness(0, GRIP, 1e-4)] * 3
NUDGE = [Firmness(0.01, GRIP, 1e-4)] * 3
SOFT = [Firmness(1, GRIP, 0.005)] * 4 + [Firmness(5, GRIP, 0.02)]
SQUEEZE = [Firmness(contact, GRIP, min(0.01 * contact, 5)) for contact in np.geomspace(20, 3e4, 14).tolist()]
QUICK_SQUEEZE = [Firmness(contact, GRIP, min(0.01 * contact, 10)) for contact in np.geomspace(100, 3e4, 6).tolist()]
FINISH = [Firmness(1e5, 5e-3, 30), Firmness(1e6, 3e-3, 100), Firmness(1e7, 1e-3, 1e3)] + [Firmness(1e8, 3e-4, 1e4)] * 12

PERFECT = 1e-3
ONLY_TASTE = 0.085
STRAYING = 0.004  # the cost of each metre that a body moves from where it was, or stands from its anchor
MOST_ENTRIES = 4_000_000


@dataclass
class Effort:
    """`scale` multiplies the rounds that a search may take. `report` hears its progress and may raise to cancel."""

    rng: np.random.Generator
    deadline: float = math.inf
    report: Callable[[], None] = lambda: None
    scale: float = 1.0

    def scaled(self, factor: float) -> "Effort":
        return replace(self, scale=self.scale * factor)

    @property
    def expired(self) -> bool:
        self.report()
        return time.monotonic() > self.deadline


class Search:
    def __init__(self, stage: Stage, effort: Effort, size: int | None = None) -> None:
        self.stage, self.effort, self.rng = stage, effort, effort.rng
        load = int(stage.movable.sum()) + len(stage.collider) / 4 + len(stage.rows) / 12
        self.size = size or int(np.clip(400 / (load + 8), 2, 16))
        self.tries = 24
        self.movable = tensor(stage.movable)[:, None]
        self.was_placed = tensor(stage.placed & stage.movable)[:, None]
        self.everything = torch.ones(stage.count, dtype=torch.bool)
        self.warm = bool(self.was_placed.any())

    def _random(self, *shape: int) -> Tensor:
        return tensor(self.rng.random(shape))

    def _straying(self, body: Tensor | slice, centre: Tensor, heading: Tensor) -> Tensor:
        stage = self.stage
        away = (centre - stage.home.centre[body]).abs() + (heading - stage.home.heading[body]).abs()
        cost = (away + away.clamp(max=0.1) * 5) * self.was_placed[body]
        if stage.level.anchors:
            cost = cost + (centre - stage.middle[body, None]).abs() * (self.movable & ~self.was_placed)[body]
        return STRAYING * cost

    def _score(self, strain: Strain, firm: bool) -> tuple[Tensor, Tensor]:
        """[regions, layouts] of faults alone, and with straying."""
        faults = strain.cost(firm)
        return faults, faults.index_add(0, self.stage.region, self._straying(slice(None), *strain.poses))

    def _priced(self, hops: Hops, giving: float) -> tuple[Tensor, Tensor]:
        missed = hops.project(giving)
        straying = self._straying(hops.jobs.first, hops.centre, hops.turn * hops.start.heading)
        return missed, (missed + hops.crowding() + hops.crooked() + straying).nan_to_num_(math.inf)

    def start(self) -> Poses:
        """Bodies with a pose keep it. The others are placed in waves, each after whatever it is related to."""
        stage, seen = self.stage, tensor(self.stage.placed).clone()
        poses = stage.home.layouts(torch.zeros(self.size, dtype=torch.long))
        most = max(MOST_ENTRIES // (self.size * (len(stage.rows) + len(stage.collider) + 1)), 1)
        for wave in waves_of(np.flatnonzero(~stage.placed).tolist(), stage.links):
            for bodies in tensor(wave).split(most):
                self.effort.report()
                first, layout = bodies.repeat(self.size), torch.arange(self.size).repeat_interleave(len(bodies))
                jobs = Jobs(layout, first, first + 1, torch.full(first.shape, 0.3, dtype=torch.float64))
                hops = Hops(Strain(stage, self._parked(poses, seen)), jobs, 32 if self.warm else 6, self.rng, seen)
                poses = hops.applied(self._priced(hops, 0.0)[1].argmin(1))
                seen = seen.index_fill(0, bodies, True)
        return poses

    def _parked(self, poses: Poses, seen: Tensor) -> Poses:
        """Unplaced bodies wait in a line far away, where they overlap nothing."""
        waiting = self.stage.middle + (2e4 + 5 * torch.arange(self.stage.count)) / self.stage.axes
        return Poses(torch.where(seen[:, None], poses.centre, waiting[:, None]), poses.heading)

    def _jobs(self, strain: Strain, firm: bool) -> Jobs:
        """Some of the bodies at fault in each layout: alone, with their followers, or with whatever they follow."""
        stage = self.stage
        blame = strain.blame(firm) * self.movable
        at_fault = blame > PERFECT / 10
        keys = self._random(*blame.shape).log() / blame.clamp(1e-9, 3).sqrt() - 1e12 * ~at_fault
        counts = at_fault.sum(0)
        wanted = torch.minimum(
            counts, (counts / 2).clamp(min=3).pow(self._random(self.size)).long() + stage.regions - 1
        )
        most = max(MOST_ENTRIES // (self.size * (len(stage.rows) + len(stage.collider))), 1)
        order = keys.argsort(dim=0, descending=True, stable=True)[:most]
        rank, layout = (torch.arange(len(order))[:, None] < wanted).nonzero().T
        first, (kind, alone, price) = order[rank, layout], self._random(3, len(rank))
        for chance in (0.5, 0.3, 0.2, 0.2, 0.15, 0.15):
            first = torch.where(kind < chance, stage.parents[first], first)
        end = torch.where(alone < (0.3 if firm else 0.1), first + 1, stage.ends[first])
        return Jobs(layout, first, end, 0.5 * 40**price if firm else torch.full_like(price, 0.3))

    def _hopped(self, strain: Strain, firm: bool) -> Poses:
        jobs = self._jobs(strain, firm)
        if not len(jobs.first):
            return strain.poses
        hops = Hops(strain, jobs, self.tries, self.rng, self.everything)
        missed, cost = self._priced(hops, 0.25 if firm else 0.0)
        moves = (hops.centre - hops.start.centre).abs() + (hops.turn - 1).abs()
        # A pose that looks no better often is, once its new neighbours have made room.
        restless = self._random(len(moves), 1) < 0.6
        allowed = (moves > 0.15) & (missed < missed[:, :1] + 0.15)
        cost = cost - 10 * (allowed & restless) * (cost < cost[:, :1] + 1)
        return hops.applied(cost.argmin(1))

    def _rounds(self, strain: Strain, firm: bool, schedule: Sequence[Firmness], most: int, patience: int) -> Strain:
        """Hop, relax, and keep what is better, region by region."""
        stage, (faults, score) = self.stage, self._score(strain, firm)
        record, waited = faults.amin(1), 0
        for number in range(math.ceil(most * self.effort.scale)):
            best = float(faults.amin(1).max())
            only_taste = best < ONLY_TASTE and not self._unsettled(strain, faults)
            allowed = min(3 if only_taste else math.inf, max(patience * self.effort.scale, 2))
            if best < PERFECT or waited >= allowed or self.effort.expired:
                break
            tried = relax(stage, self._hopped(strain, firm), schedule)
            new_faults, new_score = self._score(tried, firm)
            heat = 0.0 if firm else 0.25 * faults.clamp(max=0.4) * -self._random(*score.shape).log()
            better = new_score < score + heat
            faults, score = torch.where(better, new_faults, faults), torch.where(better, new_score, score)
            poses = tried.poses.where(better[stage.region], strain.poses)
            if number % 2:
                heirs = self._heirs(score)
                faults, score, poses = faults.gather(1, heirs), score.gather(1, heirs), self._gathered(poses, heirs)
            strain = Strain(stage, poses)
            improved = bool((faults.amin(1) < record * 0.97 - PERFECT).any())
            record, waited = torch.minimum(record, faults.amin(1)), 0 if improved else waited + 1
        return strain

    def _unsettled(self, strain: Strain, faults: Tensor) -> bool:
        """Whether more than taste is at fault in some region's best layout."""
        tastes = torch.zeros_like(faults).index_add_(
            0, self.stage.demand_region, strain.missed(False) * self.stage.is_taste
        )
        return bool(((faults - tastes).amin(1) > 0.021 * (strain.crooked.abs().amax() > 0.002) + PERFECT).any())

    def _is_hopeless(self, strain: Strain) -> bool:
        """Whether the relations themselves rule out a perfect layout, so that there is no point in insisting long."""
        stage, contacts = self.stage, strain.contacts
        plain = ~stage.is_taste & ~stage.has_space & (stage.options == 1) & (stage.weight >= 1)
        if ((strain.squared > 0.05**2) & plain).all(1).any():
            return True
        deep = (contacts.layout == 0) & (contacts.depth > 2 * GRIP)
        deep &= (
            contacts.demand < 0
            if not len(plain)
            else (contacts.demand < 0) | (~stage.is_taste & (stage.options == 1))[contacts.demand, 0]
        )
        one, two = (stage.box.body[piece[deep]] for piece in (contacts.first, contacts.second))
        return bool(deep.any() and Freedom(stage, strain.poses).locked(one, two).any())

    def _heirs(self, score: Tensor) -> Tensor:
        """[regions, layouts]: the worst quarter of the layouts are replaced by the best."""
        order, quarter = score.argsort(dim=1, stable=True), max(self.size // 4, 1)
        return torch.cat([order[:, : self.size - quarter], order[:, :quarter]], 1)

    def _gathered(self, poses: Poses, layouts: Tensor) -> Poses:
        return Poses(*(field.gather(1, layouts[self.stage.region]) for field in poses))

    def _ranked(self, strain: Strain, count: int) -> Poses:
        return self._gathered(strain.poses, self._score(strain, True)[1].argsort(dim=1, stable=True)[:, :count])

    def literal(self) -> Poses:
        """One layout in which nothing gives for an overlap. Things that had a place are not parted at all."""
        strain = Strain(self.stage, self.start())
        if not _perfect(strain.cost(False)):
            strain = relax(self.stage, strain.poses, LITERAL)
            if not self.stage.placed.all():
                strain = self._rounds(relax(self.stage, strain.poses, NUDGE), False, NUDGE, 2, 2)
        return self._gathered(strain.poses, self._score(strain, False)[1].argmin(1, keepdim=True))

    def run(self, keep: int = 1) -> Poses:
        """The best layouts found, best first."""
        stage = self.stage
        if stage.frozen.all():
            return stage.home
        strain = Strain(stage, start := self.start())
        if not _perfect(strain.cost(False)):
            strain = relax(stage, start, [*LITERAL[self.warm :], *SOFT])
            patience = 2 if not _perfect(strain.cost(False)) and self._is_hopeless(strain) else 25
            strain = self._rounds(strain, False, SOFT, 80, patience)
        if not _perfect(strain.cost(False)):
            strain = relax(stage, strain.poses, SQUEEZE)
            if self.warm:  # what gave last time need not be tried again by moving everything
                present = relax(stage, start.layouts(slice(2)), QUICK_SQUEEZE).poses
                strain = Strain(stage, self._ranked(Strain(stage, strain.poses.beside(present)), self.size))
            strain = self._rounds(strain, True, QUICK_SQUEEZE, 10, 5)
        return self._ranked(relax(stage, self._ranked(strain, keep + 1), FINISH), keep)


def _perfect(faults: Tensor) -> bool:
    """Whether every region has a faultless layout."""
    return float(faults.amin(1).max()) < PERFECT
