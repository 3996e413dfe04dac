"""Tools for relations and units."""

import hashlib
import itertools
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from roomwright.constraints.relations.base import MOVABLE, Relation
from roomwright.constraints.relations.kinds import AnyRelation
from roomwright.errors import Refusal, listed, refuse_if
from roomwright.fields import ID, Id, Name
from roomwright.layout.contradictions import contradictions
from roomwright.layout.integrity import check_names, check_units
from roomwright.layout.names import Names
from roomwright.layout.problem import Problem
from roomwright.schemas.scene import MOST_OBJECTS, MOST_RELATIONS, Scene, Unit
from roomwright.tools.copies import copied
from roomwright.tools.editing import checked_edit, commit, count, reply
from roomwright.tools.imagining import local_map
from roomwright.tools.registry import Reply, tool
from roomwright.tools.workspace import Workspace

Relations = Annotated[list[AnyRelation], Field(max_length=MOST_RELATIONS)]


def _meaning(relation: Relation) -> str:
    return relation.model_dump_json(exclude={"id"})


def with_relations(scene: Scene, relations: Sequence[Relation], ids: list[str]) -> Scene:
    """The scene with these resolved relations. One that is there already is not added again. Fills in `ids`."""
    names = Names(scene)
    taken = names.by_lower.keys() | {name.lower() for name in (*scene.removed, *(r.id or "" for r in relations))}
    fresh = (name for name in map("r{}".format, itertools.count(1)) if name not in taken)
    known: dict[str, Relation] = {_meaning(relation): relation for relation in scene.relations}
    added, faults = [], []
    for relation in relations:
        same = known.get(_meaning(relation))
        if same is None or (relation.id and relation.id.lower() != str(same.id).lower()):
            if relation.id and relation.id.lower() in names.by_lower:
                faults.append(
                    f"{relation.id} is already defined differently. Use another id, or change it with edit_scene."
                )
            same = known[_meaning(relation)] = relation.model_copy(update={"id": relation.id or next(fresh)})
            added.append(same)
        ids.append(str(same.id))
    refuse_if(faults)
    return scene.but(relations=[*scene.relations, *added])


def _id_range(ids: list[str]) -> str:
    first = int(ids[0][1:]) if ids and ids[0][1:].isdigit() else 0
    consecutive = len(ids) > 2 and ids == [f"r{first + step}" for step in range(len(ids))]
    return f"{ids[0]}..{ids[-1]}, in the order given" if consecutive else listed(ids, 30)


@tool()
def add_relation(workspace: Workspace, *, scene: Id, relations: Annotated[Relations, Field(min_length=1)]) -> Reply:
    """Say where things go: kind, source (or sources; wildcards like chair_*), usually target. Sides are the TARGET's own: a desk's left is its sitter's right. Walls and openings face into the room. gap, offset default 0; offset is towards the right or front.
    against_wall(gap): back to it, anywhere along. corner(other: 2nd wall). A wall may be "any".
    at(x, y): the centre. inside(a zone; mode center).
    left_of, right_of, beside (either), in_front_of, behind (gap, align back|front|left|right|center|any, offset): set no yaw.
    facing(mode square: to its nearest side|center: at it). angle(angle: anticlockwise from the target's yaw; mode either: + or -). sees(angle 35, z 0.7): in view, nothing above z between.
    distance(distance): centres, or centre to a wall. gap(gap): edges; target may be a wildcard. around(distance, sweep, angle). between(other). aligned(mode ahead|abreast): on its centre line; centres on a wall.
    on (a top, seat or shelf; shelf 1 is lowest), under (x, y from its centre: its right, its front). mounted(target wall; z underside, or other + gap: centred over it). hanging(z or gap).
    seats(sides, tuck): chairs tucked round a table, or at a desk's front.
    row(target wall, optional; gap; order fixed|free; bends: pieces before each turn of an L or U; mode inward|outward): side by side, from the left as you face them.
    grid(target zone, optional; gap, gap_y between anchors' edges, or pitch; columns; angle: their yaw): fills from their front left; without columns it skips blocked cells.
    keep_clear(source; depth, width, offset, sides, mode all|either; allow: ids), or (diameter: centred on source; with none, anywhere, and width is its route's), or a zone or rug alone.
    path(width; mode winding|straight: centre to centre).
    Any: min/max replace its first number; share: one number for several; priority must|should|prefer.
    Example: {"scene": "study", "relations": [{"kind": "against_wall", "source": "desk", "target": "north"}, {"kind": "row", "source": "shelf_*", "target": "any"}]}
    """  # noqa: E501
    ids: list[str] = []

    def edit(current: Scene) -> Scene:
        names = Names(current)
        resolved = [one for n, r in enumerate(relations) for one in names.relations(f"relations[{n}]", r)]
        refuse_if(names.faults)
        return with_relations(current, resolved, ids)

    before, (after, revision) = commit(workspace, scene, "add_relation", edit)
    found = contradictions(Problem(after))
    added = count(len(after.relations) - len(before.relations), "relation")
    summary = f"Added {added}; the scene has {len(after.relations):,}" + ", and some cannot all hold" * bool(found)
    return reply(f"{summary}.", revision=revision, ids=_id_range(ids), contradictions=found[:3])


@tool()
def create_unit(
    workspace: Workspace,
    *,
    scene: Id,
    unit: Id,
    anchor: Name,
    members: list[Name] | None = None,
    relations: Relations | None = None,
    copies: Annotated[int, Field(ge=1, le=MOST_OBJECTS)] = 1,
) -> Reply:
    """Assemble things that belong together (a bed and its tables, a table and its chairs) into one rigid unit.

    Think only in the anchor's frame: it stands at the origin facing +y, and the room does not exist. relations are as
    in add_relation, between members only. members may hold wildcards and other units. Afterwards use the unit's id in
    add_relation as you would one object: it stands for the members' bounding box, facing as the anchor does.
    copies: 3 makes units <unit>_1 to <unit>_3. The others take spare objects from the same count (desk_2, desk_3)
    if there are enough, and otherwise clones named <member>_2 and <member>_3.
    Editing or removing one of its relations then does the same in every copy.
    The reply gives the unit's size, each member's local [x, y, yaw], and any clash inside it.

    Example: {"scene": "study", "unit": "work", "anchor": "desk", "members": ["chair"],
    "relations": [{"kind": "seats", "source": "chair", "target": "desk"}]}
    """
    first, ids = f"{unit}_1" if copies > 1 else unit, list[str]()
    statement = [anchor, *(members or []), *(relation.model_dump_json() for relation in relations or []), copies]
    stated = hashlib.sha256(repr(statement).lower().encode()).hexdigest()[:12]
    refuse_if([f"unit: with its copies, {unit} is over 64 characters."] * (not ID.fullmatch(first)))

    def edit(current: Scene) -> Scene:
        ids.clear()
        if existing := next((known for known in current.units if known.id.lower() == first.lower()), None):
            if existing.stated != stated:
                raise Refusal(
                    f"unit: {existing.id} is already defined differently. Change or remove it with edit_scene."
                )
            return current
        names = Names(current)
        lead = names.one("anchor", anchor, MOVABLE)
        held = list(dict.fromkeys([lead, *names.many("members", members or [], MOVABLE)]))
        refuse_if(names.faults)
        current = current.but(units=[*current.units, Unit(id=first, members=held, stated=stated)])
        check_names(current)
        check_units(current)
        names = Names(current)
        inside = names.hierarchy.inside(first)
        outside = names.roles.keys() - set(inside)
        resolved = [
            (n, one) for n, r in enumerate(relations or []) for one in names.relations(f"relations[{n}]", r, outside)
        ]
        refuse_if(names.faults)
        refuse_if(
            f"relations[{place}]: {relation.describe()} reaches outside {first}, whose members are {listed(held)}. "
            "Add the member, or state this with add_relation."
            for place, relation in resolved
            if relation.in_room_frame
            or not relation.sources
            or {*relation.sources, *relation.named.values()} - set(inside)
        )
        current = with_relations(current, [relation for _, relation in resolved], ids)
        return with_relations(*copied(current, first, unit, copies), []) if copies > 1 else current

    # Imagined before it is stored, so that a cancelled call stores nothing.
    trial = checked_edit(workspace, workspace.store.load(scene).scene, edit)
    name = next(known.id for known in trial.units if known.id.lower() == first.lower())
    size, poses, faults = local_map(workspace, trial, name)
    before, (after, revision) = commit(workspace, scene, "create_unit", edit)
    made = f"Units {name} to {unit}_{copies} are each" if copies > 1 else f"Unit {name} is"
    summary = f"{made} {size}, " + ("with faults to mend." if faults else "with no clash inside.")
    summary += f" {count(len(after.objects) - len(before.objects), 'object')} cloned." * (
        copies > 1 and before != after
    )
    return reply(summary, revision=revision, relation_ids=_id_range(ids), local_map=poses, faults=faults)
