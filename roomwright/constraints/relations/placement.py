"""Relations to the room: walls, corners, coordinates and zones."""

from collections.abc import Iterator
from typing import ClassVar, Literal, Self

from pydantic import model_validator

from roomwright.constraints.constraint import Option, Residual, backed_on, contained, edge_gap
from roomwright.constraints.entities import ANY_WALL, ROOM, Entities, Entity, wall_choices
from roomwright.constraints.measures import Measure
from roomwright.constraints.relations.base import BACKINGS, PaperWeights, Relation, Roles
from roomwright.fields import Coordinate, Length, Name

FLUSH = 0.05  # a smaller gap to a wall, in metres, has room for nothing


class AgainstWall(Relation):
    references: ClassVar[dict[str, Roles]] = {"target": BACKINGS}
    number = "gap"
    sets_yaw = True
    paper_weights = PaperWeights(3.0, 30.0)

    kind: Literal["against_wall"]
    target: Name
    gap: Length = 0

    def backed_sources(self) -> list[str]:
        return self.sources if self.bounds[1] < FLUSH else []

    def options(self, source: str, entities: Entities) -> list[Option]:
        walls = wall_choices(self.target, entities, entities[source].size.real)
        return [backed_on(source, wall, self.bounds, is_number=True) for wall in walls]


def _form_a_corner(one: Entity, two: Entity) -> bool:
    """Whether two walls meet, each turning towards the other's front."""
    touch = any(abs(a - b) < 1e-6 for a in one.outline for b in two.outline)
    return touch and ((two.centre - one.centre) / one.heading).imag > 1e-3


class Corner(Relation):
    references: ClassVar[dict[str, Roles]] = {"target": ("wall", "any"), "other": ("wall", "any")}
    number = "gap"
    sets_yaw = True
    paper_weights = PaperWeights(1.0, 10.0)

    kind: Literal["corner"]
    target: Name
    other: Name = ANY_WALL
    gap: Length = 0

    def backed_sources(self) -> list[str]:
        return self.sources if self.bounds[1] < FLUSH else []

    def annotate(self, entities: Entities) -> None:
        backed = {name for name, entity in entities.items() if entity.is_backed}
        for source in self.sources:
            entities[source].next_run |= backed - {source}

    def corners(self, entities: Entities) -> list[tuple[str, str]]:
        backs, others = wall_choices(self.target, entities), wall_choices(self.other, entities, most=len(entities))
        return [(back, other) for back in backs for other in others if _form_a_corner(entities[back], entities[other])]

    def options(self, source: str, entities: Entities) -> list[Option]:
        return [
            [
                *backed_on(source, back, self.bounds, is_number=True),
                edge_gap(source, other, 1j, self.bounds, is_number=True)._replace(what=f"gap to {other}"),
            ]
            for back, other in self.corners(entities)
        ]

    def objections(self, entities: Entities) -> Iterator[str]:
        if not self.corners(entities):
            yield f"{self.target} and {self.other} do not meet in an inside corner; name two walls that do, or any"


class At(Relation):
    references: ClassVar[dict[str, Roles]] = {}
    in_room_frame = True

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

    def options(self, source: str, entities: Entities) -> list[Option]:
        single = self.number_field is not None
        rows = [
            Residual(
                what, Measure.OFFSET, source, ROOM, self.bounds if single else (value, value), axis, is_number=single
            )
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

    @property
    def gives_a_place(self) -> bool:
        return False

    def annotate(self, entities: Entities) -> None:
        for source in (source for source in self.sources if entities[source].flat):
            entities[source].enters.add(self.target)

    def options(self, source: str, entities: Entities) -> list[Option]:
        rows = contained(source, self.target, entities)
        return [rows if self.mode == "whole" else [row._replace(own=0) for row in rows]]
