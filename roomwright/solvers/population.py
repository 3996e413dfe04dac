"""A batch of layouts with their scores. The regions of a level are independent, so each keeps its own best."""

from typing import NamedTuple

import numpy as np

from roomwright.geometry.boxes import Array
from roomwright.layout.validation import Validation
from roomwright.solvers.arrays import Poses, sums
from roomwright.solvers.evaluation import Score
from roomwright.solvers.moves import Moves

FAULTLESS = 4e-3
WORTH_WALKING = 0.35  # in a loose layout with more faults than this, routes mean nothing yet
MOST_WALKS = 4  # in one round, since each is exact and slow


class Marks(NamedTuple):
    """[regions, layouts] each. `detours` is the cost of blocked routes, and counts as zero until `walked`."""

    faults: Array
    minor: Array
    straying: Array
    detours: Array
    walked: Array

    @property
    def total(self) -> Array:
        return self.faults + self.minor + self.straying + self.detours


class Population:
    """Scored strictly, or as `firm`. With `walks`, routes are judged too, but only in the layouts that lead."""

    def __init__(self, moves: Moves, poses: Poses, score: Score, firm: bool, walks: bool) -> None:
        self.moves, self.subproblem, self.firm, self.walks = moves, moves.subproblem, firm, walks
        self.poses, self.score, self.marks, self._usual_detour = poses, score, self._marked(poses, score), 0.0
        self._walk(poses.centre.shape[1] if firm else MOST_WALKS)

    def _marked(self, poses: Poses, score: Score) -> Marks:
        shape, straying = score.faults.shape, self.moves.straying(slice(None), poses)
        straying = sums(self.subproblem.region[:, None], np.arange(shape[1]), straying, shape)
        return Marks(score.faults, score.minor, straying, np.zeros(shape), np.full(shape, not self.walks))

    def _detour(self, poses: Poses, layout: int) -> float:
        detour = Validation(self.subproblem.problem, self.subproblem.boxes_at(poses, layout)).detours
        self._usual_detour = (self._usual_detour + detour) / 2
        return detour

    @property
    def _doubt(self) -> Array:
        """What the routes of each layout that has not been walked are likely to cost."""
        return (self._usual_detour + 2 * FAULTLESS) * ~self.marks.walked

    @property
    def _proven(self) -> Array:
        """The totals, with every layout that has been walked ahead of the rest."""
        return self.marks.total + 1e6 * ~self.marks.walked

    def _walk(self, most: int = MOST_WALKS) -> None:
        for _ in range(most if self.walks else 0):
            best = int(self.marks.total[0].argmin())
            if self.marks.walked[0, best] or (not self.firm and self.marks.faults[0, best] > WORTH_WALKING):
                break
            self.marks.detours[0, best], self.marks.walked[0, best] = self._detour(self.poses, best), True

    def standing(self, wanted: int) -> tuple[Array, bool]:
        """Each region's cost in the worst of the layouts wanted, and whether only minor faults are left in them."""
        hard = self.marks.faults + self.marks.detours + self._doubt
        return np.sort(hard + self.marks.minor)[:, wanted - 1], bool(np.sort(hard)[:, wanted - 1].max() < FAULTLESS)

    def consider(self, poses: Poses, score: Score, breed: bool, heat: float) -> None:
        """Keep each new layout that is better than the one that it came from, or by chance not much worse.

        `heat` is that chance's scale for the worst layout. The best is never given up.
        """
        old, new, size = self.marks, self._marked(poses, score), poses.centre.shape[1]
        rank = (old.total + self._doubt).argsort(kind="stable").argsort() / size
        warmth = (0.25 * old.faults.clip(max=0.4) * (not self.firm) + heat * rank) * (rank > 0)
        better = new.total < old.total - warmth * np.log(self.moves.rng.random(rank.shape))
        if self.walks and old.walked[0, best := int(self._proven[0].argmin())] and better[0, best]:
            new.detours[0, best], new.walked[0, best] = self._detour(poses, best), True
            better[0, best] = new.total[0, best] < old.total[0, best]
        self.poses, self.marks = self.poses.beside(poses), Marks(*map(np.hstack, zip(old, new, strict=True)))
        self.score = Score(*map(np.hstack, zip(self.score, score, strict=True)))
        self._keep(np.arange(size) + size * better)
        if breed:  # the worst quarter make way for copies of the best
            order, quarter = (self.marks.total + self._doubt).argsort(kind="stable"), max(size // 4, 1)
            self._keep(np.hstack([order[:, :-quarter], order[:, :quarter]]))
        self._walk()

    def _keep(self, layouts: Array) -> None:
        """Replace each region's layouts by those numbered in `layouts`, [regions, layouts]."""
        regions, bodies = np.arange(len(layouts))[:, None], self._cells(layouts)
        self.poses = Poses(*(field[bodies] for field in self.poses))
        self.marks = Marks(*(mark[regions, layouts] for mark in self.marks))
        self.score = Score(self.marks.faults, self.marks.minor, self.score.blame[bodies], self.score.jammed[bodies])

    def _cells(self, layouts: Array) -> tuple[Array, Array]:
        return np.arange(self.subproblem.count)[:, None], layouts[self.subproblem.region]

    def best(self, count: int) -> Poses:
        cells = self._cells(self._proven.argsort(kind="stable")[:, :count])
        return Poses(self.poses.centre[cells], self.poses.heading[cells])

    @property
    def is_jammed(self) -> bool:
        """Whether solids overlap in the best layout."""
        return bool(self.score.jammed[self._cells(self._proven.argmin(1)[:, None])].any())

    def keep_the_best(self, count: int, copies: int = 1) -> None:
        self._keep(self._proven.argsort(kind="stable")[:, :count].repeat(copies, 1))
