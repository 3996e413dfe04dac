"""One layout of a scene, from its innermost units outwards, judged exactly."""

import math
from collections.abc import Iterator

import numpy as np
import shapely
import torch

from roomwright.constraints.constraint import WEIGHTS, Constraint, Residual
from roomwright.constraints.measures import UNBOUNDED, Measure
from roomwright.geometry.boxes import Array, Boxes
from roomwright.layout.capacity import is_impossible
from roomwright.layout.problem import Problem
from roomwright.layout.validation import Validation
from roomwright.schemas.scene import Scene
from roomwright.solvers.budget import Budget
from roomwright.solvers.freedom import Freedom
from roomwright.solvers.gathering import gathered
from roomwright.solvers.levels import levels_of, loosened
from roomwright.solvers.pieces import pieces_of
from roomwright.solvers.search import Search
from roomwright.solvers.spacing import spaced
from roomwright.solvers.stage import Stage, tensor

RESHAPINGS = 20
NEIGHBOURLY = 0.5
WIDENINGS = 4
ROUTES_WIDENED = 3
MOST_BENT = 0.5  # beyond this a unit is no longer the thing that was asked for
INNER_WEIGHT = 3.0  # an unsealed unit still gives last


def starting_boxes(problem: Problem) -> tuple[Boxes, Array]:
    """The stored poses and shared numbers, and which things can start from theirs."""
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


def layouts_of(
    problem: Problem, budget: Budget, batch: int | None = None, compact: bool = True
) -> Iterator[Validation]:
    """The best layouts of one search, best first; or a `batch` of independent ones."""
    levels, pieces, (boxes, placed) = levels_of(problem), pieces_of(problem), starting_boxes(problem)
    for level in levels[:-1]:
        stage = Stage(problem, level, pieces, boxes, placed)
        boxes = stage.boxes_at(Search(stage, budget, compact=compact).run())
    stage = Stage(problem, levels[-1], pieces, boxes, placed)
    poses = Search(stage, budget, batch, (batch or 0) // 2 or 1).run(batch or 1)
    tidy = poses
    if problem.scene.room.clearances != "off":
        tidy = spaced(stage, poses if batch else gathered(stage, poses))
    for number in range(poses.centre.shape[1]):
        validation = Validation(problem, stage.boxes_at(tidy, number))
        if tidy is not poses and validation.cost > 0:
            plain = Validation(problem, stage.boxes_at(poses, number))
            validation = plain if plain.cost < validation.cost - 1e-3 else validation
        yield validation


def _with_choices(validation: Validation) -> set[str]:
    """The outermost units whose relations leave them more than one shape."""
    problem, names = validation.problem, set[str]()
    for level in levels_of(problem)[:-1]:
        stage = Stage(problem, level, pieces_of(problem), validation.boxes, np.ones(len(problem.names), bool))
        open_ended = (Freedom(stage, stage.home).dimensions() > 0) & tensor(stage.movable)
        open_ended[stage.owner[((stage.options > 1) & ~stage.is_prior & ~stage.has_space)[:, 0]]] = True
        for thing in stage.leaders[open_ended.cpu().numpy()]:
            name = problem.names[thing]
            if name in problem.entities and not problem.entities[name].z:  # what stands on a member changes no shape
                names.add(problem.hierarchy.outermost(name))
    return names & problem.hierarchy.units.keys()


def _reshaped(scene: Scene, best: Validation, budget: Budget) -> Validation:
    """Units are shaped before the room is known, so those at fault make their choices again."""
    flexible = _with_choices(best)
    for number in range(math.ceil(RESHAPINGS * budget.scale) if flexible else 0):
        problem, hierarchy = best.problem, best.problem.hierarchy
        units = {hierarchy.outermost(name) for name in _near_faults(best)} & flexible
        if not units or budget.expired:
            break
        members = {name for unit in units for name in hierarchy.objects_in(unit)[1:]}
        if anew := number % 5 == 4:  # the fault may lie in where everything else went
            members |= {item.id for item in scene.objects if not item.pose}
        arranged = scene.arranged(problem.poses(best.boxes))
        objects = [
            item.model_copy(update={"pose": None}) if item.id in members and not item.pinned else item
            for item in arranged.objects
        ]
        tried = next(
            layouts_of(
                Problem(arranged.but(objects=objects)),
                budget.scaled(0.45 if anew or not number else 0.1),
                compact=False,
            )
        )
        best = min(best, tried, key=lambda validation: validation.cost)
    return best


def _near_faults(validation: Validation) -> set[str]:
    """The things that clash or gave, and their neighbours."""
    problem, colliders = validation.problem, validation.problem.colliders
    sources = (
        name
        for constraint_id in validation.broken
        for name in problem.hierarchy.objects_in(problem.constraints[constraint_id].source)
    )
    at_fault = np.isin(colliders.owner, [problem.index[name] for name in sources])
    at_fault[[clash.first for clash in validation.clashes]] = True
    _, near = shapely.STRtree(validation.shapes).query(validation.shapes[at_fault], "dwithin", NEIGHBOURLY)
    return {colliders.records[number].owner for number in near}


def _unsealed(validation: Validation, budget: Budget) -> Validation:
    """The last resort for a unit that cannot fit as it is: let its own relations give."""
    problem, placed = validation.problem, np.ones(len(validation.problem.names), bool)
    inner = [
        w.relation and problem.hierarchy.scope([w.source, *w.relation.named.values()]) for w in problem.constraints
    ]
    for _ in range(2):  # a unit's box is known only once its members have moved
        stage = Stage(problem, loosened(problem), pieces_of(problem), validation.boxes, placed)
        stage.weight = (
            stage.weight * torch.tensor([INNER_WEIGHT if inner[n] else 1.0 for n in stage.constraints])[:, None]
        )
        tried = Validation(problem, stage.boxes_at(Search(stage, budget.scaled(0.3)).run()))
        if tried.clashes or any(
            inner[constraint_id] and tried.errors[constraint_id] > MOST_BENT for constraint_id in tried.broken
        ):
            break
        validation = min(validation, tried, key=lambda v: v.cost)
    return validation


def _widenings(validation: Validation) -> Iterator[Constraint]:
    """For blocked routes, a demand that the two things at the narrowest point stand apart."""
    for route in validation.blocked[:ROUTES_WIDENED]:
        names = [name for name in route.pinch.between if name in validation.problem.index]
        if len(names) == 2:
            one, two = sorted(names, key=lambda name: validation.problem.entities[name].role != "object")
            gap = Residual("route", Measure.GAP, one, two, (route.width + 0.005, UNBOUNDED))
            yield Constraint(one, [[gap]], "prior", WEIGHTS["clearance"])


def _with_routes_open(scene: Scene, best: Validation, budget: Budget) -> Validation:
    """Routes are judged on the whole floor and have no gradient, so each pinch found becomes a gap to keep."""
    validation, gaps = best, list[Constraint]()
    for _ in range(WIDENINGS):
        if (
            not best.blocked
            or budget.expired
            or not (new := [gap for gap in _widenings(validation) if gap not in gaps])
        ):
            break
        gaps += new
        problem = Problem(scene.arranged(validation.problem.poses(validation.boxes)), gaps)
        validation = Validation(best.problem, next(layouts_of(problem, budget.scaled(0.3))).boxes)
        best = min(best, validation, key=lambda v: v.cost)
    return best


def _in_reading_order(validation: Validation) -> Validation:
    """Things of one shape in a new grid change places, so that their numbers run as a page reads."""
    problem, (_, placed) = validation.problem, validation.problem.stored()
    for grid in (lattice for lattice in problem.lattices if lattice.free_cells):
        members = [[problem.index[name] for name in problem.hierarchy.objects_in(source)] for source in grid.sources]
        if len({len(names) for names in members}) > 1 or placed[things := np.array(members)].any():
            continue
        boxes = validation.boxes
        cells = boxes.take(things[:, 0]).seen_from(boxes.take(problem.index[grid.marker])).centre
        rows = np.round(cells.imag / grid.pitch.imag)
        swap = np.arange(len(problem.names))
        swap[things] = things[np.lexsort((cells.real, -rows))]
        if np.allclose(boxes.half[swap], boxes.half):
            tried = Validation(problem, problem.completed(boxes.take(swap)))
            validation = tried if tried.cost < validation.cost + 1e-6 else validation
    return validation


def arrange(scene: Scene, budget: Budget) -> Validation:
    """Starts from the poses that the scene has."""
    problem = Problem(scene)
    if is_impossible(problem):  # only a picture of the failure is wanted
        return next(layouts_of(problem, budget.scaled(0.1)))
    validation = next(layouts_of(problem, budget))
    if (validation.clashes or validation.broken) and problem.hierarchy.units:
        validation = _reshaped(scene, validation, budget)
    if validation.clashes and not budget.expired and any(len(unit.members) > 1 for unit in problem.scene.units):
        validation = _unsealed(validation, budget)
    return validation if validation.clashes else _in_reading_order(_with_routes_open(scene, validation, budget))
