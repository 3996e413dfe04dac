"""Relations to the room: walls, corners, coordinates and zones."""

from collections.abc import Iterator
from typing import ClassVar, Literal, Self

from pydantic import model_validator

from roomwright.relations.base import BACKINGS, Relation, Roles
from roomwright.relations.demands import (
    ANY_WALL,
    ROOM,
    Fact,
    Facts,
    Option,
    Row,
    backed_on,
    contained,
    edge_gap,
    wall_choices,
)
from roomwright.relations.fields import Coordinate, Length, Name
from roomwright.relations.measures import Measure

FLUSH = 0.05  # a smaller gap to a wall, in metres, has room for nothing


class AgainstWall(Relation):
    references: ClassVar[dict[str, Roles]] = {"target": BACKINGS}
    number = "gap"

    kind: Literal["against_wall"]
    target: Name
    gap: Length = 0

    def backed_sources(self) -> list[str]:
        return self.sources if self.bounds[1] < FLUSH else []

    def options(self, source: str, facts: Facts) -> list[Option]:
        walls = wall_choices(self.target, facts, facts[source].size.real)
        return [backed_on(source, wall, self.bounds, is_number=True) for wall in walls]


def _form_a_corner(one: Fact, two: Fact) -> bool:
    """Whether two walls meet, each turning towards the other's front."""
    touch = any(abs(a - b) < 1e-6 for a in one.outline for b in two.outline)
    return touch and ((two.centre - one.centre) / one.heading).imag > 1e-3


class Corner(Relation):
    references: ClassVar[dict[str, Roles]] = {"target": ("wall", "any"), "other": ("wall", "any")}
    number = "gap"

    kind: Literal["corner"]
    target: Name
    other: Name = ANY_WALL
    gap: Length = 0

    def backed_sources(self) -> list[str]:
        return self.sources if self.bounds[1] < FLUSH else []

    def corners(self, facts: Facts) -> list[tuple[str, str]]:
        backs, others = wall_choices(self.target, facts), wall_choices(self.other, facts, most=len(facts))
        return [(back, other) for back in backs for other in others if _form_a_corner(facts[back], facts[other])]

    def options(self, source: str, facts: Facts) -> list[Option]:
        return [
            [
                *backed_on(source, back, self.bounds, is_number=True),
                edge_gap(source, other, 1j, self.bounds, is_number=True)._replace(what=f"gap to {other}"),
            ]
            for back, other in self.corners(facts)
        ]

    def objections(self, facts: Facts) -> Iterator[str]:
        if not self.corners(facts):
            yield f"{self.target} and {self.other} do not meet in an inside corner; name two walls that do, or any"


class At(Relation):
    references: ClassVar[dict[str, Roles]] = {}

    kind: Literal["at"]
    x: Coordinate | None = None
    y: Coordinate | None = None

    @model_validator(mode="after")
    def _needs_a_coordinate(self) -> Self:
        if self.x is None and self.y is None:
            raise ValueError("at needs x, y or both; min and max then act on the one that is given")
        return self

    @property
    def number_field(self) -> str | None:
        return None if (self.x is None) == (self.y is None) else "x" if self.y is None else "y"

    def options(self, source: str, facts: Facts) -> list[Option]:
        single = self.number_field is not None
        rows = [
            Row(what, Measure.OFFSET, source, ROOM, self.bounds if single else (value, value), axis, is_number=single)
            for what, axis, value in (("x", 1, self.x), ("y", 1j, self.y))
            if value is not None
        ]
        return [rows]

    def describe(self, source: str | None = None) -> str:
        return f"{super().describe(source)} {self.number_field or 'x,y'}"


class Inside(Relation):
    references: ClassVar[dict[str, Roles]] = {"target": ("zone", "object", "unit")}

    kind: Literal["inside"]
    target: Name
    mode: Literal["whole", "center"] = "whole"

    def options(self, source: str, facts: Facts) -> list[Option]:
        rows = contained(source, self.target, facts)
        return [rows if self.mode == "whole" else [row._replace(own=0) for row in rows]]
