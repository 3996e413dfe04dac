"""Moving things by hand: what stands on a thing, and the rest of its unit, go with it."""

import math
from collections.abc import Iterable

from roomwright.errors import Refusal
from roomwright.geometry.lengths import heading_of
from roomwright.layout.entities import Hierarchy, carried, entities_of
from roomwright.layout.problem import Problem
from roomwright.schemas.scene import Pose, Scene


def dependents_of(scene: Scene, names: Iterable[str]) -> dict[str, set[str]]:
    """Each of these things with all that moves with it."""
    hierarchy, loads = Hierarchy(scene), carried(scene)
    led, dependents_by_name = {unit.anchor: unit.id for unit in scene.units}, {name: set[str]() for name in names}
    for name, dependents in dependents_by_name.items():
        waiting = [name]
        while waiting:
            if (thing := waiting.pop()) not in dependents:
                dependents.add(thing)
                waiting += [
                    *hierarchy.objects_in(thing),
                    *loads.get(thing, []),
                    *([led[thing]] if thing in led else []),
                ]
    return dependents_by_name


def has_moved(before: Pose | None, after: Pose | None) -> bool:
    """By a millimetre or a tenth of a degree. Solving again shifts things by less."""
    if not (before and after):
        return before != after
    far = math.dist((before.x, before.y, before.z), (after.x, after.y, after.z))
    return far > 1e-3 or abs(math.remainder(before.yaw - after.yaw, 360)) > 0.1


def _pose_of(scene: Scene, name: str) -> Pose | None:
    if not any(unit.id == name for unit in scene.units):
        return next(item.pose for item in scene.objects if item.id == name)
    problem = Problem(scene)
    boxes, placed = problem.stored()
    if name not in problem.index or not placed[problem.index[name]]:
        raise Refusal(f"{name} has no shape until it is solved. Run optimize_layout first, or move its anchor.")
    return problem.pose(boxes, name)


def moved(scene: Scene, name: str, x: float | None, y: float | None, yaw: float | None) -> Scene:
    """The scene with an object or unit at a new pose. What is not given stays as it is."""
    before = _pose_of(scene, name)
    if before is None and (x is None or y is None):
        raise Refusal(f"{name} has no place yet, so give both x and y.")
    given = {key: value for key, value in {"x": x, "y": y, "yaw": yaw}.items() if value is not None}
    after = (before or Pose(x=0, y=0)).model_copy(update=given)
    turn = after.yaw - before.yaw if before else 0.0
    if before and abs(complex(after.x - before.x, after.y - before.y)) + abs(heading_of(turn) - 1) < 1e-5:
        return scene

    def follow(pose: Pose | None) -> Pose | None:
        if not (pose and before):
            return pose
        centre = complex(after.x, after.y) + complex(pose.x - before.x, pose.y - before.y) * heading_of(turn)
        return Pose(x=round(centre.real, 6), y=round(centre.imag, 6), z=pose.z, yaw=(pose.yaw + turn) % 360)

    dependents, objects = dependents_of(scene, [name])[name], []
    for item in scene.objects:
        if item.id == name:
            item = item.model_copy(
                update={"pose": after.model_copy(update={"yaw": after.yaw % 360}), "left_out": False}
            )
        elif item.id in dependents:
            item = item.model_copy(update={"pose": follow(item.pose)})
        objects.append(item)
    frames = {
        relation.marker for relation in scene.relations if relation.sources and dependents >= set(relation.sources)
    }
    markers = {marker: follow(pose) if marker in frames else pose for marker, pose in scene.markers.items()}
    return scene.but(objects=objects, markers=markers)


def at_their_heights(scene: Scene) -> Scene:
    """The scene with each pose's z as its relations now say."""
    if not any(item.pose for item in scene.objects):
        return scene
    entities, objects = entities_of(scene), []
    for item in scene.objects:
        if item.pose and item.pose.z != (z := round(entities[item.id].z, 6)):
            item = item.model_copy(update={"pose": item.pose.model_copy(update={"z": z})})
        objects.append(item)
    return scene.but(objects=objects)
