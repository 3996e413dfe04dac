"""The tool that reads a scene back."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Literal

import shapely
from shapely import MultiPolygon, Polygon

from roomwright.errors import Refusal, listed, refuse_if
from roomwright.geometry.lengths import compass
from roomwright.layout.findings import door_finding, findings_of, length
from roomwright.layout.measuring import clear_around, room_for, shape_of
from roomwright.layout.names import Names
from roomwright.layout.program import Program
from roomwright.layout.routes import Floor
from roomwright.layout.verdict import Verdict, status_of
from roomwright.relations.base import ANYTHING
from roomwright.relations.fields import Id, Name
from roomwright.relations.measures import TOLERANCE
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


def _poses(scene: Scene, verdict: Verdict, wanted: list[str]) -> Iterator[str]:
    program, items = verdict.program, {item.id: item for item in scene.objects}
    units = program.family.units
    for name in (name for name in wanted or [*units, *items] if name in items or name in units):
        item, number = items.get(name), program.index.get(name)
        line = f"{name} {'x'.join(f'{round(side, 3):g}' for side in item.size)}" if item else f"{name} (unit)"
        if number is None or not verdict.placed[number]:
            line += " left out" if number is None else " not placed"
        else:
            pose, half = program.pose(verdict.boxes, name), verdict.boxes.half[number]
            line += f" {2 * half.real:.2f}x{2 * half.imag:.2f}" * (item is None)
            line += f" at {pose.x:.3f},{pose.y:.3f}" + f",{pose.z:g}" * bool(pose.z)
            line += f" yaw {round(pose.yaw, 1):g} faces {compass(1j * verdict.boxes.heading[number])}"
        if item:
            line += f" ({item.category})" * (item.category.lower().replace(" ", "_") not in name.lower())
            yield line + " pinned" * item.pinned + f" label {item.label!r}" * bool(item.label)
        else:
            yield f"{line}: {listed(units[name].members)}"


def _relations(scene: Scene, verdict: Verdict, wanted: list[str]) -> Iterator[str]:
    gave = {name for name, _ in verdict.gave}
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


def _measurements(verdict: Verdict, wanted: list[str]) -> Iterator[str]:
    program = verdict.program
    if not 0 < len(wanted) <= MOST_MEASURED:
        raise Refusal(f"ids: give 1 to {MOST_MEASURED} things to measure.")
    unplaced = [name for name in wanted if name not in program.index or not verdict.placed[program.index[name]]]
    refuse_if(f"ids: {name} has no place to measure from. Run optimize_layout first." for name in unplaced)
    for name in (name for name in wanted if program.facts[name].role == "object"):
        sides = (f"{side} {length(program, far)} to {what}" for side, far, what in clear_around(verdict, name))
        yield f"{name} is clear at its own {'; '.join(sides)}"
    for one, two in combinations(wanted, 2):
        line = verdict.boxes.centre[program.index[two]] - verdict.boxes.centre[program.index[one]]
        gap = length(program, shape_of(verdict, one).distance(shape_of(verdict, two)))
        text = f"{one} to {two}: gap {gap}, centres {length(program, abs(line))} {compass(line)}"
        low, high = sorted((program.facts[one], program.facts[two]), key=lambda fact: fact.z)
        if low.role == high.role == "object":
            boxes = verdict.boxes.take([program.index[one], program.index[two]])
            first, second = boxes.centre + 1j * boxes.heading * boxes.half.imag
            text += f", middles of fronts {length(program, abs(second - first))}"
            text += f", {length(program, high.z - low.top)} apart in height" * (high.z > low.top)
        yield text


def _free_space(verdict: Verdict) -> Iterator[str]:
    program = verdict.program
    free = Floor(program, verdict.shapes, verdict.placed).free
    yield f"{free.area:.1f} m2 of {program.floor.area:.1f} m2 is free"
    if isinstance(free, Polygon | MultiPolygon) and not free.is_empty:
        radius = shapely.maximum_inscribed_circle(free, 0.002)
        x, y = radius.coords[0]
        yield f"the largest clear circle is {length(program, 2 * radius.length)} across, at ({x:.2f}, {y:.2f})"
    for route in verdict.routes:
        if route.relation or route.end not in program.objects:
            state = f"{length(program, route.widest())} at its narrowest in the room" if route.open else "blocked"
            yield f"route from {route.start} to {route.end}: {state}, {length(program, route.width)} required"
    yield from (door_finding(program, door).text for door in verdict.narrow_doors)
    yield f"{sum(route.open for route in verdict.routes)} of {len(verdict.routes)} routes are open"
    yield from _clear_spaces(verdict)


def _clear_spaces(verdict: Verdict) -> Iterator[str]:
    program, colliders = verdict.program, verdict.program.colliders
    cut = {colliders.records[clash.first].space for clash in verdict.intrusions}
    for number, want in verdict.clear_spaces():
        record = colliders.records[number]
        space = record.space
        assert space
        size = " x ".join(dict.fromkeys(length(program, side) for side in (space.size.real, space.size.imag) if side))
        state = "cut into" if record.demand in verdict.broken and (space in cut or space.to) else "clear"
        state += "".join(f", but for {name} at {length(program, depth)}, as stated" for name, depth in space.waived[:3])
        if len(program.objects) <= MOST_TAPED and (most := room_for(verdict, number)):
            state += f": {length(program, most[0])} measured, to {most[1]}"
            state += ", which is allowed there" * (most[1] in space.ignores and most[0] < space.depth - TOLERANCE)
        what = space.what if space.what == "line of sight" else f"{size} {space.what}"
        if want.relation and want.relation.kind in ("path", "sees"):
            what += f" to {want.relation.named['target']}"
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
    names, verdict = Names(current), Verdict(Program(current))
    wanted = names.many("ids", ids or [], [*ANYTHING, *["relation"] * (show == "relations")])
    refuse_if(names.faults)
    listings: dict[str, Callable[[], Iterator[str]]] = {
        "poses": lambda: _poses(current, verdict, wanted),
        "relations": lambda: _relations(current, verdict, wanted),
        "faults": lambda: (finding.text for finding in findings_of(verdict)),
        "room": lambda: _room(current),
        "measure": lambda: _measurements(verdict, wanted),
        "free_space": lambda: _free_space(verdict),
    }
    lines, where = paged(list(dict.fromkeys(listings[show]())), page)
    sizes = [count(len(getattr(current, group)), group[:-1]) for group in ("objects", "units", "relations")]
    status = status_of(current, verdict)
    return {"summary": f"{current.name} is {status}, with {', '.join(sizes)}.{where}", "status": status, show: lines}
