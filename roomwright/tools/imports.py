"""The tool that makes a scene from a file or from measured walls."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, get_args

from pydantic import Field, ValidationError
from shapely import Polygon

from roomwright.errors import Refusal, listed, refuse_if
from roomwright.fields import Id, Name, Text
from roomwright.formats import scene_json
from roomwright.formats.plans.plan import FloorPlan, Options
from roomwright.formats.standing import standing_of
from roomwright.formats.table import FORMATS, Read, format_of
from roomwright.formats.units import Unit
from roomwright.schemas.room import MOST_OUTLINE_POINTS
from roomwright.schemas.scene import Scene
from roomwright.tools.editing import commit, count, reply
from roomwright.tools.history import store_as
from roomwright.tools.objects import with_items
from roomwright.tools.registry import Reply, explain, tool
from roomwright.tools.rooms import WALLS_SHOWN, wall_lines
from roomwright.tools.workspace import Workspace

OPTIONS = {"units": ("dxf", "csv", "walls"), "layer": ("dxf",), "room": ("dxf", "sh3d", "roomplan")}


def _source(workspace: Workspace, path: str, format: str | None) -> tuple[str, bytes]:
    source = workspace.readable(path)
    if not (chosen := format or format_of(source, get_args(Read))):
        hint = "For a mesh use add_objects. Save a DWG as DXF, and a spreadsheet as CSV."
        raise Refusal(f"format: the file's suffix does not tell it. Give one of {', '.join(get_args(Read))}. {hint}")
    if source.stat().st_size > (most := FORMATS[chosen].most_megabytes) * 10**6:
        raise Refusal(f"path: {source.name} is over the limit of {most} MB for {chosen}.")
    data = source.read_bytes()
    is_scan = chosen == "json" and not format and b'"walls"' in data and b'"roomwright"' not in data
    return "roomplan" if is_scan else chosen, data


def _add_list(workspace: Workspace, scene: str, plan: FloorPlan) -> Reply:
    from roomwright.formats.plans.furnishing import furnished
    from roomwright.formats.plans.naming import Ids

    def edit(current: Scene) -> Scene:
        items, relations = furnished(current.room, plan.things, Ids(), plan.notes)
        known = {item.id.lower() for item in current.objects}
        added.extend(item.id for item in items if item.id.lower() not in known)
        fresh = [relation for relation in relations if set(added).issuperset(relation.sources)]
        return with_items(current, items).but(relations=[*current.relations, *fresh])

    added: list[str] = []
    _, (after, revision) = commit(workspace, scene, "import_scene", edit)
    summary = f"Added {count(len(added), 'object')} to {after.name}, which has {len(after.objects):,}."
    return reply(summary, revision=revision, ids=listed(added, 20), notes=plan.notes)


def _stored(workspace: Workspace, scene: Scene, notes: Sequence[str] = (), closing_error: float | None = None) -> Reply:
    revision, room = store_as(workspace, scene, "import_scene"), scene.room
    left, bottom, right, top = (floor := Polygon(room.outline)).bounds
    parts = [count(len(room.doors), "door"), count(len(room.windows), "window"), count(len(scene.objects), "object")]
    span = f"x {left:.2f} to {right:.2f}, y {bottom:.2f} to {top:.2f}"
    walls, standing = wall_lines(room), standing_of(scene)
    return reply(
        f"Imported {scene.name}: {floor.area:.1f} m2 ({span}), {', '.join(parts)}.",
        revision=revision,
        closing_error=closing_error,
        walls=walls if len(walls) <= WALLS_SHOWN else f"{len(walls)}: see inspect_scene show=room",
        ids=listed((item.id for item in scene.objects), 20),
        layout=f"{standing.label}. check_collisions explains it." if standing.failing else None,
        notes=list(dict.fromkeys(notes)),
    )


@tool()
def import_scene(
    workspace: Workspace,
    *,
    scene: Id,
    path: str | None = None,
    format: Read | None = None,
    walls: Annotated[list[Text], Field(max_length=MOST_OUTLINE_POINTS)] | None = None,
    units: Unit | None = None,
    layer: Text | None = None,
    room: Name | None = None,
) -> Reply:
    """Make a new scene from a file in an allowed folder, or from measured walls. The reply says what was assumed.

    format (default from path): json from export_scene; dxf, sh3d (Sweet Home 3D), roomplan (Apple) plans with their
    furniture; csv adds a furniture list to an existing scene. room: a name or number (default the largest). layer: the
    DXF's wall layers. units: of bare numbers, if not inferred.
    walls, instead of path, walks round a room: each is the way walked (compass, or left/right [45 deg]) and a length,
    then openings with their distance from that wall's start.

    Example: {"scene": "den", "walls": ["east 4.2, door 0.8 at 0.5", "north 3", "west 4.2, window 1.2 at 1", "south 3"]}
    """
    if (path is None) == (walls is None) or (walls is not None and format not in (None, "walls")):
        raise Refusal("Give path for a file, or walls for a measured room, but not both.")
    from roomwright.formats.plans.assembly import assembled
    from roomwright.formats.typed_walls import walked

    options = Options(units, layer, room)
    chosen, data = ("walls", b"") if path is None else _source(workspace, path, format)
    refuse_if(
        f"{name}: it is for {', '.join(formats)}, not {chosen}."
        for name, formats in OPTIONS.items()
        if getattr(options, name) and chosen not in formats
    )
    try:
        if chosen == "json":
            return _stored(workspace, scene_json.read(data, scene, workspace.store))
        read = import_module(f"roomwright.formats.{FORMATS[chosen].reader}").read
        plan: FloorPlan = read(data, options) if walls is None else walked(walls, options)
        if chosen == "csv":
            return _add_list(workspace, scene, plan)
        return _stored(workspace, *assembled(plan, scene, room), plan.closing_error)
    except ValidationError as error:
        raise Refusal(*explain(error)) from None
