"""The solver's front door: optional objects, variants, and the device that it all runs on."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from scipy.spatial import KDTree

from roomwright.errors import Refusal
from roomwright.layout.moves import trains_of
from roomwright.layout.program import Program
from roomwright.layout.verdict import Verdict
from roomwright.schemas.scene import Scene
from roomwright.solvers.arrange import arrange, layouts_of
from roomwright.solvers.effort import Effort
from roomwright.solvers.subsets import largest_holding

THREADS = torch.get_num_threads()
WORTH_KEEPING = 0.17  # an optional object stays unless more than a preference has to give for it
SECOND_CHANCES, NEARLY_HOLDS, MOST_RETRIED_BODIES = 2, 2, 150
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


def placed_as(scene: Scene, verdict: Verdict) -> Scene:
    return scene.arranged(verdict.program.poses(verdict.boxes))


def needed_optionals(scene: Scene) -> dict[str, str]:
    """Optional objects that must stay, each with a required one that stands on it, sits at it or is in its unit."""
    required = {item.id for item in scene.objects if not item.optional or item.pinned}
    trains = trains_of(scene, [item.id for item in scene.objects if item.id not in required])
    return {name: min(train & required) for name, train in trains.items() if train & required}


def _extras(scene: Scene) -> list[list[str]]:
    """Each object that may be left out, with the unit that it anchors and all that stands or sits at it."""
    extras, taken, needed = [], set[str](), needed_optionals(scene)
    optional = [item.id for item in scene.objects if item.optional and not item.pinned and item.id not in needed]
    trains = {name: sorted(train.intersection(optional)) for name, train in trains_of(scene, optional).items()}
    for name in sorted(optional, key=lambda name: -len(trains[name])):
        if name not in taken:
            extras.append([name, *(other for other in trains[name] if other != name and other not in taken)])
            taken.update(trains[name])
    return sorted(extras, key=lambda extra: optional.index(extra[0]))


def _faults(verdict: Verdict) -> list[set[str]]:
    """For each fault, the things that have a part in it. Blocked routes count once nothing else is wrong."""
    program, records = verdict.program, verdict.program.colliders.records
    cuts = [cut for cut in verdict.intrusions if records[cut.first].demand in verdict.broken]
    faults = [{records[clash.first].owner, records[clash.second].owner} for clash in (*verdict.clashes, *cuts)]
    cut_demands = {records[cut.first].demand for cut in cuts}
    missed = (program.wants[demand].source for demand in verdict.broken if demand not in cut_demands)
    faults += [set(program.family.objects_in(source)) for source in missed]
    if faults or not verdict.blocked:
        return faults
    return [set(verdict.blocked[0].pinch.between) | {verdict.blocked[0].end}]


def _pruned(scene: Scene, verdict: Verdict, extras: list[list[str]]) -> Verdict:
    """The same layout less the optional things at fault, moving nothing: what there is to show when time is up.

    Each round takes a greedy hitting set of the faults.
    """
    scene, extra_of = placed_as(scene, verdict), {name: n for n, extra in enumerate(extras) for name in extra}
    gone = {item.id for item in scene.objects if item.left_out}
    while faults := [hit for fault in _faults(verdict) if (hit := {extra_of[n] for n in fault if n in extra_of})]:
        while faults:
            worst = Counter(number for fault in faults for number in sorted(fault, reverse=True)).most_common(1)[0][0]
            gone.update(extras[worst])
            faults = [fault for fault in faults if worst not in fault]
        verdict = Verdict(Program(leaving_out(scene, gone)))
    return verdict


def _as_many_as_fit(scene: Scene, effort: Effort) -> Verdict:
    extras = _extras(scene)
    everything = arrange(leaving_out(scene, set()), effort.scaled(0.4 if extras else 1))
    if not extras or everything.status == "solved":
        return everything
    optional, items = {name for extra in extras for name in extra}, {item.id: item for item in scene.objects}
    best = arrange(leaving_out(scene, optional), effort.scaled(0.7))
    if everything.cost < best.cost + WORTH_KEEPING:
        return everything
    bar, attempts = best.cost + WORTH_KEEPING, [everything]

    def fit(chosen: list[list[str]]) -> bool:
        nonlocal best
        if effort.expired:
            return False
        tried = arrange(leaving_out(placed_as(scene, best), optional.difference(*chosen)), effort.scaled(0.3))
        best, attempts[1:] = tried if tried.cost < bar else best, [tried]
        return tried.cost < bar

    largest_holding(extras, fit, lambda extra: (items[extra[0]].category, *items[extra[0]].size, len(extra)))
    salvaged = (_pruned(scene, attempt, extras) for attempt in attempts if effort.expired)
    return max([best, *(v for v in salvaged if v.cost - v.distaste < bar)], key=lambda v: len(v.program.objects))


def difference(one: Verdict, two: Verdict) -> float:
    """The share of furniture, by area, with nothing of its kind in the same place and direction in the other layout."""

    def signatures(verdict: Verdict) -> tuple[np.ndarray, np.ndarray]:
        program, items = verdict.program, verdict.program.scene.objects
        boxes = verdict.boxes.take(np.array([program.index[item.id] for item in items], int))
        is_round = boxes.radius > 0
        facing = np.where(is_round, 0, boxes.heading**2 * SAME_PLACE)
        columns = (boxes.centre, facing, 100 * boxes.half)
        return np.stack([part(c) for c in columns for part in (np.real, np.imag)], 1), boxes.half.real * boxes.half.imag

    (points, areas), (others, _) = signatures(one), signatures(two)
    if not len(points) or not len(others):
        return 0.0
    return float(areas[KDTree(others).query(points)[0] > SAME_PLACE].sum() / areas.sum())


def _with_second_chances(scene: Scene, best: Verdict, effort: Effort) -> Verdict:
    """A new layout that nearly holds, where nothing showed why it should not, may only have been unlucky."""
    is_new = not any(item.pose and not item.pinned for item in scene.objects)
    # With clearances, a near miss is usually a room that is short of space, and should answer soon.
    for _ in range(SECOND_CHANCES * (is_new and scene.room.clearances == "off")):
        unlucky = 0 < max(effort.unexplained, default=0) <= MOST_RETRIED_BODIES and best.cost >= WORTH_KEEPING
        if unlucky and len(best.gave) <= NEARLY_HOLDS and not effort.expired:
            best = min(best, _as_many_as_fit(scene, effort), key=_rank)
    return best


def solve(scene: Scene, effort: Effort, variants: int = 1) -> list[Verdict]:
    """Up to `variants` layouts that really differ, best first. An invalid one is returned only if none is valid."""
    with torch.inference_mode():
        found = [_as_many_as_fit(scene, effort)]
        if scene.solve and scene.solve.status == "infeasible" and found[0].status != "solved" and not effort.expired:
            # A failed attempt is a poor start, and the fixes offered for it were tested from none.
            found = [min(found[0], _as_many_as_fit(unplaced(scene), effort.for_a_fix()), key=_rank)]
        found = [_with_second_chances(scene, found[0], effort)]
        for _ in range(2 * (variants - 1) + (variants > 1)):
            if sum(v.cost < found[0].cost + WORTH_KEEPING for v in found) >= variants or effort.expired:
                break
            tried = _as_many_as_fit(unplaced(scene), effort)
            alike = [other for other in found if difference(tried, other) < LEAST_DIFFERENCE]
            if all(_rank(tried) < _rank(other) for other in alike):
                found = sorted([*(other for other in found if other not in alike), tried], key=_rank)
    return [found[0], *(verdict for verdict in found[1:variants] if verdict.status != "infeasible")]


def many_layouts(scene: Scene, effort: Effort) -> Iterator[Verdict]:
    """Fresh layouts without end, solved a batch at a time. They may repeat, and are `solved` unless none can be."""
    scene = unplaced(scene)
    program = Program(scene)
    size = int(np.clip(BATCH_OBJECTS // len(scene.objects), 2, 24))
    while True:
        with torch.inference_mode():
            batch = [verdict for verdict in layouts_of(program, effort, size) if verdict.status == "solved"]
        yield from batch or solve(scene, effort)


def _rank(verdict: Verdict) -> tuple[float, int, float]:
    return round(verdict.cost / WORTH_KEEPING), -len(verdict.program.objects), verdict.cost
