"""The imagine step: what the relations literally say, before anything is optimised."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from roomwright.constraints.relations.base import MOVABLE
from roomwright.errors import listed, refuse_if
from roomwright.fields import Id, Name
from roomwright.geometry.boxes import Boxes, extent
from roomwright.geometry.lengths import yaw_of
from roomwright.geometry.polygons import xy
from roomwright.layout.advice import advice
from roomwright.layout.capacity import impossibilities
from roomwright.layout.contradictions import contradictions
from roomwright.layout.findings import Finding, clash_finding, findings_of, grouped, length, miss_finding
from roomwright.layout.integrity import without
from roomwright.layout.names import Names
from roomwright.layout.problem import Problem
from roomwright.layout.validation import Validation
from roomwright.schemas.scene import Scene
from roomwright.tools.editing import count, reply
from roomwright.tools.history import Ordinal
from roomwright.tools.inspection import paged
from roomwright.tools.registry import Reply, tool
from roomwright.tools.workspace import Workspace

if TYPE_CHECKING:
    from roomwright.solvers.imagine import Imagined

FAULT_CHARACTERS = 1600
MOST_ADVISED = 6
MEMBERS_SHOWN = 8
TIME_LIMIT = 20.0  # seconds, after which nothing more is done to part the things that are free to move


def _imagined(workspace: Workspace, scene: Scene, with_room: bool = True) -> "Imagined":
    from roomwright.solvers.budget import Budget
    from roomwright.solvers.imagine import imagine
    from roomwright.solvers.solve import running_on

    with running_on(workspace.device):
        deadline = time.monotonic() + TIME_LIMIT
        budget = Budget(np.random.default_rng(0), deadline, lambda: workspace.progress(0, "imagining"))
        return imagine(Problem(scene), budget, with_room)


def as_imagined(workspace: Workspace, scene: Scene) -> Scene:
    """The scene with every object where its relations literally put it."""
    validation = _imagined(workspace, scene).validation
    return scene.arranged(validation.problem.poses(validation.boxes))


def _unit_alone(scene: Scene, unit: str) -> Scene:
    """A unit with nothing else in the room, and nothing tying it to the room."""
    names = Names(scene)
    inside = {unit, *names.hierarchy.inside(unit)}
    ties = [str(r.id) for r in scene.relations if r.in_room_frame or not inside.issuperset(r.named.values())]
    lifting = {str(r.id) for r in scene.relations if r.mount in ("wall", "ceiling")}
    others = [name for name, role in names.roles.items() if role in MOVABLE and name not in inside]
    alone = without(scene, [*others, *(set(ties) - lifting)])
    return alone.but(objects=[item.model_copy(update={"left_out": False}) for item in alone.objects])


def _forced_findings(imagined: "Imagined", unit: str | None) -> Iterator[Finding]:
    """What is wrong however the open choices are made: in one unit, or everywhere."""
    validation, problem = imagined.validation, imagined.validation.problem
    records = problem.colliders.records

    def scope(*names: str) -> str | None:
        return problem.hierarchy.scope(names)

    def placed(finding: Finding, where: str | None) -> Iterator[Finding]:
        if where or not unit:
            yield finding._replace(text=f"in {where}: {finding.text}") if where and where != unit else finding

    forced = [clash for clash in validation.clashes if imagined.forced(clash)]
    forced.sort(key=lambda clash: scope(records[clash.first].owner, records[clash.second].owner) is None)
    for number, clash in enumerate(forced):
        where = scope(records[clash.first].owner, records[clash.second].owner)
        finding = clash_finding(validation, clash, with_direction=False)
        advised = f"; {advice(validation, clash)}" if number < MOST_ADVISED and (where or not unit) else ""
        yield from placed(finding._replace(text=finding.text + advised), where)
    for constraint_id in validation.broken:
        constraint = problem.constraints[constraint_id]
        intrusions = [clash for clash in validation.intrusions if records[clash.first].constraint == constraint_id]
        if intrusions and len(constraint.options) == 1:
            if fixed := [clash for clash in intrusions if imagined.forced(clash)]:
                yield from placed(
                    miss_finding(validation, constraint_id), scope(constraint.source, records[fixed[0].second].owner)
                )
        elif constraint.relation and not intrusions:
            yield from placed(
                miss_finding(validation, constraint_id),
                scope(constraint.source, *constraint.relation.named.values() or ["#"]),
            )


def _map_line(name: str, box: Boxes) -> str:
    """R3L's cognitive map of one thing: its pose, rotated extents and bounds."""
    (half_x, half_y), x, y = extent(box), box.centre.real, box.centre.imag
    numbers = [x, y, yaw_of(box.heading), 2 * half_x, 2 * half_y, x - half_x, x + half_x, y - half_y, y + half_y]
    return "{} at {:g},{:g} yaw {:g} extents {:g}x{:g} x {:g}..{:g} y {:g}..{:g}".format(
        name, *(round(float(number), 3) + 0.0 for number in numbers)
    )


def _seen(validation: Validation, unit: str | None) -> Iterator[tuple[str, Boxes]]:
    """A unit's members in its anchor's frame; or the room's units and loose objects."""
    problem = validation.problem
    if unit is None:
        loose = (name for name in (*problem.hierarchy.units, *problem.objects) if name not in problem.hierarchy.parent)
        return ((name, validation.boxes.take(problem.index[name])) for name in loose)
    frame = validation.boxes.take(problem.index[str(problem.entities[unit].anchor)])
    members = problem.hierarchy.units[unit].members
    return ((name, validation.boxes.take(problem.index[name]).seen_from(frame)) for name in members)


def _size(validation: Validation, unit: str) -> str:
    size = 2 * validation.boxes.half[validation.problem.index[unit]]
    return f"{length(validation.problem, size.real)} wide and {length(validation.problem, size.imag)} deep"


def local_map(workspace: Workspace, scene: Scene, unit: str) -> tuple[str, dict[str, object], list[str]]:
    """A unit's size in words, its members' local poses, and the faults inside it."""
    imagined = _imagined(workspace, _unit_alone(scene, unit), with_room=False)
    seen = list(_seen(imagined.validation, unit))[1:]
    poses: dict[str, object] = {
        name: [*(round(float(part), 3) + 0.0 for part in xy(box.centre)), round(yaw_of(box.heading), 1) % 360]
        for name, box in seen[:MEMBERS_SHOWN]
    }
    if len(seen) > MEMBERS_SHOWN:
        poses["more"] = len(seen) - MEMBERS_SHOWN
    return _size(imagined.validation, unit), poses, grouped(_forced_findings(imagined, unit), FAULT_CHARACTERS // 3)


def _check_stored(scene: Scene) -> tuple[Validation, Reply]:
    validation = Validation(Problem(scene))
    findings = findings_of(validation)
    summary = f"The stored layout is {validation.status}, with {count(len(findings), 'fault')}."
    return validation, reply(summary, status=validation.status, faults=grouped(findings, FAULT_CHARACTERS))


def _check_imagined(workspace: Workspace, scene: Scene, unit: str | None) -> tuple[Validation, Reply]:
    imagined = _imagined(workspace, _unit_alone(scene, unit) if unit else scene, with_room=not unit)
    validation, problem = imagined.validation, imagined.validation.problem
    findings = list(_forced_findings(imagined, unit))
    proved = [*([] if unit else impossibilities(problem)), *contradictions(problem, validation.boxes)]
    records = problem.colliders.records
    chance = [clash for clash in validation.clashes if not unit and not imagined.forced(clash)]
    subject = f"{unit} is {_size(validation, unit)}, with" if unit else "Placed as stated, the room has"
    summary = f"{subject} {count(len(findings) + len(proved), 'fault') if findings or proved else 'no forced fault'}. "
    summary += "Revise, or let optimize_layout decide what gives." if findings or proved else "Next: optimize_layout."
    return validation, reply(
        summary,
        contradictions=proved[:4],
        faults=grouped(findings, FAULT_CHARACTERS),
        crowded_but_movable=listed(dict.fromkeys(records[clash.first].owner for clash in chance)),
        left_to_the_solver={kind: listed(names) for kind, names in imagined.open_ends().items()},
    )


@tool(read_only=True)
def check_collisions(
    workspace: Workspace, *, scene: Id, unit: Name | None = None, map: bool = False, page: Ordinal = 1
) -> Reply:
    """Imagine the room: place everything exactly as the relations say, with nothing giving way, and store nothing.

    Reports each overlap that the relations force, with its depth, the relations behind it and a value that clears it;
    what is outside the room; contradictions; and what is left to the solver. Revise with edit_scene and check again.
    On a scene unchanged since optimize_layout, it checks the stored layout instead.
    unit looks inside one unit only. map adds each thing's pose, extents and bounds (in a unit, in its anchor's frame).

    Example: {"scene": "study"}
    """
    current = workspace.store.load(scene).scene
    names = Names(current)
    unit = names.one("unit", unit, ["unit"]) if unit else None
    refuse_if(names.faults)
    is_solved = current.status != "unsolved" and not unit
    validation, result = _check_stored(current) if is_solved else _check_imagined(workspace, current, unit)
    if map:
        result["map"], where = paged([_map_line(name, box) for name, box in _seen(validation, unit)], page)
        result["summary"] += where
    return result
