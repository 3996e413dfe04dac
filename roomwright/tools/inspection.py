"""The tool that reads a scene back."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Literal

import shapely
from shapely import MultiPolygon, Polygon

from roomwright.constraints.measures import TOLERANCE
from roomwright.constraints.relations.base import ANYTHING
from roomwright.errors import Refusal, listed, refuse_if
from roomwright.fields import Id, Name
from roomwright.geometry.lengths import compass
from roomwright.layout.findings import door_finding, findings_of, length
from roomwright.layout.measuring import clear_around, room_for, shape_of
from roomwright.layout.names import Names
from roomwright.layout.problem import Problem
from roomwright.layout.routes import Floor
from roomwright.layout.validation import Validation, status_of
from roomwright.schemas.room import FEATURES
from roomwright.schemas.scene import Scene
from roomwright.tools.editing import count, reply
from roomwright.tools.history import Ordinal, version
from roomwright.tools.registry import Reply, tool
from roomwright.tools.rooms import wall_lines
from roomwright.tools.workspace import Workspace

PAGE_CHARACTERS = 2400
MOST_MEASURED = 8
MOST_TAPED = 300  # objects, above which a clear space is only said to be clear or short


def paged(lines: list[str], page: int) -> tuple[list[str], str]:
    """One page of lines, and the words that say which it is."""
    pages: list[list[str]] = [[]]
    used = 0
    for line in lines:
        if pages[-1] and used + len(line) > PAGE_CHARACTERS:
            pages, used = [*pages, []], 0
        pages[-1].append(line)
        used += len(line) + 4
    if page > len(pages):
        raise Refusal(f"page: there {'is 1 page' if len(pages) == 1 else f'are {len(pages)} pages'}, not {page}.")
    return pages[page - 1], f" Page {page} of {len(pages)}." if len(pages) > 1 else ""


def _poses(scene: Scene, validation: Validation, wanted: list[str]) -> Iterator[str]:
    problem, items = validation.problem, {item.id: item for item in scene.objects}
    units = problem.hierarchy.units
    for name in (name for name in wanted or [*units, *items] if name in items or name in units):
        item, number = items.get(name), problem.index.get(name)
        line = f"{name} {'x'.join(f'{round(side, 3):g}' for side in item.size)}" if item else f"{name} (unit)"
        if number is None or not validation.placed[number]:
            line += " left out" if number is None else " not placed"
        else:
            pose, half = problem.pose(validation.boxes, name), validation.boxes.half[number]
            line += f" {2 * half.real:.2f}x{2 * half.imag:.2f}" * (item is None)
            line += f" at {pose.x:.3f},{pose.y:.3f}" + f",{pose.z:g}" * bool(pose.z)
            line += f" yaw {round(pose.yaw, 1):g} faces {compass(1j * validation.boxes.heading[number])}"
        if item:
            line += f" ({item.category})" * (item.category.lower().replace(" ", "_") not in name.lower())
            yield line + " pinned" * item.pinned + f" label {item.label!r}" * bool(item.label)
        else:
            yield f"{line}: {listed(units[name].members)}"


def _relations(scene: Scene, validation: Validation, wanted: list[str]) -> Iterator[str]:
    gave = {name for name, _ in validation.gave}
    for relation in scene.relations:
        if not wanted or {relation.id, *relation.sources, *relation.named.values()}.intersection(wanted):
            fields = relation.model_dump(
                exclude_defaults=True, exclude={"id", "kind", "sources", "allow", *relation.named}
            )
            values = "".join(f" {key}={value}" for key, value in fields.items())
            yield f"{relation.id} {relation.describe()}{values}" + " BROKEN" * (relation.id in gave)


def _room(scene: Scene) -> Iterator[str]:
    yield f"height {scene.room.height:g}, clearances {scene.room.clearances}"
    for line, start in zip(wall_lines(scene.room), scene.room.outline, strict=True):
        yield f"{line}; starts at {start}"
    for group in (*FEATURES, "slopes"):
        for record in getattr(scene.room, group):
            fields = " ".join(f"{key}={value}" for key, value in record.model_dump(exclude_none=True).items())
            yield f"{group.removesuffix('s')} {fields[:400]}"


def _measurements(validation: Validation, wanted: list[str]) -> Iterator[str]:
    problem = validation.problem
    if not 0 < len(wanted) <= MOST_MEASURED:
        raise Refusal(f"ids: give 1 to {MOST_MEASURED} things to measure.")
    unplaced = [name for name in wanted if name not in problem.index or not validation.placed[problem.index[name]]]
    refuse_if(f"ids: {name} has no place to measure from. Run optimize_layout first." for name in unplaced)
    for name in (name for name in wanted if problem.entities[name].role == "object"):
        sides = (f"{side} {length(problem, far)} to {what}" for side, far, what in clear_around(validation, name))
        yield f"{name} is clear at its own {'; '.join(sides)}"
    for one, two in combinations(wanted, 2):
        line = validation.boxes.centre[problem.index[two]] - validation.boxes.centre[problem.index[one]]
        gap = length(problem, shape_of(validation, one).distance(shape_of(validation, two)))
        text = f"{one} to {two}: gap {gap}, centres {length(problem, abs(line))} {compass(line)}"
        low, high = sorted((problem.entities[one], problem.entities[two]), key=lambda entity: entity.z)
        if low.role == high.role == "object":
            boxes = validation.boxes.take([problem.index[one], problem.index[two]])
            first, second = boxes.centre + 1j * boxes.heading * boxes.half.imag
            text += f", middles of fronts {length(problem, abs(second - first))}"
            text += f", {length(problem, high.z - low.top)} apart in height" * (high.z > low.top)
        yield text


def _free_space(validation: Validation) -> Iterator[str]:
    problem = validation.problem
    free = Floor(problem, validation.shapes, validation.placed).free
    yield f"{free.area:.1f} m2 of {problem.floor.area:.1f} m2 is free"
    if isinstance(free, Polygon | MultiPolygon) and not free.is_empty:
        radius = shapely.maximum_inscribed_circle(free, 0.002)
        x, y = radius.coords[0]
        yield f"the largest clear circle is {length(problem, 2 * radius.length)} across, at ({x:.2f}, {y:.2f})"
    for route in validation.routes:
        if route.relation or route.end not in problem.objects:
            state = f"{length(problem, route.widest())} at its narrowest in the room" if route.open else "blocked"
            yield f"route from {route.start} to {route.end}: {state}, {length(problem, route.width)} required"
    yield from (door_finding(problem, door).text for door in validation.narrow_doors)
    yield f"{sum(route.open for route in validation.routes)} of {len(validation.routes)} routes are open"
    yield from _clear_spaces(validation)


def _clear_spaces(validation: Validation) -> Iterator[str]:
    problem, colliders = validation.problem, validation.problem.colliders
    cut = {colliders.records[clash.first].space for clash in validation.intrusions}
    for number, _ in validation.clear_spaces():
        record = colliders.records[number]
        space = record.space
        assert space
        size = " x ".join(dict.fromkeys(length(problem, side) for side in (space.size.real, space.size.imag) if side))
        state = "cut into" if record.constraint in validation.broken and (space in cut or space.to) else "clear"
        state += "".join(
            f", apart from {name}, which relations put {f'{length(problem, depth)} away' if depth else 'in it'}"
            for name, depth in space.waived[:3]
        )
        if len(problem.objects) <= MOST_TAPED and (most := room_for(validation, number)):
            is_allowed = state == "clear" and most[0] < space.depth - 2 * TOLERANCE
            state += f": {length(problem, most[0])} measured, to {most[1]}" + ", which is allowed there" * is_allowed
        what = space.what if space.what == "line of sight" else f"{size} {space.what}"
        what += f" to {space.to}" if space.to else ""
        yield f"{record.owner.lstrip('#')}: {what} required, {state}"


@tool(read_only=True)
def inspect_scene(
    workspace: Workspace,
    *,
    scene: Id | None = None,
    show: Literal["poses", "relations", "faults", "room", "measure", "free_space"] = "poses",
    ids: list[Name] | None = None,
    variant: Ordinal | None = None,
    page: Ordinal = 1,
) -> Reply:
    """With no scene, list the scenes. Otherwise show, a page at a time:

    poses (default): size, centre, yaw and compass facing of each object and unit. relations: each with its id.
    faults: every overlap, broken relation, clearance and route. room: walls, openings, obstacles.
    measure: for ids (things, walls, doors...), the gaps between them and the clear floor on each side.
    free_space: the largest clear circle, route widths, and each required clear space, measured against required.
    ids (wildcards allowed) narrows poses and relations.

    Example: {"scene": "study", "show": "relations", "ids": ["desk"]}
    """
    if scene is None:
        heads = workspace.store.heads()
        lines, where = paged([f"{name} (revision {number})" for name, number in heads.items()], page)
        return reply(f"{count(len(heads), 'scene')}.{where}", scenes=lines)
    current = version(workspace, scene, variant=variant)
    names, validation = Names(current), Validation(Problem(current))
    wanted = names.many("ids", ids or [], [*ANYTHING, *["relation"] * (show == "relations")])
    refuse_if(names.faults)
    listings: dict[str, Callable[[], Iterator[str]]] = {
        "poses": lambda: _poses(current, validation, wanted),
        "relations": lambda: _relations(current, validation, wanted),
        "faults": lambda: (finding.text for finding in findings_of(validation)),
        "room": lambda: _room(current),
        "measure": lambda: _measurements(validation, wanted),
        "free_space": lambda: _free_space(validation),
    }
    lines, where = paged(list(dict.fromkeys(listings[show]())), page)
    sizes = [count(len(getattr(current, group)), group[:-1]) for group in ("objects", "units", "relations")]
    status = status_of(current, validation)
    return {"summary": f"{current.name} is {status}, with {', '.join(sizes)}.{where}", "status": status, show: lines}
