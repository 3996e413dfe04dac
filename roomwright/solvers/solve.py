"""The solver's front door: optional objects, variants, and the device that it all runs on."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from scipy.spatial import KDTree

from roomwright.errors import Refusal
from roomwright.layout.moves import dependents_of
from roomwright.layout.problem import Problem
from roomwright.layout.validation import Validation
from roomwright.schemas.scene import Scene
from roomwright.solvers.budget import Budget
from roomwright.solvers.pipeline import Pipeline, arrange, starting_boxes
from roomwright.solvers.subsets import largest_holding

THREADS = torch.get_num_threads()
WORTH_KEEPING = 0.17  # an optional object stays unless more than a preference has to give for it
BATCH_OBJECTS = 600
SAME_PLACE = 0.5
LEAST_DIFFERENCE = 0.15  # the share of the furniture's floor area that must stand elsewhere in a variant


@contextmanager
def running_on(device: str) -> Iterator[None]:
    """`auto` is the CPU: a step is some hundreds of tiny operations, which a GPU or more threads only slow."""
    if device not in ("auto", "cpu") and not (device.startswith("cuda") and torch.cuda.is_available()):
        raise Refusal(f"The device {device!r} is not available here. Start Roomwright with --device auto or cpu.")
    torch.set_num_threads(1)
    try:
        with nullcontext() if device in ("auto", "cpu") else torch.device(device):
            yield
    finally:
        torch.set_num_threads(THREADS)


def unplaced(scene: Scene) -> Scene:
    """The scene with no layout, pins aside."""
    objects = [i if i.pinned else i.model_copy(update={"pose": None, "left_out": False}) for i in scene.objects]
    return scene.but(objects=objects, markers={})


def leaving_out(scene: Scene, names: set[str]) -> Scene:
    return scene.but(objects=[item.model_copy(update={"left_out": item.id in names}) for item in scene.objects])


def placed_as(scene: Scene, validation: Validation) -> Scene:
    return scene.arranged(validation.problem.poses(validation.boxes))


def needed_optionals(scene: Scene) -> dict[str, str]:
    """Optional objects that must stay, each with a required one that stands on it, sits at it or is in its unit."""
    required = {item.id for item in scene.objects if not item.optional or item.pinned}
    dependents_by_name = dependents_of(scene, [item.id for item in scene.objects if item.id not in required])
    return {
        name: min(dependents & required) for name, dependents in dependents_by_name.items() if dependents & required
    }


def _extras(scene: Scene) -> list[list[str]]:
    """Each object that may be left out, with the unit that it anchors and all that stands or sits at it."""
    extras, taken, needed = [], set[str](), needed_optionals(scene)
    optional = [item.id for item in scene.objects if item.optional and not item.pinned and item.id not in needed]
    dependents_by_name = {
        name: sorted(dependents.intersection(optional)) for name, dependents in dependents_of(scene, optional).items()
    }
    for name in sorted(optional, key=lambda name: -len(dependents_by_name[name])):
        if name not in taken:
            extras.append(
                [name, *(other for other in dependents_by_name[name] if other != name and other not in taken)]
            )
            taken.update(dependents_by_name[name])
    return sorted(extras, key=lambda extra: optional.index(extra[0]))


def _faults(validation: Validation) -> list[set[str]]:
    """For each fault, the things that have a part in it. Blocked routes count once nothing else is wrong."""
    problem, records = validation.problem, validation.problem.colliders.records
    cuts = [cut for cut in validation.intrusions if records[cut.first].constraint in validation.broken]
    faults = [{records[clash.first].owner, records[clash.second].owner} for clash in (*validation.clashes, *cuts)]
    cut_demands = {records[cut.first].constraint for cut in cuts}
    missed = (
        problem.constraints[constraint_id].source
        for constraint_id in validation.broken
        if constraint_id not in cut_demands
    )
    faults += [set(problem.hierarchy.objects_in(source)) for source in missed]
    if faults or not validation.blocked:
        return faults
    return [set(validation.blocked[0].pinch.between) | {validation.blocked[0].end}]


def _pruned(scene: Scene, validation: Validation, extras: list[list[str]]) -> Validation:
    """The same layout less the optional things at fault, moving nothing: what there is to show when time is up.

    Each round takes a greedy hitting set of the faults.
    """
    scene, extra_of = placed_as(scene, validation), {name: n for n, extra in enumerate(extras) for name in extra}
    gone = {item.id for item in scene.objects if item.left_out}
    while faults := [hit for fault in _faults(validation) if (hit := {extra_of[n] for n in fault if n in extra_of})]:
        while faults:
            worst = Counter(number for fault in faults for number in sorted(fault, reverse=True)).most_common(1)[0][0]
            gone.update(extras[worst])
            faults = [fault for fault in faults if worst not in fault]
        validation = Validation(Problem(leaving_out(scene, gone)))
    return validation


def _as_many_as_fit(scene: Scene, budget: Budget) -> Validation:
    extras = _extras(scene)
    everything = arrange(leaving_out(scene, set()), budget.scaled(0.4 if extras else 1))
    if not extras or everything.status == "solved":
        return everything
    optional, items = {name for extra in extras for name in extra}, {item.id: item for item in scene.objects}
    best = arrange(leaving_out(scene, optional), budget.scaled(0.7))
    if everything.cost < best.cost + WORTH_KEEPING:
        return everything
    bar, attempts = best.cost + WORTH_KEEPING, [everything]

    def fit(chosen: list[list[str]]) -> bool:
        nonlocal best
        if budget.expired:
            return False
        tried = arrange(leaving_out(placed_as(scene, best), optional.difference(*chosen)), budget.scaled(0.3))
        best, attempts[1:] = tried if tried.cost < bar else best, [tried]
        return tried.cost < bar

    largest_holding(extras, fit, lambda extra: (items[extra[0]].category, *items[extra[0]].size, len(extra)))
    salvaged = (_pruned(scene, attempt, extras) for attempt in attempts if budget.expired)
    return max([best, *(v for v in salvaged if v.cost - v.prior_cost < bar)], key=lambda v: len(v.problem.objects))


def difference(one: Validation, two: Validation) -> float:
    """The share of furniture, by area, with nothing of its kind in the same place and direction in the other layout."""

    def signatures(validation: Validation) -> tuple[np.ndarray, np.ndarray]:
        problem, items = validation.problem, validation.problem.scene.objects
        boxes = validation.boxes.take(np.array([problem.index[item.id] for item in items], int))
        is_round = boxes.radius > 0
        facing = np.where(is_round, 0, boxes.heading**2 * SAME_PLACE)
        columns = (boxes.centre, facing, 100 * boxes.half)
        return np.stack([part(c) for c in columns for part in (np.real, np.imag)], 1), boxes.half.real * boxes.half.imag

    (points, areas), (others, _) = signatures(one), signatures(two)
    if not len(points) or not len(others):
        return 0.0
    return float(areas[KDTree(others).query(points)[0] > SAME_PLACE].sum() / areas.sum())


def solve(scene: Scene, budget: Budget, variants: int = 1) -> list[Validation]:
    """Up to `variants` layouts that really differ, best first. An invalid one is returned only if none is valid."""
    with torch.inference_mode():
        found = [_as_many_as_fit(scene, budget)]
        if scene.solve and scene.solve.status == "infeasible" and found[0].status != "solved" and not budget.expired:
            # A failed attempt is a poor start, and the fixes offered for it were tested from none.
            found = [min(found[0], _as_many_as_fit(unplaced(scene), budget.for_a_fix()), key=_rank)]
        for _ in range(2 * (variants - 1) + (variants > 1)):
            if sum(v.cost < found[0].cost + WORTH_KEEPING for v in found) >= variants or budget.expired:
                break
            tried = _as_many_as_fit(unplaced(scene), budget)
            alike = [other for other in found if difference(tried, other) < LEAST_DIFFERENCE]
            if all(_rank(tried) < _rank(other) for other in alike):
                found = sorted([*(other for other in found if other not in alike), tried], key=_rank)
    return [found[0], *(validation for validation in found[1:variants] if validation.status != "infeasible")]


def many_layouts(scene: Scene, budget: Budget) -> Iterator[Validation]:
    """Fresh layouts without end, solved a batch at a time. They may repeat, and are `solved` unless none can be."""
    scene = unplaced(scene)
    pipeline = Pipeline(scene, budget)
    size = int(np.clip(BATCH_OBJECTS // len(scene.objects), 2, 24))
    while True:
        with torch.inference_mode():
            batch = [
                validation
                for validation in pipeline.layouts(*starting_boxes(pipeline.problem), batch=size)
                if validation.status == "solved"
            ]
        yield from batch or solve(scene, budget)


def _rank(validation: Validation) -> tuple[float, int, float]:
    return round(validation.cost / WORTH_KEEPING), -len(validation.problem.objects), validation.cost
