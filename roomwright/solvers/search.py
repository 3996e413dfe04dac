"""The search at one level: construct starts, insist on every relation, then let the fewest give, and finish exactly."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from roomwright.solvers.budget import Budget
from roomwright.solvers.freedom import Freedom
from roomwright.solvers.mover import Mover
from roomwright.solvers.newton import Firmness, relax
from roomwright.solvers.population import FAULTLESS, Population
from roomwright.solvers.stage import Poses, Stage
from roomwright.solvers.strain import Strain

GRIP = 0.01
LITERAL = [Firmness(0, GRIP, 1e-4)] * 3
NUDGE = [Firmness(0.01, GRIP, 1e-4)] * 3
SOFT = [Firmness(1, GRIP, 0.005)] * 4 + [Firmness(5, GRIP, 0.02)]
# Damping rises with the contacts, or a relation that gave darts back into whatever pushed it out.
SQUEEZE = [Firmness(contact, GRIP, 0.03 * contact) for contact in np.geomspace(100, 3e4, 14).tolist()]
QUICK_SQUEEZE = [Firmness(contact, GRIP, 0.03 * contact) for contact in np.geomspace(300, 3e4, 7).tolist()]
FINISH = [
    Firmness(1e5, 5e-3, 1e3),
    Firmness(1e6, 3e-3, 1e4),
    Firmness(1e7, 1e-3, 1e5),
    *[Firmness(1e8, 3e-4, 1e6)] * 12,
]

INSISTING, GIVING, UNJAMMING = (120, 22), (10, 3), (30, 10)  # the most rounds, and the most without progress
RESTARTS, RESTARTS_WITH_CLEARANCES = 4, 1  # a room that is merely short of a default should answer soon
TASTE_PATIENCE, PREFERENCE_PATIENCE = 3, 7
ONLY_TASTE = 0.07
STUCK = 2  # rounds without progress, after which layouts stop breeding and explore
SWAPPING = 0.4
HEAT = 0.3
MOST_WALKED_OBJECTS = 120


class Search:
    """Works on `size` layouts at once, until `wanted` of them are faultless."""

    def __init__(
        self, stage: Stage, budget: Budget, size: int | None = None, wanted: int = 1, compact: bool = True
    ) -> None:
        load = int(stage.movable.sum()) + len(stage.collider) / 4 + len(stage.rows) / 12
        self.size = size or int(np.clip(400 / (load + 8), 2, 6 if stage.level.anchors else 16))
        self.stage, self.budget, self.wanted, self.hopeless = stage, budget, wanted, False
        self.mover, problem = Mover(stage, budget, self.size, compact), stage.problem
        self.walks = problem.has_routes and not stage.level.anchors and wanted == 1
        self.walks &= len(problem.objects) <= MOST_WALKED_OBJECTS

    def _judged(self, strain: Strain, firm: bool) -> Population:
        return Population(self.mover, strain, firm, self.walks)

    def _is_sound(self, population: Population) -> bool:
        return population.standing(self.wanted)[1]

    def _improve(self, population: Population, schedule: Sequence[Firmness], rounds: int, patience: int) -> None:
        """Hop, relax, and keep what is better."""
        (record, sound), waited, scale = population.standing(self.wanted), 0, self.budget.scale
        for number in range(max(math.ceil(rounds * scale), 2)):
            polishing = TASTE_PATIENCE if float(record.max()) < ONLY_TASTE else PREFERENCE_PATIENCE
            allowed = min(polishing if sound else math.inf, max(patience * scale, 2))
            if float(record.max()) < FAULTLESS or waited >= allowed or self.budget.expired:
                break
            stuck = waited >= STUCK and not (sound or population.firm)
            moved = self.mover.moved(population.strain, population.firm, population.marks.detours[:1], SWAPPING * stuck)
            breed = number % 2 == 1 and self.wanted == 1 and not stuck
            population.consider(relax(self.stage, moved, schedule), breed, HEAT * stuck)
            cost, sound = population.standing(self.wanted)
            waited = 0 if (cost < 0.97 * record - FAULTLESS).any() else waited + 1
            record = torch.minimum(record, cost)

    def _is_hopeless(self, strain: Strain) -> bool:
        """Whether the relations themselves rule out a perfect layout, so that there is no point in insisting long."""
        stage, contacts = self.stage, strain.contacts
        binding = ~stage.is_prior & (stage.options == 1)
        broken = (strain.squared > 0.05**2) & binding & ~stage.has_space & (stage.weight >= 1)
        if broken.any(0).all() and 3 * broken.sum(1).max() > strain.size + 1:
            return True
        counts = torch.cat([binding[:, 0], torch.ones(1, dtype=torch.bool)])[contacts.constraint]
        deep = counts & (contacts.layout == 0) & (contacts.depth > 2 * GRIP)
        one, two = (stage.box.body[piece[deep]] for piece in (contacts.first, contacts.second))
        return bool(deep.any() and Freedom(stage, strain.poses).locked(one, two).any())

    def literal(self) -> Poses:
        """One layout in which nothing gives for an overlap. If everything had a place, nothing is parted at all."""
        stage = self.stage
        population = Population(self.mover, Strain(stage, self.mover.start()), False)
        if not self._is_sound(population):
            schedule = LITERAL if stage.placed.all() else [*LITERAL, *NUDGE]
            population = Population(self.mover, relax(stage, population.strain.poses, schedule), False)
            if not stage.placed.all() and not self._is_hopeless(population.strain):
                self._improve(population, NUDGE, 2, 2)
        return population.best(1)

    def _insisted(self, start: Poses, restarts: int) -> Population:
        population = self._judged(Strain(self.stage, start), False)
        if float(population.standing(self.wanted)[0].max()) < FAULTLESS:
            return population
        population = self._judged(relax(self.stage, start, [*LITERAL[self.mover.warm :], *SOFT]), False)
        hopeless = not self._is_sound(population) and self._is_hopeless(population.strain)
        if hopeless:  # a bad start can look so too
            self._improve(population, SOFT, INSISTING[0], 2)
            hopeless = self._is_sound(population) or self._is_hopeless(population.strain)
        if not hopeless:
            self._improve(population, SOFT, *INSISTING)
        self.hopeless = hopeless
        if hopeless or not restarts or self._is_sound(population) or self.budget.expired:
            return population
        again = self._insisted(self.mover.start(), restarts - 1)
        return min(
            population, again, key=lambda one: (not self._is_sound(one), float(one.standing(self.wanted)[0].sum()))
        )

    def _yielded(self, loose: Poses, start: Poses) -> Population:
        population = self._judged(relax(self.stage, loose, SQUEEZE), True)
        if self.mover.warm:  # what gave last time need not be tried again by moving everything
            both = population.strain.poses.beside(relax(self.stage, start.layouts(slice(2)), QUICK_SQUEEZE).poses)
            population = self._judged(
                Strain(self.stage, self._judged(Strain(self.stage, both), True).best(self.size)), True
            )
        self._improve(population, QUICK_SQUEEZE, *GIVING)
        return population

    def _finished(self, population: Population, keep: int) -> Population:
        return self._judged(relax(self.stage, population.best(keep + 1), FINISH), True)

    def run(self, keep: int = 1) -> Poses:
        """The best layouts found, best first."""
        if self.stage.frozen.all():
            return self.stage.home
        restarts = RESTARTS if self.stage.problem.scene.room.clearances == "off" else RESTARTS_WITH_CLEARANCES
        restarts = int(restarts * self.budget.scale**2) * (not self.mover.warm)
        population = self._insisted(start := self.mover.start(), restarts)
        if not (self._is_sound(population) and self._is_sound(finished := self._finished(population, keep))):
            if not self.hopeless:
                self.budget.unexplained.append(self.stage.count)
            finished = self._finished(self._yielded(population.best(self.size), start), keep)
        if Strain(self.stage, finished.best(1), give=finished.strain.give).jammed().any():
            copies = finished.best(1).layouts(torch.zeros(self.size, dtype=torch.long))
            finished = self._judged(Strain(self.stage, copies, give=finished.strain.give), True)
            self._improve(finished, [*QUICK_SQUEEZE, *FINISH[:7]], *UNJAMMING)
            finished = self._finished(finished, keep)
        return finished.best(keep)
