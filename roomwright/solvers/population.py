"""A batch of layouts with their scores, improved region by region."""

from typing import NamedTuple

import torch
from torch import Tensor

from roomwright.layout.validation import Validation
from roomwright.solvers.mover import Mover
from roomwright.solvers.stage import Poses
from roomwright.solvers.strain import Strain

FAULTLESS = 4e-3
WORTH_WALKING = 0.35  # in a loose layout with more faults than this, routes mean nothing yet
MOST_WALKS = 4  # in one round, since each is exact and slow


class Marks(NamedTuple):
    """[regions, layouts] each. `detours` is the cost of blocked routes, and counts as zero until `walked`."""

    faults: Tensor
    prior_cost: Tensor
    straying: Tensor
    detours: Tensor
    walked: Tensor

    @property
    def total(self) -> Tensor:
        return self.faults + self.prior_cost + self.straying + self.detours


class Population:
    """With `walks`, routes are judged too, but only in the layouts that lead."""

    def __init__(self, mover: Mover, strain: Strain, firm: bool, walks: bool = False) -> None:
        self.mover, self.stage, self.firm, self.walks = mover, mover.stage, firm, walks
        self.strain, self.marks = strain, self._marked(strain)
        self._usual_detour = 0.0
        self._walk(strain.size if firm else MOST_WALKS)

    def _marked(self, strain: Strain) -> Marks:
        faults, prior_cost = strain.cost(self.firm)
        zeros = torch.zeros_like(faults)
        straying = zeros.index_add(0, self.stage.region, self.mover.straying(slice(None), *strain.poses))
        return Marks(faults, prior_cost, straying, zeros, torch.full(faults.shape, not self.walks))

    def _detour(self, poses: Poses, layout: int) -> float:
        detour = Validation(self.stage.problem, self.stage.boxes_at(poses, layout)).detours
        self._usual_detour = (self._usual_detour + detour) / 2
        return detour

    @property
    def _doubt(self) -> Tensor:
        """What the routes of each layout that has not been walked are likely to cost."""
        return (self._usual_detour + 2 * FAULTLESS) * ~self.marks.walked

    @property
    def _proven(self) -> Tensor:
        """The totals, with every layout that has been walked ahead of the rest."""
        return self.marks.total + 1e6 * ~self.marks.walked

    def _walk(self, most: int = MOST_WALKS) -> None:
        for _ in range(most if self.walks else 0):
            best = int(self.marks.total[0].argmin())
            if self.marks.walked[0, best] or (not self.firm and self.marks.faults[0, best] > WORTH_WALKING):
                break
            self.marks.detours[0, best], self.marks.walked[0, best] = self._detour(self.strain.poses, best), True

    def standing(self, wanted: int) -> tuple[Tensor, bool]:
        """Each region's cost in the worst of the layouts wanted, and whether only taste is left in them."""
        marks = self.marks
        hard = marks.faults + marks.detours + self._doubt
        cost = (hard + marks.prior_cost).kthvalue(wanted, 1).values
        return cost, float(hard.kthvalue(wanted, 1).values.max()) < FAULTLESS

    def consider(self, tried: Strain, breed: bool, heat: float) -> None:
        """Keep each tried layout that is better than the one that it came from, or by chance not much worse.

        `heat` is that chance's scale for the worst layout. The best is never given up.
        """
        old, new = self.marks, self._marked(tried)
        rank = (old.total + self._doubt).argsort(dim=1, stable=True).argsort(dim=1) / tried.size
        warmth = (0.25 * old.faults.clamp(max=0.4) * (not self.firm) + heat * rank) * (rank > 0)
        better = new.total < old.total - warmth * self.mover.random(*rank.shape).log()
        if self.walks and old.walked[0, best := int(self._proven[0].argmin())] and better[0, best]:
            new.detours[0, best], new.walked[0, best] = self._detour(tried.poses, best), True
            better[0, best] = new.total[0, best] < old.total[0, best]
        self.marks = Marks(*(torch.where(better, *pair) for pair in zip(new, old, strict=True)))
        poses = tried.poses.where(better[self.stage.region], self.strain.poses)
        if breed:  # the worst quarter make way for copies of the best
            order, quarter = (self.marks.total + self._doubt).argsort(dim=1, stable=True), max(tried.size // 4, 1)
            heirs = torch.cat([order[:, :-quarter], order[:, :quarter]], 1)
            self.marks, poses = Marks(*(mark.gather(1, heirs) for mark in self.marks)), self._gathered(poses, heirs)
        self.strain = Strain(self.stage, poses, give=tried.give)
        self._walk()

    def _gathered(self, poses: Poses, layouts: Tensor) -> Poses:
        return Poses(*(field.gather(1, layouts[self.stage.region]) for field in poses))

    def best(self, count: int) -> Poses:
        return self._gathered(self.strain.poses, self._proven.argsort(dim=1, stable=True)[:, :count])
