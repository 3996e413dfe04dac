"""What is known of every thing in a scene before anything is placed: sizes, heights and membership."""

from collections.abc import Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from shapely import Polygon

from roomwright.catalog.categories import L_ARM, category_of
from roomwright.errors import Refusal, listed
from roomwright.geometry.surfaces import Surface
from roomwright.layout.profiles import clearance
from roomwright.layout.room import fixed_facts
from roomwright.relations.base import Relation
from roomwright.relations.demands import FLAT_HEIGHT, Fact
from roomwright.relations.resting import box_surfaces
from roomwright.schemas.scene import Item, Scene

FITTED = ("counter", "appliance")  # the uses of what stands in a kitchen run


def use_of(item: Item) -> str:
    category = category_of(item.category)
    return category.use if category else "none"


def is_a(item: Item, name: str) -> bool:
    """Whether an object is of this catalogue category, by any of its synonyms."""
    category = category_of(item.category)
    return category is not None and category.name == name


class Family:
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
        return [thing for thing in self.parent if unit in self.ancestors(thing)]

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
    for relation in sorted(scene.relations, key=lambda relation: not relation.lifts):
        for source in relation.sources if relation.lifts or relation.uses_surfaces else []:
            if relation.lifts and source in holders:
                holder = holders[source][0]
                both = f"{holder.describe(source)} ({holder.id}) and {relation.describe(source)}"
                raise Refusal(f"{source} cannot have two supports: {both}. Remove one with edit_scene.")
            holders.setdefault(source, []).append(relation)
            needs.setdefault(source, []).extend(relation.named.values() if relation.lifts else [])
    try:
        order = [name for name in TopologicalSorter(needs).static_order() if name in holders]
    except CycleError as error:
        raise Refusal(f"These would each rest on the next, in a cycle: {listed(error.args[1])}.") from None
    yield from ((name, holders[name][0]) for name in order if holders[name][0].lifts)
    yield from ((name, relation) for name in order for relation in holders[name] if not relation.lifts)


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
    return {r.named["target"] for r in stacked if r.lifts or any(heights[s] > FLAT_HEIGHT for s in r.sources)}


def facts_of(scene: Scene) -> dict[str, Fact]:
    facts, family, items = fixed_facts(scene.room), Family(scene), {item.id: item for item in scene.objects}
    for item in scene.objects:
        facts[item.id] = Fact("object", complex(*item.size[:2]), item.size[2], round=item.shape == "round")
        facts[item.id].one_sided = use_of(item) in ("desk", "counter")
        if use_of(item) == "toilet" and item.clearance != 0:
            facts[item.id].elbow_room = max(clearance(scene.room, "toilet_side") - item.size[0] / 2, 0)
    for unit in scene.units:
        facts[unit.id] = Fact("unit", anchor=family.objects_in(unit.id)[0])
    for name in supports_in(scene):
        facts[name].surfaces = _surfaces_of(items[name]) if name in items else [Surface(facts[name].height)]
    for name, relation in _in_settling_order(scene):
        relation.settle(name, facts, scene.room.height, pose.z if (pose := items[name].pose) else None)
    return facts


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
