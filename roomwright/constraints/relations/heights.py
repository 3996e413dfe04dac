"""Relations that leave the floor: on, under, mounted and hanging."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from roomwright.constraints.constraint import (
    Constraint,
    Option,
    Residual,
    backed_on,
    centre_at,
    contained,
    placed_at,
    prior,
    turned,
)
from roomwright.constraints.entities import Area, Entities, wall_choices
from roomwright.constraints.measures import UNBOUNDED, Measure
from roomwright.constraints.relations.base import BACKINGS, Priority, Relation, Roles
from roomwright.constraints.relations.resting import (
    Wish,
    areas_among,
    chosen_area,
    extent_of,
    shelves_of,
    spread,
    tops_of,
    voids_of,
)
from roomwright.fields import Length, Name, Offset
from roomwright.geometry.surfaces import OPEN_SKY, Rectangle, Surface

EYE_LEVEL = 1.5
GAP_ABOVE = {"mounted": 0.3, "hanging": 0.75}


def _in_rectangle(source: str, target: str, bounds: Rectangle, whole: bool) -> list[Residual]:
    """The source's footprint, or only its centre, lies in a rectangle of the target's frame."""
    limits = zip((-1, -1j, 1, 1j), (-bounds.left, -bounds.back, bounds.right, bounds.front), strict=True)
    return [
        Residual("reach", Measure.OFFSET, source, target, (-UNBOUNDED, limit), axis, whole) for axis, limit in limits
    ]


def _in_words(surface: Surface, bounds: Rectangle) -> str:
    x, y = (f"{bounds[axis]:.2f} to {bounds[axis + 2]:.2f}" for axis in (0, 1))
    headroom = f", with {surface.headroom:.2f} m of headroom" * (surface.headroom < OPEN_SKY)
    return f"{bounds.size.real:.2f} x {bounds.size.imag:.2f} m (x {x}, y {y}){headroom}"


class Stacked(Relation):
    """The source takes one of the target's real surfaces. `x` and `y` place its centre in the target's frame."""

    references: ClassVar[dict[str, Roles]] = {"target": ("object", "obstacle")}
    source_roles = ("object",)
    carries = True
    lets_overlap = True
    uses_surfaces = True
    sets_yaw = True

    priority: Priority = "must"
    target: Name
    x: Offset | None = None
    y: Offset | None = None

    def _is_rug(self, source: str, entities: Entities) -> bool:
        return False

    def _take(self, source: str, entities: Entities, areas: Sequence[Area], wish: Wish) -> Area:
        """Choose among the areas. The solver may still move the source to another at the same height."""
        entity, support = entities[source], entities[self.target]
        area = chosen_area(areas, entity, support, wish)
        entity.rests[self.target] = [area, *(a for a in areas if a is not area and a.surface.z == area.surface.z)]
        support.loads.setdefault(area.surface, {})[source] = area.turned(entity.size)
        return area

    def annotate(self, entities: Entities) -> None:
        for entity in (entities[source] for source in self.sources):
            entity.enters.update([self.target] if entity.flat or self.target in entity.rests else [])

    def _rows(self, source: str, area: Area, entities: Entities) -> list[Residual]:
        if not area.whole_within:
            return contained(source, self.target, entities)
        centre = _in_rectangle(source, self.target, area.centre_within, False) if area.centre_within else []
        return [*_in_rectangle(source, self.target, area.whole_within, True), *centre]

    def constraints(self, entities: Entities) -> Iterator[Constraint]:
        support, places = entities[self.target], dict[str, complex]()
        for surface, sizes in support.loads.items():
            bounds = extent_of(surface, support)
            places |= zip(sizes, spread(list(sizes.values()), bounds) or [bounds.centre] * len(sizes), strict=True)
        for source in self.sources:
            areas, is_rug = (
                entities[source].rests.get(self.target) or [Area(Surface(0))],
                self._is_rug(source, entities),
            )
            stated = []
            for row, value in zip(placed_at(source, self.target, places.get(source, 0)), (self.x, self.y), strict=True):
                if value is not None or is_rug:
                    stated.append(row._replace(bounds=(value or 0, value or 0)))
                else:
                    yield prior(source, [row])
            yield Constraint(
                source, [stated] if is_rug else [[*self._rows(source, a, entities), *stated] for a in areas]
            )
            yield prior(source, [turned(source, self.target, areas[0].angle)])

    def objections(self, entities: Entities) -> Iterator[str]:
        room = entities[self.target].size
        for source in self.sources:
            size = entities[source].size
            spare = max(min((room - turn).real, (room - turn).imag) for turn in (size, complex(size.imag, size.real)))
            if spare < -0.01 and not self._is_rug(source, entities):
                yield (
                    f"{source} ({size.real:g} x {size.imag:g} m) is larger than {self.target} "
                    f"({room.real:g} x {room.imag:g} m), so it cannot be {self.kind} it"
                )

    def _misfits(self, entities: Entities, surfaces: Sequence[Surface]) -> Iterator[str]:
        support = entities[self.target]
        largest = sorted(surfaces, key=lambda surface: -extent_of(surface, support).area)[:2]
        has = " or ".join(dict.fromkeys(_in_words(surface, extent_of(surface, support)) for surface in largest))
        for source in self.sources:
            if self.target not in (entity := entities[source]).rests and not self._is_rug(source, entities):
                size = f"{entity.size.real:g} x {entity.size.imag:g} m, {entity.height:g} m high"
                there = " at that x and y" * (self.x is not None or self.y is not None)
                limit = f", below {support.ceiling:.2f} m" * (support.ceiling < OPEN_SKY)
                yield f"{source} ({size}) has no room {self.kind} {self.target}{there}. There is {has or 'none'}{limit}"


class On(Stacked):
    """`shelf` counts the target's surfaces from the lowest, which is 1."""

    mount = "surface"

    kind: Literal["on"]
    shelf: Annotated[int, Field(ge=1)] | None = None

    def _surfaces(self, entities: Entities) -> list[Surface]:
        tops = tops_of(entities[self.target])
        heights = shelves_of(entities[self.target])[self.shelf - 1 : self.shelf] if self.shelf else None
        return [surface for surface in tops if heights is None or surface.z in heights]

    def settle(self, source: str, entities: Entities, ceiling: float, present_z: float | None) -> None:
        entity, support, surfaces = entities[source], entities[self.target], self._surfaces(entities)
        wish = Wish(self.x, self.y, None if present_z is None else present_z - support.z)
        if not (areas := areas_among(surfaces, entity, entity.height, wish, min(ceiling, support.ceiling) - support.z)):
            entity.z = 0.0 if support.flat else support.top
            return
        surface = self._take(source, entities, areas, wish).surface
        entity.z = 0.0 if support.flat else support.z + surface.z
        entity.ceiling = min(support.ceiling, entity.z + surface.headroom)

    def objections(self, entities: Entities) -> Iterator[str]:
        if self.shelf and self.shelf > len(heights := shelves_of(entities[self.target])):
            numbered = ", ".join(f"{number} at {height:.2f} m" for number, height in enumerate(heights, 1))
            yield f"{self.target} has no shelf {self.shelf}; it has {numbered or 'none'}"
        yield from super().objections(entities)

    def misfits(self, entities: Entities) -> Iterator[str]:
        return self._misfits(entities, self._surfaces(entities))


class Under(Stacked):
    references: ClassVar[dict[str, Roles]] = {"target": ("object", "unit")}

    kind: Literal["under"]

    def _is_rug(self, source: str, entities: Entities) -> bool:
        return entities[source].flat

    def settle(self, source: str, entities: Entities, ceiling: float, present_z: float | None) -> None:
        entity, voids, wish = entities[source], voids_of(entities[self.target]), Wish(self.x, self.y)
        if not entity.flat and (areas := areas_among(voids, entity, entity.top, wish)):
            entity.ceiling = min(entity.ceiling, self._take(source, entities, areas, wish).surface.headroom)

    def objections(self, entities: Entities) -> Iterator[str]:
        solid = [source for source in self.sources if not entities[source].flat]
        if solid and entities[self.target].role == "unit":
            yield f"only a flat thing can lie under a whole unit; name the member that {solid[0]} goes under"
        else:
            yield from super().objections(entities)

    def misfits(self, entities: Entities) -> Iterator[str]:
        return self._misfits(entities, voids_of(entities[self.target]))


class Mounted(Relation):
    """On a wall, its underside at `z`, or `gap` above `other` and centred on it."""

    references: ClassVar[dict[str, Roles]] = {"target": BACKINGS, "other": ("object", "obstacle", "door", "window")}
    source_roles = ("object",)
    mount = "wall"
    sets_yaw = True

    kind: Literal["mounted"]
    priority: Priority = "must"
    target: Name
    other: Name | None = None
    z: Length | None = None
    gap: Length | None = None

    @model_validator(mode="after")
    def _has_one_height(self) -> Self:
        if self.gap is not None and (self.other is None or self.z is not None):
            raise ValueError("mounted takes z (its underside), or other with gap (its height above that thing)")
        return self

    def options(self, source: str, entities: Entities) -> list[Option]:
        over = [centre_at("offset", self.other, source, 1, 0)] if self.other else []
        # Measured from the source, so that a thing standing sideways to the wall can still be under it.
        near = (
            [centre_at("distance", self.other, source, 1j, 0)._replace(bounds=(-1, 0.6), own=-1)] if self.other else []
        )
        walls = wall_choices(self.target, entities, entities[source].size.real)
        return [[*backed_on(source, wall), *over, *near] for wall in walls]

    def settle(self, source: str, entities: Entities, ceiling: float, present_z: float | None) -> None:
        if self.z is None and self.other:
            entities[source].z = entities[self.other].top + (GAP_ABOVE[self.kind] if self.gap is None else self.gap)
        else:
            entities[source].z = max(EYE_LEVEL - entities[source].height / 2, 0) if self.z is None else self.z


class Hanging(Relation):
    """From the ceiling: its underside at `z`, or `gap` above the target, over whose centre it hangs."""

    references: ClassVar[dict[str, Roles]] = {"target": ("object", "obstacle", "zone", "point")}
    source_roles = ("object",)
    carries = True
    mount = "ceiling"

    kind: Literal["hanging"]
    target: Name | None = None
    z: Length | None = None
    gap: Length | None = None
    x: Offset = 0
    y: Offset = 0

    @model_validator(mode="after")
    def _has_one_height(self) -> Self:
        if self.gap is not None and (self.target is None or self.z is not None):
            raise ValueError("hanging takes z (its underside), or a target with gap (its height above that thing)")
        return self

    def constraints(self, entities: Entities) -> Iterator[Constraint]:
        for source in self.sources if self.target else []:
            yield Constraint(source, [placed_at(source, self.target or "", complex(self.x, self.y))])
            yield prior(source, [turned(source, self.target or "")])

    def settle(self, source: str, entities: Entities, ceiling: float, present_z: float | None) -> None:
        entities[source].z = self._underside(source, entities, ceiling)

    def _underside(self, source: str, entities: Entities, ceiling: float) -> float:
        highest = max(ceiling - entities[source].height, 0)
        if self.z is not None or not self.target:
            return highest if self.z is None else self.z
        below = entities[self.target].top
        if self.gap is not None:
            return below + self.gap
        return min(below + GAP_ABOVE[self.kind], highest) if below > 0.5 else highest
