"""A designer's habits: defaults for whatever the relations leave open, which give without comment."""

from collections.abc import Iterator

from roomwright.catalog.categories import Category, category_of
from roomwright.relations.demands import (
    ANY_WALL,
    AT_MOST_ZERO,
    BODY_HEIGHT,
    Demand,
    Facts,
    Option,
    Row,
    backed_on,
    turned,
    wall_choices,
)
from roomwright.relations.measures import Measure
from roomwright.relations.relative import Facing
from roomwright.relations.spaces import strip_beside
from roomwright.schemas.scene import Scene

IN_VIEW = 30.0  # degrees either side of straight ahead
TURNING_KINDS = ("against_wall", "corner", "angle", "facing", "mounted", "seats", "row", "grid", "on", "under", "sees")
LOOSE_KINDS = ("keep_clear", "path", "sees", "inside")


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
