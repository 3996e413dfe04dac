"""A designer's defaults for whatever the relations leave open. They give without comment."""

from collections.abc import Callable, Iterator, Sequence

from roomwright.constraints.constraint import Constraint, backed_on, prior, strip_beside
from roomwright.constraints.entities import ANY_WALL, BODY_HEIGHT, Entities, leading_object, wall_choices
from roomwright.constraints.relations.base import Relation

DAYLIGHT_DEPTH = 0.5  # metres before a window that tall things keep out of


def priors(entities: Entities, relations: Sequence[Relation], outermost: Callable[[str], str]) -> Iterator[Constraint]:
    """`outermost` gives the outermost unit that holds a thing, or the thing itself."""
    for name, window in entities.items():
        if window.role == "window":
            above = max(window.z + 0.25, min(BODY_HEIGHT, window.top - 0.1))
            light = strip_beside(name, window, "front", DAYLIGHT_DEPTH)
            yield prior(name, [light._replace(heights=(above, window.top), may_cross_walls=True)])
    has_a_place = {name for name, entity in entities.items() if entity.pinned}
    for relation in (relation for relation in relations if relation.gives_a_place):
        has_a_place |= set(map(outermost, relation.sources)) - set(map(outermost, relation.named.values()))
    for name, entity in entities.items():
        if entity.category and entity.category.backs_wall and not entity.z:
            whole = outermost(name)
            if leading_object(whole, entities) == name and whole not in has_a_place:
                walls = wall_choices(ANY_WALL, entities, entity.size.real)
                yield prior(whole, *(backed_on(whole, wall) for wall in walls))
    turned_already = {source for relation in relations if relation.sets_yaw for source in relation.sources}
    for relation in relations:
        yield from relation.priors(entities, turned_already)
