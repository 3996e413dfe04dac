"""One layout of a scene: a search from its innermost units outwards, then the repair passes, under one budget."""

import math
from collections.abc import Iterator

import numpy as np
import shapely

from roomwright.constraints.constraint import WEIGHTS, Constraint, Residual
from roomwright.constraints.measures import UNBOUNDED, Measure
from roomwright.geometry.boxes import Array, Boxes
from roomwright.layout.capacity import is_impossible
from roomwright.layout.problem import Problem
from roomwright.layout.validation import Validation
from roomwright.schemas.scene import Scene
from roomwright.solvers.budget import Budget
from roomwright.solvers.levels import levels_of, loosened
from roomwright.solvers.nullspace import Nullspace
from roomwright.solvers.pieces import pieces_of
from roomwright.solvers.search import Search
from roomwright.solvers.subproblem import Subproblem
from roomwright.solvers.tidying import tidied

NEIGHBOURLY = 0.5  # metres from a fault
NEARLY_HOLDS = 2  # relations that gave
ROUTES_WIDENED = 3  # at a time
MOST_BENT = 0.5  # metres; beyond this a unit is no longer the thing that was asked for
INNER_WEIGHT = 3.0  # an unsealed unit's own relations still give last


def starting_boxes(problem: Problem) -> tuple[Boxes, Array]:
    """The stored poses and shared numbers, and a mask of the frames that can start from theirs."""
    boxes, placed = problem.stored()
    numbers = np.array([problem.index[name] for name in problem.numbers], int)
    stated = np.isin(problem.source, numbers)
    boxes.centre[problem.source[stated]] = np.clip(0, problem.terms.low[stated], problem.terms.high[stated])
    if len(numbers) and placed[[problem.index[name] for name in problem.objects]].all():
        boxes.centre[numbers] = Validation(problem).numbers[numbers]
    np.logical_and.at(placed, problem.member, placed[problem.anchors][np.searchsorted(problem.units, problem.unit_of)])
    placed[[problem.index[item.id] for item in problem.scene.objects if item.pinned and item.pose]] = True
    placed[problem.units] = placed[problem.anchors]
    return boxes, placed


class Pipeline:
    """The state that the passes share. `rounds` counts all their searches'; `hopeless` is of the latest start."""

    def __init__(self, scene: Scene, budget: Budget) -> None:
        self.scene, self.budget, self.config, self.rounds, self.hopeless = scene, budget, budget.config, 0, False
        self.problem = Problem(scene)
        budget.report()
        self.levels, self.pieces = levels_of(self.problem), pieces_of(self.problem)

    def _searched(self, subproblem: Subproblem, scale: float, batch: int | None = None, compact: bool = True) -> Array:
        search = Search(subproblem, self.budget.scaled(scale), batch, (batch or 0) // 2 or 1, compact)
        poses = search.run(batch or 1)
        self.rounds, self.hopeless = self.rounds + search.rounds + 1, self.hopeless or search.hopeless
        return poses

    def layouts(
        self,
        boxes: Boxes,
        placed: Array,
        scale: float = 1,
        batch: int | None = None,
        compact: bool = True,
        problem: Problem | None = None,
    ) -> Iterator[Validation]:
        """The best layout of one search at each level; or a `batch` of independent ones, best first.

        `problem` is this pipeline's with more residuals, which guide the search and are not judged.
        """
        for level in self.levels[:-1]:
            subproblem = Subproblem(problem or self.problem, level, self.pieces, boxes, placed)
            boxes = subproblem.boxes_at(self._searched(subproblem, scale, compact=compact))
        room = Subproblem(problem or self.problem, self.levels[-1], self.pieces, boxes, placed)
        poses = self._searched(room, scale, batch)
        tidy = poses if self.budget.expired else tidied(room, poses, self.config, bool(batch))
        for number in range(poses.centre.shape[1]):
            validation = Validation(self.problem, room.boxes_at(tidy, number))
            self.budget.report()
            if tidy is not poses and validation.cost > 0:
                plain = Validation(self.problem, room.boxes_at(poses, number))
                validation = plain if plain.cost < validation.cost - 1e-3 else validation
            yield validation

    def _all_placed(self) -> Array:
        return np.ones(len(self.problem.names), bool)

    def _flexible_units(self, boxes: Boxes) -> set[str]:
        """The outermost units whose relations leave them more than one shape."""
        problem, names = self.problem, set[str]()
        for level in self.levels[:-1]:
            sub = Subproblem(problem, level, self.pieces, boxes, self._all_placed())
            is_free = (Nullspace(sub, sub.home, self.config).dimensions() > 0) & sub.movable
            is_free[sub.owner[(sub.options > 1) & ~sub.is_prior & ~sub.has_space]] = True
            members = (problem.names[frame] for frame in sub.leaders[is_free])
            # What stands on a member changes no shape.
            names.update(
                problem.hierarchy.outermost(m) for m in members if m in problem.entities and not problem.entities[m].z
            )
        return names & problem.hierarchy.units.keys()

    def reshape_units(self, best: Validation) -> Iterator[Validation]:
        """Units are shaped before the room is known, so those near a fault make their choices again."""
        problem, hierarchy = self.problem, self.problem.hierarchy
        flexible = self._flexible_units(best.boxes) if best.clashes or best.broken else set()
        pinned = {item.id for item in problem.scene.objects if item.pinned}
        for number in range(math.ceil(self.config.reshapings * self.budget.scale) if flexible else 0):
            if not (units := set(map(hierarchy.outermost, _near_faults(best))) & flexible):
                return
            members = {name for unit in units for name in hierarchy.objects_in(unit)[1:]}
            if anew := number % 5 == 4:  # the fault may lie in where everything else went
                members |= {item.id for item in problem.scene.objects if not item.pose}
            placed = self._all_placed()
            placed[[problem.index[name] for name in members - pinned]] = False
            placed[problem.units] = placed[problem.anchors]
            yield (
                tried := next(
                    self.layouts(best.starting_boxes, placed, 0.45 if anew or not number else 0.1, compact=False)
                )
            )
            best = min(best, tried, key=_cost)

    def unseal_units(self, best: Validation) -> Iterator[Validation]:
        """The last resort for a unit that cannot fit as it is: let its own relations give."""
        problem = self.problem
        if not best.clashes or all(len(unit.members) == 1 for unit in problem.scene.units):
            return
        scopes = (
            c.relation and problem.hierarchy.scope([c.source, *c.relation.named.values()]) for c in problem.constraints
        )
        is_inner = np.array([*map(bool, scopes), False])
        for _ in range(2):  # a unit's box is known only once its members have moved
            subproblem = Subproblem(problem, loosened(problem), self.pieces, best.starting_boxes, self._all_placed())
            subproblem.weight *= np.where(is_inner[subproblem.constraints], INNER_WEIGHT, 1)
            tried = Validation(problem, subproblem.boxes_at(self._searched(subproblem, 0.3)))
            if tried.clashes or (tried.errors[is_inner[:-1]] > MOST_BENT).any():
                return
            yield tried
            best = min(best, tried, key=_cost)

    def widen_routes(self, latest: Validation) -> Iterator[Validation]:
        """Routes are judged on the whole floor and have no gradient, so each pinch found becomes a gap to keep."""
        gaps = list[Constraint]()
        for _ in range(self.config.widenings):
            if latest.clashes or not (new := [gap for gap in _gaps_at_pinches(latest) if gap not in gaps]):
                return
            gaps += new
            guided = Problem(self.scene, gaps)
            yield (latest := next(self.layouts(latest.starting_boxes, self._all_placed(), 0.3, problem=guided)))

    def _is_over(self, best: Validation) -> bool:
        """A room that is only short of a default should answer soon. A relation or overlap is worth more rounds."""
        is_serious = (
            best.clashes or any(self.problem.weights[best.broken] >= 1) or any(r.relation for r in best.blocked)
        )
        allowed = self.config.rounds_for_relations if is_serious else self.config.rounds_for_defaults
        return not best.has_faults or self.rounds >= allowed * self.budget.scale or self.budget.expired

    def _repaired(self, best: Validation) -> Validation:
        for name in self.config.repairs:
            for tried in getattr(self, name)(best) if best.has_faults and not self.budget.expired else ():
                best = min(best, tried, key=_cost)
                if self._is_over(best):
                    break
        return best

    def run(self) -> Validation:
        """Starts from the poses that the scene has. If it has none, it starts again while a fault may be bad luck."""
        boxes, placed = starting_boxes(self.problem)
        if is_impossible(self.problem):  # only a picture of the failure is wanted
            return next(self.layouts(boxes, placed, 0.1))
        is_new, found = not any(item.pose and not item.pinned for item in self.problem.scene.objects), []
        while True:
            self.hopeless = False
            first, is_final = next(self.layouts(boxes, placed)), self.hopeless or not is_new
            found.append(self._repaired(first))
            best = min(found, key=_cost)
            is_near = not best.clashes and len(best.gave) <= NEARLY_HOLDS
            starts = (self.config.starts if is_near else self.config.starts_when_far_off) * self.budget.scale**2
            if is_final or len(found) + 1 > starts or self._is_over(best):
                return best


def _cost(validation: Validation) -> float:
    return validation.cost


def _near_faults(validation: Validation) -> set[str]:
    """The things that clash or gave, and their neighbours."""
    problem, colliders = validation.problem, validation.problem.colliders
    sources = (name for n in validation.broken for name in problem.hierarchy.objects_in(problem.constraints[n].source))
    at_fault = np.isin(colliders.owner, [problem.index[name] for name in sources])
    at_fault[[clash.first for clash in validation.clashes]] = True
    _, near = shapely.STRtree(validation.shapes).query(validation.shapes[at_fault], "dwithin", NEIGHBOURLY)
    return {colliders.records[number].owner for number in near}


def _gaps_at_pinches(validation: Validation) -> Iterator[Constraint]:
    for route in validation.blocked[:ROUTES_WIDENED]:
        names = [name for name in route.pinch.between if name in validation.problem.index]
        if len(names) == 2:
            one, two = sorted(names, key=lambda name: validation.problem.entities[name].role != "object")
            gap = Residual("route", Measure.GAP, one, two, (route.width + 0.005, UNBOUNDED))
            yield Constraint(one, [[gap]], "prior", WEIGHTS["clearance"])


def arrange(scene: Scene, budget: Budget) -> Validation:
    return Pipeline(scene, budget).run()
