"""The fields and behaviour that all relation kinds share."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from roomwright.relations.demands import Demand, Facts, Option, Range, Role
from roomwright.relations.fields import Coordinate, Id, Name, Record
from roomwright.relations.measures import UNBOUNDED

Priority = Literal["must", "should", "prefer"]
Roles = tuple[Role | Literal["any"], ...]

MOVABLE: Roles = ("object", "unit")
THINGS: Roles = (*MOVABLE, "door", "window", "obstacle", "zone", "point")
ANYTHING: Roles = (*THINGS, "wall")
BACKINGS: Roles = ("wall", "obstacle", "any")


class Relation(Record):
    """A subclass adds its own fields, and says in `options` or `demands` what they mean."""

    references: ClassVar[dict[str, Roles]] = {"target": ANYTHING}  # fields that name a thing, and what it may be
    source_roles: ClassVar[Roles] = MOVABLE
    number: ClassVar[str | None] = None  # the field that `min`, `max` and `share` act on
    source_is_optional: ClassVar[bool] = False
    lets_overlap: ClassVar[bool] = False
    lifts: ClassVar[bool] = False  # it sets the source's height
    uses_surfaces: ClassVar[bool] = False  # the target's
    carries: ClassVar[bool] = False  # the source rests on or belongs with the target, and moves with it

    kind: str
    sources: Annotated[list[Name], Field(max_length=5000)] = Field(default_factory=list)
    id: Id | None = None
    priority: Priority = "should"
    min: Coordinate | None = None
    max: Coordinate | None = None
    share: Id | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_sources(cls, data: Any) -> Any:
        if isinstance(data, dict) and "source" in data:
            if data.get("sources"):
                raise ValueError("give source or sources, not both")
            source = data["source"]
            data = {key: value for key, value in data.items() if key != "source"}
            data["sources"] = source if isinstance(source, list) else [source]
        return data

    @model_validator(mode="after")
    def _check_number(self) -> Self:
        if not self.sources and not self.source_is_optional:
            raise ValueError(f"{self.kind} needs a source")
        field = self.number_field
        if field is None:
            if self.ranged or self.share:
                raise ValueError(f"this {self.kind} has no single number for min, max or share to act on")
        elif getattr(self, field) is None and not self.ranged:
            raise ValueError(f"{self.kind} needs {field}, or min or max")
        elif self.bounds[0] > self.bounds[1]:
            raise ValueError(f"min {self.bounds[0]:g} is above max {self.bounds[1]:g}")
        return self

    @property
    def number_field(self) -> str | None:
        return self.number

    @property
    def ranged(self) -> bool:
        return self.min is not None or self.max is not None

    @property
    def bounds(self) -> Range:
        if not self.ranged:
            value = getattr(self, self.number_field or "")
            return value, value
        least = 0.0 if self.number_field in ("gap", "distance") else -UNBOUNDED
        return least if self.min is None else self.min, UNBOUNDED if self.max is None else self.max

    @property
    def named(self) -> dict[str, str]:
        """The reference fields that are set."""
        return {field: name for field in self.references if (name := getattr(self, field)) is not None}

    @property
    def marker(self) -> str:
        """The name of the relation's own movable frame, for the kinds that have one."""
        return f"#{self.id}"

    @property
    def route_width(self) -> float | None:
        """The width, in metres, of the walking route that this relation asks for, if any."""
        return None

    def winding_routes(self) -> list[tuple[str, str]]:
        """The start and end of each route that may take any way across the floor."""
        return []

    def backed_sources(self) -> list[str]:
        """The sources that this relation holds with their backs to a wall, with no room behind them."""
        return []

    def marker_size(self, facts: Facts) -> complex | None:
        return None

    def options(self, source: str, facts: Facts) -> list[Option]:
        raise NotImplementedError

    def demands(self, facts: Facts) -> Iterator[Demand]:
        for source in self.sources:
            yield Demand(source, self.options(source, facts))

    def settle(self, source: str, facts: Facts, ceiling: float, present_z: float | None) -> None:
        """Record in the source's fact the height and the surface that this relation gives it.

        `ceiling` is the room's height, and `present_z` that of the source's pose, if it has one.
        """

    def misfits(self, facts: Facts) -> Iterator[str]:
        """Why a source has no room on or under its target. Unlike an objection, this refuses only a new statement."""
        return iter(())

    def objections(self, facts: Facts) -> Iterator[str]:
        """Why this relation makes no sense for these things, wherever they stand."""
        return iter(())

    def describe(self, source: str | None = None) -> str:
        shown = [source] if source else self.sources if len(self.sources) < 3 else [f"{self.sources[0]}..."]
        return " ".join(filter(None, [",".join(shown), self.kind, "/".join(self.named.values())]))
