"""The solver's front door: variants, batches, and the device that it all runs on."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from scipy.spatial import KDTree

from roomwright.errors import Refusal
from roomwright.layout.validation import Validation
from roomwright.schemas.scene import Scene
from roomwright.solvers.budget import Budget
from roomwright.solvers.optional import WORTH_KEEPING, as_many_as_fit
from roomwright.solvers.pipeline import Pipeline, starting_boxes

THREADS = torch.get_num_threads()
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
        found = [as_many_as_fit(scene, budget)]
        if scene.solve and scene.solve.status == "infeasible" and found[0].status != "solved" and not budget.expired:
            # A failed attempt is a poor start, and the fixes offered for it were tested from none.
            found = [min(found[0], as_many_as_fit(unplaced(scene), budget.for_a_fix()), key=_rank)]
        for _ in range(2 * (variants - 1) + (variants > 1)):
            if sum(v.cost < found[0].cost + WORTH_KEEPING for v in found) >= variants or budget.expired:
                break
            tried = as_many_as_fit(unplaced(scene), budget)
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
