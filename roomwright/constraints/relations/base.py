"""The fields and behaviour that all relation kinds share."""

from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from roomwright.catalog.categories import Mount
from roomwright.constraints.constraint import Constraint, Option, Range
from roomwright.constraints.entities import Entities, Entity, Role
from roomwright.constraints.measures import UNBOUNDED
from roomwright.fields import Coordinate, Id, Name, Record

Priority = Literal["must", "should", "prefer"]
Roles = tuple[Role | Literal["any"], ...]

MOVABLE: Roles = ("object", "unit")
THINGS: Roles = (*MOVABLE, "door", "window", "obstacle", "zone", "point")
ANYTHING: Roles = (*THINGS, "wall")
BACKINGS: Roles = ("wall", "obstacle", "any")


class PaperWeights(NamedTuple):
    """A kind's weights in the baseline's loss, which are those of R3L's authors' code."""

    position: float = 1.0
    turn: float = 1.0
    absolute: bool = False  # |r| in place of r²


class Lattice(NamedTuple):
    """Things that stand on a regular lattice, whose frame is `marker`. With `free_cells`, any cell will do for each."""

    sources: list[str]
    marker: str
    pitch: complex
    zone: str | None
    free_cells: bool


class Relation(Record):
    """A kind adds its own fields, sets the traits that differ, and says in `options` or `constraints` what it means.

    Code outside this package asks a relation for a trait, and never for its kind.
    """

    references: ClassVar[dict[str, Roles]] = {"target": ANYTHING}  # fields that name a thing, and what it may be
    name_lists: ClassVar[dict[str, Roles]] = {}  # fields, besides `sources`, that name several
    source_roles: ClassVar[Roles] = MOVABLE
    source_is_optional: ClassVar[bool] = False
    many_targets: ClassVar[bool] = False  # a wildcard as its target makes one relation for each match
    number: ClassVar[str | None] = None  # the field that `min`, `max` and `share` act on
    mount: ClassVar[Mount | None] = None  # how it holds the source off the floor
    uses_surfaces: ClassVar[bool] = False  # the target's
    carries: ClassVar[bool] = False  # the source rests on or belongs with the target, and moves with it
    lets_overlap: ClassVar[bool] = False  # the source's box may enter the target's
    sets_yaw: ClassVar[bool] = False
    in_room_frame: ClassVar[bool] = False  # it means nothing inside a unit
    paper_weights: ClassVar[PaperWeights] = PaperWeights()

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

    @property
    def gives_a_place(self) -> bool:
        """Whether it says where its sources stand, so that no prior needs to."""
        return True

    def marker_entity(self, entities: Entities) -> Entity | None:
        return None

    def midpoints(self) -> dict[str, tuple[str, str]]:
        """The frames that its residuals use which lie midway between two things, by name."""
        return {}

    def lattice(self, entities: Entities) -> Lattice | None:
        return None

    def annotate(self, entities: Entities) -> None:
        """Record in the entities what this relation says of them, once their heights are known."""
        for source in self.sources if self.lets_overlap else []:
            entities[source].enters.add(self.named["target"])

    def priors(self, entities: Entities, turned_already: Collection[str]) -> Iterator[Constraint]:
        """What a designer would add to this relation. `turned_already` has the things whose yaw is stated."""
        return iter(())

    def options(self, source: str, entities: Entities) -> list[Option]:
        raise NotImplementedError

    def constraints(self, entities: Entities) -> Iterator[Constraint]:
        for source in self.sources:
            yield Constraint(source, self.options(source, entities))

    def settle(self, source: str, entities: Entities, ceiling: float, present_z: float | None) -> None:
        """Record in the source's entity the height and the surface that this relation gives it.

        `ceiling` is the room's height, and `present_z` that of the source's pose, if it has one.
        """

    def misfits(self, entities: Entities) -> Iterator[str]:
        """Why a source has no room on or under its target. Unlike an objection, this refuses only a new statement."""
        return iter(())

    def objections(self, entities: Entities) -> Iterator[str]:
        """Why this relation makes no sense for these things, wherever they stand."""
        return iter(())

    def renamed(self, names: Mapping[str, str]) -> Self:
        """The same relation between other things."""
        lists = {field: getattr(self, field) for field in ("sources", *self.name_lists)}
        changes: dict[str, object] = {field: names.get(name, name) for field, name in self.named.items()}
        changes |= {field: [names.get(name, name) for name in held] for field, held in lists.items() if held}
        return self.model_copy(update=changes)

    def without(self, gone: Collection[str]) -> Self:
        """The relation for those of its sources that are left."""
        lists = {field: getattr(self, field) for field in ("sources", *self.name_lists)}
        return self.model_copy(
            update={f: [name for name in held if name not in gone] for f, held in lists.items() if held}
        )

    def describe(self, source: str | None = None) -> str:
        shown = [source] if source else self.sources if len(self.sources) < 3 else [f"{self.sources[0]}..."]
        return " ".join(filter(None, [",".join(shown), self.kind, "/".join(self.named.values())]))
