"""Relations that ask for empty floor: clear areas, routes and lines of sight."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from roomwright.constraints.constraint import Constraint, Option, Residual, Space, contained, strip_beside
from roomwright.constraints.entities import HEADROOM, SIDES, Entities, Entity
from roomwright.constraints.measures import Measure
from roomwright.constraints.relations.base import ANYTHING, THINGS, Relation, Roles
from roomwright.fields import Degrees, Extent, Length, Name, Offset

SIGHT_WIDTH = 0.1
SIGHT_TRIM = 0.15  # a line of sight stops short, so that it can end at a wall
SEATED_SIGHT = 0.7


class EmptyFloor(Relation):
    @property
    def gives_a_place(self) -> bool:
        return False


class KeepClear(EmptyFloor):
    """A strip beside the source, the source's own area, or a circle that the solver places, with a route of `width`."""

    references: ClassVar[dict[str, Roles]] = {"target": ("zone",)}
    source_roles = ("object", "wall", "door", "window", "obstacle", "zone", "point")
    name_lists: ClassVar[dict[str, Roles]] = {"allow": ("object", "unit", "obstacle")}
    source_is_optional = True

    kind: Literal["keep_clear"]
    target: Name | None = None
    depth: Extent | None = None
    width: Extent | None = None
    offset: Offset = 0
    sides: Annotated[list[Literal["front", "back", "left", "right"]], Field(min_length=1, max_length=4)] | None = None
    mode: Literal["all", "either"] = "all"
    diameter: Extent | None = None
    allow: Annotated[list[Name], Field(max_length=5000)] | None = None

    @model_validator(mode="after")
    def _is_one_shape(self) -> Self:
        if self.diameter and (self.depth or self.sides or (self.width and self.sources)):
            raise ValueError("keep_clear is a circle (diameter) or a strip (depth, width, sides), not both")
        if not self.sources and not self.diameter:
            raise ValueError("keep_clear needs a source, or a diameter for a circle anywhere")
        if (self.sides or self.width) and not (self.depth or self.diameter):
            raise ValueError("keep_clear needs depth: how far the strip reaches from the source")
        if self.target and self.sources:
            raise ValueError("keep_clear takes the thing to keep clear as source; target is the zone for a free circle")
        return self

    def marker_entity(self, entities: Entities) -> Entity | None:
        return None if self.sources else Entity("point", (self.diameter or 0) * (1 + 1j), round=True)

    @property
    def route_width(self) -> float | None:
        return None if self.sources else self.width

    def _spaces(self, name: str, entity: Entity) -> list[Space]:
        if self.diameter:
            circle = Space("circle", name, self.diameter * (1 + 1j), radius=self.diameter / 2, bars_obstacles=True)
            return [circle if self.sources else circle._replace(access="walk")]
        if not self.depth:
            return [Space("area", name, entity.size, radius=entity.round * entity.size.real / 2, may_cross_walls=True)]
        if entity.round and len(set(self.sides or [])) == len(SIDES) and self.mode == "all":
            size = entity.size + self.depth * (2 + 2j)
            return [Space("space round it", name, size, radius=min(size.real, size.imag) / 2, bars_obstacles=True)]
        return [
            strip_beside(name, entity, side, self.depth, self.width, self.offset) for side in self.sides or ["front"]
        ]

    def constraints(self, entities: Entities) -> Iterator[Constraint]:
        for name in self.sources or [self.marker]:
            entity = entities.get(name, Entity("point"))
            spaces = [
                space._replace(
                    ignores=frozenset(self.allow or []),
                    may_cross_walls=space.may_cross_walls
                    or (entity.role in ("wall", "obstacle") and not self.diameter),
                    bars_rugs=entity.role in ("obstacle", "zone"),
                )
                for space in self._spaces(name, entity)
            ]
            zone = contained(name, self.target, entities) if self.target else []
            yield Constraint(name, [[space] for space in spaces] if self.mode == "either" else [[*spaces, *zone]])

    def objections(self, entities: Entities) -> Iterator[str]:
        for source in self.sources:
            if not (self.depth or self.diameter or entities[source].role == "zone" or entities[source].flat):
                yield f"keep_clear on {source} needs depth or diameter; only a zone or rug is kept clear itself"


class Path(EmptyFloor):
    """A walkable route of a given width. One that may wind is judged on the whole free floor, and has no rows."""

    references: ClassVar[dict[str, Roles]] = {"target": THINGS}
    source_roles = THINGS
    many_targets = True

    kind: Literal["path"]
    target: Name
    width: Extent = 0.9
    mode: Literal["winding", "straight"] = "winding"

    @property
    def route_width(self) -> float | None:
        return self.width

    def winding_routes(self) -> list[tuple[str, str]]:
        return [(source, self.target) for source in self.sources if self.mode == "winding"]

    def constraints(self, entities: Entities) -> Iterator[Constraint]:
        for source in self.sources if self.mode == "straight" else []:
            aisle = Space("aisle", source, self.width, heights=(0, HEADROOM), to=self.target, may_cross_walls=True)
            # An aisle that leaves a wall at an angle cuts into it, so near its ends only its middle must be indoors.
            indoors = aisle._replace(may_cross_walls=False, only_building=True)
            middle = indoors._replace(size=min(SIGHT_WIDTH, self.width), trim=SIGHT_TRIM)
            yield Constraint(source, [[aisle, middle, indoors._replace(trim=self.width)]])


class Sees(EmptyFloor):
    """The target is within `angle` of the source's front, with nothing above `z` in between."""

    references: ClassVar[dict[str, Roles]] = {"target": ANYTHING}
    source_roles = ("object", "unit", "door", "window")
    many_targets = True
    sets_yaw = True

    kind: Literal["sees"]
    target: Name
    angle: Annotated[Degrees, Field(ge=0, le=180)] = 35
    z: Length = SEATED_SIGHT

    def options(self, source: str, entities: Entities) -> list[Option]:
        heights = (self.z, self.z + 0.8)
        line = Space("line of sight", source, SIGHT_WIDTH, heights=heights, to=self.target, trim=SIGHT_TRIM)
        return [
            [
                Residual("turn away from it", Measure.AIM, source, self.target, (-self.angle, self.angle), period=360),
                line,
            ]
        ]
