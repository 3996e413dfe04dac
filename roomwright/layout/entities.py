"""A scene as entities: the size, height and unit of every thing, before anything is placed."""

from collections.abc import Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from shapely import Polygon

from roomwright.catalog.categories import L_ARM, category_of
from roomwright.constraints.entities import FLAT_HEIGHT, Entity
from roomwright.constraints.profiles import Clearances
from roomwright.constraints.relations.base import Relation
from roomwright.constraints.relations.resting import box_surfaces
from roomwright.errors import Refusal, listed
from roomwright.geometry.surfaces import Surface
from roomwright.layout.room import fixed_entities
from roomwright.schemas.scene import Item, Scene


def use_of(item: Item) -> str:
    category = category_of(item.category)
    return category.use if category else "none"


def is_a(item: Item, name: str) -> bool:
    """Whether an object is of this catalogue category, by any of its synonyms."""
    category = category_of(item.category)
    return category is not None and category.name == name


class Hierarchy:
    """Which unit holds what."""

    def __init__(self, scene: Scene) -> None:
        self.units = {unit.id: unit for unit in scene.units}
        self.parent = {member: unit.id for unit in scene.units for member in unit.members}

    def ancestors(self, name: str) -> list[str]:
        """The units that hold a thing, innermost first."""
        chain = []
        while name in self.parent:
            chain.append(name := self.parent[name])
        return chain

    def inside(self, unit: str) -> list[str]:
        """The objects and units that a unit holds, however deep."""
        members = self.units[unit].members if unit in self.units else []
        return [thing for member in members for thing in (*self.inside(member), member)]

    def outermost(self, name: str) -> str:
        return [name, *self.ancestors(name)][-1]

    def objects_in(self, name: str) -> list[str]:
        """A unit's objects, its anchor first; or the thing itself."""
        if name not in self.units:
            return [name]
        return [inner for member in self.units[name].members for inner in self.objects_in(member)]

    def scope(self, names: Iterable[str]) -> str | None:
        """The innermost unit that holds all of these things; None for the room."""
        first, *others = (self.ancestors(name) for name in names)
        return next((unit for unit in first if all(unit in chain for chain in others)), None)

    def height(self, name: str) -> int:
        """How many layers of units a thing has."""
        return 1 + max(map(self.height, self.units[name].members)) if name in self.units else 0


def _in_settling_order(scene: Scene) -> Iterator[tuple[str, Relation]]:
    """Each object with the relations that give it a height or a surface, after whatever those depend on."""
    holders, needs = dict[str, list[Relation]](), dict[str, list[str]]()
    for relation in sorted(scene.relations, key=lambda relation: not relation.mount):
        for source in relation.sources if relation.mount or relation.uses_surfaces else []:
            if relation.mount and source in holders:
                holder = holders[source][0]
                both = f"{holder.describe(source)} ({holder.id}) and {relation.describe(source)}"
                raise Refusal(f"{source} cannot have two supports: {both}. Remove one with edit_scene.")
            holders.setdefault(source, []).append(relation)
            needs.setdefault(source, []).extend(relation.named.values() if relation.mount else [])
    try:
        order = [name for name in TopologicalSorter(needs).static_order() if name in holders]
    except CycleError as error:
        raise Refusal(f"These would each rest on the next, in a cycle: {listed(error.args[1])}.") from None
    yield from ((name, holders[name][0]) for name in order if holders[name][0].mount)
    yield from ((name, relation) for name in order for relation in holders[name] if not relation.mount)


def _surfaces_of(item: Item) -> Sequence[Surface]:
    """As the object is drawn. A mesh of the user's has its own recorded, once something is put on or under it."""
    if item.surfaces is not None:
        return item.surfaces
    if item.mesh or item.outline or not category_of(item.category) or item.size[2] <= FLAT_HEIGHT:
        return box_surfaces(item.size[2])
    from roomwright.catalog.shaped import shaped_surfaces  # most scenes need no meshes

    return shaped_surfaces(item.category, tuple(item.size), item.shape, own_outline(item))


def supports_in(scene: Scene) -> set[str]:
    """The things that have something other than a rug on or under them."""
    heights = {item.id: item.size[2] for item in scene.objects}
    stacked = (relation for relation in scene.relations if relation.uses_surfaces)
    return {r.named["target"] for r in stacked if r.mount or any(heights[s] > FLAT_HEIGHT for s in r.sources)}


def _object_entity(item: Item, clearances: Clearances) -> Entity:
    entity = Entity("object", complex(*item.size[:2]), item.size[2], round=item.shape == "round", pinned=item.pinned)
    entity.category, entity.footprint, entity.clearance = category_of(item.category), own_outline(item), item.clearance
    entity.long_arm = {"l_left": -1, "l_right": 1}.get(item.shape, 0)
    if entity.use == "toilet" and item.clearance != 0:
        entity.elbow_room = max(clearances["toilet_side"] - item.size[0] / 2, 0)
    return entity


def entities_of(scene: Scene) -> dict[str, Entity]:
    """Everything in a scene by name, the fixed things first, with the heights and traits that its relations give."""
    hierarchy, items, clearances = Hierarchy(scene), {item.id: item for item in scene.objects}, scene.room.figures
    entities = fixed_entities(scene.room) | {item.id: _object_entity(item, clearances) for item in scene.objects}
    entities |= {unit.id: Entity("unit", anchor=hierarchy.objects_in(unit.id)[0]) for unit in scene.units}
    for name in supports_in(scene):
        entities[name].surfaces = _surfaces_of(items[name]) if name in items else [Surface(entities[name].height)]
    resting = {name for relation in scene.relations if relation.mount == "surface" for name in relation.sources}
    for tie in (relation for relation in scene.relations if relation.gives_a_place and not relation.uses_surfaces):
        group = frozenset(resting.intersection([*tie.sources, *tie.named.values()]))
        for name in group:
            entities[name].companions.append(group)
    for name, holder in _in_settling_order(scene):
        holder.settle(name, entities, scene.room.height, pose.z if (pose := items[name].pose) else None)
        entities[name].mount = holder.mount or entities[name].mount
    for name in (name for relation in scene.relations for name in relation.backed_sources()):
        entities[name].is_backed = True
    for relation in scene.relations:
        relation.annotate(entities)
    return entities


def carried(scene: Scene) -> dict[str, list[str]]:
    """What rests on, under, over or at each thing, and so moves with it."""
    loads: dict[str, list[str]] = {}
    for relation in scene.relations:
        if relation.carries and (target := relation.named.get("target")):
            loads.setdefault(target, []).extend(relation.sources)
    return loads


def own_outline(item: Item) -> Polygon | None:
    """The footprint in the object's own frame, where it is neither a box nor round."""
    if item.outline:
        return Polygon(item.outline)
    if not item.shape.startswith("l_"):
        return None
    x, y, arm = item.size[0] / 2, item.size[1] / 2, L_ARM * min(item.size[:2])
    side = 1 if item.shape == "l_right" else -1
    points = [(-x, -y), (x, -y), (x, y), (x - arm, y), (x - arm, arm - y), (-x, arm - y)]
    return Polygon([(side * px, py) for px, py in points])
