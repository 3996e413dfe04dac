"""Optional objects: which may be left out, and a search for the most that fit."""

from collections import Counter

from roomwright.layout.moves import dependents_of
from roomwright.layout.problem import Problem
from roomwright.layout.validation import Validation
from roomwright.schemas.scene import Scene
from roomwright.solvers.budget import Budget
from roomwright.solvers.pipeline import arrange
from roomwright.solvers.subsets import largest_holding

WORTH_KEEPING = 0.17  # an optional object stays unless more than a preference has to give for it
PRUNING_SECONDS = 2.0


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


def _faults(validation: Validation, hurry: bool) -> list[set[str]]:
    """For each fault, the things that have a part in it.

    Blocked routes count once nothing else is wrong: one pinch at a time, or in a `hurry` all that cannot be reached.
    """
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
    return (
        [{route.end} for route in validation.blocked]
        if hurry
        else [{*validation.blocked[0].pinch.between, validation.blocked[0].end}]
    )


def _pruned(scene: Scene, validation: Validation, extras: list[list[str]], budget: Budget) -> Validation:
    """The same layout less the optional things at fault, moving nothing: what there is to show when time is up.

    Each round takes a greedy hitting set of the faults.
    """
    scene, extra_of = placed_as(scene, validation), {name: n for n, extra in enumerate(extras) for name in extra}
    gone = {item.id for item in scene.objects if item.left_out}
    while faults := [
        hit for fault in _faults(validation, budget.expired) if (hit := {extra_of[n] for n in fault if n in extra_of})
    ]:
        while faults:
            worst = Counter(number for fault in faults for number in sorted(fault, reverse=True)).most_common(1)[0][0]
            gone.update(extras[worst])
            faults = [fault for fault in faults if worst not in fault]
        validation = Validation(Problem(leaving_out(scene, gone)))
    return validation


def as_many_as_fit(scene: Scene, budget: Budget) -> Validation:
    """The best layout with every required object, and the optional ones in order for as long as they fit."""
    if not (extras := _extras(scene)):
        return arrange(leaving_out(scene, set()), budget)
    optional, items = {name for extra in extras for name in extra}, {item.id: item for item in scene.objects}
    searching = budget.keeping_back(PRUNING_SECONDS)
    everything = arrange(leaving_out(scene, set()), searching.scaled(0.4))
    if everything.status == "solved":
        return everything
    best = arrange(leaving_out(scene, optional), searching.scaled(0.7))
    if everything.cost < (bar := best.cost + WORTH_KEEPING):
        return everything
    latest = everything

    def fit(chosen: list[list[str]]) -> bool:
        nonlocal best, latest
        if searching.expired:
            return False
        latest = arrange(leaving_out(placed_as(scene, best), optional.difference(*chosen)), searching.scaled(0.3))
        best = latest if latest.cost < bar else best
        return best is latest

    largest_holding(extras, fit, lambda extra: (items[extra[0]].category, *items[extra[0]].size, len(extra)))
    if searching.expired and (pruned := _pruned(scene, latest, extras, budget)).cost - pruned.prior_cost < bar:
        return max(best, pruned, key=lambda validation: len(validation.problem.objects))
    return best
