"""What a room needs that nobody states: floor to use each thing from, and a designer's habits."""

from collections.abc import Iterator

from roomwright.catalog.categories import Category
from roomwright.layout.facts import L_ARM, category_of, is_a, use_of
from roomwright.relations.demands import (
    ANY_WALL,
    AT_MOST_ZERO,
    BODY_HEIGHT,
    Demand,
    Fact,
    Facts,
    Option,
    Row,
    Space,
    backed_on,
    turned,
    wall_choices,
)
from roomwright.relations.measures import Measure
from roomwright.relations.relative import Facing
from roomwright.relations.spaces import strip_beside
from roomwright.schemas.room import Room
from roomwright.schemas.scene import Item, Scene

PROFILES = ("tight", "comfortable", "accessible")
CLEARANCES = {  # metres, by profile; docs/clearances.md gives the sources
    "route": (0.61, 0.9, 0.915),
    "walkway": (0.6, 0.61, 0.915),
    "door": (0.61, 0.9, 1.22),
    "bed": (0.6, 0.61, 0.915),
    "chair": (0.3, 0.45, 0.76),
    "seat": (0.3, 0.36, 0.76),
    "desk": (0.75, 0.91, 1.22),
    "storage": (0.6, 0.9, 1.22),
    "shelves": (0.5, 0.61, 0.915),
    "appliance": (0.9, 1.07, 1.22),
    "counter": (0.9, 1.07, 1.22),
    "toilet": (0.53, 0.76, 1.22),
    "basin": (0.53, 0.76, 1.22),
    "shower": (0.61, 0.76, 0.76),
    "fireplace": (0.91, 0.91, 0.91),
    "board": (0.61, 0.76, 0.915),
    "play": (0.6, 0.9, 0.915),
    "cue": (1.2, 1.45, 1.45),
}
DOUBLE_BED = 1.25
IN_VIEW = 30.0  # degrees either side of straight ahead
FIXTURE_WIDTH = 0.76  # 0.38 m each side of a toilet's or basin's centre line
BEDSIDE_SHARE = 0.6  # of the bed's length, from its foot: the head end is for a table
SIDE_KINDS = ("left_of", "right_of", "beside", "in_front_of", "behind", "gap", "distance", "around")
TURNING_KINDS = ("against_wall", "corner", "angle", "facing", "mounted", "seats", "row", "grid", "on", "under", "sees")
LOOSE_KINDS = ("keep_clear", "path", "sees", "inside")


def clearance(room: Room, what: str) -> float:
    if room.clearances == "off" or what not in CLEARANCES:
        return 0.0
    override: float | None = getattr(room.overrides, what)
    return CLEARANCES[what][PROFILES.index(room.clearances)] if override is None else override


class _Company:
    """Which things the caller has put close together on purpose. What is stated beats any default."""

    def __init__(self, scene: Scene, facts: Facts) -> None:
        self.uses = {item.id: use_of(item) for item in scene.objects}
        self.close: dict[str, set[str]] = {name: set() for name in self.uses}
        self.table_of: dict[str, str] = {}
        self.blind: set[str] = set()  # counters in a corner, whose fronts the next run is meant to cover
        for relation in scene.relations:
            bends = [relation.sources[bend - 1] for bend in getattr(relation, "bends", None) or []]
            cornered = relation.sources if relation.kind == "corner" else bends
            self.blind.update(name for name in cornered if self.uses.get(name) == "counter")
            target = relation.named.get("target", "")
            target = facts[target].anchor or target if target in facts else ""
            for source in relation.sources if target in self.uses else []:
                source = facts[source].anchor or source
                if source not in self.uses:
                    continue
                beside = relation.kind in SIDE_KINDS and relation.bounds[1] < 1.5
                overlaps = relation.lets_overlap or relation.kind == "inside"
                if beside or overlaps or (relation.kind == "facing" and self.uses[source] == "chair"):
                    self.close[source].add(target)
                    self.close[target].add(source)
                at_table = self.uses[source] == "chair" and self.uses[target] in ("table", "desk", "counter")
                if relation.kind == "seats" or (at_table and beside):
                    self.table_of[source] = target


def _bedside(name: str, fact: Fact, depth: float, both: bool) -> list[Option]:
    length = fact.size.imag * BEDSIDE_SHARE
    sides = [strip_beside(name, fact, side, depth, length, (fact.size.imag - length) / 2) for side in ("left", "right")]
    return [sides] if both else [[side] for side in sides]


def _in_the_crook(item: Item, fact: Fact, depth: float) -> Space:
    """Before the back arm of an L, beside the other arm."""
    arm, side = L_ARM * min(item.size[:2]), 1 if item.shape == "l_right" else -1
    centre = complex(-side * arm / 2, arm + (depth - fact.size.imag) / 2)
    return Space("space at its front", item.id, complex(fact.size.real - arm, depth), centre)


def use_spaces(scene: Scene, facts: Facts) -> Iterator[tuple[str, Demand]]:
    """The floor needed at each door and each thing in use, with the name of the clearance that asks for it."""
    room = scene.room
    if room.clearances == "off":
        return
    for door in room.doors if (depth := clearance(room, "door")) else []:
        space = strip_beside(door.id, facts[door.id], "front", depth)._replace(may_cross_walls=True)
        yield "door", Demand(door.id, [[space]])
    company = _Company(scene, facts)
    seated = set(company.table_of.values())
    shower_seats = {item.id for item in scene.objects if is_a(item, "shower_seat")}
    for item in scene.objects:
        fact, use, table = facts[item.id], company.uses[item.id], company.table_of.get(item.id)
        use = "chair" if table else "seat" if use == "chair" else use
        depth = clearance(room, use) if item.clearance is None else item.clearance
        if use == "area" and item.clearance is None:
            area = Space("floor", item.id, fact.size, ignores=frozenset(company.close[item.id] | shower_seats))
            yield use, Demand(item.id, [[area]])
        if item.id in company.blind and item.clearance is None:
            continue
        if not depth or (fact.z > 0 and use not in ("board", "basin") and item.clearance is None):
            continue
        sitters = {chair for chair, at in company.table_of.items() if at == (table or item.id)}
        if use == "bed":
            options = _bedside(item.id, fact, depth, fact.size.real >= DOUBLE_BED and room.clearances == "comfortable")
        elif use == "desk" and item.id in seated and item.clearance is None:
            continue  # its chair's space is on whichever side the chair is
        elif use in ("play", "cue"):
            options = [[Space("space round it", item.id, fact.size + depth * (2 + 2j))]]
        elif use in ("toilet", "basin"):
            options = [[strip_beside(item.id, fact, "front", depth, max(fact.size.real, FIXTURE_WIDTH))]]
        elif item.shape.startswith("l_") and not table:
            options = [[_in_the_crook(item, fact, depth)]]
        else:
            if table and company.uses[table] == "desk" and item.clearance is None:
                depth = max(clearance(room, "desk") - 0.7 * fact.size.imag, 0.1)
            options = [[strip_beside(item.id, fact, "back" if table else "front", depth)]]
        ignored = frozenset(company.close[item.id] | sitters)
        yield use, Demand(item.id, [[_ignoring(space, ignored) for space in option] for option in options])


def _ignoring(space: object, names: frozenset[str]) -> Space:
    assert isinstance(space, Space)
    return space._replace(ignores=names)


def habits(scene: Scene, facts: Facts, outermost: dict[str, str]) -> Iterator[Demand]:
    """Defaults for whatever the relations leave open. `outermost` maps each object to its outermost unit, or itself."""
    if scene.room.clearances == "off":
        return
    for window in scene.room.windows:
        fact = facts[window.id]
        light = strip_beside(window.id, fact, "front", 0.5)
        above = max(fact.z + 0.25, min(BODY_HEIGHT, fact.top - 0.1))
        yield Demand(window.id, [[light._replace(heights=(above, fact.top), may_cross_walls=True)]], taste=True)
    given_a_place = {item.id for item in scene.objects if item.pinned}
    for relation in scene.relations:
        nearby = relation.kind in ("gap", "distance") and relation.ranged
        for source in relation.sources if relation.kind not in LOOSE_KINDS and not nearby else []:
            top = outermost.get(facts[source].anchor or source)
            others = [outermost.get(facts[o].anchor or o) for o in relation.named.values() if o in facts]
            if top not in others:
                given_a_place.add(top or source)
    turned_things = {source for r in scene.relations if r.kind in TURNING_KINDS for source in r.sources}
    for item in scene.objects:
        top, category = outermost[item.id], category_of(item.category)
        leads = (facts[top].anchor or top) == item.id
        if leads and top not in given_a_place and _backs_wall(category) and not facts[item.id].z:
            walls = wall_choices(ANY_WALL, facts, facts[item.id].size.real)
            yield Demand(top, [backed_on(top, wall) for wall in walls], taste=True)
    for relation in scene.relations:
        if relation.kind in ("left_of", "right_of", "beside"):
            loose = [source for source in relation.sources if source not in turned_things]
            yield from (Demand(source, [[turned(source, relation.named["target"])]], taste=True) for source in loose)
        elif isinstance(relation, Facing) and relation.mode == "square" and facts[relation.target].role != "wall":
            yield from (Demand(source, _in_view(source, relation.target), taste=True) for source in relation.sources)


def _in_view(source: str, target: str) -> list[Option]:
    """Square to a thing's side can still be looking past its corner."""
    ahead = Row("turn away from it", Measure.AIM, source, target, (-IN_VIEW, IN_VIEW), period=360)
    abreast = [Row("overhang", Measure.OFFSET, target, source, AT_MOST_ZERO, end, -1) for end in (1, -1)]
    return [abreast, [ahead]]


def _backs_wall(category: Category | None) -> bool:
    return category is not None and category.backs_wall
