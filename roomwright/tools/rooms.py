"""Tools for the room itself."""

from collections import defaultdict
from typing import Annotated, Any

from pydantic import Field, ValidationError
from shapely import Polygon

from roomwright.errors import Refusal, listed, refuse_if
from roomwright.fields import Extent, Id, Name
from roomwright.geometry.lengths import DisplayUnits, format_length
from roomwright.layout.integrity import checked_scene
from roomwright.layout.room import (
    checked_room,
    fixed_entities,
    free_runs,
    openings_by_wall,
    same_walls,
    wall_side,
    walls_of,
)
from roomwright.schemas.room import (
    FEATURES,
    Door,
    FixedPoint,
    Obstacle,
    Outline,
    Overrides,
    Profile,
    Room,
    Slope,
    Window,
    Zone,
)
from roomwright.schemas.scene import Scene
from roomwright.tools.editing import commit, count, newly_broken, removing, reply
from roomwright.tools.registry import Reply, explain, tool
from roomwright.tools.workspace import Workspace

FloorSize = Annotated[list[Extent], Field(min_length=2, max_length=2)]
WALLS_SHOWN = 12


def wall_lines(room: Room) -> list[str]:
    """Each wall with its side, length, openings and free runs."""
    entities, lines = fixed_entities(room), []
    openings = openings_by_wall(entities)
    for name, wall in walls_of(room).items():
        runs = [format_length(high - low, room.display_units) for low, high in free_runs(name, room, entities)]
        whole = format_length(wall.size.real, room.display_units)
        parts = [f"{name} {wall_side(wall)} {whole}", ", ".join(openings[name])]
        lines.append("; ".join(filter(None, [*parts, f"free {' + '.join(runs) or 'none'}" if runs != [whole] else ""])))
    return lines


def _walls_shown(room: Room) -> list[str]:
    lines = wall_lines(room)
    more = f"{len(lines) - WALLS_SHOWN} more: inspect_scene show=room"
    return lines[:WALLS_SHOWN] + [more] * (len(lines) > WALLS_SHOWN)


def _room(fields: dict[str, Any], size: list[float] | None, outline: list[list[float]] | None) -> Room:
    if size and outline:
        raise Refusal("Give size or outline, not both.")
    if size or outline:
        fields = fields | {"outline": [[0, 0], [size[0], 0], size, [0, size[1]]] if size else outline}
    if "outline" not in fields:
        raise Refusal("Give size [x, y] for a rectangular room, or outline [[x, y], ...] for any other.")
    try:
        return checked_room(Room.model_validate({key: value for key, value in fields.items() if value is not None}))
    except ValidationError as error:
        raise Refusal(*explain(error)) from None


def _stated(arguments: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in arguments.items() if key in Room.model_fields.keys() - {"outline"}}


@tool()
def create_scene(
    workspace: Workspace,
    *,
    scene: Id,
    size: FloorSize | None = None,
    outline: Outline | None = None,
    height: Extent = 2.6,
    doors: list[Door] | None = None,
    windows: list[Window] | None = None,
    obstacles: list[Obstacle] | None = None,
    zones: list[Zone] | None = None,
    points: list[FixedPoint] | None = None,
    slopes: list[Slope] | None = None,
    clearances: Profile = "comfortable",
    overrides: Overrides | None = None,
    display_units: DisplayUnits = "m",
) -> Reply:
    """Start a scene with an empty room. Lengths are metres (1 in is 0.0254); +x is east, +y north.

    Give size [x, y] (south-west corner at the origin) or outline, any simple polygon. Walls are wall_1, wall_2... in
    outline order, and north, east, south, west where unambiguous. height defaults to 2.6.
    doors, windows: center is a point on a wall. A door's swing (default in) stays clear; hinge is as seen from inside.
    obstacles: pillars, radiators, chimney breasts (full height by default). zones: named convex areas. points: a socket
    or drain. All can be targets of relations. slopes: a ceiling that rises from knee_height at a wall over run.
    clearances (default comfortable; tight for small rooms; accessible for wheelchairs) keeps floor free to walk to and
    use each thing. overrides replaces single figures: route (door to door), walkway (to each thing), the floor before a
    door, storage and so on. display_units (default m) affects only text and drawings.

    Example: {"scene": "study", "size": [3.6, 3], "doors": [{"id": "door", "center": [0.6, 0], "width": 0.8}]}
    """
    room = _room(_stated(locals()), size, outline)

    def create(existing: Scene | None) -> Scene:
        if existing and existing.room != room:
            raise Refusal(
                f"scene: {existing.name} exists with another room. Change it with edit_room, or use a new name."
            )
        return existing or checked_scene(Scene(name=scene, room=room))

    before, (made, revision) = workspace.store.put(scene, "create_scene", create)
    state = f"already exists with this room and {count(len(made.objects), 'object')}" if before else "is ready"
    summary = f"Scene {made.name} {state}: {Polygon(room.outline).area:.1f} m2, {room.clearances} clearances."
    return reply(summary, revision=revision, walls=_walls_shown(room))


def _following_walls(scene: Scene, room: Room, slopes: list[Slope], moved: list[str]) -> Scene:
    """The scene in a new room, with its relations and these of its slopes on the same physical walls.

    Where a wall is gone, they take the nearest that faces the same way, and `moved` gains a line that says so.
    """
    successors, users = same_walls(scene.room, room), defaultdict[str, list[str]](list)
    for relation in scene.relations:
        for name in relation.named.values():
            users[name].append(str(relation.id))
    for slope in slopes:
        users[slope.wall].append("its slope")
    used = {name: successor for name, successor in successors.items() if users[name]}
    refuse_if(
        f"outline: {name} has {listed(users[name])}, and no wall is on that side now. Remove or restate them too."
        for name, (successor, _) in used.items()
        if not successor
    )
    moved += [
        f"{listed(users[name])}: {name} is gone from there, so now on {new}"
        for name, (new, is_same) in used.items()
        if not is_same
    ]
    names = {name: successor for name, (successor, _) in used.items()}
    slopes = [*room.slopes, *(slope.model_copy(update={"wall": names[slope.wall]}) for slope in slopes)]
    room = checked_room(room.model_copy(update={"slopes": slopes}))
    return scene.but(room=room, relations=[relation.renamed(names) for relation in scene.relations])


@tool(destructive=True)
def edit_room(
    workspace: Workspace,
    *,
    scene: Id,
    size: FloorSize | None = None,
    outline: Outline | None = None,
    height: Extent | None = None,
    doors: list[Door] | None = None,
    windows: list[Window] | None = None,
    obstacles: list[Obstacle] | None = None,
    zones: list[Zone] | None = None,
    points: list[FixedPoint] | None = None,
    slopes: list[Slope] | None = None,
    clearances: Profile | None = None,
    overrides: Overrides | None = None,
    display_units: DisplayUnits | None = None,
    remove: list[Name] | None = None,
) -> Reply:
    """Change a scene's room, with create_scene's arguments. What you leave out stays as it is.

    Doors, windows, obstacles, zones and points are added, or updated if their id exists; remove takes ids to delete.
    slopes replaces all slopes. The reply says what the change broke; optimize_layout then mends it.

    Example: {"scene": "study", "doors": [{"id": "door", "center": [0.6, 0], "swing": "out"}], "clearances": "tight"}
    """
    stated = {key: value for key, value in _stated(locals()).items() if value is not None}
    dropped, moved = list[str](), list[str]()

    def edit(current: Scene) -> Scene:
        current = removing(current, remove or [], [group.removesuffix("s") for group in FEATURES], dropped)
        fields = dict(current.room) | stated
        for group in FEATURES:
            records = {record.id.lower(): record for record in getattr(current.room, group)}
            for record in stated.get(group, []):
                kept = records.get(record.id.lower(), record)
                records[record.id.lower()] = kept.model_copy(
                    update=record.model_dump(exclude_unset=True, exclude={"id"})
                )
            fields[group] = list(records.values())
        if overrides:
            fields["overrides"] = current.room.overrides.model_copy(update=overrides.model_dump(exclude_none=True))
        room = _room(fields | {"slopes": slopes or []}, size, outline)
        return _following_walls(current, room, current.room.slopes if slopes is None else [], moved)

    before, (after, revision) = commit(workspace, scene, "edit_room", edit)
    changed = [name for name, value in after.room if value != getattr(before.room, name)]
    walls = _walls_shown(after.room) if {"outline", "doors", "windows", "obstacles"}.intersection(changed) else None
    summary = f"Changed the room's {', '.join(changed)}." if changed else "The room was already like that."
    return reply(
        summary,
        revision=revision,
        walls=walls,
        also_removed=dropped,
        wall_moved=moved[:WALLS_SHOWN],
        broke=newly_broken(before, after),
    )
