"""Relations that ask for empty floor: clear areas, routes and lines of sight."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from roomwright.relations.base import ANYTHING, THINGS, Relation, Roles
from roomwright.relations.demands import HEADROOM, SIDES, Demand, Fact, Facts, Option, Row, Space, contained
from roomwright.relations.fields import Degrees, Extent, Length, Name, Offset
from roomwright.relations.measures import Measure

SIGHT_WIDTH = 0.1
SIGHT_TRIM = 0.15  # a line of sight stops short, so that it can end at a wall
SEATED_SIGHT = 0.7


def strip_beside(name: str, fact: Fact, side: str, depth: float, width: float | None = None, slide: float = 0) -> Space:
    """Floor along one of a thing's own sides."""
    outward = SIDES[side]
    along, across = (fact.size.real, fact.size.imag) if outward.imag else (fact.size.imag, fact.size.real)
    size = complex(width or along, depth) if outward.imag else complex(depth, width or along)
    centre = outward * (across + depth) / 2 + slide * (1 if outward.imag else 1j)
    return Space(f"space at its {side}", name, size, centre, outward=outward)


class KeepClear(Relation):
    """A strip beside the source, the source's own area, or a circle that the solver places, with a route of `width`."""

    references: ClassVar[dict[str, Roles]] = {"target": ("zone",)}
    source_roles = ("object", "wall", "door", "window", "obstacle", "zone", "point")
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

    def marker_size(self, facts: Facts) -> complex | None:
        return None if self.sources else (self.diameter or 0) * (1 + 1j)

    @property
    def route_width(self) -> float | None:
        return None if self.sources else self.width

    def _spaces(self, name: str, fact: Fact) -> list[Space]:
        if self.diameter:
            circle = Space("circle", name, self.diameter * (1 + 1j), radius=self.diameter / 2, bars_obstacles=True)
            return [circle if self.sources else circle._replace(access="walk")]
        if not self.depth:
            return [Space("area", name, fact.size, radius=fact.round * fact.size.real / 2, may_cross_walls=True)]
        if fact.round and len(set(self.sides or [])) == len(SIDES) and self.mode == "all":
            size = fact.size + self.depth * (2 + 2j)
            return [Space("space round it", name, size, radius=min(size.real, size.imag) / 2, bars_obstacles=True)]
        return [strip_beside(name, fact, side, self.depth, self.width, self.offset) for side in self.sides or ["front"]]

    def demands(self, facts: Facts) -> Iterator[Demand]:
        for name in self.sources or [self.marker]:
            fact = facts.get(name, Fact("point"))
            spaces = [
                space._replace(
                    ignores=frozenset(self.allow or []),
                    may_cross_walls=space.may_cross_walls or (fact.role in ("wall", "obstacle") and not self.diameter),
                    bars_rugs=fact.role in ("obstacle", "zone"),
                )
                for space in self._spaces(name, fact)
            ]
            zone = contained(name, self.target, facts) if self.target else []
            yield Demand(name, [[space] for space in spaces] if self.mode == "either" else [[*spaces, *zone]])

    def objections(self, facts: Facts) -> Iterator[str]:
        for source in self.sources:
            if not (self.depth or self.diameter or facts[source].role == "zone" or facts[source].flat):
                yield f"keep_clear on {source} needs depth or diameter; only a zone or rug is kept clear itself"


class Path(Relation):
    """A walkable route of a given width. One that may wind is judged on the whole free floor, and has no rows."""

    references: ClassVar[dict[str, Roles]] = {"target": THINGS}
    source_roles = THINGS

    kind: Literal["path"]
    target: Name
    width: Extent = 0.9
    mode: Literal["winding", "straight"] = "winding"

    @property
    def route_width(self) -> float | None:
        return self.width

    def winding_routes(self) -> list[tuple[str, str]]:
        return [(source, self.target) for source in self.sources if self.mode == "winding"]

    def demands(self, facts: Facts) -> Iterator[Demand]:
        for source in self.sources if self.mode == "straight" else []:
            aisle = Space("aisle", source, self.width, heights=(0, HEADROOM), to=self.target, may_cross_walls=True)
            # An aisle that leaves a wall at an angle cuts into it, so near its ends only its middle must be indoors.
            indoors = aisle._replace(may_cross_walls=False, only_building=True)
            middle = indoors._replace(size=min(SIGHT_WIDTH, self.width), trim=SIGHT_TRIM)
            yield Demand(source, [[aisle, middle, indoors._replace(trim=self.width)]])


class Sees(Relation):
    """The target is within `angle` of the source's front, with nothing above `z` in between."""

    references: ClassVar[dict[str, Roles]] = {"target": ANYTHING}
    source_roles = ("object", "unit", "door", "window")

    kind: Literal["sees"]
    target: Name
    angle: Annotated[Degrees, Field(ge=0, le=180)] = 35
    z: Length = SEATED_SIGHT

    def options(self, source: str, facts: Facts) -> list[Option]:
        heights = (self.z, self.z + 0.8)
        line = Space("line of sight", source, SIGHT_WIDTH, heights=heights, to=self.target, trim=SIGHT_TRIM)
        return [
            [Row("turn away from it", Measure.AIM, source, self.target, (-self.angle, self.angle), period=360), line]
        ]
