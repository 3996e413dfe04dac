"""The measures that need no LLM. Only poses are taken from the agent: the room and the sizes are the task's."""

from typing import Any

import shapely

from roomwright.catalog.categories import category_of
from roomwright.constraints.relations.base import Relation
from roomwright.constraints.relations.patterns import Seats
from roomwright.evals.expectations import Expectation, Footprint, hops_of
from roomwright.evals.tasks import Task
from roomwright.geometry.polygons import polygons_of, xy
from roomwright.layout.colliders import Layer
from roomwright.layout.entities import use_of
from roomwright.layout.moves import at_their_heights
from roomwright.layout.problem import Problem
from roomwright.layout.validation import Validation
from roomwright.schemas.scene import Item, Scene

SEATED = Expectation(kind="seated", subject=["chair"], target=["table"])


def _kind(item: Item) -> tuple[object, ...]:
    category = category_of(item.category)
    return category.name if category else item.category.lower(), *(round(length, 2) for length in item.size)


def _counterparts(task: Task, left: Scene) -> dict[str, Item]:
    """The agent's placed object for each of the task's: the one of its id, or else any other of its kind and size."""
    spare, found = {item.id: item for item in left.objects if item.pose and not item.left_out}, dict[str, Item]()
    for by_id in (True, False):
        for item in (item for item in task.scene.objects if item.id not in found):
            alike = (o.id for o in spare.values() if (o.id == item.id or not by_id) and _kind(o) == _kind(item))
            if match := next(alike, None):
                found[item.id] = spare.pop(match)
    return found


def _is_usual_support(relation: Relation, item: Item) -> bool:
    category = category_of(item.category)
    return (
        relation.mount == category.mount
        if relation.mount and category
        else relation.uses_surfaces and not relation.mount
    )


def _supports(task: Task, left: Scene, found: dict[str, Item]) -> list[Relation]:
    """The agent's relations that lift a thing made to be lifted, or slide one under another where it fits."""
    ids = {name: name for name in (*task.groups, "any") if name not in {item.id for item in task.scene.objects}}
    ids |= {item.id: name for name, item in found.items()}
    kept: list[Relation] = []
    for relation in (relation for relation in left.relations if ids.keys() >= set(relation.named.values())):
        sources = [ids[s] for s in relation.sources if s in ids and ids[s] in found]
        if sources := [name for name in sources if _is_usual_support(relation, found[name])]:
            named = {field: ids[name] for field, name in relation.named.items()}
            kept.append(relation.model_copy(update={"sources": sources, "priority": "should", **named}))
    return kept


def footprints(validation: Validation) -> dict[str, Footprint]:
    """Every wall, opening, obstacle, zone and placed object."""
    problem, found = validation.problem, {}
    bodies = {
        record.owner: validation.shapes[number]
        for number, record in enumerate(problem.colliders.records)
        if record.layer & (Layer.SOLID | Layer.FLAT | Layer.OBSTACLE)
    }
    for name, entity in problem.entities.items():
        if validation.placed[number := problem.index[name]]:
            box = validation.boxes.take([number])
            points = shapely.multipoints(xy(entity.outline)) if entity.outline else polygons_of(box)[0]
            shape = bodies[name] if name in bodies else shapely.convex_hull(points)
            is_solid = name in bodies and not entity.flat and not entity.z
            found[name] = Footprint(
                shape, complex(box.centre[0]), complex(box.heading[0]), entity.role == "wall", is_solid
            )
    return found


def as_judged(task: Task, left: Scene) -> Scene:
    """The task's scene at the agent's poses. A chair may be tucked in however it got there, and nothing else may."""
    found = _counterparts(task, left)
    scene = task.scene.arranged({name: item.pose for name, item in found.items() if item.pose})
    scene = at_their_heights(scene.but(relations=_supports(task, left, found)))
    placed, seats = footprints(Validation(Problem(scene))), list[Relation]()
    tables = [name for name, item in found.items() if use_of(item) in ("table", "desk", "counter")]
    for chair in (name for name, item in found.items() if use_of(item) == "chair"):
        if faced := [table for table in tables if SEATED.relates(placed[chair], placed[table])]:
            table = min(faced, key=lambda table: placed[table].shape.distance(placed[chair].shape))
            seats.append(Seats(kind="seats", id=f"seat-{len(seats)}", sources=[chair], target=table))
    return scene.but(relations=[*scene.relations, *seats])


def _percent(part: float, whole: float) -> float | None:
    return round(100 * part / whole, 1) if whole else None


def measures(task: Task, scene: Scene) -> dict[str, Any]:
    """Of a scene from `as_judged`. An object that is missing, or stands outside, meets no expectation."""
    validation = Validation(problem := Problem(scene))
    records, placed, groups = problem.colliders.records, footprints(validation), task.groups
    for name in problem.objects:
        if not shapely.intersects_xy(problem.floor, placed[name].centre.real, placed[name].centre.imag):
            del placed[name]
    in_use = {constraint.source for constraint in Problem(task.scene).constraints if constraint.origin == "clearance"}
    unused = sum(item.left_out and item.id in in_use for item in scene.objects)
    blocked = {records[clash.second].owner for clash in validation.clashes if records[clash.second].layer & Layer.DOOR}

    expectations, hops, missed = task.file.expect, dict[str, list[int]](), []
    for expectation, hop in zip(
        expectations, hops_of(expectations, groups, [i.id for i in scene.objects]), strict=True
    ):
        met, wanted = expectation.tally(groups, placed)
        wrong, checked = hops.get(str(hop), [0, 0])
        hops[str(hop)] = [wrong + wanted - met, checked + wanted]
        missed += [f"{expectation.describe()} ({met} of {wanted})"] * (met < wanted)
    anything = bool(problem.objects)
    return {
        "objects": len(scene.objects),
        "placed_percent": _percent(len(problem.objects), len(scene.objects)),
        "collision_percent": validation.collision_percent if anything else None,
        "outside_percent": validation.outside_percent if anything else None,
        "doors_clear_percent": _percent(len(scene.room.doors) - len(blocked), len(scene.room.doors) * anything),
        "reachable_percent": _percent(
            len(validation.routes) - len(validation.blocked), len(validation.routes) + unused
        ),
        "expectations_percent": _percent(len(expectations) - len(missed), len(expectations)),
        "missed": missed,
        "errors_by_hop": dict(sorted(hops.items())),
    }
