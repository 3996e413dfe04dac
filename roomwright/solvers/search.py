"""The search at one level, in phases. A round of any phase proposes discrete moves, relaxes, and keeps what is better.

1. Strict: contacts are soft, and the search insists on every constraint.
2. Relaxed, if that failed: contacts stiffen, so that the fewest constraints give.
3. Finish: contacts become rigid, so that flush is flush.
4. Unjam, if solids still overlap: they move away, whatever that breaks.
"""

import math

import numpy as np

from roomwright.solvers.arrays import Poses
from roomwright.solvers.budget import Budget
from roomwright.solvers.config import LOSS_SCALE, Patience, Schedule
from roomwright.solvers.evaluation import Evaluation, Score
from roomwright.solvers.gauss_newton import relax
from roomwright.solvers.moves import Moves
from roomwright.solvers.nullspace import Nullspace
from roomwright.solvers.population import FAULTLESS, Population
from roomwright.solvers.subproblem import Subproblem

ONLY_PRIORS = 0.07  # a lesser cost has no preference in it
AGREEMENT = 0.05  # layouts whose costs differ by a smaller share have met the same obstacle
FAR_OFF = 0.05  # metres


class Search:
    """Works on `size` layouts at once, until `wanted` of them are faultless.

    Afterwards `rounds` is how many it took, and `hopeless` says that the relations rule out a faultless layout.
    """

    def __init__(
        self, subproblem: Subproblem, budget: Budget, size: int | None = None, wanted: int = 1, compact: bool = True
    ) -> None:
        self.subproblem, self.budget, self.config, self.wanted = subproblem, budget, budget.config, wanted
        load = subproblem.movable.sum() + len(subproblem.collider) / 4 + len(subproblem.measure) / 12 + 8
        self.size = size or int(np.clip(self.config.population_load / load, 2, 6 if subproblem.level.anchors else 16))
        self.moves, problem = Moves(subproblem, budget, self.size, compact), subproblem.problem
        self.walks = problem.has_routes and not subproblem.level.anchors and wanted == 1
        self.walks &= len(problem.objects) <= self.config.most_walked_objects
        self.rounds, self.hopeless = 0, False

    def _relaxed(self, poses: Poses, schedule: Schedule, firm: bool) -> tuple[Poses, Score]:
        evaluation = relax(self.subproblem, poses, schedule, self.config, interrupt=self.budget.report)
        return evaluation.poses, evaluation.score(firm, *([schedule[-1][-1].give] if schedule else []))

    def _population(self, poses: Poses, schedule: Schedule, firm: bool) -> Population:
        return Population(self.moves, *self._relaxed(poses, schedule, firm), firm, self.walks)

    def _is_sound(self, population: Population) -> bool:
        return population.standing(self.wanted)[1]

    def _improve(self, population: Population, schedule: Schedule, patience: Patience) -> None:
        config, scale, firm = self.config, self.budget.scale, population.firm
        (record, sound), stalled = population.standing(self.wanted), 0
        for number in range(max(math.ceil(patience.rounds * scale), 2)):
            polishing = config.stalled_on_priors if record.max() < ONLY_PRIORS else config.stalled_on_preferences
            allowed = min(polishing if sound else math.inf, max(patience.stalled * scale, 2))
            if record.max() < FAULTLESS or stalled >= allowed or self.budget.expired:
                break
            stuck = stalled >= config.stuck_after and not (sound or firm)
            detours = population.marks.detours[0]
            moved = self.moves.proposed(population.poses, population.score, detours, firm, config.swapping * stuck)
            breed = number % 2 == 1 and self.wanted == 1 and not stuck
            population.consider(*self._relaxed(moved, schedule, firm), breed, config.heat * stuck)
            cost, sound = population.standing(self.wanted)
            stalled = 0 if (cost < 0.97 * record - FAULTLESS).any() else stalled + 1
            record, self.rounds = np.minimum(record, cost), self.rounds + 1

    def _is_hopeless(self, poses: Poses) -> bool:
        """Whether every layout misses a relation that leaves no choice, or the relations hold two things in overlap."""
        sub, evaluation = self.subproblem, Evaluation(self.subproblem, poses)
        broken = (evaluation.errors > FAR_OFF) & (sub.is_binding & ~sub.has_space & (sub.weight >= 1))[:, None]
        if broken.any(0).all() and 3 * broken.sum(1).max() > evaluation.size + 1:
            return True
        pairs = evaluation.pairs
        deep = (sub.is_binding[pairs.constraint] | (pairs.constraint == 0)) & (pairs.layout == 0)
        one, two = sub.pieces.body[pairs.pieces[deep & (evaluation.depth > 2 * LOSS_SCALE)]].T
        return bool(len(one) and Nullspace(sub, poses, self.config).locked(one, two).any())

    def literal(self) -> Poses:
        """One layout in which nothing gives for an overlap. If everything had a place, nothing is parted at all."""
        config, all_placed, self.walks = self.config, self.subproblem.placed.all(), False
        population = self._population(self.moves.start(), (), False)
        if not self._is_sound(population):
            population = self._population(population.poses, config.literal + config.nudging * (not all_placed), False)
            if not (all_placed or self.budget.expired or self._is_hopeless(population.poses)):
                self._improve(population, config.nudging, Patience(2, 2))
        return population.best(1)

    def _strict(self, start: Poses) -> Population:
        config = self.config
        if self.moves.is_warm:  # there may be nothing to do
            population = self._population(start, (), False)
            if population.standing(self.wanted)[0].max() < FAULTLESS:
                return population
        population = self._population(start, config.literal + config.soft, False)
        self.hopeless = not self._is_sound(population) and self._is_hopeless(population.poses)
        if self.hopeless and np.ptp(population.marks.faults) > FAULTLESS:  # bad starts can look so too, but they differ
            self._improve(population, config.soft, config.strict._replace(stalled=2))
            costs = population.marks.faults.sum(0)
            agree = np.quantile(costs, 0.6) - costs.min() < AGREEMENT * costs.min()
            self.hopeless = agree and not self._is_sound(population) and self._is_hopeless(population.poses)
        if not self.hopeless:
            self._improve(population, config.soft, config.strict)
        return population

    def _relaxed_phase(self, loose: Poses, start: Poses) -> Population:
        if self.moves.is_warm:  # what gave last time need not be tried again by moving everything
            loose = loose.beside(start.layouts([0]))
        population = self._population(loose, self.config.squeezing, True)
        population.keep_the_best(self.size)
        self._improve(population, self.config.quick_squeezing, self.config.relaxed)
        return population

    def run(self, keep: int = 1) -> Poses:
        """The best layouts found, best first."""
        if self.subproblem.frozen.all():
            return self.subproblem.home

        def finished(population: Population) -> Population:
            return self._population(population.best(keep + 1), self.config.finishing, True)

        population = self._strict(start := self.moves.start())
        if not (self._is_sound(population) and self._is_sound(result := finished(population))):
            result = finished(self._relaxed_phase(population.best(self.size), start))
        if result.is_jammed and not self.budget.expired:
            result.keep_the_best(1, self.size)
            self._improve(result, self.config.quick_squeezing + self.config.finishing[:2], self.config.unjamming)
            result = finished(result)
        return result.best(keep)
