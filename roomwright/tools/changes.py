"""The tool that changes what is already in a scene."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from roomwright.constraints.relations.base import MOVABLE, Priority, Relation
from roomwright.errors import Refusal, listed, refuse_if
from roomwright.fields import Coordinate, Degrees, Id, Length, Name, Offset, Record, Size, Text
from roomwright.layout.entities import Hierarchy
from roomwright.layout.moves import has_moved, moved
from roomwright.layout.names import Names
from roomwright.schemas.scene import Item, Scene, Shape
from roomwright.tools.copies import counterparts
from roomwright.tools.editing import commit, copies_of, newly_broken, removing, reply
from roomwright.tools.registry import Reply, explain, tool
from roomwright.tools.workspace import Workspace

PLACEMENT = {"id", "x", "y", "yaw"}


class ObjectChange(Record):
    id: Name
    x: Coordinate | None = None
    y: Coordinate | None = None
    yaw: Degrees | None = None
    pinned: bool | None = None
    size: Size | None = None
    shape: Shape | None = None
    category: Name | None = None
    label: Text | None = None
    optional: bool | None = None
    clearance: Length | None = None


class RelationChange(Record):
    id: Name
    sources: Annotated[list[Name], Field(min_length=1)] | None = None
    target: Name | None = None
    other: Name | None = None
    priority: Priority | None = None
    align: Literal["back", "front", "left", "right", "center", "any"] | None = None
    sides: list[Literal["front", "back", "left", "right"]] | None = None
    mode: Name | None = None
    angle: Degrees | None = None
    sweep: Degrees | None = None
    gap: Offset | None = None
    gap_y: Offset | None = None
    offset: Offset | None = None
    distance: Offset | None = None
    width: Offset | None = None
    depth: Offset | None = None
    diameter: Offset | None = None
    tuck: Offset | None = None
    columns: int | None = None
    shelf: int | None = None
    x: Coordinate | None = None
    y: Coordinate | None = None
    z: Offset | None = None
    min: Coordinate | None = None
    max: Coordinate | None = None


def _revised(item: Item, changes: dict[str, object], size: list[float] | None) -> Item:
    if changes.get("pinned") and not item.pose:
        raise Refusal(f"{item.id} has no place to be pinned at. Give x and y too, or run optimize_layout first.")
    if any(changes.get(field, getattr(item, field)) != getattr(item, field) for field in ("size", "shape", "category")):
        changes = changes | {"surfaces": None}
    if "shape" in changes:
        changes = changes | {"outline": None}
    elif size and item.outline:
        stretch_x, stretch_y = size[0] / item.size[0], size[1] / item.size[1]
        changes = changes | {"outline": [[x * stretch_x, y * stretch_y] for x, y in item.outline]}
    return item.model_copy(update=changes | ({"left_out": False} if changes.get("optional") is False else {}))


def _with_object_changes(scene: Scene, changes: list[ObjectChange]) -> Scene:
    names, hierarchy = Names(scene), Hierarchy(scene)
    matched = [names.many(f"objects[{place}].id", [change.id], MOVABLE) for place, change in enumerate(changes)]
    refuse_if(names.faults)
    for change, things in zip(changes, matched, strict=True):
        fields = change.model_dump(exclude_none=True, exclude=PLACEMENT)
        revised = set()
        for name in things:
            if name in hierarchy.units and fields.keys() - {"pinned", "optional"}:
                raise Refusal(f"{name} is a unit: it takes x, y, yaw, pinned and optional. Change its members instead.")
            if (change.x, change.y, change.yaw) != (None, None, None):
                scene = moved(scene, name, change.x, change.y, change.yaw)
            revised.update(hierarchy.objects_in(name))
        scene = scene.but(objects=[_revised(i, fields, change.size) if i.id in revised else i for i in scene.objects])
    return scene


def _changed(relation: Relation, fields: dict[str, Any]) -> Relation:
    kept = relation.model_dump(exclude={"min", "max"} if relation.number_field in fields else None)
    return type(relation).model_validate(kept | fields)


def _for_copy(fields: dict[str, Any], new: Relation, twins: dict[str, str | None], copy: Relation) -> dict[str, Any]:
    """The same change, naming the copy's own members."""

    def twin(name: str) -> str:
        if not (found := twins.get(name, name)):
            raise Refusal(f"{new.id}: its copy {copy.id} is in a unit with other members. Make them alike first.")
        return found

    named = {field: twin(name) for field, name in new.named.items() if field in fields}
    return fields | named | ({"sources": [twin(name) for name in new.sources]} if "sources" in fields else {})


def _with_relation_changes(scene: Scene, changes: list[RelationChange]) -> Scene:
    names, relations = Names(scene), dict[str | None, Relation]({relation.id: relation for relation in scene.relations})
    for place, change in enumerate(changes):
        where = f"relations[{place}]"
        if (old := relations.get(names.one(f"{where}.id", change.id, ["relation"]))) is None:
            continue
        fields = change.model_dump(exclude_none=True, exclude={"id"})
        try:
            relations[old.id] = new = names.relation(where, _changed(old, fields))
            for copy in [relations[name] for name in copies_of(scene, [str(old.id)]) if not names.faults]:
                twins = counterparts(scene, old, copy) if fields.keys() & {"sources", *old.references} else {}
                relations[copy.id] = names.relation(where, _changed(copy, _for_copy(fields, new, twins, copy)))
        except ValidationError as error:
            names.faults += [f"{where} ({old.kind}): {line}" for line in explain(error)]
    refuse_if(names.faults)
    return scene.but(relations=list(relations.values()))


@tool(destructive=True)
def edit_scene(
    workspace: Workspace,
    *,
    scene: Id,
    objects: list[ObjectChange] | None = None,
    relations: list[RelationChange] | None = None,
    remove: list[Name] | None = None,
) -> Reply:
    """Change or remove objects, units and relations by id. Values are absolute; what you leave out stays.

    objects: move an object or unit (x, y, yaw; yaw 0 faces north, 90 west), pin it, resize it. What rests on it and the
    rest of its unit move too. Set pinned, or the next solve may move it back to meet its relations.
    relations: new values for a relation's fields. remove: ids or wildcards; relations that need them go too, and a
    unit's members stay. The reply says what the change broke; optimize_layout then mends it, moving little.

    Example: {"scene": "study", "objects": [{"id": "desk", "size": [1.6, 0.7, 0.74]}], "remove": ["shelf_2"]}
    """
    if not (objects or relations or remove):
        raise Refusal("Give objects, relations or remove: there is nothing to change.")
    dropped: list[str] = []

    def edit(current: Scene) -> Scene:
        current = _with_relation_changes(_with_object_changes(current, objects or []), relations or [])
        return removing(current, remove or [], [*MOVABLE, "relation"], dropped)

    before, (after, revision) = commit(workspace, scene, "edit_scene", edit)
    return reply(difference(before, after), revision=revision, also_removed=dropped, broke=newly_broken(before, after))


def difference(before: Scene, after: Scene) -> str:
    """What changed between two scenes, in a sentence."""
    old, new = ({r.id: r for r in (*scene.objects, *scene.units, *scene.relations)} for scene in (before, after))
    differing = [name for name in new if name in old and old[name] != new[name]]
    poses = {name: getattr(old[name], "pose", None) for name in differing}
    only_moved = [name for name in differing if new[name].model_copy(update={"pose": poses[name]}) == old[name]]
    changes = {
        "added": [name for name in new if name not in old],
        "removed": [name for name in old if name not in new],
        "changed": [name for name in differing if name not in only_moved] + ["the room"] * (before.room != after.room),
        "moved": [name for name in only_moved if has_moved(poses[name], getattr(new[name], "pose", None))],
    }
    text = "; ".join(f"{verb} {listed(map(str, names))}" for verb, names in changes.items() if names)
    return f"{text[0].upper()}{text[1:]}." if text else "Nothing is different."
