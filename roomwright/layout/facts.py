"""What is known of every thing in a scene before anything is placed: sizes, heights and membership."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

from shapely import Polygon

from roomwright.catalog.categories import find_category
from roomwright.errors import Refusal, listed
from roomwright.layout.room import fixed_facts
from roomwright.relations.base import Relation
from roomwright.relations.demands import Fact
from roomwright.schemas.scene import Item, Scene

LIFTING = ("on", "mounted", "hanging")
L_ARM = 0.55  # of the shorter side

category_of = lru_cache(maxsize=4096)(find_category)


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


def lifts(scene: Scene) -> Iterator[tuple[str, Relation]]:
    """Each object that a relation takes off the floor, after whatever its height depends on."""
    holders: dict[str, Relation] = {}
    for relation in scene.relations:
        for source in relation.sources if relation.kind in LIFTING else []:
            if (holder := holders.setdefault(source, relation)) is not relation:
                both = f"{holder.describe(source)} ({holder.id}) and {relation.describe(source)}"
                raise Refusal(f"{source} cannot have two supports: {both}. Remove one with edit_scene.")
    try:
        order = list(
            TopologicalSorter({name: holder.named.values() for name, holder in holders.items()}).static_order()
        )
    except CycleError as error:
        raise Refusal(f"These would each rest on the next, in a cycle: {listed(error.args[1])}.") from None
    return ((name, holders[name]) for name in order if name in holders)


def facts_of(scene: Scene) -> dict[str, Fact]:
    facts, family = fixed_facts(scene.room), Family(scene)
    for item in scene.objects:
        facts[item.id] = Fact("object", complex(*item.size[:2]), item.size[2], round=item.shape == "round")
        facts[item.id].one_sided = use_of(item) in ("desk", "counter")
    for unit in scene.units:
        facts[unit.id] = Fact("unit", anchor=family.objects_in(unit.id)[0])
    for name, relation in lifts(scene):
        facts[name].z = relation.underside(name, facts, scene.room.height) or 0.0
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
