"""Whether a layout can be trusted, in the words that every export carries."""

from typing import NamedTuple

from roomwright.errors import listed
from roomwright.layout.problem import Problem
from roomwright.layout.validation import Validation, status_of
from roomwright.schemas.scene import Scene


class Standing(NamedTuple):
    failing: bool
    label: str
    clashing: tuple[str, ...] = ()


def standing_of(scene: Scene) -> Standing:
    """An infeasible layout fails, and so does one that was edited or imported into an overlap."""
    status = scene.status
    if (scene.is_judged and status != "infeasible") or not any(item.pose for item in scene.objects):
        return Standing(False, status_of(scene))
    validation = Validation(problem := Problem(scene))
    owners = {problem.colliders.records[number].owner for clash in validation.clashes for number in clash[:2]}
    if clashing := tuple(name for name in problem.objects if name in owners):
        return Standing(
            True, f"FAILING: overlapping, outside the room or blocking a door: {listed(clashing)}", clashing
        )
    return (
        Standing(True, "FAILING: a relation that must hold does not")
        if (status := status_of(scene, validation)) == "infeasible"
        else Standing(False, status)
    )
