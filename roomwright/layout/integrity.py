"""The rules that every stored scene obeys, and removal that keeps them."""

from collections import Counter
from collections.abc import Collection, Iterator
from graphlib import CycleError, TopologicalSorter

from roomwright.constraints.entities import ANY_WALL, Entities
from roomwright.constraints.relations.base import Relation
from roomwright.errors import Refusal, listed, refuse_if
from roomwright.geometry.lengths import COMPASS
from roomwright.layout.entities import Hierarchy, entities_of
from roomwright.layout.names import roles_of
from roomwright.schemas.scene import MOST_OBJECTS, MOST_RELATIONS, Scene

RESERVED = {ANY_WALL, *COMPASS}
MOST_NESTING = 6


def check_limits(objects: int, relations: int = 0) -> None:
    if objects > MOST_OBJECTS:
        raise Refusal(f"That makes {objects:,} objects; the limit is {MOST_OBJECTS:,} in a scene.")
    if relations > MOST_RELATIONS:
        raise Refusal(f"That makes {relations:,} relations; the limit is {MOST_RELATIONS:,} in a scene.")


def relation_count(relations: Collection[Relation]) -> int:
    """A relation counts once for each of its sources."""
    return sum(max(len(relation.sources), 1) for relation in relations)


def check_names(scene: Scene) -> None:
    seen: dict[str, str] = {}
    faults = []
    for name, role in roles_of(scene):
        if name.lower() in RESERVED:
            faults.append(f"{name} stands for a wall. Choose another id.")
        elif name.lower() in seen:
            faults.append(f"{name} is already the id of another {seen[name.lower()]}. Choose another id.")
        seen[name.lower()] = role
    refuse_if(faults)


def check_units(scene: Scene) -> None:
    counts = Counter(member for unit in scene.units for member in unit.members)
    for member in (member for member, count in counts.items() if count > 1):
        holders = listed(unit.id for unit in scene.units if member in unit.members)
        raise Refusal(f"{member} can be in only one unit, not {holders}. To nest them, make the first unit the member.")
    try:
        TopologicalSorter({unit.id: unit.members for unit in scene.units}).prepare()
    except CycleError as error:
        raise Refusal(f"A unit cannot hold itself: {listed(error.args[1])}.") from None
    hierarchy = Hierarchy(scene)
    if any(len(hierarchy.ancestors(unit.anchor)) > MOST_NESTING for unit in scene.units):
        raise Refusal(f"Units nest at most {MOST_NESTING} deep.")


def _relation_faults(relation: Relation, entities: Entities, hierarchy: Hierarchy) -> Iterator[str]:
    others = [name for name in relation.named.values() if name != ANY_WALL]
    if len(set(others)) < len(others):
        yield f"target and other are both {others[0]}; name two things"
    for source in relation.sources:
        for other in others:
            if source == other:
                yield f"{source} cannot be related to itself; name another target"
            elif other in hierarchy.ancestors(source) or source in hierarchy.ancestors(other):
                yield f"{source} and {other} are a unit and its own member; relate the member to another member"
    yield from relation.objections(entities)


def _share_faults(scene: Scene) -> Iterator[str]:
    first: dict[str, Relation] = {}
    for relation in scene.relations:
        other = first.setdefault(relation.share.lower(), relation) if relation.share else relation
        numbers = {(one.bounds, one.number_field == "angle") for one in (other, relation) if relation.share}
        if len(numbers) > 1:
            yield f"share {relation.share} is one number, but {other.describe()} and {relation.describe()} state two."


def checked_scene(scene: Scene) -> Scene:
    """The scene, if it obeys every rule. Its references must already be resolved."""
    check_limits(len(scene.objects), relation_count(scene.relations))
    check_names(scene)
    check_units(scene)
    entities, hierarchy = entities_of(scene), Hierarchy(scene)
    faults = [
        f"{r.describe()}: {fault}." for r in scene.relations for fault in _relation_faults(r, entities, hierarchy)
    ]
    faults += [
        f"{item.id}: its top is at {entities[item.id].top:g} m, above the ceiling at {scene.room.height:g} m. "
        "Check its size (metres), or raise the room's height with edit_room."
        for item in scene.objects
        if entities[item.id].top > scene.room.height + 1e-3
    ]
    refuse_if([*faults, *_share_faults(scene)])
    return scene


def misfits(scene: Scene) -> list[str]:
    """What has no room on or under its support. A stored scene may have these; an edit may add none."""
    stacked = [relation for relation in scene.relations if relation.uses_surfaces]
    entities = entities_of(scene) if stacked else {}
    return [f"{r.describe()}: {fault}." for r in stacked for fault in r.misfits(entities)]


def without(scene: Scene, names: Collection[str]) -> Scene:
    """The scene less these things, and less what cannot stand without them. A unit's members outlive it."""
    gone, hierarchy = set(names), Hierarchy(scene)
    gone |= {unit.id for unit in scene.units if gone.issuperset(hierarchy.objects_in(unit.id))}

    def survivors(unit: str) -> list[str]:
        kept = []
        for member in hierarchy.units[unit].members:
            kept += [member] if member not in gone else survivors(member) if member in hierarchy.units else []
        return kept

    standing = (r for r in scene.relations if r.id not in gone and not gone.intersection(r.named.values()))
    relations = [r.without(gone) for r in standing if not r.sources or not gone.issuperset(r.sources)]
    frames = {relation.marker for relation in relations}
    return scene.but(
        objects=[item for item in scene.objects if item.id not in gone],
        units=[unit.model_copy(update={"members": survivors(unit.id)}) for unit in scene.units if unit.id not in gone],
        relations=relations,
        markers={name: pose for name, pose in scene.markers.items() if name in frames},
    )


def present(scene: Scene) -> Scene:
    """The scene as it stands in the room: without the optional objects that the solver left out."""
    absent = [item.id for item in scene.objects if item.left_out]
    return without(scene, absent) if absent else scene
